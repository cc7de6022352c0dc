"""What every format is read into."""

from collections.abc import Iterator
from typing import Any, NamedTuple


class Record(NamedTuple):
    place: str  # such as "line 7"
    cells: dict[str, Any]


class Table(NamedTuple):
    records: Iterator[Record]
    separator: str = ""  # of a CSV or TSV file


def column_key(name: str) -> str:
    """Columns are found whatever their case and spacing."""
    return "".join(name.lower().replace("_", " ").split()).removeprefix("\ufeff")
