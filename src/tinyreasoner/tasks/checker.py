"""The one strict answer checker. It compares text, and never evaluates any.

a number        any equal number that is fully worked out: 4.5 or 9/2, but not 18/4 or 4+0.5
a long decimal  unless it is `exact`, also what was rounded to it, as 1/3 is to 0.3333333333
several roots   the same numbers, in any order
an expression   the same terms and factors, in any order: the form counts
anything else   the same text
"""

import re
from fractions import Fraction

MAX_ANSWER = 1000
_NUMBER = re.compile(r"-?(?:\d+(?:\.\d*)?|\.\d+|\d+/0*[1-9]\d*)", re.ASCII)
_THOUSANDS = re.compile(r"(?<![\d.,(])[1-9]\d{0,2}(?:,\d{3})+(?![\d)]|,\d)", re.ASCII)
_EXPRESSION = re.compile(r"(?:[-+*/^(),.\d ]|\b[A-Za-z]\b|sqrt|sin|cos|tan|exp|log|pi)+", re.ASCII)
_UNKNOWN = re.compile(  # `a` and the capitals are words too, so they need an operator beside them
    r"(?<![A-Za-z'])(?:[b-z]|[aA-Z](?= ?[-+*/^=])|(?<=[-+*/^=\d])[aA-Z]|(?<=[-+*/^=] )[aA-Z])"
    r"(?![A-Za-z(])"
)
_ASKS_FOR_ROOTS = re.compile(  # in words, or by an equation that is no mere `x = 2` or `f(x) = ...`
    r"(?i)\b(?:solve|solutions?|roots|zeroe?s)\b"
    r"|(?:[-+*/^] ?[\w.]+\)*|\d[a-z]|squared) ?(?:=|equal)"
)
_ASKS_FOR_MORE = re.compile(  # an order, several things, or the value of an expression
    r"(?i)sort|order|=.*=(?! ?\?)|\b(?:and|first|terms|respectively|positive|negative|least"
    r"|(?:a|de)scending|(?:in|de)creasing|(?:small|larg|great|low|high|bigg)e(?:r|st))\b"
    r"|\b(?:find|give|list|is|are|evaluate) \d*[a-z](?: ?[-+*/^] ?\w+)*(?<! [a-z]), \d*[a-z]\b"
)


def check_answer(given: str | None, expected: str, exact: bool = False) -> bool:
    given, expected = " ".join((given or "").split()), " ".join(expected.split())
    if not given or max(len(given), len(expected)) > MAX_ANSWER:
        return False
    if given == expected and not _NUMBER.fullmatch(given):
        return True
    parts, wanted = _parts(given), _parts(expected)
    if all(map(_NUMBER.fullmatch, wanted)):
        if len(parts) != len(wanted) or not all(map(_is_worked_out, parts)):
            return False
        pairs = zip(sorted(parts, key=Fraction), sorted(wanted, key=Fraction))
        return all(Fraction(a) == Fraction(b) or (not exact and _rounds_to(a, b)) for a, b in pairs)
    if _EXPRESSION.fullmatch(given) and _EXPRESSION.fullmatch(expected):
        ours, theirs = (list(map(_in_order, texts)) for texts in (parts, wanted))
        bare_roots = all(part.count("(") == part.count(")") for part in wanted)  # and not (1, 2)
        return sorted(ours) == sorted(theirs) if bare_roots else ours == theirs
    return False


def order_may_matter(question: str, key: str) -> bool:
    """We take any list for roots, in any order. That is safe only if one unknown's are asked."""
    parts = key.split(", ")
    if len(set(parts)) == 1 or not check_answer(", ".join(reversed(parts)), key):
        return False
    is_algebra = re.search(r"\d[a-z]\b|\b[a-z] ?(?:[-+*^=]|squared)", question)
    is_roots = is_algebra and _ASKS_FOR_ROOTS.search(question)
    several = len(set(_UNKNOWN.findall(question))) > 1
    return several or not is_roots or bool(_ASKS_FOR_MORE.search(question))


def _parts(text: str) -> list[str]:
    """Split at commas, but not those of 1,000."""
    return [
        part.strip() for part in _THOUSANDS.sub(lambda m: m[0].replace(",", ""), text).split(",")
    ]


def _rounds_to(given: str, key: str) -> bool:
    """A float keeps 15 digits or more. A shorter key, of ten or more, may stand for a fraction."""
    gap, figures = abs(Fraction(given) - Fraction(key)), len(key.replace(".", "").lstrip("-0"))
    if "." not in key or figures < (10 if "/" in given else 15):
        return False
    # A float's last digits are noise, as in 0.30000000000000004. But they must be far beyond the
    # given answer's last place, or one that was merely cut short would pass.
    ours, theirs = (Fraction(1, 10 ** len(text.partition(".")[2])) for text in (given, key))
    noise = min(abs(Fraction(key)) / 10**12, ours / 10**4) if 15 <= figures <= 17 else 0
    return gap <= max(theirs / 2, noise)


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
