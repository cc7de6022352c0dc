"""A new advantage and a new loss, for experiments/train_rl.py. Both are pure functions."""

from tinyreasoner.objectives import ADVANTAGES, LOSSES

from torch import Tensor


def winners(rewards: Tensor) -> Tensor:  # (questions, group) -> the same
    """1 for a reply that beat its group's mean. Nothing is ever pushed down."""
    return (rewards > rewards.mean(dim=1, keepdim=True)).float()


def reinforce(new: Tensor, old: Tensor, advantages: Tensor) -> Tensor:  # all (tokens,)
    """-A log p, with no ratio and no clip. `new` and `old` are log-probabilities."""
    return -advantages * new


ADVANTAGES["winners"] = winners
LOSSES["reinforce"] = reinforce
