"""An answer cell, as people and spreadsheets write it, in the form that the checker reads."""

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from ..capabilities.dictionary import glosses
from ..capabilities.maths.units import UNITS
from ..errors import InputError
from ..lookalikes import to_ascii
from ..tokenizer import ANSWER_MARKER

_TRUTHS = {"true": "True", "yes": "True", "false": "False", "no": "False"}
_NUMBER = re.compile(r"([-+]?)\$?(-?)([\d.,](?:[\d.,' ]*[\d.])?)(?: ?\$)?")
_SCIENTIFIC = re.compile(r"[-+]?\d+(?:[.,]\d+)?[eE][-+]?\d{1,3}")
_GROUPED = re.compile(r"([1-9]\d{0,2}([,.' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# 3 1/2, or 1½ as to_ascii spells it
_MIXED = re.compile(r"(-?)(?:\((?:(\d{1,99})\+)?(\d/[1-9])\)|(\d{1,99}) (\d{1,9}/[1-9]\d{0,9}))")
_ALGEBRA = re.compile(  # but not with + C, which the tool never writes
    r"(?:[-+*/^()\d. ]|, |[a-zABD-Z](?![A-Za-z\d])|sqrt|sin|cos|tan|exp|log|pi|Abs|sign)+"
)
_BLANK = re.compile(r"(?i)nan|n/?a|null|-?inf|#.*|\W*")  # what a spreadsheet leaves for no value
_NEVER_PRINTED = re.compile(  # 3+4; 1/2*x for x/2; 2 sin x
    r"(?!-?(?:[\d.]+|\d+ ?/ ?\d+)$)[^A-Za-z]+|.*(?:\d/\d+\*|[\w)] +[\w(]).*"
)
_TWO_READINGS = re.compile(r"[-$]*[\d.,]+(?![nxyz]$|pi$)[A-Za-z]+")  # 2k: a product, or 2000?
_NAMES = "|".join(n for units in UNITS.values() for _, names in units for n in names if n[1:])
_SHARE = r"(?i:quarter|per.?(?:cent|mille)|pct)"
_UNIT = rf"(?:(?!{_SHARE})(?i:{_NAMES}|\w*(?:me|li)tre|square|cubic|sq|per|each|degree)s?|[mglL])"
_NO_LABEL = (  # these change the number that they follow
    rf"(?i:hundred|thousand|illion|dozen|lakh|crore|hal[fv]|third|{_SHARE}|squared|cubed"
    r"|(?:four|fif|six|seven|eigh|nin|ten)th|root|\b(?:tens|ones|sin|cos|tan|log|exp|abc|xyz)x?\b)"
)
_LABEL = rf"\((?!.*{_NO_LABEL})(?:[A-Za-z]{{3}}|{_UNIT}\b)[A-Za-z ./'^-]*\d?\)"  # 42 (pens)
_UNITS = rf"(?: {_UNIT}|[kcm]m|[km]g|ml|in|ft|lbs?|oz|mph|min)(?:[ /]{_UNIT}| [CF]|/[hs]){{0,3}}"
_WRAPPINGS = [  # each is taken off in turn
    (r"(?s)^.*\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}.*$", r"\1"),
    (r"^\$(.+)\$$|^\\\((.+)\\\)$|^\[([^][,]+)\]$", r"\1\2\3"),
    (r"^\*\*(.+)\*\*$|^<answer>(.+)</answer>$|^'(.+)'$", r"\1\2\3"),
    (r"(?<=\d)(?:,\\!|\{,\})(?=\d{3})", ""),
    (r"\\(?:left|right|[!,]|(?=[$%]|pi))|\^\{?\\circ\}?", ""),
    (r" *\\(?:text|mbox)\{ *([^{}]*)\}", r" \1"),
    (r" *\\(?:cdot|times) *", "*"),
    (r"\\sqrt\{([^{}]*)\}", r"sqrt(\1)"),
    (r"\^\{([^{}]*)\}", r"^(\1)"),
    (r"(\d) ?(?=\\[dt]?frac\{\d+\}\{\d+\}$)", r"\1 "),  # a mixed number
    (r"\\[dt]?frac(?:\{([^{}]*)\}|(\d))(?:\{([^{}]*)\}|(\d))", r"(\1\2)/(\3\4)"),
    (r"(?<=[/^])\((\d+|[a-z]|sqrt\(\d+\))\)", r"\1"),  # but (5) may be a spreadsheet's -5
    (r"(?<![a-z\d)/^])\((-?[\w^*]*(?:sqrt\(\d+\))?)\)(?=/)", r"\1"),
    (r"\\?\bln\(", "log("),
    (r"(?<![A-Za-z])e\^(?:\(([^()]*)\)|([a-z\d])\b)", r"exp(\1\2)"),
    (rf"^([-+$]*[\d.,/ ]*\d|\([\d+/]+\))(?: {_LABEL}|{_UNITS}(?:\^[23])?\.?)$", r"\1"),
    (r"(?<== )(?:±|\\pm) ?(\S+)$", r"-\1, \1"),
]


def bare(cell: str) -> str:
    """A value without its working, its LaTeX, its unit or its `x =`."""
    answer = to_ascii(cell).strip()
    if _NUMBER.fullmatch(answer) and "$" not in answer:  # as most are, so spare them the rest
        return answer
    if "####" in answer:  # GSM8K: working, then the answer, whose commas group thousands
        answer = re.sub(r"(?<=\d),(?=\d{3}\b)", "", answer.rpartition("####")[2].strip())
        answer = answer.partition("\n")[0]
    if len(set(re.findall(r"\\boxed\{[^}]*", answer))) > 1:  # all of them, or the last?
        return ""
    for wrapping, inside in _WRAPPINGS:
        answer = re.sub(wrapping, inside, answer).strip()
    if solved := re.match(r"([a-z]) ?= ?", answer):  # and every root must be of that letter
        roots = re.sub(
            rf"(?:, ?| or | and ){solved[1]} ?= ?| or | and ", ", ", answer[solved.end() :]
        )
        return answer if re.search(r"=|\b[a-z]\b|\d[a-z]\b", roots) else roots
    return answer


def decimal_marks(answers: Iterable[str], semicolons: bool) -> set[str]:
    """The decimal marks that a column shows beyond doubt: `2.5` shows one, and `1,234` none."""
    marks = set()
    for answer in answers:
        found = re.findall("[.,]", digits := answer.strip(" +-$").rstrip("."))
        if found and _NUMBER.fullmatch(digits) and ", " not in digits:
            if found.count(found[-1]) > 1:  # it groups thousands, so the other is the decimal mark
                marks |= {"," if found[-1] == "." else "."} if _GROUPED.fullmatch(digits) else set()
            elif _THOUSANDS_OR_DECIMALS.fullmatch(digits):
                marks |= {"."} if "$" in answer and found == [","] and not semicolons else set()
            elif semicolons or found != [","]:  # elsewhere 1,2 could be two roots
                marks.add(found[-1])
    return marks or ({".", ","} if semicolons else set())


def clean_answer(answer: str, marks: set[str], from_spreadsheet: bool) -> str:
    """A `bare` answer as the checker reads it, or "" if no reply could be known to match it."""
    if truth := _TRUTHS.get(answer.lower().rstrip(".")):
        return truth
    if _BLANK.fullmatch(answer):
        return ""
    if _SCIENTIFIC.fullmatch(answer):
        value = Decimal(answer.replace(",", "."))
        if from_spreadsheet and abs(value) >= 10**11 and len(value.as_tuple().digits) < 12:
            raise InputError("an answer that a spreadsheet has rounded: save it with every digit")
        return format(value, "f")
    if parts := _MIXED.fullmatch(answer):
        return parts[1] + str(int(parts[2] or parts[4] or 0) + Fraction(parts[3] or parts[5]))
    number = _NUMBER.fullmatch(answer)
    if number and ", " not in answer:  # "1, 2" is two roots
        sign = "-" if "-" in number[1] + number[2] else ""
        digits = _plain_digits(re.sub(r"(?<=\d)\.$", "", number[3]), marks)
        return sign + digits if re.fullmatch(r"\d*\.?\d+", digits) else ""
    if _TWO_READINGS.fullmatch(answer):
        return ""
    if _ALGEBRA.fullmatch(answer) and re.search(r"[-+*/^(\d]", answer):
        answer = re.sub(r"([\d)](?=[a-z(])|(?<![a-z])[a-z](?=\())", r"\1*", answer)
        return "" if any(map(_NEVER_PRINTED.fullmatch, answer.split(", "))) else answer
    amount_in_text = re.search(r"\d", answer) and re.search(r"[-+*^~(\s]", answer)
    worded = amount_in_text or re.search(r"[\\%=$]", answer)
    return "" if (worded or not answer.isascii()) and answer not in glosses() else answer


def key_in(completion: str) -> str | None:
    """The answer that a reply gives, where it is plain: marked, or a value and nothing else."""
    words = completion.removesuffix("[EOS]").rpartition("[CAPABILITY_STOP]")[2]
    if words.count(ANSWER_MARKER) == 1:
        return words.partition(ANSWER_MARKER)[2].strip()
    value = bare(words)
    is_value = _NUMBER.fullmatch(value) or _ALGEBRA.fullmatch(value) and re.search(r"\d", value)
    return value if is_value or value.lower().rstrip(".") in _TRUTHS or "####" in words else ""


def _plain_digits(digits: str, marks: set[str]) -> str:
    doubt = InputError("an ambiguous answer: give --decimal-mark, or write a list as `1, 2`")
    if either := _THOUSANDS_OR_DECIMALS.fullmatch(digits):
        if len(marks) > 1 or (not marks and either[1] == ","):
            raise doubt
        if marks and either[1] not in marks:
            return digits.replace(either[1], "")
    elif grouped := _GROUPED.fullmatch(digits):
        return re.sub(r"\D", "", grouped[1]) + (f".{grouped[3]}" if grouped[3] else "")
    elif "," in digits and ("," not in marks or digits.count(",") > 1):
        raise doubt
    return digits.replace(",", ".")
