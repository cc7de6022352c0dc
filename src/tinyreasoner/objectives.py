"""Advantages and losses, as pure functions of tensors. Losses are per token, and minimised.

The first is SFT's, and the next three are GRPO (Shao et al. 2024, arXiv:2402.03300).
"""

from collections.abc import Callable

import torch
from torch import Tensor

from .tokenizer import FIRST_WRITABLE

# Your own, for experiments/train_rl.py: register them from an --extend file.
ADVANTAGES: dict[str, Callable[[Tensor], Tensor]] = {}  # of rewards (questions, group)
LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {}  # of new, old and advantages


def smoothed_cross_entropy(log_probs: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """-(1 - s) log p(target) - s mean(log p), for (tokens, vocabulary) and (tokens,).

    Smoothing keeps the model a little unsure. Without it most of GRPO's groups are eight copies of
    one reply. The mean leaves out the tokens that the model rules out.
    """
    right = log_probs.gather(1, targets[:, None])[:, 0]
    return -(1 - smoothing) * right - smoothing * log_probs[:, FIRST_WRITABLE:].mean(dim=1)


def group_advantages(rewards: Tensor) -> Tensor:  # (prompts, group) -> (prompts, group)
    """A_i = (r_i - mean(r)) / (std(r) + 1e-6): was a rollout better than its siblings?

    The group's mean stands in for a critic. A tied group gives exact zeros and teaches nothing.
    """
    exact = rewards.double()
    advantages = (exact - exact.mean(1, keepdim=True)) / (exact.std(1, keepdim=True) + 1e-6)
    tied = (rewards == rewards[:, :1]).all(dim=1, keepdim=True)
    return advantages.masked_fill(tied, 0).to(rewards.dtype)


def clipped_policy_loss(new: Tensor, old: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """-min(ratio * A, clip(ratio) * A), where ratio = exp(new - old) (PPO, arXiv:1707.06347).

    Once a token's probability has moved by `clip` in the rewarded direction, it earns no more.
    On a batch's first pass the ratio is 1 and advantages nearly cancel, so a loss near 0 is normal.
    The gradient is not 0: it is that of -A * new.
    """
    ratio = (new - old).exp()
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


def kl_estimate(new: Tensor, reference: Tensor) -> Tensor:
    """k3 = exp(-d) - 1 + d, where d = new - reference: KL from sampled tokens, never negative.

    It is capped at 10, so that one freak token cannot take over the gradient.
    """
    d = (new - reference).clamp(-20, 20)
    return ((-d).exp() - 1 + d).clamp_max(10)
