"""What both of the shelf's trainers begin with."""

import copy
from typing import Any

from tinyreasoner import InputError, TinyReasonerModel, distributed, lora
from tinyreasoner.run import Run, RunSettings


def single_process_run(settings: RunSettings) -> Run:
    run = Run(settings)
    if distributed.world_size() > 1:  # whitening, adaptive KL and BCO's shift all span a batch
        raise InputError("the shelf trains in one process: start it without torchrun")
    return run


def with_reference(model: TinyReasonerModel, lora_rank: int) -> dict[str, Any]:
    """Parts for the run to save, among them a frozen `reference` that is never the model itself."""
    if lora_rank:
        return lora.attach(model, lora_rank)
    return {"reference": copy.deepcopy(model).requires_grad_(False).to(model.device)}
