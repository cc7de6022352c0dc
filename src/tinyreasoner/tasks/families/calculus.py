"""Derivatives of any order in any variable, and integrals."""

from ...example import Example
from ..reply import BadDraw, Reply
from ..writer import Writer
from .polynomials import Polynomials

ORDERS = {
    1: "<first|first|1st>",
    2: "<second|second|2nd>",
    3: "<third|third|3rd>",
    4: "<fourth|4th>",
    5: "<fifth|5th>",
    6: "<sixth|6th>",
    7: "<seventh|7th>",
    8: "<eighth|8th>",
    9: "<ninth|9th>",
}


def make(writer: Writer) -> Example:
    kind = writer.weighted({"derivative": 3, "higher_derivative": 5, "integral": 3})
    style, wording, reply = Polynomials(writer), writer.wording(kind), Reply()
    order = writer.randint(1, writer.choice([3, 3, 3, 9])) if kind == "higher_derivative" else 1
    named = "{v}" in wording
    text = _function(writer, style, several_letters=named and kind != "integral")
    if style.letter not in text or len(text) > 150 or (kind == "integral" and style.is_hard(text)):
        raise BadDraw
    nth = writer.choose(ORDERS[order])
    question = writer.question(wording, e=style.shown(text), v=style.letter, nth=nth)
    arguments = f"{text},{style.letter}" if named else text
    if kind == "integral":
        return reply.answer(question, reply.call("SYMPY", f"integrate({arguments})"))
    # The order is noted first, so that it need not be remembered through a long copy.
    return reply.answer(
        question, reply.call("SYMPY", f"diff({arguments},{order})", f"Order {order}: ")
    )


def _function(writer: Writer, style: Polynomials, several_letters: bool) -> str:
    if style.as_code:
        others = "".join(style.any_letter() for _ in range(writer.randint(0, 3) * several_letters))
        return style.polynomial(writer.choice([3, 5, 9]), 6, others)
    if writer.chance(0.55):
        return style.polynomial(writer.choice([1, 2, 3, 4]), writer.choice([3, 5, 9]))
    return style.special()
