"""The recurrent step: a fused CUDA kernel on a GPU, and its PyTorch twin elsewhere."""

import warnings
from functools import cache

import torch
from torch import Tensor

from .fused import Launch, fused_cell
from .twin import plain_cell


def lstm_step(
    from_input: Tensor,
    h: Tensor,
    c: Tensor,
    weight_hh: Tensor,
    noise: Tensor | None = None,
    active: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """One step of one layer. `plain_cell` gives the shapes and the meaning."""
    from_hidden = torch.nn.functional.linear(h, weight_hh)
    if from_hidden.dtype == torch.float32 and (launch := kernel_for(h.device)):
        return fused_cell(launch, from_input, from_hidden, h, c, noise, active)
    return plain_cell(from_input, from_hidden, h, c, noise, active)


def lstm_sequence(
    from_input: Tensor,  # (steps, rows, 4 * width)
    h: Tensor,
    c: Tensor,
    weight_hh: Tensor,
    noise: Tensor | None = None,  # (steps, 2, rows, width)
    active: Tensor | None = None,  # (steps, rows)
) -> tuple[Tensor, Tensor, Tensor]:
    """Every step of one layer: its outputs (steps, rows, width), and its last h and c."""
    outputs = []
    for t, now in enumerate(from_input):
        epsilon, moving = (None if x is None else x[t] for x in (noise, active))
        output, h, c = lstm_step(now, h, c, weight_hh, epsilon, moving)
        outputs.append(output)
    return torch.stack(outputs), h, c


@cache
def kernel_for(device: torch.device) -> Launch | None:
    """The kernel's launcher, or None where the twin runs."""
    if device.type != "cuda":
        return None
    try:
        from . import nvrtc

        return nvrtc.load(device.index)
    except Exception as cause:  # a missing library, an old driver, a newer GPU: the twin serves all
        warnings.warn(f"the CUDA kernel did not load, so PyTorch steps run: {cause}", stacklevel=2)
        return None
