"""Simple conditions under which a false claim might hold. They are candidates: the caller tests each."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice, product

from derive.algebra.normal.facts import lowering_under, relevant_facts
from derive.algebra.normal.forms import Atom, Form, NoFormError, add_all, constant, ratio
from derive.algebra.normal.frames import Strategy
from derive.algebra.normal.lowering import Lowering
from derive.algebra.normal.ring import inside
from derive.algebra.normal.signs import NONZERO
from derive.algebra.normal.writing import Writer
from derive.core import build
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import DeriveError

MAX_CANDIDATES = 16
MAX_TERMS = 3
MAX_SPLITS = 2
# Whether the kink itself may belong to a side on which the claim holds.
_ONE_SIDE = {"abs": (r"\le",), "sign": ("<",), "step": (r"\le", "<")}


def sufficient(left: Term, relation: str, right: Term, context: Context) -> Iterator[Term]:
    r"""Weakest first, such as `\alpha\lambda/m < 2`, `\epsilon < 1` and `\delta \le 1`."""
    found: dict[Term, None] = {}
    if left.is_scalar and right.is_scalar and relation != r"\ne":
        gap = build.sub(left, right) if relation in (">", r"\ge") else build.sub(right, left)
        with suppress(NoFormError, DeriveError, RecursionError):
            lowering = lowering_under(relevant_facts(context, gap), context, Strategy())
            for condition in islice(_candidates(lowering, lowering.lower(gap), relation), MAX_CANDIDATES):
                found[condition] = None
    return iter(found)


def _candidates(lowering: Lowering, gap: Form, relation: str) -> Iterator[Term]:
    ring = lowering.ring
    if relation != "=":
        above = "<" if relation in ("<", ">") else r"\le"
        branches = [branch for branch in _branches(lowering, gap) if branch != gap and _is_simple(lowering, branch)]
        bounds = [_positive(lowering, branch, above) for branch in branches]
        yield from bounds
        # With one factor alone, the condition would only repeat the claim.
        if len(factors := ring.factor(gap)[1]) > 1:
            for factor in sorted((inside(atom) for atom, n in factors.items() if n % 2), key=lambda f: -len(f.terms)):
                if _is_simple(lowering, factor):
                    yield from (_positive(lowering, side, above) for side in _both_ways(factor))
        yield from (build.logic("and", *pair) for pair in combinations(bounds, 2))
    for atom in gap.walk():
        if atom.kind in _ONE_SIDE and _is_simple(lowering, atom.args[0]):
            for above in _ONE_SIDE[atom.kind]:
                yield from (_positive(lowering, side, above) for side in _both_ways(atom.args[0]))


def _both_ways(form: Form) -> tuple[Form, Form]:
    """Small values before large ones, and positive before negative, as authors more often mean those."""
    return (-form, form) if form.offset < 0 else (form, -form)


def _branches(lowering: Lowering, gap: Form) -> Iterator[Form]:
    """The gap, with each absolute value in it taken either way."""
    ring = lowering.ring
    sizes = [atom for atom in dict.fromkeys(gap.atoms()) if atom.kind == "abs"]
    if len(sizes) > MAX_SPLITS or any(atom in sizes and n != 1 for monomial in gap.terms for atom, n in monomial):
        return
    for signs in product((1, -1), repeat=len(sizes)):
        values = {atom: atom.args[0].scaled(sign) for atom, sign in zip(sizes, signs, strict=True)}
        yield add_all(
            [
                ring.times(constant(value), *(values.get(atom) or ring.product({atom: n}) for atom, n in monomial))
                for monomial, value in gap.terms.items()
            ]
        )


def _is_simple(lowering: Lowering, form: Form) -> bool:
    return (
        len(form.terms) <= MAX_TERMS
        and all(map(_is_plain, form.walk()))
        and lowering.ring.signs(form) & NONZERO == NONZERO
    )


def _is_plain(atom: Atom) -> bool:
    return atom.kind in ("name", "entry", "symmetric", "prime", "pi")


def _positive(lowering: Lowering, form: Form, above: str) -> Term:
    """That the form is above zero, with a lone term set against a number where it can be."""
    writer = Writer(lowering)
    moving = [monomial for monomial in form.terms if monomial]
    if len(moving) > 1:
        return writer.relation(-form, above)
    scale = form.terms[moving[0]]
    subject, bound = writer.monomial(moving[0]), build.num(ratio(-form.offset, scale))
    return build.rel(bound, above, subject) if scale > 0 else build.rel(subject, above, bound)
