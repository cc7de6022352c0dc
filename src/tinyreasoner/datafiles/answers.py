"""An answer cell, as people and spreadsheets write it, in the form that the checker reads."""

import re
from decimal import Decimal

from ..errors import InputError
from ..lookalikes import to_ascii

_NUMBER = re.compile(r"([-+]?)\$?(-?)([\d.,](?:[\d.,' ]*[\d.])?)(?: ?\$)?")
_SCIENTIFIC = re.compile(r"[-+]?\d+(?:[.,]\d+)?[eE][-+]?\d{1,3}")
_GROUPED = re.compile(r"([1-9]\d{0,2}([,.' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def has_decimal_comma(cell: str) -> bool:
    """True for `2,5` and `1.234,5`, which can be nothing else, but not for `1,234`."""
    number = cell.strip(" +-−$€£")
    return bool(re.fullmatch(r"[\d. ]*,\d+", number)) and not _THOUSANDS_OR_DECIMALS.fullmatch(
        number
    )


def clean_answer(cell: str, decimal_commas: bool) -> str:
    """`decimal_commas` says that the file has shown its numbers to be written like `2,5`."""
    answer = to_ascii(cell).strip()
    if "####" in answer:  # GSM8K: working, then the answer, whose commas group thousands
        answer = re.sub(r"(?<=\d),(?=\d{3}\b)", "", answer.rpartition("####")[2].strip())
    if answer.lower() in ("true", "false"):
        return answer.capitalize()
    if _SCIENTIFIC.fullmatch(answer):
        return format(Decimal(answer.replace(",", ".")), "f")
    number = _NUMBER.fullmatch(answer)
    if not number or ", " in answer:  # "1, 2" is two roots
        return answer
    sign, digits = "-" * ("-" in number[1] + number[2]), number[3]
    if _THOUSANDS_OR_DECIMALS.fullmatch(digits):
        if ("," in digits) != decimal_commas:
            whole, exact = re.sub("[.,]", "", digits), digits.replace(",", ".") + "0"
            raise InputError(f"the answer {answer} is ambiguous: write {whole} or {exact}")
    elif grouped := _GROUPED.fullmatch(digits):
        digits = re.sub(r"\D", "", grouped[1]) + (f".{grouped[3]}" if grouped[3] else "")
    elif digits.count(",") > decimal_commas:
        raise InputError(
            f"the answer {answer} is ambiguous: write decimals with a point, and put a space "
            "after each comma of a list"
        )
    return sign + digits.replace(",", ".")
