"""Facts that are met by scaling or shifting a name: a unit vector, a simplex, a given variance, centred data."""

from collections.abc import Callable, Iterator
from fractions import Fraction

from derive.core import build
from derive.core.build import add, div, mul, num, power, rel, sub
from derive.core.term import BINDERS, HALF, ONE, ZERO, Term
from derive.numeric.evaluation.compiler import HIDDEN
from derive.numeric.facts.construction import Construction, helper, is_zero, raw, renamed
from derive.numeric.probability.dependence import FACTS

LINEAR = frozenset({"entry", "row", "column", "transpose", "trace", "diag", "vec", "sum", "stack", "expect"})
SIZES = frozenset({"abs", "norm", "spectral", "nuclear", "relu", "maxover", "minover"})
UNSCALED = frozenset(
    {"symmetric", "skew-symmetric", "positive definite", "positive semidefinite", "diagonal", "invertible", "complex"}
    | {"lower triangular", "upper triangular"}
)


def degree(work: Construction, term: Term, name: str) -> Fraction | None:
    """The d for which scaling the name by s > 0 scales the term by s^d."""
    if name not in work.names_in(term):
        return Fraction(0)
    if term.op == "sym":
        return Fraction(term.name == name) or None
    parts = [degree(work, argument, name) for argument in term.args]
    first, *rest = own = [part for part in parts if part is not None] or [Fraction(0)]
    if len(own) < len(parts):
        return None
    if term.op in ("mul", "matmul"):
        return sum(own, Fraction(0))
    if term.op in ("add", "max", "min"):
        return first if len(set(own)) == 1 else None
    if term.op == "pow":
        return first * term.args[1].value if term.args[1].op == "num" else None
    return first if term.op in LINEAR | SIZES and not any(rest) else None


def _is_linear(term: Term) -> bool:
    return not any(
        node.op in SIZES or node.op in ("max", "min") or (node.op == "pow" and node.args[1].data != -1)
        for node in term.walk()
    )


def _uses(
    term: Term, name: str, bound: frozenset[Term] = frozenset()
) -> Iterator[tuple[Term, tuple[Term | None, ...]]]:
    """Each member of a name, with its indices and then those of its entry. One that a sum runs over is None."""
    member = term.args[0] if term.op in ("entry", "row", "column") else term
    if member.op == "sym" and member.name == name:
        axes = {"entry": term.args[1:], "row": (*term.args[1:], None), "column": (None, *term.args[1:])}
        places = axes.get(term.op, (None,) * len(member.shape))
        indices = (
            *member.args,
            *(None if size == ONE else place for place, size in zip(places, member.shape, strict=True)),
        )
        yield member, tuple(None if index in bound else index for index in indices)
    else:
        for place, argument in enumerate(term.args):
            yield from _uses(argument, name, bound | {term.args[1]} if term.op in BINDERS and not place else bound)


Rebuild = Callable[[Callable[[Term], Term]], Term]


def _whole_name(work: Construction, fact: Term, side: Term, name: str) -> tuple[Term, Rebuild] | None:
    """A member that stands for all, and how to make its definition from a change to a raw entry or member.

    The fact must take in all of the name at once, or all that has given values of its free indices.
    """
    uses = list(_uses(side, name))
    if len({indices for _, indices in uses}) != 1 or work.is_behind(fact, name):
        return None
    member, indices = uses[0]
    kept = [index for index in indices if index is not None]
    if any(index.op != "sym" for index in kept) or sorted(index.name for index in kept) != work.general(fact):
        return None
    fresh = [index or build.sym(f"{HIDDEN}index {place}") for place, index in enumerate(indices)]
    count = len(member.args)
    if any(own.op != "sym" for own in member.args):
        return None
    target = build.substitute(member, dict(zip(member.args, fresh, strict=False))).with_args(tuple(fresh[:count]))
    if not any(indices[count:]):
        return target, lambda change: change(raw(target))
    axes = list(zip(fresh[count:], target.shape, strict=True))
    if not target.is_matrix:
        return None
    return target, lambda change: build.tabulate(change(build.entry(raw(target), *fresh[count:])), *axes)


def _candidates(work: Construction, side: Term, other: Term, is_random: bool) -> Iterator[Term]:
    members = {node.name: node for node in side.walk() if node.op == "sym" and (node.args or node in side.free)}
    for member in sorted(members.values(), key=lambda own: own.is_scalar and not own.args):
        if (
            (member.name in work.context.random) == is_random
            and work.is_free(member)
            and not work.reaches(other, member.name)
        ):
            yield member


def _survives_scaling(work: Construction, fact: Term, name: str, is_uniform: bool, is_varying: bool) -> bool:
    """`is_uniform` says that all members and entries get one scale; `is_varying`, that it is random."""
    if fact.op in FACTS or work.is_behind(fact, name):
        return False
    if is_varying and "expect" in fact.ops and not all(node.args[1:] for node in fact.walk() if node.op == "expect"):
        return False
    if not is_uniform and (len(set(_uses(fact, name))) > 1 or not fact.ops.isdisjoint(BINDERS)):
        return False
    if fact.op == "property":
        return fact.name in UNSCALED and fact.args[0].op == "sym" and (is_uniform or bool(fact.args[0].args))
    degrees = {degree(work, side, name) for side in fact.args if not is_zero(side)}
    return fact.op == "rel" and len(degrees) == 1 and None not in degrees


def _scale(work: Construction, fact: Term, side: Term, wanted: Term, is_random: bool, is_bound: bool = False) -> bool:
    if not side.is_scalar or work.is_nought(wanted) or side.op == "sym":
        return False
    for member in _candidates(work, side, wanted, is_random):
        name = member.name
        if not (own := degree(work, side, name)) or not (found := _whole_name(work, fact, side, name)):
            continue
        # `x y = x z` has solutions in which y is free.
        shared = (work.context.reach(side) & work.context.reach(wanted)) - {*work.general(fact)}
        if member.is_scalar and not member.args and shared and not is_random:
            continue
        is_varying = work.is_random(side) or work.is_random(wanted)
        if (is_varying and not is_random) or (is_bound and not _is_size_of(side, member)):
            continue
        target, rebuild = found
        others = work.about(name, fact)
        kept = [other for other in others if _survives_scaling(work, other, name, not work.general(fact), is_varying)]
        if member.is_matrix and any(other.op == "property" and other not in kept for other in others):
            continue
        ratio, facts = div(wanted, renamed(side, name, raw)), []
        if is_bound:
            share = helper(target, "share")
            ratio, facts = mul(share, ratio), [rel(ZERO, "<", share), rel(share, fact.data, ONE)]
        if own != 1 or not _is_linear(side) or any(other.data not in ("=", r"\ne") for other in kept):
            # By way of a root, so that it has no value unless it is positive.
            ratio = power(power(ratio, build.neg(HALF)), num(-2 / own))
            facts += [rel(ZERO, "<", wanted)] if wanted.op == "sym" and _is_size_of(side, member) else []
        for other in kept:
            work.hand_down(other, name)
        return work.define(fact, target, rebuild(lambda part: mul(ratio, part)), *facts)  # noqa: B023
    return False


def _is_size_of(side: Term, member: Term) -> bool:
    """Whether it is a norm or a mean square of that name alone."""
    inner = side.args[0] if side.op == "expect" else side
    is_square = inner.op == "pow" and inner.args[1].data == 2
    is_product = inner.op == "matmul" and inner.args == (build.transpose(inner.args[-1]), inner.args[-1])
    is_alone = all(free.name == member.name or free in member.args for free in inner.free)
    return is_alone and (is_square or is_product or inner.op in ("norm", "spectral", "nuclear"))


def scaled(is_random: bool) -> Callable[[Construction, Term], bool]:
    """`‖u‖ = 1`, `Σ p_i = 1` and `Var(X) = σ²`; and `‖g‖ ≤ G`, by a random share of G that may be all of it."""

    def method(work: Construction, fact: Term) -> bool:
        if (
            fact.op == "rel"
            and fact.data in ("<", r"\le")
            and not (fact.args[0].op == "pow" and fact.args[0].args[0].op == "sym")
        ):
            return _scale(work, fact, fact.args[0], fact.args[1], is_random, is_bound=True)
        return any(_scale(work, fact, side, wanted, is_random) for side, wanted in work.sides(fact))

    return method


def centred(work: Construction, fact: Term) -> bool:
    """`Σ x_i = 0`"""
    for side, wanted in work.sides(fact):
        is_plain = all(node.op in ("sum", "entry", "row", "column", "mul", "pow", "num", "sym") for node in side.walk())
        if not is_plain or not any(node.op == "sum" for node in side.walk()) or work.is_random(fact):
            continue
        for member in _candidates(work, side, wanted, is_random=False):
            found = _whole_name(work, fact, side, member.name)
            is_alone = all(free.name == member.name or work.is_whole(free.name) for free in side.free)
            if (
                found
                and is_alone
                and degree(work, side, member.name) == 1
                and _is_linear(side)
                and side.shape in (member.shape, ONE.shape)
            ):
                shift = div(
                    sub(wanted, renamed(side, member.name, raw)),
                    renamed(side, member.name, lambda own: build.ones(own.shape)),
                )
                return work.define(fact, found[0], found[1](lambda part: add(part, shift)))  # noqa: B023
    return False
