"""Which device a script runs on."""

import os
import sys
import warnings

import torch

from ..errors import InputError


def find_device(name: str) -> torch.device:
    """`auto` is a GPU if there is one that works."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = [*(["cuda"] if gpus else []), "cpu", *gpus]
    if name not in ["auto", *present]:
        raise InputError(f"--device {name} is not here; there is {', '.join(present)}")
    device = torch.device(present[0] if name == "auto" else name)
    if shared := device.type == "cuda" and int(os.environ.get("WORLD_SIZE", 1)) > 1:  # torchrun
        if int(os.environ["LOCAL_WORLD_SIZE"]) > len(gpus):
            raise InputError("each process needs its own GPU: start fewer, or use --device cpu")
        # Try only our own, since another process's may be closed to us.
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    if device.type == "cpu" or not (cause := _why_unusable(device)):
        return device
    if name != "auto" or shared:  # the other processes would not follow us to the CPU
        raise InputError(f"--device {name} does not work ({cause}): try --device cpu")
    print(f"using the CPU, since the GPU does not work ({cause})", file=sys.stderr)
    return torch.device("cpu")


def _why_unusable(gpu: torch.device) -> str | None:
    """Torch counts a card even if it, or its driver, is too old for this build. So try it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the error says it again
            if gpu.index is not None:
                torch.cuda.set_device(gpu)
            layer = torch.nn.LSTM(1, 1, device="meta").to_empty(device=gpu)
            layer(torch.zeros(1, 1, device=gpu))[0].cpu()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0][:160]
    return None
