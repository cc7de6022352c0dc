"""Solve, expand, factor, collect and simplify. The model copies the expression into its call."""

from ...example import Example
from ..reply import BadDraw, one_call
from ..writer import Writer
from .numbers import digits
from .polynomials import Polynomials

MAX_EXPRESSION = 170


def make(writer: Writer) -> Example:
    kind = writer.weighted({"solve": 6, "expand": 4, "collect": 2, "factor": 2, "simplify": 2})
    style, wording = Polynomials(writer), writer.wording(kind)
    text = EXPRESSIONS[kind](writer, style)
    if len(text) > MAX_EXPRESSION:
        raise BadDraw
    variable = f",{style.letter}" if kind == "solve" and "{v}" in wording else ""
    question = writer.question(wording, e=style.shown(text), v=style.letter)
    return one_call(question, f"{kind}({text}{variable})")


def _equation(writer: Writer, style: Polynomials) -> str:
    x = style.letter
    number, right = digits(writer, 2), style.term({})
    decimal = style.term({}) + writer.choice(["", ".5", ".25", ".8"])
    if style.as_code or writer.chance(0.4):
        left, right = style.polynomial(3, 1), style.polynomial(writer.choice([1, 3]), 1)
    elif writer.chance(0.15):
        left, right = style.quadratic(), "0"
    else:
        left = writer.choice(
            [
                style.sum([style.term({x: 1}), style.term({})]),
                style.sum([style.term({x: 1}), style.term({})]),
                style.sum([f"{number}.{writer.randint(1, 9)}{style.times}{x}", decimal]),
                style.sum([f"{x}/{number}", style.term({})]),
                f"{number}{style.times}{style.bracket()}",
                f"{style.bracket()}/{number}",
                f"{x}/{number}",
                style.term({x: 1}),
            ]
        )
    sides = (right, left) if writer.chance(0.4 if style.as_code else 0.1) else (left, right)
    return f"{style.space}={style.space}".join(sides)


def _to_expand(writer: Writer, style: Polynomials) -> str:
    if not style.as_code or writer.chance(0.1):
        outer = style.term({style.letter: writer.randint(0, 1)})
        first, power = style.bracket(), f"{style.power}{writer.randint(2, 4)}"
        product, scaled = first + style.times + style.bracket(), outer + style.times + first
        return writer.choice(
            [product, product, scaled, first + power, style.sum([scaled, product])]
        )

    def factor(nested: bool) -> str:
        inner = style.polynomial(writer.randint(2, 5), writer.randint(0, 4))
        if nested and writer.chance(0.35):
            return f"({style.sum(writer.sample([inner, f'{factor(False)}*{factor(False)}'], 2))})"
        return f"({inner})"

    parts = ["*".join(factor(True) for _ in range(writer.choice([2, 2, 3])))]
    for _ in range(writer.choice([0, 0, 1, 2, 3])):
        part = style.polynomial(7, 5) if writer.chance(0.7) else f"{factor(False)}*{factor(False)}"
        parts.insert(writer.randint(0, len(parts)), part)
    return style.sum(parts)


def _to_collect(writer: Writer, style: Polynomials) -> str:
    others = style.any_letter() if writer.chance(0.1) else ""
    return style.polynomial(writer.choice([4, 9]), writer.randint(1, 3), others)


def _to_factor(writer: Writer, style: Polynomials) -> str:
    if writer.chance(0.25):
        return style.polynomial(3, 3)
    return style.quadratic(writer.choice([1, 1, 1, 2, 3, 5]))


def _to_simplify(writer: Writer, style: Polynomials) -> str:
    def monomial() -> str:
        return style.term({style.letter: writer.randint(1, 7)})

    slash, root = writer.choice(["/", "/", " / "]), writer.randint(1, 12)
    squares, factor = (style.with_coefficients(c) for c in ([1, 0, -root * root], [1, root]))
    return writer.choice(
        [
            style.polynomial(5, 1),
            style.polynomial(5, 2),
            f"({squares}){slash}({factor})",
            f"({monomial()}){slash}({monomial()})",
            f"({style.polynomial(2, 3)}){slash}{style.letter}",
            f"{monomial()} * {monomial()}",
            style.sum([f"{writer.randint(2, 9)}{style.times}{style.bracket()}", monomial()]),
            f"{digits(writer, 3)}/{digits(writer, 3)}",
        ]
    )


EXPRESSIONS = {
    "solve": _equation,
    "expand": _to_expand,
    "collect": _to_collect,
    "factor": _to_factor,
    "simplify": _to_simplify,
}
