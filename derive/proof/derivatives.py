"""Our own derivative of a term, where the rules of calculus hold at every point."""

from collections.abc import Iterator
from dataclasses import replace

from derive.calculus.gradient import differentiate
from derive.core.context import Context, names_in
from derive.core.operators import OPERATORS
from derive.core.term import TWO, Term
from derive.errors import DeriveError

_JUMPS = frozenset(
    {"cases", "indicator", "floor", "ceil", "maxover", "minover", "argmaxover", "argminover"}
    | {"rank", "spectral", "nuclear", "pinv", "eigenvalues", "singular_values"}  # where values meet, or the rank drops
)


def smooth_derivative(term: Term, context: Context) -> Term | None:
    """None where there may be a kink: the rules pick one slope there, which need not be the whole's derivative."""
    body, variable = term.args
    parameters = {own.name for definitions in context.definitions.values() for d in definitions for own in d.parameters}
    moving = {*names_in(variable, top=True), *parameters}
    if any(not moving.isdisjoint(context.reach(node)) for root in context.formulas(body) for node in _kinks(root)):
        return None
    if not moving.isdisjoint(context.drawn_from(body)) or context.is_complex(term):
        return None  # these rest on facts
    try:
        # The facts are left to the normal form, which keeps account of those that it uses.
        return differentiate(term, replace(context, facts=()))
    except DeriveError:
        return None


def _kinks(root: Term) -> Iterator[Term]:
    for parent in (Term("add", (root,), None, root.shape), *root.walk()):
        for node in parent.args:
            # log|u| is smooth wherever it is defined, and |u|^2 everywhere.
            harmless = node.op == "abs" and (parent.op == "log" or (parent.op == "pow" and parent.args[1] == TWO))
            if _has_kink(node) and not harmless:
                yield node


def _has_kink(node: Term) -> bool:
    if node.op == "norm":
        return node.args[1].op != "num" or node.args[1].value <= 1
    return node.op in _JUMPS or (node.op in OPERATORS and OPERATORS[node.op].kink is not None)
