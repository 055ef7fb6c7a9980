"""A bound that holds at the small sizes that can be tried, only because its constant leaves it room."""

from dataclasses import replace
from fractions import Fraction

from derive.checking.claims import Claim, sample
from derive.checking.question import Test
from derive.core import build
from derive.core.context import names_in
from derive.core.term import ONE, TWO, ZERO, Term
from derive.numeric.roles import sizes_in

SHARES = tuple(Fraction(1, 2**power) for power in range(1, 7))
COSTLY = frozenset({"expect", "average"})  # their work grows with a power of the size


def runs_out_of_room(claim: Claim, test: Test) -> Term | None:
    """The size or count with which the sides draw together, where it cannot be made large."""
    is_rising = test.relation in ("<", r"\le")
    if not is_rising and test.relation not in (">", r"\ge"):
        return None
    low, high = (test.left, test.right) if is_rising else (test.right, test.left)
    if not (counts := _sizes_under_a_mean(low, high) or _steps_of_a_method(test)):
        return None
    for share in SHARES:
        tighter = replace(test, left=low, relation=r"\le", right=build.mul(build.num(share), high))
        if sample(claim, tighter)[0].status == "fails":
            return next((one for one in counts if _holds_when_small(claim, tighter, one)), None)
    return None


def _holds_when_small(claim: Claim, test: Test, count: Term) -> bool:
    """At 1; or at 2, where 1 leaves nothing to bound."""
    at_one, at_two = (replace(test, context=test.context.assuming(build.rel(count, "=", at))) for at in (ONE, TWO))
    is_empty = sample(claim, replace(at_one, right=ZERO), quick=True)[0].status == "holds"
    return sample(claim, at_two if is_empty else at_one)[0].status == "holds"


def _sizes_under_a_mean(low: Term, high: Term) -> list[Term]:
    has_room = any(node.op == "num" and node.value > 1 for node in _factors(high))
    if not has_room or COSTLY.isdisjoint(low.ops):
        return []
    sizes = (size for node in low.walk() for size in sizes_in(node))
    return sorted({size for size in sizes if size.op == "sym"}, key=repr)[:2]


def _factors(term: Term) -> list[Term]:
    parts = term.args if term.op == "add" else (term,)
    return [factor for part in parts for factor in (part.args if part.op == "mul" else (part,))]


def _steps_of_a_method(test: Test) -> list[Term]:
    """Those of a rate of convergence, which has its count outside any subscript too."""
    context, sides = test.context, (test.left, test.right)
    rules = (rule for name in context.reach(*sides) for rule in context.definitions.get(name, ()))
    methods = {rule.name for rule in rules if rule.name in names_in(rule.body) and "call" in rule.body.ops}
    steps = {step for side in sides for one in side.free if one.data in methods for step in one.args[0].free}
    return sorted((step for step in steps if any(step in _outside_subscripts(side) for side in sides)), key=repr)[:1]


def _outside_subscripts(term: Term) -> set[Term]:
    return {term} if term.op == "sym" else {name for arg in term.args for name in _outside_subscripts(arg)}
