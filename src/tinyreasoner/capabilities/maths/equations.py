"""An expression's value at a point, and an equation's roots: over the reals, and as written.

`parts` are the quotients, powers and calls that were read on the way. All must have a value.
"""

from typing import NamedTuple

import sympy
from sympy import Expr

from .limits import MathError, checked, expandable, power
from .symbolic import variable_of, with_real_roots

JUMPS = sympy.sign, sympy.Heaviside, sympy.DiracDelta  # in the derivatives of abs, min and max


class Equation(NamedTuple):
    left: Expr
    right: Expr


def substitute(parts: list[Expr], expression: Expr, *values: Equation) -> Expr:
    """subs(f, x=4) or subs(f, x=4, y=5)."""
    if not values or not all(isinstance(v, Equation) and v.left.is_Symbol for v in values):
        raise MathError("wrong arguments")
    return [_at(part, dict(values)) for part in (*parts, checked(expression))][-1]


def _at(expression: Expr, values: dict[Expr, Expr]) -> Expr:
    if (value := _filled(expression, values)).has(sympy.Dummy):
        raise MathError("undefined")  # as the slope of abs(x) is at 0, and that of x*abs(x) is not
    return value


def _filled(expression: Expr, values: dict[Expr, Expr]) -> Expr:
    """SymPy's own `subs` would take complex roots, and powers of any size."""
    if not expression.free_symbols or expression.is_Symbol:
        return values.get(expression, expression)
    arguments = [_filled(argument, values) for argument in expression.args]
    if isinstance(expression, JUMPS) and arguments[0] == 0:
        return sympy.Dummy()  # it could be anything
    return power(*arguments) if expression.is_Pow else checked(expression.func(*arguments))


def solve(parts: list[Expr], equation: Equation | Expr, variable: Expr | None = None) -> list[Expr]:
    """solve(f=g) or solve(f), with or without the variable."""
    zero = equation.left - equation.right if isinstance(equation, Equation) else equation
    variable = variable_of(expandable(checked(zero)), variable)
    if any(wave.has(variable) for wave in zero.atoms(sympy.sin, sympy.cos, sympy.tan)):
        raise MathError("periodic")  # SymPy would give the roots of one period as if they were all
    roots = sympy.solve(with_real_roots(zero), variable, simplify=not zero.is_polynomial())
    if any(root.has(sympy.I, sympy.CRootOf, sympy.LambertW) for root in roots):
        raise MathError("no closed form")
    if roots := [root for root in roots if _defined(parts, {variable: root})]:
        return roots
    if zero.simplify() == 0:
        raise MathError(f"true for any {variable}")
    in_a_range = sympy.expand_log(zero, force=True) == 0  # as log(x^2) = 2log(x) is, above 0
    raise MathError("no single solution" if in_a_range else "no solution")


def _defined(parts: list[Expr], values: dict[Expr, Expr]) -> bool:
    try:
        for part in parts:
            _at(part, values)
    except MathError as error:
        if str(error) == "too large":  # which does not make it any less a root
            raise
        return False
    return True
