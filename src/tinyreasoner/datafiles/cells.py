"""What a cell may hold: text, a number, or the messages of a chat."""

import contextlib
import json
import re
from decimal import Decimal
from typing import Any

from ..errors import InputError

MAX_ROW_CHARACTERS = 100_000
PLACEHOLDER = re.compile(r"\b(?:number|N_(?=\d\d))(\d{1,3})\b")
SPEAKERS = {"human": "user", "gpt": "assistant"}  # ShareGPT's names


def is_blank(cells: dict[str, Any]) -> bool:
    return not any(value not in (None, "") and str(value).strip() for value in cells.values())


def flatten(cells: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """With the fields of a nested object as columns too: `reward_model.ground_truth`."""
    flat = {prefix + name: cell for name, cell in cells.items()}
    for name, cell in cells.items():
        if isinstance(cell, dict) and prefix.count(".") < 3:
            flat |= flatten(cell, f"{prefix}{name}.")
    return flat


def chat(messages: list[Any], completion: Any) -> tuple[Any, Any]:
    """The question and the reply of a one-turn chat, or two Nones. We have no system prompt."""
    said = []
    for message in messages:
        if not isinstance(message, dict) or not message.keys() & {"role", "from"}:
            raise InputError("a message that lacks a role and a content")
        role = str(message.get("role", message.get("from"))).strip().lower()
        if role != "system":
            said.append((SPEAKERS.get(role, role), message.get("content", message.get("value"))))
    if [role for role, _ in said] not in (["user"], ["user", "assistant"]):
        return None, None
    turns = [content for _, content in said] + [completion]
    for at, parts in enumerate(turns[:2]):
        if isinstance(parts, list):  # [{"type": "text", "text": ...}], unless one is a picture
            if not all(isinstance(part, dict) and part.get("text") is not None for part in parts):
                return None, None
            turns[at] = " ".join(as_text(part["text"]) for part in parts)
    return turns[0], turns[1]


def with_numbers(prompt: str, cell: Any) -> str:
    """Fill each placeholder, `number0` or `N_00`. If they count from 1, we cannot be sure of it."""
    if not (places := {int(match[1]) for match in PLACEHOLDER.finditer(prompt)}):
        return prompt
    cells = cell if isinstance(cell, list) else as_text(cell).strip("[]").replace(", ", " ").split()
    if min(places) > 0 or max(places) >= len(cells):
        raise InputError("a placeholder, such as number0, that no Numbers column fills")
    return PLACEHOLDER.sub(lambda m: re.sub(r"\.0+$", "", as_text(cells[int(m[1])])), prompt)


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
        raise InputError("a list, an object or a huge number where we expected text or a number")
    text = "" if cell is None else str(cell)
    if len(text) > MAX_ROW_CHARACTERS:
        raise InputError(f"a cell over the limit of {MAX_ROW_CHARACTERS:,} characters")
    if text.startswith("[{") and re.match(r"""\[\{\s*['"](role|content|from)['"]""", text):
        raise InputError("chat messages written out as text: save the file as JSONL")
    return text.strip()
