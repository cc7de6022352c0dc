"""What a task is, and how its questions are drawn. The tasks are in puzzles.py and families/."""

import contextlib
import copy
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import transcript
from ..capabilities import CAPABILITIES, Tools, check_names, missing_tool
from ..errors import InputError, blaming
from ..example import Example
from ..tokenizer import ANSWER_MARKER, TOOLS, CharTokenizer
from .checker import check_answer as check_answer
from .families import GENERAL
from .puzzles import COUNTDOWN, SIGNS
from .reply import BadDraw
from .writer import Writer

MAX_CALLS = 8  # unless a task or the caller says otherwise


class Task(NamedTuple):
    """A family of questions, with the rules by which they are played and marked."""

    make: Callable[[Writer], Example]
    weight: float = 0  # in the default mix
    verify: Callable[[Example, Any], bool] | None = None  # of a Rollout, in place of the checker
    tools: Callable[[Example], Tools] | None = None  # made afresh for each rollout
    max_calls: int | None = None


FAMILIES: dict[str, Task | tuple] = {  # a plain tuple is a Task's first fields
    **{name: Task(*fields) for name, fields in GENERAL.items()},
    "signs": Task(SIGNS.make, verify=SIGNS.verify, max_calls=SIGNS.max_calls),
    "countdown": Task(COUNTDOWN.make, verify=COUNTDOWN.verify, max_calls=COUNTDOWN.max_calls),
}
NAMES = ", ".join(FAMILIES)


def task_named(kind: str) -> Task:
    """A kind that names no family is a mere label, with the rules of plain arithmetic."""
    with blaming(f"reading FAMILIES[{kind!r}] as a Task"):
        return Task(*FAMILIES.get(kind, FAMILIES["arithmetic"][:1]))


def call_limit(example: Example, given: int | None) -> int:
    limit = next(n for n in (given, task_named(example.kind).max_calls, MAX_CALLS) if n is not None)
    if not isinstance(limit, int) or limit < 0:
        raise InputError(f"max_calls must be a whole number from 0, not {limit!r}")
    return limit


def tools_for(example: Example) -> Tools:
    """One rollout's own tools. They get a copy of the example, so that no state is shared."""
    if not (make_tools := task_named(example.kind).tools):
        return {}
    with blaming(f"the tools of {example.origin}"):
        tools = dict(make_tools(copy.deepcopy(example)))
    check_names(tools)
    return tools


def _tools_called(example: Example) -> list[str]:
    """A name for each call in its demonstration."""
    return [tool for tool in TOOLS for _ in range(example.completion.count(f"[{tool}]"))]


def demonstration_fault(example: Example, max_len: int, max_calls: int | None) -> str | None:
    """Why an example cannot be imitated, if it cannot. A forgotten tool stops everything."""
    called = _tools_called(example)
    if missing := set(called) - {*CAPABILITIES, *tools_for(example)}:
        raise missing_tool(min(missing), f"the demonstration of {example.origin}")
    if len(called) > (limit := call_limit(example, max_calls)):
        return f"more calls than --max-calls {limit}"
    return transcript.fault(example, max_len)


def generate(
    seed: str,
    weights: dict[str, float],
    wordings: str = "all",
    new_words: bool = False,
    max_len: int = 512,
    max_calls: int | None = None,
    demonstrating: bool = False,
) -> Example:
    """The same example for the same arguments. Its demonstration keeps to both limits."""
    writer, tokenizer = Writer(seed, wordings, new_words, demonstrating), CharTokenizer()
    cause = "every draw failed, as a demonstrated call does when it gives an error"
    for _ in range(1000):
        family, writer.picked = writer.weighted(weights), ""
        with contextlib.suppress(BadDraw), blaming(f"the task {family}", BadDraw):
            example = task_named(family).make(writer)
            if not isinstance(example, Example):
                raise InputError(f"the task {family} must make an Example, not {example!r:.40}")
            reply = example.completion or f"{ANSWER_MARKER}{example.answer}"
            if len(transcript.encode(example._replace(completion=reply), tokenizer).ids) > max_len:
                cause = f"--max-len {max_len} is too short"
            elif max_calls is not None and len(_tools_called(example)) > max_calls:
                cause = f"--max-calls {max_calls} is too few"
            else:
                answer = None if example.answer is None else str(example.answer)
                return example._replace(kind=family, answer=answer, wording=writer.picked)
    raise InputError(f"cannot generate {', '.join(weights)}: {cause}")


def parse_weights(tasks: str, wordings: str = "all") -> dict[str, float]:
    """`algebra,stories=3` as weights. The empty string is the default mix."""
    if wordings == "basic" and not tasks:
        return {"operations": 1}
    if not tasks:
        return {name: share for name in FAMILIES if (share := task_named(name).weight)}
    weights: dict[str, float] = {}
    for item in tasks.split(","):
        name, _, weight = item.strip().partition("=")
        if name not in FAMILIES:
            raise InputError(f"--tasks: no family called {name!r}; there are {', '.join(FAMILIES)}")
        if wordings == "basic" and name != "operations" and name in NAMES.split(", "):
            raise InputError(f"--wordings basic has `operations` and your own families, not {name}")
        if not re.fullmatch(r"(\d{1,6}(\.\d+)?)?", weight) or not float(weight or 1):
            raise InputError(f"--tasks: the weight of {name} must be a number above 0")
        weights[name] = weights.get(name, 0) + float(weight or 1)
    return weights
