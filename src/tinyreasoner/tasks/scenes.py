"""Reads the scenes in data/stories/, whose format data/README.md gives."""

import re
from functools import cache
from typing import NamedTuple

from ..paths import DATA
from .writer import is_held_out


class Plot(NamedTuple):
    """A scene with one of its questions."""

    facts: list[str]  # those that may move or go start with "* "
    question: str
    steps: list[str]  # such as ["a+b", "x*c"]


@cache
def plots(held_out: bool) -> list[Plot]:
    found = []
    for path in sorted((DATA / "stories").glob("*.txt")):
        for index, scene in enumerate(path.read_text(encoding="utf-8").split("\n\n")):
            if is_held_out(index) != held_out:
                continue
            lines = [line for line in scene.splitlines() if line and not line.startswith("#")]
            facts = [line for line in lines if not line.startswith("? ")]
            for line in lines:
                if line.startswith("? "):
                    question, _, steps = line[2:].rpartition(" = ")
                    found.append(Plot(facts, question, _pairwise(steps.replace(" ", ""))))
    return found


def _pairwise(steps: str) -> list[str]:
    """A lone `a-b-c` is told as two steps, so that it starts like `a-b; x+c`."""
    return re.sub(r"^(\w-\w)(-\w)$", r"\1;x\2", steps).split(";")
