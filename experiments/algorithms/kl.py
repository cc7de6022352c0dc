"""Staying near the reference: estimates of KL from sampled tokens, as a loss or as a penalty."""

from collections.abc import Callable

from tinyreasoner.objectives import kl_estimate

from torch import Tensor

# Of log p and the reference's log p (Schulman 2020, "Approximating KL divergence"). As a loss, k1
# has an expected gradient of zero, k2 that of KL(policy, reference), and k3 that of the reverse.
ESTIMATES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "k1": lambda new, reference: new - reference,
    "k2": lambda new, reference: (new - reference) ** 2 / 2,
    "k3": lambda new, reference: (reference - new).exp() - 1 + (new - reference),
    "k3-clamped": kl_estimate,
    "abs": lambda new, reference: (new - reference).abs(),
}


def kl_loss(name: str, new: Tensor, reference: Tensor, old: Tensor | None = None) -> Tensor:
    """With `old`, times the ratio, which gives k3 the gradient of KL(policy, reference)."""
    estimate = ESTIMATES[name](new, reference)
    return estimate if old is None else estimate * (new - old).exp()


def penalized(
    rewards: Tensor, old: Tensor, reference: Tensor, mask: Tensor, name: str, weight: float
) -> tuple[Tensor, float]:
    """r - weight k(old, reference) for each token, and the mean over rows of each row's mean k."""
    estimate = ESTIMATES[name](old, reference).where(mask, 0)
    measured = (estimate.sum(dim=1) / mask.sum(dim=1).clamp_min(1)).mean()
    return rewards - weight * estimate, float(measured)


def adapted(weight: float, measured: float, target: float, rows: int, horizon: int) -> float:
    """The next weight, nudged so KL nears its target (Ziegler et al. 2019, arXiv:1909.08593)."""
    return weight * (1 + min(max(measured / target - 1, -0.2), 0.2) * rows / horizon)
