"""`forward` in two halves, each faster: read ids into states, then predict only where it matters.

docs/tour.md gives what each buys, and the tests hold all of them equal to `forward`.
"""

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from ..kernels import lstm_sequence
from ..tokenizer import PAD, REPLY
from .copy_head import rule_out
from .network import TinyReasonerModel, attend

# How much of the copy head's (rows, queries, length) tables is held at once.
MAX_TABLE_CELLS = {"cpu": 1 << 21, "cuda": 1 << 25}

State = list[tuple[Tensor, Tensor]]  # each layer's h and c, (rows, width) each


def embed(model: TinyReasonerModel, ids: Tensor, all_question: bool = False) -> Tensor:
    """The LSTM's input: (rows, length, embed_size)."""
    x = model.embedding(ids)
    if not model.back:
        return x
    # Otherwise a row with no [REPLY] is plain text, to be predicted, so its future stays hidden.
    asked = ids if all_question else ids * (ids == REPLY).any(dim=1, keepdim=True)
    return model.back(asked, x)


def read(model: TinyReasonerModel, ids: Tensor, state: State | None = None) -> Tensor:
    """States (rows, length, width) of sequences padded on the right, by torch's own loop."""
    hidden = state and tuple(map(torch.stack, zip(*state)))
    return model.norm(model.lstm(embed(model, ids), hidden)[0])


def read_stepwise(
    model: TinyReasonerModel,
    x: Tensor,  # from `embed`
    state: State | None = None,
    noise: Tensor | None = None,  # (length, layers, 2, rows, width): added after each token
    active: Tensor | None = None,  # (length, rows): a row stands still where this is False
) -> tuple[Tensor, State]:
    """Like `read`, by a loop of our own that has room for noise. It gives the last state too."""
    x, zeros, final = x.transpose(0, 1), x.new_zeros(len(x), model.lstm.hidden_size), []
    for layer, (w_ih, w_hh, b_ih, b_hh) in enumerate(model.lstm.all_weights):
        h, c = state[layer] if state else (zeros, zeros)
        # The input's share of the gates needs no loop: one product covers every step.
        from_input = F.linear(x, w_ih, b_ih + b_hh)
        epsilon = None if noise is None else noise[: len(x), layer]
        x, h, c = lstm_sequence(from_input, h, c, w_hh, epsilon, active)
        final.append((h, c))
    return model.norm(x.transpose(0, 1)), final


def read_exactly(
    model: TinyReasonerModel, ids: Tensor, state: State | None = None, noise: Tensor | None = None
) -> Tensor:
    """States by the fastest loop that gives the sampler's numbers, as a ratio of them needs."""
    if noise is None and not ids.is_cuda:  # torch's has no room for noise, and cuDNN rounds to TF32
        return read(model, ids, state)
    return read_stepwise(model, embed(model, ids), state, noise)[0]


def read_left_padded(model: TinyReasonerModel, ids: Tensor) -> tuple[Tensor, State]:
    """States of questions that all end in the last column, and the state they end in."""
    x = embed(model, ids, all_question=True)
    if ids.is_cuda:  # cuDNN would round to TF32, and replay must match sampling closely
        return read_stepwise(model, x, active=ids.T != PAD)
    # Padding must leave the state at zero. One more input, 1 on [PAD], shuts every gate there.
    is_pad, final = (ids == PAD)[:, :, None], []
    zeros = x.new_zeros(1, len(ids), model.lstm.hidden_size)
    for w_ih, *others in model.lstm.all_weights:
        x, h, c = torch.lstm(
            torch.cat([x, is_pad], dim=2),
            hx=(zeros, zeros),
            params=[F.pad(w_ih, (0, 1), value=-1000.0), *others],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=False,
            bidirectional=False,
            batch_first=True,
        )
        final.append((h[0], c[0]))
    return model.norm(x), final


def predict(model: TinyReasonerModel, ids: Tensor, states: Tensor, wanted: Tensor) -> Tensor:
    """Log-probabilities (wanted.sum(), vocabulary) of the token after each wanted position."""
    if model.copy_head is None:
        return rule_out(model.output(states[wanted])).log_softmax(dim=-1)
    # Attention needs a rectangle, so move each row's wanted positions to its left, in order. A row
    # with fewer than `most` is filled up with other positions, whose results are dropped below.
    most = int(wanted.sum(dim=1).max())
    at = wanted.byte().argsort(dim=1, descending=True, stable=True)[:, :most]  # (rows, most)
    queries = states.gather(1, at[:, :, None].expand(-1, -1, states.shape[2]))

    # Each query meets every position, in tables of (rows, most, length). If those would be too
    # large, take a few rows at a time, and rebuild their tables in the backward pass.
    rows_at_once = max(1, MAX_TABLE_CELLS[ids.device.type] // (most * ids.shape[1]))
    if len(ids) <= rows_at_once:
        log_probs = attend(model, queries, at, ids, states)  # (rows, most, vocabulary)
    else:
        blocks = zip(*(tensor.split(rows_at_once) for tensor in (queries, at, ids, states)))
        pieces = [checkpoint(attend, model, *block, use_reentrant=False) for block in blocks]
        log_probs = torch.cat(pieces)
    return log_probs[wanted.gather(1, at)]
