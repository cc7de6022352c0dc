"""Training over several processes: docs/runs.md shows how to start them with torchrun.

Each process, or rank, has the whole model and its own rows. Ranks add up their gradients, so all
take the same step. With one process, all that is left is `average_gradients`' division.
"""

import os

import torch
import torch.distributed as dist
from torch import Tensor, nn


def join(device: torch.device) -> None:
    """Meet the other ranks, if torchrun started us."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")


def leave() -> None:
    if dist.is_initialized():
        dist.barrier()  # or a rank may exit while gloo still holds its last tensor, and abort
        dist.destroy_process_group()


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def total(tensor: Tensor) -> Tensor:
    """The sum over ranks, in place. Every rank must call this, or the others wait for ever."""
    if dist.is_initialized():
        dist.all_reduce(tensor)
    return tensor


def average_gradients(model: nn.Module, tokens: int) -> None:
    """Turn each rank's gradient of a *sum* over its `tokens` into that of the mean over all.

    Averaging the ranks' own means would overweight a rank with few tokens. A rank with nothing to
    learn from has no gradients, and adds zeros.
    """
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    pieces = [(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters]
    flat = total(torch.cat([*pieces, pieces[0].new_full([1], tokens)]))
    means = flat[:-1] / flat[-1].clamp_min(1)
    for parameter, mean in zip(parameters, means.split([len(piece) for piece in pieces])):
        parameter.grad = mean.view_as(parameter)
