"""What the prover's normal form makes of a term, written for a reader."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from derive.algebra.normal.facts import lowering_under, relevant_facts
from derive.algebra.normal.forms import NIL, Atom, Form, Monomial, NoFormError, Number, constant
from derive.algebra.normal.frames import Strategy
from derive.algebra.normal.lowering import Lowering
from derive.algebra.normal.signs import POSITIVE
from derive.algebra.normal.solver import narrowest_signs
from derive.algebra.normal.writing import Writer
from derive.algebra.normal.zero import is_zero
from derive.calculus.expressions.written import rewrite
from derive.core import build
from derive.core.context import Context
from derive.core.operators import apply
from derive.core.term import BINDERS, ONE, ZERO, Term
from derive.errors import DeriveError

MAX_LITERAL_ENTRIES = 64
# These have no word of their own in the normal form, and read better as they were.
_KEPT_WHOLE = frozenset({"sigmoid", "tanh", "softplus", "sinh", "cosh", "tan", *BINDERS})
_FAILURES = (NoFormError, DeriveError, RecursionError)


def _lowering(term: Term, context: Context) -> Lowering:
    """Defined names stay, since those that should be put in have been. Facts on them are read through them."""
    facts = relevant_facts(context, term)
    unfolded = frozenset(context.definitions.keys() - context.reach(term))
    lowering = lowering_under(facts, context, Strategy(unfolded=unfolded))
    if facts or not term.free:
        lowering.ring.oracle = partial(narrowest_signs, lowering.ring)
    return lowering


def exact_forms(term: Term, context: Context) -> Iterator[Term]:
    """With arrays and sums kept whole, then by their entries; each multiplied out, then over one denominator."""
    if not term.is_scalar:
        with suppress(*_FAILURES):
            lowering = _lowering(term, context)
            if all(is_zero(lowering.ring, entry) for entry in lowering.entries(term)):
                yield build.zeros(term.shape)
        return
    kept: dict[Term, Term] = {}

    def keep(node: Term) -> Term | None:
        is_named_entry = node.op == "entry" and node.args[0].op == "sym"
        if node.op in _KEPT_WHOLE or not (is_named_entry or all(arg.is_scalar for arg in node.args)):
            return kept.setdefault(node, build.sym(f"kept {len(kept)}"))
        return None

    outer = rewrite(term, keep)
    signs = tuple(build.rel(ZERO, r"\le", name) for node, name in kept.items() if node.op == "norm")
    for form in _scalar_forms(outer, context.assuming(*signs)):
        yield build.substitute(form, {name: node for node, name in kept.items()})
    if kept:
        yield from _scalar_forms(term, context)


def _scalar_forms(term: Term, context: Context) -> Iterator[Term]:
    with suppress(*_FAILURES):
        lowering = _lowering(term, context)
        form = lowering.lower(term)
        if lowering.ring.undecided:
            lowering.frame.done.clear()
            form = lowering.lower(term)
        writer = _Tidy(lowering)
        yield writer.term(form)
        if any(power < 0 for monomial in form.terms for _, power in monomial):
            value, powers = lowering.ring.factor(form)
            yield writer.monomial(tuple(powers.items()), value) if value else ZERO
            yield writer.term(lowering.ring.product(powers).scaled(value))


def literal(term: Term, context: Context) -> Term | None:
    """An array that is made of literal ones, as one literal array."""
    rows, columns = term.shape
    if term.is_scalar or rows.op != "num" or columns.op != "num" or rows.data * columns.data > MAX_LITERAL_ENTRIES:
        return None
    if term.op in ("blocks", "rel") or all(node.op != "blocks" for node in term.walk()):
        return None
    if any(node.op == "sym" and not node.is_scalar for node in term.walk()):
        return None
    with suppress(*_FAILURES):
        lowering = _lowering(term, context)
        writer = _Tidy(lowering)
        down, across = ([constant(k + 1) for k in range(int(count.data))] for count in term.shape)
        return build.blocks([[writer.term(lowering.lower(term, i, j)) for j in across] for i in down])
    return None


class _Tidy(Writer):
    """Terms stand in the order that multiplying out gives, led by a positive one, with constant logarithms joined."""

    def term(self, form: Form) -> Term:
        groups: dict[tuple[Monomial, Number], list[Form]] = {}
        for monomial, value in form.terms.items():
            log = next((item for item in monomial if self._is_plain_logarithm(*item)), None)
            rest = tuple(item for item in monomial if item is not log)
            groups.setdefault((rest, value), []).append(log[0].args[0] if log else NIL)
        parts = []
        for (rest, value), arguments in groups.items():
            numbers = [argument for argument in arguments if argument and not argument.free]
            others = [argument for argument in arguments if argument not in numbers]
            products = [[*numbers, *others]] if len(others) == 1 and others[0] else [numbers, *([u] for u in others)]
            for factors in filter(None, products):
                log_term = apply("log", build.mul(*map(self.term, factors))) if factors[0] else ONE
                parts.append((value, build.mul(self.monomial(rest, value), log_term)))
        leader = next((part for part in parts if part[0] > 0), None)
        return build.add(*(term for _, term in sorted(parts, key=lambda part: part is not leader)))

    def _is_plain_logarithm(self, atom: Atom, power: Number) -> bool:
        return atom.kind == "log" and power == 1 and self.frames.ring.signs(atom.args[0]) == POSITIVE
