"""The allow-list: every function that a SYMPY payload may call."""

import math
import statistics
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import sympy
from sympy import Expr

from . import equations, symbolic
from .limits import MathError, checked, expandable, factorial, power, whole

WITH_A_VARIABLE = "solve", "subs", "expand", "collect", "diff", "integrate", "limit"  # named second


def number_only(value: Expr) -> Expr:
    if not value.is_number:  # sum(n,1,100) is meant as a series, and is not n + 101
        raise MathError("wrong arguments")
    return value


def modulo(number: Expr, divisor: Expr) -> Expr:
    if divisor == 0:
        raise MathError("undefined")
    return checked(number % divisor)


def rounded(number: Expr, places: Expr = sympy.S.Zero) -> Expr:
    """As at school, a half goes away from zero. At -2 places this gives the nearest hundred."""
    scale = power(sympy.Integer(10), sympy.Integer(whole(places)))
    return sympy.sign(number) * whole(sympy.floor(abs(number) * scale + sympy.S.Half)) / scale


def digits_end(number: Expr) -> bool:
    return number.is_Rational and pow(10, number.q.bit_length(), number.q) == 0


def as_decimal(number: Expr, figures: Expr | None = None) -> Expr:
    """To so many significant figures; or else exactly, and to ten if the digits go on and on."""
    if number == 0 or (figures is None and digits_end(number) and number.q < 10**50):
        return number
    if figures is not None and figures < 1:
        raise MathError("wrong arguments")
    first_place = Decimal(str(abs(number).evalf(50))).adjusted()
    return rounded(number, sympy.S(figures or 10) - 1 - first_place)


def mode(*numbers: Expr) -> Expr | list[Expr]:
    """The commonest number, or all that tie."""
    modes = sorted(statistics.multimode(numbers))
    if len(modes) == len(numbers) > 1:
        raise MathError("no mode")
    return modes if modes[1:] else modes[0]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "mean": lambda *numbers: sympy.Add(*numbers) / len(numbers),
    "median": lambda *numbers: statistics.median(numbers),
    "mode": mode,
    "sum": lambda *numbers: sympy.Add(*map(number_only, numbers)),
    "product": lambda *numbers: sympy.Mul(*map(number_only, numbers)),
    "mod": modulo,
    "round": rounded,
    "floor": sympy.floor,
    "ceil": sympy.ceiling,
    "decimal": as_decimal,
    "sqrt": lambda x: power(x, sympy.Rational(1, 2)),
    "cbrt": lambda x: power(x, sympy.Rational(1, 3)),
    "root": lambda x, n: power(x, checked(1 / n)),
    "factorial": factorial,
    "gcd": lambda *numbers: sympy.Integer(math.gcd(*map(whole, numbers))),
    "lcm": lambda *numbers: sympy.Integer(math.lcm(*map(whole, numbers))),
    "isprime": lambda n: bool(sympy.isprime(whole(n))),
    "iscomposite": lambda n: whole(n) > 1 and not sympy.isprime(n),
    "sin": sympy.sin,
    "cos": sympy.cos,
    "tan": sympy.tan,
    "exp": lambda x: power(sympy.E, x),
    "log": lambda x, base=sympy.E: sympy.log(x, 1 if base == 0 else base),  # 1 is undefined too
    "ln": sympy.log,
    "solve": equations.solve,
    "subs": equations.substitute,
    "expand": symbolic.expand,
    "collect": symbolic.expand,
    "factor": lambda expression: sympy.factor(expandable(expression)),
    "simplify": lambda expression: sympy.simplify(expandable(expression)),
    "diff": symbolic.diff,
    "integrate": symbolic.integrate,
    "limit": symbolic.limit,
}
