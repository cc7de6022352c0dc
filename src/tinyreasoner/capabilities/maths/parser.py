"""Read mathematics as people write it (`3x^2`, `2(x+1)`, `007+1`, `15%*80`) into SymPy objects.

SymPy's own readers call `eval`. This one is a recursive descent that can build only numbers,
single-letter variables and the functions listed in functions.py. From loosest to tightest:

    payload  = sum [("<" | ">") sum]
    argument = sum ["=" sum] | ["+" | "-"] "oo"
    sum      = product {("+" | "-") product}
    product  = signed {("*" | "/" | "%") signed | power}      the bare power is 2x or 2(x+1)
    signed   = {"+" | "-"} power
    power    = atom ["!" | "%"] ["^" signed]
    atom     = number {"dozen" | "thousand" | "million" | "billion"} | letter | "pi" | "(" sum ")"
             | function "(" argument {"," argument} ")"
"""

import re
from fractions import Fraction
from typing import Any

import sympy

from .equations import Equation, solve, substitute
from .functions import FUNCTIONS, WITH_A_VARIABLE, modulo
from .limits import MathError, checked, factorial, power
from .symbolic import limit, variable_called
from .tokens import INFINITY, SCALES, tokenize
from .units import convert, minutes

MAX_DEPTH = 40
END = "end of input"


def parse(text: str) -> Any:
    """The value of `text`: a SymPy expression, a truth value, or a list of roots."""
    if call := re.fullmatch(r"convert\(([^,]*),([^,()]*),([^,()]*)(, *change)?\)", text):
        return convert(checked(parse(call[1])), call[2], call[3], bool(call[4]))  # units are text
    parser = _Parser(tokenize(text))
    value = parser.sum()
    if sign := parser.take("<", ">"):
        value = bool(sympy.Rel(checked(value), checked(parser.sum()), sign))
    parser.expect(END)
    return value


def _starts_atom(token: str) -> bool:
    return token != END and (token[0].isalnum() or token[0] in "(.")


def _number(token: str) -> sympy.Expr:
    digits, _, exponent = token.lower().partition("e")
    value = sympy.Rational(sum(map(Fraction, digits.split())))  # 2 1/2 has two parts
    return checked(value * power(sympy.Integer(10), sympy.Integer(exponent))) if exponent else value


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = [END, END, *reversed(tokens)]  # the next token is the last
        self.depth = 0
        # SymPy turns x^2/x into x at once. These remember that it had no value at 0.
        self.parts: list[sympy.Expr] = []

    def take(self, *options: str) -> str | None:
        return self.tokens.pop() if self.tokens[-1] in options else None

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise MathError("syntax")

    def part(self, value: sympy.Expr) -> sympy.Expr:
        self.parts.append(checked(value))
        return value

    def argument(self) -> Any:
        sign = self.take("+", "-") if self.tokens[-2] in INFINITY else None
        if self.take(*INFINITY):
            return -sympy.oo if sign == "-" else sympy.oo
        left = checked(self.sum())
        return Equation(left, checked(self.sum())) if self.take("=") else left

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
                value = checked(left * (self.part(1 / right) if operator == "/" else right))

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
        if self.take("^", "**"):
            return self.part(power(checked(value), checked(self.signed())))
        return value

    def atom(self) -> Any:
        token = self.tokens.pop()
        if token == "(":
            value = self.sum()
            self.expect(")")
            return value
        if re.match(r"\.?\d", token, re.ASCII):
            value = _number(token)
            while scale := self.take(*SCALES):
                value *= SCALES[scale]
            return value
        if call := re.fullmatch(r"(len|minutes)\s*\((.*)\)", token, re.DOTALL):
            name, text = call.groups()
            return sympy.Integer(sum(map(str.isalpha, text)) if name == "len" else minutes(text))
        if token in FUNCTIONS:
            return self.call(token)
        if token == "pi":
            return sympy.pi
        if re.fullmatch("[A-Za-z]", token):
            return variable_called(token)
        raise MathError("syntax")

    def call(self, name: str) -> Any:
        self.expect("(")
        first_part, arguments = len(self.parts), [self.argument()]
        while self.take(","):
            arguments.append(self.argument())
        self.expect(")")
        if (function := FUNCTIONS[name]) in (solve, substitute, limit):
            arguments.insert(0, self.parts[first_part:])
        elif name != "integrate":  # which, like a limit, may go to infinity
            arguments = list(map(checked, arguments))
        value = function(*arguments)
        if name in WITH_A_VARIABLE and name != "diff":  # what they give stands on its own
            del self.parts[first_part:]
        return value if isinstance(value, bool | list) else self.part(value)
