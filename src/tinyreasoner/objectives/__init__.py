"""Advantages and losses, as pure functions of tensors. Losses are per token, and minimised."""

from .grpo import clipped_policy_loss, group_advantages, kl_estimate
from .sft import smoothed_cross_entropy

__all__ = ["clipped_policy_loss", "group_advantages", "kl_estimate", "smoothed_cross_entropy"]
