"""The LSTM in plain PyTorch: what the CPU runs, and what the CUDA kernels must equal."""

from collections.abc import Callable

import torch
from torch import Tensor


def plain_cell(
    from_input: Tensor,  # (rows, 4 * width): W_ih x + b, gates in nn.LSTM's order
    from_hidden: Tensor,  # (rows, 4 * width): W_hh h
    h: Tensor,  # (rows, width)
    c: Tensor,  # (rows, width)
    noise: Tensor | None = None,  # (2, rows, width), for h and for c
    active: Tensor | None = None,  # (rows,) bool; other rows keep their state and output zeros
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the layer's output, and the h and c that the next step starts from.

    Noise belongs before a step, but h's must be in place before the product with W_hh. So each
    step adds the *next* step's noise to the state it hands on, and its own output stays clean.
    """
    write, forget, candidate, show = (from_input + from_hidden).chunk(4, dim=1)
    # tanh is several times faster on a contiguous tensor than on a slice.
    next_c = torch.addcmul(forget.sigmoid() * c, write.sigmoid(), candidate.contiguous().tanh())
    next_h = output = show.sigmoid() * next_c.tanh()
    if noise is not None:
        next_h, next_c = next_h + noise[0], next_c + noise[1]
    if active is not None:
        active = active[:, None]
        return output.where(active, 0), next_h.where(active, h), next_c.where(active, c)
    return output, next_h, next_c


def plain_sequence(
    from_input: Tensor,  # (steps, rows, 4 * width)
    h: Tensor,
    c: Tensor,
    weight_hh: Tensor,  # (4 * width, width)
    noise: Tensor | None = None,  # (steps, 2, rows, width)
    active: Tensor | None = None,  # (steps, rows)
    cell: Callable[..., tuple[Tensor, Tensor, Tensor]] = plain_cell,
) -> tuple[Tensor, Tensor, Tensor]:
    """Every step of one layer: its outputs (steps, rows, width), and its last h and c."""
    outputs = []
    for t, now in enumerate(from_input):
        epsilon, moving = (None if x is None else x[t] for x in (noise, active))
        output, h, c = cell(now, torch.nn.functional.linear(h, weight_hh), h, c, epsilon, moving)
        outputs.append(output)
    return torch.stack(outputs), h, c
