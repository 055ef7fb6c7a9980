"""Shapes that nobody declared, inferred from use.

A name starts as its font suggests. Where use shows that it is an array, it is promoted and the statement is read again.
Sizes are unknowns that are solved as products and sums meet.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from derive.core import build
from derive.core.operators import OPERATORS
from derive.core.term import ONE, SCALAR, Shape, Term
from derive.meaning.names import is_bold, is_capital, is_greek, letter, stem_of

# Names that stay scalars when they are added to an array.
SMALL_CONSTANTS = frozenset({r"\epsilon", r"\lambda", r"\alpha", r"\eta", r"\tau", r"\Delta", "c", "m", "n", "N"})
ANY_INDEX = build.sym("any index")


class ReadAgain(Exception):
    """Something was learnt that changes how what came before is read."""


@dataclass
class Guesses:
    """What outlives one attempt at a statement."""

    ranks: dict[str, int] = field(default_factory=dict)  # 1 for a vector, 2 for a matrix
    fixed: dict[str, int] = field(default_factory=dict)  # ranks that the caller knows
    present: set[str] = field(default_factory=set)  # templates that stand in the statement or its definitions
    running: set[str] = field(default_factory=set)  # families met with a running index
    layered: set[str] = field(default_factory=set)  # those of them whose index counts layers
    functions: set[str] = field(default_factory=set)  # undefined templates that are applied to something
    intercepts: set[str] = field(default_factory=set)  # families whose member 0 is a number beside a vector
    activations: set[str] = field(default_factory=set)  # those of them that act entry by entry


def is_unknown(size: Term) -> bool:
    return size.op == "sym" and size.data.startswith("?")


class Shapes:
    def __init__(self, guesses: Guesses, body_of: Callable[[Term], Term | None]) -> None:
        self.guesses = guesses
        self.body_of = body_of
        self.solved: dict[Term, Term] = {}
        self.rules: dict[str, Term] = {}  # for each solved unknown with an index, its size at ANY_INDEX
        self.keys: dict[Term, str] = {}  # of each term whose shape is a guess
        self.unknowns: dict[Term, None] = {}
        self.vectors: frozenset[str] = frozenset()  # capitals that are not matrices
        self.frozen: frozenset[str] = frozenset()

    def unknown(self, key: str, index: Term | None = None) -> Term:
        """With an index, a size that may change from layer to layer."""
        name = "?" + key.replace("#", "")
        size = build.sym(name) if index is None else build.sym(name + "#", index)
        if size not in self.unknowns:
            self.unknowns[size] = None
            if size.data in self.rules:
                self.solved[size] = self._at_index(self.rules[size.data], size.args[0])
        return self.size(size)

    def _at_index(self, rule: Term, index: Term) -> Term:
        return self.settle(build.substitute(rule, {ANY_INDEX: index}))

    def settle(self, size: Term) -> Term:
        """A size that was made by substitution, with what is known of the unknowns in it."""
        return self.unknown(size.data[1:], size.args[0]) if is_unknown(size) and size.args else self.size(size)

    def size(self, size: Term) -> Term:
        return self.solved.get(size, size)

    def rank(self, key: str, default: int | None = None) -> int:
        if default is None:
            stem = stem_of(key)
            default = 1 + is_capital(stem) if is_bold(stem) else 0
        return self.guesses.fixed.get(key, self.guesses.ranks.get(key, default))

    def guess(self, key: str, default: int | None = None, index: Term | None = None) -> Shape:
        rank = self.rank(key, default)
        if not rank:
            return SCALAR
        return self.unknown(key + " rows", index), self.unknown(key + " cols", index) if rank == 2 else ONE

    def unify(self, first: Term, second: Term) -> bool:
        first, second = self.settle(first), self.settle(second)
        if first == second:
            return True
        if not is_unknown(first) or (is_unknown(second) and len(second.args) > len(first.args)):
            first, second = second, first
        if not is_unknown(first) or second == ONE or first in second.free:
            return False
        if not first.args:
            self._solve(first, second)
            return True
        self.rules[first.data] = self._rule(first, second)
        for size in [size for size in self.unknowns if size.data == first.data]:
            self._solve(size, self._at_index(self.rules[first.data], size.args[0]))
        return True

    def _rule(self, unknown: Term, size: Term) -> Term:
        """The size at any index, given the size at one."""
        if size.data == unknown.data:
            return self.unknown(unknown.data[1:] + " at every index")
        index = unknown.args[0]
        name = index.args[0] if index.op == "add" else index
        shift = [build.neg(part) for part in index.args[1:]] if index.op == "add" else []
        return build.substitute(size, {name: build.add(ANY_INDEX, *shift)})

    def _solve(self, unknown: Term, size: Term) -> None:
        self.solved = {old: size if new == unknown else new for old, new in self.solved.items()}
        self.solved[unknown] = size

    def resolve(self, term: Term) -> Term:
        if term.is_scalar or not any(map(is_unknown, term.shape)):
            return term if term.is_scalar or not term.args else build.substitute(term, self.solved)
        for size in term.shape:
            self.settle(size)
        return build.substitute(term, self.solved)

    def match(self, first: Term, second: Term) -> bool:
        """Make two terms of one shape, if their unknown sizes allow it."""
        if [size == ONE for size in first.shape] != [size == ONE for size in second.shape]:
            return False
        return self.unify(first.rows, second.rows) and self.unify(first.cols, second.cols)

    def square(self, term: Term) -> Term:
        self.unify(term.rows, term.cols)
        return self.resolve(term)

    def is_loose(self, term: Term) -> bool:
        return any(is_unknown(self.size(size)) for size in term.shape)

    def promote(self, term: Term, rank: int = 0, spare: frozenset[str] = frozenset()) -> None:
        """Read again with a guessed scalar made an array, if it can be. Rank 0 leaves that to each name's case."""
        keys = [key for key in self._carriers(term, spare) if key not in self.guesses.fixed]
        if not keys or self.frozen.intersection(keys):
            return
        for key in keys:
            self.guesses.ranks[key] = 1 if stem_of(key) in self.vectors else rank or 1 + is_capital(stem_of(key))
        raise ReadAgain

    def _carriers(self, term: Term, spare: frozenset[str]) -> list[str]:
        """The guessed names whose shape a scalar term would take on."""
        if not term.is_scalar:
            return []
        if key := self.keys.get(term):
            return [] if letter(stem_of(key)) in spare or self.rank(key, 0) else [key]
        if term.op == "mul":
            # Scalars are written on the left, and more often in Greek.
            found = [keys for factor in term.args if (keys := self._carriers(factor, spare | SMALL_CONSTANTS))]
            latin = [keys for keys in found if not is_greek(stem_of(keys[0]))]
            ends_in_product = len(found) > 1 and is_capital(stem_of(found[-2][0]))
            return (found if ends_in_product or not latin else latin)[-1] if found else []
        if term.op == "add":
            return [key for part in term.args for key in self._carriers(part, spare | SMALL_CONSTANTS)]
        if term.op in ("entrywise", "diff"):
            return self._carriers(term.args[-1], spare)
        if term.op in ("sum", "expect", "at", "softmax") or (term.op in OPERATORS and OPERATORS[term.op].entrywise):
            return self._carriers(term.args[0], spare)
        body = self.body_of(term)
        return self._carriers(body, spare) if body is not None else []

    def name_unknowns(self, taken: set[str], terms: Iterable[Term]) -> None:
        """Give each size that is still unknown a letter that is not in use."""
        if self.rules or any(size.args for size in self.unknowns):
            for size in [size for term in terms for node in term.walk() for size in node.shape]:
                self.settle(size)
        letters = (text + "'" * primes for primes in range(len(self.unknowns) + 2) for text in "nmdpqrsuv")
        spare = (text for text in letters if text not in taken)
        still_open = [size for size in self.unknowns if size not in self.solved]
        named = {name: build.sym(next(spare)) for name in dict.fromkeys(size.data for size in still_open)}
        sizes = {size: named[size.data] for size in still_open}
        self.solved = {old: build.substitute(new, sizes) for old, new in self.solved.items()} | sizes
