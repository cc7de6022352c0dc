"""Read mathematics as people write it (`3x^2`, `2(x+1)`, `007+1`, `15%*80`) into SymPy objects.

SymPy's own readers call `eval`. This one is a recursive descent that can build only numbers,
single-letter variables and the functions listed in functions.py. From loosest to tightest:

    equation = sum ["=" sum]
    sum      = product {("+" | "-") product}
    product  = signed {("*" | "/" | "%") signed | power}      the bare power is 2x or 2(x+1)
    signed   = {"+" | "-"} power
    power    = atom ["!" | "%"] ["^" signed]
    atom     = number | letter | "pi" | "(" sum ")" | function "(" equation {"," equation} ")"
"""

import re
from typing import Any

import sympy

from .functions import FUNCTIONS, Equation, modulo
from .limits import MathError, checked, factorial, power

MAX_DEPTH = 40
TOKEN = re.compile(r"len\s*\([^()]*\)|\d+(?:\.\d*)?|\.\d+|[A-Za-z]+|\*\*|\S", re.ASCII)
CALLED = re.compile(r"([A-Za-z]{2,})\(")
END = "end of input"


def parse(text: str) -> Any:
    """The value of `text`: a SymPy expression, a truth value, or a list of roots."""
    if any(name.lower() not in (*FUNCTIONS, "len", "pi") for name in CALLED.findall(text)):
        raise MathError("unknown name")  # or cot(x) would be read as c*o*t*x
    parser = _Parser([piece for token in TOKEN.findall(text) for piece in _split_letters(token)])
    value = parser.sum()
    parser.expect(END)
    return value


def _split_letters(token: str) -> list[str]:
    """`xy` and `abc` are products. Other runs of letters are words, and must name a function."""
    if not token.isalpha() or token.lower() in FUNCTIONS or token == "pi":
        return [token]
    if len(token) <= 2 or (len(token) == 3 and token[0] < token[1] < token[2]):
        return list(token)
    raise MathError("unknown name")


def _starts_atom(token: str) -> bool:
    return token != END and (token[0].isalnum() or token[0] in "(.")


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = [END, END, *reversed(tokens)]  # the next token is the last
        self.depth = 0

    def take(self, *options: str) -> str | None:
        return self.tokens.pop() if self.tokens[-1] in options else None

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise MathError("syntax")

    def equation(self) -> Any:
        left = self.sum()
        return Equation(checked(left) - checked(self.sum())) if self.take("=") else left

    def sum(self) -> Any:
        terms = [self.product()]
        while sign := self.take("+", "-"):
            term = checked(self.product())
            terms.append(term if sign == "+" else -term)
        return checked(sympy.Add(*map(checked, terms))) if len(terms) > 1 else terms[0]

    def product(self) -> Any:
        value = self.signed()
        while True:
            operator = self.take("*", "/", "%")
            following = self.tokens[-1]
            if not operator and not (following.isalpha() or following == "("):
                return value
            left, right = checked(value), checked(self.signed())
            if operator == "%":
                value = modulo(left, right)
            else:
                value = checked(left / right if operator == "/" else left * right)

    def signed(self) -> Any:
        self.depth += 1  # every cycle of the grammar passes through here
        if self.depth > MAX_DEPTH:
            raise MathError("too deep")
        if sign := self.take("+", "-"):
            value = checked(self.signed()) * (1 if sign == "+" else -1)
        else:
            value = self.power()
        self.depth -= 1
        return value

    def power(self) -> Any:
        value = self.atom()
        if self.take("!"):
            value = factorial(checked(value))
        elif not _starts_atom(self.tokens[-2]) and self.take("%"):  # with an operand, it is modulo
            value = checked(value) / 100
        return power(checked(value), checked(self.signed())) if self.take("^", "**") else value

    def atom(self) -> Any:
        token = self.tokens.pop()
        if token == "(":
            value = self.sum()
            self.expect(")")
            return value
        if re.fullmatch(r"\d*\.?\d*", token, re.ASCII) and token != ".":
            whole, _, decimals = token.partition(".")
            return sympy.Rational(int(whole + decimals), 10 ** len(decimals))
        if token.startswith("len") and token.endswith(")"):  # its argument is text, not a sum
            return sympy.Integer(sum(map(str.isalpha, token.partition("(")[2])))
        if token.lower() in FUNCTIONS:
            self.expect("(")
            arguments = [self.equation()]
            while self.take(","):
                arguments.append(self.equation())
            self.expect(")")
            if token.lower() != "solve":
                arguments = list(map(checked, arguments))
            value = FUNCTIONS[token.lower()](*arguments)
            return value if isinstance(value, bool | list) else checked(value)
        if token == "pi":
            return sympy.pi
        if re.fullmatch("[A-Za-z]", token):
            return sympy.Symbol(token)
        raise MathError("syntax")
