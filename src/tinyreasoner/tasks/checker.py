"""The one strict answer checker. It compares text, and never evaluates any.

a number        any equal number that is fully worked out: 4.5 or 9/2, but not 18/4 or 4+0.5
several roots   the same numbers, in any order
an expression   the same terms and factors, in any order: the form counts
anything else   the same text
"""

import re
from fractions import Fraction

MAX_ANSWER = 1000
_NUMBER = re.compile(r"-?(?:\d+(?:\.\d*)?|\.\d+|\d+/0*[1-9]\d*)", re.ASCII)
_EXPRESSION = re.compile(r"(?:[-+*/^(),.\d ]|\b[A-Za-z]\b|sqrt|sin|cos|tan|exp|log|pi)+", re.ASCII)


def check_answer(given: str | None, expected: str) -> bool:
    given, expected = " ".join((given or "").split()), " ".join(expected.split())
    if not given or max(len(given), len(expected)) > MAX_ANSWER:
        return False
    if given == expected and not _NUMBER.fullmatch(given):
        return True
    parts, wanted = ([part.strip() for part in text.split(",")] for text in (given, expected))
    if all(map(_NUMBER.fullmatch, wanted)):
        worked_out = all(map(_is_worked_out, parts))
        return worked_out and sorted(map(Fraction, parts)) == sorted(map(Fraction, wanted))
    if _EXPRESSION.fullmatch(given) and _EXPRESSION.fullmatch(expected):
        return sorted(map(_in_order, parts)) == sorted(map(_in_order, wanted))
    return False


def _is_worked_out(text: str) -> bool:
    if not _NUMBER.fullmatch(text):
        return False
    return "/" not in text or Fraction(text).denominator == int(text.partition("/")[2]) != 1


def _in_order(expression: str) -> str:
    """The same string for the same terms and factors, however they are ordered and spaced."""
    text = re.sub(r" ?([-+*/^()]) ?", r"\1", expression.replace("**", "^"))
    groups: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        groups.append(_sorted_sum(match[1], groups))
        return f"<{len(groups) - 1}>"

    while (shorter := re.sub(r"\(([^()]*)\)", set_aside, text)) != text:  # innermost brackets first
        text = shorter
    return _sorted_sum(text, groups)


def _sorted_sum(text: str, groups: list[str]) -> str:
    terms = []
    for term in re.split(r"(?<=[^-+*/^])(?=[-+])", text):
        sign, product = (term[0], term[1:]) if term.startswith(("+", "-")) else ("+", term)
        factors = [
            re.sub(r"<(\d+)>", lambda match: f"({groups[int(match[1])]})", factor)
            for factor in re.split(r"(?=[*/])", "*" + product)
        ]
        terms.append(sign + "".join(sorted(factors)))
    return "".join(sorted(terms))
