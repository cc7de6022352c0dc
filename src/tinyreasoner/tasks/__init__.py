"""Families of questions: each is a file whose `make(writer)` gives a demonstrated example."""

import contextlib
import re
from collections.abc import Callable

from ..errors import InputError
from ..example import Example
from ..tokenizer import CharTokenizer
from . import (
    algebra,
    arithmetic,
    calculus,
    definitions,
    number_theory,
    operations,
    refusals,
    spelling,
    stories,
    variations,
)
from .checker import check_answer
from .reply import BadDraw
from .writer import Writer

__all__ = ["check_answer", "generate", "parse_weights"]

# Each family's generator, and its weight in the default mix.
FAMILIES: dict[str, tuple[Callable[[Writer], Example], float]] = {
    "operations": (operations.make, 26),
    "arithmetic": (arithmetic.make, 13),
    "number_theory": (number_theory.make, 5),
    "algebra": (algebra.make, 8),
    "calculus": (calculus.make, 5),
    "definitions": (definitions.make, 12),
    "spelling": (spelling.make, 2),
    "stories": (stories.make, 52),
    "refusals": (refusals.make, 4),
    "variations": (variations.make, 30),
}
NAMES = ", ".join(FAMILIES)


def generate(
    seed: str,
    weights: dict[str, float],
    wordings: str = "all",
    new_words: bool = False,
    max_len: int = 512,
) -> Example:
    """The same example for the same arguments. Its demonstration fits in `max_len` tokens."""
    writer, tokenizer = Writer(seed, wordings, new_words), CharTokenizer()
    for _ in range(1000):
        family = writer.weighted(weights)
        with contextlib.suppress(BadDraw):
            example = FAMILIES[family][0](writer)
            ids = tokenizer.encode_prompt(example.prompt) + tokenizer.encode(example.completion)
            if len(ids) <= max_len:
                return example._replace(kind=family)
    raise InputError(f"--max-len {max_len} is too short for the generated questions")


def parse_weights(tasks: str, wordings: str = "all") -> dict[str, float]:
    """`algebra,stories=3` as weights. The empty string is the default mix."""
    if wordings == "basic":
        if tasks not in ("", "operations"):
            raise InputError("--wordings basic has only the family `operations`: drop --tasks")
        return {"operations": 1}
    if not tasks:
        return {name: weight for name, (_, weight) in FAMILIES.items()}
    weights = {}
    for item in tasks.split(","):
        name, _, weight = item.strip().partition("=")
        if name not in FAMILIES:
            raise InputError(f"--tasks: no family called {name!r}; there are {', '.join(FAMILIES)}")
        if not re.fullmatch(r"(\d{1,6}(\.\d+)?)?", weight) or not float(weight or 1):
            raise InputError(f"--tasks: the weight of {name} must be a number above 0")
        weights[name] = float(weight or 1)
    return weights
