"""What goes in the place of a `?`."""

from derive.calculus.derivation import Derivation
from derive.calculus.gradient import gradient
from derive.calculus.solving.equations import solve
from derive.calculus.solving.expressions import work_out
from derive.calculus.solving.functions import over_what_is_named
from derive.calculus.solving.optima import OPTIMA, optimum
from derive.calculus.solving.solution import Solution, answer_latex
from derive.calculus.solving.taylor import expansion
from derive.calculus.updates import update
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import UnsupportedError


def fill_hole(
    term: Term,
    context: Context,
    updated: Term | None = None,
    unknown: Term | None = None,
    relation: str = "=",
    order: int | None = None,
) -> Derivation:
    """`term` is the left side of the hole. In an update rule it is the new value, which `updated` gets.

    With `unknown`, it is an equation to solve for that. The answer may be a `Solution` with several values.
    """
    if unknown is not None:
        return solve(term, unknown, context)
    if relation != "=":
        return expansion(term, context, order)
    term = over_what_is_named(term, context)
    if term.op in OPTIMA:
        return optimum(term, context)
    if updated is not None:
        return update(term, updated, context)
    if term.op == "diff":
        return gradient(term.args[0], term.args[1], context)
    return work_out(term, context)


def fill(term: Term, context: Context, updated: Term | None = None) -> Derivation:
    """For a caller that goes on to use the result as a value."""
    found = fill_hole(term, context, updated)
    if isinstance(found, Solution) and found.others:
        raise UnsupportedError(f"this has several values, ${answer_latex(found)}$; choose one with a constraint")
    return found
