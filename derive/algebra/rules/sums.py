"""Index sums: constants come out, deltas pick their term, and the rest becomes matrix notation where there is one."""

from contextlib import suppress

from derive.algebra.factoring import TooManyTermsError, expand
from derive.algebra.indices import linear, solve_for, within
from derive.algebra.lifting import Lift, NoMatrixFormError
from derive.algebra.state import Normaliser, Rule, chain, factors, is_basis, is_listed, links, peel, summands
from derive.core import build
from derive.core.build import add, matmul, mul, neg, transpose
from derive.core.entries import tabulated
from derive.core.operators import apply
from derive.core.term import INFINITY, ONE, ZERO, Term

WHOLE = frozenset({"sym", "num", "argmaxover", "argminover"})


def _picks(term: Term, index: Term) -> bool:
    """Whether the term is a delta or has a basis vector in the index."""
    if term.op == "indicator":
        return (
            term.is_scalar
            and term.args[0].op == "rel"
            and term.args[0].relation == "="
            and _is_plain_in(index, *term.args[0].args)
        )
    if term.op in ("add", "mul", "matmul", "transpose"):
        return any(_picks(arg, index) for arg in term.args)
    return is_basis(term) and _is_plain_in(index, term.args[1])


def _is_plain_in(index: Term, *sides: Term) -> bool:
    """The t of a label `y_t` cannot be solved for."""
    return any(index in linear(side) for side in sides)


def _sum(s: Normaliser, node: Term) -> Term:
    body, index, low, high = node.args
    if s.context.definitions and index.name in s.context.below(*(name.name for name in body.free)):
        return node  # the index stands in a definition, out of sight
    if index not in body.free:
        return node if INFINITY in high.walk() or INFINITY in low.walk() else s(mul(add(high, neg(low), ONE), body))
    if s(build.sub(high, low)) == ZERO:
        return s(build.substitute(body, {index: low}))
    for rewrite in (
        _constants_out,
        _from_one,
        _delta,
        _matrix_form,
        _term_by_term,
        _multiplied_out,
        _listed,
        _expanded,
    ):
        if (result := rewrite(s, node)) is not None:
            return s(result)
    anonymous = build.substitute(body, {index: build.sym(f"index {sum(n.op == 'sum' for n in body.walk())}")})
    return s.first.setdefault(("sum", anonymous, low, high), node)


def _over(node: Term, body: Term) -> Term:
    return build.over("sum", body, *node.args[1:])


def _constants_out(s: Normaliser, node: Term) -> Term | None:
    body, index = node.args[:2]
    if body.op == "mul":
        constant = [factor for factor in body.args if index not in factor.free]
        if outside := [factor for factor in constant if factor.is_scalar] or constant:
            return mul(*outside, _over(node, mul(*(factor for factor in body.args if factor not in outside))))
    scalars, array = peel(body)
    if array.op == "diag" and array.is_matrix:
        return apply("diag", _over(node, mul(*scalars, array.args[0])))
    if array.op == "matmul" and not body.is_scalar:
        if index not in array.args[0].free:
            return matmul(array.args[0], _over(node, mul(*scalars, chain(array.args[1:]))))
        if index not in array.args[-1].free:
            return matmul(_over(node, mul(*scalars, chain(array.args[:-1]))), array.args[-1])
    return None


def _from_one(s: Normaliser, node: Term) -> Term | None:
    """The term at 0 is left out if the index is a factor, as in the slope of a polynomial."""
    body, index, low, high = node.args
    return build.over("sum", body, index, ONE, high) if low == ZERO and index in factors(body) else None


def _delta(s: Normaliser, node: Term) -> Term | None:
    body, index, low, high = node.args
    for factor in factors(body):
        if factor.op == "indicator" and _picks(factor, index):
            left, right = factor.args[0].args
            value = solve_for(index, left, right) or solve_for(index, right, left)
            # Only another index is sure to be a whole number.
            if value is not None and all(
                part.op in WHOLE and own.denominator == 1 for part, own in linear(value).items()
            ):
                rest = mul(*(other for other in factors(body) if other is not factor))
                return mul(within(value, low, high, seen=s.indices), build.substitute(rest, {index: value}))
    return None


def _matrix_form(s: Normaliser, node: Term) -> Term | None:
    body, index, low, high = node.args
    try:
        return Lift(index, high).total(body) if low == ONE and s.lifts else None
    except NoMatrixFormError:
        return None


def _term_by_term(s: Normaliser, node: Term) -> Term | None:
    """Split a sum of sums only if a part then loses its summation sign."""
    body, index = node.args[:2]
    if body.op != "add":
        return None
    parts = [s(_over(node, part)) for part in body.args]
    stuck = [any(f.op == "sum" and f.args[2:] == node.args[2:] for f in part.walk()) for part in parts]
    if all(stuck) and (_is_partial(node) or not _picks(body, index)):
        return None
    if sum(stuck) < 2 or _picks(body, index):
        return add(*parts)
    kept = add(*(part for part, is_stuck in zip(body.args, stuck, strict=True) if is_stuck))
    return add(_over(node, kept), *(part for part, is_stuck in zip(parts, stuck, strict=True) if not is_stuck))


def _is_partial(node: Term) -> bool:
    return node.args[2] != ONE or node.args[3].op == "add"


def _multiplied_out(s: Normaliser, node: Term) -> Term | None:
    """Open a bracket that hides a delta or a basis vector."""
    body, index = node.args[:2]
    if _is_partial(node) or body.is_tensor:
        return None
    scalars, array = peel(body)
    for parts, join in ((factors(body), mul), ((*scalars, *links(array)), matmul)):
        for place, part in enumerate(parts):
            inner = part.args[0] if part.op == "transpose" else part
            if inner.op == "add" and _picks(inner, index):
                terms = inner.args if inner is part else map(transpose, inner.args)
                return add(*(_over(node, join(*parts[:place], term, *parts[place + 1 :])) for term in terms))
    return None


def _expanded(s: Normaliser, node: Term) -> Term | None:
    """The rows of a matrix, as in distances between points, may have a matrix form once they are multiplied out."""
    body, index = node.args[:2]
    if (
        not s.lifts
        or _is_partial(node)
        or not any(part.op in ("row", "column") and index in part.free for part in body.walk())
    ):
        return None
    try:
        terms = summands(expand(s, body))
    except TooManyTermsError:
        return None
    if len(terms) < 2:
        return None
    result = s(add(*(node.with_args((term, *node.args[1:])) for term in terms)))
    return None if not result.ops.isdisjoint(("sum", "stack")) else result


def _listed(s: Normaliser, node: Term) -> Term | None:
    """Basis vectors with weights are the list of those weights."""
    body, index, _, count = node.args
    scalars, array = peel(body)
    first, last = links(array)[0], links(array)[-1]
    unit = build.column(build.identity(count), index)
    if node.args[2] != ONE or body.is_scalar or body.is_tensor or index in body.rows.free | body.cols.free:
        return None
    if first == unit:
        return build.stack(matmul(*scalars, *links(array)[1:]), index, count)
    if last == transpose(unit):
        return transpose(build.stack(transpose(matmul(*scalars, *links(array)[:-1])), index, count))
    return None


def one_sum(s: Normaliser, term: Term) -> Term | None:
    """A sum of terms, with those that are sums over one range under one summation sign."""
    groups: dict[tuple[Term, ...], list[tuple[Term, Term]]] = {}
    for part in term.args:
        last = factors(part)[-1]
        if last.op == "sum" and last.shape == term.shape:
            groups.setdefault(last.args[2:], []).append((part, last))
    group = max(groups.values(), key=len, default=[])
    if len(group) < 2 or (index := group[0][1].args[1]) in term.free:
        return None
    bodies = [mul(*factors(part)[:-1], build.substitute(own.args[0], {own.args[1]: index})) for part, own in group]
    joined = {part for part, _ in group}
    return s(add(_over(group[0][1], add(*bodies)), *(part for part in term.args if part not in joined)))


def _stack(s: Normaliser, node: Term) -> Term:
    """All its axes become matrix notation, or none does. Its arguments are not yet normal."""
    body, axes = tabulated(node)
    if not body.is_scalar:
        body, axes = node.args[0], axes[:1]
    body, axes = s(body), [(index, s(count)) for index, count in axes]
    indices = {index for index, _ in axes}
    if body.op in ("zeros", "num") and body == build.zeros(body.shape):
        return build.zeros(node.shape)
    if s.lifts and not node.is_tensor:
        with suppress(NoMatrixFormError):
            return s(_lifted(s, body, axes))
    constant = [factor for factor in factors(body) if factor.is_scalar and indices.isdisjoint(factor.free)]
    if constant and body != ONE:
        rest = mul(*(factor for factor in factors(body) if factor not in constant))
        return s(mul(*constant, listed(rest, axes)))
    node = listed(body, axes)
    return (_expanded(s, node) if len(axes) == 1 and not node.is_tensor else None) or node


def _lifted(s: Normaliser, body: Term, axes: list[build.Axis]) -> Term:
    if len(axes) == 2:
        inner = s(build.stack(body, *axes[1]))
        if is_listed(inner):
            raise NoMatrixFormError
        body = s(transpose(inner))
    try:
        return Lift(*axes[0], picks=True)(body)
    except NoMatrixFormError:
        if len(axes) == 2 and (found := _expanded(s, build.stack(body, *axes[0]))):
            return found
        raise


def listed(body: Term, axes: list[build.Axis]) -> Term:
    return build.tabulate(body, *axes) if body.is_scalar else build.stack(body, *axes[0])


def _average(s: Normaliser, node: Term) -> Term:
    body, name, _ = node.args
    fixed = [factor for factor in factors(body) if factor.is_scalar and name.name not in s.context.reach(factor)]
    if not fixed or body == ONE:
        return ONE if body == ONE else node
    return s(mul(*fixed, build.average(mul(*(own for own in factors(body) if own not in fixed)), *node.args[1:])))


RULES: dict[str, Rule] = {"sum": _sum, "average": _average, "stack": _stack}
