"""Does a claim hold, under any reading and the premises in reach?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Literal

from derive.checking.claims import Claim, Test, sample
from derive.checking.premises import selection
from derive.checking.premises.selection import Stated
from derive.checking.premises.substitution import Given
from derive.core import build
from derive.core.term import ZERO, Term
from derive.errors import DeriveError, ShapeError
from derive.meaning.choices import Choice, Trait
from derive.meaning.interpret import Attempt, Meaning, Options, interpret
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.readings import readings
from derive.numeric.compare import Comparison, compare

MAX_OTHERS = 2
MAX_SUBSETS = 9
Status = Literal["holds", "fails", "undecided", "misfit"]


@dataclass(frozen=True)
class Trial:
    status: Status
    attempt: Attempt
    reason: str = ""  # why it is undecided, or how its shapes do not fit
    meaning: Meaning | None = None
    test: Test | None = None  # that held or failed
    comparison: Comparison | None = None
    given: Given | None = None  # the earlier equations and values that were put in
    stated: tuple[Stated, ...] = ()
    excuse: Choice | None = None  # a reading under which it holds, though the author hardly meant it
    is_rough: bool = False  # floats alone have seen it fail, which is enough unless there is to be an alarm
    unmet: str = ""  # why it could not be tried under the earlier equations
    general: "Trial | None" = None  # with no earlier equation
    others: tuple["Trial", ...] = ()  # other readings that the author may have meant, under which it fails too

    @property
    def reading(self) -> list[Choice]:
        return sorted(self.attempt.choices, key=lambda choice: choice.description)


def read_claim(claim: Claim, knowledge: Knowledge, choices: frozenset[Choice], equations: bool = False) -> Attempt:
    return interpret(knowledge, claim.nodes, Options(choices, True, claim.alike, equations=equations))


def try_claim(claim: Claim, knowledge: Knowledge) -> Trial:
    trials: list[Trial] = []
    others: list[Trial] = []
    seen: set[object] = set()
    for attempt in readings(knowledge, claim.nodes, Options(related=True, alike=claim.alike)):
        outcome = attempt.outcome
        key = (outcome.terms, *outcome.context.definitions.values()) if isinstance(outcome, Meaning) else None
        makes_sense = any(trial.status == "fails" for trial in trials)
        doubts = [choice for choice in attempt.choices if not _may_pass(choice, claim, makes_sense)]
        if trials and (key is None or key in seen or any(choice.standing == "forced" for choice in doubts)):
            continue
        seen.add(key)
        trial = try_reading(claim, knowledge, attempt, screen=bool(trials))
        if trial.status == "holds" and makes_sense and trial.test and says_nothing(trial.test):
            continue
        if trial.status == "holds" and not doubts:
            return trial
        if trial.status == "fails" and len(attempt.choices) == 1 and trial.reading[0].renames:
            others.append(trial)
        if trial.status == "holds":
            trials[0] = replace(trials[0], excuse=trials[0].excuse or min(doubts, key=lambda one: one.description))
        elif not trials or not doubts:
            trials.append(trial)
        if trial.status == "fails" and Trait.FOREIGN_WORD in attempt.traits and not claim.step.is_required:
            break
    # Shapes that fit only by a reading under which the claim is false are still at fault.
    first = trials[0]
    telling = first if first.status == "misfit" else next((trial for trial in trials if trial.meaning), first)
    rest = tuple(one for one in others if one.attempt is not telling.attempt)[:MAX_OTHERS]
    return replace(telling, excuse=first.excuse, others=rest)


def _may_pass(choice: Choice, claim: Claim, usual_makes_sense: bool) -> bool:
    if choice.standing in ("fallback", "forced"):
        return not usual_makes_sense
    return choice.standing != "possible" and (claim.is_equation or choice.grammar or not usual_makes_sense)


def try_reading(claim: Claim, knowledge: Knowledge, attempt: Attempt, screen: bool = False) -> Trial:
    """First under the properties in force, and failing that with earlier equations and values too."""
    meaning = attempt.outcome
    if isinstance(meaning, DeriveError):
        return Trial("misfit" if isinstance(meaning, ShapeError) else "undecided", attempt, meaning.message)
    general = _try_in(claim, attempt, meaning, None, screen)
    if general.comparison and general.comparison.unsatisfiable:
        # What holds with nothing assumed holds whatever was.
        bare = _try_in(claim, attempt, replace(meaning, context=replace(meaning.context, facts=())), None, screen)
        if bare.status != "undecided":
            return replace(bare, unmet=_clash(general, meaning) * (bare.status == "fails"))
    if general.status == "holds" or not (meaning.has_equations or meaning.examples):
        return general
    wider = read_claim(claim, knowledge, attempt.choices, equations=True) if meaning.has_equations else attempt
    return _with_premises(claim, knowledge, wider, general) if isinstance(wider.outcome, Meaning) else general


def _clash(trial: Trial, meaning: Meaning) -> str:
    used = trial.comparison.used if trial.comparison else ()
    named = dict.fromkeys(meaning.sources[fact].latex for fact in used if fact in meaning.sources)
    return f"no values meet all of {', '.join(named)}" if named else trial.reason


def _with_premises(claim: Claim, knowledge: Knowledge, attempt: Attempt, general: Trial) -> Trial:
    """If it holds with all of them, the fewest are sought with which it holds and still says something."""
    meaning = attempt.outcome
    assert isinstance(meaning, Meaning)
    stated = selection.candidates(claim.step, knowledge, meaning)
    examples = selection.examples_that_apply(meaning, knowledge)

    def trials(some: Sequence[Stated]) -> Iterator[Trial]:
        for given in selection.givens(meaning, some, examples):
            trial = _try_in(claim, attempt, meaning, given, True)
            yield replace(trial, stated=tuple(some), general=general)

    with_all = list(trials(stated))
    if with_all and all(trial.status == "fails" for trial in with_all):
        return with_all[0]
    subsets = (some for count in range(len(stated)) for some in combinations(stated, count))
    fewer = (trial for some in islice(subsets, MAX_SUBSETS) for trial in trials(some))
    failed = None
    for trial in (one for group in (fewer, with_all) for one in group):
        if trial.status == "holds" and trial.test and not says_nothing(trial.test):
            return trial
        failed = failed or (trial if trial.status == "fails" and trial.stated else None)
    unmet = next((trial.reason for trial in with_all if trial.status == "undecided"), "")
    return replace(
        failed if failed and unmet else general,
        unmet=unmet,
        stated=tuple(stated) if not failed or not unmet else failed.stated,
    )


def tests_of(claim: Claim, terms: Sequence[Term], meaning: Meaning, given: Given | None) -> Iterator[Test]:
    return (
        claim.pose([given.rewrite(term) for term in terms], given.context)
        if given
        else claim.pose(terms, meaning.context)
    )


def _try_in(claim: Claim, attempt: Attempt, meaning: Meaning, given: Given | None, screen: bool) -> Trial:
    """Most relations are false, and floats tell that at little cost."""
    first = None
    try:
        for test in tests_of(claim, meaning.terms, meaning, given):
            comparison, own = sample(claim, test, quick=True)
            is_rough = comparison.status != "holds" and screen
            is_rough |= comparison.status == "fails" and not _may_cancel(test)
            if not is_rough:
                comparison, own = sample(claim, test)
            trial = Trial(
                comparison.status, attempt, comparison.reason, meaning, own, comparison, given, is_rough=is_rough
            )
            if trial.status == "holds":
                return trial
            first = first or trial
    except DeriveError as error:
        return first or Trial("undecided", attempt, error.message, meaning)
    return first or Trial("undecided", attempt, "there is nothing here to test", meaning)


def _may_cancel(test: Test) -> bool:
    """Whether large terms may cancel, so that floats see a gap where there is none."""
    nodes = (node for side in (test.left, test.right) for node in side.walk())
    return any(node.op == "num" and node.data and not 1 / 30 < abs(node.data) < 30 for node in nodes)


def made_sure(claim: Claim, trial: Trial) -> Trial:
    """A failure that floats alone have seen, looked at again at high precision."""
    if not trial.is_rough or trial.test is None:
        return trial
    comparison, test = sample(claim, trial.test)
    return replace(
        trial, status=comparison.status, reason=comparison.reason, comparison=comparison, test=test, is_rough=False
    )


def holds(claim: Claim, test: Test) -> bool:
    return all(sample(claim, test, quick)[0].status == "holds" for quick in (True, False))


def says_nothing(test: Test) -> bool:
    """Where a gradient was set to zero, or the assumptions leave only zero, any multiple of it equals any other."""
    if not (test.relation == "=" and test.left.free and test.right.free):
        return False
    try:
        return (
            compare(test.left, "=", build.broadcast(ZERO, test.left.shape), test.context, quick=True).status == "holds"
        )
    except DeriveError:
        return False
