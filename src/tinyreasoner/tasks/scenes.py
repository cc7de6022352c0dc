"""Reads a folder of story scenes, whose format data/README.md gives."""

import re
from functools import cache
from typing import NamedTuple

from ..paths import DATA
from .writer import Writer, is_held_out


class Plot(NamedTuple):
    """A scene with one of its questions."""

    facts: list[str]  # those that may move or go start with "* "
    question: str
    steps: list[str]  # such as ["a+b", "x*c"] or ["pi*a^2"]


def pick_plot(writer: Writer, folder: str) -> Plot:
    if writer.from_reserve() and (reserved := plots(f"reserve/{folder}")):
        return writer.choice(reserved)
    return writer.choice(plots(folder, writer.held_out))


@cache
def plots(folder: str, held_out: bool | None = None) -> list[Plot]:
    """Those that are held out, those that are not, or by default all."""
    found = []
    for path in sorted((DATA / folder).glob("*.txt")):
        for index, scene in enumerate(path.read_text(encoding="utf-8").split("\n\n")):
            if held_out not in (None, is_held_out(index)):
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
