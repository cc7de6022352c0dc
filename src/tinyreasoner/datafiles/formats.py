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
# A line, and unless it is a whole object, the lines that plainly go on with it.
_ROW = r'(?m)^([ \t]*)(?:\{.*\}[ \t]*$|\S.*(?:(?:\n+\1[ \t}\]]|(?<=[{,])\n\1(?!\{")|(?<=\[)\n).*)*)'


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
    """JSONL, whose rows stand or fall alone, or else JSON's array, which must be whole."""
    decoder = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, object_pairs_hook=_object)
    next_value, is_array, line, start = re.compile(r"[^\s\ufeff]"), re.match(r"\s*\[", text), 1, 0
    for piece in re.finditer(r"(?s).+" if is_array else _ROW, text):
        line, start = line + text.count("\n", start, piece.start()), piece.start()
        rows, own, end, fault = [], piece[0], 0, ""
        try:
            while found := next_value.search(own, end):
                value, end = decoder.raw_decode(own, found.start())
                rows += value if isinstance(value, list) else [value]
        except json.JSONDecodeError as error:
            fault = f"text that is not valid JSON ({error if is_array else error.msg})"
        except (RecursionError, ArithmeticError):
            fault = "JSON that is nested too deeply, or a huge number"
        except InputError as error:
            fault = str(error)
        if fault and is_array:
            raise InputError(f"{path}: {fault}")
        for number, row in enumerate([None] if fault else rows, start=1):
            place = f"item {number}" if is_array else f"line {line}"
            if isinstance(row, dict | str):
                yield Record(place, {"text": row} if isinstance(row, str) else row)
            else:
                yield Record(place, {}, fault or "a value that is not a JSON object")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells = dict(pairs)
    if len(cells) < len(pairs):  # json itself would keep the last, silently
        raise InputError("an object that has the same key twice")
    return cells
