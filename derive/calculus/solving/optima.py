"""`argmin` and `argmax` in closed form."""

from contextlib import suppress
from dataclasses import replace

from derive.calculus.expressions.written import rewrite
from derive.calculus.solving.multipliers import constrained
from derive.calculus.solving.problem import Problem
from derive.calculus.solving.solution import Solution
from derive.calculus.solving.stationary import unconstrained
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import DeriveError

OPTIMA = ("argmin", "argmax")


def optimum(term: Term, context: Context) -> Solution:
    """Every point where it is reached. What had to be assumed is in the notes, and in the result's context."""
    problem = Problem(term, context)
    return constrained(problem) if problem.constraints else unconstrained(problem)


def with_optima(terms: tuple[Term, ...], context: Context) -> tuple[tuple[Term, ...], Context]:
    """Each `argmin` and `argmax`, in the terms and in the definitions, by its closed form.

    One is left as it is if it has several, or if that needs more assumptions or a name of its own.
    """

    def closed(node: Term, any_will_do: bool) -> Term | None:
        with suppress(DeriveError):
            found = optimum(node, context)
            is_plain = set(found.context.facts) <= set(context.facts) and context.reach(found.result) <= context.reach(
                node
            ) | sizes(node)
            return found.result if is_plain and (any_will_do or not found.others) else None
        return None

    def sizes(node: Term) -> set[str]:
        return {
            name.name
            for formula in context.formulas(node)
            for part in formula.walk()
            for size in part.shape
            for name in size.free
        }

    def solved(node: Term) -> Term | None:
        if node.op == "at" and (best := node.args[2]).op in OPTIMA:  # a least or greatest value
            return node.with_args((*node.args[:2], closed(best, best.args[:2] == node.args[:2]) or best))
        return closed(node, False) if node.op in OPTIMA else None

    def put_in(term: Term) -> Term:
        return rewrite(term, solved) if any(node.op in OPTIMA for node in term.walk()) else term

    definitions = {
        name: tuple(own if (body := put_in(own.body)) is own.body else replace(own, body=body) for own in members)
        for name, members in context.definitions.items()
    }
    changed = context if definitions == context.definitions else replace(context, definitions=definitions)
    return tuple(map(put_in, terms)), changed
