"""The ways to meet a fact by construction, in the order in which they are tried."""

from collections.abc import Callable, Sequence

from derive.core.context import Context
from derive.core.term import Term
from derive.errors import ShapeError
from derive.numeric.facts import equations, matrices, moments, scaling
from derive.numeric.facts.construction import Construction
from derive.numeric.roles import Roles

# Each takes a fact out of the list, or rewrites it, and says whether it did. Those that hand other facts down to a raw
# name come before those that can meet them there.
OF_CHANCE: tuple[Callable[[Construction, Term], bool], ...] = (
    moments.mean(is_nought=False),
    moments.covariance,
    scaling.scaled(is_random=True),
    moments.mean(is_nought=True),
)
METHODS: tuple[Callable[[Construction, Term], bool], ...] = (
    equations.direct,
    matrices.one_hot,
    matrices.orthonormal,
    matrices.least,
    scaling.scaled(is_random=False),
    equations.mapped,
    scaling.centred,
    matrices.between_multiples,
    matrices.formed,
    equations.rearranged,
    equations.bounded_step,
    matrices.complex_valued,
)


def _is_a_bound(fact: Term) -> bool:
    """Most facts are, and drawing meets them."""
    return (
        fact.op == "rel"
        and fact.data != "="
        and all(side.op in ("sym", "num", "const") for side in fact.args)
        and not all(side.args for side in fact.args)
    )


def construct(facts: Sequence[Term], context: Context, roles: Roles) -> Construction:
    work = Construction(facts, context, roles)
    if all(map(_is_a_bound, facts)):
        return work
    for method in (*(OF_CHANCE if context.random else ()), *METHODS):
        tried: set[Term] = set()
        while fact := next((fact for fact in work.facts if fact not in tried and not _is_a_bound(fact)), None):
            tried.add(fact)
            try:
                method(work, fact)
            except ShapeError:  # a form that does not fit these shapes; the fact is left to be solved for
                continue
    return work
