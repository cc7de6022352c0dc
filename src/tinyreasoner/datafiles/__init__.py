"""The one reader of users' files. docs/data.md lists what it accepts."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from ..errors import InputError
from ..example import Example
from .answers import clean_answer, decimal_marks
from .cells import as_info, as_text, chat, is_blank
from .formats import read_table
from .tables import Record, column_key


def read_examples(
    path: str | Path, prompt_column: str = "", answer_column: str = "", encoding: str = "utf-8"
) -> list[Example]:
    """Every row that is not empty, or an InputError that names the file, the line and the cause."""
    columns = _Columns(prompt_column, answer_column)
    records, separator = read_table(Path(path), encoding, columns.roles)
    examples = []
    for record in records:
        try:
            if not is_blank(record.cells):
                examples.append(columns.example(record))
        except InputError as error:
            raise InputError(f"{path}, {record.place}: {error}") from None
    if not examples:
        raise InputError(f"{path} has no rows")
    if answer_column and column_key(answer_column) not in map(column_key, columns.seen):
        raise InputError(f"{path}: {_no_column(answer_column, columns.seen)}")

    # Only a file with semicolons may use decimal commas. Elsewhere 1,2 could be two roots.
    marks = decimal_marks(e.answer or "" for e in examples) if separator == ";" else {"."}
    for index, example in enumerate(examples):
        if example.answer and not (example.answer.isascii() and example.answer.isdigit()):
            try:
                answer = clean_answer(example.answer, marks, from_spreadsheet=bool(separator))
            except InputError as error:
                raise InputError(f"{path}, {example.place}: {error}") from None
            examples[index] = example._replace(answer=answer)
    return examples


def keep_usable(path: str, rows: list, places: list[str], fault: Callable[..., str | None]) -> list:
    """The rows that have no fault. The others are reported, by cause and place."""
    usable, skipped = [], defaultdict(list)
    for row, place in zip(rows, places):
        if cause := fault(row):
            skipped[cause].append(place)
        else:
            usable.append(row)
    report = "; ".join(
        f"{len(where)} with {cause} ({', '.join(where[:3])}{', ...' * (len(where) > 3)})"
        for cause, where in skipped.items()
    )
    if not usable:
        raise InputError(f"{path} has no usable row: {report or 'all are empty'}")
    if skipped:
        print(f"warning: {path}: rows left out: {report}", file=sys.stderr)
    return usable


class _Columns:
    """Finds the part that each cell of a record plays."""

    def __init__(self, prompt_column: str, answer_column: str) -> None:
        self.prompt_column = prompt_column
        self.roles = {"completion": "completion", "kind": "kind", "info": "info"}
        if not prompt_column:
            self.roles |= {name: name for name in ("prompt", "question", "text", "messages")}
        self.roles[column_key(answer_column or "answer")] = "answer"
        if prompt_column:
            self.roles[column_key(prompt_column)] = "prompt"
        self.seen: dict[str, None] = {}  # every column's name, in order
        self.layout = cache(self._layout)

    def _layout(self, names: tuple[str, ...]) -> dict[str, str]:
        """Each role's column, among these."""
        self.seen |= dict.fromkeys(names)
        known = [name for name in names if column_key(name) in self.roles]
        layout = {self.roles[column_key(name)]: name for name in known}
        if len(layout) < len(known):
            raise InputError(f"two of the columns {', '.join(known)} have the same name")
        if layout.keys() >= {"prompt", "question"}:
            raise InputError("there is both a prompt and a question: choose with --prompt-column")
        if not layout.keys() & {"prompt", "question", "text", "messages"}:
            missing = _no_column(self.prompt_column or "prompt, question or text", names)
            raise InputError(f"{missing}. Name the questions' column with --prompt-column")
        return layout

    def example(self, record: Record) -> Example:
        cells = {
            role: record.cells[name] for role, name in self.layout(tuple(record.cells)).items()
        }
        source = next(role for role in ("prompt", "question", "messages", "text") if role in cells)
        prompt, completion = cells[source], cells.get("completion")
        if isinstance(prompt, list):
            prompt, completion = chat(
                prompt + completion if isinstance(completion, list) else prompt, completion
            )
        completion = as_text(completion)
        answer = cells.get("answer", "")
        return Example(
            prompt=as_text(prompt),
            answer=None if answer is None else as_text(answer),
            completion=completion,
            kind=as_text(cells.get("kind")) or "all",
            is_text=source == "text" and not completion,
            place=record.place,
            info=as_info(cells.get("info")),
        )


def _no_column(wanted: str, found: Iterable[str]) -> str:
    return f"no column called {wanted}; the columns are {', '.join(map(repr, found))[:300]}"
