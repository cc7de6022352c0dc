"""The LSTM's recurrence: CUDA kernels on a GPU, and their PyTorch twins elsewhere."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

from .cell import fused_cell
from .launch import Launch
from .sequence import MAX_WIDTH, SequenceKernel
from .trust import attempt, compare
from .twin import plain_cell, plain_sequence

Recurrence = Callable[..., tuple[Tensor, Tensor, Tensor]]  # gives the output, h and c


def lstm_step(
    from_input: Tensor, h: Tensor, c: Tensor, weight_hh: Tensor, noise: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """One step of one layer. `plain_cell` gives the shapes and the meaning."""
    from_hidden = torch.nn.functional.linear(h, weight_hh)
    return _cell_for(from_hidden)(from_input, from_hidden, h, c, noise, None)  # no row idles


def lstm_sequence(
    from_input: Tensor,
    h: Tensor,
    c: Tensor,
    weight_hh: Tensor,
    noise: Tensor | None = None,
    active: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Every step of one layer. `plain_sequence` gives the shapes and the meaning."""
    inputs, (rows, width) = (from_input, h, c, weight_hh, noise, active), h.shape
    constant_noise = noise is None or not noise.requires_grad
    if _suits_a_kernel(from_input) and width <= MAX_WIDTH and constant_noise:
        # Few rows a block keep every processor busy, and many read the matrix less often.
        crowding = rows / processors(h.device)
        rows_a_block = 1 if crowding <= 1 else 2 if crowding <= 2 else 4
        if kernel := sequence_kernel(h.device, width, rows_a_block):
            return kernel(*inputs)
    return plain_sequence(*inputs, cell=_cell_for(from_input))


def _suits_a_kernel(tensor: Tensor) -> bool:
    return tensor.is_cuda and tensor.dtype == torch.float32


def _cell_for(tensor: Tensor) -> Recurrence:
    return (_suits_a_kernel(tensor) and cell_kernel(tensor.device)) or plain_cell


@cache
def cell_kernel(device: torch.device) -> Recurrence | None:
    def prepare() -> Recurrence:
        kernel, rows, width = partial(fused_cell, load(device, "cell")), 7, 50
        shapes = [(rows, 4 * width)] * 2 + [(rows, width)] * 2 + [(2, rows, width), (rows,)]
        compare(kernel, plain_cell, shapes, device)
        return kernel

    return attempt("recurrent_step", prepare)


@cache
def sequence_kernel(device: torch.device, width: int, rows_a_block: int) -> Recurrence | None:
    def prepare() -> Recurrence:
        launch, steps, rows = load(device, "sequence", WIDTH=width, ROWS=rows_a_block), 4, 7
        kernel = SequenceKernel(launch, width, rows_a_block)
        shapes = [(steps, rows, 4 * width), (rows, width), (rows, width), (4 * width, width)]
        compare(kernel, plain_sequence, [*shapes, (steps, 2, rows, width), (steps, rows)], device)
        return kernel

    return attempt("recurrent_sequence", prepare)


def load(device: torch.device, name: str, **constants: int) -> Launch:
    from . import nvrtc  # which needs libraries that only a CUDA build of torch brings

    return nvrtc.load(device.index, name, constants)


def processors(device: torch.device) -> int:
    return torch.cuda.get_device_properties(device).multi_processor_count
