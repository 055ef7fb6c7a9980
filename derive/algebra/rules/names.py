"""Finding the bodies of the author's definitions in a normal term, so that their names can stand for them."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import product

from derive.algebra.rules.arithmetic import is_negative
from derive.algebra.size import size
from derive.algebra.state import Normaliser, as_power
from derive.core import build
from derive.core.context import Definition
from derive.core.term import HALF, Term

MAX_PATTERNS = 2
INDEXED = frozenset({"sym", "entry", "row", "column"})


class Folds:
    """`names` are the defined names that may be brought in."""

    def __init__(self, normal: Normaliser, names: Collection[str]) -> None:
        self.normal = normal
        self.names = names
        self.whole: Term | None = None  # a term that its own name would not simplify

    @cached_property
    def definitions(self) -> list[Definition]:
        """With their bodies in normal form."""
        return [
            Definition(definition.target, self.normal(definition.body), definition.patterns)
            for name in self.names
            for definition in self.normal.context.definitions.get(name, ())
            if not (definition.opaque or definition.parameters) and definition.body.args
        ]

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
        if term.op == "pow" and term.args[1].op == "num" and term.args[1].data.denominator == 2:
            for order in (HALF, build.neg(HALF)):
                if root := self.exact.get(build.power(term.args[0], order)):
                    return self.normal(build.power(root, build.div(term.args[1], order)))
        for base, _ in map(as_power, term.args) if term.op == "mul" and self._quotients else ():
            for name, body in self._instances(self._quotients.get((base.op, size(base)), ()), term):
                if body.op == "mul" and set(body.args) <= set(term.args):
                    return self.normal(build.mul(name, *(factor for factor in term.args if factor not in body.args)))
        return None

    def _instances(self, definitions: Collection[Definition], term: Term) -> Iterator[tuple[Term, Term]]:
        """Each definition's name and body, at each choice of the indices that stand in the term."""
        if not definitions:
            return
        places = (node.args if node.op == "sym" else node.args[1:] for node in term.walk() if node.op in INDEXED)
        indices = list(dict.fromkeys(index for own in places for index in own if index.free <= term.free))
        for definition in definitions:
            patterns = sorted(definition.patterns, key=repr)
            for chosen in product(indices, repeat=len(patterns)) if len(patterns) <= MAX_PATTERNS else ():
                values = dict(zip(patterns, chosen, strict=True))
                name = build.substitute(definition.target, values)
                # A member may have a definition of its own, and the start of a recurrence has none.
                found = self.normal.context.lookup(name)
                if (
                    found
                    and found[0].target == definition.target
                    and not any(i.op == "num" and i.data < 1 for i in chosen)
                ):
                    yield name, self.normal(build.substitute(definition.body, values))
