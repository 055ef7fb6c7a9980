"""Passes that compared nothing: with both sides zero, any slip in them would have passed too."""

import re

from derive.checking.question import Test
from derive.checking.trial import says_nothing
from derive.meaning.choices import Trait
from derive.meaning.interpret import Meaning
from derive.meaning.names import lone_name
from derive.meaning.outline.roles import ZEROS
from derive.meaning.outline.steps import Step
from derive.proof.prove import prove

_COMES_TO_ZERO = re.compile(r"=[\s&~]*(?:0|\\\w+\s*\{?0\}?)(?![.\d]\d)")


def is_vacuous(step: Step, test: Test, meaning: Meaning, is_proved: bool) -> bool:
    """A case that the text has left, an indicator that is never on or a slope of zero leaves nothing to compare."""
    if test.relation != "=":
        has_an_alias = any(lone_name(one.body) and not one.parameters for one in meaning.definitions)
        return has_an_alias and prove(test.left, "=", test.right, test.context) is not None
    is_of_chance = not meaning.traits.isdisjoint((Trait.PROBABILITY, Trait.MOMENT))
    has_slopes = "diff" in test.right.ops and (test.left.op == "diff" or test.right.op in ("mul", "matmul"))
    should_not_vanish = not is_proved and not _is_said_to_vanish(step)
    if should_not_vanish and has_slopes and is_of_chance and test.context.facts:
        return says_nothing(test)  # the premises may leave only the flat tables, whose slopes are all zero
    is_doubtful = (
        Trait.OLD_DEFINITION in meaning.traits
        or (not is_of_chance and (has_slopes or should_not_vanish))
        or (not is_proved and _has_a_switch(test))
    )
    return is_doubtful and says_nothing(test, surely=True)


def _has_a_switch(test: Test) -> bool:
    return any(not one.ops.isdisjoint(("indicator", "pdf")) for one in test.context.formulas(test.left, test.right))


def _is_said_to_vanish(step: Step) -> bool:
    starts_there = any(side.node.text in ZEROS for side in step.earlier)
    return starts_there or _COMES_TO_ZERO.search(step.formula.latex, step.right.node.end) is not None
