"""A sketch as numbers times parts, with its sums and means opened, and its squares as products of two vectors."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from derive.algebra.normal.forms import UNIT, Atom, Form, Monomial, add_all, magnitude, single
from derive.algebra.normal.signs import NONNEGATIVE, within
from derive.algebra.normal.sketches import SketchRing, names_under
from derive.core.sketches import EUCLIDEAN, INNER, OVERALL, PARTIAL
from derive.proof.constants import Constants

FIRST_OPENED = 200  # past the number of any index that a sum makes
Place = tuple[Hashable, ...]  # the sums and means that a part stands under. Each keeps the sign of what is under it


class Part(NamedTuple):
    place: Place
    body: Monomial


class Pair(NamedTuple):
    """An inner product. Its place ends in whether it is of vectors or of numbers."""

    place: Place
    one: Monomial
    other: Monomial


class Reader:
    def __init__(self, ring: SketchRing, constants: Constants) -> None:
        self._ring, self._constants = ring, constants
        self.fixed: set[Atom] = set()  # no mean changes these
        self.whole: set[Atom] = set()  # norms whose squares are not multiplied out

    def parts(self, form: Form) -> dict[Part, Form]:
        found: dict[Part, list[Form]] = defaultdict(list)
        for part, factor in self._parts(form, ()):
            found[part].append(factor)
        return {part: total for part, factors in found.items() if (total := add_all(factors))}

    def split(self, monomial: Monomial) -> tuple[Monomial, Monomial]:
        numbers = tuple(item for item in monomial if self._constants.is_scalar(item[0]))
        return numbers, tuple(item for item in monomial if item not in numbers)

    def _is_steady(self, atom: Atom) -> bool:
        is_named = atom.kind == "name" and atom.data in self._ring.names.steady
        is_made = atom.kind == "group" and all(map(self._is_steady, atom.args[0].atoms()))
        return is_named or is_made or atom in self.fixed or self._ring.is_constant(atom)

    def _parts(self, form: Form, place: Place) -> Iterator[tuple[Part, Form]]:
        ring = self._ring
        for monomial, value in form.terms.items():
            numbers, body = self.split(monomial)
            factor, atom = Form({numbers: value}), Form({body: 1}).atom
            is_overall = place[-1:] == (OVERALL,)
            is_steady = all(self._is_steady(one) for one, _ in numbers)
            if atom and atom.kind == "sum":
                indices = [
                    ring.index(FIRST_OPENED + 10 * len(place) - one.number + atom.bound[0].number, one.args[0])
                    for one in atom.bound
                ]
                opened = ring.replace(atom.args[0], dict(zip(atom.bound, map(single, indices), strict=True)))
                yield from self._parts(ring.times(factor, opened), (*place, tuple(indices)))
            elif (
                atom
                and atom.kind == "mean"
                and is_steady
                and (atom.data == OVERALL or (is_overall and atom.data == PARTIAL))
            ):
                yield from self._parts(ring.times(factor, atom.args[0]), place if is_overall else (*place, OVERALL))
            elif (
                atom and atom.kind == "mean" and is_steady and names_under(atom.args[1]).isdisjoint(names_under(factor))
            ):
                yield from self._parts(ring.times(factor, atom.args[0]), (*place, atom.args[1:]))
            elif is_overall and is_steady and all(self._is_steady(one) for one, _ in body):
                yield from self._parts(Form({monomial: value}), place[:-1])
            else:
                yield Part(place, body), factor

    def is_never_negative(self, part: Part) -> bool:
        return within(self._ring.signs(Form({part.body: 1}), thorough=False), NONNEGATIVE)

    def pairs(self, part: Part) -> dict[Pair, Form]:
        """Empty if it is no square or product of two."""
        atom, power = part.body[0] if len(part.body) == 1 else (None, 0)
        if atom and power == 2 and (atom.kind, atom.data) == ("size", EUCLIDEAN) and atom not in self.whole:
            return self._product((*part.place, "vectors"), atom.args[0], atom.args[0])
        if atom and power == 1 and atom.kind == "word" and atom.data == INNER and len(atom.args) == 2:
            return self._product((*part.place, "vectors"), *atom.args)
        if (
            atom
            and power == 1
            and atom.kind == "word"
            and not atom.data
            and (first := atom.args[0].atom)
            and first.kind == "turned"
        ):
            return self._product(
                (*part.place, "vectors"), first.args[0], self._ring.sketch("word", "", [*atom.args[1:]])
            )
        factors = [single(one) for one, times in part.body if times in (1, 2) for _ in range(int(times))]
        is_of_two = len(factors) == 2 == sum(magnitude(times) for _, times in part.body)
        return self._product((*part.place, "numbers"), *factors) if is_of_two else {}

    def _product(self, place: Place, left: Form, right: Form) -> dict[Pair, Form]:
        found: dict[Pair, list[Form]] = defaultdict(list)
        for first, factor in self._vectors(left):
            for second, other in self._vectors(right):
                ordered = sorted((first, second), key=lambda one: Form({one: 1}).order)
                found[Pair(place, *ordered)].append(self._ring.times(factor, other, UNIT))
        return {pair: total for pair, factors in found.items() if (total := add_all(factors))}

    def _vectors(self, form: Form) -> Iterator[tuple[Monomial, Form]]:
        for monomial, value in form.terms.items():
            numbers, body = self.split(monomial)
            yield (body, Form({numbers: value})) if body else (monomial, UNIT.scaled(value))
