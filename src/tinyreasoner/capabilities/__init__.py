"""The tools. Each takes the text of a call and returns text; failure is a result, never a crash."""

from collections.abc import Callable

from ..lookalikes import to_ascii
from .calculator import calculate
from .dictionary import define

MAX_PAYLOAD = 500

# A tool's name is its token's, without the brackets.
CAPABILITIES: dict[str, Callable[[str], str]] = {"SYMPY": calculate, "DEFINE": define}


def dispatch_capability(name: str, payload: str) -> str:
    """Run one call. A bad one gives a short result that starts with `error`."""
    if name not in CAPABILITIES:
        return "error: unknown tool"
    if len(payload) > MAX_PAYLOAD:
        return "error: too long"
    payload = to_ascii(payload).strip()
    return CAPABILITIES[name](payload) if payload else "error: empty"
