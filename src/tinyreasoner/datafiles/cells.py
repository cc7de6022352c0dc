"""What a cell may hold: text, a number, or the messages of a chat."""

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
    turns = [message for message in messages if message.get("role") != "system"]
    if [turn.get("role") for turn in turns] not in (["user"], ["user", "assistant"]):
        raise InputError("messages must be one from the user, then at most one from the assistant")
    return turns[0]["content"], turns[1]["content"] if turns[1:] else completion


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
