"""Integrals, limits and series. Polynomials are integrated directly; SymPy is loaded only for the rest."""

from contextlib import suppress
from typing import Any

from derive.algebra.normal.decide import decide
from derive.calculus.expressions.exact import exact_forms
from derive.calculus.expressions.written import rewrite
from derive.core import build
from derive.core.context import Context
from derive.core.operators import OPERATORS
from derive.core.term import ZERO, Term
from derive.errors import DeriveError, LimitError, UnsupportedError

MAX_CALLS = 6_000_000
_SCALAR_ALGEBRA = frozenset({"add", "mul", "pow", "cases", "rel", "and", "or", "not", "indicator"})


def evaluated(term: Term, op: str, context: Context) -> Term:
    """Each `integral`, `limit` or `sum` of a known scalar formula, by its value. A sum that has none is kept."""

    def value_of(node: Term) -> Term | None:
        if node.op != op or not node.is_scalar:
            return None
        node = node.with_args((evaluated(node.args[0], op, context), *node.args[1:]))
        if not _is_formula(*node.args[:2]):
            return node
        found = (_polynomial_integral(node, context) if op == "integral" else None) or _by_sympy(node, context)
        if found is None and op != "sum":
            raise UnsupportedError(f"no closed form was found for this {op}; it may need an assumption such as a > 0")
        return found or node

    return rewrite(term, value_of)


def _is_formula(body: Term, name: Term) -> bool:
    """Whether the name is under nothing but scalar algebra."""
    return all(
        node == name or node.op in _SCALAR_ALGEBRA or (node.op in OPERATORS and OPERATORS[node.op].entrywise)
        for node in body.walk()
        if name in node.free
    )


def _polynomial_integral(integral: Term, context: Context) -> Term | None:
    return next((form for form in exact_forms(integral, context) if all(n.op != "integral" for n in form.walk())), None)


def _by_sympy(node: Term, context: Context) -> Term | None:
    import sympy

    from derive.algebra.bridge import ScalarBridge, bounded

    positive = {name for name in node.free if name.is_scalar and decide(ZERO, "<", name, context)}
    bridge = ScalarBridge(positive - {node.args[1]})
    body, name, *ends = map(bridge.to_sympy, node.args)
    try:
        with bounded():
            if node.op == "integral":
                value = sympy.integrate(body, (name, *ends))
            elif node.op == "sum":
                value = sympy.summation(body, (name, *ends))
            else:
                value = sympy.limit(body, name, ends[0], node.data or ("+-" if ends[0].is_finite else "+"))
                if value is sympy.zoo or isinstance(value, sympy.AccumBounds):
                    raise ValueError("it does not exist")
            return bridge.from_sympy(_chosen(value, bridge, context))
    except LimitError:
        if node.op != "sum":
            raise
    except ValueError as error:
        if "does not exist" in str(error):
            raise UnsupportedError(
                "this limit does not exist: the values do not settle, or differ between the two sides"
            ) from None
    except (DeriveError, NotImplementedError, TypeError, AttributeError, ArithmeticError, sympy.PolynomialError):
        pass
    return None


def _chosen(value: Any, bridge: Any, context: Context) -> Any:
    """With each of SymPy's case splits settled, where the assumptions show that its first case holds."""

    def first_case(split: Any) -> Any:
        with suppress(DeriveError):
            condition = bridge.from_sympy(split.args[0].cond)
            if decide(build.indicator(condition), "=", build.num(1), context):
                return split.args[0].expr
        return split

    return value.replace(lambda part: part.is_Piecewise, first_case)
