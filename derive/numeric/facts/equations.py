"""Equations that are met by rearranging them for one name."""

from collections.abc import Iterator

from derive.core import build
from derive.core.build import add, div, dot, matmul, mul, sub, transpose
from derive.core.operators import apply
from derive.core.term import MINUS_ONE, ONE, ZERO, Term
from derive.numeric.evaluation.definitions import split_offset
from derive.numeric.facts.construction import Construction, helper, is_zero, raw
from derive.numeric.facts.relevance import transposed
from derive.numeric.probability.dependence import FACTS
from derive.numeric.probability.supports import slot_names

INVERSES = {"exp": "log", "log": "exp"}
KEPT_BY_AN_EIGENVECTOR = ("symmetric", "positive definite", "positive semidefinite")


def _solved_for(work: Construction, fact: Term, own: Term, value: Term) -> bool:
    """Define a name, or the array that it is any entry of, if nothing else stands in the way."""
    general = work.general(fact)
    if own.op == "entry" and own.args[0].op == "sym":
        array = own.args[0]
        axes = [
            (index, size)
            for index, size in zip(own.args[1:], array.shape, strict=True)
            if size != ONE or array.is_tensor
        ]
        names = [index.name for index, _ in axes if index.op == "sym" and index not in array.args]
        if len(set(names) & set(general)) < len(axes):
            return False
        table = build.tabulate(value, *axes)
        own, value = array, transpose(table) if array.rows == ONE and not array.is_tensor else table
        general = [name for name in general if name not in names]
    values = slot_names(fact)
    if own.op == "call":
        is_general = values and sorted(own.arguments, key=repr) == sorted(values, key=repr)
        if not is_general or own.name in work.context.definitions or work.about(own.name, fact):
            return False
    elif own.op != "sym" or values or own.name in work.context.laws:
        return False
    bases = [split_offset(index)[0] for index in own.indices]
    is_plain = all(base.op in ("num", "sym") and not base.args for base in bases)
    if not is_plain or sorted(base.name for base in bases if base.op == "sym" and base.name in general) != general:
        return False
    if own.shape != value.shape and not value.is_scalar:
        return False
    if own.name in work.context.random:
        if any(other.op in FACTS for other in work.about(own.name, fact)):
            return False
    elif work.is_random(value):
        return False
    is_recurrence = bool(general) and _looks_back(work, own, value)
    if work.reaches(value, own.name) and not is_recurrence:
        return False
    earlier = work.context.definitions.get(own.name, ())
    if earlier and (
        own.name not in work.names or not all(_fit_together(work, old.target, own, is_recurrence) for old in earlier)
    ):
        return False
    return work.define(fact, own, value)


def _looks_back(work: Construction, own: Term, value: Term) -> bool:
    """Whether a member is given by earlier ones."""
    members = [node for node in value.walk() if node.op == "sym" and node.name == own.name]
    if len(own.args) != 1 or not members or work.is_behind(value, own.name):
        return False
    base, shift = split_offset(own.args[0])
    return all(
        other == base and 0 < shift - back < 2 for other, back in (split_offset(node.args[0]) for node in members)
    )


def _fit_together(work: Construction, old: Term, new: Term, is_recurrence: bool) -> bool:
    """Two numbered members do, and so do a recurrence and its start."""
    is_numbered = [all(index.op == "num" for index in own.args) for own in (old, new)]
    if all(is_numbered):
        return old.args != new.args
    if is_numbered[0]:
        return is_recurrence and old.args == (ZERO,)
    return new.args == (ZERO,) and old.name in work.context.below(old.name)


def _by_freedom(work: Construction, fact: Term, candidates: list[tuple[Term, Term]]) -> list[tuple[Term, Term]]:
    """The names that the fewest other facts speak of come first, and sizes last."""

    def ties(pair: tuple[Term, Term]) -> tuple[bool, int]:
        name = (pair[0].args[0] if pair[0].op == "entry" else pair[0]).name
        return work.is_whole(name), len(work.about(name, fact))

    named = [
        pair for pair in candidates if (pair[0].args[0] if pair[0].op == "entry" else pair[0]).op in ("sym", "call")
    ]
    return sorted(named, key=ties) if len(named) > 1 else named


def direct(work: Construction, fact: Term) -> bool:
    """`y = ...`"""
    if fact.op != "rel" or fact.data != "=":
        return False
    left, right = fact.args
    return any(_solved_for(work, fact, *pair) for pair in _by_freedom(work, fact, [(left, right), (right, left)]))


def bounded_step(work: Construction, fact: Term) -> bool:
    """`e_{t+1} ≤ c e_t + b`: each member falls short of its bound by some amount, which may be none."""
    if fact.op != "rel" or fact.data not in ("<", r"\le") or not fact.is_scalar:
        return False
    for is_upper, (own, limit) in ((True, fact.args), (False, fact.args[::-1])):
        if work.is_free(own) and _looks_back(work, own, limit):
            spare = helper(own, "slack")
            is_positive = any(
                other.op == "rel" and is_zero(other.args[0]) and other.args[1].op == "sym"
                for other in work.about(own.name, fact)
            )
            if is_upper and is_positive:
                value, facts = mul(spare, limit), [build.rel(ZERO, "<", spare), build.rel(spare, fact.data, ONE)]
            else:
                value, facts = (sub if is_upper else add)(limit, spare), [build.rel(ZERO, fact.data, spare)]
            if _solved_for(work, fact, own, value):
                general = build.substitute(spare, {own.args[0]: split_offset(own.args[0])[0]})
                work.facts += [build.substitute(each, {spare: general}) for each in facts]
                return True
    return False


def rearranged(work: Construction, fact: Term) -> bool:
    """`2a + b = 1`"""
    candidates = [pair for own, other in work.sides(fact) for pair in _peeled(work, fact, own, other)]
    for own, value in _by_freedom(work, fact, candidates):
        name = (own.args[0] if own.op == "entry" else own).name
        is_held = any(other.op != "rel" or other.data == "=" for other in work.about(name, fact) if own.is_matrix)
        if not (is_held or work.is_whole(name)) and _solved_for(work, fact, own, value):
            return True
    return False


def _peeled(work: Construction, fact: Term, own: Term, value: Term) -> Iterator[tuple[Term, Term]]:
    """Each part of a side, with what it must then be. No solution is lost: `x y = x z` is not divided by x."""
    yield own, value
    for place, part in enumerate(own.args if own.op in ("add", "mul") else ()):
        rest = own.args[:place] + own.args[place + 1 :]
        if part.op == "num" or part.shape != own.shape:
            continue
        if own.op == "add":
            yield from _peeled(work, fact, part, sub(value, add(*rest)))
            continue
        factor, spared = mul(*rest), {*work.general(fact), *(name.name for name in slot_names(fact))}
        shared = work.context.reach(factor) & work.context.reach(value) - spared
        if not factor.free or not (shared or work.is_nought(value)):
            yield from _peeled(work, fact, part, div(value, factor))
    if own.op in INVERSES:
        yield from _peeled(work, fact, own.args[0], apply(INVERSES[own.op], value))
    elif own.op == "pow" and own.args[1] == MINUS_ONE:
        yield from _peeled(work, fact, own.args[0], div(ONE, value))
    elif own.op == "transpose":
        yield from _peeled(work, fact, own.args[0], transpose(value))


def mapped(work: Construction, fact: Term) -> bool:
    """`A v = b` and `uᵀ v = c`, by the least change to A, or to u, that makes it so."""
    for own, image in work.sides(fact):
        if own.op != "matmul" or ONE not in own.shape:
            continue
        ways = [(own.args[0], matmul(*own.args[1:]), image)] if own.cols == ONE else []
        if own.rows == ONE:
            ways.append((transposed(own.args[-1]), transpose(matmul(*own.args[:-1])), transpose(image)))
        for matrix, vector, wanted in ways:
            if vector.is_vector and _map(work, fact, matrix, vector, build.broadcast(wanted, (matrix.rows, ONE))):
                return True
    return False


def _map(work: Construction, fact: Term, matrix: Term, vector: Term, image: Term) -> bool:
    member = matrix.args[0] if matrix.op == "transpose" else matrix
    if not work.is_free(member) or not work.is_every(member, fact) or member.name in work.context.random:
        return False
    if any(work.reaches(own, member.name) or work.is_random(own) for own in (vector, image)):
        return False
    others = [other for other in work.about(member.name, fact) if other.data != r"\ne" and other.data != "invertible"]
    kept = [
        other
        for other in others
        if other.op == "property" and other.name in KEPT_BY_AN_EIGENVECTOR and other.args[0] == member
    ]
    rate = _rate(image, vector)
    if any(other.op == "rel" and other.data != "=" and member in other.args for other in others):
        return _by_rows(work, fact, matrix, vector, image, others)
    if any(other.op == "property" and other not in kept for other in others) or (
        rate is None and any("definite" in own.name for own in kept)
    ):
        return False
    start = raw(member) if matrix is member else transpose(raw(member))
    back = div(transpose(vector), dot(vector, vector))
    body = add(start, matmul(sub(image, matmul(start, vector)), back))
    if kept:
        away = sub(build.identity(vector.rows), matmul(vector, back))
        body = add(matmul(away, start, away), matmul(image, back), matmul(transpose(matmul(image, back)), away))
    signs = [
        build.rel(ZERO, "<" if own.name == "positive definite" else r"\le", rate)
        for own in kept
        if rate and "definite" in own.name
    ]
    for other in kept:
        work.hand_down(other, member.name)
    return work.define(fact, member, body if matrix is member else transpose(body), *signs)


def _rate(image: Term, vector: Term) -> Term | None:
    """The λ of an image λv."""
    if is_zero(image) or image == vector:
        return ZERO if is_zero(image) else ONE
    rest = [factor for factor in image.args if factor != vector] if image.op == "mul" else []
    return mul(*rest) if len(rest) == len(image.args) - 1 and rest and mul(*rest).is_scalar else None


def _by_rows(work: Construction, fact: Term, matrix: Term, vector: Term, image: Term, others: list[Term]) -> bool:
    """`P 1 = 1`, where P ≥ 0: each row is scaled."""
    member = matrix.args[0] if matrix.op == "transpose" else matrix
    if vector.op != "ones" or image.free or is_zero(image):
        return False
    start = raw(member) if matrix is member else transpose(raw(member))
    body = mul(start, matmul(div(image, matmul(start, vector)), transpose(vector)))
    for other in others:
        if other.op == "rel" and other.data != "=" and other.args[1] == member and is_zero(other.args[0]):
            work.hand_down(other, member.name)
    return work.define(fact, member, body if matrix is member else transpose(body))
