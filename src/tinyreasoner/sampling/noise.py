"""Hidden-state noise: exploring in the model's state rather than in its output.

The question is read without it. From `[REPLY]` on, N(0, std^2) is added to each layer's h and c
before each step. The noise is part of the policy that acted, so a rollout keeps it and the update
replays it. A clean replay would give the gradient of a policy that never ran.
"""

from itertools import groupby

import torch
from torch import Tensor

from ..model import TinyReasonerModel
from ..model.reading import embed, read, read_stepwise
from ..tokenizer import REPLY
from .draft import Draft


class NoiseRecord:
    """Draws the noise a step at a time, and hands it back a rollout at a time."""

    def __init__(
        self, model: TinyReasonerModel, std: float, generator: torch.Generator | None
    ) -> None:
        self.model, self.std, self.generator = model, std, generator
        self.steps: list[tuple[list[Draft], Tensor]] = []

    def draw(self, drafts: list[Draft]) -> Tensor | None:
        """One step's noise: (layers, 2, rows, width)."""
        if self.std == 0:
            return None
        lstm, device = self.model.lstm, self.model.device
        source = self.generator.device if self.generator else device
        noise = torch.empty(lstm.num_layers, 2, len(drafts), lstm.hidden_size, device=source)
        noise = noise.normal_(std=self.std, generator=self.generator).to(device)
        self.steps.append((drafts, noise))
        return noise

    def by_draft(self) -> dict[Draft, Tensor]:
        """Each draft's noise: (steps + 1, layers, 2, width). The last entry reaches no step."""
        # Rows leave the batch now and then. Between two such moments the steps stack.
        pieces: dict[Draft, list[Tensor]] = {}
        for drafts, stretch in groupby(self.steps, key=lambda step: step[0]):
            stacked = torch.stack([noise for _, noise in stretch])
            for draft, piece in zip(drafts, stacked.unbind(dim=3)):
                pieces.setdefault(draft, []).append(piece)
        self.steps.clear()
        return {d: torch.cat(own)[: len(d.ids) - d.start + 1] for d, own in pieces.items()}


def read_noisily(
    model: TinyReasonerModel, ids: Tensor, std: float, generator: torch.Generator
) -> Tensor:
    """`read`, with fresh noise where a rollout would meet it. This is SFT under noise."""
    if std == 0:
        return read(model, ids)
    rows, length = ids.shape
    shape = length, model.lstm.num_layers, 2, rows, model.lstm.hidden_size
    noise = std * torch.randn(shape, generator=generator, device=ids.device)
    in_reply = (ids == REPLY).cumsum(dim=1).roll(-1, dims=1).T  # is the next token in the reply?
    noise *= in_reply[:, None, None, :, None]
    return read_stepwise(model, embed(model, ids), noise=noise)[0]
