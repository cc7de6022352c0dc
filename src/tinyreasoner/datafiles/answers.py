"""An answer cell, as people and spreadsheets write it, in the form that the checker reads."""

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from ..errors import InputError
from ..lookalikes import to_ascii

_NUMBER = re.compile(r"([-+]?)\$?(-?)([\d.,](?:[\d.,' ]*[\d.])?)(?: ?\$)?")
_SCIENTIFIC = re.compile(r"[-+]?\d+(?:[.,]\d+)?[eE][-+]?\d{1,3}")
_GROUPED = re.compile(r"([1-9]\d{0,2}([,.' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_VULGAR_FRACTION = re.compile(r"(-?)\((?:(\d{1,99})\+)?(\d/[1-9])\)")  # as to_ascii spells 1½
_ALGEBRA = re.compile(r"(?:[-+*/^()\d. ]|[a-z](?![a-z]))+")
NUMBER_WITH_WORDS = re.compile(r"[a-z] ?= ?-?[\d./]+|-?[\d./]+(?: ?%| [A-Za-z]+)")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that a file's numbers show beyond doubt: `2,5` shows one, `1,234` none."""
    marks = set()
    for cell in cells:
        digits = to_ascii(cell).strip(" +-$")
        found = re.findall("[.,]", digits)
        if found and _NUMBER.fullmatch(digits) and ", " not in digits:
            if found.count(found[-1]) > 1:  # it groups thousands, so the other is the decimal mark
                marks.add("," if found[-1] == "." else ".")
            elif not _THOUSANDS_OR_DECIMALS.fullmatch(digits):
                marks.add(found[-1])
    return marks or {"."}


def clean_answer(cell: str, marks: set[str], from_spreadsheet: bool) -> str:
    """`marks` are the decimal marks that the file uses."""
    answer = to_ascii(cell).strip()
    if "####" in answer:  # GSM8K: working, then the answer, whose commas group thousands
        answer = re.sub(r"(?<=\d),(?=\d{3}\b)", "", answer.rpartition("####")[2].strip())
    if answer.lower() in ("true", "false"):
        return answer.capitalize()
    if _SCIENTIFIC.fullmatch(answer):
        value = Decimal(answer.replace(",", "."))
        if from_spreadsheet and abs(value) >= 10**11 and len(value.as_tuple().digits) < 12:
            raise InputError(f"a spreadsheet may have rounded {answer}: save it with every digit")
        return format(value, "f")
    if fraction := _VULGAR_FRACTION.fullmatch(answer):
        return fraction[1] + str(int(fraction[2] or 0) + Fraction(fraction[3]))
    number = _NUMBER.fullmatch(answer)
    if number and ", " not in answer:  # "1, 2" is two roots
        sign = "-" if "-" in number[1] + number[2] else ""
        return sign + _plain_digits(number[3], marks)
    if _ALGEBRA.fullmatch(answer):  # 3x(x+1), as SymPy would print it
        return re.sub(r"(?<=[\da-z)])(?=[a-z(])", "*", answer)
    return answer


def _plain_digits(digits: str, marks: set[str]) -> str:
    if either := _THOUSANDS_OR_DECIMALS.fullmatch(digits):
        if marks != {either[1]}:
            whole, decimal = digits.replace(either[1], ""), digits.replace(",", ".") + "0"
            raise InputError(f"the answer {digits} is ambiguous: write {whole} or {decimal}")
    elif grouped := _GROUPED.fullmatch(digits):
        return re.sub(r"\D", "", grouped[1]) + (f".{grouped[3]}" if grouped[3] else "")
    elif "," in digits and ("," not in marks or digits.count(",") > 1):
        raise InputError(
            f"the answer {digits} is ambiguous: write decimals with a point, and put a space "
            "after each comma of a list"
        )
    return digits.replace(",", ".")
