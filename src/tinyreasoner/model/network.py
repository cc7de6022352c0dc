"""Embedding -> LSTM -> output layer, with a copy head."""

from typing import Any

import torch
from torch import Tensor, nn

from .copy_head import CopyHead, rule_out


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
        states, carried = self.lstm(self.embedding(ids), hidden and hidden[:2])
        states = self.norm(states)  # (rows, length, width)
        logits = rule_out(self.output(states))
        if self.copy_head is None:
            return logits.log_softmax(dim=-1), carried

        all_ids = torch.cat([hidden[2], ids], dim=1) if hidden else ids
        all_states = torch.cat([hidden[3], states], dim=1) if hidden else states
        at = torch.arange(all_ids.shape[1], device=ids.device)[-ids.shape[1] :].expand_as(ids)
        log_probs = self.copy_head.at_positions(logits, states, at, all_ids, all_states)
        return log_probs, (*carried, all_ids, all_states)
