"""The one list of signals. Their weights add up to the log-odds that a false step is a mistake; none is a veto."""

import math
import tomllib
from collections.abc import Callable, Iterable
from importlib.resources import files

from derive.checking.belief import crowding, doubts, intent
from derive.checking.belief.failure import Failure

Signal = Callable[[Failure], bool | str | None]  # one that speaks against an alarm gives its reason

# A false relation with none of these is a condition, a definition or an equation to solve, and is not weighed.
GROUNDS: tuple[Signal, ...] = (
    intent.user_calls_it_a_claim,
    intent.has_only_numbers,
    intent.works_out_given_values,
    intent.works_out_a_derivative,
    intent.is_inside_a_chain,
    intent.works_out_a_defined_name,
    intent.works_out_a_law,
    intent.solves_an_equation,
    intent.holds_nowhere,
    intent.is_ruled_out_by_its_words,
    intent.holds_in_two_dimensions,
    intent.is_near_miss,
    intent.closes_its_passage,
)
SUPPORT: tuple[Signal, ...] = (
    intent.has_declared_types,
    intent.is_displayed,
    intent.is_said_to_hold,
    intent.is_plain_slip,
    intent.is_plain_algebra,
    intent.nearly_follows_from_what_was_said,
    intent.is_mended_by_a_sign,
)
DOUBTS: tuple[Signal, ...] = (
    doubts.is_short,
    doubts.only_relates_densities,
    doubts.states_a_symmetry,
    doubts.only_denies_an_identity,
    doubts.bounds_something_unknown,
    doubts.is_mended_only_by_a_large_cut,
    doubts.only_drops_a_part,
    doubts.may_be_a_new_definition,
    doubts.has_an_unknown_function,
    doubts.has_equations_that_were_not_met,
    doubts.is_mended_only_by_a_name,
    doubts.is_not_exact,
    doubts.prose_is_in_another_language,
    doubts.prose_disowns_it,
    doubts.prose_leaves_something_out,
    doubts.prose_speaks_of_independence,
    doubts.prose_introduces_it,
    doubts.prose_varies_the_model,
    doubts.prose_may_give_a_condition,
    doubts.prose_describes_a_name,
    doubts.is_by_a_name_that_stands_for_a_part,
    doubts.has_a_name_with_no_formula,
    doubts.may_rest_on_a_model,
    doubts.rests_on_another_passage,
    doubts.may_follow_from_an_equation,
    doubts.drops_a_constant,
    doubts.may_count_from_zero,
    doubts.replaces_a_name_by_its_value,
    doubts.is_worked_at_one_size,
    crowding.has_no_near_miss_in_a_long_text,
    crowding.is_mended_by_a_name_in_a_long_text,
    crowding.defines_again_in_a_long_text,
    crowding.has_a_condition_in_a_long_text,
    doubts.holds_under_a_plain_condition,
    doubts.has_an_unstated_condition,
)
NAMING_A_CONDITION = {signal.__name__ for signal in DOUBTS[-3:]}

_TABLE = tomllib.loads(files(__package__).joinpath("weights.toml").read_text(encoding="utf-8"))
WEIGHTS: dict[str, float] = _TABLE["fitted"] | _TABLE["set"]
PRIOR: float = _TABLE["prior"]
ALARM: float = _TABLE["alarm"]
SUSPECT: float = _TABLE["suspect"]


def score(signals: Iterable[str]) -> float:
    return PRIOR + sum(WEIGHTS[name] for name in signals)


def belief(signals: Iterable[str]) -> float:
    return 1 / (1 + math.exp(-score(signals)))


def gather(failure: Failure) -> tuple[tuple[str, ...], str]:
    """The signals that a failure gives, the weightiest doubt last, and the reason of that doubt."""
    if not (found := [signal.__name__ for signal in GROUNDS if signal(failure)]):
        return (), ""
    found += [signal.__name__ for signal in SUPPORT if signal(failure)]
    shown = () if failure.step.is_required else ((signal.__name__, signal(failure)) for signal in DOUBTS)
    reasons = {name: reason for name, reason in shown if isinstance(reason, str)}
    against = sorted(reasons, key=WEIGHTS.__getitem__)[::-1]
    return (*found, *against), reasons[against[-1]] if against else ""
