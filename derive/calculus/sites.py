"""Where an adjoint is: at a node, inside some sums and means. And how it gets from there to a whole array or family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from derive.algebra.indices import gap, linear, solve_for, within
from derive.core import build
from derive.core.build import mul, substitute
from derive.core.context import names_in
from derive.core.term import ONE, Op, Term


@dataclass(frozen=True, slots=True)
class Range:
    """A sum, integral or mean that an adjoint has gone into. `args` are that node's, but for its body."""

    op: Op
    args: tuple[Term, ...]
    random: frozenset[str] = frozenset()  # what an `expect` binds
    outside: Term = ONE  # a factor that stays out of it, since it may be random itself

    def binds(self, term: Term) -> bool:
        return not self.random.isdisjoint(names_in(term)) if self.op == "expect" else self.args[0] in term.free

    def round(self, g: Term) -> Term:
        return mul(self.outside, Term(self.op, (g, *self.args), None, g.shape))

    def changed(self, values: dict[Term, Term]) -> "Range":
        args = tuple(substitute(arg, values) for arg in self.args)
        return Range(self.op, args, self.random, substitute(self.outside, values))


class Site(NamedTuple):
    """The adjoint is given once for each value of what the ranges bind. The innermost comes first."""

    node: Term
    ranges: tuple[Range, ...] = ()

    @property
    def indices(self) -> list[Term]:
        return [each.args[0] for each in reversed(self.ranges) if each.op == "sum"]


Flow = list[tuple[Site, Term]]


def summed(index: Term, low: Term, high: Term) -> Range:
    return Range("sum", (index, low, high))


def closed(site: Site, g: Term) -> tuple[Site, Term]:
    """Outside each range that the node does not vary in."""
    kept, passed = _split(site)
    return (Site(site.node, kept), all_round(g, passed)) if passed else (site, g)


def _split(site: Site) -> tuple[tuple[Range, ...], list[Range]]:
    kept: list[Range] = []
    passed: list[Range] = []
    for each in site.ranges:
        inner = (term for own in kept for term in (*own.args, own.outside))
        (kept if each.binds(site.node) or any(map(each.binds, inner)) else passed).append(each)
    return tuple(kept), passed


def all_round(g: Term, ranges: Iterable[Range]) -> Term:
    for each in ranges:
        g = each.round(g)
    return g


def at_place(
    g: Term, ranges: Sequence[Range], own: Sequence[Term], wanted: Sequence[Term], sizes: Sequence[Term] | None = None
) -> Term:
    """The part of an adjoint at the indices `own`, over all the ranges, that falls on the indices `wanted`."""
    ranges, own = list(ranges), list(own)
    bounds = None if sizes is None else {index: (ONE, size) for index, size in zip(wanted, sizes, strict=True)}
    for place, index in sorted(enumerate(wanted), key=lambda pair: len(own[pair[0]].free)):  # the plainest first
        if gap(own[place], index) == 0:
            continue
        solved = _solved(ranges, own[place], index, sizes[place] if sizes else ONE)
        if solved is None:
            g = mul(build.delta(index, own[place]), g)
            continue
        used, value = solved
        running = {each.args[0]: (each.args[1], each.args[2]) for each in ranges if each.op == "sum"}
        mask = within(value, used.args[1], used.args[2], None if bounds is None else running | bounds)
        change = {used.args[0]: value}
        g = mul(mask, substitute(g, change))
        own = [substitute(other, change) for other in own]
        ranges = _without(ranges, used, change)
    return all_round(g, ranges)


def _solved(ranges: list[Range], own: Term, wanted: Term, size: Term) -> tuple[Range, Term] | None:
    """Of `t + k - 1`, the index that runs along the axis goes, and the one that runs over the kernel stays."""
    sums = [each for each in reversed(ranges) if each.op == "sum" and each.args[0] in linear(own)]
    for each in sorted(sums, key=lambda each: size.free.isdisjoint(each.args[2].free)):
        if (value := solve_for(each.args[0], own, wanted)) is not None:
            return each, value
    return None


def _without(ranges: list[Range], used: Range, change: dict[Term, Term]) -> list[Range]:
    return [each.changed(change) for each in ranges if each is not used]


def scattered(site: Site, g: Term, spare: Sequence[Term]) -> tuple[Site, Term] | None:
    """From an entry, row or column that sums run over, to the whole array. `spare` has an index for each axis."""
    array, *indices = site.node.args
    sizes = array.shape if site.node.op == "entry" else (array.shape[site.node.op == "column"],)
    places = [(index, size) for index, size in zip(indices, sizes, strict=True) if size != ONE or array.is_tensor]
    kept, passed = _split(Site(array, site.ranges))
    running = {each.args[0]: each.args[1:] for each in passed if each.op == "sum"}
    # Basis vectors serve a vector better than masks do, and they serve a fixed place.
    runs = (
        not running.keys().isdisjoint(linear(index)) if array.is_matrix else running.get(index) == (ONE, size)
        for index, size in places
    )
    if not array.is_tensor and not any(runs):
        return None
    own, sizes = zip(*places, strict=True)
    wanted = spare[: len(own)]
    cell = at_place(g, passed, own, wanted, sizes)
    # The author's letters come back, where their sums are gone.
    gone = running.keys() - set(cell.walk())
    letters: dict[Term, Term] = {}
    for new, old in zip(wanted, own, strict=True):
        if own_letters := [part for part in linear(old) if part in gone and part not in letters.values()]:
            letters[new] = own_letters[0]
    cell = substitute(cell, letters)
    axes = [(letters.get(index, index), size) for index, size in zip(wanted, sizes, strict=True)]
    if site.node.op == "column":
        whole = build.transpose(build.stack(build.transpose(cell), *axes[0]))
    else:
        whole = build.tabulate(cell, *axes)
    return Site(array, kept), build.transpose(whole) if whole.shape != array.shape else whole
