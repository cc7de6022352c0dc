"""What a reply earns, and what is measured of it. docs/extending.md shows how to add to both."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any, SupportsFloat

import torch
from torch import Tensor

from .errors import InputError, blaming
from .example import Example
from .lookalikes import unreadable
from .rollout import Rollout
from .tasks import check_answer, task_named
from .tasks.checker import order_may_matter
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
# Figures that explain a run. One may give a list, with a number for each call, say, or with none.
METRICS: dict[str, Callable[[Rollout], float | list[float]]] = {
    "accuracy": lambda rollout: float(score([rollout])),  # whatever the reward
    "refused": lambda rollout: rollout.refused,
    "unfinished": lambda rollout: rollout.finish != "eos",
    "reply_tokens": lambda rollout: len(rollout.log_probs),
    "calls": lambda rollout: len(rollout.calls),
    "call_errors": lambda rollout: [call.result.startswith("error") for call in rollout.calls],
}


def score(rollouts: Sequence[Rollout], reward: str = "right") -> Tensor:
    """What each rollout earns under the named reward: (rollouts,)."""
    with blaming(source := f"the reward {reward}"):
        earned = [REWARDS[reward](rollout, rollout.example.answer) for rollout in rollouts]
        return torch.tensor([_number(value, source) for value in earned])


def measure(rollouts: Sequence[Rollout], beside: Mapping[str, Any]) -> dict[str, Any]:
    """The figures of `beside`, and the mean of each metric: None if it gave no number."""
    figures = dict(beside)
    for name, metric in METRICS.items():
        if name in ("step", *beside):
            raise InputError(f"the logs have their own {name!r}: give that metric another name")
        numbers: list[float] = []
        with blaming(source := f"the metric {name}"):
            for value in map(metric, rollouts):
                numbers += (_number(v, source) for v in (value if type(value) is list else [value]))
        figures[name] = fmean(numbers) if numbers else None
    return figures


def _number(value: object, source: str) -> float:
    if not isinstance(value, SupportsFloat) or not math.fabs(value) < 1e30:
        raise InputError(f"{source} gave {value!r:.40}, not a finite number")
    return float(value)


def ungradable(example: Example) -> str | None:
    if task_named(example.kind).verify:
        return None
    if example.place and example.answer and order_may_matter(example.prompt, example.answer):
        return "a list whose order may matter"
    return example.fault or "no answer" if example.answer == "" else None


def fault(example: Example, max_len: int) -> str | None:
    """Why no reply to an example could be right, if none could."""
    shortest_reply = f"{ANSWER_MARKER}{example.answer}" if example.answer else ""
    if len(CharTokenizer().encode_prompt(example.prompt)) + len(shortest_reply) >= max_len:
        return f"too long for --max-len {max_len}"
    return unreadable(example.prompt) or ungradable(example)
