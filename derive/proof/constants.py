"""The numbers of a bound: values for them that guide a search, and proofs of their signs that settle it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from derive.algebra.normal.forms import Atom, Form, NoFormError
from derive.algebra.normal.signs import NEGATIVE, NONNEGATIVE, NOUGHT, POSITIVE, flipped, within
from derive.algebra.normal.sketches import ARITHMETIC, SketchRing
from derive.algebra.normal.solver import always_has

Values = NDArray[np.float64]
POINTS = 12
DRAWS = 400
ROUNDS = 25
_FUNCTIONS: dict[str, Callable[..., Values]] = {
    "exp": np.exp,
    "log": lambda x: np.log(np.abs(x)),
    "abs": np.abs,
    "sign": np.sign,
    "pow": np.power,
}
_FUNCTIONS |= {"group": lambda x: x, "larger": np.maximum}


class Constants:
    """Raises NoFormError if no values are found that meet all that the ring has learnt."""

    def __init__(self, ring: SketchRing) -> None:
        self._ring, self._random, self._count = ring, np.random.default_rng(0), DRAWS
        self._drawn: dict[Atom, Values] = {}
        self._is_number: dict[Atom, bool] = {}
        facts = [(form, signs) for form, signs in ring.lessons if signs != NOUGHT and self.is_number(form)]
        for _ in range(ROUNDS):
            broken = [(form, ~_has(self.values(form), signs)) for form, signs in facts]
            is_met = ~np.any([np.zeros(DRAWS, bool), *(where for _, where in broken)], axis=0)
            if is_met.sum() >= POINTS:
                break
            for form, where in broken:
                for atom in (atom for atom in form.walk() if atom in self._drawn):
                    self._drawn[atom] = np.where(
                        where & (self._random.random(DRAWS) < 0.6), self._draw(atom), self._drawn[atom]
                    )
        else:
            raise NoFormError("no values meet the assumptions")
        self._drawn = {atom: values[is_met][:POINTS] for atom, values in self._drawn.items()}
        self._count = POINTS

    def is_number(self, form: Form) -> bool:
        return all(map(self.is_scalar, form.atoms()))

    def is_scalar(self, atom: Atom) -> bool:
        """Whether it is arithmetic in the names of numbers."""
        if atom not in self._is_number:
            is_made = atom.kind in ARITHMETIC and (atom.kind == "index" or all(map(self.is_number, atom.args)))
            self._is_number[atom] = is_made or (atom.kind == "name" and atom.data in self._ring.names.factors)
        return self._is_number[atom]

    def values(self, form: Form) -> Values:
        total, size = np.zeros(self._count), np.zeros(self._count)
        for monomial, value in form.terms.items():
            term = np.full(self._count, float(value))
            for atom, power in monomial:
                term *= self._value(atom) ** float(power)
            total += term
            size += np.abs(term)
        return rounded(total, size)

    def _value(self, atom: Atom) -> Values:
        if atom.kind in _FUNCTIONS:
            return np.asarray(_FUNCTIONS[atom.kind](*map(self.values, atom.args)))
        if atom.kind in ("prime", "pi"):
            return np.full(self._count, atom.number if atom.kind == "prime" else np.pi)
        if atom not in self._drawn:
            self._drawn[atom] = self._draw(atom)
        return self._drawn[atom]

    def _draw(self, atom: Atom) -> Values:
        sizes, signs = np.exp(self._random.normal(0, 2, self._count)), self._ring.atom_signs(atom)
        choices = [sign for sign, bit in ((1.0, POSITIVE), (-1.0, NEGATIVE)) if signs & bit] or [0.0]
        return np.asarray((sizes + (atom.kind == "index")) * self._random.choice(choices, self._count))

    def surely_has(self, form: Form, signs: int) -> bool:
        ring = self._ring
        if within(ring.signs(form), signs):
            return True
        value, common, rest = ring.primitive(form)
        outer = ring.signs(Form({common: value})) if value else NOUGHT
        if (outer & POSITIVE and outer & NEGATIVE) or (outer & NOUGHT and not signs & NOUGHT):
            return always_has(ring, form, signs)
        return not value or always_has(ring, rest, signs if within(outer, NONNEGATIVE) else flipped(signs))


def rounded(values: Values, sizes: Values) -> Values:
    """With what is left of a cancellation set to zero."""
    return np.where(np.abs(values) <= 1e-10 * sizes, 0.0, values)


def _has(values: Values, signs: int) -> NDArray[np.bool_]:
    allowed = [sign for sign, bit in ((1, POSITIVE), (0, NOUGHT), (-1, NEGATIVE)) if signs & bit]
    return np.isin(np.sign(values), allowed)
