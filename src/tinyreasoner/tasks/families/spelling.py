"""How many letters a word has, and which of two words is longer or shorter."""

from ...example import Example
from ..reply import BadDraw, Reply, one_call
from ..writer import Writer
from .vocabulary import quoted, word


def make(writer: Writer) -> Example:
    kind = writer.weighted({"letters": 2, "longer": 2, "shorter": 1})
    wording = quoted(writer, writer.wording(kind))
    a, b = (word(writer, common=2, rare=1) for _ in range(2))
    if writer.chance(0.1):
        a, b = a.capitalize(), b.capitalize()
    if kind == "letters":
        return one_call(writer.question(wording, w=a), f"len({a})")

    reply = Reply()
    surplus = int(reply.call("SYMPY", f"len({a})-len({b})", f"{kind.capitalize()}: "))
    if surplus == 0:
        raise BadDraw
    first_wins = (surplus > 0) == (kind == "longer")
    reply.text += "The first. " if first_wins else "The second. "
    return reply.answer(writer.question(wording, a=a, b=b), a if first_wins else b)
