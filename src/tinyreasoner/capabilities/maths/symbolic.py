"""Calculus, and expanding. Every variable is real."""

import contextlib

import sympy
from sympy import Expr

from .limits import MathError, checked, expandable, is_odd_root, mirrored, whole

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
    """With each odd root real on both sides of 0. The result prints badly."""

    def by_sign(root: Expr) -> Expr:
        return sympy.Piecewise((root, root.base >= 0), (mirrored(*root.args), True))

    return expression.replace(lambda part: part.is_Pow and is_odd_root(part.exp), by_sign)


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


def limit(parts: list[Expr], expression: Expr, *rest: Expr) -> Expr | list[Expr]:
    """limit(f, to) or limit(f, x, to), from each side on which f and its `parts` are real."""
    variable, sides = variable_of(checked(expression), *rest[:-1]), set()
    for side in "+-":
        with contextlib.suppress(MathError):
            *_, real = (_real_near(f, variable, rest[-1], side) for f in (*parts, expression))
            sides.add(sympy.limit(real, variable, rest[-1], side))
    if not sides:
        raise MathError("not real")
    found = sides.pop()
    if sides or found.has(sympy.AccumBounds, sympy.Limit):
        raise MathError("no limit")
    return [found] if found in (sympy.oo, -sympy.oo) else found  # to be shown, but not used


def _real_near(expression: Expr, variable: Expr, point: Expr, side: str) -> Expr:
    """`expression` on one side of a point, with no root or logarithm of a negative number."""

    def needs_a_sign(part: Expr) -> bool:
        is_root = part.is_Pow and not part.exp.is_integer
        return (is_root or isinstance(part, sympy.log)) and part.args[0].has(variable)

    def real(part: Expr) -> Expr:
        near = sympy.limit(part.args[0], variable, point, side)
        near = near or sympy.limit(1 / part.args[0], variable, point, side)  # 0 has no sign
        if not near.is_extended_negative:
            return part
        if part.is_Pow and is_odd_root(part.exp):
            return mirrored(*part.args)
        raise MathError("not real")

    return expression.replace(needs_a_sign, real)


def expand(expression: Expr, variable: Expr | None = None) -> Expr:
    expanded = sympy.expand(expandable(expression))
    return expanded if variable is None else sympy.collect(expanded, variable)
