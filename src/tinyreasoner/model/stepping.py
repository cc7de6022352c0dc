"""The model a token at a time, as sampling needs it: `forward`, less what that would do again."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from ..kernels import lstm_step
from ..tokenizer import PAD
from .copy_head import KEY_SIZE, MAX_MATCH, match_lengths, rule_out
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


class Memory(NamedTuple):
    """What attention needs of each position read, so that nothing is worked out twice."""

    last: Tensor  # (rows, 1, width): the newest state
    ids: Tensor  # (rows, room), of which the first few have been read
    matches: Tensor  # (rows, room): the copy head's m
    notes: Tensor  # (rows, room, size): the copy head's keys, and then think's notes

    def with_room(self, room: int) -> "Memory":
        """A copy with more room, or a view of the first positions."""
        last, *tables = self
        if (extra := room - self.ids.shape[1]) <= 0:
            return Memory(last, *(table[:, :room] for table in tables))
        return Memory(last, *(F.pad(t, (0, 0) * (t.ndim - 2) + (0, extra)) for t in tables))

    def select(self, rows: Tensor) -> "Memory":
        return Memory(*(table.index_select(0, rows) for table in self))


def remember(model: TinyReasonerModel, ids: Tensor, states: Tensor) -> Memory:
    """The memory of questions that all end in the last column."""
    matches = match_lengths(ids, torch.full_like(ids[:, :1], ids.shape[1] - 1))[:, 0]
    return Memory(states[:, -1:], ids, matches, _notes(model, states))


def _notes(model: TinyReasonerModel, states: Tensor) -> Tensor:
    keys = model.copy_head.keys(states) if model.copy_head else states[:, :, :0]
    return torch.cat([keys, model.think.notes(states)], dim=2) if model.think else keys


def predict_next(
    model: TinyReasonerModel,
    memory: Memory,
    token: Tensor,  # (rows,)
    output: Tensor,  # (rows, width): the LSTM's, for that token
    at: Tensor,  # (1,): its position. A tensor, because a CUDA graph would freeze a number
) -> Tensor:
    """Write a token into `memory`, and score the next: (rows, vocabulary)."""
    state, token = model.norm(output[:, None]), token[:, None]
    if model.copy_head is None:
        return rule_out(model.output(state))[:, 0]
    last, ids, matches, notes = memory
    notes.index_copy_(1, at, _notes(model, torch.cat([last, state], dim=1))[:, 1:])
    # m[j] = m[j - 1] + 1 where x[j - 1] is this token, and 0 elsewhere.
    matches[:, 1:] = ((matches + 1).clamp_max(MAX_MATCH) * (ids == token))[:, :-1]
    ids.index_copy_(1, at, token)
    last.copy_(state)

    future = torch.arange(ids.shape[1], device=ids.device) > at
    if model.think:
        state = model.think(state, notes[:, :, KEY_SIZE:], (future | (ids == PAD))[:, None])
    logits, keys = rule_out(model.output(state)), notes[:, :, :KEY_SIZE]
    return model.copy_head(logits, state, ids, keys, matches[:, None], future)[:, 0]
