"""The one reader of users' files. docs/data.md lists what it accepts."""

import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from ..example import Example
from .answers import bare, clean_answer, decimal_marks
from .cells import is_blank
from .formats import read_table
from .layouts import Columns


def read_examples(
    path: str | Path,
    prompt_column: str = "",
    answer_column: str = "",
    encoding: str = "utf-8",
    decimal_mark: str = "",
) -> tuple[list[Example], Columns]:
    """Every row that is not empty. An odd one has a `fault`, and a file of them is an error."""
    columns = Columns(prompt_column, answer_column)
    records, separator = read_table(Path(path), encoding, columns.roles)
    rows = [columns.example(r) for r in records if r.fault or not is_blank(r.cells)]
    if not rows:
        raise InputError(f"{path} has no rows")
    if all(row.fault and not row.prompt for row, _ in rows):
        raise InputError(f"{path}, {rows[0][0].place}: {rows[0][0].fault}. {columns.listed()}")
    if answer_column and "answer" not in columns.used:
        raise InputError(f"{path}: no column called {answer_column}. {columns.listed()}")

    written = [bare(row.answer) if row.answer else "" for row, _ in rows]
    marks = set(decimal_mark) or decimal_marks(written, separator == ";")
    examples = []
    for (row, exact), answer in zip(rows, written):
        if row.answer and not exact:
            try:
                answer, fault = clean_answer(answer, marks, bool(separator)), "an answer in doubt"
            except InputError as error:
                answer, fault = "", str(error)
            row = row._replace(answer=answer, fault="" if answer else fault)
        examples.append(row)
    return examples, columns


def keep_usable(
    source: str,
    rows: list,
    fault: Callable[..., str | None],
    example_of: Callable[..., Example] = lambda row: row,
    about: str = "",  # the columns, of a file
    quiet: bool = False,
) -> tuple[list, dict[str, int]]:
    """The rows that have no fault, and a count of the others by cause. Both are reported."""
    usable, skipped = [], defaultdict(list)
    for row in rows:
        if cause := fault(row):
            skipped[cause].append(example_of(row).place)
        else:
            usable.append(row)
    report = "; ".join(
        f"{len(where)} with {cause}"
        + (f" ({', '.join(where[:3])}{', ...' * (len(where) > 3)})" if where[0] else "")
        for cause, where in skipped.items()
    )
    if not usable:
        raise InputError(f"{source} has no usable row: {report or 'all empty'}. {about}".strip())
    if (about or skipped) and not quiet:
        first, left_out = example_of(usable[0]), f" Left out: {report}." if skipped else ""
        answer = first.completion or first.answer
        print(f"{source}: kept {len(usable)} of {len(rows)} rows.{left_out}", file=sys.stderr)
        print(f"{about} First: {first.prompt!r:.150} -> {answer!r:.80}".strip(), file=sys.stderr)
    return usable, {cause: len(where) for cause, where in skipped.items()}
