"""Relations that are written down to be tested, solved or supposed, and claim nothing."""

import re

from derive.checking.belief.failure import Failure, is_zero
from derive.meaning.choices import Trait
from derive.meaning.knowledge.heads import head_of
from derive.meaning.words import cues

IFF = re.compile(r"(?:\s|&|\\[,; ]|\\q?quad)*(?:\\iff|\\(?:Left|Longleft)rightarrow|[⇔⟺])")
HYPOTHESIS = re.compile(r"H\}?\s*_\{?\w{1,4}\}?\s*(?::|\\colon)(?:\s|&|~|\\[,; ]|\\q?quad)*$")


def it_is_a_hypothesis_to_test(failure: Failure) -> str | None:
    r"""`H_1: \theta \ne 0`."""
    left = failure.step.left
    is_so = HYPOTHESIS.search(left.formula.latex[max(left.node.start - 40, 0) : left.node.start])
    return "it states a hypothesis, which need not be true" if is_so else None


def it_sets_a_new_function_to_zero(failure: Failure) -> str | None:
    """`g(x, y) = x + y = 0` names a constraint and states it."""
    step = failure.step
    head = head_of(step.earlier[0].node) if len(step.earlier) == 1 and is_zero(step.right) else None
    is_new = head is not None and head.parameters and step.left.formula is step.earlier[0].formula
    is_so = is_new and step.relation == "=" and not failure.has(Trait.DERIVATIVE, Trait.MOMENT, Trait.PROBABILITY)
    is_so = is_so and not failure.is_left_constant
    return "it is false in general, and may be an equation to solve" if is_so else None


def it_is_for_another_case(failure: Failure) -> str | None:
    """A name gets one formula for each case."""
    step = failure.step
    is_so = failure.is_restatement and not failure.has(Trait.DERIVATIVE) and cues.find("another case", step.sentence)
    return "it differs from the earlier formula for this name, which may be for another case" if is_so else None


def a_bound_leads_to_another(failure: Failure) -> str | None:
    r"""`-1 < 1 - a < 0 \iff 1 < a < 2` claims neither."""
    step = failure.step
    is_so = failure.is_bound and any(failure.symbols) and IFF.match(step.formula.latex, step.right.node.end)
    return "it is a condition, and what follows says when it holds" if is_so else None


CONDITIONS = (
    a_bound_leads_to_another,
    it_is_for_another_case,
    it_is_a_hypothesis_to_test,
    it_sets_a_new_function_to_zero,
)
