"""Puzzles whose strategy no demonstration shows. "Make 30 from 4, 8, 2." has nine candidates:

    4+8+2-30 -> -16     4*8+2-30 -> 4     4*8-2-30 -> 0     Answer: 4*8-2

A try subtracts the target, so 0 is a hit and the sign says which way to go. Demonstrations try at
random and stop at random. That the results mean anything is for RL to find out.
"""

import re
from itertools import combinations, permutations, product
from typing import Any, NamedTuple

from ..capabilities.calculator import calculate
from ..errors import InputError
from ..example import Example
from .reply import Reply
from .writer import Writer

TRIPLES = list(combinations(range(2, 13), 3))
HELD_OUT = TRIPLES[2::5]  # never trained on, in any order
TRAINED = [triple for triple in TRIPLES if triple not in HELD_OUT]


class Puzzle(NamedTuple):
    wording: str  # with slots for the target and the three numbers
    any_order: bool
    max_calls: int
    stop_chance: float  # of a demonstration, after each try

    def candidates(self, numbers: list[int]) -> list[str]:
        orders = permutations(numbers) if self.any_order else [numbers]
        return [f"{a}{x}{b}{y}{c}" for (a, b, c), x, y in product(orders, "+-*", "+-*")]

    def make(self, writer: Writer) -> Example:
        numbers = writer.sample(writer.choice(HELD_OUT if writer.held_out else TRAINED), 3)
        candidates = self.candidates(numbers)
        solution = writer.choice(candidates)
        target, reply = int(calculate(solution)), Reply()
        for attempt in writer.sample(candidates, self.max_calls):
            reply.call("SYMPY", f"{attempt}{'+' if target < 0 else '-'}{abs(target)}")
            if writer.chance(self.stop_chance):
                break
        shown = reply.answer(self.wording.format(target, *numbers), attempt)  # mostly wrong
        return shown._replace(answer=solution)

    def verify(self, example: Example, rollout: Any) -> bool:
        """Any candidate that hits the target. The prompt is the whole puzzle, and needs no info."""
        shape = re.escape(self.wording.rstrip(".")).replace(r"\{\}", r"(-?\d{1,9})") + r"\.?"
        if not (slots := re.fullmatch(shape, example.prompt, re.IGNORECASE)):
            like = self.wording.format(30, 4, 8, 2)
            raise InputError(f"{example.origin}: {example.prompt!r:.60} must read like {like!r}")
        target, *numbers = map(int, slots.groups())
        answer = re.sub(r" *([-+*]) *", r"\1", rollout.answer or "")
        return answer in self.candidates(numbers) and calculate(answer) == str(target)


SIGNS = Puzzle("Make {} from {}, {}, {}.", any_order=False, max_calls=5, stop_chance=0.2)
COUNTDOWN = Puzzle("Reach {} with {}, {}, {} in any order.", True, max_calls=8, stop_chance=0.1)
