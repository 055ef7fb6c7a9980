"""From a trial to a verdict."""

from dataclasses import replace
from typing import Any

from derive.checking import doubts, evidence, prose, wording
from derive.checking.claim import Claim, Side
from derive.checking.failure import SHORT, Failure
from derive.checking.faults import is_loosely_shaped, misplaced_index
from derive.checking.misses import Miss, Search, find_miss
from derive.checking.result import Fix, Result, Verdict
from derive.checking.trial import Trial, keep_layout, made_sure
from derive.checking.unstated import find_condition
from derive.documents.model import Formula
from derive.errors import DeriveError, PatternError, Span
from derive.meaning.choices import Trait
from derive.meaning.forms import TRANSPOSES
from derive.meaning.knowledge import Knowledge
from derive.meaning.names import stems, unscripted
from derive.meaning.reader import GUESSED
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.proof.prove import prove

OTHER_LAYOUT = "it holds only in another layout of derivatives than the one that this file has used"
MENDING_SHAPES = frozenset({"transpose", "order", "factor", "symbol", "index"})


def result_at(formula: Formula, span: Span, latex: str, verdict: Verdict, reason: str = "", **details: Any) -> Result:
    start, end = formula.position(span[0]), formula.position(max(span[0], span[1] - 1))
    return Result(
        formula.path, *start, end[0], end[1] + 1, latex, verdict, reason, cell=formula.cell, span=span, **details
    )


def result_of(claim: Claim, verdict: Verdict, reason: str = "", **details: Any) -> Result:
    right = claim.right
    return result_at(
        right.formula, right.node.span, claim.latex, verdict, reason, required=claim.is_required, **details
    )


def fix_of(miss: Miss | None) -> Fix | None:
    if miss is None:
        return None
    edit = miss.edit
    return Fix(edit.message, miss.mended, edit.replacement, edit.span, *miss.side.formula.position(edit.span[0]))


def fault(side: Side, latex: str, error: DeriveError, miss: Miss | None = None) -> Result:
    span = error.span if error.span and side.node.start <= error.span[0] <= side.node.end else side.node.span
    return result_at(side.formula, span, latex, "wrong", to_unicode_message(error.message), fix=fix_of(miss))


def to_unicode_message(message: str) -> str:
    return " ".join(to_unicode(word) if "^" in word or "_" in word else word for word in message.split(" "))


def _reading(trial: Trial) -> str | None:
    return "; ".join(choice.description for choice in trial.reading) or None


def confirmed(claim: Claim, trial: Trial, knowledge: Knowledge) -> Result:
    meaning, context, comparison = trial.meaning, trial.context, trial.comparison
    assert meaning and context and comparison
    keep_layout(trial, knowledge)
    knowledge.matrices |= meaning.matrices
    proof = None if trial.tolerance else prove(meaning.terms[0], claim.relation, meaning.terms[1], context)
    used = proof.used if proof else comparison.used
    assumptions = tuple(
        dict.fromkeys([*(meaning.sources.get(fact) or to_latex(fact) for fact in used), *trial.examples])
    )
    details = {"assumptions": assumptions, "reading": _reading(trial)}
    if proof:
        return result_of(claim, "proved", f"by {proof.method}", **details)
    if trial.tolerance:
        return result_of(claim, "tested", "it holds to the digits shown", **details)
    points = f"{comparison.held} point{'s' * (comparison.held != 1)}"
    return result_of(
        claim, "tested", f"it held at {points}, with a largest error of {comparison.max_error:.1e}", **details
    )


def judge(claim: Claim, trial: Trial, knowledge: Knowledge, spoken: set[str]) -> Result | None:
    """The verdict on a claim; or None for a false relation that nothing shows was meant to hold.

    `spoken` has the kinds of condition that the prose has named.
    """
    names = {*stems(claim.left.node), *stems(claim.right.node)} if knowledge.foreign else set()
    if foreign := sorted(names & knowledge.foreign):
        reason = f"{foreign[0]} is complex or has more than two axes, which derive does not know"
        return None if claim.is_second_equation else result_of(claim, "unchecked", reason)
    if trial.status == "holds":
        return confirmed(claim, trial, knowledge)
    if trial.status == "misfit":
        return _misfit(claim, trial, knowledge, spoken)
    if broken := _broken_pattern(claim, trial, knowledge) or _lost_transpose(claim, trial, knowledge):
        return broken
    if trial.status == "undecided" or trial.general is None or trial.comparison is None:
        is_layout = trial.excuse is not None and trial.excuse.file_wide
        return result_of(claim, "unchecked", OTHER_LAYOUT if is_layout else trial.reason)
    for side in (claim.right, claim.left)[: 2 - claim.is_later]:
        if (error := misplaced_index(side.node, knowledge)) and made_sure(claim, trial).status == "fails":
            return fault(side, claim.latex, error)
    failure = Failure(claim, trial, trial.general, trial.comparison, knowledge)
    if not any(rule(failure) for rule in evidence.EVIDENCE):
        is_open = doubts.differentiates_through_a_name_with_no_formula(failure)
        return result_of(claim, "unchecked", doubts.rests_on_a_name_with_no_formula(failure) or "") if is_open else None
    rules = doubts.DOUBTS_OF_READING + (() if claim.is_required else doubts.DOUBTS_OF_INTENT)
    if doubt := next(filter(None, (rule(failure) for rule in rules)), None):
        return result_of(claim, "unchecked", doubt)
    trial = made_sure(claim, failure.as_meant)
    if trial.status == "undecided" and failure.slip and trial.general and trial.context is not trial.general.context:
        # The section's equations are too costly to meet at high precision, and the mended claim may not need them.
        trial = made_sure(claim, replace(failure.as_meant, meaning=trial.general, context=trial.general.context))
    if trial.comparison is None or trial.comparison.counterexample is None:
        return judge(claim, trial, knowledge, spoken)
    example = wording.counterexample(claim, trial.comparison.counterexample)
    condition = find_condition(claim, trial)
    if condition and not (condition.kind in ("label", "simplex") and condition.kind not in spoken and failure.is_slip):
        shown = to_unicode(condition.latex)
        is_mended_better = condition.kind in ("range", "positive") and failure.slip_kind not in (None, "absolute")
        if not claim.is_required and (condition.is_customary or (condition.kind in spoken and not is_mended_better)):
            return result_of(
                claim,
                "unchecked",
                f"it holds if {shown}, which no formula states; add that in a hint",
                condition=condition.latex,
            )
        return result_of(
            claim, "conditional", f"it holds if {shown}", counterexample=example, condition=condition.latex
        )
    reason = "this step does not hold" if claim.is_later else "this does not hold"
    return result_of(claim, "wrong", reason, counterexample=example, fix=fix_of(failure.miss), reading=_reading(trial))


def _broken_pattern(claim: Claim, trial: Trial, knowledge: Knowledge) -> Result | None:
    """An index or a sign out of step, as in `x_1, x_3, ..., x_n`, where the claim holds with that mended."""
    error = trial.attempt.outcome
    if not isinstance(error, PatternError) or claim.is_second_equation or not claim.is_equation:
        return None
    miss = find_miss(claim, trial, knowledge, Search(frozenset({"index", "sign"}), work=3000))
    if miss is None:
        return None
    if any(node.text == "0" and node.span == miss.edit.span for node in miss.side.node.walk()):
        return None  # the author may count from 0
    message = "the terms around these dots do not fit the other side"
    return fault(miss.side, claim.latex, PatternError(message, error.span), miss)


def _lost_transpose(claim: Claim, trial: Trial, knowledge: Knowledge) -> Result | None:
    """No shapes fit the undeclared names, and one transpose makes an identity of it."""
    if trial.status != "undecided" or trial.reason != GUESSED or not claim.is_equation:
        return None
    nodes = (node for side in (claim.left, claim.right) for node in side.node.walk())
    if claim.size < SHORT or not any(unscripted(node)[2].text in TRANSPOSES for node in nodes):
        return None  # some authors write `w x` for an inner product throughout
    miss = find_miss(claim, trial, knowledge, Search(frozenset({"transpose"}), work=3000))
    is_added = miss is not None and len(miss.mended) > len(miss.side.latex)
    if miss is None or not is_added or miss.repeats or prose.DISOWNING.search(prose.lead_in(claim.right.formula)):
        return None
    return fault(miss.side, claim.latex, DeriveError("no shapes of these names fit this formula"), miss)


def _misfit(claim: Claim, trial: Trial, knowledge: Knowledge, spoken: set[str]) -> Result | None:
    error = trial.attempt.outcome
    assert isinstance(error, DeriveError)
    message, formula = to_unicode_message(error.message), claim.right.formula
    if (trial.excuse and trial.excuse.file_wide) or any(
        is_loosely_shaped(side.node) for side in (claim.left, claim.right)
    ):
        return result_of(claim, "unchecked", f"{message}, in the layout that derive took")
    if not claim.is_required and prose.DISOWNING.search(f"{prose.lead_in(formula)} {prose.next_sentence(formula)}"):
        return result_of(claim, "unchecked", f"{message}; the text seems to say so itself")
    is_between_sides = error.span is None
    if is_between_sides and claim.is_second_equation:
        return None
    miss = find_miss(claim, trial, knowledge, Search(MENDING_SHAPES, work=3000))
    unsure = {Trait.OLD_DECLARATION, Trait.OLD_DEFINITION, Trait.FOREIGN_WORD, Trait.MOMENT}
    is_doubtful = trial.attempt.traits & (unsure | {Trait.UNKNOWN_FUNCTION} if is_between_sides else unsure)
    if miss is None and is_doubtful and trial.others and (found := judge(claim, trial.others[0], knowledge, spoken)):
        return found
    if miss is None and (is_doubtful or (is_between_sides and not claim.is_equation)):
        return result_of(claim, "unchecked", f"{message}; if a name has a new meaning here, declare it again")
    on_left = (
        error.span is not None and claim.left.node.start <= error.span[0] < claim.left.node.end and not claim.is_later
    )
    result = fault(claim.left if on_left else claim.right, claim.latex, error, miss)
    return replace(result, required=claim.is_required)
