"""Sums and arrays in index form as whole-array code: each index is an axis, and a sum of products is an einsum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from string import ascii_letters
from typing import NamedTuple, Protocol

from derive.algebra.indices import collected, linear, renamed
from derive.algebra.state import factors, is_integer
from derive.core import build
from derive.core.context import Context
from derive.core.entries import BY_ENTRY
from derive.core.term import MINUS_ONE, ONE, ZERO, Term
from derive.render.code.cells import Stabiliser, any_entry, inside
from derive.render.code.forms import Forms
from derive.render.code.graph import ATOM, Node
from derive.render.code.names import plain_name

Bound = dict[str, Node]
REDUCTIONS = {
    "prod": ("{0:7}.prod(axis={1})", "{0:7}.prod(dim={1})"),
    "maxover": ("{0:7}.max(axis={1})", "{0:7}.amax(dim={1})"),
    "minover": ("{0:7}.min(axis={1})", "{0:7}.amin(dim={1})"),
    "argmaxover": ("{0:7}.argmax(axis={1})", "{0:7}.argmax(dim={1})"),
    "argminover": ("{0:7}.argmin(axis={1})", "{0:7}.argmin(dim={1})"),
}


class NeedsALoopError(Exception):
    """The terms cannot all be worked out at once, as those of a recurrence cannot."""


class Scalars(Protocol):
    def full(self, term: Term, bound: Bound) -> Node: ...


class Spread(NamedTuple):
    """The values of a scalar, with an axis for each of those indices."""

    node: Node
    axes: tuple[Term, ...] = ()


@dataclass(frozen=True)
class Scope:
    """The indices that are axes, outermost first, with their limits; and what the masks round a term ask of it."""

    ranges: tuple[tuple[Term, Term, Term], ...] = ()
    masks: tuple[Term, ...] = ()
    is_masked: bool = False

    @property
    def indices(self) -> list[Term]:
        return [index for index, _, _ in self.ranges]

    def limits(self, index: Term) -> tuple[Term, Term] | None:
        return next(((low, high) for own, low, high in self.ranges if own == index), None)

    def ordered(self, *parts: Spread) -> tuple[Term, ...]:
        return tuple(index for index in self.indices if any(index in part.axes for part in parts))

    def with_axes(self, axes: Sequence[build.Axis]) -> "Scope":
        return replace(self, ranges=(*self.ranges, *((index, ONE, count) for index, count in axes)))


class Axes:
    """`plain` writes what has no axis in it. `combine` writes an entrywise term from the nodes of its arguments."""

    def __init__(
        self, forms: Forms, context: Context, plain: Scalars, combine: Callable[[Term, list[Node]], Node], bound: Bound
    ) -> None:
        self.forms = forms
        self.context = context
        self.plain = plain
        self.combine = combine
        self.bound = bound
        self._stable = Stabiliser(context)
        self._done: dict[tuple[Term, Scope], Spread] = {}

    def whole(self, term: Term) -> Node:
        """Of a sum, a maximum or an array by entries."""
        cell, axes = any_entry(term)
        scope = Scope().with_axes(axes)
        return self._filled(self._spread(inside(cell) or cell, scope) if axes else self._fold(term, scope), scope)

    def _filled(self, part: Spread, scope: Scope) -> Node:
        node = self._aligned(part, scope.indices)
        if len(part.axes) == len(scope.ranges):
            return node
        sizes = [self._number(_length(low, high)) for _, low, high in scope.ranges]
        return self.forms.times(node, self.forms.call("ones", self.forms.shape(sizes)))

    def _aligned(self, part: Spread, axes: Sequence[Term]) -> Node:
        """Fit to be broadcast over those axes. A sign, a reciprocal or a mask stays outside, to join its neighbours."""
        forms, node = self.forms, part.node
        order = tuple(index for index in axes if index in part.axes)
        places = [":" if index in order else "None" for index in axes[axes.index(order[0]) :]] if order else []
        if order == part.axes and "None" not in places:
            return node
        if not node.name and (node.op in ("negative", "mask") or (node.op == "/" and node.args[0] is forms.one)):
            inner = self._aligned(Spread(node.args[-1], part.axes), axes)
            if node.op == "/":
                return forms.times(forms.one, inner, "/")
            return forms.negative(inner) if node.op == "negative" else forms.call("mask", inner)
        if order != part.axes:
            node = forms.transpose(node) if len(order) == 2 else self._einsum([part], order)
        return forms.node(f"{{0:{ATOM}}}[{', '.join(places)}]", node, op="aligned") if "None" in places else node

    def _einsum(self, parts: list[Spread], result: Sequence[Term]) -> Node:
        letters: dict[Term, str] = {}
        for index in dict.fromkeys(index for part in parts for index in part.axes):
            own = index.name[:1] if index.name[:1].isascii() and index.name[:1].isalpha() else ""
            letters[index] = next(letter for letter in own + "ijk" + ascii_letters if letter not in letters.values())
        *inputs, output = ("".join(map(letters.__getitem__, axes)) for axes in (*(part.axes for part in parts), result))
        return self.forms.einsum(f"{','.join(inputs)}->{output}", [part.node for part in parts])

    def _spread(self, term: Term, scope: Scope) -> Spread:
        if term.free.isdisjoint(scope.indices):
            return Spread(self.plain.full(term, self.bound))
        if (term, scope) not in self._done:
            self._done[term, scope] = self._varying(term, scope)
        return self._done[term, scope]

    def _varying(self, term: Term, scope: Scope) -> Spread:
        array = term.args[0] if term.op == "entry" else term
        if scope.limits(term):
            return Spread(self.forms.call("float", self._whole(term, scope).node), (term,))
        if term.op == "entry" and array.free.isdisjoint(scope.indices):
            return self._picked(self.plain.full(array, self.bound), _places(term), scope)
        if array.op == "sym":
            return self._member(term, array, scope)
        if term.op == "sum" or term.op in REDUCTIONS:
            return self._fold(term, scope)
        if (opened := inside(term)) is not None:
            return self._spread(self._stable(opened, True) if array.op == "softmax" else opened, scope)
        if term.op not in BY_ENTRY or term.op == "entrywise":
            raise NeedsALoopError
        scope = _masked(term, scope)
        write = self._whole if term.op == "rel" else self._spread
        parts = [write(arg, scope) for arg in term.args]
        axes = scope.ordered(*parts)
        nodes = [self._aligned(part, axes) for part in parts]
        if term.op == "mul" and self.bound:
            sizes = [self._number(_length(low, high)) for index, low, high in scope.ranges if index in axes]
            if guarded := self.forms.guarded(nodes, partial(self.combine, term), sizes):
                return Spread(guarded, axes)
        return Spread(self.combine(term, nodes), axes)

    def _whole(self, term: Term, scope: Scope) -> Spread:
        """As `_spread`, but a sum of multiples of indices stays in whole numbers."""
        forms, parts = self.forms, linear(term)
        running = {index: own for index, own in parts.items() if scope.limits(index) and own.denominator == 1}
        rest = collected(build.add(term, *(build.mul(build.num(-own), index) for index, own in running.items())))
        if not running or not rest.free.isdisjoint(scope.indices):
            return self._spread(term, scope)
        axes, nodes = tuple(index for index in scope.indices if index in running), []
        for index, low, high in (each for each in scope.ranges if each[0] in running):
            shift, rest = (rest, ZERO) if running[index] == 1 and is_integer(rest) else (ZERO, rest)
            ends = (self._number(build.add(end, shift)) for end in (low, build.add(high, ONE)))
            members = self._aligned(Spread(forms.call("arange", *ends), (index,)), axes)
            nodes.append(forms.times(forms.number(running[index]), members))
        nodes += [self._number(rest)] * (rest != ZERO)
        return Spread(reduce(forms.plus, nodes), axes)

    def _number(self, term: Term) -> Node:
        return self.plain.full(collected(term), self.bound)

    def _position(self, index: Term, size: Term, scope: Scope) -> Spread:
        """Counted from 0. Under a mask it may lie outside the array, and the mask drops what is found there."""
        place = collected(build.add(index, MINUS_ONE))
        node, axes = self._whole(place, scope)
        node = node if _is_counted(place) else self.forms.position(node)
        if scope.is_masked and axes and scope.limits(index) != (ONE, size):
            last = self._number(build.add(size, MINUS_ONE))
            node = self.forms.node(f"{{0:{ATOM}}}.clip(0, {{1}})", node, last, plain=False)
        return Spread(node, axes)

    def _picked(self, array: Node, places: list[build.Axis], scope: Scope) -> Spread:
        running = [[own for own in scope.indices if own in index.free] for index, _ in places]
        if len({own for each in running for own in each}) < sum(map(len, running)):  # two places share an index
            parts = [self._position(index, size, scope) for index, size in places]
            axes = scope.ordered(*parts)
            return Spread(self.forms.part(array, [self._aligned(part, axes) for part in parts]), axes)
        found: tuple[Term, ...] = ()
        for before, (index, size) in reversed(list(enumerate(places))):  # one axis at a time, from the last
            if scope.limits(index) == (ONE, size):
                found = (index, *found)
            else:
                node, axes = self._position(index, size, scope)
                array, found = self.forms.part(array, [node], ":, " * before), (*axes, *found)
        return Spread(array, found)

    def _member(self, term: Term, member: Term, scope: Scope) -> Spread:
        """A defined family is worked out once, as an array, if its range is known. Otherwise its formula is used."""
        context, name = self.context, member.name
        found = context.lookup(member)
        if found is None or len(context.definitions[name]) > 1 or name in context.below(name):
            raise NeedsALoopError
        if any(size.args for size in member.shape if size.op == "sym"):
            raise NeedsALoopError
        definition = found[0]
        pairs = zip(member.args, definition.indices, strict=True)
        counts = [_count(index, pattern, definition.body, scope) for index, pattern in pairs]
        if None in counts or set(definition.indices) != definition.patterns:
            return self._spread(build.substitute(term, {member: self.context.unfold(member) or member}), scope)
        cell, axes = any_entry(definition.body, *definition.indices)
        leading = list(zip(definition.indices, filter(None, counts), strict=True))
        inner = Scope(is_masked=scope.is_masked and not _is_bounded(member, scope)).with_axes([*leading, *axes])
        array = self._filled(self._spread(cell, inner), inner)
        array.name = array.name or (plain_name(member.name) if array.args and array.op != "aligned" else "")
        places = [(index, count) for index, (_, count) in zip(member.args, leading, strict=True)]
        return self._picked(array, places + (_places(term) if term is not member else []), scope)

    def _fold(self, term: Term, scope: Scope) -> Spread:
        op, outer = term.op, scope
        while term.op == op and (op == "sum" or scope is outer):
            if term.args[1] in scope.indices:
                term = renamed(term, build.primed(term.args[1], term.args[0].free.union(scope.indices)))
            term, index, low, high = term.args
            if not (low.free | high.free).isdisjoint(scope.indices) or high.op == "const":
                raise NeedsALoopError
            scope = replace(scope, ranges=(*scope.ranges, (index, low, high)))
        if op == "sum":
            term = build.mul(*self._factors(term, scope))
            return self._contracted(term, _masked(term, scope), scope.ranges[len(outer.ranges) :])
        part = self._spread(term, scope)
        if index not in part.axes:
            raise NeedsALoopError
        node = self.forms.node(
            REDUCTIONS[op][self.forms.is_torch].replace("{1}", str(part.axes.index(index))), part.node, plain=False
        )
        node = self.forms.plus(node, self.plain.full(low, self.bound)) if op.startswith("arg") else node
        return Spread(node, tuple(own for own in part.axes if own != index))

    def _factors(self, term: Term, scope: Scope) -> list[Term]:
        """Those within an entry of a product too, so that one einsum takes them all."""
        array = term.args[0] if term.op == "entry" else term
        is_opened = array is not term and array.op != "softmax" and not array.free.isdisjoint(scope.indices)
        inner = inside(term) if is_opened else None
        parts = (inner,) if inner else term.args if term.op == "mul" else ()
        return [own for part in parts for own in self._factors(part, scope)] or [term]

    def _contracted(self, body: Term, scope: Scope, summed: Sequence[tuple[Term, Term, Term]]) -> Spread:
        forms = self.forms
        masks = [self._spread(own.args[0], scope) for own in factors(body) if own.op == "indicator"]
        parts = []
        for own in factors(body):
            part = self._spread(own, scope)
            for mask in masks if own.op != "indicator" and forms.may_overflow(part.node) else ():
                axes = scope.ordered(part, mask)
                part = Spread(forms.masked(self._aligned(mask, axes), self._aligned(part, axes)), axes)
            parts.append(part)
        arrays, numbers = [part for part in parts if part.axes], [part.node for part in parts if not part.axes]
        present = scope.ordered(*arrays)
        for index, low, high in summed:
            if index not in present:
                numbers.append(self._number(_length(low, high)))
        axes = tuple(index for index in present if all(index != own for own, _, _ in summed))
        if len(arrays) == 1:
            (part,) = arrays
            along = tuple(place for place, index in enumerate(part.axes) if index not in axes)
            axes = tuple(index for index in part.axes if index in axes)
            numbers.append(forms.summed(part.node, along if axes else None) if along else part.node)
        elif arrays:
            numbers.append(self._einsum(arrays, axes))
        return Spread(reduce(forms.times, numbers), axes)


def _length(low: Term, high: Term) -> Term:
    return build.add(high, build.neg(low), ONE)


def _is_counted(term: Term) -> bool:
    """Whether it is made of indices and sizes alone. Labels come in an array, of any type."""
    return all(not part.args and own.denominator == 1 for part, own in linear(term).items())


def _places(cell: Term) -> list[build.Axis]:
    array, *indices = cell.args
    return [(index, size) for index, size in zip(indices, array.shape, strict=True) if size != ONE or array.is_tensor]


def _masked(term: Term, scope: Scope) -> Scope:
    masks = [own.args[0] for own in factors(term) if own.op == "indicator"] if term.op == "mul" else []
    if not masks and term.op != "cases":
        return scope
    return replace(scope, masks=(*scope.masks, *masks), is_masked=True)


def _masked_count(index: Term, scope: Scope) -> Term | None:
    """The n of a mask of 1 ≤ index ≤ n."""
    chains = (mask.args for mask in scope.masks if mask.op == "and" and len(mask.args) == 2)
    return next(
        (
            high.args[1]
            for low, high in chains
            if low == build.rel(ONE, r"\le", index) and high.relation == r"\le" and high.args[0] == index
        ),
        None,
    )


def _is_bounded(member: Term, scope: Scope) -> bool:
    """Whether the masks round it are all about where its own indices lie, so its array needs none."""
    return len(scope.masks) == sum(_masked_count(index, scope) is not None for index in member.args) > 0


def _count(index: Term, pattern: Term, body: Term, scope: Scope) -> Term | None:
    """How many members there are along one index of a family."""
    if (limits := scope.limits(index)) and limits[0] == ONE:
        return limits[1]
    return _masked_count(index, scope) or axis_of(pattern, body)


def axis_of(index: Term, body: Term) -> Term | None:
    """The size of the axis that it runs along, if it is never shifted, and so may take every value there."""
    if any(node.op == "add" and index in linear(node) for node in body.walk()):
        return None
    cells = (place for node in body.walk() if node.op == "entry" for place in _places(node))
    return next((size for own, size in cells if own == index), None)
