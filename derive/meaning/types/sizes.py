"""Sizes that nobody declared: unknowns, which are solved as products and sums meet."""

from collections.abc import Iterable

from derive.core import build
from derive.core.term import ONE, SCALAR, Shape, Term

ANY_INDEX = build.sym("any index")


def is_unknown(size: Term) -> bool:
    return size.op == "sym" and size.data.startswith("?")


class Sizes:
    def __init__(self) -> None:
        self.solved: dict[Term, Term] = {}
        self.rules: dict[str, Term] = {}  # for each solved unknown with an index, its size at ANY_INDEX
        self.unknowns: dict[Term, None] = {}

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

    def guess(self, key: str, rank: int, index: Term | None = None) -> Shape:
        if rank > 2:
            return tuple(self.unknown(f"{key} axis {axis}") for axis in range(rank))
        if not rank:
            return SCALAR
        return self.unknown(key + " rows", index), self.unknown(key + " cols", index) if rank == 2 else ONE

    def unify(self, first: Term, second: Term) -> bool:
        first, second = self.settle(first), self.settle(second)
        if first == second:
            return True
        if first.op == second.op in ("add", "mul") and len(first.args) == len(second.args):  # of blocks, or of a ⊗
            is_loose = any(map(is_unknown, (*first.args, *second.args)))
            return is_loose and all(map(self.unify, first.args, second.args))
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
        return all(map(self.unify, first.shape, second.shape))

    def square(self, term: Term) -> Term:
        self.unify(term.rows, term.cols)
        return self.resolve(term)

    def is_loose(self, term: Term) -> bool:
        return any(is_unknown(self.size(size)) for size in term.shape)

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
