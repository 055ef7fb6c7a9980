"""What goes in the place of a `?`."""

from derive.calculus.derivation import Derivation
from derive.calculus.expressions.working import work_out
from derive.calculus.gradient import gradient
from derive.calculus.solving.optima import minimise
from derive.calculus.updates import update
from derive.core.context import Context
from derive.core.term import Term


def fill(term: Term, context: Context, updated: Term | None = None) -> Derivation:
    """`term` is the left side of the hole. In an update rule it is the new value, which `updated` gets."""
    if term.op in ("argmin", "argmax"):
        return minimise(term, context)
    if updated is not None:
        return update(term, updated, context)
    if term.op == "diff":
        return gradient(term.args[0], term.args[1], context)
    return work_out(term, context)
