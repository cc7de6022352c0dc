"""What a reply earns. docs/extending.md shows how to add another reward."""

import math
from collections.abc import Callable, Sequence
from typing import SupportsFloat

import torch
from torch import Tensor

from .errors import InputError, blaming
from .example import Example
from .lookalikes import unreadable
from .rollout import Rollout
from .tasks import check_answer, task_named
from .tokenizer import ANSWER_MARKER, CharTokenizer


def is_right(rollout: Rollout, expected: str | None) -> bool:
    """The one verdict on a reply, with no partial credit.

    A task with a verifier decides for itself. Otherwise the answer must be the expected one, and
    an expected None asks for a refusal.
    """
    example = rollout.example
    if not (verify := task_named(example.kind).verify):
        exact = not example.place  # only a file's key may have been rounded
        return (
            rollout.refused if expected is None else check_answer(rollout.answer, expected, exact)
        )
    with blaming(verifier := f"the verifier of {example.origin}"):
        verdict = verify(example, rollout)
        # Where there is no answer, `rollout.answer and ...` is as good as False.
        if verdict in (True, False) or not (verdict or rollout.answer):
            return bool(verdict)
    raise InputError(f"{verifier} must return True or False, not {verdict!r:.40}")


REWARDS: dict[str, Callable[[Rollout, str | None], float]] = {"right": is_right}


def score(rollouts: Sequence[Rollout], reward: str = "right") -> Tensor:
    """What each rollout earns under the named reward: (rollouts,)."""
    earned = []
    for rollout in rollouts:
        with blaming(f"the reward {reward}"):
            value = REWARDS[reward](rollout, rollout.example.answer)
            if not isinstance(value, SupportsFloat) or not math.fabs(value) < 1e30:
                raise InputError(f"the reward {reward} gave {value!r:.40}, not a finite number")
        earned.append(float(value))
    return torch.tensor(earned)


def ungradable(example: Example) -> str | None:
    lacking = example.answer == "" and not task_named(example.kind).verify
    return example.fault or "no answer" if lacking else None


def fault(example: Example, max_len: int) -> str | None:
    """Why no reply to an example could be right, if none could."""
    shortest_reply = f"{ANSWER_MARKER}{example.answer}" if example.answer else ""
    if len(CharTokenizer().encode_prompt(example.prompt)) + len(shortest_reply) >= max_len:
        return f"too long for --max-len {max_len}"
    return unreadable(example.prompt) or ungradable(example)
