"""Calculus, and expanding. Every variable is real."""

import sympy
from sympy import Expr

from .limits import MathError, checked, expandable, whole

MAX_ORDER = 20  # of a derivative


def variable_called(letter: str) -> sympy.Symbol:
    return sympy.Symbol(letter, real=True)


def variable_of(expression: Expr, named: Expr | None = None) -> sympy.Symbol:
    """The variable that was named; or else the only one there is, or x."""
    symbols, x = expression.free_symbols if named is None else {named}, variable_called("x")
    if len(symbols) != 1 and (not symbols or x in symbols):
        return x
    if len(symbols) > 1 or not isinstance(next(iter(symbols)), sympy.Symbol):
        raise MathError("which variable?")
    return next(iter(symbols))


def with_real_roots(expression: Expr) -> Expr:
    """To SymPy the cube root of -8 is complex. This says that it is -2, but prints badly."""

    def is_odd_root(part: Expr) -> bool:
        return part.is_Pow and part.exp.is_Rational and part.exp.q > 1 and part.exp.q % 2 == 1

    def by_sign(root: Expr) -> Expr:
        mirrored = (-1) ** (root.exp.p % 2) * (-root.base) ** root.exp
        return sympy.Piecewise((root, root.base >= 0), (mirrored, True))

    return expression.replace(is_odd_root, by_sign)


def diff(expression: Expr, *rest: Expr) -> Expr:
    """diff(f), diff(f, x), diff(f, 2) or diff(f, x, 2)."""
    *named, order = rest if rest and rest[-1].is_number else (*rest, sympy.Integer(1))
    if len(named) > 1 or not 0 <= whole(order) <= MAX_ORDER:
        raise MathError("wrong arguments")
    variable = variable_of(expression, *named)
    for _ in range(order):  # asked for several at once, SymPy would factor the result
        expression = expression.diff(variable)
    return expression


def integrate(expression: Expr, *rest: Expr) -> Expr:
    """integrate(f), integrate(f, x), integrate(f, from, to) or integrate(f, x, from, to)."""
    named, bounds = rest[: len(rest) % 2], rest[len(rest) % 2 :]
    variable = variable_of(expandable(checked(expression)), *named)
    integrand = with_real_roots(expression) if bounds else expression
    integral = sympy.integrate(integrand, (variable, *bounds))
    if integral.has(sympy.Integral):
        raise MathError("no closed form")
    return integral


def limit(expression: Expr, *rest: Expr) -> Expr | list[Expr]:
    """limit(f, to) or limit(f, x, to), from both sides."""
    variable, real = variable_of(checked(expression), *rest[:-1]), with_real_roots(expression)
    sides = {sympy.limit(real, variable, rest[-1], side) for side in "+-"}
    found = sides.pop()
    if sides or found.has(sympy.AccumBounds, sympy.Limit):
        raise MathError("no limit")
    return [found] if found in (sympy.oo, -sympy.oo) else found  # to be shown, but not used


def expand(expression: Expr, variable: Expr | None = None) -> Expr:
    expanded = sympy.expand(expandable(expression))
    return expanded if variable is None else sympy.collect(expanded, variable)
