"""Turns the wordings in data/wordings/ into questions. data/README.md gives their format."""

import random
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TypeVar

from ..paths import DATA

Item = TypeVar("Item")
_CHOICE = re.compile(r"<([^<>]*)>")
_SLOT = re.compile(r"\{(\w+)\}")
_WORD = re.compile(r"(?<![{\w])[A-Za-z]{3,}(?![\w}:])")  # and never a slot's name


@cache
def sections() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in sorted(DATA.glob("wordings/*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if heading := re.fullmatch(r"\[([\w ]+)\]", line):
                lines = found.setdefault(heading[1], [])
            elif line.strip() and not line.startswith("#"):
                lines.append(line)
    return found


def is_held_out(index: int) -> bool:
    """Every tenth wording of a kind, and every tenth scene of a story file, is never trained on."""
    return index % 10 == 4


@cache
def _wordings(section: str, held_out: bool) -> list[str]:
    lines = sections().get(section, [])
    return [line for index, line in enumerate(lines) if is_held_out(index) == held_out]


class Writer(random.Random):
    """A source of random numbers that can also word a question."""

    def __init__(
        self, seed: str, wordings: str = "all", new_words: bool = False, demonstrating: bool = False
    ) -> None:
        super().__init__(seed)
        self.basic, self.held_out = wordings == "basic", wordings == "held-out"
        self.new_words = new_words  # dictionary words kept for evaluation alone
        self.picked = ""
        self.demonstrating = demonstrating  # the reply is to be imitated, not just the answer used

    def __new__(cls, *args: object, **kwargs: object) -> "Writer":
        return super().__new__(cls)  # before Python 3.11, Random takes one argument here

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, weights: Mapping[str, float]) -> str:
        return self.choices(list(weights), list(weights.values()))[0]

    def pick(self, wordings: Sequence[Item]) -> Item:
        """Like `choice`, and remembered: draws of one wording tend to pass or fail together."""
        self.picked = str(wording := self.choice(wordings))
        return wording

    def line(self, section: str) -> str:
        return self.choose(self.choice(sections()[section]))

    def choose(self, template: str) -> str:
        """Settle each `<x|y>`, innermost first."""
        while _CHOICE.search(template):
            template = _CHOICE.sub(lambda match: self.choice(match[1].split("|")), template)
        return template

    def phrase(self, kind: str) -> str:
        """A noun phrase, with its slots still open: `the sum of {a} and {b}`."""
        return self.choose(self.pick(_wordings(f"{kind} phrase", self.held_out)))

    def wording(self, kind: str) -> str:
        """A whole question, with its slots still open."""
        if self.basic:
            return self.choose(self.pick(sections()[f"basic {kind}"]))
        if _wordings(f"{kind} phrase", self.held_out) and self.chance(0.45):
            frame = self.line("ask") if self.chance(0.7) else self.line("plain ask")
            return frame.replace("{x}", self.phrase(kind))
        return self.choose(self.pick(_wordings(kind, self.held_out)))

    def question(self, wording: str, **slots: object) -> str:
        """Dress a wording as people might type it. What fills the slots is left untouched."""
        wording = self._roughen(wording if self.basic else self._surround(wording))
        slots = {"n": self.randint(1, 20), "year": self.randint(1700, 2040)} | slots
        slots = {"lt": "<", "gt": ">", "f": self.choice("fffffgghp")} | slots
        return _SLOT.sub(lambda match: str(slots[match[1]]), wording).strip()

    def _surround(self, wording: str) -> str:
        if self.chance(0.15):
            opener = self.line("opener")
            wording = f"{opener} {uncapitalize(wording) if opener.endswith(',') else wording}"
        if self.chance(0.1):
            stop = "" if wording.endswith((".", "?", "!")) else self.choice([",", ".", "?", ""])
            wording = f"{wording}{stop} {self.line('closer')}"
        return wording

    def _roughen(self, wording: str) -> str:
        if self.chance(0.15):
            wording = _WORD.sub(lambda m: self._typo(m[0]) if self.chance(0.15) else m[0], wording)
        if self.chance(0.15):
            wording = re.sub(r"(?<!\{)[A-Z]", lambda match: match[0].lower(), wording)
        elif self.chance(0.5):
            wording = wording[0].upper() + wording[1:]
        elif self.chance(0.02):
            wording = _WORD.sub(lambda match: match[0].upper(), wording)
        if self.chance(0.25):  # lose the last mark, or change it
            wording = wording.rstrip(".?") + self.choice(["", "", "", "", "?", ".", " ?", "??"])
        return wording

    def _typo(self, word: str) -> str:
        at = self.randrange(1, len(word) - 1)
        before, letter, after = word[:at], word[at], word[at + 1 :]
        dropped, doubled = before + after, before + 2 * letter + after
        swapped, missed = before + after[0] + letter + after[1:], before + self.choice("aeiourstn")
        return self.choice([dropped, doubled, swapped, missed + after])


def uncapitalize(text: str) -> str:
    return text if re.match(r"I\b", text) else text[0].lower() + text[1:]
