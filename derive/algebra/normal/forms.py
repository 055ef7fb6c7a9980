"""Normal forms: polynomials with exact coefficients, over atoms whose arguments are normal forms again.

kind            data         arguments              value
--------------  -----------  ---------------------  ------------------------------------------------------------------
name            a name       indices                a scalar, or a member of a family
entry           a name       row, column, indices   `symmetric` likewise, with the row and column in a fixed order
index           a number     size                   a whole number from 1 to the size; bound ones are numbered below 0
prime           the number   none                   only ever under a root or a logarithm
group           none         a sum of terms         that sum, kept whole under a root or in a denominator
log             none         u                      the logarithm of |u|, so that it splits over any product
pow             none         base, exponent         a power that is no number, of a base that may not be positive
step, delta     none         u                      1 where u > 0, and 1 where u = 0
cases           none         test, then, otherwise  kept whole, since a branch need not be defined outside its case
sum             none         body, indices          `prod`, `maxover`, `minover` and `array` bind indices likewise
inverse         none         row, column, array     `symmetric inverse` likewise
function        a name       anything               a function of which nothing is known
"""

from collections.abc import Hashable, Iterator, Mapping
from fractions import Fraction
from operator import attrgetter

Number = int | Fraction
Monomial = tuple[tuple["Atom", Number], ...]  # in order of serial number
Powers = dict["Atom", Number]

BINDING = frozenset({"sum", "prod", "maxover", "minover", "array"})
NOTHING: frozenset["Atom"] = frozenset()
_SERIAL = attrgetter("serial")


class NoFormError(Exception):
    """The term has no normal form that we can vouch for."""


class OutOfWorkError(NoFormError):
    """The attempt used up its allowance of work."""


class Atom:
    """Made once by a `Ring`, and so compared by identity."""

    __slots__ = ("args", "data", "free", "height", "indexed", "kind", "outline", "random", "serial", "tag")

    def __init__(self, kind: str, data: Hashable, args: tuple["Form", ...], serial: int, tag: int, random: bool):
        self.kind = kind
        self.data = data
        self.args = args
        self.serial = serial
        self.tag = tag  # stands for the kind and the data
        inner = [atom for arg in args for atom in arg.atoms()]
        self.random: bool = kind != "expect" and (random or any(atom.random for atom in inner))
        self.height: int = max([atom.height for atom in inner], default=0)  # levels of bound indices within
        # What a substitution can replace. A random name is left out, as a mean binds it.
        self.free: frozenset[Atom] = NOTHING.union(*[atom.free for atom in inner])
        if kind in BINDING:
            self.free -= set(self.bound)
            self.height = max(self.height, *(-index.number for index in self.bound))
        elif kind == "index" or (kind == "name" and not args and not random):
            self.free |= {self}
        self.indexed: bool = any(atom.kind == "index" for atom in self.free)
        # The same for atoms that differ only in their indices.
        self.outline: int = hash((tag, sum([atom.outline for atom in inner if atom.kind != "index"])))

    @property
    def bound(self) -> list["Atom"]:
        return [index for arg in self.args[1:] for index in arg.atoms()]

    @property
    def number(self) -> int:
        assert isinstance(self.data, int)
        return self.data

    def __repr__(self) -> str:
        if self.kind == "index":
            return f"#{self.data}"
        return f"{self.kind if self.data is None else self.data}{list(self.args) or ''}"


class Form:
    """A sum of monomials, none with the coefficient zero. It is never changed once made."""

    __slots__ = ("_free", "_hash", "_lead", "terms")

    def __init__(self, terms: dict[Monomial, Number]) -> None:
        self.terms = terms
        self._hash: int | None = None
        self._free: frozenset[Atom] | None = None
        self._lead: Monomial | None = None

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and self.terms == other.terms

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: "Form") -> "Form":
        return add_all([self, other])

    def __neg__(self) -> "Form":
        return self.scaled(-1)

    def __sub__(self, other: "Form") -> "Form":
        return add_all([self, -other])

    def __repr__(self) -> str:
        parts = (
            " ".join([str(value), *(f"{atom}^{power}" if power != 1 else str(atom) for atom, power in monomial)])
            for monomial, value in self.terms.items()
        )
        return " + ".join(parts) or "0"

    def scaled(self, factor: Number) -> "Form":
        if factor == 1:
            return self
        return Form({monomial: exact(value * factor) for monomial, value in self.terms.items()} if factor else {})

    def atoms(self) -> Iterator[Atom]:
        return iter([atom for monomial in self.terms for atom, _ in monomial])

    def walk(self) -> Iterator[Atom]:
        """Each atom once, at any depth."""
        seen: set[Atom] = set()
        pending = [self]
        while pending:
            for atom in pending.pop().atoms():
                if atom not in seen:
                    seen.add(atom)
                    pending.extend(atom.args)
                    yield atom

    @property
    def free(self) -> frozenset[Atom]:
        if self._free is None:
            self._free = NOTHING.union(*(atom.free for atom in self.atoms()))
        return self._free

    @property
    def random(self) -> bool:
        return any(atom.random for atom in self.atoms())

    @property
    def offset(self) -> Number:
        return self.terms.get((), 0)

    @property
    def value(self) -> Number | None:
        """The number that it is, if it is one."""
        return None if len(self.terms) > 1 else self.terms.get(()) if self.terms else 0

    @property
    def atom(self) -> Atom | None:
        """The atom that it is, if it is one."""
        if len(self.terms) != 1:
            return None
        ((monomial, value),) = self.terms.items()
        return monomial[0][0] if value == 1 and len(monomial) == 1 and monomial[0][1] == 1 else None

    @property
    def lead(self) -> Monomial:
        if self._lead is None:
            self._lead = max(self.terms, key=rank)
        return self._lead

    @property
    def order(self) -> list[tuple[list[tuple[int, Number]], Number]]:
        """A key that puts any two forms in a fixed order."""
        return sorted(([(atom.serial, power) for atom, power in monomial], v) for monomial, v in self.terms.items())


def exact(value: Number) -> Number:
    """Whole numbers are kept as `int`, which is many times faster than `Fraction`."""
    return value if type(value) is int or value.denominator != 1 else value.numerator


def magnitude(value: Number) -> Number:
    return -value if value < 0 else value


def ratio(top: Number, bottom: Number) -> Number:
    return top if bottom == 1 else -top if bottom == -1 else exact(Fraction(top) / bottom)


def constant(value: Number) -> Form:
    return Form({(): exact(value)} if value else {})


def single(atom: Atom) -> Form:
    return Form({((atom, 1),): 1})


def add_all(forms: list[Form]) -> Form:
    if len(forms) == 1:
        return forms[0]
    terms: dict[Monomial, Number] = {}
    for form in forms:
        for monomial, value in form.terms.items():
            earlier = terms.get(monomial)
            if total := value if earlier is None else earlier + value:
                terms[monomial] = total
            else:
                del terms[monomial]
    return Form(terms)


def monomial_of(powers: Mapping[Atom, Number]) -> Monomial:
    return tuple([(atom, powers[atom]) for atom in sorted(powers, key=_SERIAL) if powers[atom]])


def merged(left: Monomial, right: Monomial, times: Number = 1) -> Powers:
    powers = dict(left)
    for atom, power in right:
        power = power if times == 1 else power * times
        powers[atom] = exact(powers[atom] + power if atom in powers else power)
    return powers


def divides(divisor: Monomial, powers: Mapping[Atom, Number]) -> bool:
    return all(powers.get(atom, 0) >= power for atom, power in divisor)


def rank(monomial: Monomial) -> list[tuple[bool, int, int, Number]]:
    """A lexicographic order that, ties aside, does not depend on what the indices are called."""
    return sorted([(atom.indexed, atom.outline, atom.serial, power) for atom, power in monomial], reverse=True)


def in_order(atoms: frozenset[Atom]) -> list[Atom]:
    return sorted(atoms, key=_SERIAL)


NIL = constant(0)
UNIT = constant(1)
