"""Nothing fast is used on a GPU until it has given the plain answer on that GPU."""

import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor

Fast = TypeVar("Fast")
PLAIN = "plain PyTorch"
FAST = {"recurrent_step": "fused CUDA", "recurrent_sequence": "fused CUDA"}
FAST |= {"sampler_step": "CUDA graph"}
RAN: dict[str, set[str]] = {part: set() for part in FAST}  # on a GPU, in this process
TOLERANCE = 2e-3  # far below any slip, but above TF32's rounding, which a user may have turned on


def attempt(part: str, prepare: Callable[[], Fast]) -> Fast | None:
    """What `prepare` builds and checks; or else None, after one line that says why."""
    try:
        with torch.inference_mode(False):  # it may be asked for in the middle of sampling
            fast = prepare()
    except Exception as error:  # a missing library, an old driver, a newer card: all have one cure
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        print(f"warning: the {part.replace('_', ' ')} runs in {PLAIN} ({cause})", file=sys.stderr)
        fast = None
    RAN[part].add(PLAIN if fast is None else FAST[part])
    return fast


def what_ran(on_gpu: bool = True) -> dict[str, str]:
    return {part: " and ".join(sorted(RAN[part] if on_gpu else ())) or PLAIN for part in FAST}


def require_close(found: Sequence[Tensor], expected: Sequence[Tensor]) -> None:
    for ours, theirs in zip(found, expected, strict=True):
        if not (ours - theirs).norm() <= TOLERANCE * theirs.norm():  # and so NaN fails too
            raise ArithmeticError("the fast path gave other values than the plain one")


@torch.enable_grad()
def compare(
    fast: Callable, plain: Callable, shapes: list[tuple[int, ...]], device: torch.device
) -> None:
    """Values and gradients, on random inputs of these shapes. The last two: noise, and the mask."""
    generator = torch.Generator().manual_seed(0)  # not the run's, whose draws must stay the same
    *inputs, noise, mask = [torch.randn(s, generator=generator).to(device) / 4 for s in shapes]
    results = []
    for function, dtype in (fast, torch.float32), (plain, torch.float64):
        leaves = [tensor.to(dtype, copy=True).requires_grad_() for tensor in inputs]
        outputs = function(*leaves, noise.to(dtype), mask > -0.2)
        loss = torch.cat([output.flatten() for output in outputs]).exp().sum()
        results.append([*outputs, *torch.autograd.grad(loss, leaves)])
    require_close(*results)
