"""Does a claim hold, under any reading and the assumptions in scope?"""

from dataclasses import dataclass, replace
from typing import Literal

from derive.checking import rounding
from derive.checking.claim import Claim
from derive.checking.section import narrowed
from derive.core import build
from derive.core.context import Context
from derive.core.term import ZERO, Term
from derive.errors import DeriveError, ShapeError
from derive.meaning.choices import OTHER_NAMES, ROW_LAYOUT, TRANSPOSED_JACOBIAN, Choice, Trait
from derive.meaning.derivatives import split_fraction
from derive.meaning.interpret import Attempt, Meaning, interpret
from derive.meaning.knowledge import Fact, Knowledge
from derive.meaning.names import spell
from derive.meaning.reader import Options
from derive.meaning.readings import readings, usual_choices
from derive.numeric.compare import Comparison, compare

MAX_OTHERS = 2
COSTLY = frozenset({Trait.UNKNOWN_FUNCTION, Trait.NO_FORMULA, Trait.FOREIGN_WORD, Trait.MOMENT})
Status = Literal["holds", "fails", "undecided", "misfit"]


@dataclass(frozen=True)
class Trial:
    status: Status
    attempt: Attempt
    reason: str = ""  # why it is undecided, or how its shapes do not fit
    meaning: Meaning | None = None
    context: Context | None = None  # in which it held or failed
    comparison: Comparison | None = None
    examples: tuple[str, ...] = ()  # the example values that were put in
    reading: tuple[Choice, ...] = ()  # how it differs from the usual one
    excuse: Choice | None = None  # a reading under which it holds, though the author hardly meant it
    tolerance: float = 0.0
    is_rough: bool = False  # floats alone have seen it fail, which is enough unless there is to be an alarm
    general: Meaning | None = None  # as it reads without the section's equations, which bring in names of their own
    equations: tuple[tuple[Term, Fact], ...] = ()
    unmet: str = ""  # why it could not be tried under those equations
    others: tuple["Trial", ...] = ()  # other readings that the author may have meant, under which it fails too

    @property
    def holds_outright(self) -> bool:
        """With no help from the section's equations and example values."""
        return self.status == "holds" and self.meaning is not None and self.context is self.meaning.context


def read_claim(claim: Claim, knowledge: Knowledge, choices: frozenset[Choice], equations: bool = False) -> Attempt:
    sides = (claim.left.node, claim.right.node)
    return interpret(knowledge, sides, Options(choices, equations=equations), related=True)


def sample(claim: Claim, meaning: Meaning, context: Context, quick: bool = False) -> tuple[Comparison, float]:
    """Compare the sides exactly and, failing that, as numbers rounded to the digits shown."""
    left, right = meaning.terms
    seed = f"{spell(claim.left.node)}{claim.relation}{spell(claim.right.node)}"
    try:
        comparison = compare(left, claim.relation, right, context, seed=seed, quick=quick)
        if comparison.status == "fails" and claim.is_equation and (slack := rounding.allowance(claim, comparison)):
            loose = compare(left, "=", right, context, seed=seed, tolerance=slack, quick=quick)
            return (loose, slack) if loose.status == "holds" else (comparison, 0.0)
    except DeriveError as error:
        return Comparison(reason=error.message), 0.0
    return comparison, 0.0


def try_claim(claim: Claim, knowledge: Knowledge) -> Trial:
    usual = usual_choices(knowledge)
    trials: list[Trial] = []
    others: list[Trial] = []
    seen: set[object] = set()
    for attempt in readings(usual, lambda choices: read_claim(claim, knowledge, choices)):
        outcome = attempt.outcome
        key = (outcome.terms, *outcome.context.definitions.values()) if isinstance(outcome, Meaning) else None
        if trials and (key is None or key in seen):
            continue
        seen.add(key)
        reading = tuple(choice for choice in sorted(attempt.choices ^ usual, key=lambda choice: choice.description))
        makes_sense = any(trial.status == "fails" for trial in trials)
        trial = replace(_try_reading(claim, knowledge, attempt, screen=makes_sense), reading=reading)
        doubts = [choice for choice in reading if not _may_pass(choice, claim, knowledge, makes_sense)]
        if trial.status == "holds" and makes_sense and trial.meaning and trial.context:
            if says_nothing(claim, trial.meaning, trial.context):
                continue
        if trial.status == "fails" and len(reading) == 1 and reading[0] in OTHER_NAMES:
            others.append(trial)
        if trial.status == "holds" and not doubts:
            return trial
        if trial.status == "holds":
            if not any(choice.file_wide for choice in doubts) or _has_derivative_on_both_sides(claim):
                trials[0] = replace(trials[0], excuse=doubts[0])
        elif not trials or not doubts:
            trials.append(trial)
        if trial.status == "fails" and Trait.FOREIGN_WORD in attempt.traits and not claim.is_required:
            break
    telling = _most_telling(trials)
    return replace(telling, others=tuple(one for one in others if one.attempt is not telling.attempt)[:MAX_OTHERS])


def _may_pass(choice: Choice, claim: Claim, knowledge: Knowledge, usual_makes_sense: bool) -> bool:
    if choice.file_wide:
        return choice.description not in knowledge.layout
    return choice.standing == "fair" or (choice.standing == "fallback" and not usual_makes_sense)


def _has_derivative_on_both_sides(claim: Claim) -> bool:
    """A chain rule is written in whichever layout makes it fit."""
    return all(any(map(split_fraction, side.node.walk())) for side in (claim.left, claim.right))


def _most_telling(trials: list[Trial]) -> Trial:
    first = trials[0]
    if first.meaning is not None:
        return first
    if first.status == "misfit":
        # Shapes that fit only by a reading under which the claim is false are still at fault.
        return first
    return replace(next((trial for trial in trials if trial.meaning), first), excuse=first.excuse)


def keep_layout(trial: Trial, knowledge: Knowledge) -> None:
    """A claim that held shows which layout the file uses."""
    for choice in (ROW_LAYOUT, TRANSPOSED_JACOBIAN):
        if (choice in trial.attempt.offered and len(trial.attempt.offered) < 3) or choice in trial.reading:
            knowledge.layout.setdefault(choice.description, choice in trial.attempt.choices)


def _try_reading(claim: Claim, knowledge: Knowledge, attempt: Attempt, screen: bool) -> Trial:
    """First under the properties that last, and failing that under what the section assumes too."""
    meaning = attempt.outcome
    if isinstance(meaning, DeriveError):
        return Trial("misfit" if isinstance(meaning, ShapeError) else "undecided", attempt, meaning.message)
    meaning = _with_optima(meaning)
    general = _try_in(claim, attempt, meaning, meaning.context, screen)
    if general.comparison and general.comparison.unsatisfiable:
        # What holds with nothing assumed holds whatever was.
        bare = replace(meaning, context=replace(meaning.context, facts=()))
        if (unbound := _try_in(claim, attempt, bare, bare.context, screen)).status == "holds":
            return unbound
        if unbound.status == "fails":
            return replace(unbound, unmet=general.reason)
    if general.status == "holds":
        return general
    wider = read_claim(claim, knowledge, attempt.choices, equations=True).outcome if meaning.has_equations else meaning
    wider = _with_optima(wider) if isinstance(wider, Meaning) else meaning
    unmet = ""
    for given in narrowed(claim, knowledge, wider):
        trial = _try_in(claim, attempt, given.meaning, given.context, True)
        trial = replace(trial, examples=given.used, general=meaning, equations=wider.equations)
        if trial.status == "holds" and says_nothing(claim, given.meaning, given.context):
            break
        if trial.status != "undecided":
            return trial
        unmet = trial.reason
        if not (trial.comparison and trial.comparison.unsatisfiable):
            break
    return replace(general, unmet=unmet, equations=wider.equations)


def _try_in(claim: Claim, attempt: Attempt, meaning: Meaning, context: Context, screen: bool) -> Trial:
    is_costly = screen or not meaning.traits.isdisjoint(COSTLY)
    hint = sample(claim, meaning, context, quick=True)[0] if is_costly else None
    is_rough = hint is not None and (hint.status == "fails" or (hint.status != "holds" and screen))
    comparison, tolerance = (hint, 0.0) if hint and is_rough else sample(claim, meaning, context)
    trial = Trial(comparison.status, attempt, comparison.reason, meaning, context, comparison, general=meaning)
    return replace(trial, tolerance=tolerance, is_rough=is_rough, equations=meaning.equations)


def _with_optima(meaning: Meaning) -> Meaning:
    """Samples cannot find a minimiser, so its closed form stands in for it."""
    bodies = [found.body for members in meaning.context.definitions.values() for found in members]
    if not any(node.op in ("argmin", "argmax") for term in (*meaning.terms, *bodies) for node in term.walk()):
        return meaning
    from derive.calculus.solving.optima import with_optima

    terms, context = with_optima(meaning.terms, meaning.context)
    return replace(meaning, terms=tuple(terms), context=context)


def made_sure(claim: Claim, trial: Trial) -> Trial:
    """A failure that floats alone have seen, looked at again at high precision."""
    if not trial.is_rough or trial.meaning is None or trial.context is None:
        return trial
    comparison, tolerance = sample(claim, trial.meaning, trial.context)
    return replace(
        trial,
        status=comparison.status,
        reason=comparison.reason,
        comparison=comparison,
        tolerance=tolerance,
        is_rough=False,
    )


def says_nothing(claim: Claim, meaning: Meaning, context: Context) -> bool:
    """Where a gradient was set to zero, or the assumptions leave only zero, any multiple of it equals any other."""
    left, right = meaning.terms
    if not (claim.is_equation and left.free and right.free):
        return False
    try:
        return compare(left, "=", build.broadcast(ZERO, left.shape), context, quick=True).status == "holds"
    except DeriveError:
        return False
