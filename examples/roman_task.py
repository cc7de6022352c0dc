"""A new task, for the tool of roman_tool.py. A task makes one demonstrated example."""

from tinyreasoner.example import Example
from tinyreasoner.tasks import FAMILIES
from tinyreasoner.tasks.reply import one_call
from tinyreasoner.tasks.writer import Writer

WORDINGS = [
    "<Write|Give|Put> {a} in Roman numerals.",
    "What is {a} as a Roman numeral?",
    "How <would|did> the Romans write {a}?",
    "{a} <to|in> roman",
]
HELD_OUT = ["Turn {a} into a Roman numeral."]


def make(writer: Writer) -> Example:
    """Draw only from `writer`, so that a seed always gives the same example."""
    number = writer.randint(1, 3999)
    wording = writer.choose(writer.pick(HELD_OUT if writer.held_out else WORDINGS))
    question = writer.question(wording, a=number)  # with typos, openers and so on
    return one_call(question, str(number), tool="TOOL_1")  # which calls the real tool


FAMILIES["roman"] = make, 0  # 0 is its weight in the default mix: ask for it with --tasks
