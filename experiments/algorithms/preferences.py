"""A preference, and how the model's own checked rollouts make some."""

from itertools import islice, product
from typing import NamedTuple

from tinyreasoner import Example, Rollout
from tinyreasoner.rewards import score
from tinyreasoner.transcript import Demonstration

PAIRS_A_GROUP = 4


class Reply(NamedTuple):
    row: Demonstration
    good: bool
    reference: float | None = None  # its log-probability under the reference, if precomputed
    example: Example = Example("")  # what it answers


Preference = tuple[Reply, ...]  # (chosen, rejected), or one labelled reply


def from_group(group: list[Rollout], paired: bool) -> list[Preference]:
    """The distinct replies to one question, each alone or as pairs of a right and a wrong one."""
    distinct = {tuple(r.ids.tolist()): r for r in group if r.finish != "max_len"}
    replies = [
        Reply(Demonstration(list(ids), r.mask.tolist()), bool(score([r])), example=r.example)
        for ids, r in distinct.items()
    ]
    if not paired:  # with no right reply to rise, pushing the wrong ones down only shuffles them
        return [(reply,) for reply in replies] if any(reply.good for reply in replies) else []
    right, wrong = ([r for r in replies if r.good == good] for good in (True, False))
    return list(islice(product(right, wrong), PAIRS_A_GROUP))
