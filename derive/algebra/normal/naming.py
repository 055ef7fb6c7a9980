"""An order for bound indices that does not depend on what they were called."""

from collections.abc import Mapping
from itertools import pairwise

from derive.algebra.normal.forms import Atom, Form, Monomial, magnitude
from derive.algebra.normal.ring import Ring

_SYMMETRIC = frozenset({"symmetric", "symmetric inverse"})
_EVEN = frozenset({"delta", "abs", "log"})
_MARK = 7919


def canonical_order(ring: Ring, monomial: Monomial, indices: list[Atom]) -> list[Atom]:
    """Colour each index by its surroundings until all differ. A tie broken badly loses a proof, and no more."""
    if len(indices) == 1:
        return indices
    colours = {index: _of_form(ring, index.args[0], {}, {}) for index in indices}
    while True:
        distinct = 0
        while distinct < (distinct := len(set(colours.values()))) < len(indices):
            colours = {index: _surroundings(ring, monomial, index, colours) for index in indices}
        ordered = sorted(indices, key=colours.__getitem__)
        if distinct == len(indices):
            return ordered
        tied = next(a for a, b in pairwise(ordered) if colours[a] == colours[b])
        colours[tied] = hash((colours[tied], distinct))


def _surroundings(ring: Ring, monomial: Monomial, index: Atom, colours: Mapping[Atom, int]) -> int:
    marked = {**colours, index: _MARK}
    near = tuple(item for item in monomial if index in item[0].free)
    return hash((colours[index], _of_form(ring, Form({near: 1}), marked, {})))


def _of_form(ring: Ring, form: Form, colours: Mapping[Atom, int], done: dict[Atom, int], even: bool = False) -> int:
    total = 0
    for monomial, value in form.terms.items():
        factors = sum(_mix(_of_atom(ring, atom, colours, done), 2 * power) for atom, power in monomial)
        total += _mix(factors, 2 * (magnitude(value) if even else value))
    return total


def _mix(*parts: object) -> int:
    # The hash of a tuple is nearly linear in its last part, so sums of such hashes would collide.
    return hash(parts) ** 2 % (2**61 - 1)


def _of_atom(ring: Ring, atom: Atom, colours: Mapping[Atom, int], done: dict[Atom, int]) -> int:
    if atom in colours:
        return colours[atom]
    if atom.kind == "index":
        return atom.serial if atom.number >= 0 else 0
    if not atom.indexed:
        return atom.serial
    if atom not in done:
        ring.spend(1)
        parts = [_of_form(ring, arg, colours, done, atom.kind in _EVEN) for arg in atom.args]
        if atom.kind in _SYMMETRIC:
            parts[:2] = sorted(parts[:2])
        done[atom] = hash((atom.tag, *parts))
    return done[atom]
