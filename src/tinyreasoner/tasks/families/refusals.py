"""Saying so when there is no answer: chat, questions out of scope, and calls that fail."""

import re
from string import ascii_lowercase

from ...example import Example
from ..reply import failing
from ..writer import Writer
from .numbers import digits
from .vocabulary import blur, quoted, word

WEIGHTS = {"chat": 4, "out_of_scope": 10, "beyond": 14, "unknown_word": 3, "no_result": 2}
FAULTS = {  # by kind of wording: the call, and an expression that it cannot take
    "expression": ("#", "<{}^9999|{}^99^99|{}/(2-2)|{} + * 3|{}*(4+|sqrt(-{}1)|<cot|foo|erf>({})>"),
    "solve": ("solve(#)", "<x^2 + {}1 = 0|x + {}1 = x|2x + = {}|<sin|cos>(x) = {}|{}x = {}x>"),
    "integral": ("integrate(#)", "<x^x + {}|{}x^|<sec|arctan|sinh>({}x)|(x + {}>"),
}


def make(writer: Writer) -> Example:
    kind, term = writer.weighted(WEIGHTS), word(writer)
    if kind == "unknown_word":
        at = writer.randrange(len(term))
        extra = writer.choices(ascii_lowercase, k=writer.randint(1, 4))
        term = term[:at] + "".join(extra) + term[at:]
        question = writer.question(quoted(writer, writer.wording("define")), w=term)
        return failing(question, term, writer.line(kind), tool="DEFINE")
    if kind == "no_result":
        asked = writer.choice(list(FAULTS))
        call, fault = FAULTS[asked]
        text, wording = writer.choose(fault).replace("{}", digits(writer, 3)), writer.wording(asked)
        call = call.replace("#", "#,x") if "{v}" in wording else call
        question = writer.question(wording, e=text, v="x")
        return failing(question, call.replace("#", text), writer.line(kind))
    wording = blur(writer, writer.wording(kind)) if kind == "beyond" else writer.wording(kind)
    question = writer.question(wording, w=term.title() if writer.chance(0.3) else term)
    return Example(question, None, writer.line("refusal") + "[EOS]")


def make_unknown_phrase(writer: Writer) -> Example:
    """A lookup of any few words. A model that misreads a question sends these, and they fail."""
    talk = re.findall(r"(?<![{\w])[A-Za-z]+", writer.wording(writer.choice(["chat", "beyond"])))
    at = writer.randrange(len(talk) or 1)
    words = talk[at : at + writer.randint(1, 4)]
    term = " ".join(words + [word(writer)] * (len(words) < 2 or writer.chance(0.3)))
    question = writer.question(quoted(writer, writer.wording("define")), w=term)
    return failing(question, term, writer.line("unknown_word"), tool="DEFINE")
