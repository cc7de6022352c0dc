"""What a word or phrase means, by the dictionary."""

from ...example import Example
from ..reply import BadDraw, Reply
from ..writer import Writer, sections
from .vocabulary import blur, quoted, word


def make(writer: Writer) -> Example:
    term, reply = word(writer, common=4, rare=4, phrase=2), Reply()
    wording = writer.wording("define") if writer.chance(0.85) else writer.line("plain define")
    if writer.chance(0.08):  # words that elsewhere ask for a sum, or are part of the asking
        term = writer.line("maths word")
        wording = writer.wording("define in maths") if writer.chance(0.4) else wording
    if writer.chance(0.12):
        wording = f"{blur(writer, writer.line('context'))} {writer.line('define after context')}"
    if term in sections()["chat"]:
        raise BadDraw  # a bare "hello" is a greeting
    if writer.chance(0.4 if " are " in wording else 0.03):
        term = term.removesuffix("y") + "ies" if term.endswith("y") else term + "s"
    if writer.chance(0.15):
        term = writer.choice([term.title(), term.capitalize(), term.title(), term.upper()])

    if writer.chance(0.02):  # an error that a second try mends: the quotes hold an article too
        longer = f"{writer.choice(['a', 'the', 'to'])} {term}"
        question = writer.question(wording, w=f'"{longer}"')
        reply.call("DEFINE", longer, fails=True)
        return reply.answer(question, reply.call("DEFINE", term, "Again: "))
    if term[0] in "aeiou":
        wording = wording.replace(" a {w}", " an {w}")
    return reply.answer(
        writer.question(quoted(writer, wording), w=term), reply.call("DEFINE", term)
    )
