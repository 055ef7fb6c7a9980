"""Relations that are written down to be tested, solved or supposed, and claim nothing."""

import re

from derive.checking.belief.failure import Failure, is_zero
from derive.meaning.choices import Trait
from derive.meaning.knowledge.heads import head_of
from derive.meaning.words import cues
from derive.numeric.search.trial import BRANCHING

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


def it_joins_the_formulas_of_cases(failure: Failure) -> str | None:
    """Each case was worked out by itself, and a name has kept the formula of only one."""
    (left, right), context = failure.meaning.terms[:2], failure.meaning.context
    is_joined = right.op == "cases" and failure.has(Trait.DEFINED_NAME) and not failure.step.is_required
    is_smooth = is_joined and all(BRANCHING.isdisjoint(term.ops) for term in context.formulas(left))
    is_so = is_smooth and failure.holds_assuming(right.args[1])
    return "it holds in its first case, and its names may have other formulas in the rest" if is_so else None


def a_bound_leads_to_another(failure: Failure) -> str | None:
    r"""`-1 < 1 - a < 0 \iff 1 < a < 2` claims neither."""
    step = failure.step
    is_so = failure.is_bound and any(failure.symbols) and IFF.match(step.formula.latex, step.right.node.end)
    return "it is a condition, and what follows says when it holds" if is_so else None


CONDITIONS = (
    a_bound_leads_to_another,
    it_is_for_another_case,
    it_joins_the_formulas_of_cases,
    it_is_a_hypothesis_to_test,
    it_sets_a_new_function_to_zero,
)
