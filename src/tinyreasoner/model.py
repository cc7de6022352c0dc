"""Embedding -> LSTM -> output layer, with a copy head.

The LSTM runs in two ways on the same weights. `read` and `read_left_padded` hand whole sequences to
torch, which is fastest. `read_stepwise` and `stepper` go a token at a time, so that they can add
noise to the state. Each gives top-layer states, which `predict` turns into log-probabilities.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from .copy_head import NEVER, CopyHead
from .kernels import lstm_step
from .tokenizer import FIRST_WRITABLE, PAD

# How much of the copy head's (rows, queries, length) tables is held at once.
MAX_TABLE_CELLS = {"cpu": 1 << 21, "cuda": 1 << 25}

State = list[tuple[Tensor, Tensor]]  # each layer's h and c, (rows, width) each


class TinyReasonerModel(nn.Module):
    def __init__(
        self,
        vocab_size: int,
        embed_size: int = 64,
        hidden_size: int = 128,
        num_layers: int = 2,
        copy: bool = True,
    ) -> None:
        super().__init__()
        self.settings: dict[str, Any] = {
            "vocab_size": vocab_size,
            "embed_size": embed_size,
            "hidden_size": hidden_size,
            "num_layers": num_layers,
            "copy": copy,
        }
        self.embedding = nn.Embedding(vocab_size, embed_size)
        self.lstm = nn.LSTM(embed_size, hidden_size, num_layers, batch_first=True)
        self.norm = nn.LayerNorm(hidden_size)
        self.output = nn.Linear(hidden_size, vocab_size)
        self.copy_head = CopyHead(hidden_size, vocab_size) if copy else None

    @property
    def device(self) -> torch.device:
        return self.norm.weight.device

    def forward(
        self, ids: Tensor, hidden: tuple[Tensor, ...] | None = None
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Log-probabilities (rows, length, vocabulary) of each next token, and what to go on from.

        `hidden` is (h, c). The copy head adds every id and state so far, so it grows as it reads.
        """
        rows, length = ids.shape
        states, carried = self.lstm(self.embedding(ids), hidden and hidden[:2])
        states = self.norm(states)
        if self.copy_head:
            if hidden:
                ids, states = torch.cat([hidden[2], ids], 1), torch.cat([hidden[3], states], 1)
            carried += (ids, states)
        new = torch.ones_like(ids, dtype=torch.bool)
        new[:, :-length] = False
        return self.predict(ids, states, new).view(rows, length, -1), carried

    def read(self, ids: Tensor, state: State | None = None) -> Tensor:
        """States (rows, length, width) of sequences that are padded on the right."""
        hidden = state and tuple(map(torch.stack, zip(*state)))
        return self.norm(self.lstm(self.embedding(ids), hidden)[0])

    def read_left_padded(self, ids: Tensor) -> tuple[Tensor, State]:
        """States of sequences that all end in the last column, and the state they end in."""
        if ids.is_cuda:  # cuDNN would round to TF32, and replay must match sampling closely
            return self.read_stepwise(ids, active=ids.T != PAD)
        # Padding must leave the state at zero. One more input, 1 on [PAD], shuts every gate there.
        x, is_pad, final = self.embedding(ids), (ids == PAD)[:, :, None], []
        zeros = x.new_zeros(1, len(ids), self.lstm.hidden_size)
        for w_ih, *others in self.lstm.all_weights:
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
        return self.norm(x), final

    def read_stepwise(
        self,
        ids: Tensor,  # (rows, length)
        state: State | None = None,
        noise: Tensor | None = None,  # (length, layers, 2, rows, width): added after each token
        active: Tensor | None = None,  # (length, rows): a row stands still where this is False
    ) -> tuple[Tensor, State]:
        """Like `read`, but from any state, and it gives the last state too."""
        x = self.embedding(ids.T)  # (length, rows, embed_size)
        zeros, final = x.new_zeros(len(ids), self.lstm.hidden_size), []
        for layer, (w_ih, w_hh, b_ih, b_hh) in enumerate(self.lstm.all_weights):
            (h, c), outputs = state[layer] if state else (zeros, zeros), []
            # The input's share of the gates needs no loop: one product covers every step.
            for t, from_input in enumerate(F.linear(x, w_ih, b_ih + b_hh)):
                epsilon = None if noise is None else noise[t, layer]
                moving = None if active is None else active[t]
                output, h, c = lstm_step(from_input, h, c, w_hh, epsilon, moving)
                outputs.append(output)
            x = torch.stack(outputs)
            final.append((h, c))
        return self.norm(x.transpose(0, 1)), final

    def stepper(self) -> Callable[..., tuple[Tensor, State]]:
        """`read_stepwise` for one token a row, as sampling needs, before the norm."""
        layers = [(w_ih, w_hh, b_ih + b_hh) for w_ih, w_hh, b_ih, b_hh in self.lstm.all_weights]
        # The first layer's input depends on the token alone, so its product is a table.
        table = F.linear(self.embedding.weight, layers[0][0], layers[0][2])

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

    def predict(self, ids: Tensor, states: Tensor, wanted: Tensor) -> Tensor:
        """Log-probabilities (wanted.sum(), vocabulary) of the token after each wanted position."""
        if self.copy_head is None:
            return self.logits(states[wanted]).log_softmax(dim=-1)
        # Gather each row's wanted positions at its left, and score only those.
        most = int(wanted.sum(dim=1).max())
        at = wanted.byte().argsort(dim=1, descending=True, stable=True)[:, :most]
        queries = states.gather(1, at[:, :, None].expand(-1, -1, states.shape[2]))
        head, inputs = self.copy_head.at_positions, (self.logits(queries), queries, at, ids, states)
        block = max(1, MAX_TABLE_CELLS["cuda" if ids.is_cuda else "cpu"] // (most * ids.shape[1]))
        if len(ids) <= block:
            merged = head(*inputs)
        else:  # a few rows at a time, and their tables are rebuilt in the backward pass
            blocks = zip(*(tensor.split(block) for tensor in inputs))
            merged = torch.cat([checkpoint(head, *rows, use_reentrant=False) for rows in blocks])
        return rule_out(merged[wanted.gather(1, at)])

    def logits(self, states: Tensor) -> Tensor:
        return rule_out(self.output(states))


def rule_out(scores: Tensor) -> Tensor:
    """Forbid `[PAD]`, `[BOS]` and `[REPLY]` in the model itself, so sampling and replay agree."""
    scores[..., :FIRST_WRITABLE] = NEVER
    return scores
