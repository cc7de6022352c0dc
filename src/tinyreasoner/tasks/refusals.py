"""Saying so when there is no answer: chat, questions out of scope, and calls that fail twice."""

from string import ascii_lowercase

from ..example import Example
from .numbers import whole
from .reply import Reply
from .vocabulary import quoted, word
from .writer import Writer


def make(writer: Writer) -> Example:
    kind = writer.weighted({"chat": 4, "out_of_scope": 12, "unknown_word": 3, "no_result": 1})
    reply, term = Reply(), word(writer)
    if kind in ("chat", "out_of_scope"):
        question = writer.question(
            writer.wording(kind), w=term.title() if writer.chance(0.3) else term
        )
        return reply.refuse(question, writer.line("refusal"))

    if kind == "unknown_word":
        at = writer.randrange(len(term))
        tool = "DEFINE"
        payload = (
            term[:at] + "".join(writer.choices(ascii_lowercase, k=writer.randint(1, 4))) + term[at:]
        )
        question = writer.question(quoted(writer, writer.wording("define")), w=payload)
    else:
        number = whole(writer, 4)
        tool, payload = "SYMPY", f"{number.plain}/0"
        question = writer.question(writer.wording("divide"), a=number, b=0)
        if writer.chance(0.5):
            payload = writer.choose(f"{number.plain}<^9999|^99^99|/(2-2)| + * 3|*(4+>")
            question = writer.question(writer.wording("expression"), e=payload)
    reply.call(tool, payload, fails=True)
    reply.call(tool, payload, "Again: ", fails=True)
    return reply.refuse(question, writer.line(kind))
