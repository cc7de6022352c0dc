"""Writes a demonstration, with real tool calls."""

from functools import cache

from ..capabilities import UNKNOWN_TOOL, Tools, dispatch_capability, missing_tool
from ..capabilities.calculator import TIMED_OUT, calculate
from ..example import Example
from ..tokenizer import ANSWER_MARKER
from .writer import sections


class BadDraw(Exception):
    """The random values made a bad question, such as a division by zero. Draw again."""


class Reply:
    def __init__(self, task_tools: Tools | None = None) -> None:
        self.text, self.task_tools = "", task_tools

    def call(self, tool: str, payload: str, thought: str = "", fails: bool = False) -> str:
        """Add a call and return its result. `fails` says that an error is what we expect."""
        result = dispatch_capability(tool, payload, self.task_tools)
        if (tool, result) == ("SYMPY", TIMED_OUT):  # a busy machine must not change the examples
            result = calculate(payload, seconds=30)
        if result == UNKNOWN_TOOL:
            raise missing_tool(tool, "a task")
        if result.startswith("error:") != fails:
            raise BadDraw
        self.text += f"{thought}[{tool}]{payload}[CAPABILITY_STOP]{result}[CAPABILITY_STOP]"
        return result

    def answer(self, prompt: str, answer: str) -> Example:
        return Example(prompt, answer, f"{self.text}{ANSWER_MARKER} {answer}[EOS]")


def one_call(prompt: str, payload: str, tool: str = "SYMPY") -> Example:
    """The commonest demonstration: a call, and its result as the answer."""
    reply = Reply()
    return reply.answer(prompt, reply.call(tool, payload))


@cache
def apologies() -> tuple[str, ...]:
    """How the demonstrations end when there is no answer."""
    kinds = "refusal", "unknown_word", "no_result"
    return tuple(line for kind in kinds for line in sections()[kind])


def failing(prompt: str, payload: str, apology: str, tool: str = "SYMPY") -> Example:
    """A call that gives an error. The same call would give it again, so the model gives up."""
    reply = Reply()
    reply.call(tool, payload, fails=True)
    return Example(prompt, None, f"{reply.text}{apology}[EOS]")
