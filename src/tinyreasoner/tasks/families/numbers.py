"""Random numbers, as a question shows them and as a call writes them."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from ...capabilities.maths.tokens import SCALES
from ..writer import Writer

SMALL = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
SMALL += ["eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen"]
SMALL += ["eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_PARTS = {2: "half", 3: "third", 4: "<quarter|quarter|fourth>", 5: "fifth", 6: "sixth"}
_PARTS |= {7: "seventh", 8: "eighth", 9: "ninth", 10: "tenth", 12: "twelfth", 16: "sixteenth"}


class Number(NamedTuple):
    shown: str  # "1,200" or "twelve hundred"
    plain: str  # "1200"

    def __str__(self) -> str:
        return self.shown

    @property
    def value(self) -> Fraction:
        parts = self.plain.rstrip("%").split()
        scale = SCALES[parts.pop()] if parts[-1] in SCALES else 1
        value = sum(map(Fraction, parts), Fraction()) * scale
        return value / 100 if "%" in self.plain else value


def fill(formula: str, numbers: dict[str, str]) -> str:
    """Put numbers for letters. A fraction gets brackets only where it needs them."""

    def number(letter: re.Match[str]) -> str:
        text = numbers.get(letter[0], letter[0])
        tight = formula[: letter.start()].endswith("/") or formula.startswith("^", letter.end())
        return f"({text})" if tight and "/" in text else text

    return re.sub(r"\b[a-z]\w*\b(?!\()", number, formula)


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
    if text == "0" or writer.chance(0.7):
        return show(writer, text)
    bracketed = not writer.basic and writer.chance(0.08)
    return Number(f"(-{text})", f"-{text}") if bracketed else show(writer, f"-{text}")


def spelt(writer: Writer) -> Number:
    """Always in words: "six hundred and twelve", "eleven hundred"."""
    size = writer.choice([99, 99, 999, 999, 9999])
    value = writer.randint(1, size) * (writer.choice([1, 1, 10, 100, 1000]) if size == 99 else 1)
    return Number(in_words(writer, value), str(value))


def scaled(writer: Writer) -> Number:
    """As in "2.4 million", whose word the call copies."""
    scale = writer.choice([*SCALES, "million"])
    size = str(writer.randint(1, 12 if scale == "dozen" else writer.choice([9, 99, 999])))
    if scale != "dozen" and writer.chance(0.3):
        size += f".{writer.randint(1, writer.choice([9, 9, 99]))}"
    shown = size if scale == "thousand" else show(writer, size).shown  # "two thousand" is 2000
    return Number(f"{'a' if shown == 'one' else shown} {scale}", f"{size} {scale}")


def many_zeros(writer: Writer) -> Number:
    head = writer.choice([1, writer.randint(1, 9), writer.randint(1, 999)])
    return show(writer, str(head * 10 ** writer.randint(2, 12)))


def percent(writer: Writer) -> Number:
    size = writer.choice([5 * writer.randint(1, 16), writer.randint(1, writer.choice([30, 99]))])
    plain = (
        f"{size // 3}.{writer.choice([5, 5, 25, 75, 2, 8])}" if writer.chance(0.1) else str(size)
    )
    number = show(writer, plain)
    sign = "<%|%|%|%| %| percent| percent>" if number.shown == plain else " <percent|per cent>"
    return Number(number.shown + writer.choose(sign), plain + "%")


def fraction(writer: Writer, spoken: float = 0.3) -> Number:
    """A proper one, mostly in lowest terms."""
    bottom = writer.choice([2, 3, 4, 4, 8, *_PARTS, writer.randint(2, 40)])
    tops = [top for top in range(1, bottom) if math.gcd(top, bottom) == 1 or writer.chance(0.1)]
    return spoken_fraction(writer, f"{writer.choice(tops)}/{bottom}", spoken)


def spoken_fraction(writer: Writer, plain: str, spoken: float) -> Number:
    top, bottom = map(int, plain.split("/"))
    if bottom not in _PARTS or top > 19 or not writer.chance(spoken):
        return Number(f"({plain})" if writer.chance(0.03) else plain, plain)  # as ¾ is read
    count = f"{SMALL[top]}< | |->" if top > 1 else f"<{'an' if bottom == 8 else 'a'} |one< |->>"
    count = "" if bottom == 2 and writer.chance(0.3) else count
    return Number(writer.choose(count + _PARTS[bottom] + "s" * (top > 1)), plain)


def mixed(writer: Writer) -> Number:
    units, spoken = writer.randint(1, writer.choice([3, 9, 19])), writer.chance(0.3)
    part = Number("a half", "1/2") if spoken and writer.chance(0.4) else fraction(writer, spoken)
    frame = "{} and {}" if spoken else writer.choice(18 * ["{} {}"] + ["{} and {}", "({}+{})"])
    shown = frame.format(SMALL[units] if spoken else units, part.shown.strip("()"))
    return Number(shown, f"{units} {part.plain}")


def listed(writer: Writer, numbers: list[Number], word: str) -> str:
    """`1, 2 and 3`, where `word` is "and"."""
    *rest, last = numbers
    spaces = all(number.shown == number.plain for number in numbers) and writer.chance(0.2)
    comma = " " if spaces and " " not in "".join(map(str, numbers)) else ", "
    end = writer.choice([comma, f" {word} ", f" {word} ", f"{comma}{word} "])
    return f"{comma.join(map(str, rest))}{end}{last}"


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
        if re.fullmatch(r"[1-9]\d?00", size) and writer.chance(0.2):
            return Number(sign.replace("-", "minus ") + in_words(writer, value), plain)
        if 1000 <= value < 10**13 and writer.chance(0.15):
            return Number(f"{sign}{value:,}", plain)
    return Number(plain, plain)


def in_words(writer: Writer, value: int) -> str:
    if value < 20:
        return SMALL[value]
    if value < 100:
        ones = writer.choice("-- ") + SMALL[value % 10] if value % 10 else ""
        return _TENS[value // 10 - 2] + ones
    in_hundreds = value < 1000 or (value < 10**4 and value % 1000 >= 100 and writer.chance(0.35))
    unit, name = (100, "hundred") if in_hundreds else (1000, "thousand")
    link = writer.choice([" ", " and "]) if value % unit < 100 else " "
    rest = link + in_words(writer, value % unit) if value % unit else ""
    return f"{in_words(writer, value // unit)} {name}{rest}"
