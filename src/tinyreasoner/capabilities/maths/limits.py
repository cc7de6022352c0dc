"""Bounds on size, checked before computing, so that no result depends on a machine's speed."""

import math
from typing import Any

import sympy

MAX_BITS = 2048  # of the size of any number on the way
MAX_FRACTION_BITS = 1 << 18  # 1.005^360 is about 6, but exact only as a very long fraction
MAX_EXPONENT = 200  # of anything but a number
MAX_TERMS = 1000  # of an expression once it is multiplied out


class MathError(Exception):
    """Its message follows `error: ` in the tool's result."""


def checked(value: Any) -> sympy.Expr:
    """`value`, if it is an expression that further arithmetic may use."""
    if not isinstance(value, sympy.Expr):
        raise MathError("syntax")  # such as isprime(7) + 1
    if value.is_Rational:
        size = abs(value.p.bit_length() - value.q.bit_length())
        if size > MAX_BITS or _bits(value) > MAX_FRACTION_BITS:
            raise MathError("too large")
    elif value.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        raise MathError("undefined")
    elif value.has(sympy.AccumBounds, sympy.Derivative):  # SymPy's ways to say that it is stuck
        raise MathError("no closed form")
    elif any(p.is_number and p.is_real is False for p in sympy.preorder_traversal(value)):
        raise MathError("not real")
    return value


def whole(number: sympy.Expr) -> int:
    if not number.is_Integer:
        raise MathError("not a whole number")
    return int(number)


def power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    size = max(map(abs, exponent.atoms(sympy.Rational)), default=1)
    bits = max(map(_bits, base.atoms(sympy.Rational)), default=1)
    room = MAX_FRACTION_BITS if base.is_Rational and exponent.is_Integer else MAX_BITS
    if (bits - 1) * size > room or (size > MAX_EXPONENT and not base.is_Rational):
        raise MathError("too large")
    mirror = base.is_nonpositive and is_odd_root(exponent)
    return checked(mirrored(base, exponent) if mirror else base**exponent)


def is_odd_root(exponent: sympy.Expr) -> bool:
    return exponent.is_Rational and exponent.q > 1 and exponent.q % 2 == 1


def mirrored(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """An odd root of a base below 0. To SymPy the cube root of -8 is complex, and to us -2."""
    return (-1) ** (exponent.p % 2) * (-base) ** exponent


def factorial(n: sympy.Expr) -> sympy.Expr:
    if not n.is_Integer or n < 0:
        raise MathError("undefined")
    if n > MAX_EXPONENT:
        raise MathError("too large")
    return sympy.factorial(n)


def expandable(expression: sympy.Expr) -> sympy.Expr:
    """`expression`, if multiplying it out would stay small."""
    _terms(expression)
    return expression


def _terms(expression: sympy.Expr) -> int:
    """An upper bound on the number of terms."""
    parts = [_terms(part) for part in expression.args]
    count = sum(parts) if expression.is_Add else math.prod(parts) if expression.is_Mul else 1
    if expression.is_Pow and expression.exp.is_Rational:
        degree = int(abs(expression.exp))
        if degree > MAX_EXPONENT:  # such as (x^200)^200
            raise MathError("too large")
        count = math.comb(degree + parts[0] - 1, degree)
    if count > MAX_TERMS:
        raise MathError("too large")
    return count


def _bits(number: sympy.Rational) -> int:
    return max(number.p.bit_length(), number.q.bit_length())
