"""From a file to records: dicts of cells, each with its place in the file."""

import json
import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from ..errors import InputError
from .tables import Record, Table, column_key, read_csv

MAX_FILE_BYTES, MAX_ROWS = 50_000_000, 500_000  # docs/data.md gives the memory that these need
CONVERTERS = {".parquet": "read_parquet(FILE)", ".xml": 'read_xml(FILE, xpath=".//Problem")'}


def read_table(path: Path, encoding: str, columns: Collection[str]) -> Table:
    """The file's ending gives its format. `columns` are the keys by which a header is known."""
    ending = path.suffix.lower()
    if ending in CONVERTERS:
        convert = f'pandas.{CONVERTERS[ending]}.to_json("rows.json", orient="records")'
        raise InputError(f"{path}: convert it to JSON first, as with {convert}")
    if ending not in (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt"):
        raise InputError(f"{path}: the name must end in .jsonl, .json, .csv, .tsv or .txt")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB: split it")
    text = _decode(path, encoding)
    if max(text.count("\n"), text.count('{"')) > MAX_ROWS:
        raise InputError(f"{path} is over the limit of {MAX_ROWS:,} lines or objects: split it")
    if "json" in ending:
        return _json(path, text), ""
    first_cells = text.partition("\n")[0].split("\t")  # Excel saves TSV as .txt
    if ending != ".txt" or (first_cells[1:] and set(map(column_key, first_cells)) & set(columns)):
        return read_csv(path, text, columns)
    return (Record(f"line {n}", {"text": line}) for n, line in enumerate(text.split("\n"), 1)), ""


def _decode(path: Path, encoding: str) -> str:
    wrong = InputError(f"{path} is not {encoding} text: name its encoding with --encoding")
    try:
        text = path.read_text(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is not a known text encoding") from None
    except UnicodeError:
        raise wrong from None
    if "\0" in text:  # UTF-16 without its mark decodes as UTF-8, into text with NULs
        raise wrong
    return text.removeprefix("\ufeff")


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
