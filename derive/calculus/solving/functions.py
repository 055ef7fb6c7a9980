"""An optimum over a function or a density, as one over the list of its values."""

from collections.abc import Callable
from dataclasses import replace

from derive.calculus.derivation import Step
from derive.calculus.expressions.written import with_definitions
from derive.calculus.solving.solution import Solution
from derive.core import build
from derive.core.context import Context, Definition
from derive.core.operators import apply
from derive.core.term import ONE, ZERO, Term
from derive.errors import UnsupportedError

FUNCTIONS = ("density", "entrywise", "call")
_COUNT = build.sym("the number of values")


def over_its_values(term: Term, context: Context, optimum: Callable[[Term, Context], Solution]) -> Solution:
    """A density must also sum to 1."""
    body, function, *constraints = term.args
    lists = _Lists(function)
    variable = lists.member(function, lists.value)
    if function.op == "density":
        constraints = list(dict.fromkeys([build.rel(build.total_over(function, lists.value), "=", ONE), *constraints]))
    parts = [lists.listed(with_definitions(part, context)) for part in (body, *constraints)]
    positive = (
        build.rel(ZERO, "<", own) for own, node in lists.nodes.items() if node.op == "density" and own != variable
    )
    listed = Term(term.op, (parts[0], variable, *dict.fromkeys(parts[1:])), None, term.shape)
    found = optimum(listed, context.assuming(*positive))

    def restored(step: Step) -> Step:
        left = term if step.left == listed else lists.restored(step.left)
        return replace(step, left=left, right=lists.restored(step.right))

    steps = tuple(map(restored, found.steps))
    named = context.extended(Definition(step.left, step.right) for step in steps if step.defines)
    others = tuple(map(lists.restored, found.others))
    return replace(found, subject=term, result=lists.restored(found.result), others=others, steps=steps, context=named)


class _Lists:
    """Each function of the value that is summed over becomes a family, with that value as its index."""

    def __init__(self, function: Term) -> None:
        slots = function.data if function.op == "density" else None
        self.value = function.args[-len(slots.given) - 1] if slots else function.arguments[0]
        if self.value.op != "sym" or not self.value.is_scalar or (slots and len(slots.over) != 1):
            raise UnsupportedError("an optimum over a function is found for a function of one scalar name")
        self.nodes: dict[Term, Term] = {}  # each family's member at `value`, and what it stands for

    def member(self, node: Term, value: Term) -> Term:
        general = build.substitute(node, {value: self.value})
        known = next((own for own, other in self.nodes.items() if other == general), None)
        known = known or build.sym(f"function {len(self.nodes)}_{{#}}", self.value)
        self.nodes[known] = general
        return known.with_args((value,))

    def listed(self, term: Term, running: Term | None = None) -> Term:
        if term.op == "divergence" and term.args[0].op == term.args[1].op == "masses":
            first, second = (build.substitute(own.args[0], {own.args[1]: self.value}) for own in term.args)
            return self.listed(build.total_over(build.mul(first, apply("log", build.div(first, second))), self.value))
        if term.op == "average" and term.args[2].op == "masses":
            body, name, (mass, own) = *term.args[:2], term.args[2].args
            return self.listed(build.total_over(build.mul(build.substitute(mass, {own: name}), body), name))
        if term.op in ("total", "sum") and running is None:
            return build.over("sum", self.listed(term.args[0], term.args[1]), term.args[1], ONE, _COUNT)
        if term.op in FUNCTIONS and running in term.free:
            return self.member(term, running)
        return term.with_args(tuple(self.listed(arg, running) for arg in term.args))

    def restored(self, term: Term) -> Term:
        if term.op == "sym" and (node := self.nodes.get(term.with_args((self.value,) * len(term.args)))):
            return build.substitute(node, {self.value: term.args[0]})
        args = tuple(map(self.restored, term.args))
        if term.op == "sum" and term.args[3] == _COUNT:
            return build.total_over(*args[:2])
        return term.with_args(args)
