"""A relation between sketches, from those stated before it: one part after another gives way to what bounds it.

The gap between the sides is what is worked on. A move takes a multiple of a link from it, or does so inside a part in
which the gap is monotone, so the new gap is never above the old. The relation holds once the gap is plainly not
negative.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import chain as joined
from itertools import count

from derive.algebra.normal.forms import (
    UNIT,
    Atom,
    Form,
    Monomial,
    NoFormError,
    Number,
    OutOfWorkError,
    add_all,
    constant,
    merged,
    monomial_of,
    ratio,
    single,
)
from derive.algebra.normal.signs import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NONZERO, POSITIVE, SIGNS_OF, within
from derive.algebra.normal.sketches import BINDING, SketchLowering, SketchRing, names_under
from derive.algebra.normal.solver import always_has
from derive.algebra.normal.zero import aligned, is_zero
from derive.core import build
from derive.core.sketches import Link, Names
from derive.core.term import Term
from derive.errors import DeriveError

WORK = 12_000
MAX_LINKS = 6
MAX_VISITS = 24
MAX_NESTING = 5
MAX_TERMS = 40
RISING = frozenset({"group", "exp", "log", "mean", "whole", "greatest", "larger"})
SEALED = frozenset({"written", "chance", "name", "index", "prime"})


@dataclass(frozen=True, slots=True)
class _Gap:
    """Of a link: its right side less its left."""

    link: Link
    form: Form
    pivots: tuple[Monomial, ...]  # those of its terms that it may take away
    letters: frozenset[Atom]  # that may be given other values
    general: frozenset[Atom]


@dataclass(frozen=True, slots=True)
class _Move:
    form: Form
    link: Link | None = None  # none where it is a law of the operators themselves
    is_strict: bool = False


@dataclass(frozen=True, slots=True)
class _Place:
    """Where in the gap a part stands. With `direction` 1 it may only shrink, with -1 only grow, and with 0 neither."""

    direction: int
    bound: frozenset[Hashable] = frozenset()
    is_moved: bool = False  # under a derivative
    depth: int = 0


def chain(goal: Term, links: Sequence[Link], facts: Sequence[Term], names: Names) -> tuple[Link, ...] | None:
    """The links by which a relation follows, given `facts` of sign. None says nothing about whether it does."""
    try:
        return _Search(links, facts, names).run(goal)
    except (NoFormError, DeriveError, RecursionError):
        return None


def learn(ring: SketchRing, gap: Form, relation: str) -> None:
    """The sign of one member of a family is that of all."""
    ring.learn(gap, SIGNS_OF[relation])
    if (atom := gap.atom) and atom.kind == "name" and atom.args:
        ring.learn(ring.member(atom.data), SIGNS_OF[relation])


class _Search:
    def __init__(self, links: Sequence[Link], signs: Sequence[Term], names: Names) -> None:
        self.lowering = SketchLowering(names, WORK)
        self.ring, self.links = self.lowering.ring, links
        for fact in signs:
            learn(self.ring, self._gap(fact), fact.relation)
        self.gaps: list[_Gap] = []
        self._instances: dict[tuple[int, Atom], list[_Gap]] = {}

    def _gap(self, relation: Term) -> Form:
        return self.lowering.lower(build.sub(relation.args[1], relation.args[0]))

    def _take_in(self, link: Link) -> None:
        lower = self.lowering.lower
        with self.lowering.guarded(link.is_definition):
            form, left = self._gap(link.relation), lower(link.relation.args[0])
        bound = (form + left).atom
        if link.relation.relation != "=" and bound and not link.pins and within(self.ring.signs(left), NONNEGATIVE):
            self.ring.learn(single(bound), NONNEGATIVE)
        pivots = tuple(one for one in (left if link.is_definition else form).terms if one and one in form.terms)
        indices, general = (
            frozenset(filter(None, (lower(name).atom for name in own))) & form.free
            for own in (link.indices, link.general)
        )
        self.gaps.append(_Gap(link, form, pivots, indices | general, general))

    def run(self, goal: Term) -> tuple[Link, ...] | None:
        start, order = self._gap(goal), count()
        place = _Place(int(goal.relation != "="))
        self.ring.digest()  # raises if the sides are defined nowhere
        if self._is_settled(start, goal.relation):
            return ()
        for link in self.links:
            try:
                self._take_in(link)
            except OutOfWorkError:
                raise
            except NoFormError:
                continue
        queue: list[tuple[int, int, Form, str, tuple[Link | None, ...]]] = [(0, next(order), start, goal.relation, ())]
        seen, may_ask = {start}, True
        for _ in range(MAX_VISITS):
            if not queue:
                break
            _, _, form, relation, path = heappop(queue)
            for move in joined([_Move(aligned(self.ring, form))], self._moves(form, place)):
                if move.form in seen or len(move.form.terms) > MAX_TERMS:
                    continue
                seen.add(move.form)
                left, further = r"\le" if move.is_strict else relation, (*path, move.link)
                is_settled = self._is_settled(move.form, left)
                if not is_settled and may_ask and left != "=" and self._is_of_constants(move.form):
                    is_settled, may_ask = always_has(self.ring, move.form, SIGNS_OF[left]), False
                if is_settled:
                    return tuple(dict.fromkeys(filter(None, further)))
                if len(further) < MAX_LINKS:
                    heappush(
                        queue, (self._cost(move.form, place) + len(further), next(order), move.form, left, further)
                    )
        return None

    def _is_settled(self, gap: Form, relation: str) -> bool:
        if relation != "=" and within(self.ring.signs(gap, len(gap.terms) < 5), SIGNS_OF[relation]):
            return True
        return relation != "<" and is_zero(self.ring, gap)

    def _is_of_constants(self, gap: Form) -> bool:
        """But for a factor that all its terms share."""
        rests = {tuple(item for item in one if not self.ring.is_constant(item[0])) for one in gap.terms}
        return len(rests) == 1 and len(gap.terms) > 1

    def _is_harmless(self, monomial: Monomial, value: Number, place: _Place) -> bool:
        return not place.depth and bool(place.direction) and within(self._signs(monomial, value), NONNEGATIVE)

    def _cost(self, gap: Form, place: _Place) -> int:
        weights = (
            (2 - self._is_harmless(monomial, value, place)) * (1 + sum(1 for _ in Form({monomial: 1}).walk()))
            for monomial, value in gap.terms.items()
        )
        return sum(weights) // 2

    def _signs(self, monomial: Monomial, value: Number) -> int:
        return self.ring.signs(Form({monomial: value}), thorough=False)

    def _direction(self, monomial: Monomial, value: Number) -> int:
        signs = self._signs(monomial, value)
        return 1 if within(signs, NONNEGATIVE) else -1 if within(signs, NONPOSITIVE) else 0

    def _moves(self, form: Form, place: _Place) -> Iterator[_Move]:
        for monomial, value in form.terms.items():
            self.ring.spend(1)
            yield from self._by_links(form, monomial, value, place)
            for atom, power in monomial if place.depth < MAX_NESTING else ():
                rest = tuple(item for item in monomial if item[0] is not atom)
                direction = place.direction * self._direction(rest, value)
                for move in self._of_power(
                    atom, power, _Place(direction, place.bound, place.is_moved, place.depth + 1)
                ):
                    changed = self.ring.times(Form({rest: value}), move.form)
                    yield _Move(add_all([form, Form({monomial: -value}), changed]), move.link)

    def _by_links(self, form: Form, monomial: Monomial, value: Number, place: _Place) -> Iterator[_Move]:
        for number, stated in enumerate(self.gaps):
            link = stated.link
            is_equation = link.relation.relation == "="
            if not (is_equation or place.direction) or not place.bound.isdisjoint(link.pins):
                continue
            if place.is_moved and not link.is_definition:
                continue
            instances = (one for atom, _ in monomial for one in self._at(number, atom)) if stated.letters else ()
            for gap in (stated, *instances):
                for pivot in gap.pivots:
                    factor = self._quotient(monomial, pivot)
                    if factor is None:
                        continue
                    scale = ratio(value, gap.form.terms[pivot])
                    if is_equation or self._direction(factor, scale) == place.direction:
                        rest = form - self.ring.times(self.ring.product(dict(factor)).scaled(scale), gap.form)
                        is_strict = link.relation.relation == "<" and self._signs(factor, scale) in (POSITIVE, NEGATIVE)
                        if self._is_taken_whole(pivot, monomial) or len(rest.terms) < len(form.terms):
                            yield _Move(rest, link, is_strict)

    def _is_taken_whole(self, pivot: Monomial, monomial: Monomial) -> bool:
        """But for the constants that scale it."""
        return _divides(tuple(item for item in pivot if not self.ring.is_constant(item[0])) or pivot, monomial)

    def _quotient(self, monomial: Monomial, pivot: Monomial) -> Monomial | None:
        """None unless they share something, and all that is divided by is a number other than zero."""
        powers = dict(monomial)
        if not any(powers.get(atom, 0) * power > 0 for atom, power in pivot):
            return None
        for atom, power in pivot:
            if not _divides(((atom, power),), monomial) and not within(self.ring.atom_signs(atom), NONZERO):
                return None
        return monomial_of(merged(monomial, pivot, -1))

    def _at(self, number: int, atom: Atom) -> list[_Gap]:
        """A link at the indices and arguments that an atom has."""
        if (number, atom) not in self._instances:
            gap, found = self.gaps[number], self._instances.setdefault((number, atom), [])
            patterns = dict.fromkeys(one for pivot in gap.pivots for one, _ in pivot if one.tag == atom.tag)
            for values in filter(None, (self._match(gap, pattern, atom) for pattern in patterns)):
                with suppress(NoFormError):
                    form = self.ring.replace(gap.form, values)
                    own = [one for pivot in gap.pivots for one in self.ring.replace(Form({pivot: 1}), values).terms]
                    pivots = tuple(one for one in own if one in form.terms and atom in dict(one))
                    found.append(_Gap(gap.link, form, pivots, frozenset(), frozenset()))
        return self._instances[number, atom]

    def _match(self, gap: _Gap, pattern: Atom, atom: Atom) -> dict[Atom, Form]:
        """A guess, which costs only time if it is wrong."""
        values: dict[Atom, Form] = {}
        pending = [(pattern, atom)]
        for own, other in pending:
            for wanted, given in zip(own.args, other.args, strict=False):
                letter = (wanted - constant(wanted.offset)).atom
                if letter and letter in gap.letters:
                    is_summed = any(one.kind == "index" for one in given.atoms())
                    if letter in gap.general or is_summed:
                        values.setdefault(letter, given - constant(wanted.offset))
                elif not wanted.free.isdisjoint(gap.letters):
                    mine, theirs = (sorted(set(form.atoms()), key=_by_index) for form in (wanted, given))
                    pending += [pair for pair in zip(mine, theirs, strict=False) if pair[0].tag == pair[1].tag]
        return {letter: value for letter, value in values.items() if value.atom is not letter}

    def _of_power(self, atom: Atom, power: Number, place: _Place) -> Iterator[_Move]:
        ring = self.ring
        if power == 1:
            yield from self._inside(atom, place)
            return
        is_monotone = within(ring.atom_signs(atom), NONNEGATIVE) or power.denominator > 1
        direction = place.direction * is_monotone * (1 if power > 0 else -1)
        inner = _Place(direction, place.bound, place.is_moved, place.depth)
        alone = () if atom.kind == "group" else self._by_links(single(atom), ((atom, 1),), 1, inner)
        for move in (*alone, *self._inside(atom, inner)):
            if self._stays_in_range(move, direction, POSITIVE if power < 0 else NONNEGATIVE):
                with suppress(NoFormError):
                    yield _Move(ring.power(move.form, power), move.link)

    def _stays_in_range(self, move: _Move, direction: int, signs: int) -> bool:
        is_exact = move.link is not None and move.link.relation.relation == "="
        return direction != 1 or is_exact or within(self.ring.signs(move.form), signs)

    def _inside(self, atom: Atom, place: _Place) -> Iterator[_Move]:
        ring, kind = self.ring, atom.kind
        yield from (_Move(form) for form in self._laws(atom, place.direction))
        if kind == "sum":
            body, indices = ring.opened(atom)
            yield from (_Move(ring.total(move.form, indices), move.link) for move in self._moves(body, place))
            return
        if kind in SEALED or kind in ("prod", "maxover", "minover", "array"):
            return
        is_rising = kind in RISING and (kind != "log" or within(ring.signs(atom.args[0]), NONNEGATIVE))
        bound = place.bound | names_under(atom.args[1]) if kind in BINDING else place.bound
        inner = _Place(place.direction * is_rising, bound, place.is_moved or kind == "slope", place.depth)
        for number, arg in enumerate(atom.args[:1] if kind in BINDING else atom.args):
            for move in self._moves(arg, inner):
                if kind != "log" or self._stays_in_range(move, inner.direction, POSITIVE):
                    with suppress(NoFormError):
                        args = [*atom.args[:number], move.form, *atom.args[number + 1 :]]
                        yield _Move(ring.remake(atom, args), move.link)

    def _laws(self, atom: Atom, direction: int) -> Iterator[Form]:
        """What an atom is never below, with the direction 1, or never above."""
        if atom.kind == "larger" and direction == 1:
            yield from atom.args
        elif atom.kind == "greatest" and direction == 1:  # a name that is also written outside it is in its range
            yield atom.args[0]
        elif atom.kind == "chance" and direction == -1:
            yield UNIT
        elif direction == -1 and atom.args and len(atom.args[0].terms) > 1:
            if atom.kind == "greatest" or (atom.kind == "size" and str(atom.data).startswith("norm")):
                parts = (Form({monomial: value}) for monomial, value in atom.args[0].terms.items())
                yield add_all([self.ring.remake(atom, [part, *atom.args[1:]]) for part in parts])


def _divides(pivot: Monomial, monomial: Monomial) -> bool:
    powers = dict(monomial)
    return all(powers.get(atom, 0) / power >= 1 for atom, power in pivot)


def _by_index(atom: Atom) -> tuple[int, list[Number], int]:
    return atom.tag, [arg.offset for arg in atom.args], atom.serial
