"""The tools. Each takes the text of a call and returns text; failure is a result, never a crash."""

from collections.abc import Callable, Mapping

from ..errors import InputError, blaming
from ..lookalikes import to_ascii
from ..tokenizer import TOOLS
from .calculator import calculate
from .dictionary import define

MAX_PAYLOAD = 500
UNKNOWN_TOOL = "error: unknown tool"

Tools = Mapping[str, Callable[[str], str]]  # a tool's name is its token's, without the brackets
CAPABILITIES: dict[str, Callable[[str], str]] = {"SYMPY": calculate, "DEFINE": define}


def dispatch_capability(name: str, payload: str, task_tools: Tools | None = None) -> str:
    """Run one call. A bad one gives a short result that starts with `error`."""
    tool = {**CAPABILITIES, **(task_tools or {})}.get(name)
    if tool is None:
        return UNKNOWN_TOOL
    if len(payload) > MAX_PAYLOAD:
        return "error: too long"
    if not (payload := to_ascii(payload).strip()):
        return "error: empty"
    with blaming(f"the tool {name}"):
        result = tool(payload)
    if not isinstance(result, str):
        raise InputError(f"the tool {name} must return text, not {result!r:.40}")
    return result


def check_names(tools: Tools) -> None:
    """The model can call only a tool that has a token."""
    for name in tools:
        if name not in TOOLS:
            raise InputError(f"a tool cannot be called {name!r}: its name is one of {TOOLS}")


def missing_tool(name: str, caller: str) -> InputError:
    return InputError(
        f"{caller} calls [{name}], which is not loaded: name its file with --extend. "
        "A task's own tool also needs --tasks, or rows of --data with that `kind`"
    )
