"""Saying so when there is no answer: chat, questions out of scope, and calls that fail twice."""

from functools import cache
from string import ascii_lowercase

from ..example import Example
from .numbers import digits
from .reply import failing_twice
from .vocabulary import quoted, word
from .writer import Writer, sections


@cache
def apologies() -> tuple[str, ...]:
    """How the demonstrations end when there is no answer."""
    kinds = "refusal", "unknown_word", "no_result"
    return tuple(line for kind in kinds for line in sections()[kind])


def make(writer: Writer) -> Example:
    kind = writer.weighted({"chat": 4, "out_of_scope": 12, "unknown_word": 3, "no_result": 1})
    term = word(writer)
    if kind == "unknown_word":
        at, extra = (
            writer.randrange(len(term)),
            writer.choices(ascii_lowercase, k=writer.randint(1, 4)),
        )
        term = term[:at] + "".join(extra) + term[at:]
        question = writer.question(quoted(writer, writer.wording("define")), w=term)
        return failing_twice(question, term, writer.line(kind), tool="DEFINE")
    if kind == "no_result":
        payload = digits(writer, 4) + writer.choose("<^9999|^99^99|/(2-2)| + * 3|*(4+>")
        question = writer.question(writer.wording("expression"), e=payload)
        return failing_twice(question, payload, writer.line(kind))
    question = writer.question(writer.wording(kind), w=term.title() if writer.chance(0.3) else term)
    return Example(question, None, writer.line("refusal") + "[EOS]")
