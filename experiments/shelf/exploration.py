"""Other shapes of hidden-state noise, for the study in docs/noise.md."""

from tinyreasoner.policy import read_questions
from tinyreasoner.sampling.draft import Draft
from tinyreasoner.sampling.noise import NoiseRecord

import torch
from torch import Tensor


class QuestionOnly(NoiseRecord):
    """One push, to the state that has just read the question: a misreading, then a steady hand."""

    def shape(self, noise: Tensor, drafts: list[Draft]) -> Tensor:
        return noise.zero_() if self.steps else noise


class HalfOfEachGroup(NoiseRecord):
    """Every other reply is noisy. The rest show what the model would have done."""

    def shape(self, noise: Tensor, drafts: list[Draft]) -> Tensor:
        if not self.steps:
            self.noisy = set(drafts[::2])
        return noise * noise.new_tensor([[draft in self.noisy] for draft in drafts])


class ScaledToSpread(NoiseRecord):
    """Each unit's noise is in proportion to how much that unit varies between questions."""

    def shape(self, noise: Tensor, drafts: list[Draft]) -> Tensor:
        if not self.steps:
            questions = dict.fromkeys(tuple(draft.ids) for draft in drafts)
            *_, state = read_questions(self.model, list(map(list, questions)), None)
            stacked = torch.stack([torch.stack(layer) for layer in state])
            self.spread = stacked.std(dim=2, correction=0, keepdim=True)  # (layers, 2, 1, width)
        return noise * self.spread


NOISE_SHAPES = {
    "even": NoiseRecord,
    "question": QuestionOnly,
    "half": HalfOfEachGroup,
    "spread": ScaledToSpread,
}


def adapted_std(std: float, untied: float, target: float) -> float:
    """A tenth more noise when too few groups are untied, and a tenth less when too many are.

    Heavy noise ties groups again, by making every reply wrong, so it may not pass 0.3.
    """
    return min(0.3, std * 1.1) if untied < target else max(0.003, std / 1.1)
