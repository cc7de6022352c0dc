"""The four operations on two numbers, absolute differences, and two-step sums with two calls."""

from ..example import Example
from .numbers import signed
from .reply import Reply, failing_twice, one_call
from .writer import Writer

OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}


def make(writer: Writer) -> Example:
    a, b = signed(writer), signed(writer)
    if not writer.basic and writer.chance(0.08):
        question = writer.question(writer.wording("difference"), a=a, b=b)
        return one_call(question, f"abs({a.plain}-{b.plain})")

    kind = writer.choice(list(OPERATORS))
    two_steps = not writer.basic and writer.chance(0.15)
    wording = writer.phrase(kind) if two_steps else writer.wording(kind)
    if kind in ("add", "multiply") and wording.find("{b}") < wording.find("{a}"):
        wording = wording.format(
            a="{b}", b="{a}", n="{n}"
        )  # where order is free, read left to right
    payload = a.plain + OPERATORS[kind] + b.plain
    if kind == "divide" and not two_steps and writer.chance(0.06):
        question = writer.question(wording, a=a, b=0)
        return failing_twice(question, f"{a.plain}/0", writer.line("no_result"))
    if not two_steps:
        return one_call(writer.question(wording, a=a, b=b), payload)

    c, then, reply = signed(writer), writer.choice(list(OPERATORS)), Reply()
    frame = writer.wording("two_step").replace("{then}", writer.line(f"then {then}"))
    question = writer.question(frame.replace("{x}", wording), a=a, b=b, c=c)
    first = reply.call("SYMPY", payload)
    return reply.answer(question, reply.call("SYMPY", first + OPERATORS[then] + c.plain, "Then: "))
