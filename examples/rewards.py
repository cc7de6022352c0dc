"""Three new rewards, not all of them wise. A reward scores a rollout, given the right answer."""

from tinyreasoner import Rollout
from tinyreasoner.rewards import REWARDS, is_right


def brief(rollout: Rollout, expected: str | None) -> float:
    """Right, and the shorter the better. No wrong reply, however short, beats a right one."""
    return is_right(rollout, expected) * (1 - min(len(rollout.log_probs), 500) / 1000)


def faithful(rollout: Rollout, expected: str | None) -> float:
    """The answer is what the tool said. It sounds wise, but any call at all can earn it."""
    return bool(rollout.calls) and rollout.answer == rollout.calls[-1].result


def thrifty(rollout: Rollout, expected: str | None) -> float:
    """Right, less a fee for each call."""
    return is_right(rollout, expected) - 0.02 * len(rollout.calls)


REWARDS.update(brief=brief, faithful=faithful, thrifty=thrifty)
