"""Roots, exponentials, logarithms, absolute values, tests and sines of normal forms."""

from collections import Counter
from fractions import Fraction
from math import isqrt

from derive.algebra.normal.forms import (
    NIL,
    UNIT,
    Atom,
    Form,
    NoFormError,
    Number,
    add_all,
    constant,
    exact,
    magnitude,
    ratio,
    single,
)
from derive.algebra.normal.ring import inside
from derive.algebra.normal.signs import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NONZERO, NOUGHT, POSITIVE, Signs, within
from derive.core.operators import OPERATORS

LARGEST_TRIAL_DIVISOR = 1000
LARGEST_MULTIPLE_ANGLE = 6
_HALF = Fraction(1, 2)
_ODD = frozenset({"arcsin", "arctan", "erf"})


class Functions(Signs):
    def power(self, form: Form, exponent: Number) -> Form:
        """Under an exponent that is not whole, the form must not be negative."""
        if exponent.denominator == 1:
            return self.whole_power(form, int(exponent))
        value, powers = self.factor(form)
        if not value:
            return self.whole_power(NIL, 1 if exponent > 0 else -1)
        unsure = [atom for atom, n in powers.items() if self.atom_signs(atom) != POSITIVE and (n > 0 or n % 2)]
        if value < 0 and not unsure:
            raise NoFormError("a root of a negative number")
        parts = [self.product({prime: n * exponent for prime, n in self._primes(value).items()})]
        for atom, n in powers.items():
            signs = NONNEGATIVE if n.denominator != 1 else self.atom_signs(atom)
            if unsure == [atom] and n % 2 == 1:
                signs = NONNEGATIVE if value > 0 else NONPOSITIVE
            parts.append(self._power_of_size(atom, signs, exact(n * exponent)))
        return self.times(*parts)

    def _power_of_size(self, atom: Atom, signs: int, exponent: Number) -> Form:
        """|atom| to a power."""
        if exponent % 2 and signs & NONZERO == NONZERO:
            signs = self._decisive_signs(inside(atom))
        if exponent % 2 == 0 or (within(signs, NONNEGATIVE) and atom.kind != "sign"):
            return self.product({atom: exponent})
        if atom.kind == "sign":
            return self.product({atom: 2})
        if not within(signs, NONPOSITIVE):
            return self.product({self.atom("abs", None, inside(atom)): exponent})
        if exponent.denominator == 1:
            return -self.product({atom: exponent})
        return self.product({self.atom("group", None, -inside(atom)): exponent})

    def _decisive_signs(self, form: Form) -> int:
        signs = self.signs(form)
        if signs not in (NEGATIVE, NOUGHT, POSITIVE):
            self.undecided = True
            if self.oracle:
                signs &= self.oracle(form)
        return signs

    def _primes(self, value: Number) -> dict[Atom, Number]:
        """The factors of its size. A large one may not be prime, which loses a proof at worst."""
        found: Counter[int] = Counter()
        for whole, step in ((abs(value.numerator), 1), (value.denominator, -1)):
            self.spend(whole.bit_length())
            divisor = 2
            while divisor <= LARGEST_TRIAL_DIVISOR and divisor * divisor <= whole:
                while whole % divisor == 0:
                    found[divisor] += step
                    whole //= divisor
                divisor += 1
            while whole > 1 and isqrt(whole) ** 2 == whole:
                whole, step = isqrt(whole), 2 * step
            if whole > 1:
                found[whole] += step
        return {self.atom("prime", prime): count for prime, count in found.items()}

    def raised(self, base: Form, exponent: Form) -> Form:
        """Any power. An odd root of a negative number is taken to be real, which covers its being undefined."""
        if (value := exponent.value) is not None:
            if value.denominator == 1 or value.denominator % 2 == 0 or within(self.signs(base), NONNEGATIVE):
                return self.power(base, value)
            return self.times(self.power(self.abs(base), value), self.sign(base) if value.numerator % 2 else UNIT)
        if self.signs(base) == POSITIVE:
            return self.exp(self.times(exponent, self.log(base)))
        self.undecided = True
        inner = base.atom
        if inner and inner.kind == "pow" and within(self.signs(inner.args[0]), NONNEGATIVE):
            return self.raised(inner.args[0], self.times(inner.args[1], exponent))
        return self.of("pow", base, self.reduce_fractions(exponent))

    def abs(self, form: Form) -> Form:
        signs = self.signs(form)
        if signs & NONZERO != NONZERO:
            return form if within(signs, NONNEGATIVE) else -form
        value, powers = self.factor(form)
        parts = [
            self.of("pow", self.abs(atom.args[0]), atom.args[1])
            if atom.kind == "pow" and n == 1
            else self._power_of_size(atom, NONNEGATIVE if n.denominator != 1 else self.atom_signs(atom), n)
            for atom, n in powers.items()
        ]
        return self.times(constant(magnitude(value)), *parts)

    def sign(self, form: Form) -> Form:
        signs = self._decisive_signs(form)
        if signs in (NEGATIVE, NOUGHT, POSITIVE):
            return constant((signs == POSITIVE) - (signs == NEGATIVE))
        value, powers = self.factor(form)
        parts = [constant((value > 0) - (value < 0))]
        for atom, n in powers.items():
            if self.atom_signs(atom) != POSITIVE:
                own = atom if atom.kind == "sign" else self.atom("sign", None, inside(atom))
                parts.append(self.product({own: 1 if n % 2 == 1 else 2}))
        return self.times(*parts)

    def maximum(self, left: Form, right: Form) -> Form:
        return (left + right + self.abs(left - right)).scaled(_HALF)

    def minimum(self, left: Form, right: Form) -> Form:
        return -self.maximum(-left, -right)

    def delta(self, form: Form) -> Form:
        signs = self._decisive_signs(form)
        if signs == NOUGHT or not signs & NOUGHT:
            return constant(signs == NOUGHT)
        return self.of("delta", form.scaled(ratio(1, form.terms[form.lead])))

    def step(self, form: Form) -> Form:
        signs = self._decisive_signs(form)
        if not signs & POSITIVE:
            return NIL
        if not signs & NEGATIVE:
            return UNIT - self.delta(form)
        scale = form.terms[form.lead]
        above = self.of("step", form.scaled(ratio(1, scale)))
        return above if scale > 0 else UNIT - above - self.delta(form)

    def cases(self, test: Form, then: Form, otherwise: Form) -> Form:
        if test.value is not None:
            return then if test else otherwise
        if is_total(then) and is_total(otherwise):
            return otherwise + self.times(test, then - otherwise)
        return self.of("cases", test, then, otherwise)

    def exp(self, form: Form) -> Form:
        parts = []
        for monomial, value in self.reduce_fractions(form).terms.items():
            term = Form({monomial: 1})
            if (atom := term.atom) and atom.kind == "log":
                parts.append(self.power(self.abs(atom.args[0]), value))
            else:
                parts.append(self.product({self.atom("exp", None, term): value}))
        return self.times(*parts)

    def log(self, form: Form) -> Form:
        """The logarithm of its size."""
        value, powers = self.factor(form)
        if not value:
            raise NoFormError("the logarithm of zero")
        parts = [self.of("log", constant(prime.number)).scaled(n) for prime, n in self._primes(value).items()]
        return add_all(parts + [self._log_of_atom(atom).scaled(n) for atom, n in powers.items()])

    def _log_of_atom(self, atom: Atom) -> Form:
        if atom.kind == "exp":
            return atom.args[0]
        if atom.kind == "prime":
            return self.of("log", constant(atom.number))
        if atom.kind == "pow":
            return self.times(atom.args[1], self.log(atom.args[0]))
        if atom.kind == "abs" or (atom.kind == "group" and atom.args[0].terms[atom.args[0].lead] != 1):
            return self.log(atom.args[0])
        return self.log_of_product(atom) if atom.kind == "prod" else self.of("log", inside(atom))

    def log_of_product(self, atom: Atom) -> Form:
        raise NotImplementedError

    def sine_and_cosine(self, form: Form) -> tuple[Form, Form]:
        """By the addition formulas, down to angles of one term."""
        sine, cosine = NIL, UNIT
        for monomial, value in self.reduce_fractions(form).terms.items():
            angle = Form({monomial: 1})
            if angle == self.of("pi") and (2 * value).denominator == 1:
                turns, part = int(2 * value) % 4, (UNIT, NIL)
            else:
                turns = (
                    int(magnitude(value))
                    if value.denominator == 1 and magnitude(value) <= LARGEST_MULTIPLE_ANGLE
                    else 1
                )
                angle = angle.scaled(ratio(magnitude(value), turns))
                part = self.of("sin", angle).scaled(1 if value > 0 else -1), self.of("cos", angle)
            for _ in range(turns):
                sine, cosine = (
                    self.times(sine, part[1]) + self.times(cosine, part[0]),
                    self.times(cosine, part[1]) - self.times(sine, part[0]),
                )
        return sine, cosine

    def function(self, name: str, form: Form) -> Form:
        """An entrywise operator of one argument that has no formula in simpler ones."""
        if name in ("exp", "log", "abs", "sign", "step", "delta"):
            result: Form = getattr(self, name)(form)
            return result
        if name in ("sin", "cos"):
            return self.sine_and_cosine(form)[name == "cos"]
        form, rule = self.reduce_fractions(form), OPERATORS[name].exact
        if rule and form.value is not None and (value := rule(Fraction(form.value))) is not None:
            return constant(value)
        if name in _ODD and form and form.terms[form.lead] < 0:
            return -self.function(name, -form)
        return single(self.atom("operator", name, form))


TOTAL = frozenset({"name", "entry", "symmetric", "index", "pi", "exp", "abs", "sign", "step", "delta", "sin", "cos"})


def is_total(form: Form, kinds: frozenset[str] = TOTAL) -> bool:
    """Whether it is defined everywhere."""
    return all(
        atom.kind in kinds
        and (atom.kind == "exp" or (n > 0 and n.denominator == 1))
        and all(is_total(arg, kinds) for arg in atom.args)
        for monomial in form.terms
        for atom, n in monomial
    )
