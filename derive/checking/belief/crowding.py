"""Doubts that only a long text raises. Where much is said of a step's names, one thing about them is easily missed."""

from derive.checking.belief.doubts import STATE_IT, is_mended_only_by_a_name, unstated
from derive.checking.belief.failure import LONG, Failure
from derive.checking.belief.intent import works_out_a_derivative
from derive.meaning.choices import Trait
from derive.meaning.knowledge.records import Reach
from derive.meaning.names import Name
from derive.meaning.trees import is_dots


def has_no_near_miss_in_a_long_text(failure: Failure) -> str | None:
    """Unless it is plain algebra or arithmetic, which no missed condition is likely to explain."""
    (left, right), step = failure.symbols, failure.step
    if not step.has_busy_names or failure.slip:
        return None
    if _rests_on_a_distant_formula(failure):
        return "it is false with the formulas that its names had further up; if one is new here, define it again"
    if not (left or right or failure.meaning.examples):
        return None
    is_plain = left == right and not (failure.meaning.traits or failure.trial.unmet or failure.trial.given)
    is_plain &= not any(is_dots(node) for side in failure.claim.nodes for node in side.walk())
    is_plain |= not right and failure.trial.given is not None and failure.meaning.traits <= {Trait.DEFINED_NAME}
    return None if is_plain else f"it is false in general; if it rests on something said elsewhere, {STATE_IT}"


def _rests_on_a_distant_formula(failure: Failure) -> bool:
    known, meaning = failure.knowledge, failure.meaning
    values = (known.definition(Name(name.data)) for name in meaning.examples if failure.trial.given)
    used = (*meaning.definitions, *filter(None, values))
    return any(known.distance(one) > Reach.NEARBY and not known.place.shares_block(one.place) for one in used)


def has_a_condition_in_a_long_text(failure: Failure) -> str | None:
    is_plain = failure.slip_kind == "sign" and failure.claim.is_equation  # some change of sign mends most bounds
    condition = failure.condition if failure.step.has_busy_names and not is_plain else None
    return unstated(condition) if condition else None


def defines_again_in_a_long_text(failure: Failure) -> str | None:
    """Variants of one formula are often a sign or a factor apart."""
    step = failure.step
    is_worked = step.follows or failure.meaning.terms[0].op in ("diff", "at", "inverse")
    is_so = step.has_busy_names and failure.is_restatement and not is_worked
    return "it differs from the earlier formula for this name" if is_so else None


def is_mended_by_a_name_in_a_long_text(failure: Failure) -> str | None:
    """Unless it is a stray name in a long formula, which is how a misprint looks, or a derivative is worked out."""
    is_a_misprint = failure.slip_kind == "symbol" and bool(failure.new_symbols) and failure.step.size >= LONG
    is_open = failure.step.has_busy_names and not (is_a_misprint or works_out_a_derivative(failure))
    return is_mended_only_by_a_name(failure) if is_open else None
