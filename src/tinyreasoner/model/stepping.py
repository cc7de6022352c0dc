"""The model a token at a time, as sampling needs it: `forward`, less what that would do again."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from ..kernels import lstm_step
from ..tokenizer import PAD
from .copy_head import MAX_MATCH, match_lengths, rule_out
from .memory import Memory
from .network import TinyReasonerModel
from .reading import State


def stepper(model: TinyReasonerModel) -> Callable[..., tuple[Tensor, State]]:
    """A function that takes one token a row through every layer, and stops before the norm."""
    layers = [(w_ih, w_hh, b_ih + b_hh) for w_ih, w_hh, b_ih, b_hh in model.lstm.all_weights]
    # The first layer's input depends on the token alone, so its product is a table.
    table = F.linear(model.embedding.weight, layers[0][0], layers[0][2])

    def step(token: Tensor, state: State, noise: Tensor | None) -> tuple[Tensor, State]:
        x, after = table.index_select(0, token), []
        for layer, ((w_ih, w_hh, bias), (h, c)) in enumerate(zip(layers, state)):
            from_input = F.linear(x, w_ih, bias) if layer else x
            epsilon = None if noise is None else noise[layer]
            x, h, c = lstm_step(from_input, h, c, w_hh, epsilon)
            after.append((h, c))
        return x, after

    return step


def remember(model: TinyReasonerModel, ids: Tensor, states: Tensor, group: int) -> Memory:
    """The memory of questions that all end in the last column, for `group` replies to each."""
    matches = match_lengths(ids, torch.full_like(ids[:, :1], ids.shape[1] - 1))[:, 0]
    keys = [model.copy_head.keys(states)] if model.copy_head else []
    notes = model.think.take_notes(states) if model.think else []
    return Memory(ids, matches, states[:, -1:], keys + notes, group)


def predict_next(
    model: TinyReasonerModel,
    memory: Memory,
    token: Tensor,  # (rows,)
    output: Tensor,  # (rows, width): the LSTM's, for that token
    at: Tensor,  # (1,): its place in the reply. A tensor, since a CUDA graph would freeze a number
    reach: int,  # how many of the reply's places to look at: any number above `at`
) -> Tensor:
    """Write a token into `memory`, and give the next one's log-probabilities (rows, vocabulary)."""
    state, token = model.norm(output[:, None]), token[:, None]
    if model.copy_head is None:
        return rule_out(model.output(state))[:, 0].log_softmax(dim=1)

    key = model.copy_head.key(torch.cat([state, memory.last], dim=2))
    thoughts = model.think.take_notes(state) if model.think else []
    for table, note in zip(memory.written, [key, *thoughts]):
        table.index_copy_(-2, at, note)
    memory.last.copy_(state)

    length, position = memory.question_length + reach, memory.question_length + at
    ids, matches = memory.ids[:, :length], memory.matches[:, :length]
    # m[j] = m[j - 1] + 1 where x[j - 1] is this token, and 0 elsewhere.
    matches[:, 1:] = ((matches + 1).clamp_max(MAX_MATCH) * (ids == token))[:, :-1]
    ids.index_copy_(1, position, token)

    future = torch.arange(length, device=ids.device) > position
    keys, *notes = memory.notes(reach)
    if model.think:
        state = model.think(state, notes, (future | (ids == PAD))[:, None])
    logits = rule_out(model.output(state))
    return model.copy_head(logits, state, ids, keys, matches[:, None], future)[:, 0]
