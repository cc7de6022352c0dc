"""A user's completions, before SFT imitates them. It would learn a careless one just as well."""

import contextlib
import re

from ..capabilities import dispatch_capability
from ..datafiles.answers import bare, clean_answer, key_in
from ..errors import InputError
from ..example import Example
from ..tasks import check_answer, task_named, tools_for
from ..tasks.reply import BadDraw, Reply, apologies
from ..tokenizer import ANSWER_MARKER

STOP = re.escape("[CAPABILITY_STOP]")
CALL = re.compile(rf"\[(SYMPY|DEFINE|TOOL_\d)\](.*?){STOP}(.*?){STOP}", re.DOTALL)
NOTE = re.compile(r"<<([^<>=]*)=[^<>]*>>")


def mended(rows: list[Example]) -> list[Example]:
    """A file's rows, ready to imitate. Where some have notes for a calculator, all working must."""
    if any(NOTE.search(row.completion) for row in rows):
        rows = [with_calls(row) if re.search("<<|####", row.completion) else row for row in rows]
    return list(map(with_marker, rows))


def with_calls(row: Example) -> Example:
    """Each of GSM8K's `<<48/2=24>>` as a real call. The prose goes: there is no room for it."""
    reply = Reply()
    with contextlib.suppress(BadDraw):
        results = [reply.call("SYMPY", payload) for payload in NOTE.findall(row.completion)]
        if results and check_answer(results[-1], row.answer or ""):
            return row._replace(completion=reply.answer(row.prompt, results[-1]).completion)
    return row._replace(prompt="", fault="calls that do not reach its answer")


def with_marker(row: Example) -> Example:
    """End a completion with `Answer:`, if it has none and its answer is plain."""
    reply = row.completion.removesuffix("[EOS]").rstrip()
    if not (reply and row.answer) or ANSWER_MARKER in CALL.sub("", reply) or _apologises(reply):
        return row
    calls, stop, words = reply.rpartition("[CAPABILITY_STOP]")
    # A bare value gives way to the answer. Working stays, without GSM8K's notes for a calculator.
    working = NOTE.sub("", words.rpartition("####")[0] if "####" in words else words)
    working = "" if key_in(words) and not re.search("####|boxed", words) else working.strip()
    ending = f"{working} {ANSWER_MARKER} {row.answer}".lstrip()
    return row._replace(completion=calls + stop + ending)


def fault(row: Example) -> str | None:
    """Why imitating a row would teach the wrong thing, if it would."""
    if row.is_text:
        return None
    words = CALL.sub("", row.completion).removesuffix("[EOS]")
    if not (words.count(ANSWER_MARKER) == 1 or _apologises(words) or task_named(row.kind).verify):
        return f"a completion that ends in neither one `{ANSWER_MARKER} 17` nor `{apologies()[0]}`"
    marked = words.partition(ANSWER_MARKER)[2].strip()
    if ANSWER_MARKER in words and not (task_named(row.kind).verify or _is_plain(marked, row)):
        return f"more than a value after `{ANSWER_MARKER}`"
    own_tools = tools_for(row)  # which may have a state, or draw at random
    for tool, payload, result in CALL.findall(row.completion):
        if tool not in own_tools and dispatch_capability(tool, payload) != result:
            return "a stored result that is not what the tool gives"
    return None


def _is_plain(answer: str, row: Example) -> bool:
    """Would the checker take it for its own value? It would not take `17 apples` for 17."""
    if answer in (result for *_, result in CALL.findall(row.completion)):
        return True
    with contextlib.suppress(InputError):
        return check_answer(answer, clean_answer(bare(answer), {"."}, from_spreadsheet=False))
    return False


def _apologises(reply: str) -> bool:
    return reply.rstrip().endswith(apologies())
