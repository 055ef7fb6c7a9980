"""Sums over indices, and substitution.

A `sum` atom is a connected network of factors. Summing opens the networks that hold the index, contracts deltas,
applies the known equations, and closes what is left under canonical names.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations

from derive.algebra.normal.forms import (
    BINDING,
    UNIT,
    Atom,
    Form,
    Monomial,
    NoFormError,
    Number,
    Powers,
    add_all,
    constant,
    in_order,
    magnitude,
    monomial_of,
    single,
)
from derive.algebra.normal.functions import TOTAL, Functions
from derive.algebra.normal.naming import canonical_order
from derive.algebra.normal.signs import NAMED, NONNEGATIVE, POSITIVE, within

Substitution = Mapping[Atom, Form]

# The sum of i^k for i from 1 to n, as the coefficients of n, n^2, ...
_POWER_SUMS: dict[Number, tuple[Number, ...]] = {
    1: (Fraction(1, 2), Fraction(1, 2)),
    2: (Fraction(1, 6), Fraction(1, 2), Fraction(1, 3)),
    3: (0, Fraction(1, 4), Fraction(1, 2), Fraction(1, 4)),
}


@dataclass(frozen=True, slots=True)
class Rule:
    """For all values of `parameters`, the sum of `pattern` over `summed` equals `result`."""

    pattern: Monomial
    summed: tuple[Atom, ...]
    parameters: tuple[Atom, ...]
    result: Form


class Sums(Functions):
    total_kinds = TOTAL  # of the atoms that have a value at any index

    def __init__(self, work: int) -> None:
        super().__init__(work)
        self.rules: list[Rule] = []
        self.has_equations = False
        self.ranges: set[tuple[Form, Form]] = set()  # (u, n) where u is known to be one of 1, ..., n
        self._replaced: dict[Hashable, Form] = {}
        self._summed: dict[Hashable, Form] = {}

    @property
    def unbounded(self) -> Form:
        """The size of an index that stands for any member of a family."""
        return self.of("unbounded")

    def forget(self) -> None:
        """Drop what was worked out with less knowledge."""
        self._replaced.clear()
        self._summed.clear()

    def index(self, number: int, size: Form) -> Atom:
        return self.atom("index", number, size)

    def fresh(self, sizes: Iterable[Form], *avoided: Iterable[Atom]) -> list[Atom]:
        top = max((atom.number for atoms in avoided for atom in atoms if atom.kind == "index"), default=0)
        return [self.index(max(top, 1) + place, size) for place, size in enumerate(sizes, 1)]

    def opened(self, atom: Atom, *avoided: Iterable[Atom]) -> tuple[Form, list[Atom]]:
        """The body of a binding atom, over new indices."""
        indices = self.fresh((index.args[0] for index in atom.bound), atom.free, *avoided)
        return self.replace(atom.args[0], dict(zip(atom.bound, map(single, indices), strict=True))), indices

    def bind(self, kind: str, body: Form, indices: list[Atom]) -> Form:
        """Bound indices are numbered by height, so that none inside has the same number."""
        height = max((atom.height for form in (body, *map(single, indices)) for atom in form.atoms()), default=0)
        names = [single(self.index(-height - place, index.args[0])) for place, index in enumerate(indices, 1)]
        if any(name.atom in body.free for name in names):
            raise NoFormError("an index would be captured")
        return self.of(kind, self.replace(body, dict(zip(indices, names, strict=True))), *names)

    def replace(self, form: Form, values: Substitution) -> Form:
        if form.free.isdisjoint(values):
            return form
        parts = []
        for monomial, value in form.terms.items():
            self.spend(len(monomial))
            kept = tuple(item for item in monomial if item[0].free.isdisjoint(values))
            changed = [self._replace_power(a, n, values) for a, n in monomial if not a.free.isdisjoint(values)]
            parts.append(self.times(Form({kept: value}), *changed))
        return add_all(parts)

    def _replace_power(self, atom: Atom, power: Number, values: Substitution) -> Form:
        if atom in values or atom.kind == "index":
            return self.power(values.get(atom, single(atom)), power)
        own = {old: new for old, new in values.items() if old in atom.free}
        if atom.kind == "expect" and any(value.random for value in own.values()):
            raise NoFormError("the mean would bind a random value")
        key = (atom, frozenset(own.items()))
        if key not in self._replaced:
            if atom.kind in BINDING:
                self._replaced[key] = self._replace_under_binder(atom, own)
            else:
                self._replaced[key] = self.remake(atom, [self.replace(arg, own) for arg in atom.args])
        return self.power(self._replaced[key], power)

    def _replace_under_binder(self, atom: Atom, values: Substitution) -> Form:
        sizes = [self.replace(index.args[0], values) for index in atom.bound]
        indices = self.fresh(sizes, atom.free, *(value.free for value in values.values()))
        body = self.replace(atom.args[0], {**values, **dict(zip(atom.bound, map(single, indices), strict=True))})
        return self.total(body, indices) if atom.kind == "sum" else self.bind(atom.kind, body, indices)

    def remake(self, atom: Atom, args: list[Form]) -> Form:
        """The same function of other arguments."""
        if atom.kind in NAMED:
            return self.named(atom.kind, atom.data, args, atom.random)
        if atom.kind == "group":
            return args[0]
        if atom.kind in ("exp", "log", "abs", "sign", "step", "delta", "sin", "cos", "operator"):
            return self.function(str(atom.data or atom.kind), args[0])
        if atom.kind == "pow":
            return self.raised(*args)
        if atom.kind == "cases":
            return self.cases(*args)
        return single(self.atom(atom.kind, atom.data, *args, random=atom.random))

    def named(self, kind: str, name: Hashable, args: list[Form], random: bool) -> Form:
        if kind == "symmetric":
            args = [*sorted(args[:2], key=lambda arg: arg.order), *args[2:]]
        return self.rewritten(single(self.atom(kind, name, *args, random=random)))

    def rewritten(self, form: Form) -> Form:
        """An atom, or what a known equation makes of it."""
        if self.rules and (found := self._rewrite(dict(next(iter(form.terms))), [], self.rules)):
            return found[0]
        return form

    def in_range(self, value: Form, size: Form) -> bool:
        """Whether the value is surely one of 1, ..., size."""
        if (value, size) in self.ranges or size == self.unbounded:
            return True
        shift, index = value.offset, (value - constant(value.offset)).atom
        if value.value is not None and shift.denominator == 1 and shift >= 1:
            found = within(self.signs(size - value), NONNEGATIVE)
        elif index and index.kind == "index" and shift.denominator == 1 and shift >= 0:
            found = within(self.signs(size - index.args[0] - constant(shift)), NONNEGATIVE)
        else:
            found = value == size and self.signs(size) == POSITIVE
        self.undecided |= not found
        return found

    def total(self, form: Form, indices: list[Atom]) -> Form:
        """The sum over all values of the indices. No size may depend on one of them."""
        if not indices:
            return form
        parts = []
        for monomial, value in form.terms.items():
            inner = tuple(item for item in monomial if not item[0].free.isdisjoint(indices))
            outer = tuple(item for item in monomial if item[0].free.isdisjoint(indices))
            key = (inner, *indices)
            if key not in self._summed:
                self.spend(4 + len(inner))
                self._summed[key] = self._sum_of_monomial(inner, indices)
            parts.append(self.times(Form({outer: value}), self._summed[key]))
        return add_all(parts)

    def _sum_of_monomial(self, monomial: Monomial, indices: list[Atom]) -> Form:
        for step in (self._contract_delta, self._open_inner_sum, self._divide_out, self._apply_rules):
            if found := step(monomial, indices):
                return self.total(*found)
        return self.times(*(self._close(*network) for network in _networks(monomial, indices)))

    def _open_inner_sum(self, monomial: Monomial, indices: list[Atom]) -> tuple[Form, list[Atom]] | None:
        for atom, power in monomial:
            if atom.kind == "sum" and power >= 1 and all(index.free.isdisjoint(indices) for index in atom.bound):
                body, inner = self.opened(atom, indices, Form({monomial: 1}).free)
                return self.times(self.product({**dict(monomial), atom: power - 1}), body), indices + inner
        return None

    def _contract_delta(self, monomial: Monomial, indices: list[Atom]) -> tuple[Form, list[Atom]] | None:
        for atom, _ in monomial:
            for index in indices if atom.kind == "delta" else ():
                value = solved_for(atom.args[0], index)
                if value is not None and self.in_range(value, index.args[0]):
                    rest = Form({tuple(item for item in monomial if item[0] is not atom): 1})
                    return self.replace(rest, {index: value}), [other for other in indices if other is not index]
        return None

    def _divide_out(self, monomial: Monomial, indices: list[Atom]) -> tuple[Form, list[Atom]] | None:
        step = self.reduce_fraction(monomial, lambda atom: True)
        return None if step is None else (step, indices)

    def _apply_rules(self, monomial: Monomial, indices: list[Atom]) -> tuple[Form, list[Atom]] | None:
        rules = [rule for rule in self.rules if rule.summed]
        for atom, power in monomial:
            rules += self.rules_of(atom, power)
        return self._rewrite(dict(monomial), indices, rules)

    def rules_of(self, atom: Atom, power: Number) -> list[Rule]:
        """A sum in a denominator cancels against the same sum, opened, in the numerator."""
        if atom.kind != "sum" or power > -1:
            return []
        body, indices = self.opened(atom)
        return [Rule(body.lead, tuple(indices), (), single(atom))] if list(body.terms.values()) == [1] else []

    def _rewrite(self, powers: Powers, indices: list[Atom], rules: list[Rule]) -> tuple[Form, list[Atom]] | None:
        for rule in rules:
            for values, rest in self._matches(rule, rule.pattern, {}, powers):
                used = [values[index].atom for index in rule.summed if index in values]
                if len(set(used)) < len(rule.summed) or not set(used) <= set(indices):
                    continue
                given = {index: values[index] for index in rule.parameters if index in values}
                own = {*rule.summed, *rule.parameters}
                outside = [Form({monomial_of(rest): 1}).free, Form({rule.pattern: 1}).free - own]
                if len(given) == len(rule.parameters) and all(
                    free.isdisjoint(used) for free in (*outside, *(value.free for value in given.values()))
                ):
                    result = self.times(self.product(rest), self.replace(rule.result, given))
                    return result, [index for index in indices if index not in used]
        return None

    def _matches(
        self, rule: Rule, pattern: Monomial, values: dict[Atom, Form], powers: Powers
    ) -> Iterator[tuple[dict[Atom, Form], Powers]]:
        """Each way of finding the pattern among the factors, with the factors left over."""
        if not pattern:
            yield values, powers
            return
        wanted, power = pattern[0]
        unknown = [index for index in (*rule.summed, *rule.parameters) if index in wanted.free and index not in values]
        for atom, available in powers.items():
            if atom.tag != wanted.tag or available * power <= 0 or magnitude(available) < magnitude(power):
                continue
            choices = [single(index) for index in in_order(atom.free) if index.kind == "index"]
            choices = list(dict.fromkeys([*choices, *atom.args]))
            for chosen in dict.fromkeys(permutations(choices * len(unknown), len(unknown))):
                self.spend(2)
                trial = {**values, **dict(zip(unknown, chosen, strict=True))}
                if all(self._fits(rule, index, trial[index]) for index in unknown) and self._becomes(
                    wanted, trial, atom
                ):
                    yield from self._matches(rule, pattern[1:], trial, {**powers, atom: available - power})

    def _fits(self, rule: Rule, index: Atom, value: Form) -> bool:
        if index in rule.summed:
            return value.atom is not None and value.atom.kind == "index" and value.atom.args == index.args
        return self.in_range(value, index.args[0])

    def _becomes(self, wanted: Atom, values: Substitution, atom: Atom) -> bool:
        rules, replaced, self.rules, self._replaced = self.rules, self._replaced, [], {}
        try:
            return self.replace(single(wanted), values).atom is atom
        finally:
            self.rules, self._replaced = rules, replaced

    def _close(self, monomial: Monomial, indices: list[Atom]) -> Form:
        size = indices[0].args[0]
        if len(indices) == 1 and all(atom is indices[0] and power in _POWER_SUMS for atom, power in monomial):
            if within(self.signs(size), NONNEGATIVE):
                weights = _POWER_SUMS[monomial[0][1]] if monomial else (1,)
                return add_all([self.whole_power(size, n).scaled(weight) for n, weight in enumerate(weights, 1)][::-1])
            self.undecided = True
        return self.bind("sum", Form({monomial: 1}), canonical_order(self, monomial, indices))

    def product_over(self, form: Form, index: Atom) -> Form:
        size = index.args[0]
        if not form or not within(self.signs(size), POSITIVE):
            return self.bind("prod", form, [index])
        value, powers = self.factor(form)
        fixed = self.product({atom: n for atom, n in powers.items() if index not in atom.free}).scaled(value)
        parts = [self.raised(fixed, size)]
        for atom, n in powers.items():
            if index in atom.free:
                factor = self.product({atom: 1})
                if self.atom_signs(atom) == POSITIVE:
                    parts.append(self.exp(self.total(self.log(factor), [index]).scaled(n)))
                else:
                    parts.append(self.power(self.bind("prod", factor, [index]), n))
        return self.times(*parts)

    def log_of_product(self, atom: Atom) -> Form:
        body, indices = self.opened(atom)
        return self.total(self.log(body), indices)

    def mean(self, form: Form) -> Form:
        """The expectation, which is linear."""
        parts = []
        for monomial, value in form.terms.items():
            fixed = Form({tuple(item for item in monomial if not item[0].random): value})
            parts.append(self.times(fixed, self._mean_of(tuple(item for item in monomial if item[0].random))))
        return add_all(parts)

    def _mean_of(self, monomial: Monomial) -> Form:
        for atom, power in monomial:
            if atom.kind == "sum" and power >= 1 and not any(index.random for index in atom.bound):
                body, indices = self.opened(atom, Form({monomial: 1}).free)
                rest = self.product({**dict(monomial), atom: power - 1})
                return self.total(self.mean(self.times(rest, body)), indices)
        return self.rewritten(self.of("expect", Form({monomial: 1}))) if monomial else UNIT


def solved_for(form: Form, name: Atom) -> Form | None:
    """The value of a name at which the form is zero, if the form is that name, or minus it, plus others."""
    scale = form.terms.get(((name, 1),))
    if scale not in (1, -1):
        return None
    value = single(name) - form.scaled(scale)
    return None if name in value.free else value


def _networks(monomial: Monomial, indices: list[Atom]) -> Iterator[tuple[Monomial, list[Atom]]]:
    """The factors, in groups that share no index."""
    pending = list(indices)
    while pending:
        network = [pending.pop(0)]
        for index in network:
            near = [other for other in pending if any({index, other} <= atom.free for atom, _ in monomial)]
            network += near
            pending = [other for other in pending if other not in near]
        yield tuple(item for item in monomial if not item[0].free.isdisjoint(network)), network
