"""The signs that a form can take, from its make-up and from what has been learnt."""

from collections.abc import Callable
from functools import cache, reduce

from derive.algebra.normal.forms import Atom, Form, Monomial, NoFormError, Number, constant, ratio, single
from derive.algebra.normal.ring import Ring, inside

# A set of signs is a mask of these bits.
NEGATIVE, NOUGHT, POSITIVE = 1, 2, 4
NONPOSITIVE, NONNEGATIVE, NONZERO, ANY = NEGATIVE | NOUGHT, POSITIVE | NOUGHT, NEGATIVE | POSITIVE, 7
# The signs of the right side minus the left at which a relation holds.
SIGNS_OF = {"=": NOUGHT, r"\ne": NONZERO, "<": POSITIVE, r"\le": NONNEGATIVE, ">": NEGATIVE, r"\ge": NONPOSITIVE}

LONGEST_CHAIN = 2
LONGEST_CHAINED_FORM = 3

NAMED = frozenset({"name", "entry", "symmetric"})
_ALWAYS = {"prime": POSITIVE, "exp": POSITIVE, "pi": POSITIVE, "index": POSITIVE}
_ALWAYS |= {"abs": NONNEGATIVE, "step": NONNEGATIVE, "delta": NONNEGATIVE}


def sign_of(value: Number) -> int:
    return POSITIVE if value > 0 else NEGATIVE if value else NOUGHT


def within(signs: int, allowed: int) -> bool:
    return not signs & ~allowed


def flipped(signs: int) -> int:
    return signs & NOUGHT | (POSITIVE if signs & NEGATIVE else 0) | (NEGATIVE if signs & POSITIVE else 0)


@cache
def _of_product(left: int, right: int) -> int:
    return (left & NOUGHT) | (right if left & POSITIVE else 0) | (flipped(right) if left & NEGATIVE else 0)


def _of_sum(left: int, right: int) -> int:
    either = (left | right) & NONZERO
    return ANY if either == NONZERO and NOUGHT not in (left, right) else either | (left & right & NOUGHT)


def _of_power(signs: int, power: Number) -> int:
    if power.denominator != 1 or power % 2 == 0:
        signs = signs & NOUGHT | (POSITIVE if signs & NONZERO else 0)
    return signs & NONZERO or ANY if power < 0 else signs


class Signs(Ring):
    def __init__(self, work: int) -> None:
        super().__init__(work)
        self.oracle: Callable[[Form], int] | None = None  # asked about a sign that decides an absolute value
        self.undecided = False  # some rule did not apply for want of knowledge
        self.lessons: dict[tuple[Form, int], None] = {}
        self._pending: list[tuple[Form, int]] = []
        self._known: dict[Form, list[tuple[Number, int]]] = {}  # u -> (c, the signs of u + c)
        self._atom_signs: dict[Atom, int] = {}

    def learn(self, form: Form, signs: int) -> None:
        """Take it that the form has one of those signs, at every value of its indices."""
        if (value := form.value) is not None:
            if not sign_of(value) & signs:
                raise NoFormError("it can never hold")
        elif (form, signs) not in self.lessons:
            self.lessons[form, signs] = None
            self._pending.append((form, signs))

    def member(self, name: object) -> Form:
        """Stands for every entry, and every member, of a name."""
        return single(self.atom("member", name))

    def signs(self, form: Form, thorough: bool = True) -> int:
        if (value := form.value) is not None:
            return sign_of(value)
        self.digest()
        found = self._plain_signs(form)
        if thorough and len(form.terms) > 1 and found & NONZERO == NONZERO:
            value, powers = self.factor(form)
            found &= self._monomial_signs(tuple(powers.items()), value)
        if thorough and found & NONZERO == NONZERO and len(form.terms) <= LONGEST_CHAINED_FORM:
            found &= self._chained_signs(form, LONGEST_CHAIN)
        if not found:
            raise NoFormError("the assumptions contradict one another")
        return found

    def _chained_signs(self, form: Form, links: int) -> int:
        """As 1 - δ > 0 follows from δ ≤ ε and ε < 1: trade one term for a known bound on it."""
        found = self._plain_signs(form)
        if not links or form.value is not None:
            return found
        for direction, bounds in self._known.items():
            shared = next((monomial for monomial in direction.terms if monomial in form.terms), None)
            if shared is not None and len(direction.terms) <= 2:
                scale = ratio(form.terms[shared], direction.terms[shared])
                for offset, signs in bounds:
                    if found & NONZERO == NONZERO and signs & NONZERO != NONZERO:
                        rest = self._chained_signs(form - (direction + constant(offset)).scaled(scale), links - 1)
                        found &= _of_sum(_of_product(sign_of(scale), signs), rest)
        return found

    def atom_signs(self, atom: Atom) -> int:
        self.digest()
        if atom not in self._atom_signs:
            self._atom_signs[atom] = self._signs_by_kind(atom) & self._look_up(single(atom))
        return self._atom_signs[atom]

    def digest(self) -> None:
        """File what was learnt, which is put off until a sign is wanted. Raises if it plainly cannot all hold."""
        pending, self._pending = self._pending, []
        for form, signs in pending:
            self._record(form, signs)
        for form, signs in pending:
            if signs != NOUGHT:
                self._record_factors(form, signs)

    def _record(self, form: Form, signs: int) -> None:
        direction, offset, scale = _direction(form)
        self._known.setdefault(direction, []).append((offset, signs if scale > 0 else flipped(signs)))
        self._atom_signs.clear()
        if not self._look_up(form):
            raise NoFormError("the assumptions contradict one another")

    def _record_factors(self, form: Form, signs: int) -> None:
        value, powers = self.factor(form)
        if not signs & NOUGHT:
            for atom in powers:
                self._record(inside(atom), NONZERO)
        unsure = [a for a, n in powers.items() if _of_power(self.atom_signs(a), n) not in (POSITIVE, NEGATIVE)]
        if len(unsure) == 1 and powers[unsure[0]] % 2 == 1:
            others = self._monomial_signs(tuple(item for item in powers.items() if item[0] is not unsure[0]), value)
            self._record(inside(unsure[0]), _of_product(others, signs))

    def _look_up(self, form: Form) -> int:
        if not self._known:
            return ANY
        direction, offset, scale = _direction(form)
        known = self._known.get(direction, [])
        if (atom := direction.atom) and atom.kind in NAMED:
            known = known + self._known.get(self.member(atom.data), [])
        found = ANY
        for other, signs in known:
            found &= _of_sum(signs, sign_of(offset - other))
        return found if scale > 0 else flipped(found)

    def _plain_signs(self, form: Form) -> int:
        self.spend(len(form.terms))
        by_terms = reduce(_of_sum, (self._monomial_signs(m, value) for m, value in form.terms.items()), NOUGHT)
        return by_terms if form.value is not None else by_terms & self._look_up(form)

    def _monomial_signs(self, monomial: Monomial, value: Number) -> int:
        return reduce(_of_product, (_of_power(self.atom_signs(a), power) for a, power in monomial), sign_of(value))

    def _signs_by_kind(self, atom: Atom) -> int:
        if atom.kind in ("group", "sign"):
            return self._plain_signs(atom.args[0])
        if atom.kind == "abs":
            return _of_power(self._plain_signs(atom.args[0]), 2)
        if atom.kind in ("sum", "expect", "maxover", "minover"):
            body = self._plain_signs(atom.args[0])
            filled = all(self._plain_signs(index.args[0]) == POSITIVE for index in atom.bound)
            return _of_sum(body, body) | (0 if filled else NOUGHT)
        if atom.kind in ("pow", "prod") and within(base := self._plain_signs(atom.args[0]), NONNEGATIVE):
            return base | POSITIVE
        if atom.kind == "log" and within(self._plain_signs(atom.args[0]), NONNEGATIVE):
            return self._plain_signs(atom.args[0] - constant(1))
        if atom.kind == "cases":
            return self._plain_signs(atom.args[1]) | self._plain_signs(atom.args[2])
        return _ALWAYS.get(atom.kind, ANY)


def _direction(form: Form) -> tuple[Form, Number, Number]:
    """(u, c, k) such that the form is k (u + c), with the same u for all forms that differ only in c and k."""
    scale = form.terms[form.lead]
    return Form({m: ratio(value, scale) for m, value in form.terms.items() if m}), ratio(form.offset, scale), scale
