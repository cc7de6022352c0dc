"""The two kernels of cell.cu as one differentiable function."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .launch import Launch, dense, start

THREADS_PER_BLOCK = 256


def fused_cell(launch: Launch, *inputs: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """`plain_cell` for float32, with all six of its arguments."""
    if torch.is_grad_enabled():
        return FusedCell.apply(launch, *dense(*inputs))
    return _forward(launch, *dense(*inputs))  # autograd's bookkeeping costs more than the kernel


class FusedCell(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, launch: Launch, *inputs: Any) -> tuple[Tensor, Tensor, Tensor]:
        from_input, from_hidden, _, c, _, active = inputs
        ctx.launch = launch
        ctx.save_for_backward(from_input, from_hidden, c, active)
        return _forward(launch, *inputs)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        from_input, _, c, active = saved = ctx.saved_tensors
        d_outputs = tuple(gradient.contiguous() for gradient in d_outputs)
        d_gates, d_h, d_c = map(torch.empty_like, (from_input, c, c))
        _run(ctx.launch, "cell_backward", c.shape, *saved, *d_outputs, d_gates, d_h, d_c)
        d_noise = None
        if ctx.needs_input_grad[-2]:  # the noise, which training treats as a constant
            d_noise = torch.stack(d_outputs[1:]) * (1 if active is None else active[:, None])
        return None, d_gates, d_gates, d_h, d_c, d_noise, None


def _forward(launch: Launch, *inputs: Any) -> tuple[Tensor, Tensor, Tensor]:
    c = inputs[3]
    outputs = torch.empty_like(c), torch.empty_like(c), torch.empty_like(c)
    _run(launch, "cell_forward", c.shape, *inputs, *outputs)
    return outputs


def _run(launch: Launch, kernel: str, shape: torch.Size, *tensors: Tensor | None) -> None:
    """Launch a thread per unit."""
    blocks = -(-shape.numel() // THREADS_PER_BLOCK)
    start(launch, kernel, blocks, THREADS_PER_BLOCK, *shape, *tensors)
