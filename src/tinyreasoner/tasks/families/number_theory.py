"""Greatest common divisors, least common multiples, common denominators and primes."""

import math

import sympy

from ...example import Example
from ..reply import BadDraw, one_call
from ..writer import Writer
from .numbers import digits, show

WEIGHTS = {"gcd": 3, "lcm": 3, "common_denominator": 2, "prime": 2, "composite": 1}


def make(writer: Writer) -> Example:
    kind = writer.weighted(WEIGHTS)
    wording, most = writer.wording(kind), writer.choice([2, 4, 8])
    if kind in ("prime", "composite"):
        value = int(digits(writer, most + 4)) + 2
        number = show(writer, str(sympy.nextprime(value) if writer.chance(0.5) else value))
        return one_call(writer.question(wording, a=number), f"is{kind}({number.plain})")

    factor = int(digits(writer, most // 2)) + 1
    values = [factor * (int(digits(writer, most)) + 1) for _ in range(2)]
    if kind == "common_denominator":
        tops = [writer.choice([1, -1]) * int(digits(writer, 3)) for _ in values]
        if any(math.gcd(top, bottom) > 1 for top, bottom in zip(tops, values)):
            raise BadDraw  # the fractions are in lowest terms
        first, second = (f"{top}/{bottom}" for top, bottom in zip(tops, values))
        return one_call(writer.question(wording, a=first, b=second), "lcm({},{})".format(*values))
    a, b = (show(writer, str(value)) for value in values)
    return one_call(writer.question(wording, a=a, b=b), f"{kind}({a.plain},{b.plain})")
