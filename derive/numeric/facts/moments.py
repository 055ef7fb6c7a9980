"""A given mean or covariance, met by shifting or whitening a random name."""

from collections.abc import Callable

from derive.core import build
from derive.core.build import add, expect, inverse, matmul, power, rel, sub, transpose
from derive.core.term import ONE, TWO, Term
from derive.numeric.facts.construction import Construction, is_zero, raw, renamed
from derive.numeric.probability.laws import apply_cholesky


def _is_random_name(work: Construction, member: Term, fact: Term) -> bool:
    return work.is_free(member) and member.name in work.context.random and work.is_every(member, fact)


def _as_for(work: Construction, other: Term, member: Term) -> Term:
    """Another fact about every member, with the same letters for its indices."""
    own = next((node for node in other.walk() if node.op == "sym" and node.name == member.name), member)
    is_general = work.is_every(own, other) and own != member
    return build.substitute(other, dict(zip(own.args, member.args, strict=True))) if is_general else other


def mean(is_nought: bool) -> Callable[[Construction, Term], bool]:
    """`E[X] = μ`, and `E[ε | X] = 0`. What is said of its spread is then said of the raw name."""

    def method(work: Construction, fact: Term) -> bool:
        for side, wanted in work.sides(fact):
            if side.op != "expect" or is_zero(wanted) != is_nought or not _is_random_name(work, side.args[0], fact):
                continue
            member, *given = side.args
            if any(work.reaches(term, member.name) for term in (wanted, *given)) or (
                work.is_random(wanted) and not given
            ):
                continue
            if not given and _may_follow(work, wanted, member, fact):
                return work.define(fact, wanted, expect(member.with_args((ONE,) * len(member.args))))
            offset = sub(raw(member), expect(raw(member), *given))
            others = {
                other: _of_spread(_as_for(work, other, member), side, wanted, offset)
                for other in work.about(member.name, fact)
            }
            spreads = {old: new for old, new in others.items() if not work.reaches(new, member.name)}
            is_signed = any(
                other.op == "rel" and is_zero(other.args[0]) and other.args[1].op == "sym" for other in others
            )
            if is_signed and not spreads and not is_nought and member.is_scalar:
                return False  # scaling keeps its sign
            for old, new in spreads.items():
                work.rewrite(old, new)
            return work.define(fact, member, add(offset, wanted))
        return False

    return method


def _may_follow(work: Construction, mean_: Term, member: Term, fact: Term) -> bool:
    """A shift would take a bounded name off its ends, where it is widest. So a free mean is left to follow it."""
    others = work.about(member.name, fact)
    is_bounded = any(
        one.relation in ("<", r"\le") and any(side.op == "sym" and side.name == member.name for side in one.args)
        for one in others
    )
    is_shared = not member.args or any(one.op == "alike" for one in others)
    is_free = work.is_free(mean_) and not mean_.args and mean_.shape == member.shape
    return is_bounded and is_shared and is_free and not work.about(mean_.name, fact)


def _of_spread(fact: Term, side: Term, wanted: Term, offset: Term) -> Term:
    member = side.args[0]
    if fact.op == "rel" and len(side.args) == 1 and member.is_scalar and fact.args[0] == expect(power(member, TWO)):
        return rel(expect(power(offset, TWO)), fact.data, sub(fact.args[1], power(wanted, TWO)))
    centred = [sub(member, side)] + ([] if is_zero(wanted) else [sub(member, wanted)])
    return build.substitute(fact, dict.fromkeys(centred, offset))


def covariance(work: Construction, fact: Term) -> bool:
    """`E[x xᵀ] = Σ`, about the mean or not."""
    for side, wanted in work.sides(fact):
        product = side.args[0] if side.op == "expect" and len(side.args) == 1 else side
        if (
            product is side
            or product.op != "matmul"
            or not side.is_matrix
            or product.args != (product.args[0], transpose(product.args[0]))
        ):
            continue
        vector = product.args[0]
        member = vector.args[0] if vector.op == "add" else vector
        if vector not in (member, sub(member, expect(member))) or not _is_random_name(work, member, fact):
            continue
        if work.reaches(wanted, member.name) or work.is_random(wanted) or not wanted.is_matrix:
            continue
        for other in work.about(member.name, fact):
            if any(own.op == "expect" and own.args[0].op == "sym" and is_zero(zero) for own, zero in work.sides(other)):
                work.hand_down(other, member.name)
        whitened = matmul(inverse(apply_cholesky(renamed(side, member.name, raw))), raw(member))
        return work.define(
            fact, member, matmul(apply_cholesky(wanted), whitened), build.has_property(wanted, "positive definite")
        )
    return False
