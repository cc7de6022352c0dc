"""The two kernels of sequence.cu as one differentiable function."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .launch import Launch, dense, start

MAX_WIDTH = 256


@dataclass
class SequenceKernel:
    launch: Launch  # compiled for this WIDTH and these ROWS
    width: int
    rows_a_block: int

    def __call__(self, *inputs: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """`plain_sequence` for float32, with all six of its arguments. Noise gets no gradient."""
        return FusedSequence.apply(self, *inputs)

    def run(self, name: str, steps: int, rows: int, *tensors: Tensor | None) -> None:
        blocks = -(-rows // self.rows_a_block)
        start(self.launch, name, blocks, 4 * self.width, steps, rows, *tensors)


class FusedSequence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, kernel: SequenceKernel, *inputs: Any) -> tuple[Tensor, Tensor, Tensor]:
        from_input, h, c, weight_hh, noise, active = inputs
        steps, (rows, width) = len(from_input), h.shape
        all_h, all_c = (h.new_empty(steps + 1, rows, width) for _ in range(2))
        all_h[0], all_c[0] = h, c
        gates, outputs = h.new_empty(from_input.shape), h.new_empty(steps, rows, width)
        given = dense(from_input, weight_hh.T, noise, active)
        kernel.run("sequence_forward", steps, rows, *given, all_h, all_c, gates, outputs)
        ctx.kernel = kernel
        ctx.save_for_backward(weight_hh, all_h, all_c, gates, given[-1])
        return outputs, all_h[-1].clone(), all_c[-1].clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, *d_last: Tensor) -> tuple[Tensor | None, ...]:
        weight_hh, all_h, all_c, gates, active = ctx.saved_tensors
        steps, rows, width = d_outputs.shape
        # The kernel writes over these, so they are copies.
        d_h, d_c = (d.clone(memory_format=torch.contiguous_format) for d in d_last)
        blocks, d_gates = torch.cat(weight_hh.split(width), dim=1), torch.empty_like(gates)
        given = dense(gates, blocks, all_c, active, d_outputs)
        ctx.kernel.run("sequence_backward", steps, rows, *given, d_h, d_c, d_gates)
        d_weight = d_gates.flatten(0, 1).T @ all_h[:-1].flatten(0, 1)
        return None, d_gates, d_h, d_c, d_weight, None, None
