"""Reads a folder of story scenes, whose format data/README.md gives."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ...paths import DATA
from ..writer import is_held_out

NAME = re.compile(r"\b[a-z]\w*\b(?!\()")  # of a number or a result, and not of a function
Steps = dict[str, str]  # each result's formula, such as {"sold": "a*b", "x": "c-sold"}


class Plot(NamedTuple):
    """A scene with one of its questions."""

    facts: list[str]  # those that may move or go start with "* "
    question: str
    steps: Steps  # the last is the answer


def blocks(folder: str, held_out: bool | None) -> Iterator[list[str]]:
    """The lines of each scene: those that are held out, those that are not, or with None all."""
    for path in sorted((DATA / folder).glob("*.txt")):
        for index, scene in enumerate(path.read_text(encoding="utf-8").strip().split("\n\n")):
            if held_out in (None, is_held_out(index)):
                yield [line for line in scene.splitlines() if line and not line.startswith("#")]


@cache
def plots(folder: str, held_out: bool | None = None) -> list[Plot]:
    found = []
    for lines in blocks(folder, held_out):
        facts = [line for line in lines if not line.startswith(("? ", "= "))]
        shared = [line[2:] for line in lines if line.startswith("= ")]
        for line in lines:
            if line.startswith("? "):
                question, _, steps = line[2:].rpartition(" = ")
                found.append(Plot(facts, question, parse_steps(";".join([*shared, steps]))))
    return found


def parse_steps(text: str) -> Steps:
    """The steps that the last one needs. Those with no name are called x, y and z."""
    steps, unnamed = {}, iter("xyz")
    for step in text.replace(" ", "").split(";"):
        name, _, formula = step.rpartition(":")
        steps.update(_pairwise(name := name or next(unnamed), formula))
    needed = {steps[name] if steps[name] in steps else name}  # the last may just name a result
    for name in reversed(steps):
        if name in needed:
            needed.update(NAME.findall(steps[name]))
    return {name: formula for name, formula in steps.items() if name in needed}


def _pairwise(name: str, formula: str) -> Steps:
    """`a+b+c` becomes two steps, so that it starts as `a+b; x-c` does."""
    if not re.fullmatch(r"[\w.]+([-+*])[\w.]+(\1[\w.]+)+", formula):
        return {name: formula}
    first, last = re.findall(r"(.*)([-+*].*)", formula)[0]
    return _pairwise(f"{name}0", first) | {name: f"{name}0{last}"}
