r"""A premise that relates a quantity to itself one step on, as `\|x_{t+1} - x^*\| \le \rho \|x_t - x^*\|` does.

It cannot be solved for the iterate, so the quantity becomes a family of its own, for which it can.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

from derive.core import build
from derive.core.context import Definition
from derive.core.term import BINDERS, ZERO, Term

ANY_STEP = build.sym("any step")
MAX_SPAN = 3  # steps in one quantity
SIZES = frozenset({"norm", "spectral", "abs"})
PARTS = frozenset({"entry", "row", "column"})
SEALED = frozenset({"sym", "diff", "at", "expect", "average"})  # a name in these is not just its value


@dataclass(frozen=True, slots=True)
class Quantity:
    name: str
    form: Term  # at ANY_STEP
    families: frozenset[str]

    def named(self, term: Term) -> Term:
        """With the quantity as a member of its family, at whatever step."""
        if term.op == self.form.op and (found := _at_any_step(term, self.families)) and found[0] == self.form:
            return build.sym(self.name, found[1])
        if self.form.op == "expect" and term == self.start.body.args[0]:  # the start is not random
            return self.start.target
        if not term.args or term.op in SEALED or (term.op in BINDERS and term.args[1] in self.form.free):
            return term
        return term.with_args(tuple(map(self.named, term.args)))

    @property
    def is_a_size(self) -> bool:
        return (self.form.args[0] if self.form.op == "pow" else self.form).op in SIZES

    @property
    def start(self) -> Definition:
        return Definition(build.sym(self.name, ZERO), build.substitute(self.form, {ANY_STEP: ZERO}))


def stepped_families(*terms: Term) -> frozenset[str]:
    """Those that they have both at some step and at the next."""
    steps: dict[str, set[Term]] = defaultdict(set)
    for member in (node for term in terms for node in term.walk() if node.op == "sym" and len(node.args) == 1):
        steps[member.data].add(member.args[0])
    return frozenset(
        name for name, own in steps.items() if any(step.free and build.add(step, build.num(1)) in own for step in own)
    )


def has_other_members(terms: Sequence[Term], fact: Term, among: Container[str] | None = None) -> bool:
    """Whether the terms have a family of the fact at another index, or sum over it; or more of an array than it has."""
    entries = {node for node in fact.walk() if node.op in PARTS and any(index.free for index in node.args[1:])}
    arrays = {name for entry in entries for name in entry.args[0].free if among is None or name.data in among}
    if arrays and any(_has_more_of(term, arrays, entries) for term in terms):
        return True
    families = {member.data for member in fact.free if any(index.free for index in member.args)}
    return any(
        node not in fact.free or not all(index.free <= term.free for index in node.args)
        for term in terms
        for node in term.walk()
        if node.op == "sym" and node.data in families and (among is None or node.data in among)
    )


def _has_more_of(term: Term, arrays: set[Term], entries: set[Term]) -> bool:
    if term in entries or arrays.isdisjoint(term.free):
        return False
    is_summed = term.op in BINDERS and any(term.args[1] in entry.args for entry in entries)
    return term in arrays or is_summed or any(_has_more_of(arg, arrays, entries) for arg in term.args)


def quantity_in(fact: Term, name: str) -> Quantity | None:
    """The one quantity through which a recursion has its iterates, if that is more than an iterate."""
    families = stepped_families(fact) if fact.op == "rel" else frozenset()
    found = [_at_any_step(part, families) for side in fact.args for part in _parts(side, families)]
    forms = {one and one[0] for one in found}
    form = forms.pop() if len(forms) == 1 else None
    return Quantity(name, form, families) if form and form.op != "sym" and form.is_scalar else None


def rate_of(fact: Term, quantity: Quantity) -> Term | None:
    """The factor by which a norm is said to shrink. It cannot be negative."""
    small, large = fact.args
    if not quantity.is_a_size or small.op != "sym" or large.op != "mul":
        return None
    return build.mul(*(factor for factor in large.args if factor.data != quantity.name))


def _parts(term: Term, families: frozenset[str]) -> Iterator[Term]:
    """What a sum of multiples is made of, where that has an iterate."""
    own = [arg for arg in term.args if _members(arg, families)]
    if term.op == "add" or (term.op == "mul" and len(own) == 1 and own[0].is_scalar):
        for arg in own:
            yield from _parts(arg, families)
    elif _members(term, families):
        yield term


def _members(term: Term, families: frozenset[str]) -> list[Term]:
    return [name for name in term.free if name.data in families and len(name.args) == 1]


def _at_any_step(term: Term, families: frozenset[str]) -> tuple[Term, Term] | None:
    """A term with its earliest step left open, and that step."""
    members = _members(term, families)
    for step in (member.args[0] for member in members):
        ahead = {member: _offset(member.args[0], step) for member in members}
        if all(by is not None for by in ahead.values()):
            moved = {one: one.with_args((build.add(ANY_STEP, build.num(by or 0)),)) for one, by in ahead.items()}
            form = build.substitute(term, moved)
            return (form, step) if form.free.isdisjoint(step.free) else None
    return None


def _offset(step: Term, origin: Term) -> int | None:
    return next((by for by in range(MAX_SPAN) if build.add(origin, build.num(by)) == step), None)
