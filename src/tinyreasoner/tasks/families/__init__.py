"""The questions of the general model: sums, algebra, word problems, definitions and refusals.

Each family is a file whose `make(writer)` gives a demonstrated example. The puzzles need none.
"""

from functools import partial

from . import (
    algebra,
    arithmetic,
    calculus,
    chains,
    definitions,
    functions,
    measures,
    number_theory,
    operations,
    refusals,
    spelling,
    stories,
)

# Each family's generator, and its weight in the default mix.
GENERAL: dict[str, tuple] = {
    "operations": (operations.make, 26),
    "arithmetic": (arithmetic.make, 13),
    "number_theory": (number_theory.make, 5),
    "algebra": (algebra.make, 8),
    "calculus": (calculus.make, 5),
    "definitions": (definitions.make, 12),
    "spelling": (spelling.make, 2),
    "stories": (partial(stories.make, "stories"), 52),
    "refusals": (refusals.make, 4),
    "unknown_phrases": (refusals.make_unknown_phrase, 0.5),
    "variations": (partial(stories.make, "variations"), 30),
    "everyday": (partial(stories.make, "everyday"), 40),
    "problems": (partial(stories.make, "problems"), 50),
    "practical": (partial(stories.make, "practical"), 20),
    "backwards": (chains.make_backwards, 3),
    "fractions": (operations.make_fractions, 4),
    "measures": (measures.make, 14),
    "functions": (functions.make, 8),
    "chains": (chains.make, 0),
    **{f"chains{depth}": (partial(chains.make, depth=depth), 0) for depth in chains.DEPTHS},
}
