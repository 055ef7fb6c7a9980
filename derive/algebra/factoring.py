"""Multiplying out, and taking common factors out again. Both take and give normal terms."""

from collections.abc import Iterator

from derive.algebra.arithmetic import is_negative, product, sum_of
from derive.algebra.size import size
from derive.algebra.state import (
    Normaliser,
    as_power,
    chain,
    coefficient_of,
    factors,
    is_integer,
    links,
    peel,
    summands,
)
from derive.core import build
from derive.core.build import add, matmul, mul, num, power
from derive.core.term import MINUS_ONE, ONE, Term

MAX_TERMS = 32
MAX_POWER = 4
LINEAR = frozenset({"transpose", "trace", "diag", "expect"})
# Scalars in front of each term read better than one bracket round all, unless that saves this much.
SCALAR_GAIN = 2
IDENTITY_COST = 4  # of an identity matrix that stays behind, as in (A + I) x


class TooManyTermsError(Exception):
    """Multiplying out would pass `MAX_TERMS`."""


def expand(s: Normaliser, term: Term) -> Term:
    """Multiply out every bracket that is not inside a function or a denominator."""
    found: list[Term] = []
    pending = [term]
    while pending:
        part = pending.pop()
        opened = _open(s, part)
        if opened is None:
            found.append(part)
        else:
            pending += reversed(opened)
        if len(found) + len(pending) > MAX_TERMS:
            raise TooManyTermsError
    return sum_of(s, found, term.shape)


def _open(s: Normaliser, term: Term) -> list[Term] | None:
    """The terms that opening one bracket gives."""
    if term.op == "add":
        return list(term.args)
    if term.op == "pow" and term.args[0].op == "add" and is_integer(order := term.args[1]):
        if not 1 < order.value <= MAX_POWER:
            return None
        lower = _open(s, power(term.args[0], num(order.value - 1))) or []
        return list(summands(sum_of(s, [s(mul(a, b)) for a in lower for b in term.args[0].args], term.shape)))
    if term.op not in LINEAR and term.op not in ("mul", "matmul"):
        return None
    # A bracket with denominators goes first, while the factors that cancel them are still whole.
    places = [place for place, arg in enumerate(term.args) if arg.args]
    for place in sorted(places, key=lambda place: not _denominators(term.args[place])) if places[1:] else places:
        if (term.op != "expect" or not place) and (opened := _open(s, term.args[place])) is not None:
            return [s(term.with_args((*term.args[:place], part, *term.args[place + 1 :]))) for part in opened]
    return None


def _denominators(term: Term) -> dict[Term, Term]:
    """The highest power of each base that a term of a sum is divided by."""
    found: dict[Term, Term] = {}
    for part in term.args if term.op == "add" else ():
        for base, order in map(as_power, factors(part)):
            if is_negative(order) and (base not in found or order.value < found[base].value):
                found[base] = order
    return found


def hoist(s: Normaliser, term: Term, always: bool) -> Term:
    """A sum of arrays with the scalars that all of its terms have in front; unless `always`, only if none are left."""
    if term.op != "add" or term.is_scalar or all(part.op != "mul" for part in term.args):
        return term
    scalars = [[factor for factor in peel(part)[0] if factor.op != "num"] for part in term.args]
    shared = [factor for factor in scalars[0] if all(factor in own for own in scalars)]
    if not always and any(len(own) > len(shared) for own in scalars):
        return term
    if not shared and len({abs(coefficient_of(part)[0]) for part in term.args}) > 1:
        return term
    rests = [s(mul(*(factor for factor in factors(part) if factor not in shared))) for part in term.args]
    return product(s, [*shared, sum_of(s, rests, term.shape)], term.shape)


def together(s: Normaliser, term: Term) -> Term:
    """A sum over one denominator, if one of its own is a sum that could then cancel."""
    below = _denominators(term)
    if not any(base.op == "add" for base in below):
        return term
    common = mul(*(power(base, order) for base, order in below.items()))
    above = sum_of(s, [s(build.div(part, common)) for part in term.args], term.shape)
    return s(mul(factor(s, expand(s, above)), common))


# What a term has in common with others: where it stands in them, and what it is.
Common = tuple[str, Term]


def _commons(term: Term) -> Iterator[Common]:
    scalars, array = peel(term)
    for part in (*scalars, *factors(array)):
        base, order = as_power(part)
        if base.op not in ("num", "ones") and order.op == "num":
            yield "above" if order.data.numerator > 0 else "below", base
        elif order.op != "num":
            yield "above", part
    if not term.is_scalar:
        yield "whole", array
    if array.op == "matmul" and not term.is_scalar:
        yield "left", array.args[0]
        yield "right", array.args[-1]
    elif not (term.is_scalar or term.is_tensor) and array.op not in ("ones", "identity"):
        yield "right", array
        if term.is_matrix:
            yield "left", array


def _take_out(s: Normaliser, common: Common, group: list[Term]) -> Term | None:
    side, shared = common
    if side == "whole":
        rests = [s(mul(*peel(term)[0])) for term in group]
        before, after = [], [shared]
    elif side in ("above", "below"):
        orders = [next((o for b, o in map(as_power, factors(term)) if b == shared), ONE) for term in group]
        taken = power(shared, min(orders, key=lambda order: abs(order.value)))
        rests = [product(s, (term, s(power(taken, MINUS_ONE))), term.shape) for term in group]
        before, after = [taken], []
    else:
        rests = []
        for scalars, array in map(peel, group):
            others = links(array)[1:] if side == "left" else links(array)[:-1]
            unit = build.identity(shared.cols if side == "left" else shared.rows)
            rests.append(s(mul(*scalars, chain(others) if others else unit)))
        if len({rest.shape for rest in rests}) > 1:
            return None
        before, after = ([shared], []) if side == "left" else ([], [shared])
    if sum(map(size, rests)) > sum(map(size, group)):
        return None
    join = matmul if side in ("left", "right") else mul
    inner = factor(s, s(add(*rests)))
    return s(join(*before, hoist(s, inner, always=False) if join is matmul else inner, *after))


def factor(s: Normaliser, term: Term) -> Term:
    """Take out common factors, the one that saves most first, for as long as the sum gets shorter."""
    if term.op != "add":
        return term
    if ("factored", term) not in s.first:
        s.first["factored", term] = term  # stops a circle of rewritings
        s.first["factored", term] = _factor(s, term)
    return s.first["factored", term]


def _may_gain(common: Common, group: list[Term]) -> bool:
    """Not if it is an array that is all of each term, which is the same as taking it out whole."""
    side, shared = common
    return side not in ("left", "right") or any(peel(part)[1] != shared for part in group)


def _factor(s: Normaliser, term: Term) -> Term:
    groups: dict[Common, list[Term]] = {}
    for part in term.args:
        for common in dict.fromkeys(_commons(part)):
            groups.setdefault(common, []).append(part)
    # Trying each factor costs a nested search, so only those that promise most are tried.
    shared = [common for common, group in groups.items() if len(group) > 1 and _may_gain(common, group)]
    shared.sort(
        key=lambda common: (
            -size(common[1]) * (len(groups[common]) - 1) - 3 * (not common[1].is_scalar) - (common[0] == "whole")
        )
    )
    best, best_gain = term, -1
    for common in shared[: 3 if len(term.args) <= 4 else 1]:
        group = groups[common]
        if (joined := _take_out(s, common, group)) is None:
            continue
        members = set(group[1:])
        result = sum_of(s, [joined if p is group[0] else p for p in term.args if p not in members], term.shape)
        gain = size(term) - size(result) - SCALAR_GAIN * (common[1].is_scalar and not term.is_scalar)
        if common[0] in ("left", "right") and any(peel(part)[1] == common[1] for part in group):
            gain -= IDENTITY_COST
        if gain > best_gain and len(summands(result)) < len(term.args):
            best, best_gain = result, gain
    return factor(s, best) if best is not term else term
