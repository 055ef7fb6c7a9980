"""Indices: where they lie, what they must be for another to have a value, and what they are called."""

from collections.abc import Container, Iterable, Mapping
from fractions import Fraction

from derive.core import build
from derive.core.term import BINDERS, ONE, TWO, ZERO, Term

Bounds = Mapping[Term, tuple[Term, Term]]  # the least and the greatest value of each index
Ends = Mapping[Term, Container[Term]]  # the upper limits that each index has had

# A sum that runs up to one of these stops short of the end of what it indexes.
INDEX_NAMES = frozenset("ijlrst")
USUAL = "ijk"  # these read as indices, whatever else a document uses them for
LETTERS = "ijklsrtuv"


def linear(term: Term) -> dict[Term, Fraction]:
    """The coefficient of each part of a sum, with numerals multiplied out. That of ONE is the constant."""
    if term.op == "num":
        return {ONE: term.value} if term.value else {}
    if term.op == "mul" and term.args[0].op == "num":
        return {part: term.args[0].value * own for part, own in linear(build.mul(*term.args[1:])).items()}
    if term.op != "add":
        return {term: Fraction(1)}
    found: dict[Term, Fraction] = {}
    for part, own in (item for arg in term.args for item in linear(arg).items()):
        found[part] = found.get(part, 0) + own
    return {part: own for part, own in found.items() if own}


def collected(term: Term) -> Term:
    """An index with like parts collected, and its constant last."""
    parts = sorted(linear(term).items(), key=lambda item: item[0] == ONE)
    return build.add(*(build.mul(build.num(own), part) for part, own in parts))


def gap(first: Term, second: Term) -> int | None:
    """`first - second`, for two indices that differ by a number."""
    if first.op == second.op == "num":
        return int(first.value - second.value)
    difference = linear(build.sub(first, second))
    return int(difference.get(ONE, 0)) if difference.keys() <= {ONE} else None


def solve_for(index: Term, expression: Term, value: Term) -> Term | None:
    """The index at which `expression`, which is plus or minus the index and other terms, has that value."""
    parts = linear(expression)
    sign = parts.pop(index, 0)
    if sign not in (1, -1) or any(index in part.free for part in (*parts, value)):
        return None
    return collected(
        build.mul(build.num(sign), build.add(value, build.mul(build.num(sign), index), build.neg(expression)))
    )


def _least(term: Term, bounds: Bounds) -> Term:
    for index, (low, high) in bounds.items():
        if own := linear(term).get(index):
            term = build.substitute(term, {index: low if own > 0 else high})
    return collected(term)


def within(value: Term, low: Term, high: Term, bounds: Bounds | None = None, seen: Ends | None = None) -> Term:
    """The mask of `low ≤ value ≤ high`. With no `bounds`, a lone index or a numeral is a place in what it indexes.

    That does not hold of a range that stops short: at an index, at a difference of sizes, or at another end than
    the value was `seen` to run to.
    """
    seen = seen or {}
    shift = linear(value).get(ONE, 0)
    name = collected(build.sub(value, build.num(shift)))
    if name.op == "sym":
        value, low, high = name, *(collected(build.sub(end, build.num(shift))) for end in (low, high))
    is_placed = bounds is None and name.op in ("sym", "num", "entry", "argmaxover", "argminover")
    presumed = (
        is_placed and name != ZERO and low.op == "num" and low.value <= 1,
        is_placed
        and (name == ZERO or (shift <= 0 if high.op == "num" else linear(high).get(ONE, 0) >= 0))
        and not any(own.name in INDEX_NAMES or own in seen for own in high.free)
        and min(linear(high).values(), default=0) >= 0
        and (shift != 0 or high in seen.get(name, (high,))),
    )
    conditions = []
    for smaller, larger, is_presumed in zip((low, value), (value, high), presumed, strict=True):
        if (room := gap(larger, smaller)) is not None and room < 0:
            return ZERO
        least = _least(build.sub(larger, smaller), bounds or {})
        if not (is_presumed or (least.op == "num" and least.value >= 0)):
            conditions.append(_at_most(smaller, larger, value if name.op == "sym" else None))
    return build.indicator(build.logic("and", *conditions)) if conditions else ONE


def _at_most(smaller: Term, larger: Term, index: Term | None) -> Term:
    """`i ≤ n - 1` is written `i < n`, and `2 ≤ i` is `1 < i`."""
    if smaller == index and linear(larger).get(ONE) == -1:
        return build.rel(smaller, "<", collected(build.add(larger, ONE)))
    return build.rel(ONE, "<", larger) if larger == index and smaller == TWO else build.rel(smaller, r"\le", larger)


def names_beside(*terms: Term) -> set[str]:
    """What is free in those terms or in any of their sizes, and so is no name for an index near them."""
    sizes = {size for term in terms for node in term.walk() if not node.is_scalar for size in node.shape}
    counts = {name for size in sizes for name in size.free if all(name not in own.args for own in size.free)}
    return {name.name for name in counts.union(*(term.free for term in terms))}


def renamed(binder: Term, name: Term) -> Term:
    return binder.with_args((build.substitute(binder.args[0], {binder.args[1]: name}), name, *binder.args[2:]))


def plainly_indexed(term: Term, reserved: Iterable[Term], taken: frozenset[str]) -> Term:
    """With no index inside another of its name, and none with a prime while a letter is free."""
    if term.ops.isdisjoint(BINDERS):
        return term

    def visit(node: Term, busy: frozenset[str]) -> Term:
        if node.op not in BINDERS:
            return node.with_args(tuple(visit(arg, busy) for arg in node.args))
        index = node.args[1]
        is_ours = index.name not in taken and index.name.endswith("'")
        if node.op not in ("average", "masses", "total") and (index.name in busy or is_ours):
            inner = {own.args[1].name for own in node.args[0].walk() if own.op in BINDERS}
            spellings = [*(letter for letter in LETTERS if letter not in inner | (taken - set(USUAL))), index.name]
            spellings += (index.name + "'" * primes for primes in range(1, len(busy) + 2))
            node = renamed(node, build.sym(next(name for name in spellings if name not in busy)))
        body, index, *rest = node.args
        return node.with_args((visit(body, busy | {index.name}), index, *(visit(arg, busy) for arg in rest)))

    return visit(term, frozenset(names_beside(term, *reserved)))
