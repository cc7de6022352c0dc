"""Numbers for a scene that gives examples of them, such as `{a=16}` or `{b=$3.20}`.

They are redrawn one at a time. A change is kept if each result stays as tidy as the example's.
"""

import ast
import math
import re
from collections.abc import Callable
from functools import cache

from ...capabilities.maths.tokens import SCALES
from ..writer import Writer
from .numbers import Number, fraction, in_words, listed, percent, show, spoken_fraction
from .scenes import Steps
from .story_numbers import MONEY, OPERATIONS, dress

TRIES = 6  # for each number
SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
FUNCTIONS: dict[str, Callable[..., float]] = {"floor": math.floor, "ceil": math.ceil, "abs": abs}
FUNCTIONS |= {"mod": math.fmod, "max": max, "min": min}


def redraw(writer: Writer, examples: dict[str, str], steps: Steps) -> dict[str, Number]:
    money = writer.choose(MONEY)
    drawn = {name: example.strip("!").replace("$", "") for name, example in examples.items()}
    values = {name: _value(text) for name, text in drawn.items()}
    model = _results(values, steps)
    free = [name for name, example in examples.items() if not example.endswith("!")]
    for name in writer.sample(free, len(free)):
        for _ in range(TRIES):
            text = _near(writer, examples[name].replace("$", ""))
            trial = values | {name: _value(text)}
            if _as_tidy(_results(trial, steps), model):
                drawn[name], values = text, trial
                break
    return {
        name: _shown(writer, text, money if "$" in examples[name] else "#", steps)
        for name, text in drawn.items()
    }


def _value(text: str) -> float:
    """Not a number, for a list or a time: nothing is then asked of the results that follow."""
    return math.nan if "," in text or ":" in text else float(Number(text, text).value)


def _results(values: dict[str, float], steps: Steps) -> list[float]:
    known = dict(values)
    for name, formula in steps.items():
        try:
            known[name] = _evaluate(_parsed(formula), known)
        except (KeyError, TypeError, ValueError, ZeroDivisionError):
            known[name] = math.nan
    return [known[name] for name in steps]


@cache
def _parsed(formula: str) -> ast.expr:
    return ast.parse(re.sub(r"\b(?=[a-z])", "_", formula), mode="eval").body  # `in` is a name too


def _evaluate(node: ast.expr, known: dict[str, float]) -> float:
    """In floats, which are a hundred times as fast as the calculator."""
    match node:
        case ast.Name(name):
            return known[name[1:]]
        case ast.BinOp(left, sign, right):
            return OPERATIONS[SIGNS[type(sign)]](_evaluate(left, known), _evaluate(right, known))
        case ast.UnaryOp(_, operand):
            return -_evaluate(operand, known)
        case ast.Call(ast.Name(name), arguments):
            return FUNCTIONS[name[1:]](*(_evaluate(argument, known) for argument in arguments))
    return ast.literal_eval(node)


def _as_tidy(results: list[float], model: list[float]) -> bool:
    signed = any(example <= 0 for example in model)
    return all(
        math.isnan(example) or ((result > 1e-9 or signed) and _places(result) <= _places(example))
        for result, example in zip(results, model)
    )


def _places(value: float) -> int:
    """0 for a whole number, 2 for one like a price, 4 for a finer one and 9 for any other."""
    return next((n for n in (0, 2, 4) if abs(round(value, n) - value) < 1e-9), 9)


def _near(writer: Writer, example: str) -> str:
    if "," in example:
        items = example.split(", ")
        return ", ".join(_near(writer, writer.choice(items)) for _ in range(writer.randint(3, 8)))
    if ":" in example:  # the hour stays, so that the times keep their order
        return re.sub(
            r":\d\d", f":{writer.randrange(0, 60, writer.choice([1, 5, 15])):02}", example
        )
    if "/" in example:
        return fraction(writer).plain if _value(example) < 1 else example
    if example.endswith("%") and 0 < _value(example) < 1 and writer.chance(0.7):
        return percent(writer).plain
    sign, whole, decimals, suffix = re.findall(r"(-?)(\d+)\.?(\d*)(.*)", example)[0]
    size = int(whole + decimals)
    unit = 10 ** (len(str(size)) - len(str(size).rstrip("0"))) if writer.chance(0.7) else 1
    most = max(9, 2 * size // unit)
    if suffix == "%" and int(whole) < 100:
        most = min(most, (100 * 10 ** len(decimals) - 1) // unit)
    size = unit * writer.randint(max(2, most // 6), most)
    return f"{sign}{size / 10 ** len(decimals):.{len(decimals)}f}{suffix}"


def _shown(writer: Writer, text: str, frame: str, steps: Steps) -> Number:
    if "," in text:
        items = text.split(", ")
        if "mode(" in "".join(steps.values()):  # one number must be the commonest
            items = list(dict.fromkeys(items))
            items += [writer.choice(items)] * writer.randint(1, 2)
            writer.shuffle(items)
        numbers = [
            Number(frame.replace("#", item) if "$" in frame else item, item) for item in items
        ]
        return Number(listed(writer, numbers, "and"), ",".join(items))
    if ":" in text:
        return _clock(writer, text)
    if text.endswith("%"):
        return Number(text[:-1] + writer.choose("<%|%|%|%|%| percent| per cent>"), text)
    if "/" in text:
        return spoken_fraction(writer, text, 0.4)
    size, _, scale = text.partition(" ")
    if scale not in SCALES:
        return dress(writer, text, frame)
    short = {"thousand": "k", "million": "m", "billion": "bn"}.get(scale)
    shown = size if scale == "thousand" else show(writer, size).shown  # "two thousand" is 2000
    shown = size + short if short and writer.chance(0.2) else f"{shown} {scale}"
    return Number(frame.replace("#", shown), text)


def _clock(writer: Writer, text: str) -> Number:
    hour, minute, half = re.findall(r"(\d+):(\d\d) ?(.*)", text)[0]
    past, hour = int(minute), int(hour)
    if hour > 12 or text.startswith("0") or past % 5 or writer.chance(0.7):
        return Number(text.replace(" ", writer.choice([" ", ""])), text)
    amount = min(past, 60 - past)
    words = {15: "<|a >quarter", 30: "half"}.get(amount) or in_words(writer, amount)
    shown = f"{words} past #" if past <= 30 else f"{words} to #"
    named = in_words(writer, hour if past <= 30 else hour % 12 + 1)
    shown = (shown if past else "#< o'clock|>").replace("#", named)
    return Number(writer.choose(f"{shown} {half}").strip(), text)
