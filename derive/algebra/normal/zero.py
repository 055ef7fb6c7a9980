"""The test for zero, with the rewritings that are worth making only once, at the end."""

from collections.abc import Callable

from derive.algebra.normal.forms import UNIT, Atom, Form, Monomial, add_all, constant, single
from derive.algebra.normal.functions import is_total
from derive.algebra.normal.signs import NONNEGATIVE, within
from derive.algebra.normal.sums import Sums, solved_for

LARGEST_SHIFT = 4


def is_zero(ring: Sums, form: Form) -> bool:
    for rewrite in (None, _settle_deltas, _align_sums):
        form = _by_monomial(form, ring, rewrite) if rewrite else form
        if not form or not ring.primitive(form)[0]:
            return True
    return False


def aligned(ring: Sums, form: Form) -> Form:
    """With its sums shifted to one range, so that they telescope."""
    return _by_monomial(form, ring, _align_sums)


def _by_monomial(form: Form, ring: Sums, rewrite: Callable[[Sums, Monomial], Form]) -> Form:
    return add_all([rewrite(ring, monomial).scaled(value) for monomial, value in form.terms.items()])


def _settle_deltas(ring: Sums, monomial: Monomial) -> Form:
    """Beside δ(i, j), write j for i."""
    for atom, _ in monomial:
        if atom.kind == "delta" and (name := Form({atom.args[0].lead: 1}).atom) and name in name.free:
            rest = Form({tuple(item for item in monomial if item[0] is not atom): 1})
            value = solved_for(atom.args[0], name)
            if value is not None and (changed := ring.replace(rest, {name: value})) != rest:
                return _by_monomial(ring.times(single(atom), changed), ring, _settle_deltas)
    return Form({monomial: 1})


def _align_sums(ring: Sums, monomial: Monomial) -> Form:
    factors = [
        ring.whole_power(_aligned(ring, atom), int(power))
        if atom.kind == "sum" and len(atom.bound) == 1 and power.denominator == 1 and power > 0
        else Form({((atom, power),): 1})
        for atom, power in monomial
    ]
    return ring.times(*factors)


def _aligned(ring: Sums, atom: Atom) -> Form:
    """The sum of x_{i+1} up to n - 1, say, as the sum of x_i up to n, less x_1. So sums telescope.

    The terms that are added and taken away may lie outside the range, so the body must be defined everywhere.
    """
    (index,) = atom.bound
    body, count = atom.args[0], index.args[0]
    size = count - constant(count.offset)
    places = [arg for inner in body.walk() for arg in inner.args if (arg - constant(arg.offset)).atom is index]
    shift = min((place.offset for place in places), default=0)
    moves = (shift, shift + count.offset)
    if not size or not any(moves) or any(move not in range(-LARGEST_SHIFT, LARGEST_SHIFT + 1) for move in moves):
        return single(atom)
    if not is_total(body, ring.total_kinds) or not all(within(ring.signs(form), NONNEGATIVE) for form in (size, count)):
        return single(atom)

    def term(place: Form) -> Form:
        return ring.replace(body, {index: place - constant(shift)})

    def run(start: Form, length: int) -> Form:
        """The terms after `start`, or minus those up to it."""
        steps = range(1, length + 1) if length > 0 else range(length + 1, 1)
        return add_all([term(start + constant(step)) for step in steps]).scaled(1 if length > 0 else -1)

    (own,) = ring.fresh([size], atom.free)
    return ring.total(term(single(own)), [own]) + run(size, int(moves[1])) - run(constant(0), int(moves[0]))


def summand(ring: Sums, form: Form, number: int) -> Form | None:
    """If the form is one sum over one index, its body, at the index with that number."""
    parts, indices = [], set()
    for monomial, value in form.terms.items():
        sums = [atom for atom, power in monomial if atom.kind == "sum" and power == 1 and len(atom.bound) == 1]
        if len(sums) != 1:
            return None
        (bound,) = sums[0].bound
        index = ring.index(number, bound.args[0])
        indices.add(index)
        rest = Form({tuple(item for item in monomial if item[0] is not sums[0]): value})
        parts.append(ring.times(rest, ring.replace(sums[0].args[0], {bound: single(index)})))
    is_filled = all(within(ring.signs(index.args[0] - UNIT), NONNEGATIVE) for index in indices)
    return add_all(parts) if len(indices) == 1 and is_filled and form.free.isdisjoint(indices) else None
