"""Losses for each token, and the four ways to make one number of them. All are minimised."""

import torch
from torch import Tensor

AGGREGATIONS = "token-mean", "seq-mean-token-sum", "seq-mean-token-mean", "seq-mean-token-sum-norm"


def row_weights(mask: Tensor, mode: str, length: int) -> tuple[Tensor, int]:
    """w (rows,) and n such that the aggregate of x is sum(w_i x_it) / n. The names are verl's.

    In this form a batch can be replayed in pieces, and rows skipped, without changing the scale.
    """
    tokens = mask.sum(dim=1).double()
    weights = torch.ones_like(tokens)
    if mode == "seq-mean-token-mean":  # GRPO's paper: a long reply's tokens count for less
        weights = 1 / tokens.clamp_min(1)
    elif mode == "seq-mean-token-sum-norm":  # Dr. GRPO: a constant in place of each length
        weights = weights / length
    return weights, max(1, int(tokens.sum() if mode == "token-mean" else tokens.count_nonzero()))


def aggregate(x: Tensor, mask: Tensor, mode: str, length: int = 1) -> Tensor:
    weights, count = row_weights(mask, mode, length)
    return (weights.to(x) * x.where(mask, 0).sum(dim=1)).sum() / count


def clipped_loss(
    new: Tensor, old: Tensor, advantages: Tensor, low: float, high: float, dual: float = 0
) -> tuple[Tensor, Tensor]:
    """-min(ratio A, clip(ratio, 1 - low, 1 + high) A), and where the clip acts (arXiv:1707.06347).

    The dual clip (Ye et al. 2020, arXiv:1912.09729) also caps the loss at -dual A where A < 0.
    """
    ratio = (new - old).clamp(-20, 20).exp()
    free, held = ratio * advantages, ratio.clamp(1 - low, 1 + high) * advantages
    loss = -torch.minimum(free, held)
    if dual:
        loss = loss.minimum(-dual * advantages).where(advantages < 0, loss)
    return loss, held < free


def opmd_loss(new: Tensor, advantages: Tensor, tau: float) -> Tensor:
    """-A log p / (1 + tau), with no ratio and no clip (Trinity-RFT, arXiv:2505.17826)."""
    return -advantages * new / (1 + tau)


def value_loss(new: Tensor, old: Tensor, returns: Tensor, clip: float) -> Tensor:
    """max((V' - y)^2, (clip(V', V - c, V + c) - y)^2) / 2: PPO's critic, as in verl."""
    held = new.clamp(old - clip, old + clip)
    return torch.maximum((new - returns) ** 2, (held - returns) ** 2) / 2


def sft_loss(new: Tensor, mask: Tensor, mode: str, length: int = 1) -> Tensor:
    """The aggregate of -log p. MIX is (1 - mu) PPO + mu of this (arXiv:2508.11408)."""
    return aggregate(-new, mask, mode, length)


def entropy(logits: Tensor) -> Tensor:  # (..., vocabulary) -> (...)
    """logsumexp(z) - sum softmax(z) z, leaving out the tokens that are ruled out."""
    finite = logits.where(logits.isfinite(), 0)
    return logits.logsumexp(dim=-1) - (logits.softmax(dim=-1) * finite).sum(dim=-1)
