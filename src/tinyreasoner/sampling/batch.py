"""The rows that are being written, as tensors: in go their last tokens, and out come the next."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..model import TinyReasonerModel
from ..model.copy_head import NEVER
from ..model.reading import State
from ..model.stepping import predict_next, remember, stepper
from ..policy import tempered


class Start(NamedTuple):
    """Where the replies begin, and how their tokens are to be chosen."""

    ids: Tensor  # (questions, length), padded on the left
    states: Tensor  # (questions, length, width)
    group: int  # rows to a question
    state: State  # of each row
    steps: int  # at most
    temperature: float
    top_k: int

    @property
    def greedy(self) -> bool:
        return self.temperature == 0 or self.top_k == 1


class ShrinkingBatch:
    """Drops finished rows, and looks only at what has been read: no work is wasted."""

    def __init__(self, model: TinyReasonerModel, start: Start) -> None:
        self.model, self.lstm, self.start = model, stepper(model), start
        self.memory = remember(model, start.ids, start.states, start.group)
        self.state, self.length = start.state, 0

    def step(self, tokens: list[int], noise: Tensor | None, darts: Tensor | None) -> list[list]:
        """Read a token a row. Return what `choose` gives for the next."""
        token, at = (torch.tensor(t, device=self.model.device) for t in (tokens, [self.length]))
        if self.length == self.memory.room:  # in strides: a copy a step would dominate
            self.memory.grow(32 + self.length // 2)
        self.length += 1
        output, self.state = self.lstm(token, self.state, noise)
        scores = predict_next(self.model, self.memory, token, output, at, self.length)
        return [t.tolist() for t in choose(scores, self.start.temperature, self.start.top_k, darts)]

    def keep(self, unfinished: list[int]) -> None:
        rows = torch.tensor(unfinished, device=self.model.device)
        self.state = [(h[rows], c[rows]) for h, c in self.state]
        self.memory.keep(unfinished)


def throw_darts(rows: int, generator: torch.Generator | None, device: torch.device) -> Tensor:
    """One number in (0, 1] a row. torch.multinomial would draw one for every token of every row."""
    source = generator.device if generator else device
    return (1 - torch.rand(rows, 1, generator=generator, device=source)).to(device)


def choose(
    scores: Tensor, temperature: float, top_k: int, darts: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """A token for each row of the model's log-probabilities, `scores` (rows, vocabulary).

    With it come its log-probability at this temperature, and the model's own, at temperature 1.
    """
    log_probs = candidates = tempered(scores, temperature or 1)
    if darts is None:
        tokens = scores.argmax(dim=1, keepdim=True)
    else:
        if 0 < top_k < scores.shape[1]:
            candidates = log_probs.masked_fill(scores < scores.topk(top_k).values[:, -1:], NEVER)
        cumulative = candidates.softmax(dim=1).cumsum(dim=1)  # each token's stretch of the board
        tokens = torch.searchsorted(cumulative, darts * cumulative[:, -1:])
        tokens.clamp_max_(scores.shape[1] - 1)  # a diverged model's NaNs are for the run to report
    return tokens[:, 0], log_probs.gather(1, tokens)[:, 0], scores.gather(1, tokens)[:, 0]
