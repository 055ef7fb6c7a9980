"""A limit, by SymPy, and only where it is the same for every value that the facts leave the other names."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import sympy

from derive.algebra.bridge import Expr, ScalarBridge
from derive.algebra.normal.decide import decide
from derive.core.context import Context
from derive.core.term import MINUS_ONE, ONE, ZERO, Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import to_latex

MAX_PARAMETERS = 2  # whose ranges are gone through, case by case


def is_settled(value: Expr) -> bool:
    """SymPy hides a distinction of cases in such forms as exp(∞ sign(log r))."""
    return not value.has(sympy.oo, -sympy.oo, sympy.Limit, sympy.I) or value in (sympy.oo, -sympy.oo)


def limit_of(node: Term, bridge: ScalarBridge, context: Context) -> Expr:
    body, name, point = map(bridge.to_sympy, node.args)
    side = node.data or ("+-" if point.is_finite else "+")
    parameters = sorted(body.free_symbols - {name} - point.free_symbols, key=str)
    value = _limit(body, name, point, side)
    if value is None and 0 < len(parameters) <= MAX_PARAMETERS:
        found = []
        for case in product(*(_cases(bridge.from_sympy(own), context) for own in parameters)):
            values = {own: expr for own, (expr, _) in zip(parameters, case, strict=True)}
            back = {
                u: inverse(own)
                for own, (expr, inverse) in zip(parameters, case, strict=True)
                for u in expr.free_symbols
            }
            limit = _limit(body.subs(values), name, point, side)
            if limit is None:
                raise _depends(parameters, bridge)
            found.append(
                (sympy.simplify(limit.subs(back)), {own: expr for own, expr in values.items() if expr.is_number})
            )
        value = min(found, key=lambda pair: len(pair[1]))[0]
        if any(value.subs(numbers) != own for own, numbers in found):
            raise _depends(parameters, bridge)
    elif value is not None and not point.is_finite:  # SymPy takes a coefficient not to be zero
        for own in (own for own in parameters if not decide(bridge.from_sympy(own), r"\ne", ZERO, context)):
            if value.subs(own, 0).is_finite and _limit(body.subs(own, 0), name, point, side) not in (
                value.subs(own, 0),
                sympy.nan,
            ):
                raise _depends([own], bridge)
    if value is None:
        raise NotImplementedError
    if value is sympy.nan:
        raise UnsupportedError("this limit does not exist: the values do not settle, or differ between the two sides")
    return value


def _depends(parameters: list[Expr], bridge: ScalarBridge) -> UnsupportedError:
    names = [to_latex(bridge.from_sympy(own)) for own in parameters]
    listed = " and ".join(f"${name}$" for name in names)
    return UnsupportedError(f"this limit depends on the value of {listed}; give a range, such as $0 < {names[0]} < 1$")


def _limit(expr: Expr, name: Expr, point: Expr, side: str) -> Expr | None:
    """NaN if there is none, and None if SymPy cannot tell."""
    sign = sympy.Dummy(positive=True)  # of a power of a negative number, which alternates
    expr = expr.replace(
        lambda part: part.is_Pow and part.base.is_negative and part.exp.has(name),
        lambda part: sign * (-part.base) ** part.exp,
    )
    try:
        zeros = (part for part in expr.atoms(sympy.Pow) if part.base.is_zero)
        expr = expr.subs({part: 0 for part in zeros if sympy.limit(part.exp, name, point, side).is_extended_positive})
        value = sympy.limit(expr, name, point, side)
    except ValueError:  # the two sides differ
        return sympy.nan
    except (NotImplementedError, TypeError):
        return None
    if (
        value is sympy.zoo
        or isinstance(value, sympy.AccumBounds)
        or value.has(sign)
        or (expr.has(sign) and value.is_infinite)
    ):
        return sympy.nan
    return value if is_settled(value) else None


def _cases(name: Term, context: Context) -> Iterator[tuple[Any, Any]]:
    """The line, cut at -1, 0 and 1: each part that the facts allow as a formula in a positive u, and u from that."""
    u = sympy.Dummy("u", positive=True)
    parts = (
        (None, MINUS_ONE, -1 - u, lambda r: -1 - r),
        (MINUS_ONE, ZERO, -1 / (1 + u), lambda r: -1 / r - 1),
        (ZERO, ONE, 1 / (1 + u), lambda r: 1 / r - 1),
        (ONE, None, 1 + u, lambda r: r - 1),
    )
    for low, high, expr, inverse in parts:
        if not ((low and decide(name, r"\le", low, context)) or (high and decide(high, r"\le", name, context))):
            yield expr, inverse
        if high and not decide(name, r"\ne", high, context):
            yield sympy.Integer(int(high.value)), inverse
