"""What a cell may hold: text, a number, or the messages of a chat."""

import contextlib
import json
import re
from decimal import Decimal
from typing import Any

from ..errors import InputError

MAX_ROW_CHARACTERS = 100_000


def is_blank(cells: dict[str, Any]) -> bool:
    return not any(value not in (None, "") and str(value).strip() for value in cells.values())


def chat(messages: list[Any], completion: Any) -> tuple[Any, Any]:
    """The question and the reply of a one-turn chat. The model has no system prompt."""
    if not all(isinstance(message, dict) and "content" in message for message in messages):
        raise InputError("each message needs a role and a content")
    roles = [str(message.get("role")).strip().lower() for message in messages]
    if [role for role in roles if role != "system"] not in (["user"], ["user", "assistant"]):
        raise InputError("messages must be one from the user, then at most one from the assistant")
    said = {role: message["content"] for role, message in zip(roles, messages)}
    return said["user"], said.get("assistant", completion)


def as_info(cell: Any) -> Any:
    """What a task's own `make` would have given: plain numbers, and a CSV cell's JSON as data."""
    if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
    return None if cell in (None, "") else json.loads(json.dumps(cell, default=_number))


def _number(exact: Decimal) -> int | float:
    whole = exact.as_tuple().exponent == 0 and exact.adjusted() < 1000
    return int(exact) if whole else float(exact)


def as_text(cell: Any) -> str:
    if isinstance(cell, Decimal) and abs(cell.adjusted()) <= MAX_ROW_CHARACTERS:
        cell = format(cell, "f")
    if not isinstance(cell, str | bool | None):
        raise InputError(f"expected text or a number, not {str(cell)[:40]}")
    text = "" if cell is None else str(cell)
    if len(text) > MAX_ROW_CHARACTERS:
        raise InputError(f"a cell is over the limit of {MAX_ROW_CHARACTERS:,} characters")
    if text.startswith("[{") and re.match(r"""\[\{\s*['"](role|content)['"]""", text):
        raise InputError("a cell holds chat messages written out as text: save the file as JSONL")
    return text.strip()
