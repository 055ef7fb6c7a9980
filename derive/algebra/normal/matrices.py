"""Inverses and determinants in index form, and rules made from equations."""

from derive.algebra.normal.forms import (
    UNIT,
    Atom,
    Form,
    Monomial,
    NoFormError,
    Number,
    add_all,
    magnitude,
    monomial_of,
    ratio,
    single,
)
from derive.algebra.normal.signs import NAMED
from derive.algebra.normal.sums import Rule, Sums

_INVERSES = ("inverse", "symmetric inverse")


class Matrices(Sums):
    def __init__(self, work: int) -> None:
        super().__init__(work)
        self._cancellations: dict[Form, list[Rule]] = {}

    def entry_of(self, array: Form, *place: Form) -> Form:
        atom = array.atom
        if atom is None:
            raise NoFormError("not an array")
        return self.replace(atom.args[0], dict(zip(atom.bound, place, strict=True)))

    def _split_scalar(self, body: Form, row: Atom, column: Atom) -> tuple[Form, Form]:
        """A scalar and a matrix whose product is the given matrix."""
        if not body:
            raise NoFormError("a matrix of zeros")
        terms = [dict(monomial) for monomial in body.terms]
        scalars = [atom for atom in dict.fromkeys(body.atoms()) if atom.free.isdisjoint((row, column))]
        common = {atom: min(term.get(atom, 0) for term in terms) for atom in scalars}
        rest = add_all(
            [
                self.product({**term, **{a: term.get(a, 0) - n for a, n in common.items()}}).scaled(value)
                for term, value in zip(terms, body.terms.values(), strict=True)
            ]
        )
        if not rest:
            raise NoFormError("a matrix of zeros")
        scale = rest.terms[rest.lead]
        return self.product(common).scaled(scale), rest.scaled(ratio(1, scale))

    def _upright(self, body: Form, row: Atom, column: Atom) -> tuple[Form, bool, bool]:
        """A matrix or its transpose, whichever comes first; whether it is the transpose; whether both are equal."""
        straight, turned = self.bind("array", body, [row, column]), self.bind("array", body, [column, row])
        return min(straight, turned, key=lambda form: form.order), turned.order < straight.order, turned == straight

    def _diagonal(self, body: Form, row: Atom, column: Atom) -> Form | None:
        """The entry at (row, row), if all others are zero."""
        delta = self.delta(single(row) - single(column)).atom
        if all(delta in dict(monomial) for monomial in body.terms):
            return self.replace(body, {column: single(row)})
        return None

    def inverse(self, body: Form, row: Atom, column: Atom, i: Form, j: Form) -> Form:
        """Entry (i, j) of the inverse of the matrix whose entry at (row, column) is the body."""
        if (diagonal := self._diagonal(body, row, column)) is not None:
            return self.times(self.delta(i - j), self.replace(self.whole_power(diagonal, -1), {row: i}))
        scalar, body = self._split_scalar(body, row, column)
        array, turned, symmetric = self._upright(body, row, column)
        place = sorted((i, j), key=lambda form: form.order) if symmetric else (j, i) if turned else (i, j)
        return self.times(self.whole_power(scalar, -1), self.of(_INVERSES[symmetric], *place, array))

    def determinant(self, body: Form, row: Atom, column: Atom) -> Form:
        if (diagonal := self._diagonal(body, row, column)) is not None:
            return self.product_over(diagonal, row)
        scalar, body = self._split_scalar(body, row, column)
        return self.times(self.raised(scalar, row.args[0]), self.of("det", self._upright(body, row, column)[0]))

    def remake(self, atom: Atom, args: list[Form]) -> Form:
        if atom.kind == "expect":
            return self.mean(args[0])
        if atom.kind not in (*_INVERSES, "det"):
            return super().remake(atom, args)
        if args[-1] == atom.args[-1]:
            place = sorted(args[:2], key=lambda form: form.order) if atom.kind == _INVERSES[1] else args[:2]
            return self.of(atom.kind, *place, args[2])
        (array,) = args[-1].atoms()
        body, (row, column) = self.opened(array, *(arg.free for arg in args))
        return self.determinant(body, row, column) if atom.kind == "det" else self.inverse(body, row, column, *args[:2])

    def rules_of(self, atom: Atom, power: Number) -> list[Rule]:
        """A matrix times its inverse, on either side, is the identity."""
        if atom.kind not in _INVERSES:
            return super().rules_of(atom, power)
        array = atom.args[2]
        if array not in self._cancellations:
            self._cancellations[array] = []
            size = next(array.atoms()).bound[0].args[0]
            indices = self.fresh([size] * 3, array.free)
            i, j, k = map(single, indices)
            found = []
            for matrix, place in ((self.entry_of(array, i, k), [k, j]), (self.entry_of(array, k, i), [j, k])):
                product = self.times(matrix, self.remake(atom, [*place, array]))
                found.append(self.rule_from(self.total(product, indices[2:]) - self.delta(i - j), indices[:2]))
            self._cancellations[array] = [rule for rule in found if rule and rule.summed]
            self.forget()
        return self._cancellations[array]

    def rule_from(self, zero: Form, parameters: list[Atom]) -> Rule | None:
        """Solve an equation for its most involved term, if that is a sum or a name."""
        needed = tuple(index for index in parameters if index in zero.free)
        candidates = [m for m in zero.terms if self._can_lead(m, zero) and Form({m: 1}).free.issuperset(needed)]
        if not candidates:
            return None
        lead = max(candidates, key=lambda m: (len(m) == 1, _weight(m), m[-1][0].serial))
        result = Form({lead: 1}) - zero.scaled(ratio(1, zero.terms[lead]))
        if lead[0][1] != 1:
            lead, result = ((lead[0][0], 1),), self.whole_power(result, lead[0][1].denominator)
        network = next((atom for atom, _ in lead if atom.kind == "sum"), None)
        if network is None:
            return Rule(lead, (), needed, result)
        body, summed = self.opened(network, zero.free, parameters)
        if list(body.terms.values()) != [1]:
            return None
        return Rule(monomial_of(dict(body.lead)), tuple(summed), needed, result) if len(lead) == 1 else None

    def _can_lead(self, monomial: Monomial, zero: Form) -> bool:
        if len(monomial) != 1 or monomial[0][1].numerator != 1:
            return False
        atom = monomial[0][0]
        others = zero - Form({monomial: zero.terms[monomial]})
        if atom.kind == "sum":
            return atom.args[0] != UNIT and atom not in others.walk()
        repeated = any(other is atom or (other.tag == atom.tag and atom.indexed) for other in others.walk())
        return atom.kind in (*NAMED, "expect") and not repeated


def _weight(monomial: Monomial) -> Number:
    """The number of factors, with those of a sum counted."""
    return sum(1 + _weight(atom.args[0].lead) if atom.kind == "sum" else magnitude(power) for atom, power in monomial)
