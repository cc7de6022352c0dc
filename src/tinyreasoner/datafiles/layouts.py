"""Which column holds what. A new layout is a new name in ROLES."""

import re
from functools import cache
from typing import Any

from ..errors import InputError
from ..example import Example
from .answers import key_in
from .cells import as_info, as_text, chat, flatten, with_numbers
from .tables import Record, column_key

ROLES = {
    "before": "body context passage story",  # the question's first half
    "prompt": "prompt question instruction",
    "after": "input",  # its second half
    "messages": "messages conversations",
    "text": "text",
    "numbers": "numbers",  # for number0, number1...
    "options": "options choices",
    "answer": "answer reward_model.ground_truth",
    "expected": "expected",  # in the file of `evaluate.py --rows`
    "finish": "finish",  # there and from `sample.py --json`, where `answer` is the model's own
    "completion": "completion output",
    "kind": "kind",
    "info": "info",
}
ROLE_OF = {column_key(name): role for role, names in ROLES.items() for name in names.split()}
SOURCES = "prompt", "messages", "after", "text"  # of the question, from the best


class Columns:
    """Finds the part that each cell of a record plays."""

    def __init__(self, prompt_column: str, answer_column: str) -> None:
        self.prompt_column, self.answer_column = prompt_column, answer_column
        named = {"prompt": prompt_column, "answer": answer_column}
        replaced = ["answer", "expected", "finish"] if answer_column else []
        if prompt_column:  # one of a known layout keeps its other half
            known = ROLE_OF.get(column_key(prompt_column)) == "prompt"
            replaced += ["prompt", "messages", "text"] + ([] if known else ["before", "after"])
        self.roles = {key: role for key, role in ROLE_OF.items() if role not in replaced}
        self.roles |= {column_key(name): role for role, name in named.items() if name}
        self.seen: dict[str, None] = {}  # every column's name, in order
        self.used: dict[str, str] = {}  # by role
        self.layout = cache(self._layout)

    def listed(self) -> str:
        return f"the columns are {', '.join(map(repr, self.seen))[:300]}"

    def describe(self) -> str:
        used = f"Columns: {', '.join(f'{name!r} as {role}' for role, name in self.used.items())}."
        if self.used.keys() & {"answer", "completion", "messages"} or len(self.seen) == len(
            self.used
        ):
            return used
        return f"{used} Name the answers' with --answer-column: {self.listed()}."

    def _layout(self, names: tuple[str, ...]) -> dict[str, str]:
        """Each role's column, among these."""
        self.seen |= dict.fromkeys(names)
        layout: dict[str, str] = {}
        for name in (name for name in names if column_key(name) in self.roles):
            if (other := layout.setdefault(role := self.roles[column_key(name)], name)) != name:
                flag = (
                    f"choose with --{role}-column" if role in ("prompt", "answer") else "drop one"
                )
                raise InputError(f"both {other!r} and {name!r} could be the {role}: {flag}")
        if not (sources := [role for role in SOURCES if role in layout]):
            wanted = self.prompt_column or "prompt, question or text"
            hint = "Name the questions' column with --prompt-column"
            raise InputError(f"no column called {wanted}; {self.listed()}. {hint}")
        if layout.pop("finish", None) and "calls" in names:
            layout.pop("answer", None)
        if key := layout.pop("expected", None):
            layout.setdefault("answer", key)
        if sources[0] != "text":
            layout.pop("text", None)
        self.used |= layout
        return layout

    def example(self, record: Record) -> tuple[Example, Any]:
        """A record's example, and the cell that its answer came from."""
        found = flatten(record.cells)
        cells = {role: found[name] for role, name in self.layout(tuple(found)).items()}
        source = next(role for role in SOURCES if role in cells)
        prompt, completion, fault = cells.pop(source), cells.get("completion"), ""
        if isinstance(prompt, list):
            replies = completion if isinstance(completion, list) else []
            prompt, completion = chat(prompt + replies, completion)
            fault = "a chat that is not one question and its reply" * (prompt is None)
        prompt, completion = as_text(prompt), as_text(completion)
        before, after = (as_text(cells.get(half)) for half in ("before", "after"))
        if prompt and before and not prompt.startswith(before):
            prompt = f"{before} {prompt}"
        if prompt and after and not prompt.endswith(after):
            prompt = f"{prompt} {after}"
        if (filled := with_numbers(prompt, cells.get("numbers"))) is None:
            fault = "a placeholder, such as number0, that no Numbers column fills"

        cell = cells.get("answer", "")
        cell = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
        answer = None if cell is None else "" if isinstance(cell, list) else as_text(cell)
        if isinstance(cell, list) or (
            cells.get("options") and re.fullmatch(r"\W?[A-Ea-e]\W?", answer or "")
        ):
            answer, fault = "", fault or "several answers, or an option's letter"
        if "####" in (answer or ""):  # GSM8K's answers are worked replies
            completion = completion or as_text(answer)
        elif "answer" not in cells and completion:
            answer = key_in(completion)
        kind, is_text = as_text(cells.get("kind")) or "all", source == "text" and not completion
        info = as_info(cells.get("info"))
        return Example(
            filled or "", answer, completion, kind, is_text, record.place, info, fault
        ), cell
