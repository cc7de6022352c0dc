"""From a file to records: dicts of cells, each with its place in the file."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError

MAX_FILE_BYTES = 500_000_000
MAX_TITLE_LINES = 20
SEPARATORS = ",;\t|"


class Record(NamedTuple):
    place: str  # such as "line 7"
    cells: dict[str, Any]


class Table(NamedTuple):
    records: Iterator[Record]
    separator: str = ""


def column_key(name: str) -> str:
    """Columns are found whatever their case and spacing."""
    return "".join(name.lower().replace("_", " ").split())


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    return path.read_bytes()


def read_table(path: Path, encoding: str, columns: Collection[str]) -> Table:
    """The file's ending gives its format. `columns` are the keys by which a header is known."""
    readers = {".jsonl": _json, ".ndjson": _json, ".json": _json, ".txt": _lines, ".text": _lines}
    ending = path.suffix.lower()
    if ending not in (*readers, ".csv", ".tsv"):
        raise InputError(f"{path}: the name must end in .jsonl, .json, .csv, .tsv or .txt")
    try:
        text = (
            io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding).read().removeprefix("\ufeff")
        )
    except LookupError:
        raise InputError(f"--encoding {encoding} is not a known text encoding") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 without its mark decodes as UTF-8, into text with NULs
        raise InputError(f"{path} is not {encoding} text: name its encoding with --encoding")
    return Table(readers[ending](path, text)) if ending in readers else _csv(path, text, columns)


def _lines(path: Path, text: str) -> Iterator[Record]:
    for number, line in enumerate(text.split("\n"), start=1):
        yield Record(f"line {number}", {"text": line})


def _json(path: Path, text: str) -> Iterator[Record]:
    """Any run of objects and arrays of objects, which covers both JSONL and JSON."""
    decoder = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, object_pairs_hook=_object)
    next_value, line, start, end = re.compile(r"[^\s\ufeff]"), 1, 0, 0
    while found := next_value.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            line = error.lineno if text[start] == "[" else line  # a cut line fails on the next
            raise InputError(f"{path}, line {line}: not valid JSON ({error.msg})") from None
        except (RecursionError, ArithmeticError):
            raise InputError(f"{path}, line {line}: nested too deeply, or a huge number") from None
        except InputError as error:
            raise InputError(f"{path}, from line {line}: {error}") from None
        for number, row in enumerate(value if isinstance(value, list) else [value], start=1):
            place = f"item {number}" if isinstance(value, list) else f"line {line}"
            if not isinstance(row, dict | str):
                raise InputError(f"{path}, {place}: a row must be a JSON object")
            yield Record(place, {"text": row} if isinstance(row, str) else row)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells = dict(pairs)
    if len(cells) < len(pairs):  # json itself would keep the last, silently
        raise InputError("an object has the same key twice")
    return cells


def _csv(path: Path, text: str, columns: Collection[str]) -> Table:
    """The header is the early line that, split at some separator, names the most known columns."""
    lines = text.split("\n", MAX_TITLE_LINES)
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t ]*', lines[0], re.IGNORECASE)

    def fit(choice: tuple[int, str]) -> tuple[int, int]:
        names = [name.strip(' "') for name in lines[choice[0]][:10_000].split(choice[1])]
        known = {column_key(name) for name in names if column_key(name) in columns}
        return len(known), len(names) if known or not choice[0] else 0

    separators = declared[1] if declared else "\t,;|" if path.suffix == ".tsv" else SEPARATORS
    choices = [(n, s) for n in range(min(len(lines), MAX_TITLE_LINES)) for s in separators]
    skipped, separator = max(choices[bool(declared and len(choices) > 1) :], key=fit)
    return Table(_csv_records(path, text, skipped, separator), separator)


def _csv_records(path: Path, text: str, skipped: int, separator: str) -> Iterator[Record]:
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    place = f"line {skipped + 1}"
    try:
        header = next(reader, [])
        while header and not header[-1].strip():
            header.pop()
        names = [name for name in map(column_key, header) if name]
        if len(set(names)) < len(names):
            raise csv.Error("the header names a column twice")
        while True:
            place = f"line {skipped + reader.line_num + 1}"
            if (cells := next(reader, None)) is None:
                return
            if "".join(cells[len(header) :]).strip():
                raise csv.Error(f"more cells than the header; quote any that holds {separator!r}")
            if cells != header:  # files joined end to end repeat it
                yield Record(place, dict(zip(header, cells + [""] * len(header))))
    except csv.Error as error:
        raise InputError(f"{path}, {place}: cannot read this row ({error})") from None
