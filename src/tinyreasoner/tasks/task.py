"""A family of questions, with the rules by which they are played and marked."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..capabilities import Tools
from ..example import Example
from .writer import Writer


class Task(NamedTuple):
    make: Callable[[Writer], Example]
    weight: float = 0  # in the default mix
    verify: Callable[[Example, Any], bool] | None = None  # of a Rollout, in place of the checker
    tools: Callable[[Example], Tools] | None = None  # made afresh for each rollout
    max_calls: int | None = None
