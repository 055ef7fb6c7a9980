"""Products, whole powers and factors of normal forms.

Each rule gives a form that is defined, and has the same value, wherever its input is defined. So an atom has a
negative exponent only where it is not zero, and a fractional one only where it is not negative.
"""

from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction
from math import floor

from derive.algebra.normal.forms import (
    NIL,
    UNIT,
    Atom,
    Form,
    Monomial,
    NoFormError,
    Number,
    OutOfWorkError,
    Powers,
    add_all,
    constant,
    divides,
    exact,
    merged,
    monomial_of,
    ratio,
    single,
)

MAX_BITS = 20_000
MAX_DIVISORS_TRIED = 8


class Ring:
    """The atoms of one attempt at a proof, and the work that it has left."""

    def __init__(self, work: int) -> None:
        self.work = work
        self.binary: set[Hashable] = set()  # names whose entries are 0 or 1
        self.unit: set[Hashable] = set()  # names whose entries are -1 or 1
        self.seen_factors: dict[Form, None] = {}  # sums that were multiplied out, and may be divided out again
        self._atoms: dict[Hashable, Atom] = {}
        self._tags: dict[Hashable, int] = {}
        self._primitive: dict[Form, tuple[Number, Monomial, Form]] = {}

    def spend(self, amount: int) -> None:
        self.work -= amount
        if self.work < 0:
            raise OutOfWorkError

    def atom(self, kind: str, data: Hashable = None, *args: Form, random: bool = False) -> Atom:
        key = (kind, data, args)
        found = self._atoms.get(key)
        if found is None:
            self.spend(3 + sum(len(arg.terms) for arg in args))
            tag = self._tags.setdefault(kind if kind == "index" else (kind, data), len(self._tags))
            found = self._atoms[key] = Atom(kind, data, args, len(self._atoms), tag, random)
        return found

    def of(self, kind: str, *args: Form) -> Form:
        return single(self.atom(kind, None, *args))

    def product(self, powers: Powers) -> Form:
        for atom, power in powers.items():
            rule = _TIDY.get(atom.kind)
            if rule and power and (tidied := rule(self, atom, power, powers)) is not None:
                self.spend(2)
                return tidied
        return Form({monomial_of(powers): 1})

    def times(self, *forms: Form) -> Form:
        result = forms[0] if forms else UNIT
        for form in forms[1:]:
            if (value := form.value) is not None:
                result = result.scaled(value)
            elif (value := result.value) is not None:
                result = form.scaled(value)
            else:
                self.spend(len(result.terms) * len(form.terms))
                result = add_all(
                    [
                        self.product(merged(left, right)).scaled(first * second)
                        for left, first in result.terms.items()
                        for right, second in form.terms.items()
                    ]
                )
        return result

    def whole_power(self, form: Form, exponent: int) -> Form:
        if exponent == 1:
            return form
        if exponent >= 0 and len(form.terms) != 1:
            self.spend(exponent)
            return self.times(*[form] * exponent)
        if not form:
            raise NoFormError("division by zero")
        value, powers = self.factor(form)
        if max(value.numerator.bit_length(), value.denominator.bit_length()) * abs(exponent) > MAX_BITS:
            raise NoFormError("too large a number")
        scale = exact(Fraction(value) ** exponent)
        return self.product({atom: exact(power * exponent) for atom, power in powers.items()}).scaled(scale)

    def general_power(self, base: Form, exponent: Form) -> Form:
        value = exponent.value
        if value is not None and value.denominator == 1:
            return self.whole_power(base, int(value))
        return self.of("pow", base, exponent)

    def primitive(self, form: Form) -> tuple[Number, Monomial, Form]:
        """A number, a monomial, and a sum with no denominator or common factor, whose product is the form."""
        if form not in self._primitive:
            common: Monomial = ()
            rest = form
            while rest and (content := _content(rest)):
                self.spend(2 * len(rest.terms))
                common = monomial_of(merged(common, content))
                rest = add_all([self.product(merged(m, content, -1)).scaled(v) for m, v in rest.terms.items()])
            value = rest.terms[rest.lead] if rest else 0
            self._primitive[form] = value, common, rest.scaled(ratio(1, value)) if value else UNIT
        return self._primitive[form]

    def factor(self, form: Form) -> tuple[Number, Powers]:
        """The form as a number times powers of atoms. Only sums that were seen before are split off a sum."""
        if len(form.terms) == 1:
            ((monomial, value),) = form.terms.items()
            return value, dict(monomial)
        value, common, rest = self.primitive(form)
        powers = dict(common)
        parts = []
        for divisor in self._divisors(rest):
            while rest != divisor and (quotient := self._divide(rest, divisor)) is not None:
                parts.append(divisor)
                rest = quotient
        for part in [*parts, rest]:
            if len(part.terms) > 1:
                self.seen_factors[part] = None
                part = self.of("group", part)
            ((monomial, scale),) = part.terms.items()
            value, powers = value * scale, merged(tuple(powers.items()), monomial)
        return value, {atom: power for atom, power in powers.items() if power}

    def _divisors(self, form: Form) -> list[Form]:
        atoms = set(form.atoms())
        self.spend(len(self.seen_factors) // 4)
        likely = [seen for seen in self.seen_factors if seen != form and atoms.issuperset(seen.atoms())]
        found = dict.fromkeys(self.primitive(seen)[2] for seen in likely[-MAX_DIVISORS_TRIED:])
        return sorted((divisor for divisor in found if len(divisor.terms) > 1), key=lambda f: len(f.terms))

    def _divide(self, form: Form, divisor: Form) -> Form | None:
        """Long division by a form whose leading coefficient is 1, if it leaves nothing over."""
        lead = divisor.lead
        quotient: dict[Monomial, Number] = {}
        while form:
            self.spend(len(form.terms))
            top = form.lead
            if not divides(lead, dict(top)):
                return None
            part, value = monomial_of(merged(top, lead, -1)), form.terms[top]
            quotient[part] = quotient.get(part, 0) + value
            form -= Form({monomial_of(merged(part, m)): value * v for m, v in divisor.terms.items()})
        return Form(quotient)

    def reduce_fractions(self, form: Form, wanted: Callable[[Atom], bool] = lambda atom: True) -> Form:
        """Divide numerators by the sums in their denominators, so that x/(1 + x) is 1 - 1/(1 + x)."""
        done = []
        while form:
            pending = []
            for monomial, value in form.terms.items():
                step = self.reduce_fraction(monomial, wanted)
                if step is None:
                    done.append(Form({monomial: value}))
                else:
                    pending.append(step.scaled(value))
            form = add_all(pending)
        return add_all(done)

    def reduce_fraction(self, monomial: Monomial, wanted: Callable[[Atom], bool]) -> Form | None:
        for atom, power in monomial:
            if atom.kind == "group" and power < 0 and len(atom.args[0].terms) > 1 and wanted(atom):
                whole = atom.args[0]
                lead = whole.lead
                if divides(lead, dict(monomial)):
                    self.spend(4)
                    rest = monomial_of(merged(monomial, lead, -1))
                    others = self.times(Form({rest: 1}), whole - Form({lead: whole.terms[lead]}))
                    return (self.product(merged(rest, ((atom, 1),))) - others).scaled(ratio(1, whole.terms[lead]))
        return None


def _content(form: Form) -> Monomial:
    """The least power of each atom over all terms."""
    terms = [dict(monomial) for monomial in form.terms]
    atoms = dict.fromkeys(form.atoms())
    return monomial_of({atom: min(term.get(atom, 0) for term in terms) for atom in atoms})


def inside(atom: Atom) -> Form:
    """The atom as a form, with a group opened."""
    return atom.args[0] if atom.kind == "group" else single(atom)


def _without(powers: Powers, atoms: Iterable[Atom | None]) -> Powers:
    dropped = set(atoms)
    return {atom: power for atom, power in powers.items() if atom not in dropped}


def _tidy_prime(ring: Ring, atom: Atom, power: Number, powers: Powers) -> Form | None:
    whole = floor(power)
    if not whole:
        return None
    return ring.times(ring.product({**powers, atom: power - whole}), ring.whole_power(constant(atom.number), whole))


def _tidy_group(ring: Ring, atom: Atom, power: Number, powers: Powers) -> Form | None:
    if power < 1:
        return None
    whole = floor(power)
    return ring.times(ring.product({**powers, atom: exact(power - whole)}), ring.whole_power(atom.args[0], whole))


def _tidy_test(ring: Ring, atom: Atom, power: Number, powers: Powers) -> Form | None:
    """What is 0 or 1 is its own power."""
    if power != 1:
        return ring.product({**powers, atom: int(power > 0)})
    if atom.kind == "step" and powers.get(ring.atom("delta", None, *atom.args)):
        return NIL
    return None


def _tidy_name(ring: Ring, atom: Atom, power: Number, powers: Powers) -> Form | None:
    if power != 1 and atom.data in ring.binary:
        return _tidy_test(ring, atom, power, powers)
    if power != 1 and atom.data in ring.unit and power.denominator == 1:
        return ring.product({**powers, atom: power % 2})
    return None


def _tidy_cosine(ring: Ring, atom: Atom, power: Number, powers: Powers) -> Form | None:
    if power < 2:
        return None
    square = UNIT - ring.whole_power(ring.of("sin", *atom.args), 2)
    return ring.times(ring.product({**powers, atom: power - 2}), square)


def _tidy_magnitude(ring: Ring, atom: Atom, power: Number, powers: Powers) -> Form | None:
    """Powers of u, |u| and sign(u) come down to a degree, and to whether the sign of u shows."""
    (argument,) = atom.args
    base = argument.atom or ring.atom("group", None, argument)
    size, sign = ring.atom("abs", None, argument), ring.atom("sign", None, argument)
    own, sizes, signs = (powers.get(part, 0) for part in (base, size, sign))
    if signs.denominator != 1:
        raise NoFormError("a root of a sign")
    degree, odd = exact(own + sizes), (own + signs) % 2
    wanted: Powers
    if own.denominator != 1:
        wanted = {base: degree} if degree else {}
    elif not degree:
        wanted = {sign: 1} if odd else {sign: 2} if not own and signs > 0 else {}
    elif degree.denominator != 1:
        wanted = {size: degree, sign: odd}
    else:
        wanted = {base: degree} if odd == degree % 2 else {base: degree - 1, size: 1}
    if (own, sizes, signs) == tuple(wanted.get(part, 0) for part in (base, size, sign)):
        return None
    return ring.product({**_without(powers, (base, size, sign)), **wanted})


def _tidy_power(ring: Ring, atom: Atom, power: Number, powers: Powers) -> Form | None:
    """Powers of one base are merged and never split, since the parts need not be defined."""
    base = atom.args[0]
    alike = {
        other: times
        for other, times in powers.items()
        if times
        and times.denominator == 1
        and (inside(other) == base or (other.kind, *other.args[:1]) == ("pow", base))
    }
    if atom not in alike or alike == {atom: 1}:
        return None
    exponent = add_all([(UNIT if inside(other) == base else other.args[1]).scaled(n) for other, n in alike.items()])
    return ring.times(ring.product(_without(powers, alike)), ring.general_power(base, exponent))


_TIDY: dict[str, Callable[[Ring, Atom, Number, Powers], Form | None]] = {
    "prime": _tidy_prime,
    "group": _tidy_group,
    "step": _tidy_test,
    "delta": _tidy_test,
    "name": _tidy_name,
    "entry": _tidy_name,
    "cos": _tidy_cosine,
    "abs": _tidy_magnitude,
    "sign": _tidy_magnitude,
    "pow": _tidy_power,
}
