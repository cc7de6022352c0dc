"""The model a token at a time, as sampling needs it: `forward`, less what that would do again."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from ..kernels import lstm_step
from .copy_head import MAX_MATCH, CopyHead, match_lengths
from .network import TinyReasonerModel
from .reading import State


def stepper(model: TinyReasonerModel) -> Callable[..., tuple[Tensor, State]]:
    """A function that takes one token a row through every layer, and stops before the norm."""
    layers = [(w_ih, w_hh, b_ih + b_hh) for w_ih, w_hh, b_ih, b_hh in model.lstm.all_weights]
    # The first layer's input depends on the token alone, so its product is a table.
    table = F.linear(model.embedding.weight, layers[0][0], layers[0][2])

    def step(
        token: Tensor, state: State, noise: Tensor | None, active: Tensor | None = None
    ) -> tuple[Tensor, State]:
        x, after = table.index_select(0, token), []
        for layer, ((w_ih, w_hh, bias), (h, c)) in enumerate(zip(layers, state)):
            from_input = F.linear(x, w_ih, bias) if layer else x
            epsilon = None if noise is None else noise[layer]
            x, h, c = lstm_step(from_input, h, c, w_hh, epsilon, active)
            after.append((h, c))
        return x, after

    return step


class CopyMemory:
    """The head one token at a time, for sampling: it keeps a key for each position read."""

    def __init__(self, head: CopyHead, ids: Tensor, states: Tensor) -> None:
        self.head, self.ids = head, ids
        self.keys = head.keys(states)  # (rows, length or more, KEY_SIZE)
        self.last_state = states[:, -1:]
        self.matches = match_lengths(ids, torch.full_like(ids[:, :1], ids.shape[1] - 1))

    def step(self, logits: Tensor, state: Tensor, token: Tensor) -> Tensor:
        """Remember `token` (rows, 1) with its `state` (rows, 1, width), and predict the next."""
        length = self.ids.shape[1]
        if length == self.keys.shape[1]:  # grow in strides: a copy at every step would dominate
            self.keys = F.pad(self.keys, (0, 0, 0, max(32, length // 2)))
        self.keys[:, length] = self.head.key(torch.cat([state, self.last_state], dim=2))[:, 0]
        # m[j] = m[j - 1] + 1 where x[j - 1] is this token, and 0 elsewhere.
        longer = (self.matches + 1).clamp_max(MAX_MATCH) * (self.ids == token)[:, None]
        self.matches = F.pad(longer, (1, 0))
        self.ids, self.last_state = torch.cat([self.ids, token], dim=1), state
        future = token.new_zeros(1, dtype=torch.bool)
        return self.head(logits, state, self.ids, self.keys[:, : length + 1], self.matches, future)

    def select(self, rows: Tensor) -> None:
        self.ids, self.keys = self.ids[rows], self.keys.index_select(0, rows)
        self.last_state, self.matches = self.last_state[rows], self.matches[rows]
