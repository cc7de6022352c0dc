"""Learning from good and bad replies. A reply's reward is q = beta (log p - log p_reference)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid


def dpo_loss(chosen: Tensor, rejected: Tensor, smoothing: float = 0.0) -> Tensor:
    """-(1 - s) log sigmoid(x) - s log sigmoid(-x), where x = q_chosen - q_rejected, for (pairs,).

    DPO (Rafailov et al. 2023, arXiv:2305.18290). s is the share of pairs thought to be mislabelled.
    """
    margin = chosen - rejected
    return -((1 - smoothing) * logsigmoid(margin) + smoothing * logsigmoid(-margin)).mean()


def bco_loss(rewards: Tensor, good: Tensor, shift: Tensor, weights: Tensor | float = 1) -> Tensor:
    """-log sigmoid(q - shift) if good, else -w log sigmoid(shift - q), for (replies,).

    BCO (Jung et al. 2024, arXiv:2404.04656) needs no pairs: q is the logit of a classifier.
    """
    return -logsigmoid(rewards - shift).where(good, weights * logsigmoid(shift - rewards)).mean()


def matching_weights(good_prompt: Tensor) -> Tensor:
    """w = clip(p / (1 - p), 0.5, 10): a bad reply counts more if its prompt looks good."""
    return (good_prompt / (1 - good_prompt + 1e-8)).clamp(0.5, 10)


class RewardShift(nn.Module):
    """BCO's shift: the mean reward of every training reply so far, of either label."""

    def __init__(self) -> None:
        super().__init__()
        self.total = nn.Buffer(torch.zeros((), dtype=torch.float64))
        self.count = nn.Buffer(torch.zeros((), dtype=torch.float64))

    def add(self, rewards: Tensor) -> None:
        self.total.add_(float(rewards.detach().sum()))
        self.count.add_(len(rewards))

    def forward(self) -> Tensor:
        return self.total / self.count.clamp_min(1)
