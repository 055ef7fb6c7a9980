"""The one list of signals. Their weights add up to the log-odds that a false step is a mistake; none is a veto."""

import math
from collections.abc import Callable, Iterable

from derive.checking.belief import doubts, intent
from derive.checking.belief.failure import Failure

Signal = Callable[[Failure], bool | str | None]  # one that speaks against an alarm gives its reason

# The costly ones come last on each side, since they are left out once they cannot change the verdict.
SIGNALS: tuple[tuple[Signal, float], ...] = (
    (intent.user_calls_it_a_claim, 60.0),
    (intent.has_only_numbers, 7.0),
    (intent.works_out_a_derivative, 5.0),
    (intent.is_inside_a_chain, 5.0),
    (intent.works_out_a_defined_name, 5.0),
    (intent.works_out_a_law, 9.0),
    (intent.solves_an_equation, 3.0),
    (intent.has_declared_types, 0.5),
    (intent.is_displayed, 0.01),
    (intent.has_the_same_names, 1.1),
    (intent.holds_nowhere, 5.0),
    (intent.is_ruled_out_by_its_words, 5.0),
    (intent.holds_in_two_dimensions, 5.0),
    (intent.is_near_miss, 5.5),
    (intent.is_plain_slip, 3.0),
    (intent.is_mended_by_a_sign, 0.01),
    (doubts.only_relates_densities, -3.0),
    (doubts.is_short, -0.01),
    (doubts.is_an_inequality, -0.01),
    (doubts.may_be_a_new_definition, -0.01),
    (doubts.has_an_unknown_function, -0.01),
    (doubts.prose_disowns_it, -14.0),
    (doubts.prose_leaves_something_out, -8.0),
    (doubts.prose_speaks_of_independence, -7.0),
    (doubts.prose_introduces_it, -4.5),
    (doubts.prose_may_give_a_condition, -2.5),
    (doubts.is_by_a_name_that_stands_for_a_part, -5.0),
    (doubts.has_a_name_with_no_formula, -5.0),
    (doubts.may_rest_on_a_model, -4.0),
    (doubts.rests_on_another_passage, -4.0),
    (doubts.may_follow_from_an_equation, -4.0),
    (doubts.drops_a_constant, -4.0),
    (doubts.may_count_from_zero, -8.0),
    (doubts.replaces_a_name_by_its_value, -4.0),
    (doubts.is_worked_at_one_size, -10.0),
    (doubts.has_an_unstated_condition, -12.0),
)
WEIGHTS = {signal.__name__: weight for signal, weight in SIGNALS} | {
    # Of a fault of notation.
    "has_a_stray_index": 7.0,
    "shapes_do_not_fit": 5.0,
    "an_edit_makes_it_fit": 3.0,
    "shapes_come_from_afar": -4.25,
    # Of the steps around it.
    "neighbours_are_confirmed": 0.5,
    "follows_a_failed_step": -20.0,
}
PRIOR = -4.0  # most false relations are conditions, definitions or equations to solve
ALARM, SUSPECT = 0.0, -3.0


def score(signals: Iterable[str]) -> float:
    return PRIOR + sum(WEIGHTS[name] for name in signals)


def belief(signals: Iterable[str]) -> float:
    return 1 / (1 + math.exp(-score(signals)))


def gather(failure: Failure) -> tuple[tuple[str, ...], str]:
    """The signals that a failure gives, and the weightiest reason against an alarm."""
    found: list[str] = []
    reasons: list[tuple[float, str]] = []
    for signal, weight in SIGNALS:
        is_hopeless = score(name for name in found if WEIGHTS[name] > 0) < SUSPECT
        if weight < 0 and (is_hopeless or failure.step.is_required):
            break
        if shown := signal(failure):
            found.append(signal.__name__)
            reasons += [(weight, shown)] if isinstance(shown, str) else []
    return tuple(found), min(reasons, default=(0, ""))[1]
