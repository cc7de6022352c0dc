"""CSV and TSV, as spreadsheets save them: any separator, and perhaps a title above the header."""

import csv
import io
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError

MAX_TITLE_LINES = 20


class Record(NamedTuple):
    place: str  # such as "line 7"
    cells: dict[str, Any]
    fault: str = ""  # why it could not be split into cells


Table = tuple[Iterator[Record], str]  # and the separator, of a CSV or TSV file


def column_key(name: str) -> str:
    """Columns are found whatever their case and spacing."""
    return "".join(name.lower().replace("_", " ").split()).removeprefix("\ufeff")


def read_csv(path: Path, text: str, columns: Collection[str]) -> Table:
    """The header is the early line that, split at some separator, names the most known columns."""
    lines = list(io.StringIO(text)) or [""]
    separators, first = ",;\t|" if path.suffix.lower() == ".csv" else "\t,;|", 0
    if declared := re.fullmatch(r'"?sep=([^"\n ])"?[,;\s]*', lines[0], re.IGNORECASE):
        separators, first, lines = declared[1], 1, [*lines, ""]

    def fit(choice: tuple[int, str]) -> tuple[int, int, int]:
        row, separator = choice
        names = next(
            csv.reader([lines[row][:10_000]], delimiter=separator, skipinitialspace=True), []
        )
        return len(set(map(column_key, names)).intersection(columns)), -row, len(names)

    rows = range(first, min(len(lines), MAX_TITLE_LINES))
    header, separator = max(((row, separator) for row in rows for separator in separators), key=fit)
    if "".join(lines[first:header]).strip(f"{separator}\n "):
        print(f"{path}: the header is line {header + 1}; all above it is skipped", file=sys.stderr)
    return _records(path, lines[header:], header, separator), separator


def _records(path: Path, lines: list[str], skipped: int, separator: str) -> Iterator[Record]:
    # Many programs write TSV with no quoting. When every line is a whole row, none runs on.
    if separator == "\t" and len({line.count("\t") for line in lines if line.strip()}) == 1:
        lines = list(map(_quote_cells, lines))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while (at := reader.line_num) < len(lines):
        place = f"line {skipped + at + 1}"
        try:
            cells = next(reader)
        except csv.Error as error:  # after an open quote, nobody knows where the next row starts
            if not at or reader.line_num > at + 1 or (lines[at].count('"') % 2 and lines[at + 1 :]):
                raise InputError(f"{path}, {place}: cannot read this row ({error})") from None
            yield Record(place, {}, f"a stray quote or a cell over the limit ({error})")
            continue
        if not at:
            header = cells[: max((n for n, name in enumerate(cells, 1) if name.strip()), default=0)]
            keys = list(map(column_key, header))
            if any(key and keys.count(key) > 1 for key in keys):
                raise InputError(f"{path}, {place}: the header names a column twice")
        elif "".join(cells[len(header) :]).strip():
            yield Record(place, {}, f"more cells than the header: quote any with {separator!r}")
        elif any(column_key(cell) != key for cell, key in zip(cells, keys)):  # not the header again
            yield Record(place, dict(zip(header, cells + [""] * len(header))))


def _quote_cells(line: str) -> str:
    """Quote each cell of a TSV line that is not properly quoted already."""
    return "\t".join(
        cell if re.fullmatch(r'[^"]*|"(?:[^"]|"")*"', cell) else '"' + cell.replace('"', '""') + '"'
        for cell in line.rstrip("\n").split("\t")
    )
