"""Finding the bodies of the author's definitions in a normal term, so that their names can stand for them."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

from derive.algebra.arithmetic import is_negative
from derive.algebra.indices import solve_for
from derive.algebra.size import size
from derive.algebra.state import Normaliser, as_power
from derive.core import build
from derive.core.context import Definition
from derive.core.entries import tabulated
from derive.core.term import HALF, Term

MAX_INSTANCES = 24  # of one definition that are tried on one term
PARTS = frozenset({"entry", "row", "column"})


class Folds:
    """`names` are the defined names that may be brought in."""

    def __init__(self, normal: Normaliser, names: Collection[str]) -> None:
        self.normal = normal
        self.names = names
        self.whole: Term | None = None  # a term that its own name would not simplify

    @cached_property
    def definitions(self) -> list[Definition]:
        """With their bodies in normal form. An array that is given entry by entry defines its entries too."""
        found = []
        for name in self.names:
            for own in self.normal.context.definitions.get(name, ()):
                if own.opaque or own.parameters or not own.body.args:
                    continue
                found.append(Definition(own.target, self.normal(own.body), own.patterns))
                body, axes = tabulated(own.body)
                if axes and body.is_scalar:
                    indices = [index for index, _ in axes]
                    cell = build.entry(own.target, *indices)
                    found.append(Definition(cell, self.normal(body), own.patterns.union(indices)))
        return found

    @cached_property
    def exact(self) -> dict[Term, Term]:
        """From a body to its name."""
        return {d.body: d.target for d in self.definitions if size(d.target) < size(d.body) and not d.patterns}

    @cached_property
    def _families(self) -> dict[tuple[str, int], list[Definition]]:
        """The definitions that hold at any index, by what a term must have in common with them to match."""
        found: dict[tuple[str, int], list[Definition]] = {}
        for definition in self.definitions:
            if definition.patterns and size(definition.target) < size(definition.body):
                found.setdefault((definition.body.op, size(definition.body)), []).append(definition)
        return found

    @cached_property
    def _quotients(self) -> dict[tuple[str, int], list[Definition]]:
        """Scalars such as a share of a sum, by what their denominators look like."""
        found: dict[tuple[str, int], list[Definition]] = {}
        for definition in self.definitions:
            if definition.body.op == "mul" and definition.body.is_scalar:
                for base, order in map(as_power, definition.body.args):
                    if is_negative(order) and size(base) > size(definition.target):
                        found.setdefault((base.op, size(base)), []).append(definition)
        return found

    def __call__(self, term: Term) -> Term | None:
        """The term with a name for its whole, for the root of which it is a power, or for some of its factors."""
        if term == self.whole:
            return None
        if term in self.exact:
            return self.exact[term]
        for name, body in self._instances(self._families.get((term.op, size(term)), ()), term):
            if body == term:
                return name
        if term.op == "pow" and term.args[1].op == "num" and term.args[1].value.denominator == 2:
            for order in (HALF, build.neg(HALF)):
                if root := self.exact.get(build.power(term.args[0], order)):
                    return self.normal(build.power(root, build.div(term.args[1], order)))
        for base, _ in map(as_power, term.args) if term.op == "mul" and self._quotients else ():
            for name, body in self._instances(self._quotients.get((base.op, size(base)), ()), term):
                if body.op == "mul" and set(body.args) <= set(term.args):
                    return self.normal(build.mul(name, *(factor for factor in term.args if factor not in body.args)))
        return None

    def _instances(self, definitions: Collection[Definition], term: Term) -> Iterator[tuple[Term, Term]]:
        for definition in definitions:
            for values in self.choices(definition, definition.body, term):
                yield (
                    build.substitute(definition.target, values),
                    self.normal(build.substitute(definition.body, values)),
                )

    def choices(self, definition: Definition, part: Term, term: Term) -> Iterator[dict[Term, Term]]:
        """The indices at which a part of a definition may stand in the term."""
        for values in islice(_matches(_indexed(part), _indexed(term), definition.patterns, {}), MAX_INSTANCES):
            if not all(index.free <= term.free for index in values.values()):
                continue
            # A member may have a definition of its own, and the start of a recurrence has none.
            whole = definition.target.args[0] if definition.target.op == "entry" else definition.target
            found = self.normal.context.lookup(build.substitute(whole, values))
            if found and found[0].target == whole and not any(i.op == "num" and i.value < 1 for i in values.values()):
                yield values


Indexed = list[tuple[object, tuple[Term, ...]]]  # what is indexed, and by what


def _indexed(term: Term) -> Indexed:
    return [
        ((node.op, node.args[0].data), node.args[1:]) if node.op in PARTS else (node.name, node.args)
        for node in term.walk()
        if node.op in PARTS or (node.op == "sym" and node.args)
    ]


def _matches(
    wanted: Indexed, present: Indexed, patterns: frozenset[Term], values: dict[Term, Term]
) -> Iterator[dict[Term, Term]]:
    missing = patterns - values.keys()
    if not missing:
        yield values
        return
    head, indices = max(wanted, key=lambda own: sum(not missing.isdisjoint(i.free) for i in own[1]), default=(0, ()))
    for others in dict.fromkeys(own for other, own in present if other == head and len(own) == len(indices)):
        found = {
            name: value
            for index, other in zip(indices, others, strict=True)
            for name in missing & index.free
            if (value := other if index == name else solve_for(name, index, other)) is not None
        }
        if found:
            yield from _matches(wanted, present, patterns, values | found)
