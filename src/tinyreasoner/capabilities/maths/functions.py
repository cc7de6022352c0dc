"""The allow-list: every function that a SYMPY payload may call."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import sympy
from sympy import Expr

from .limits import MathError, checked, expandable, factorial, power

MAX_ORDER = 20  # of a derivative


class Equation(NamedTuple):
    zero: Expr  # the left side less the right


def _whole(number: Expr) -> int:
    if not number.is_Integer:
        raise MathError("not a whole number")
    return int(number)


def _variable(expression: Expr, named: Expr | None) -> sympy.Symbol:
    """The variable that was named; or else the only one there is, or x."""
    symbols = expression.free_symbols if named is None else {named}
    if len(symbols) != 1 and (not symbols or sympy.Symbol("x") in symbols):
        return sympy.Symbol("x")
    if len(symbols) > 1 or not next(iter(symbols)).is_Symbol:
        raise MathError("which variable?")
    return next(iter(symbols))


def modulo(number: Expr, divisor: Expr) -> Expr:
    if divisor == 0:
        raise MathError("undefined")
    return checked(number % divisor)


def _solve(equation: Equation | Expr, variable: Expr | None = None) -> list[Expr]:
    zero = expandable(checked(equation.zero if isinstance(equation, Equation) else equation))
    variable = _variable(zero, None if variable is None else checked(variable))
    roots = sympy.solve(zero, variable, simplify=False)
    if real_roots := [root for root in roots if root.is_real is not False]:
        return real_roots
    raise MathError("no single solution" if zero.expand() == 0 else "no solution")


def _diff(expression: Expr, *rest: Expr) -> Expr:
    """diff(f), diff(f, x), diff(f, 2) or diff(f, x, 2)."""
    *named, order = rest if rest and rest[-1].is_number else (*rest, sympy.Integer(1))
    if len(named) > 1 or not 0 <= _whole(order) <= MAX_ORDER:
        raise MathError("wrong arguments")
    variable = _variable(expression, named[0] if named else None)
    for _ in range(order):  # asked for several at once, SymPy would factor the result
        expression = expression.diff(variable)
    return expression


def _integrate(expression: Expr, variable: Expr | None = None, *bounds: Expr) -> Expr:
    """integrate(f), integrate(f, x) or integrate(f, x, from, to)."""
    variable = _variable(expandable(expression), variable)
    integral = sympy.integrate(expression, (variable, *bounds))
    if integral.has(sympy.Integral):
        raise MathError("no closed form")
    return integral


def _expand(expression: Expr, variable: Expr | None = None) -> Expr:
    expanded = sympy.expand(expandable(expression))
    return expanded if variable is None else sympy.collect(expanded, variable)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "mean": lambda *numbers: sympy.Add(*numbers) / len(numbers),
    "mod": modulo,
    "sqrt": lambda x: power(x, sympy.Rational(1, 2)),
    "cbrt": lambda x: power(x, sympy.Rational(1, 3)),
    "root": lambda x, n: power(x, checked(1 / n)),
    "factorial": factorial,
    "gcd": lambda *numbers: sympy.Integer(math.gcd(*map(_whole, numbers))),
    "lcm": lambda *numbers: sympy.Integer(math.lcm(*map(_whole, numbers))),
    "isprime": lambda n: bool(sympy.isprime(_whole(n))),
    "iscomposite": lambda n: _whole(n) > 1 and not sympy.isprime(n),
    "sin": sympy.sin,
    "cos": sympy.cos,
    "tan": sympy.tan,
    "exp": lambda x: power(sympy.E, x),
    "log": sympy.log,
    "ln": sympy.log,
    "solve": _solve,
    "expand": _expand,
    "collect": _expand,
    "factor": lambda expression: sympy.factor(expandable(expression)),
    "simplify": lambda expression: sympy.simplify(expandable(expression)),
    "diff": _diff,
    "integrate": _integrate,
}
