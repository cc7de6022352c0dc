"""Does a penalty for wrong answers teach a model to refuse? docs/abstain.md runs the study.

A study of your own needs what this one has: the change to try, and a figure that would show it.
"""

from tinyreasoner import Rollout
from tinyreasoner.rewards import METRICS, REWARDS, is_right


def abstain(rollout: Rollout, expected: str | None) -> float:
    """+1 if right, 0 for a refusal, and -1 if wrong. Answering pays only at better than evens."""
    if is_right(rollout, expected):
        return 1
    return 0 if rollout.refused else -1


def wrong(rollout: Rollout) -> float:
    """Neither right nor refused. Those two are built in, as `accuracy` and `refused`."""
    return abstain(rollout, rollout.example.answer) < 0


REWARDS["abstain"] = abstain
METRICS["wrong"] = wrong
