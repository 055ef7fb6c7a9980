"""A bound as a sum of multiples of stated bounds, of parts that are never negative, and of squares.

The multiples are sought in floats, at a few values of the constants. What is found is then worked again exactly, and
each sign that it needs is proved for all values. So the floats can lose a proof, but never make one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from itertools import count

import numpy as np

from derive.algebra.normal.forms import NIL, Atom, Form, Monomial, NoFormError, OutOfWorkError, add_all, single
from derive.algebra.normal.signs import NEGATIVE, NONNEGATIVE, POSITIVE
from derive.algebra.normal.sketches import SketchLowering
from derive.algebra.normal.zero import aligned, is_zero
from derive.core import build
from derive.core.sketches import Link, Names
from derive.core.term import ZERO, Term
from derive.errors import DeriveError
from derive.proof.chaining import learn
from derive.proof.constants import POINTS, Constants, Values, rounded
from derive.proof.instances import Problem, problems
from derive.proof.linear import FIRST_OPENED, Pair, Part, Place, Reader

WORK = 40_000
MAX_STEPS = 8
MAX_STATES = 120
Key = Part | Pair
Steps = tuple[tuple[int, int], ...]  # a stated relation, and the key that its multiple takes away


@dataclass(frozen=True, slots=True)
class _Stated:
    gap: Form
    link: Link | None
    is_equation: bool


def combine(goal: Term, links: Sequence[Link], facts: Sequence[Term], names: Names) -> tuple[Link, ...] | None:
    """The links by which `=` or `\\le` follows, given `facts` about numbers. None says nothing."""
    names = replace(
        names,
        positive=frozenset(fact.args[1].name for fact in facts if fact.args[0] == ZERO and fact.args[1].op == "sym"),
    )
    for problem in problems(goal, links, facts, names):
        with np.errstate(all="ignore"), suppress(NoFormError, DeriveError, RecursionError, OverflowError):
            if (used := _Combination(problem, names).found()) is not None:
                return tuple(dict.fromkeys((*used, *problem.equations)))
    return None


class _Combination:
    def __init__(self, problem: Problem, names: Names) -> None:
        goal = problem.goal
        self.lowering = SketchLowering(names, WORK)
        self.ring, self.is_equation = self.lowering.ring, goal.relation == "="
        for fact in problem.facts:
            learn(self.ring, self._gap(fact), fact.relation)
        self.gap = self._gap(goal)
        self.ring.digest()
        self.constants = Constants(self.ring)
        self.reader = Reader(self.ring, self.constants)
        self.reader.fixed = {atom for atom in self.gap.atoms() if _is_at_an_end(atom)}
        products = (self.reader.split(monomial)[1] for monomial in self.gap.terms)
        self.reader.whole = {atom for body in products if len(body) == 2 for atom, _ in body} - _in_inner_products(
            self.gap
        )
        self.stated = list(self._stated(problem))
        self._telescope()

    def _gap(self, relation: Term) -> Form:
        return self.lowering.lower(build.sub(relation.args[1], relation.args[0]))

    def _stated(self, problem: Problem) -> Iterator[_Stated]:
        for relation, link in problem.stated:
            if relation.relation == "=" or not self.is_equation:
                try:
                    with self.lowering.guarded():
                        yield _Stated(self._gap(relation), link, relation.relation == "=")
                except OutOfWorkError:
                    raise
                except NoFormError:
                    continue

    def _telescope(self) -> None:
        """Sums that differ only by a shift are brought to one range. The others stay whole."""
        forms = [self.gap, *(one.gap for one in self.stated)]
        alike: dict[Atom, list[Atom]] = defaultdict(list)
        for atom in dict.fromkeys(atom for form in forms for atom in form.atoms() if atom.kind == "sum"):
            for main in aligned(self.ring, single(atom)).atoms():
                alike[main] += [atom] * (main.kind == "sum")
        shifted = {atom for atoms in alike.values() if len(atoms) > 1 for atom in atoms}

        def changed(form: Form) -> Form:
            own = Form({one: value for one, value in form.terms.items() if any(atom in shifted for atom, _ in one)})
            return form - own + aligned(self.ring, own)

        self.gap = changed(self.gap)
        self.stated = [_Stated(changed(one.gap), one.link, one.is_equation) for one in self.stated]

    def _factors(self, form: Form) -> dict[Key, Form]:
        """Of its parts, and of the pairs that those multiply out to."""
        parts = self.reader.parts(form)
        pairs: dict[Key, list[Form]] = defaultdict(list)
        for part, factor in parts.items():
            for pair, weight in self.reader.pairs(part).items():
                pairs[pair].append(self.ring.times(factor, weight))
        return {pair: total for pair, own in pairs.items() if (total := add_all(own))} | {**parts}

    def found(self) -> tuple[Link, ...] | None:
        tables = [self._factors(form) for form in (self.gap, *(one.gap for one in self.stated))]
        search = _Search(self, tables)
        for steps in search.run():
            if self._is_proved(steps, search.keys, tables[1:]):
                return tuple(dict.fromkeys(filter(None, (self.stated[number].link for number, _ in steps))))
        return None

    def _is_proved(self, steps: Steps, keys: Sequence[Key], tables: Sequence[dict[Key, Form]]) -> bool:
        ring, gap = self.ring, self.gap
        for number, place in steps:
            stated, pivot = self.stated[number], tables[number][keys[place]]
            multiple = ring.times(self._factors(gap).get(keys[place], NIL), ring.whole_power(pivot, -1))
            if any(atom.kind == "index" and atom.number >= FIRST_OPENED for atom in multiple.free):
                return False
            sign = POSITIVE if self.constants.values(pivot)[0] > 0 else NEGATIVE
            if not self.constants.surely_has(pivot, sign):
                return False
            if not (stated.is_equation or self.constants.surely_has(multiple, NONNEGATIVE)):
                return False
            gap -= ring.times(multiple, stated.gap)
        return self._is_settled(gap)

    def _is_settled(self, gap: Form) -> bool:
        parts = {part: factor for part, factor in self.reader.parts(gap).items() if not is_zero(self.ring, factor)}
        squares: dict[Place, list[Part]] = defaultdict(list)
        for part, factor in parts.items():
            if pairs := self.reader.pairs(part):
                squares[next(iter(pairs)).place].append(part)
            elif not self._is_harmless(part, factor):
                return False
        return all(self._is_a_sum_of_squares({part: parts[part] for part in own}) for own in squares.values())

    def _is_harmless(self, part: Part, factor: Form) -> bool:
        is_likely = not self.is_equation and (self.constants.values(factor) >= 0).all()
        return (
            bool(is_likely) and self.reader.is_never_negative(part) and self.constants.surely_has(factor, NONNEGATIVE)
        )

    def _is_a_sum_of_squares(self, parts: dict[Part, Form]) -> bool:
        """The squares that the rest can do without are set aside. Then one square after another is completed."""
        for part in list(parts):
            rest = {other: factor for other, factor in parts.items() if other != part}
            matrix = self._matrix(rest)
            vectors = list(dict.fromkeys(one for pair in matrix for one in pair))
            rows = [[self.constants.values(matrix.get((one, other), NIL)) for one in vectors] for other in vectors]
            if (not rows or _is_semidefinite(np.array(rows))) and self._is_harmless(part, parts[part]):
                parts = rest
        ring, matrix = self.ring, self._matrix(parts)
        while matrix := {pair: entry for pair, entry in matrix.items() if not is_zero(ring, entry)}:
            own = (pair for pair in matrix if pair[0] == pair[1])
            pair = min(own, key=lambda pair: len(matrix[pair].terms), default=None)
            # Where the pivot is zero, what holds beside it holds by continuity.
            if pair is None or self.is_equation or not self.constants.surely_has(matrix[pair], NONNEGATIVE):
                return False
            row = {other: entry for (one, other), entry in matrix.items() if one == pair[0] != other}
            inverse = ring.whole_power(matrix[pair], -1)
            matrix = {key: entry for key, entry in matrix.items() if pair[0] not in key}
            for one, first in row.items():
                for other, second in row.items():
                    matrix[one, other] = matrix.get((one, other), NIL) - ring.times(first, second, inverse)
        return True

    def _matrix(self, parts: dict[Part, Form]) -> dict[tuple[Monomial, Monomial], Form]:
        """Twice that of the quadratic form."""
        entries: dict[tuple[Monomial, Monomial], list[Form]] = defaultdict(list)
        for part, factor in parts.items():
            for pair, weight in self.reader.pairs(part).items():
                for key in ((pair.one, pair.other), (pair.other, pair.one)):
                    entries[key].append(self.ring.times(factor, weight))
        return {key: add_all(own) for key, own in entries.items()}


class _Search:
    """Best first, on the factor of each key at each of the sample values."""

    def __init__(self, problem: _Combination, tables: Sequence[dict[Key, Form]]) -> None:
        self.is_equation, self.equations = problem.is_equation, [one.is_equation for one in problem.stated]
        self.keys = keys = list(dict.fromkeys(key for table in tables for key in table))
        places = {key: place for place, key in enumerate(keys)}
        self.rows = np.zeros((len(tables), len(keys), POINTS))
        for row, table in zip(self.rows, tables, strict=True):
            for key, factor in table.items():
                row[places[key]] = problem.constants.values(factor)
        reader = problem.reader
        self.is_plain = np.array([isinstance(key, Part) and not reader.pairs(key) for key in keys], bool)
        self.may_stay = np.array([isinstance(key, Part) and reader.is_never_negative(key) for key in keys], bool)
        self.may_stay &= not self.is_equation
        self.is_pair = np.array([isinstance(key, Pair) for key in keys], bool)
        vectors: dict[tuple[Place, Monomial], int] = {}
        ends = [(key.place, end) for key in keys if isinstance(key, Pair) for end in (key.one, key.other)]
        self.ends = np.array([vectors.setdefault(end, len(vectors)) for end in ends], int).reshape(-1, 2)
        self.widths = np.any(self.rows[1:] != 0, axis=2).sum(axis=1)
        self.is_pivot = np.all(self.rows[1:] > 0, axis=2) | np.all(self.rows[1:] < 0, axis=2)

    def run(self) -> Iterator[Steps]:
        order, seen = count(), set[bytes]()
        queue: list[tuple[int, int, Values, Steps]] = [(0, next(order), self.rows[0], ())]
        while queue and np.isfinite(queue[0][2]).all():
            _, _, gap, steps = heappop(queue)
            if self._faults(gap) == 0:
                yield steps
                seen |= {b"%d" % next(order) for _ in range(MAX_STATES // 3)}
                continue
            for step, new in self._moves(gap, steps):
                mark = new[:, 0].astype(np.float32).tobytes()
                if len(seen) >= MAX_STATES:
                    break
                if mark not in seen:
                    seen.add(mark)
                    faults = self._faults(new)
                    heappush(queue, (faults and 2 * faults + len(steps), next(order), new, (*steps, step)))

    def _is_bad(self, gap: Values) -> "np.typing.NDArray[np.bool_]":
        return np.asarray(self.is_plain & np.where(self.may_stay, np.any(gap < 0, axis=1), np.any(gap != 0, axis=1)))

    def _faults(self, gap: Values) -> int:
        """How many parts, and how many squares, are still in the way."""
        pairs = gap[self.is_pair]
        is_left = np.any(pairs != 0, axis=1)
        if self.is_equation or not is_left.any():
            return int(self._is_bad(gap).sum() + is_left.any())
        vectors, ends = np.unique(self.ends[is_left], return_inverse=True)
        matrix = np.zeros((len(vectors), len(vectors), POINTS))
        matrix[*ends.reshape(-1, 2).T] = pairs[is_left]
        return int(self._is_bad(gap).sum()) + (not _is_semidefinite(matrix + matrix.transpose(1, 0, 2)))

    def _moves(self, gap: Values, steps: Steps) -> Iterator[tuple[tuple[int, int], Values]]:
        """Those that take away the part which the fewest relations can; or if only squares are in the way, all."""
        if len(steps) >= MAX_STEPS:
            return
        multiples = gap / self.rows[1:]
        is_usable = self.is_pivot & np.any(gap != 0, axis=1)
        is_usable &= np.all(multiples >= 0, axis=2) | np.array(self.equations, bool)[:, None]
        is_usable[[number for number, _ in steps]] = False
        bad = np.flatnonzero(self._is_bad(gap))
        if len(bad):
            hardest = min(bad, key=lambda place: (not self.keys[place][1], is_usable[:, place].sum()))  # numbers last
            is_usable &= self.is_pivot[:, hardest, None] if self.may_stay[hardest] else np.arange(len(gap)) == hardest
        is_short = np.any(gap < 0, axis=1)
        moves = zip(*np.nonzero(is_usable), strict=True)
        for number, place in sorted(moves, key=lambda move: (not is_short[move[1]], self.widths[move[0]])):
            taken = multiples[number, place] * self.rows[1 + number]
            yield (int(number), int(place)), rounded(gap - taken, np.abs(gap) + np.abs(taken))


def _is_semidefinite(matrices: Values) -> bool:
    """The last axis runs over the sample values."""
    diagonal = np.einsum("iik->ki", matrices)
    if not np.isfinite(matrices).all() or (diagonal < 0).any():
        return False
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1e-30))
    return bool((np.linalg.eigvalsh(matrices.T / scale[:, :, None] / scale[:, None, :]) > -1e-7).all())


def _is_at_an_end(atom: Atom) -> bool:
    """`f(x_0)` or `f(x^*)`. If a bound has one outside any mean, its author takes it not to be random."""
    names = [one for one in single(atom).walk() if one.kind == "name"]
    is_given = (one.args and all(arg.value in (0, 1) for arg in one.args) for one in names if "*" not in str(one.data))
    return bool(names) and all(is_given) and all(one.kind not in ("mean", "sum") for one in single(atom).walk())


def _in_inner_products(form: Form) -> set[Atom]:
    """All the norms of a form that has an inner product, since those are bounded through their vectors."""
    return (
        {atom for atom in form.atoms() if atom.kind == "size"}
        if any(atom.kind == "word" for atom in form.atoms())
        else set()
    )
