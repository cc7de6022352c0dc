"""Which column holds what. A new layout is a new name in ROLES."""

import re
from decimal import Decimal
from functools import cache
from typing import Any

from ..errors import InputError
from ..example import Example
from .answers import key_in
from .cells import as_info, as_text, chat, flatten, with_numbers
from .tables import Record, column_key

ROLES = {  # of two names that a file has, the earlier counts
    "before": "body context passage story table",  # the question's first half
    "prompt": "prompt question instruction",
    "after": "input",  # its second half
    "messages": "messages conversations",
    "text": "text",
    "numbers": "numbers",  # for number0, number1... or N_00, N_01...
    "options": "options choices b",  # or columns A, B, C
    "answer": "answer expected reward_model.ground_truth",
    "finish": "finish",  # marks a file of our own replies, whose `answer` is no key
    "metadata": "metadata source_dataset reward_model",  # beside it, a null is no refusal
    "completion": "completion output",
    "kind": "kind",
    "info": "info",
}
ROLE_OF = {column_key(name): role for role, names in ROLES.items() for name in names.split()}
SOURCES = "prompt", "messages", "after", "text"  # of the question, from the best


class Columns:
    """Finds the part that each cell of a record plays."""

    def __init__(self, prompt_column: str, answer_column: str) -> None:
        self.prompt_column = prompt_column
        replaced = ["prompt", "messages", "text"] if prompt_column else []
        replaced += ["answer", "finish"] if answer_column else []
        self.roles = {key: role for key, role in ROLE_OF.items() if role not in replaced}
        named = {"prompt": prompt_column, "answer": answer_column}
        self.roles |= {column_key(name): role for role, name in named.items() if name}
        self.seen: dict[str, None] = {}  # every column's name, in order
        self.used: dict[str, str] = {}  # by role
        self.layout = cache(self._layout)

    def listed(self) -> str:
        return f"The columns are {', '.join(map(repr, self.seen))[:300]}" if self.seen else ""

    def describe(self) -> str:
        used = ", ".join(f"{name!r} as {role}" for role, name in self.used.items())
        answered = self.used.keys() & {"answer", "completion", "messages"}
        if answered or len(self.seen) == len(self.used):
            return f"Columns: {used}."
        return f"Columns: {used}. Name one of answers with --answer-column. {self.listed()}."

    def _layout(self, names: tuple[str, ...]) -> dict[str, str]:
        """Each role's column, among these."""
        self.seen |= dict.fromkeys(names)
        known = {column_key(name): name for name in names if column_key(name) in self.roles}
        if len(known) < sum(column_key(name) in self.roles for name in names):
            raise InputError("two columns of the same name")
        if known.keys() >= {"prompt", "question"}:
            raise InputError("both a prompt and a question: choose with --prompt-column")
        if self.roles.get("finish") and {"finish", "calls"} <= set(names):
            known.pop("answer", None)
        layout = {role: known[key] for key, role in reversed(self.roles.items()) if key in known}
        if not (sources := [role for role in SOURCES if role in layout]):
            wanted = self.prompt_column or "prompt, question or text"
            raise InputError(f"no column called {wanted}: name another with --prompt-column")
        # A prompt beside an instruction is what that acts on, or else holds it and its input.
        asked, spelt = column_key(layout[sources[0]]), {column_key(name): name for name in names}
        if made := asked != "instruction" and "instruction" in spelt:
            layout.setdefault("before", spelt["instruction"])
        if asked == "question" and "text" in spelt:
            layout.setdefault("before", spelt["text"])
        unused = {"finish", "after" if made else "", "text"} - {sources[0]}
        layout = {role: layout[role] for role in ROLES if role in layout.keys() - unused}
        self.used |= layout
        return layout

    def example(self, record: Record) -> tuple[Example, bool]:
        """A record's example, and whether its answer is a JSON number, which is beyond doubt."""
        if record.fault:
            return Example("", place=record.place, fault=record.fault), False
        try:
            found = flatten(record.cells)
            cells = {role: found[name] for role, name in self.layout(tuple(found)).items()}
            (prompt, completion), (cell, fault) = _question(cells), _key(cells)
            answer = None if cell is None else as_text(cell)
            kind, info = as_text(cells.get("kind")) or "all", as_info(cells.get("info"))
        except InputError as error:
            return Example("", place=record.place, fault=str(error)), False
        if answer and "####" in answer:  # GSM8K's answers are worked replies
            completion = completion or answer
        elif "answer" not in cells:
            answer = completion and key_in(completion)
        is_text = "text" in cells and not completion
        example = Example(prompt, answer, completion, kind, is_text, record.place, info, fault)
        return example, isinstance(cell, Decimal)


def _question(cells: dict[str, Any]) -> tuple[str, str]:
    """The whole question and its completion."""
    source = next(role for role in SOURCES if role in cells)
    prompt, completion = cells[source], cells.get("completion")
    if source == "prompt" and isinstance(cells.get("messages"), list) and not completion:
        prompt = cells["messages"]  # the same question, with its reply
    elif isinstance(completion, list) and not isinstance(prompt, list):
        prompt = [{"role": "user", "content": prompt}]
    if isinstance(prompt, list):
        replies = completion if isinstance(completion, list) else []
        prompt, completion = chat(prompt + replies, completion)
        if prompt is None:
            raise InputError("a chat that is not one question and its reply")
    if prompt := as_text(prompt):
        before, after = as_text(cells.get("before")), as_text(cells.get("after"))
        if prompt != before and prompt in before and " " in prompt:  # it may hold the answer too
            raise InputError("a passage that repeats its question: remove one of the two columns")
        halves = "" if before in prompt else before, prompt, "" if source == "after" else after
        prompt = with_numbers(" ".join(filter(None, halves)), cells.get("numbers"))
    return prompt, as_text(completion)


def _key(cells: dict[str, Any]) -> tuple[Any, str]:
    """The answer's cell; or else nothing, and why."""
    cell = cells.get("answer", "")
    if isinstance(cell, list):
        return (cell[0], "") if len(cell) == 1 else ("", "a list of answers")
    if isinstance(cell, float) or (cell is None and "metadata" in cells):
        return "", ""  # JSON's own numbers are exact, so a float is NaN or Infinity
    options = cells.get("options")
    by_place = isinstance(options, list) and str(cell) not in map(str, options)
    if options and (by_place or re.fullmatch(r"\W?[A-Ja-j]\W?", str(cell))):
        return "", "an option's letter or place for its answer"
    return cell, ""
