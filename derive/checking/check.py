"""The check of one step. It is pure: it reads the step and what was known at its place, and changes nothing."""

import re
from dataclasses import replace

from derive.checking import faults, wording
from derive.checking.belief import doubts, signals
from derive.checking.belief.failure import SHORT, Failure
from derive.checking.belief.gates import GATES
from derive.checking.belief.shapes import AFAR, of_a_misfit
from derive.checking.claims import Claim, claim_of, sample
from derive.checking.commuting import commuted
from derive.checking.expansions import leading_terms
from derive.checking.findings import Finding, Judgement, Mend
from derive.checking.gaussians import unnormalised
from derive.checking.indices import idle_index, index_fault, miscounted
from derive.checking.inverses import redone
from derive.checking.mending.misses import Miss, Search, find_miss
from derive.checking.mending.namesakes import find_namesake
from derive.checking.parts.narrowing import by_parts, by_what_was_stated
from derive.checking.standards.slips import departure_of
from derive.checking.trial import (
    Trial,
    lone_stems,
    made_sure,
    read_claim,
    tests_of,
    try_claim,
    try_reading,
)
from derive.checking.typos import typo_in
from derive.checking.vacuity import is_vacuous
from derive.core.build import describe
from derive.errors import DeriveError, NotationError, PatternError
from derive.meaning.building.builder import GUESSED
from derive.meaning.choices import CONVENTIONS, EARLIER_FORMULA, LAPSED_STEP, LOG_BASE_10, NEW_NAMES, Trait
from derive.meaning.conventions import TRANSPOSE
from derive.meaning.interpret import Meaning
from derive.meaning.knowledge.domains import outside_its_domain
from derive.meaning.knowledge.heads import is_bare, is_numeric
from derive.meaning.knowledge.recorder import is_property
from derive.meaning.knowledge.records import OF_FUNCTIONS
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import has_derivative
from derive.meaning.names import lone_name
from derive.meaning.outline.document import ARROW, as_user_error
from derive.meaning.outline.limits import as_a_limit
from derive.meaning.outline.steps import Side, Step
from derive.meaning.survey import Survey
from derive.meaning.trees import COMPARISONS, relation, stems, unsigned
from derive.meaning.words import cues
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode

MENDING_SHAPES = frozenset({"transpose", "order", "factor", "symbol", "index"})
NOT_IMPLIED = "this step does not follow from the formulas alone; state what it uses in a hint"
NOT_AN_IDENTITY = "it is no identity, and follows from nothing in reach; if it should, state what it uses in a hint"
NOT_IN_GENERAL = "it follows from nothing in reach; if it should, cite what it uses, or state that in a hint"
MAX_TYPES = 12


def check(step: Step) -> Finding:
    try:
        return _with_plain_faults(step, _check(step))
    except Exception as error:  # a fault of ours on one step must neither pass it nor stop the rest
        return Finding(Judgement("unchecked", as_user_error(error).message))


def _check(step: Step) -> Finding:
    if step.error is not None:
        error = step.error
        if not isinstance(error, NotationError):
            return Finding(Judgement("unchecked", error.message, span=error.span))
        return Finding(
            Judgement("wrong", error.message, mend=_mend(step, error, "the brackets match"), span=error.span)
        )
    if passed := _unasked_pass(step):
        return passed
    if step.role in ("declaration", "assumption", "hole"):
        return Finding(None if step.role == "hole" else _as_no_claim(replace(step, otherwise=step.role)))
    if step.role in ("definition", "update", "value", "expression"):
        return _notation(replace(step, otherwise=step.role))
    found = _relation(step, step.knowledge)
    if step.after_proof and not _is_decided(found) and _is_decided(later := _relation(step, step.after_proof)):
        found = replace(later, needs_its_proof=later.is_a_pass)
    if _is_decided(found) and _is_its_own_premise(step, found):
        return Finding(_as_no_claim(replace(step, role="assumption")))
    is_open = step.role != "relation" and not _is_decided(found) and not found.alarm
    return replace(_notation(step), types=found.types) if is_open else found


def _is_its_own_premise(step: Step, found: Finding) -> bool:
    """The formula for smoothness holds of a smooth function, and may be all that says so."""
    used = found.judgement.assumptions if found.judgement and not (found.alarm or step.is_later) else ()
    said = step.after_proof or step.knowledge
    qualities = (
        {one.latex for one in said.premises_on(stems(step.left.node)) if one.quality in OF_FUNCTIONS} if used else set()
    )
    return not step.is_required and any(
        step.left.latex in latex and step.right.latex in latex for latex in qualities.intersection(used)
    )


def _unasked_pass(step: Step) -> Finding | None:
    """A limit, an update, a definition or a formula by itself need not be a claim, and may still be worked out."""
    if step.approach:
        limit = replace(step.left, node=as_a_limit(step.left.node, step.approach))
        return _if_it_holds(replace(step, left=limit, relation="="))
    if step.role == "definition" and (step.equation or _may_unroll_a_step(step)):
        return _if_it_holds(step)
    if step.role == "update" and step.relation == "=":
        if passed := _identity(step) or (_if_it_holds(step) if step.follows else None):
            return passed
    return _in_another_form(step, step.again) if step.again else None


def _may_unroll_a_step(step: Step) -> bool:
    name = lone_name(step.left.node)
    return name is not None and step.relation == "=" and bool(name.indices and step.knowledge.lapsed(name.template))


def _with_plain_faults(step: Step, found: Finding) -> Finding:
    """Those that a formula shows by itself."""
    if found.alarm or step.role == "hole" or _is_decided(found) or step.error:
        return found
    if typo := typo_in(step):
        return replace(found, alarm=_fault(step, typo.error, outcome=typo.outcome), signals=("is_a_slip_of_the_pen",))
    if error := miscounted(step):
        return replace(found, alarm=_fault(step, error), signals=("has_a_stray_index",))
    if found.judgement and (error := idle_index(step)):
        return replace(found, alarm=_fault(step, error), signals=("has_an_idle_index",))
    if step.role in ("definition", "restatement") and (miss := unnormalised(step)):
        alarm = _fault(step, DeriveError("this density does not integrate to 1"), miss)
        return replace(found, alarm=alarm, signals=("is_near_miss", "works_out_a_law"))
    if departure := departure_of(step):
        alarm = _fault(step, DeriveError(f"this is not the usual {departure.standard.name}"), departure.miss)
        signal = "departs_from_a_standard" if departure.standard.sure else "may_depart_from_a_standard"
        return replace(found, alarm=alarm, signals=(signal, *_disowned(step)))
    return found


def _mend(step: Step, error: DeriveError, outcome: str, on_left: bool = False) -> Mend | None:
    if not isinstance(error, NotationError) or error.fix is None:
        return None
    (span, replacement), side = error.fix, step.left if on_left else step.right
    text, (start, end) = side.formula.latex, side.node.span
    message = error.fix_in_words or (f'with "{replacement}" here' if replacement else "without this")
    return Mend(
        f"{message} {outcome}", text[start : span[0]] + replacement + text[span[1] : end], replacement, span, on_left
    )


def _is_decided(finding: Finding) -> bool:
    return finding.is_a_pass or (finding.alarm is not None and signals.score(finding.signals) >= signals.ALARM)


def _as_no_claim(step: Step, reason: str = "") -> Judgement | None:
    if step.otherwise == "expression":
        return None
    if step.otherwise in ("definition", "declaration", "update"):
        return Judgement("defined", "an update" * (step.otherwise == "update"))
    if step.role == "relation" and (step.is_required or step.relation not in (*COMPARISONS, r"\sim")):
        return Judgement("unchecked", reason or NOT_IMPLIED)
    is_equation = step.role in ("relation", "restatement") and step.relation == "=" and step.otherwise == "assumption"
    doubtful = is_equation and not is_property(step.left.node, "=", step.right.node)
    return Judgement(
        "assumed", reason, doubtful=doubtful and not (step.role == "restatement" and is_numeric(step.right.node))
    )


def _notation(step: Step) -> Finding:
    plain = _as_no_claim(step)
    if error := index_fault(step, step.right):
        return Finding(plain, _fault(step, error), ("has_a_stray_index",))
    is_worth_it = step.role != "expression" or step.formula.display
    if is_worth_it and (found := faults.misfit(step)):
        return Finding(plain, _fault(step, found.error, found.miss), of_a_misfit(step, found.attempt, found.miss))
    return Finding(plain)


def _fault(step: Step, error: DeriveError, miss: Miss | None = None, outcome: str = "the indices agree") -> Judgement:
    def is_in(span: tuple[int, int]) -> bool:
        return error.span is not None and span[0] <= error.span[0] <= span[1]

    on_left = is_in(step.left.node.span) and not is_in(step.right.node.span) and not step.is_later
    span = error.span if on_left or is_in(step.right.node.span) else None
    return Judgement(
        "wrong",
        wording.in_unicode(error.message),
        mend=miss.as_mend(step) if miss else _mend(step, error, outcome, on_left) if span else None,
        span=span,
        on_left=on_left,
    )


def _identity(step: Step) -> Finding | None:
    """`x = (x + y) - y` looks like an update."""
    claim = claim_of(step)
    if lone_stems(claim):
        return None
    trial = try_reading(claim, step.knowledge, read_claim(claim, step.knowledge, frozenset()), with_premises=False)
    return _confirmed(claim, trial, step.knowledge) if trial.status == "holds" and trial.given is None else None


def _in_another_form(step: Step, earlier: Side) -> Finding | None:
    same = replace(step, left=earlier, relation="=", is_later=True)
    is_worked_out = step.role == "expression" or has_derivative(earlier.node) > has_derivative(step.right.node)
    passed = _if_it_holds(same) if is_worked_out else _identity(same)
    if passed is None or passed.judgement is None:
        return None
    reason = f"{passed.judgement.reason}, as worked out from {earlier.latex}"
    return replace(passed, judgement=replace(passed.judgement, reason=reason))


def _if_it_holds(step: Step) -> Finding | None:
    """What need not be a claim earns a pass, and never an alarm."""
    try:
        claim = claim_of(replace(step, role="relation"))
    except DeriveError:
        return None
    trial = try_claim(claim, step.knowledge)
    if trial.status != "holds" and (solved := redone(step)):
        left, right = (replace(side, node=node) for side, node in zip((step.left, step.right), solved, strict=True))
        passed = by_parts(replace(claim.step, left=left, right=right, is_later=True), step.knowledge, trial)
        return Finding(passed) if passed else None
    is_earned = trial.status == "holds" and _earns_a_pass(claim.step, trial, step.knowledge)
    return _confirmed(claim, trial, step.knowledge) if is_earned else None


def _relation(step: Step, knowledge: Knowledge) -> Finding:
    try:
        claim = claim_of(step)
    except DeriveError as error:
        return Finding(Judgement("unchecked", error.message))
    if step.role == "relation" and (reason := outside_its_domain(Survey(claim.nodes[:2]), knowledge)):
        return Finding(Judgement("unchecked", wording.in_unicode(reason)))
    trial = try_claim(claim, knowledge)
    if isinstance(trial.attempt.outcome, PatternError) and (leading := leading_terms(step)):
        expansion = _relation(leading, knowledge)
        if expansion.alarm or _is_decided(expansion):
            return expansion
    if trial.status == "holds" and step.equation and _has_other_solutions(step, knowledge):
        return Finding(Judgement("unchecked", f"it solves {step.equation.latex}, and so do other values"))
    if trial.status != "holds" and step.relation == "=":
        claim, trial = _bridged(claim, trial, knowledge)
    if trial.status == "holds" and step.relation != "=" and Trait.OLD_FUNCTION in trial.attempt.traits:
        for_any = try_reading(claim, knowledge, read_claim(claim, knowledge, frozenset({NEW_NAMES})), screen=True)
        trial = for_any if for_any.status == "holds" else trial
    if trial.status == "holds":
        earns_it = step.is_required or _earns_a_pass(step, trial, knowledge)
        if not earns_it:
            return Finding(_as_no_claim(_unearned(step, trial)))
        if _rests_on_a_quality(trial) and (proved := by_what_was_stated(step, knowledge, trial)) and not proved.reading:
            return Finding(proved, types=_types(trial))
        confirmed = _naming_its_start(_confirmed(claim, trial, knowledge), step, claim)
        return _with_first_formula(confirmed, claim, trial, knowledge)
    is_misshapen = trial.status == "misfit" and Trait.OLD_DECLARATION not in trial.attempt.traits
    is_misshapen |= trial.status == "undecided" and trial.test is not None and bool(commuted(claim, trial.test))
    if claim.is_exact and not is_misshapen and (passed := by_parts(step, knowledge, trial)):
        is_a_claim_itself = trial.status == "fails" and not step.is_later
        return _with_alarm(Finding(passed), Failure(claim, trial, knowledge)) if is_a_claim_itself else Finding(passed)
    for side in (step.right, step.left)[: 2 - step.is_later]:
        if error_ := index_fault(step, side):
            return Finding(Judgement("unchecked", error_.message), _fault(step, error_), ("has_a_stray_index",))
    if trial.status == "misfit":
        return _misfit(claim, trial, knowledge)
    if trial.status == "undecided" or trial.comparison is None:
        found = _unreadable_slip(claim, trial, knowledge)
        is_claim = step.role == "relation" and step.otherwise == "assumption"
        return found or Finding(Judgement("unchecked", trial.reason) if is_claim else _as_no_claim(step))
    return replace(_failed(Failure(claim, trial, knowledge)), types=_types(trial))


def _rests_on_a_quality(trial: Trial) -> bool:
    """Samples have only a few kinds of smooth or convex function, so a bound that held of those is worth proving."""
    used = trial.comparison.used if trial.comparison and not trial.proof else ()
    is_a_bound = trial.test is not None and trial.test.relation != "="
    return is_a_bound and any(fact.op == "property" and fact.name in OF_FUNCTIONS for fact in used)


def _naming_its_start(passed: Finding, step: Step, claim: Claim) -> Finding:
    """A pass that leaps over a side does not vouch for that side."""
    start = claim.step.left
    if passed.judgement is None or start not in step.earlier or start.node == step.left.node:
        return passed
    reason = f"{passed.judgement.reason}, from {start.latex} and not from the side just before"
    return replace(passed, judgement=replace(passed.judgement, reason=reason))


def _with_first_formula(passed: Finding, claim: Claim, trial: Trial, knowledge: Knowledge) -> Finding:
    """A pass by a name's second formula, with the alarm that is due if that formula turns out to be a mistake."""
    if EARLIER_FORMULA not in trial.attempt.offered or trial.attempt.choices or trial.given or claim.step.is_later:
        return passed
    first = try_reading(claim, knowledge, read_claim(claim, knowledge, frozenset({EARLIER_FORMULA})), screen=True)
    is_due = first.status == "fails" and claim.step.role == "relation"
    return _with_alarm(passed, Failure(claim, first, knowledge)) if is_due else passed


def _with_alarm(passed: Finding, failure: Failure) -> Finding:
    failed = _failed(failure)
    return replace(passed, alarm=failed.alarm, signals=failed.signals) if failed.alarm else passed


def _has_other_solutions(step: Step, knowledge: Knowledge) -> bool:
    """An arrow says that there are none, unless an "or" follows."""
    text = step.formula.latex
    if not ARROW.search(text[: step.left.node.start]) or re.search(r"\bor\b|\\lor|\\vee", text):
        return False
    claim = claim_of(replace(step, equation=None))
    trial = try_reading(claim, knowledge, read_claim(claim, knowledge, frozenset()))
    return trial.status == "fails" and bool(trial.stated) and trial.given is not None and not trial.unmet


def _bridged(claim: Claim, trial: Trial, knowledge: Knowledge) -> tuple[Claim, Trial]:
    """After a step that failed or could not be read, this one may be right by a line before that."""
    is_unread = trial.status == "undecided" or Trait.FOREIGN_WORD in trial.attempt.traits
    for side in claim.step.earlier:
        if side.node == claim.step.right.node or is_bare(side.node) or side is claim.step.updated:
            continue
        try:
            other = claim_of(replace(claim.step, left=side), claim.work)
        except DeriveError:
            continue
        if claim.work.is_spent:
            break
        attempt = read_claim(other, knowledge, frozenset())
        found = try_reading(other, knowledge, attempt, screen=True, with_premises=False)
        if found.status == "holds" and found.given is None:
            return other, found
        if is_unread and found.status == "fails" and side.formula is claim.step.left.formula:
            return other, try_claim(other, knowledge)
    return claim, trial


def _earns_a_pass(step: Step, trial: Trial, knowledge: Knowledge) -> bool:
    meaning = trial.meaning
    assert meaning is not None
    if trial.test and not step.equation and is_vacuous(step, trial.test, meaning, is_proved=trial.proof is not None):
        return False
    if LAPSED_STEP in trial.attempt.choices and any(one.body == step.right.node for one in meaning.definitions):
        return False  # the rule is only said again
    if step.role == "restatement":  # what derive itself takes a name for could not have failed
        is_convention = Trait.CONVENTION in meaning.traits and meaning.terms[0] == meaning.terms[1]
        is_worked_out = is_numeric(step.right.node) or bool(trial.stated) or step.is_a_case
        return not is_convention and (trial.given is None or is_worked_out)
    if step.relation != "=" and Trait.OLD_FUNCTION in meaning.traits:
        return False
    if step.relation != "=" and any(unsigned(side.node).text == r"\infty" for side in (step.left, step.right)):
        return False  # every sample is finite
    said = relation(step.left.node, step.relation, step.right.node)
    used = (meaning.sources.get(fact) for fact in (trial.comparison.used if trial.comparison else ()))
    is_repeated = any(premise and premise.node == said for premise in used)
    is_repeated |= trial.given is not None and any(one.node == said for one in knowledge.premises_on(stems(said)))
    return step.is_later or not is_repeated


def _unearned(step: Step, trial: Trial) -> Step:
    is_definition = step.role == "restatement" and trial.given is None
    return replace(step, role="assumption", otherwise="definition" if is_definition else step.otherwise)


def _reading(trial: Trial) -> str | None:
    remarks = (*trial.meaning.remarks, wording.as_positive(trial.meaning.positive)) if trial.meaning else ()
    own = trial.test.reading if trial.test else ""
    return "; ".join(filter(None, (*(choice.description for choice in trial.reading), *remarks, own))) or None


def _types(trial: Trial) -> tuple[tuple[str, str], ...]:
    terms = trial.meaning.terms if trial.meaning else ()
    names = dict.fromkeys(
        node for term in terms for node in term.walk() if node.op == "sym" and (node.args or node in term.free)
    )
    random = trial.meaning.context.random if trial.meaning else ()
    return tuple(
        (to_latex(name), describe(name.shape) + ", random" * (name.data in random)) for name in list(names)[:MAX_TYPES]
    )


def _confirmed(claim: Claim, trial: Trial, knowledge: Knowledge) -> Finding:
    meaning, test, comparison = trial.meaning, trial.test, trial.comparison
    assert meaning and test and comparison
    proof = trial.proof
    facts = [
        meaning.sources[fact].latex for fact in (proof.used if proof else comparison.used) if fact in meaning.sources
    ]
    facts += [claim.step.equation.latex] if claim.step.equation else []
    facts += [premise.latex for premise in meaning.held]
    assumptions = tuple(dict.fromkeys([*facts, *(trial.given.used if trial.given else ())]))
    points = f"{comparison.held} point{'s' * (comparison.held != 1)}"
    reason = (
        "it holds to the digits shown"
        if test.tolerance
        else f"it held at {points}, with a largest error of {comparison.max_error:.1e}"
    )
    judgement = Judgement(
        "proved" if proof else "tested",
        f"by {proof.method}" if proof else reason,
        reading=_reading(trial),
        assumptions=assumptions,
        definitions=tuple(defined.latex for defined in meaning.definitions[:MAX_TYPES]),
    )
    return Finding(judgement, conventions=_conventions(claim, trial, knowledge), types=_types(trial))


def _conventions(claim: Claim, trial: Trial, knowledge: Knowledge) -> tuple[tuple[str, bool], ...]:
    """Those that it would fail with, or without. A chain rule is written in whichever layout makes it fit."""
    found = []
    is_chain_rule = all(faults.has_fraction_derivative(node) for node in claim.nodes[:2])
    for choice in CONVENTIONS:
        is_taken = choice in trial.attempt.choices
        if is_chain_rule and choice.advice == CONVENTIONS[0].advice:
            continue
        if not is_taken and choice in trial.attempt.offered and choice is not LOG_BASE_10 and trial.given is None:
            other = read_claim(claim, knowledge, trial.attempt.choices | {choice}).outcome
            tests = tests_of(claim, other.terms, other, None) if isinstance(other, Meaning) else iter(())
            if not any(sample(claim, test, quick=True)[0].status != "fails" for test in tests):
                found.append((choice.description, False))
        found += [(choice.description, True)] * is_taken
    return tuple(found)


def _failed(failure: Failure) -> Finding:
    claim, step = failure.claim, failure.step
    plain = _as_no_claim(step, _why_it_is_assumed(step))
    found, doubt = signals.gather(failure)
    if not found:
        return Finding(_open_derivative(failure) or plain)
    is_weighty = signals.score(found) >= signals.SUSPECT
    gate = next(filter(None, (rule(failure) for rule in GATES)), None) if is_weighty else None
    is_definition = step.otherwise != "assumption"
    if gate and (sure := made_sure(claim, failure.trial)).status == "holds":
        return _confirmed(claim, sure, failure.knowledge)
    if gate or not is_weighty:
        is_named = not gate and found[-1] in signals.NAMING_A_CONDITION
        condition = failure.condition.latex if is_named and failure.condition else None
        judgement = (
            plain if is_definition else Judgement("unchecked", gate or doubt or NOT_IMPLIED, condition=condition)
        )
        return Finding(judgement, signals=() if gate else found)
    trial = made_sure(claim, failure.as_meant)
    if trial.status == "undecided" and failure.slip and trial.general and trial.general.status == "fails":
        trial = made_sure(claim, trial.general)  # the premises are too costly at high precision
    if trial.status == "holds":
        return _confirmed(claim, trial, failure.knowledge)
    if trial.test is None or trial.comparison is None or trial.comparison.counterexample is None:
        return Finding(plain if is_definition else Judgement("unchecked", trial.reason))
    example = wording.counterexample(step, trial.comparison.counterexample, trial.test.complaint)
    used = trial.given.used if trial.given else ()
    if condition_ := failure.condition:
        reason = f"it holds if {to_unicode(condition_.latex)}"
        alarm = Judgement("conditional", reason, example, condition=condition_.latex, assumptions=used)
    else:
        reason = (
            "this does not follow from the premises"
            if trial.given and trial.given.is_abstract
            else "this step does not hold"
            if step.is_later
            else "this does not hold"
        )
        alarm = Judgement(
            "wrong", reason, example, failure.miss.as_mend(step) if failure.miss else None, None, _reading(trial), used
        )
    return Finding(Judgement("unchecked", doubt or NOT_IMPLIED), alarm, found)


def _why_it_is_assumed(step: Step) -> str:
    """A sign or a range needs no reason."""
    if step.relation == "=":
        return "" if is_bare(step.right.node) else NOT_AN_IDENTITY
    is_shown = step.formula.display or step.is_later
    return NOT_IN_GENERAL if is_shown and not is_property(step.left.node, step.relation, step.right.node) else ""


def _open_derivative(failure: Failure) -> Judgement | None:
    """A derivative through a name with no formula is a claim that cannot be decided; `dx/dt = -x` is an assumption."""
    left = failure.meaning.terms[0]
    if left.op != "diff" or not failure.has(Trait.NO_FORMULA) or not failure.symbols[1]:
        return None
    found = failure.meaning.context.lookup(left.args[0])
    is_claim = left.args[0].op not in ("sym", "entry") or (found is not None and not found[0].opaque)
    return Judgement("unchecked", doubts.has_a_name_with_no_formula(failure) or "") if is_claim else None


def _unreadable_slip(claim: Claim, trial: Trial, knowledge: Knowledge) -> Finding | None:
    """It cannot be read, and one edit makes an identity of it: an index out of step with its dots, a lost transpose."""
    step, error = claim.step, trial.attempt.outcome
    if step.role == "relation" and step.formula.display and (miss := find_namesake(claim, knowledge)):
        name = step.formula.latex[slice(*miss.edit.span)]
        return _slip(step, trial, DeriveError(f"nothing that this step starts from has {name}", miss.edit.span), miss)
    if not isinstance(error, DeriveError) or step.role != "relation" or step.relation != "=":
        return None
    if isinstance(error, PatternError):
        kinds, message = {"index", "sign"}, "the terms around these dots do not fit the other side"
    elif (
        error.message == GUESSED
        and step.size >= SHORT
        and any(node.text in (*TRANSPOSE, r"\otimes") for side in claim.nodes for node in side.walk())
    ):
        kinds, message = {"transpose"}, "no shapes of these names fit this formula"
    else:
        return None
    miss = find_miss(claim, trial, knowledge, Search(frozenset(kinds), work=3000))
    if miss is None or miss.repeats or (miss.edit.kind == "transpose" and len(miss.mended) <= len(miss.side.latex)):
        return None
    if any(node.text == "0" and node.span == miss.edit.span for node in miss.side.node.walk()):
        return None  # the author may count from 0
    return _slip(step, trial, DeriveError(message, error.span), miss)


def _slip(step: Step, trial: Trial, error: DeriveError, miss: Miss) -> Finding:
    return Finding(Judgement("unchecked", trial.reason), _fault(step, error, miss), ("is_near_miss", *_disowned(step)))


def _disowned(step: Step) -> tuple[str, ...]:
    return ("prose_disowns_it",) * bool(cues.find("disowning", cues.lead_in(step.formula)))


def _misfit(claim: Claim, trial: Trial, knowledge: Knowledge) -> Finding:
    step, error = claim.step, trial.attempt.outcome
    assert isinstance(error, DeriveError)
    message, is_between_sides = wording.in_unicode(error.message), error.span is None
    if trial.excuse:
        return Finding(Judgement("unchecked", f"it holds only with {trial.excuse.description}; {trial.excuse.advice}"))
    if any(map(faults.is_loosely_shaped, claim.nodes)):
        return Finding(Judgement("unchecked", f"{message}, in the layout that derive took"))
    if is_between_sides and (step.role != "relation" or step.relation == r"\ne"):
        return Finding(_as_no_claim(step))
    miss = find_miss(claim, trial, knowledge, Search(MENDING_SHAPES, work=3000))
    is_afar = bool(trial.attempt.traits & (AFAR | {Trait.UNKNOWN_FUNCTION} if is_between_sides else AFAR))
    if (
        miss is None
        and is_afar
        and trial.others
        and (found := _failed(Failure(claim, trial.others[0], knowledge))).alarm
    ):
        return found
    plain = Judgement("unchecked", f"{message}; if a name has a new meaning here, declare it again")
    return Finding(plain, _fault(step, error, miss), of_a_misfit(step, trial.attempt, miss))
