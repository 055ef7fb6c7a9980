"""An equation that is an earlier one rearranged: the gap between its sides is a multiple of that one's."""

from collections.abc import Iterator, Sequence
from itertools import islice

from derive.checking.movable import shared_names
from derive.checking.premises.factoring import only_scales
from derive.checking.question import Test
from derive.core import build
from derive.core.context import Context
from derive.core.operators import total
from derive.core.term import ONE, Term
from derive.errors import DeriveError

MAX_NAMES = 3


def as_multiple(fact: Term, sides: Sequence[Term], context: Context, variables: Sequence[Term]) -> Iterator[Test]:
    """The factor may be any that is free of one name in which the earlier gap changes."""
    if fact.op != "rel" or fact.data != "=":
        return
    try:
        earlier, own = build.sub(*fact.args), build.sub(*sides[:2])
    except DeriveError:
        return
    if earlier.shape != own.shape or context.random:
        return
    if not context.reach(own) - context.definitions.keys() <= context.reach(earlier):
        return
    for cleared in _cleared(earlier):
        yield from _as_scalar_multiple(cleared, own, context, variables)


def at_other_roots(fact: Term, sides: Sequence[Term], context: Context) -> Iterator[tuple[Test, Test]]:
    """For a name of both: that the secant finds a root of the earlier gap, and that the later gap vanishes there."""
    earlier, own = build.sub(*fact.args), build.sub(*sides[:2])
    names = shared_names(own, earlier, context) if own.is_scalar else []
    movable = (name for name in names if name.is_scalar and not any(name in one.free for one in context.facts))
    for name in islice(movable, MAX_NAMES + 1):
        rise = build.sub(build.at(earlier, name, build.add(name, ONE)), earlier)
        root = build.sub(name, build.div(earlier, rise))
        before, after = (Test(build.add(build.at(gap, name, root), ONE), "=", ONE, context) for gap in (earlier, own))
        yield before, after


def _cleared(gap: Term) -> list[Term]:
    """An inverse is multiplied away, on one side or on both."""
    inverted = [node.args[0] for node in gap.walk() if node.op == "inverse" and node.cols == gap.rows][:1]
    forms = [build.matmul(matrix, gap) for matrix in inverted]
    return [*(build.matmul(form, inverted[0]) for form in forms if gap.cols == gap.rows), *forms, gap]


def _as_scalar_multiple(earlier: Term, own: Term, context: Context, variables: Sequence[Term]) -> Iterator[Test]:
    shared = [name for name in shared_names(own, earlier, context) if name.data != "d"]  # it may be a differential
    shared = shared or [name for name in own.free & earlier.free if name.args][:1]
    shared.sort(key=lambda name: (name not in variables, -sum(node == name for node in own.walk())))
    for name in islice((name for name in shared if not only_scales(name, own, earlier, context)), MAX_NAMES):
        other = build.sym(f"other {name.data}", shape=name.shape)
        first, second = (build.sub(build.at(gap, name, other), gap) for gap in (earlier, own))
        factor = build.div(total(build.mul(first, second)), total(build.mul(first, first)))
        facts = (build.substitute(one, {name: other}) for one in context.facts if name in one.free)
        yield Test(own, "=", build.mul(factor, earlier), context.assuming(*facts), complaint="it is another equation")
