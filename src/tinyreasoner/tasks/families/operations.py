"""The four operations on two numbers, absolute differences, and two-step sums with two calls."""

import re

from ...example import Example
from ..reply import BadDraw, Reply, failing, one_call
from ..writer import Writer
from .numbers import Number, fill, fraction, many_zeros, mixed, scaled, signed, spelt, whole

OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}


def make(writer: Writer) -> Example:
    a, b = _operands(writer)
    if not writer.basic and writer.chance(0.08):
        question = writer.question(writer.wording("difference"), a=a, b=b)
        return one_call(question, f"abs({a.plain}-{b.plain})")

    kind = writer.choice(list(OPERATORS))
    two_steps = not writer.basic and writer.chance(0.15)
    wording = writer.phrase(kind) if two_steps else writer.wording(kind)
    wording = _left_to_right(kind, wording)
    payload = a.plain + OPERATORS[kind] + b.plain
    by_zero = kind == "divide" and not two_steps and writer.chance(0.06)
    may_count_digits = re.search(r"\{b\}'?s", wording) and (by_zero or len(b.plain) == 1)
    if may_count_digits and (by_zero or not b.value or a.value % b.value):
        raise BadDraw  # "how many 4s in 20" divides, but "how many 0s in 708" could well be 1
    if by_zero:
        question = writer.question(wording, a=a, b=0)
        return failing(question, f"{a.plain}/0", writer.line("no_result"))
    if not two_steps:
        return one_call(writer.question(wording, a=a, b=b), payload)

    c, then, reply = signed(writer), writer.choice(list(OPERATORS)), Reply()
    frame = writer.wording("two_step").replace("{then}", writer.line(f"then {then}"))
    question = writer.question(frame.replace("{x}", wording), a=a, b=b, c=c)
    first = reply.call("SYMPY", payload)
    return reply.answer(question, reply.call("SYMPY", first + OPERATORS[then] + c.plain, "Then: "))


def _operands(writer: Writer) -> list[Number]:
    """Who writes one number in words, in millions or with many zeros often writes both so."""
    if writer.basic or writer.chance(0.82):
        return [signed(writer), signed(writer)]
    habit = writer.choice([spelt, spelt, scaled, many_zeros])
    other = habit(writer) if writer.chance(0.7) else whole(writer, 4)
    return writer.sample([habit(writer), other], 2)


def make_fractions(writer: Writer) -> Example:
    """The same wordings, on `3/4`, `two thirds` and `1 1/2`."""
    makers = [fraction, fraction, fraction, fraction, mixed, lambda writer: whole(writer, 2)]
    a, b = writer.sample([writer.choice(makers[:-1])(writer), writer.choice(makers)(writer)], 2)
    kind = writer.choice(list(OPERATORS))
    wording, sign = _left_to_right(kind, writer.wording(kind)), OPERATORS[kind]
    wording = re.sub(r"\} ?/ ?\{", "} / {", wording)  # nobody can read 2/3/4/9
    payload = fill(f"a{sign}b", {"a": a.plain, "b": b.plain})
    if f"}} {sign} {{" in wording:  # an expression is copied with its spaces
        payload = f"{a.plain} {sign} {payload[len(a.plain) + 1 :]}"
    return one_call(writer.question(wording, a=a, b=b), payload)


def _left_to_right(kind: str, wording: str) -> str:
    """Where order is free, the call follows the question's."""
    if kind in ("add", "multiply") and wording.find("{b}") < wording.find("{a}"):
        return wording.format(a="{b}", b="{a}", n="{n}")
    return wording
