"""Random numbers, as a question shows them and as a call writes them."""

import re
from typing import NamedTuple

from .writer import Writer

_SMALL = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


class Number(NamedTuple):
    shown: str  # "1,200" or "twelve hundred"
    plain: str  # "1200"

    def __str__(self) -> str:
        return self.shown


def digits(writer: Writer, most: int) -> str:
    """A whole number whose length is uniform from 1 to `most`."""
    length = writer.randint(1, most)
    return str(writer.randrange(10 ** (length - 1) if length > 1 else 0, 10**length))


def whole(writer: Writer, most: int) -> Number:
    if most > 3 and writer.chance(0.1):
        return show(writer, _round(writer))
    return show(writer, digits(writer, writer.choice([min(3, most), most])))


def signed(writer: Writer) -> Number:
    """Whole or decimal, of 1 to 12 digits, and now and then up to 18."""
    text = digits(writer, 18 if writer.chance(0.03) else writer.choice([3, 6, 12]))
    if writer.chance(0.06):
        text = _round(writer)
    elif writer.chance(0.3):
        point = writer.randrange(len(text))
        text = f"{text[:point] or 0}.{'0' * writer.choice([0, 0, 0, 0, 1, 2])}{text[point:]}"
    return show(writer, "-" + text if writer.chance(0.3) and text != "0" else text)


def _round(writer: Writer) -> str:
    """People like round numbers, and a run of one digit is the hardest thing to copy."""
    run = writer.choice("00000009") * writer.choice([1, 2, 2, 2, 3, 3, 3, 4, 5, 6, 7])
    return str(writer.randint(1, writer.choice([9, 99]))) + run


def show(writer: Writer, plain: str) -> Number:
    """Mostly as it is; sometimes in words, or with commas between its thousands."""
    size = plain.removeprefix("-")
    if not writer.basic and size.isdigit():
        sign, value = plain.removesuffix(size), int(size)
        if writer.chance(0.15 if value < 100 else 0.03 if value < 1000 else 0):
            sign = sign and writer.choice(["minus ", "negative "])
            return Number(sign + in_words(writer, value), plain)
        if re.fullmatch("[1-9]000?", size) and writer.chance(0.3):
            return Number(sign.replace("-", "minus ") + in_words(writer, value), plain)
        if 1000 <= value < 10**9 and writer.chance(0.15):
            return Number(f"{sign}{value:,}", plain)
    return Number(plain, plain)


def in_words(writer: Writer, value: int) -> str:
    if value < 20:
        return _SMALL[value]
    if value < 100:
        ones = writer.choice("-- ") + _SMALL[value % 10] if value % 10 else ""
        return _TENS[value // 10 - 2] + ones
    unit, name = (1000, "thousand") if value >= 1000 else (100, "hundred")
    rest = writer.choice([" ", " and "]) + in_words(writer, value % unit) if value % unit else ""
    return f"{in_words(writer, value // unit)} {name}{rest}"
