"""Embedding -> LSTM -> output layer, with a copy head. `two_way` adds back.py and think.py."""

from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError
from ..tokenizer import PAD
from .back import BackReader
from .copy_head import CopyHead, match_lengths, rule_out
from .think import Thinker

SURE_FROM = 0.8  # the threshold of doubt, until a run has chosen one


class TinyReasonerModel(nn.Module):
    def __init__(
        self,
        vocab_size: int,
        embed_size: int = 64,
        hidden_size: int = 128,
        num_layers: int = 2,
        copy: bool = True,
        two_way: bool = False,
    ) -> None:
        super().__init__()
        if two_way and not copy:
            raise InputError("a model that reads both ways needs the copy head")
        self.settings: dict[str, Any] = {
            "vocab_size": vocab_size,
            "embed_size": embed_size,
            "hidden_size": hidden_size,
            "num_layers": num_layers,
            "copy": copy,
            "two_way": two_way,
        }
        self.sure_from = SURE_FROM  # a reply of less confidence is marked unsure
        self.embedding = nn.Embedding(vocab_size, embed_size)
        self.lstm = nn.LSTM(embed_size, hidden_size, num_layers, batch_first=True)
        self.norm = nn.LayerNorm(hidden_size)
        self.output = nn.Linear(hidden_size, vocab_size)
        self.copy_head = CopyHead(hidden_size, vocab_size) if copy else None
        self.back = BackReader(embed_size) if two_way else None
        self.think = Thinker(hidden_size) if two_way else None

    @property
    def device(self) -> torch.device:
        return self.norm.weight.device

    def forward(
        self, ids: Tensor, hidden: tuple[Tensor, ...] | None = None
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Log-probabilities (rows, length, vocabulary) of each next token, and what to go on from.

        `hidden` is (h, c). The copy head adds every id and state so far, so it grows as it reads.
        A two-way model takes its first call's ids, up to any `[REPLY]`, for the whole question.
        """
        x = self.embedding(ids)
        if self.back and not hidden:
            x = self.back(ids, x)
        states, carried = self.lstm(x, hidden and hidden[:2])
        states = self.norm(states)  # (rows, length, width)
        if self.copy_head is None:
            return rule_out(self.output(states)).log_softmax(dim=-1), carried

        all_ids = torch.cat([hidden[2], ids], dim=1) if hidden else ids
        all_states = torch.cat([hidden[3], states], dim=1) if hidden else states
        at = torch.arange(all_ids.shape[1], device=ids.device)[-ids.shape[1] :].expand_as(ids)
        return attend(self, states, at, all_ids, all_states), (*carried, all_ids, all_states)


def attend(
    model: TinyReasonerModel, queries: Tensor, at: Tensor, ids: Tensor, states: Tensor
) -> Tensor:
    """Log-probabilities after `queries`, which are the `states` at `at` (rows, queries)."""
    assert model.copy_head
    future = torch.arange(ids.shape[1], device=ids.device) > at[:, :, None]
    if model.think:
        notes = model.think.take_notes(states)
        queries = model.think(queries, notes, future | (ids == PAD)[:, None])
    logits, keys = rule_out(model.output(queries)), model.copy_head.keys(states)
    return model.copy_head(logits, queries, ids, keys, match_lengths(ids, at), future)
