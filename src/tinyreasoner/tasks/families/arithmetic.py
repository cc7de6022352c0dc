"""Long expressions, powers, roots, percentages, lists of numbers and remainders."""

import re

from ...example import Example
from ..reply import one_call
from ..writer import Writer
from .numbers import (
    Number,
    digits,
    fraction,
    listed,
    many_zeros,
    mixed,
    scaled,
    show,
    signed,
    whole,
)

PAYLOADS = {
    "power": "{a}^{b}",
    "square": "{a}^2",
    "cube": "{a}^3",
    "square_root": "sqrt({a})",
    "cube_root": "cbrt({a})",
    "double": "{a}*2",
    "triple": "{a}*3",
    "half": "{a}/2",
    "factorial": "{a}!",
    "percent": "{a}%*{b}",
    "fraction_of": "{a}*{b}",
    "remainder": "mod({a},{b})",
    "average": "mean({list})",
    "median": "median({list})",
    "mode": "mode({list})",
    "total": "sum({list})",
    "product": "product({list})",
}
WEIGHTS = dict.fromkeys(PAYLOADS, 1) | {"expression": 18, "remainder": 4, "percent": 3}
WEIGHTS |= {"average": 3, "power": 2, "total": 3, "run": 6}


def make(writer: Writer) -> Example:
    kind = writer.weighted(WEIGHTS)
    if kind == "expression":
        text = expression(writer)
        shown = text.replace(" * ", " x ") if writer.chance(0.05) else text
        if re.fullmatch(r"-?[\d.]+ . -?[\d.]+", text):  # as `operations` writes it: with two
            text = text.replace(" ", "")  # ways to write one call, a right reply looks unsure
        return one_call(writer.question(writer.wording(kind), e=shown), text)
    if kind == "run":
        shown, text = run(writer)
        return one_call(writer.question(writer.wording("expression"), e=shown), text)
    slots = _slots(writer, kind)
    payload = PAYLOADS[kind].format_map({name: number.plain for name, number in slots.items()})
    return one_call(writer.question(writer.wording(kind), **slots), payload)


def _slots(writer: Writer, kind: str) -> dict[str, Number]:
    def between(low: int, high: int, power: int = 1) -> Number:
        return show(writer, str(writer.randint(low, high) ** power))

    def amount() -> Number:
        if writer.chance(0.15 if kind in ("percent", "fraction_of", "half") else 0.01):
            return writer.choice([scaled, scaled, many_zeros])(writer)
        decimal = f"{digits(writer, 3)}.{digits(writer, 2)}"
        return Number(decimal, decimal) if writer.chance(0.2) else whole(writer, 5)

    match kind:
        case "power":
            return {"a": whole(writer, 2), "b": between(0, 12)}
        case "square_root" | "cube_root":
            exact = between(1, writer.choice([20, 200]), 2 if kind == "square_root" else 3)
            return {"a": exact if writer.chance(0.8) else whole(writer, 5)}
        case "factorial":
            return {"a": between(0, 20)}
        case "percent":
            return {"a": between(1, 120) if writer.chance(0.85) else amount(), "b": amount()}
        case "fraction_of":
            return {"a": fraction(writer), "b": amount()}
        case "remainder":
            return {"a": whole(writer, 11), "b": whole(writer, 8)}
        case "average" | "median" | "mode" | "total" | "product":
            count = writer.randint(2 if kind == "average" else 3, 9)  # a sum of two is `a+b`
            small = kind == "product" or writer.chance(0.4)
            numbers = [between(1, 30) if small else amount() for _ in range(count)]
            if kind == "mode" or writer.chance(0.2):
                numbers = writer.choices(numbers[1:], k=count)  # so some are repeated
            plain = ",".join(number.plain for number in numbers)
            return {"list": Number(listed(writer, numbers, "and"), plain)}
        case "square" | "cube":
            return {"a": amount()}
    other = writer.choice([signed, signed, fraction, mixed])
    return {"a": other(writer) if writer.chance(0.4) else amount()}


def run(writer: Writer) -> tuple[str, str]:
    """One sign between three to nine numbers, as shown and as called. Repeats are hard to count."""
    sign, count = writer.choice("++**-"), writer.randint(3, 9)
    most = writer.choice([1, 1, 2] if sign == "*" else [1, 2, 3, 4])
    pool = [digits(writer, most) for _ in range(count)]
    numbers = writer.choice([pool, pool, pool[:1] * count, writer.choices(pool[:2], k=count)])
    numbers = ["2" if number == "0" else number for number in numbers]
    word = writer.choose({"+": "plus", "-": "minus", "*": "<times|x>"}[sign])
    shown = writer.choice([sign, sign, f" {sign} ", f" {word} "]).join(numbers)
    return shown, shown.replace(" x ", " * ").replace(f" {word} ", sign)


def expression(writer: Writer) -> str:
    """Two to twenty numbers, nested at random, in one of several habits of spacing."""
    operators = writer.choice(["+-", "*//", "+-*/", "+-*/"])
    spaced = writer.choice(["+-", "+-", "+-*/", ""])
    fancy, bracket_negatives = writer.chance(0.25), writer.choice([0.0, 0.6, 0.9])

    def number() -> str:
        text = digits(writer, writer.choice([1, 2, 3, 4]))
        if fancy and writer.chance(0.35):
            small = digits(writer, 2)
            return writer.choice(
                [f"{text}.{small}", f"{small}^2", f"{small}^3", f"{small}**2", f"{small[0]}!"]
                + [f"sqrt({int(small) ** 2})", f"2^{small}", digits(writer, 16)]
            )
        if writer.chance(0.35):
            if fancy and writer.chance(0.3):
                return f"(-{text[:2]})^{writer.randint(2, 3)}"
            wrap = "/" in operators and writer.chance(bracket_negatives)
            return f"(-{text})" if wrap else f"-{text}"
        return text

    def build(count: int) -> str:
        if count == 1:
            return number()
        left, operator = writer.randint(1, count - 1), writer.choice(operators)
        sides = [
            f"({build(size)})" if size > 1 and writer.chance(0.45) else build(size)
            for size in (left, count - left)
        ]
        return (f" {operator} " if operator in spaced else operator).join(sides)

    return build(writer.randint(2, writer.choice([3, 6, 12, 20])))
