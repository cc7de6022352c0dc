"""What a reply earns. docs/extending.md shows how to add another reward."""

from collections.abc import Callable

from .errors import InputError
from .example import Example
from .rollout import Rollout
from .tasks import check_answer
from .tokenizer import ANSWER_MARKER, CharTokenizer


def is_right(rollout: Rollout, expected: str | None) -> bool:
    """The checked answer, with no partial credit. An expected None asks for a refusal."""
    return rollout.refused if expected is None else check_answer(rollout.answer, expected)


REWARDS: dict[str, Callable[[Rollout, str | None], float]] = {"right": is_right}


def reward_named(name: str) -> Callable[[Rollout, str | None], float]:
    if name not in REWARDS:
        raise InputError(f"--reward: none is called {name!r}; there is {', '.join(REWARDS)}")
    return REWARDS[name]


def fault(example: Example, max_len: int) -> str | None:
    """Why no reply to an example could be right, if none could."""
    if example.answer == "":
        return "no answer"
    shortest_reply = f"{ANSWER_MARKER}{example.answer}" if example.answer else ""
    if len(CharTokenizer().encode_prompt(example.prompt)) + len(shortest_reply) >= max_len:
        return f"too long for --max-len {max_len}"
    return None
