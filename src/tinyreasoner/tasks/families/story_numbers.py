"""Numbers for a story, drawn so that its results are positive and most shares come out whole."""

import operator
import re
from decimal import Decimal
from fractions import Fraction
from itertools import takewhile

from ..reply import BadDraw
from ..writer import Writer
from .numbers import Number, fraction, mixed, percent, show
from .scenes import Steps

OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
MONEY = "<$#|$#|$#|$#|$ #|# dollars|# dollars|# cents|# euros|#>"
PARTS = {"fraction": fraction, "mixed": mixed, "percent": percent}  # forms that are never nudged


def split(step: str) -> tuple[str, list[str]]:
    """`a+b` as its operator and its operands. A formula, such as `pi*a^2`, has no operator."""
    plain = re.fullmatch(r"([\w.]+)([-+*/])([\w.]+)", step)
    return (plain[2], [plain[1], plain[3]]) if plain and "pi" not in plain.groups() else ("", [])


def draw(writer: Writer, forms: dict[str, str], steps: Steps, any_share: bool) -> dict[str, Number]:
    """A number for each letter in `forms`, which gives its form, such as "" or "money"."""
    # The operator and operands of each step before the first formula.
    parsed = list(takewhile(lambda step: step[0], map(split, steps.values())))
    divisors = {name for sign, names in parsed if sign == "/" for name in names[1:]}
    first = next((name for _, names in parsed for name in names if name in forms), "")
    any_share = any_share or writer.chance(0.08) or "percent" in forms.values()
    for _ in range(30):
        top, decimals = writer.choice([12, 20, 60, 100, 100, 1000, 10000]), writer.chance(0.5)
        parts = {name: PARTS[form](writer) for name, form in forms.items() if form in PARTS}
        values = {
            name: _value(writer, form, min(top, 40) if name in divisors else top, decimals)
            for name, form in forms.items()
            if name not in parts
        }
        for _ in range(50):  # nudge one number upwards until the divisions come out
            known = {name: Fraction(value) for name, value in values.items()}
            results = _results(known | {name: p.value for name, p in parts.items()}, steps, parsed)
            if any(result <= 0 for result in results):
                break
            shares = [result for (sign, _), result in zip(parsed, results) if sign == "/"]
            if any_share or all(
                share > 1 and (share * (100 if decimals else 1)).denominator == 1
                for share in shares
            ):
                money = writer.choose(MONEY)
                return parts | {
                    name: dress(writer, f"{value:f}", money if forms[name] == "money" else "#")
                    for name, value in values.items()
                }
            values[first] += 1
    raise BadDraw


def _value(writer: Writer, form: str, top: int, decimals: bool) -> Decimal:
    if form == "small":
        return Decimal(writer.randint(2, 12))
    if form and decimals and writer.chance(0.8):
        places = 2 if form == "money" else writer.choice([1, 1, 1, 2, 2, 2, 3, 4, 10])
        top = min(top, 100) if form == "money" else writer.choice([1, 10, 50])
        return Decimal(writer.randint(10**places // 10, top * 10**places)).scaleb(-places)
    if top >= 1000 and writer.chance(0.3):  # large amounts are often round
        return Decimal(writer.randint(2, 250) * top // writer.choice([10, 100]))
    return Decimal(writer.randint(2, writer.choice([top, top, min(top, 12)])))


def _results(
    known: dict[str, Fraction], steps: Steps, parsed: list[tuple[str, list[str]]]
) -> list[Fraction]:
    for result, (sign, names) in zip(steps, parsed):
        operands = [known[name] if name in known else Fraction(name) for name in names]
        if min(operands) <= 0:
            return operands
        known[result] = OPERATIONS[sign](*operands)
    return [known[result] for result in steps if result in known]


def dress(writer: Writer, plain: str, frame: str) -> Number:
    """A number in a frame such as "$#"."""
    bare = "$" in frame and float(plain) < 1000
    number = Number(plain, plain) if bare else show(writer, plain)
    return Number(frame.replace("#", number.shown).replace("$-", "-$"), plain)
