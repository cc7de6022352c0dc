"""Advantages and losses, as pure functions of tensors. Losses are per token, and minimised."""

from collections.abc import Callable

from torch import Tensor

from .grpo import clipped_policy_loss, group_advantages, kl_estimate
from .sft import smoothed_cross_entropy

__all__ = ["clipped_policy_loss", "group_advantages", "kl_estimate", "smoothed_cross_entropy"]

# Your own, for experiments/train_rl.py: register them from an --extend file.
ADVANTAGES: dict[str, Callable[[Tensor], Tensor]] = {}  # of rewards (questions, group)
LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {}  # of new, old and advantages
