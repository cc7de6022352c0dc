"""Split a payload into tokens, and refuse one that people would read in two ways."""

import re

from .functions import FUNCTIONS, WITH_A_VARIABLE
from .limits import MathError

INFINITY = "oo", "inf", "infinity"
SCALES = {"dozen": 12, "thousand": 10**3, "million": 10**6, "billion": 10**9}
NAMES = *FUNCTIONS, *INFINITY, *SCALES, "pi"
OF_TEXT = r"(?:len|minutes)\s*\([^()]*\)"  # a call whose arguments are not sums is one token
SCALE = "|".join(SCALES)
MIXED = r"(?<![\^/])(?<!\*\*)\d+ +\d+/\d+(?![\d.^]|\*\*)"  # 2 1/2
DECIMAL = r"(?:\d+(?:\.\d*)?|\.\d+)"
EXPONENT = r"[eE][-+]?\d+(?![\d.])"  # of 2.5E-3
TWO_READINGS = [
    r"\d,0\d\d(?!\d)",  # mean(1,000)
    r"^(?=.*, ).*\d,\d{3}(?!\d)",  # max(1,200, 900)
    r"\S% +[\d.(]",  # 15% 80: of, or modulo?
    r"% *[-+](?![\d.]+%)[\d.(]",  # 10%-3
    r"(?<![\d.])(?!1 *[-+])[\d.]+ *[-+] *[\d.]+%(?! *[*/\w.(])",  # 80+15%: 80.15, or 92?
    rf"(\)|{SCALE}) *[-+] *[\d.]+% *$",  # (50+30)+15%
    rf"(?<![\d.])(?<!\d )(1/[234]|2/3|3/4) *({SCALE})",  # 1/2 dozen: 6, or 1/24?
    r"integrate\(.*(?<![A-Za-z])d[a-z] *[,)]",  # integrate(2x dx)
    r"(?<![A-Za-z])e(\^|\*\*)-?[\d.]+[a-z]",  # e^2x
]
_NAMES_E = re.compile(r"^[^,]*, *[eE] *(,|$)|, *[eE] *=")  # among a call's arguments


def tokenize(text: str) -> list[str]:
    """Euler's number comes out as `exp(1)`, so that every letter left is a variable."""
    if text.count("(") != text.count(")"):
        raise MathError("syntax")
    called = re.findall(r"([A-Za-z]{2,})\(", re.sub(OF_TEXT, "", text))
    if any(name.lower() not in NAMES for name in called):
        raise MathError("unknown name")  # or cot(x) would be read as c*o*t*x
    if any(re.search(pattern, text) for pattern in TWO_READINGS):
        raise MathError("ambiguous")
    euler = () if _e_is_the_variable(text) else ("e", "E")
    number = f"{DECIMAL}(?:{EXPONENT})?" if euler else DECIMAL
    found = re.findall(rf"{OF_TEXT}|{MIXED}|{number}|[A-Za-z]+|\*\*|\S", text, re.ASCII)
    tokens = []
    for token in (piece for run in found for piece in _split_letters(run)):
        tokens += ["exp", "(", "1", ")"] if token in euler else [token]
    return tokens


def _split_letters(token: str) -> list[str]:
    """`xy` and `abc` are products. Other runs of letters are words, and must be known."""
    if not token.isalpha():
        return [token]
    if token.lower() in NAMES:
        return [token.lower()]
    in_order = len(token) <= 2 or (len(token) == 3 and token[0] < token[1] < token[2])
    if in_order and not token.lower().startswith(("ln", "lg", "cot")):
        return list(token)
    raise MathError("unknown name")


def _e_is_the_variable(text: str) -> bool:
    """It is where a call names it so, as `diff(e^2,e)` does, or has nothing else to solve for."""
    words = {word for word in re.findall("[a-z]+", text.lower()) if word not in NAMES}
    if words == {"e"} and "solve" in text.lower():
        return True
    while call := re.search(r"([A-Za-z]*) *\(([^()]*)\)", text):  # the innermost first
        if call[1].lower() in WITH_A_VARIABLE and _NAMES_E.search(call[2]):
            return True
        text = text[: call.start()] + text[call.end() :]
    return False
