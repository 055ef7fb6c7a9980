"""Does a claim hold, under any reading and the premises in reach?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice, takewhile
from typing import Literal

from derive.checking.blind_spots import blind_spot
from derive.checking.claims import Claim, sample
from derive.checking.premises import selection
from derive.checking.premises.multiples import as_multiple, at_other_roots
from derive.checking.premises.recursions import has_other_members, stepped_families
from derive.checking.premises.selection import Stated
from derive.checking.premises.substitution import Given
from derive.checking.question import Test
from derive.checking.work import FOR_A_STEP, STEPS_FOR_A_NODE
from derive.core import build
from derive.core.context import Context
from derive.core.term import INFINITY, MINUS_ONE, TWO, ZERO, Term
from derive.errors import DeriveError, ShapeError
from derive.meaning import conventions
from derive.meaning.choices import (
    ABBREVIATED,
    LAPSED_STEP,
    LAST_FORM,
    LOG_BASE_2,
    LOG_BASES,
    MEMBERS,
    MOMENTS_BY_LETTER,
    NEW_NAMES,
    NEW_SHAPES,
    POINT_MASS,
    SHORT_SEQUENCE,
    WITHOUT_HATS,
    Choice,
    Trait,
)
from derive.meaning.interpret import Attempt, Meaning, Options, interpret
from derive.meaning.knowledge.heads import head_of, is_numeric
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import is_bold, is_capital, letter, stem_of
from derive.meaning.readings import readings
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import Comparison, compare
from derive.proof.prove import Proof, prove

MAX_OTHERS = 2
HORIZON = 5  # definitions, one below the other, that are read at first
MAX_SUBSETS = 5
SERIES, SMALL_SERIES = frozenset({"sum", "add", "mul", "pow", "sym", "num", INFINITY.op}), 20  # nodes
READINGS_OF_A_DERIVATIVE = 8  # that are afforded, however large its arrays are
MOVING = frozenset({"diff", "at", "expect", "mass", "average", "total", "integral", "limit", "argmin", "argmax"})
NO_VALUES = frozenset({"e", r"\pi", "d", "i", "j", "k", "t", "n", "m", "f", "0", "1"})
BRINGING_NAMES = frozenset(
    {Trait.DEFINED_NAME, Trait.DERIVATIVE, Trait.MOMENT, Trait.PROBABILITY, Trait.CONVENTION, Trait.PRIMED_VARIABLE}
)
AFRESH = (NEW_NAMES, NEW_SHAPES, MEMBERS, MOMENTS_BY_LETTER)  # a slip may show only under these
# Each is as likely as the usual reading.
ANOTHER_STATEMENT = frozenset({SHORT_SEQUENCE, ABBREVIATED, POINT_MASS, WITHOUT_HATS, LAPSED_STEP})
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
    proof: Proof | None = None
    stated: tuple[Stated, ...] = ()
    excuse: Choice | None = None  # a reading under which it holds, though the author hardly meant it
    is_rough: bool = False  # floats alone have seen it fail, which is enough unless there is to be an alarm
    is_cut_short: bool = False  # some readings were not tried
    unmet: str = ""  # why it could not be tried under the earlier equations
    general: "Trial | None" = None  # with no earlier equation
    others: tuple["Trial", ...] = ()  # other readings that the author may have meant, under which it fails too

    @property
    def met_once(self) -> str:
        """A premise about step t that samples met at one step, where the claim has others."""
        if self.test is None:
            return ""
        sides, solved = (self.test.left, self.test.right), self.test.context.definitions.keys()
        unsolved = (one for fact, one in self.stated if has_other_members(sides, fact, stepped_families(fact) - solved))
        return next((premise.latex for premise in unsolved), "")

    @property
    def reading(self) -> list[Choice]:
        return sorted(self.attempt.choices, key=lambda choice: choice.description)


def read_claim(claim: Claim, knowledge: Knowledge, choices: frozenset[Choice], equations: bool = False) -> Attempt:
    return interpret(knowledge, claim.nodes, Options(choices, True, claim.alike, equations=equations))


def try_claim(claim: Claim, knowledge: Knowledge) -> Trial:
    trials: list[Trial] = []
    others: list[Trial] = []
    seen: set[object] = set()

    def is_wanted(choice: Choice) -> bool:
        makes_sense = any(trial.status == "fails" for trial in trials)
        return _may_matter(choice, claim) and (choice in AFRESH or _may_pass(choice, claim, makes_sense))

    options = Options(related=True, alike=claim.alike)
    near = interpret(knowledge, claim.nodes, replace(options, horizon=HORIZON))
    if near.unread and _needs_no_more(near) and _holds(found := try_reading(claim, knowledge, near, True, False)):
        return found
    for attempt in readings(knowledge, claim.nodes, options, is_wanted, None if near.unread else near):
        key = _key(attempt)
        makes_sense = any(trial.status == "fails" for trial in trials)
        doubts = [choice for choice in attempt.choices if not _may_pass(choice, claim, makes_sense)]
        if trials and (key is None or key in seen or any(choice.standing == "forced" for choice in doubts)):
            continue
        seen.add(key)
        with_premises = not makes_sense or attempt.choices == {SHORT_SEQUENCE}
        trial = try_reading(claim, knowledge, attempt, screen=bool(trials), with_premises=with_premises)
        if not trials and not ANOTHER_STATEMENT.isdisjoint(attempt.offered):  # it gets its turn
            claim.work.left = max(claim.work.left, FOR_A_STEP // 2)
        if trial.status == "holds" and trials and trial.test and says_nothing(trial.test, surely=not makes_sense):
            continue
        if trial.status == "holds" and not doubts:
            return trial
        if trial.status == "fails" and len(attempt.choices) == 1 and trial.reading[0].renames:
            others.append(trial)
        if trial.status == "holds":
            trials[0] = replace(trials[0], excuse=trials[0].excuse or min(doubts, key=lambda one: one.description))
        elif not trials or not doubts:
            trials.append(trial)
        if trial.status == "fails" and not claim.step.is_required and _no_reading_can_help(claim, trial):
            break
        if len(seen) == 1 and Trait.DERIVATIVE in attempt.traits and trial.comparison and claim.is_equation:
            claim.work.spend(-READINGS_OF_A_DERIVATIVE * trial.comparison.steps)
        if claim.work.is_spent:
            trials[0] = replace(trials[0], is_cut_short=True)
            break
    # Shapes that fit only by a reading under which the claim is false are still at fault.
    first = trials[0]
    telling = first if first.status == "misfit" else next((trial for trial in trials if trial.meaning), first)
    rest = tuple(one for one in others if one.attempt is not telling.attempt)[:MAX_OTHERS]
    return replace(telling, excuse=first.excuse, others=rest, is_cut_short=first.is_cut_short)


def _needs_no_more(near: Attempt) -> bool:
    """What holds of any numbers holds of those that deeper definitions give, if nothing is moved or averaged."""
    meaning = near.outcome
    if not isinstance(meaning, Meaning) or not near.traits <= {Trait.DEFINED_NAME, Trait.OLD_DEFINITION}:
        return False
    is_plain = all(MOVING.isdisjoint(term.ops) for term in meaning.context.formulas(*meaning.terms))
    return is_plain and not any(is_capital(name.stem) or is_bold(name.stem) for name in near.unread)


def excuse_for(claim: Claim, trial: Trial, knowledge: Knowledge) -> Choice | None:
    """A reading under which a false claim holds, though the author hardly meant it. It matters only to an alarm."""
    has_premises = trial.given is not None and not claim.is_equation
    if trial.excuse or (not (claim.step.is_required or has_premises) and _no_reading_can_help(claim, trial)):
        return trial.excuse
    if has_premises:  # they are not tried once the work is spent
        claim.work.left = max(claim.work.left, FOR_A_STEP)
    seen = {None, _key(trial.attempt)}
    options = Options(related=True, alike=claim.alike)
    for attempt in readings(
        knowledge, claim.nodes, options, lambda one: one.standing != "forced" and _may_matter(one, claim)
    ):
        doubts = [choice for choice in attempt.choices if not _may_pass(choice, claim, True)]
        if doubts and _key(attempt) not in seen:
            found = try_reading(claim, knowledge, attempt, screen=True, with_premises=has_premises)
            if found.status == "holds" and not (found.test and says_nothing(found.test)):
                return min(doubts, key=lambda one: one.description)
        seen.add(_key(attempt))
    return None


def _key(attempt: Attempt) -> object:
    outcome = attempt.outcome
    return (outcome.terms, *outcome.context.definitions.values()) if isinstance(outcome, Meaning) else None


def _may_matter(choice: Choice, claim: Claim) -> bool:
    """A base shows only beside a number, and is never meant beside an e."""
    if choice is LAST_FORM:  # inside a name's own chain, that would be the line before
        return not any(head_of(side.node) for side in claim.step.earlier[-1:])
    if choice not in LOG_BASES:
        return True
    texts = {node.text for side in claim.nodes for node in side.walk()}
    shows = ("2" if choice is LOG_BASE_2 else "10") in texts or any(map(is_numeric, claim.nodes))
    return shows and texts.isdisjoint(("e", "exp"))


def _no_reading_can_help(claim: Claim, trial: Trial) -> bool:
    """No reading makes a name cancel that is written once."""
    traits = trial.attempt.traits
    if not ANOTHER_STATEMENT.isdisjoint(trial.attempt.offered):
        return False
    if Trait.FOREIGN_WORD in traits:
        return True
    return claim.is_exact and traits.isdisjoint(BRINGING_NAMES) and len(lone_stems(claim)) > claim.is_equation


def lone_stems(claim: Claim) -> set[str]:
    counts = Counter(letter(node.text).lower() for side in claim.nodes for node in side.walk() if node.kind == "name")
    return {stem for stem, count in counts.items() if count == 1} - NO_VALUES


def _may_pass(choice: Choice, claim: Claim, usual_makes_sense: bool) -> bool:
    if choice.standing in ("fallback", "forced"):
        return not usual_makes_sense
    return choice.standing != "possible" and (claim.is_equation or choice.grammar or not usual_makes_sense)


def try_reading(
    claim: Claim, knowledge: Knowledge, attempt: Attempt, screen: bool = False, with_premises: bool = True
) -> Trial:
    """First under the properties in force, and failing that with earlier equations and values too."""
    meaning = attempt.outcome
    claim.work.spend(attempt.size * STEPS_FOR_A_NODE)
    if isinstance(meaning, DeriveError):
        return Trial("misfit" if isinstance(meaning, ShapeError) else "undecided", attempt, meaning.message)
    general = _try_in(claim, attempt, meaning, None, screen)
    if general.status == "undecided" and (free := _without_definitions(meaning)):
        general = next(filter(_holds, [_try_in(claim, attempt, free, None, True)]), general)
    if general.comparison and general.comparison.unsatisfiable:
        # What holds with nothing assumed holds whatever was.
        bare = _try_in(claim, attempt, replace(meaning, context=replace(meaning.context, facts=())), None, screen)
        if bare.status != "undecided":
            return replace(bare, unmet=_clash(general, meaning) * (bare.status == "fails"))
    if general.status == "fails" and (scaled := _with_positive_scales(claim, meaning)):
        general = next(filter(_holds, [_try_in(claim, attempt, scaled, None, True)]), general)
    if general.status == "holds" or not (meaning.has_equations or meaning.examples):
        return general
    if not with_premises or claim.work.is_spent or not selection.may_explain(claim.step, knowledge, meaning):
        return general
    wider = read_claim(claim, knowledge, attempt.choices, equations=True) if meaning.has_equations else attempt
    if not isinstance(wider.outcome, Meaning):
        return general
    scaled = _with_positive_scales(claim, wider.outcome)
    return _with_premises(claim, knowledge, replace(wider, outcome=scaled) if scaled else wider, general)


def _holds(trial: Trial) -> bool:
    return trial.status == "holds"


def _without_definitions(meaning: Meaning) -> Meaning | None:
    """What holds of any values holds of the defined ones, where nothing is differentiated or averaged."""
    context = meaning.context
    if not context.definitions or any(node.op in MOVING for term in meaning.terms for node in term.walk()):
        return None
    return replace(meaning, context=replace(context, definitions={}), definitions=())


def _with_positive_scales(claim: Claim, meaning: Meaning) -> Meaning | None:
    r"""In a chain of bounds, a constant such as C or η that scales both sides is positive. The pass says so.

    So are the counts in its exponents, the thresholds of a bound on a probability, and the arguments of Γ.
    """
    step, context = claim.step, meaning.context
    is_proof = step.is_later or step.formula.block is not None
    is_a_tail = any(term.op == "expect" and term.args[0].op == "indicator" for term in meaning.terms[:2])
    has_gamma = any("gamma" in term.ops for term in meaning.terms[:2])
    if (claim.is_equation and not is_a_tail) or step.is_required or not (is_proof or is_a_tail or has_gamma):
        return None
    known = {name for fact in context.facts for name in fact.free}
    own = (
        _under_gamma(term) if has_gamma else _thresholds(term, context) if is_a_tail else _scales(term)
        for term in meaning.terms[:2]
    )
    left, right = ({*names} - known for names in own)
    counts = {name for term in meaning.terms[:2] for name in _raised_to(term)} - known if is_proof else set()
    names = sorted((name for name in left | right | counts if name.data not in context.definitions), key=build.spell)
    if not names or (left.isdisjoint(right) and not has_gamma and (claim.is_equation or not counts)):
        return None
    positive = context.assuming(*(build.rel(name, ">", ZERO) for name in names))
    return replace(meaning, context=positive, positive=tuple(map(to_latex, names)))


def _raised_to(term: Term) -> Iterator[Term]:
    exponents = (node.args[1] for node in term.walk() if node.op == "pow")
    return (name for name in exponents if name.op == "sym" and name.data in conventions.COUNT - {"t", r"\tau"})


def _under_gamma(term: Term) -> Iterator[Term]:
    arguments = (node.args[0] for node in term.walk() if node.op == "gamma")
    return (name for one in arguments for name in [one.args[0] if one.op == "sum" else one] if name.op == "sym")


def _thresholds(term: Term, context: Context) -> Iterator[Term]:
    plain = (name for name in term.free if name.is_scalar and not name.args and name.data not in context.random)
    return (name for name in plain if letter(stem_of(name.data)) in conventions.THRESHOLD)


def _scales(term: Term) -> Iterator[Term]:
    if term.op == "sym" and term.is_scalar and letter(stem_of(term.data)) in conventions.SCALE:
        yield term
    elif term.op in ("add", "mul", "pow", "sum"):
        for part in term.args if term.op in ("add", "mul") else term.args[:1]:
            yield from _scales(part) if term.op != "add" or part.op != "sym" else ()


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

    for pair in stated[:2] if claim.step.relation == "=" and claim.is_exact else ():
        if found := _rearranged(claim, attempt, meaning, pair):
            return replace(found, general=general)
    with_all = list(trials(stated))
    if with_all and all(trial.status == "fails" for trial in with_all):
        return with_all[0]
    has_held = any(trial.status == "holds" for trial in with_all)
    subsets = (some for count in range(len(stated)) for some in combinations(stated, count))
    fewer = (trial for some in islice(subsets, MAX_SUBSETS * (1 + 2 * has_held)) for trial in trials(some))
    failed = None
    for trial in chain(takewhile(lambda _: has_held or not claim.work.is_spent, fewer), with_all):
        if trial.status == "holds" and trial.test and not says_nothing(trial.test):
            return trial
        failed = failed or (trial if trial.status == "fails" and trial.stated else None)
    unmet = next((trial.reason for trial in with_all if trial.status == "undecided"), "")
    return replace(failed, unmet=unmet) if failed and unmet else replace(general, unmet=unmet, stated=tuple(stated))


def _rearranged(claim: Claim, attempt: Attempt, meaning: Meaning, earlier: Stated) -> Trial | None:
    for test in as_multiple(earlier[0], meaning.terms, meaning.context, meaning.variables):
        if sample(claim, test, quick=True)[0].status != "holds":
            continue
        if _loses_a_root(claim, meaning, earlier[0]):
            return None
        if (comparison := sample(claim, test)[0]).status == "holds":
            given = Given(meaning.context, used=(earlier[1].latex,))
            return Trial("holds", attempt, "", meaning, test, comparison, given, stated=(earlier,))
    return None


def _loses_a_root(claim: Claim, meaning: Meaning, fact: Term) -> bool:
    """`s a + t a = s b + t b` and the same with `-b` both hold where `s = -t`, but only one does where `a = b`."""
    return any(
        sample(claim, before, quick=True)[0].status == "holds" and sample(claim, after, quick=True)[0].status == "fails"
        for before, after in at_other_roots(fact, meaning.terms, meaning.context)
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
            is_rough |= (
                comparison.status == "undecided" and not claim.step.is_required and _is_hopeless(test, comparison)
            )
            is_plain = comparison.status == "holds" and not own.tolerance
            proof = prove(own.left, own.relation, own.right, own.context) if is_plain else None
            if not is_rough and not proof:
                comparison, own = sample(claim, test)
            trial = Trial(comparison.status, attempt, comparison.reason, meaning, own, comparison, given, proof)
            trial = replace(trial, is_rough=is_rough)
            if trial.status == "fails" and test.doubt:
                trial = replace(trial, status="undecided", reason=test.doubt)
            if trial.status == "holds" and (unseen := blind_spot(claim, own, comparison, proof is not None)):
                trial = replace(trial, status="undecided", reason=unseen)
            if trial.status == "holds":
                return trial
            is_sounder = first and first.test and first.test.is_only_sufficient and trial.status == "fails"
            first = trial if is_sounder or not first else first
            if test.is_only_sufficient and not claim.step.is_required:
                break
    except DeriveError as error:
        return first or Trial("undecided", attempt, error.message, meaning)
    return first or Trial("undecided", attempt, "there is nothing here to test", meaning)


def _is_hopeless(test: Test, comparison: Comparison) -> bool:
    """Floats found no point at all for a formula with a search or an endless sum in it, and more work seldom helps."""
    terms = (test.left, test.right, *test.context.formulas(test.left, test.right))
    nodes = {node for term in terms for node in term.walk()}
    is_a_plain_series = len(nodes) < SMALL_SERIES and all(
        node.op in SERIES and not (node.op == "sym" and node.args) for node in nodes
    )
    if comparison.held or is_a_plain_series or not (test.left.free or test.right.free):
        return False
    return any(node == INFINITY or node.op in ("argmin", "argmax") for node in nodes)


def _may_cancel(test: Test) -> bool:
    """Whether large terms may cancel, so that floats see a gap where there is none."""
    nodes = (node for side in (test.left, test.right) for node in side.walk())
    return any(
        (node.op == "num" and node.data and not 1 / 30 < abs(node.data) < 30) or _divides_by_a_moment(node)
        for node in nodes
    )


def _divides_by_a_moment(term: Term) -> bool:
    """The variance of what happens to be constant is all rounding."""
    return term.op == "pow" and term.args[1] == MINUS_ONE and "expect" in term.args[0].ops and "pow" in term.args[0].ops


def made_sure(claim: Claim, trial: Trial) -> Trial:
    """A failure that floats alone have seen, looked at again at high precision."""
    if not trial.is_rough or trial.test is None:
        return trial
    comparison, test = sample(claim, trial.test)
    return replace(
        trial, status=comparison.status, reason=comparison.reason, comparison=comparison, test=test, is_rough=False
    )


def holds(claim: Claim, test: Test, is_likely: bool = False) -> bool:
    """A quick run that decides nothing rules out only what was unlikely."""
    hint = sample(claim, test, quick=True)[0].status
    return (hint == "holds" or (is_likely and hint == "undecided")) and sample(claim, test)[0].status == "holds"


def says_nothing(test: Test, surely: bool = False) -> bool:
    """Where a gradient was set to zero, or the assumptions leave only zero, any multiple of it equals any other."""
    if not (test.relation == "=" and test.left.free and test.right.free):
        return False
    try:
        doubled = build.mul(TWO, test.right)
        status = compare(test.left, "=", doubled, test.context, quick=True).status
        return status == "holds" if surely else status != "fails"
    except DeriveError:
        return False
