"""Small whole numbers for the dimensions, counts and indices of a formula."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

from derive.core import build
from derive.core.context import Context, Definition
from derive.core.term import Term
from derive.errors import UnsupportedError

LARGEST_SIZE = 4
OVER_A_RANGE = ("sum", "prod", "maxover", "minover", "stack")


def _places(node: Term) -> tuple[Term, ...]:
    if node.op in ("sym", "call", "entrywise", "density"):
        return node.indices
    return node.args[1:] if node.op in ("entry", "row", "column") else ()


def _names(count: Term) -> Iterator[str]:
    if count.op == "sym":
        yield count.name
    else:
        yield from (name for arg in count.args[: 1 if count.op == "entry" else None] for name in _names(arg))


class Sizes:
    """The first dimension is `first`, and other sizes are 2. Free indices are 1, and with `apart` the second is 2.

    `doubt` is set once the small case may differ from the general one.
    """

    def __init__(self, terms: Sequence[Term], context: Context, first: int = 3, apart: bool = False) -> None:
        nodes = [node for formula in context.formulas(*terms) for node in formula.walk()]
        ends = (end for node in nodes if node.op in OVER_A_RANGE for end in node.args[2:])
        shapes = [name for node in nodes for size in node.shape for name in _names(size)]
        self.counts = {*shapes, *(name for end in ends for name in _names(end))}
        self.indices = {name for node in nodes for place in _places(node) for name in _names(place)} - self.counts
        self.chosen: dict[Term, int] = {}
        self.doubt = ""
        self.has_outcomes = False  # a name that is summed over takes two values
        tallest = [name for node in nodes if node.op == "sym" and node.is_matrix for name in _names(node.rows)]
        plain = [name for name in (*tallest, *shapes) if "#" not in name]
        entries = (place for term in terms[:1] for node in term.walk() if node.op == "entry" for place in node.args[1:])
        free = list(dict.fromkeys(place.name for place in entries if place.op == "sym" and place in terms[0].free))
        self.has_two_indices = len(free) > 1
        self._wanted = dict.fromkeys(plain[:1], first) | dict.fromkeys(free[1:2] if apart else (), 2)
        self.context = context
        self.context = replace(
            context, definitions={name: tuple(map(self._at_numbers, own)) for name, own in context.definitions.items()}
        )

    def _at_numbers(self, definition: Definition) -> Definition:
        """The definition of a last member, `a^{[L]}`, must be found at the number that L is."""
        fixed = {
            index: self.numeral(index)
            for index in definition.indices
            if index.free and not index.free & definition.patterns
        }
        return replace(
            definition, target=definition.target.with_args(tuple(fixed.get(arg, arg) for arg in definition.target.args))
        )

    def is_whole(self, name: Term) -> bool:
        return name.name in self.counts or name.name in self.indices

    def picks(self, name: Term, within: Term) -> bool:
        """Whether the name is an index there, or an end of a range."""
        nodes = (node for formula in self.context.formulas(within) for node in formula.walk())
        return any(
            name in place.free
            for node in nodes
            for place in (node.args[2:] if node.op in OVER_A_RANGE else _places(node))
        )

    def numeral(self, term: Term) -> Term:
        return build.num(self.whole(term))

    def size(self, term: Term) -> int:
        """Of an axis, or the end of a range. A large one is made small."""
        if term.op == "num" and term.value > LARGEST_SIZE:
            self.doubt = "its sizes had to be made smaller"
            return 2
        return self.whole(term)

    def whole(self, term: Term) -> int:
        if term.op == "num" and term.value.denominator == 1:
            return int(term.value)
        if term.op in ("add", "mul", "min", "max"):
            values = list(map(self.whole, term.args))
            return {"add": sum, "mul": prod, "min": min, "max": max}[term.op](values)  # type: ignore[operator, no-any-return]
        if term.op == "entry" and term.args[0].op == "sym" and not self.context.lookup(term.args[0]):
            return 1 + sum(map(self.whole, term.args[1:])) % 2  # a label
        if term.op != "sym":
            raise UnsupportedError("an index or a size in it is no plain name")
        name = term.with_args(tuple(map(self.numeral, term.args)))
        if body := self.context.unfold(name):
            return self.size(body)
        usual = (
            2
            if name.name in self.counts
            else 1 + (sum(int(index.value) for index in name.args) + 1) % 2 * bool(name.args)
        )
        return self.chosen.setdefault(name, self._wanted.get(name.name, usual))
