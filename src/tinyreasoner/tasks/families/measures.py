"""Converting units, rounding, writing a number another way, and comparing numbers."""

from ...example import Example
from ..reply import BadDraw, failing, one_call
from ..writer import Writer
from .numbers import Number, digits, fraction, listed, mixed, show, whole
from .vocabulary import blur

PAYLOADS = {
    "convert": "convert({a},{u},{w})",
    "convert one": "convert(1,{u},{w})",
    "convert change": "convert({a},{u},{w},change)",
    "round": "{to}",
    "round nearest": "round({a},{place})",
    "round whole": "round({a},0)",
    "decimal": "decimal({a})",
    "as fraction": "{a}",
    "larger": "max({list})",
    "smaller": "min({list})",
    "is larger": "{a}>{b}",
    "is smaller": "{a}<{b}",
}
WEIGHTS = dict.fromkeys(PAYLOADS, 1) | {"convert": 16, "convert one": 2, "round": 8}
WEIGHTS |= {"round nearest": 3, "decimal": 2, "larger": 6, "smaller": 6, "convert change": 2}
UNITS = {"length": 6, "mass": 4, "volume": 5, "time": 6, "temperature": 2, "coins": 1}


def make(writer: Writer) -> Example:
    kind = writer.weighted(WEIGHTS)
    wording = blur(writer, writer.wording(kind))
    slots = _slots(writer, kind, wording)
    question = writer.question(wording, **slots)
    payload = PAYLOADS[kind].format_map({name: number.plain for name, number in slots.items()})
    if kind in ("convert", "convert one") and writer.chance(0.04):
        # To a unit of another kind, or of none.
        unit = writer.line(f"{writer.choice([*UNITS, 'unknown', 'unknown'])} units").split("/")[1]
        question = writer.question(wording, **slots | {"w": unit})
        return failing(question, f"{payload.rpartition(',')[0]},{unit})", writer.line("no_result"))
    return one_call(question, payload)


def _slots(writer: Writer, kind: str, wording: str) -> dict[str, Number]:
    if "convert" in kind:
        return _to_convert(writer, kind, wording)
    if "round" in kind:
        return _to_round(writer, kind)
    if kind == "decimal":
        return {"a": _amount(writer, 0, 0, 5, 1)}
    if kind == "as fraction":
        a = _decimal(writer, 3)
        over = 10 ** len(a.plain.partition(".")[2])
        return {"a": Number(a.shown, f"{a.value * over}/{over}")}
    return _to_compare(writer, kind, wording)


def _to_convert(writer: Writer, kind: str, wording: str) -> dict[str, Number]:
    a = _amount(writer, 12, 4, 1, 1)
    measure = "temperature" if kind == "convert change" else writer.weighted(UNITS)
    old, new = (writer.line(f"{measure} units").split("/") for _ in range(2))  # as one, and many
    if old == new:
        raise BadDraw
    unit = old[1] if kind != "convert one" and a.value > 1 else old[0]
    a = Number(a.plain, a.plain) if "{a}{u}" in wording else a  # nobody writes "sixcm"
    return {"a": a, "u": Number(unit, unit), "w": Number(new[1], new[1])}


def _to_round(writer: Writer, kind: str) -> dict[str, Number]:
    """`to` is shown as a precision, such as "the nearest ten", and stands for the whole call."""
    words, places = writer.line("place value").split("/")
    a = _decimal(writer, 6) if kind == "round whole" or int(places) >= 0 else whole(writer, 7)
    if writer.chance(0.12):
        a = Number(text := writer.choose(f"<{digits(writer, 2)}/<7|3|11|13>|pi|sqrt(7)>"), text)
    to = Number(writer.choose("<the |the |>nearest ") + words, f"round({a.plain},{places})")
    if writer.chance(0.5):
        count = show(writer, writer.choice("11122223345"))
        name, function = writer.line("precision").split("/")
        name = name.removesuffix("s") if count.plain == "1" else name
        space = " " if len(name) > 3 or writer.chance(0.6) else ""  # "2dp"
        to = Number(f"{count}{space}{name}", f"{function}({a.plain},{count.plain})")
    return {"a": a, "to": to, "place": Number(words, places)}


def _to_compare(writer: Writer, kind: str, wording: str) -> dict[str, Number]:
    weights = writer.choice([(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 9, 1), (3, 4, 2, 1)])
    numbers = [_amount(writer, *weights) for _ in range(writer.choice([2, 2, 2, 3, 3, 3, 4, 5]))]
    if writer.chance(0.12):
        numbers = [show(writer, str(writer.randint(-30, 9))) for _ in numbers]
    numbers = numbers if "{list}" in wording else numbers[:2]
    a, b = numbers[:2]
    if kind in ("larger", "smaller") and wording.find("{b}") < wording.find("{a}"):
        a, b = b, a  # order is free, so the call follows the question's
    shown = listed(writer, numbers, writer.choice(["or", "and"]))
    return {"a": a, "b": b, "list": Number(shown, ",".join(number.plain for number in numbers))}


def _amount(writer: Writer, *weights: int) -> Number:
    """Whole, decimal, a fraction or a mixed number, by these weights."""
    choices = whole(writer, 5), _decimal(writer, 2), fraction(writer), mixed(writer)
    return writer.choices(choices, weights)[0]


def _decimal(writer: Writer, places: int) -> Number:
    tail = "".join(writer.choices("0123456789", k=writer.randint(1, places)))
    return Number(text := f"{digits(writer, writer.choice([1, 1, 2, 3]))}.{tail}", text)
