"""How much better than expected was a reply, or a token? Advantages carry no gradient."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

# Group advantages take rewards (questions, group), and give a value for each reply.


def centred(rewards: Tensor) -> Tensor:
    """R - mean(R). Dr. GRPO (Liu et al. 2025, arXiv:2503.20783) and OPMD stop here."""
    return _less(rewards, rewards.double().mean(dim=1, keepdim=True)).to(rewards.dtype)


def standardized(rewards: Tensor, over_batch: bool = False, eps: float = 1e-6) -> Tensor:
    """(R - mean(R)) / (std(R) + eps): GRPO (Shao et al. 2024, arXiv:2402.03300)."""
    if rewards.shape[1] == 1:
        return torch.zeros_like(rewards)
    exact = rewards.double()
    spread = exact.std() if over_batch else exact.std(dim=1, keepdim=True)
    return (centred(exact) / (spread + eps)).to(rewards.dtype)


def leave_one_out(rewards: Tensor) -> Tensor:
    """R - the mean of the others: RLOO (Ahmadian et al. 2024, arXiv:2402.14740)."""
    size = rewards.shape[1]
    return centred(rewards) * size / max(1, size - 1)


def log_avg_exp(rewards: Tensor, tau: float) -> Tensor:
    """R - tau log mean exp(R / tau): OPMD (Kimi Team 2025, arXiv:2501.12599).

    The baseline runs from the group's best reward, at a small tau, to its mean.
    """
    scaled = (rewards.double() / tau).logsumexp(dim=1, keepdim=True)
    return _less(rewards, tau * (scaled - math.log(rewards.shape[1]))).to(rewards.dtype)


def _less(rewards: Tensor, baseline: Tensor) -> Tensor:
    """Exact zeros for a tied group, whose rounding error would otherwise be scaled up."""
    return (rewards - baseline).masked_fill((rewards == rewards[:, :1]).all(1, keepdim=True), 0)


BY_GROUP: dict[str, Callable[[Tensor], Tensor]] = {
    "grpo": standardized,
    "grpo-batch-scale": partial(standardized, over_batch=True),
    "centred": centred,
    "rloo": leave_one_out,
    "opmd": centred,
}

# Token advantages take a reward for each token. Tool results cost no discount.


def gae(
    rewards: Tensor, values: Tensor, mask: Tensor, gamma: float, lam: float
) -> tuple[Tensor, Tensor]:
    """a_k = r_k + gamma V_k+1 - V_k + gamma lam a_k+1 (Schulman et al. 2016, arXiv:1506.02438).

    Returns whiten(a), and the returns a + V that the critic should learn.
    """
    advantages = torch.zeros_like(rewards)
    later = later_value = rewards.new_zeros(len(rewards))
    for t in reversed(range(mask.shape[1])):
        surprise = rewards[:, t] + gamma * later_value - values[:, t]
        advantages[:, t] = later = (surprise + gamma * lam * later).where(mask[:, t], later)
        later_value = values[:, t].where(mask[:, t], later_value)
    return whiten(advantages, mask), (advantages + values).where(mask, 0)


def reinforce_pp(rewards: Tensor, mask: Tensor, gamma: float) -> tuple[Tensor, Tensor]:
    """g_k = r_k + gamma g_k+1, as whiten(g) and g: REINFORCE++ (Hu 2025, arXiv:2501.03262)."""
    return gae(rewards, torch.zeros_like(rewards), mask, gamma, lam=1.0)


def whiten(x: Tensor, mask: Tensor) -> Tensor:
    """(x - mean) / sqrt(variance + 1e-8), over all the model's tokens in the batch."""
    own = x[mask]
    if len(own) < 2:
        return torch.zeros_like(x)
    return ((x - own.mean()) / (own.var() + 1e-8).sqrt()).where(mask, 0)
