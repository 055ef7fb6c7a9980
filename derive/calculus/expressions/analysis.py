"""Integrals, limits and series of scalars, by SymPy, which is loaded only for a term that has one."""

from contextlib import suppress
from typing import Any

from derive.algebra.normal.decide import decide
from derive.calculus.expressions.written import rewrite
from derive.core import build
from derive.core.context import Context
from derive.core.entries import BY_ENTRY
from derive.core.term import ONE, ZERO, Term
from derive.errors import DeriveError, LimitError, UnsupportedError


def evaluated(term: Term, op: str, context: Context) -> Term:
    """Each `integral`, `limit` or `sum` of a known scalar formula, by its value. A sum that has none is kept."""

    def value_of(node: Term) -> Term | None:
        if node.op != op or not node.is_scalar:
            return None
        node = node.with_args((evaluated(node.args[0], op, context), *node.args[1:]))
        body, name = node.args[:2]
        if any(name in part.free and part != name and part.op not in BY_ENTRY - {"entrywise"} for part in body.walk()):
            return node
        found = _by_sympy(node, context)
        if found is None and op != "sum":
            raise UnsupportedError(f"no closed form was found for this {op}; it may need an assumption such as a > 0")
        return found or node

    return rewrite(term, value_of)


def _by_sympy(node: Term, context: Context) -> Term | None:
    import sympy

    from derive.algebra.bridge import ScalarBridge, bounded
    from derive.calculus.expressions.limits import is_settled, limit_of

    names = sorted((name for name in node.free if name.is_scalar), key=repr)
    bridge = ScalarBridge({name for name in names if decide(ZERO, "<", name, context)})
    body, name, *ends = map(bridge.to_sympy, node.args)
    try:
        with bounded():
            if node.op == "limit":
                value = limit_of(node, bridge, context)
            else:
                value = (sympy.integrate if node.op == "integral" else sympy.summation)(body, (name, *ends))
                value = value.replace(lambda part: part.is_Piecewise, lambda part: _first_case(part, bridge, context))
    except LimitError:
        if node.op != "sum":
            raise
        return None
    except (NotImplementedError, TypeError, ValueError, AttributeError, ArithmeticError, sympy.PolynomialError):
        return None
    with suppress(UnsupportedError):
        return bridge.from_sympy(value) if is_settled(value) else None
    return None


def _first_case(split: Any, bridge: Any, context: Context) -> Any:
    with suppress(DeriveError):
        if decide(build.indicator(bridge.from_sympy(split.args[0].cond)), "=", ONE, context):
            return split.args[0].expr
    return split
