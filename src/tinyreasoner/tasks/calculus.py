"""Derivatives of any order in any variable, and integrals."""

from ..example import Example
from .polynomials import Polynomials
from .reply import BadDraw, Reply
from .writer import Writer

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
    if style.letter not in text or len(text) > 150:
        raise BadDraw
    question = writer.question(wording, e=text, v=style.letter, nth=writer.choose(ORDERS[order]))

    # To the tool, e is a variable like any other.
    arguments = text.replace(f"e{style.power}{style.letter}", f"exp({style.letter})")
    arguments += f",{style.letter}" if named else ""
    if kind == "integral":
        return reply.answer(question, reply.call("SYMPY", f"integrate({arguments})"))
    # The order is noted first, so that it need not be remembered through a long copy.
    return reply.answer(
        question, reply.call("SYMPY", f"diff({arguments},{order})", f"Order {order}: ")
    )


def _function(writer: Writer, style: Polynomials, several_letters: bool) -> str:
    x = style.letter
    if style.as_code:
        others = "".join(style.any_letter() for _ in range(writer.randint(0, 3) * several_letters))
        return style.polynomial(writer.choice([3, 5, 9]), 6, others)
    if writer.chance(0.7):
        return style.polynomial(writer.choice([1, 2, 3, 4]), writer.choice([3, 5, 9]))
    inner = writer.choice([x, x, f"{writer.randint(2, 9)}{style.times}{x}"])
    special = writer.choice(
        [f"{name}({inner})" for name in ("sin", "sin", "cos", "cos", "exp", "ln", "log", "sqrt")]
        + [f"e{style.power}{x}", f"1/{x}", f"tan({x})", f"{style.bracket()}{style.power}2"]
    )
    if writer.chance(0.25):
        special = f"{writer.randint(2, 9)}{style.times if special[0] != '1' else '*'}{special}"
    return style.sum([special, style.polynomial(1, 3)]) if writer.chance(0.3) else special
