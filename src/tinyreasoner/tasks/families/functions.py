"""A function's value at a point, its roots, its slope, its definite integral and its limits."""

import re

from ...example import Example
from ..reply import BadDraw, one_call
from ..writer import Writer
from .numbers import Number, show
from .polynomials import Polynomials

PAYLOADS = {
    "value": "subs({e},{v}={a})",
    "value of two": "subs({e},{v}={a},{w}={b})",
    "roots": "solve({e})",
    "slope": "subs(diff({e}),{v}={a})",
    "definite": "integrate({e},{a},{b})",
    "limit": "limit({e},{a})",
}
WEIGHTS = {"value": 9, "value of two": 1, "roots": 2, "slope": 3, "definite": 5, "limit": 4}
INFINITY = "<infinity|infinity|inf|oo>"


def make(writer: Writer) -> Example:
    kind, style = writer.weighted(WEIGHTS), Polynomials(writer, as_code=0.1)
    wording, other = writer.wording(kind), style.any_letter()
    taken = style.letter in re.findall(r"\b[a-z]\b(?!})", wording)  # as y is in "y = {e}"
    if taken or ("{v}" not in wording and writer.chance(0.7)):
        style.letter = "x"
    text, a, b = _expression(writer, style, kind, other), _point(writer), _point(writer)
    if kind == "limit" and writer.chance(0.35):
        sign = writer.choice(["", "", "", "-"])
        a = Number(sign + writer.choose(INFINITY), sign + "oo")
    if kind == "definite":
        if style.is_hard(text):
            raise BadDraw
        a, b = (a, b) if "pi" in a.plain + b.plain else sorted([a, b], key=lambda n: n.value)
    elif style.letter not in text or other == style.letter:
        raise BadDraw
    letters = {"v": style.letter, "w": other}
    question = writer.question(wording, e=style.shown(text), a=a, b=b, **letters)
    return one_call(question, PAYLOADS[kind].format(e=text, a=a.plain, b=b.plain, **letters))


def _point(writer: Writer) -> Number:
    if writer.chance(0.08):
        return Number(text := writer.choose("<pi|pi/2|0.5|1.5|2.5|1/2|0.1|100>"), text)
    return show(writer, str(writer.choice([0, writer.randint(-9, 20), *range(6)])))


def _expression(writer: Writer, style: Polynomials, kind: str, other: str) -> str:
    x, root = style.letter, writer.randint(1, 9)
    if kind == "roots":
        product = style.bracket() + style.times + style.bracket()
        others = style.quadratic(), style.quadratic(2), style.bracket()[1:-1]
        return writer.choice([*others, product])
    if kind == "value of two":
        return style.polynomial(3, 2, other)
    if kind == "limit" and writer.chance(0.7):
        hole = f"({style.with_coefficients([1, 0, -root * root])})/{style.bracket()}"
        famous = writer.choose(f"<sin(<|{root}>#)|(e^# - 1)|(1 - cos(#))|tan(#)|ln(1 + #)|1>/#")
        return writer.choice([style.quotient(), style.quotient(), hole, famous.replace("#", x)])
    if writer.chance(0.75):
        degrees = sorted(writer.sample(range(4), writer.choice([1, 2, 2, 2, 3, 3, 4])))
        return style.sum([style.term({x: degree}) for degree in reversed(degrees)])
    return style.quotient() if writer.chance(0.3) else style.special()
