"""From findings to results, in the order of the document: what the steps before one add to its verdict."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from derive.checking.belief import signals
from derive.checking.findings import Finding, Judgement
from derive.checking.result import Fix, Result, Source
from derive.documents.model import Formula
from derive.meaning.choices import CONVENTIONS, LOG_BASE_2, LOG_BASES, TRANSPOSED_JACOBIAN, Choice
from derive.meaning.knowledge.heads import is_numeric
from derive.meaning.outline.steps import Step

PASSING = ("proved", "tested")
NEIGHBOURS, MOST = 4, 3
MANY = 20  # statements, among which one that matters is easily missed
DOUBTED = 0.25  # a belief above which nothing may rest on a step
# A formula shows these by itself, so what was understood around it does not matter.
SELF_EVIDENT = ("has_a_stray_index", "is_a_slip_of_the_pen", "departs_from_a_standard")
_CHOICES = {choice.description: choice for choice in CONVENTIONS}
_STATED = {LOG_BASE_2.description: ("log", "2"), TRANSPOSED_JACOBIAN.description: ("layout", "denominator")}
_NAMES = {"log": "base", "layout": "layout of derivatives"}
_BASES = [choice.description for choice in LOG_BASES]


@dataclass
class Ledger:
    settled: dict[str, bool] = field(default_factory=dict)  # the conventions that the file has shown
    false: dict[str, int] = field(default_factory=dict)  # the lines of those that are mistakes, or may be
    wrong: frozenset[str] = frozenset()  # those of them that raised an alarm
    recent: deque[bool] = field(default_factory=lambda: deque(maxlen=NEIGHBOURS))  # whether each was confirmed
    section: int = 0
    is_settled_here: bool = False  # a layout was, in this section
    count: int = 0  # of the results so far
    chain: int = -1
    has_failed: bool = False  # since the chain last came right
    is_worked: bool = False

    def copy(self) -> "Ledger":
        return replace(self, settled=dict(self.settled), false=dict(self.false), recent=self.recent.copy())

    @property
    def conventions(self) -> frozenset[Choice]:
        """The layout of derivatives, which a hole is filled in."""
        return frozenset(_CHOICES[name] for name, is_taken in self.settled.items() if is_taken) - LOG_BASES

    def enter(self, formula: Formula, steps: Sequence[Step], findings: Sequence[Finding]) -> list[Result]:
        if "reset" in formula.directives:
            self.settled.clear()
        if formula.section != self.section:
            self.section, self.is_settled_here = formula.section, False
            self.recent.clear()
        results = filter(None, map(self._enter, steps, findings))
        return _hinted(formula, sorted(results, key=lambda result: result.span))

    def _enter(self, step: Step, finding: Finding) -> Result | None:
        if step.chain != self.chain or not step.is_later:
            self.chain, self.has_failed, self.is_worked = step.chain, False, step.is_later
        judgement = finding.judgement
        if finding.alarm and judgement and judgement.verdict in PASSING:
            if self.wrong.isdisjoint((*judgement.definitions, *judgement.assumptions)):
                finding = replace(finding, alarm=None, signals=())
        found = finding.signals
        if found and found[0] not in SELF_EVIDENT:
            found += ("something_near_was_not_understood",) * (not all(self.recent))
            is_a_calculation = "has_only_numbers" in found and "is_displayed" in found
            found += ("nothing_near_was_understood",) * (self.recent.count(False) >= MOST and not is_a_calculation)
            stands_alone = step.is_required or not {"has_only_numbers", "works_out_given_values"}.isdisjoint(found)
            found += ("much_was_said_before_it",) * (self.count > MANY and not stands_alone)
        found += ("follows_a_failed_step",) * (bool(found) and self.has_failed and not step.is_required)
        if finding.alarm:
            if signals.score(found) >= signals.ALARM:
                judgement = finding.alarm
            elif self.has_failed:
                judgement = Judgement("unchecked", "it follows a step that failed")
        if judgement is None:
            return None
        judgement = self._with_context(step, judgement, finding)
        is_suspect = finding.alarm is not None and signals.SUSPECT <= signals.score(found) < signals.ALARM
        if is_suspect and finding.alarm:
            reason = judgement.reason if judgement.verdict == "unchecked" and judgement.reason else finding.alarm.reason
            judgement = replace(finding.alarm, verdict="unchecked", reason=reason)
        result = replace(self._result(step, judgement), types=finding.types)
        if found:
            result = replace(result, suspect=is_suspect, belief=round(signals.belief(found), 3), signals=found)
        self._note(step, result)
        return result

    def _with_context(self, step: Step, judgement: Judgement, finding: Finding) -> Judgement:
        if (
            judgement.verdict == "assumed"
            and step.role == "relation"
            and self.is_worked
            and not is_numeric(step.right.node)
        ):
            return Judgement(
                "unchecked", "this step does not follow from the formulas alone; state what it uses in a hint"
            )
        if judgement.verdict not in PASSING:
            return judgement
        used = (*judgement.assumptions, *judgement.definitions)
        if line := next((self.false[latex] for latex in used if latex in self.false), None):
            return Judgement(
                "unchecked", f"it follows from line {line}, which is in doubt", assumptions=judgement.assumptions
            )
        for name, is_taken in finding.conventions:
            what, how = _STATED.get(name, ("", ""))
            if (said := step.knowledge.setting(what)) and (said == how) != is_taken:
                return Judgement("unchecked", f"it holds only with another {_NAMES[what]} than the text has named")
            if self._clashes(name, is_taken):
                return self._against_convention(step, _CHOICES[name], is_taken)
        for name, is_taken in finding.conventions:
            self.settled.update(dict.fromkeys(_BASES, False) if name in _BASES else {})
            self.settled[name] = is_taken
            self.is_settled_here |= name not in _BASES
        return judgement

    def _clashes(self, name: str, is_taken: bool) -> bool:
        if name in _BASES and not is_taken:
            return any(self.settled.get(base) for base in _BASES)
        return self.settled.get(name, is_taken) != is_taken

    def _against_convention(self, step: Step, choice: Choice, is_taken: bool) -> Judgement:
        if choice not in LOG_BASES:
            reason = "it holds only in another layout of derivatives than the one that this file has used"
            is_a_slip = self.is_settled_here and not step.knowledge.has_said("layout")
            return Judgement("wrong" if is_a_slip or step.is_required else "unchecked", reason)
        base = choice.description if is_taken else "the natural log"
        return Judgement("unchecked", f"it holds only with {base}, and this file has used another; {choice.advice}")

    def _note(self, step: Step, result: Result) -> None:
        is_alarm = result.verdict in ("wrong", "conditional")
        if is_alarm or (result.suspect and result.belief > DOUBTED) or self.has_failed:
            said = [f"{side.latex} {step.relation} {step.right.latex}" for side in (step.left, *step.earlier)]
            said = said if is_alarm or result.suspect else said[-1:] * bool(step.earlier)  # what its chain comes to
            self.false.update(dict.fromkeys(said, result.line))
            self.wrong = self.wrong.union(said if is_alarm else ())
        if (not is_alarm or step.error) and (result.verdict not in ("defined", "assumed") or result.doubtful):
            self.recent.append(result.verdict in PASSING)
        self.count += 1
        self.has_failed |= is_alarm
        self.is_worked |= result.verdict != "assumed" or step.role != "relation"

    def _result(self, step: Step, judgement: Judgement) -> Result:
        side = step.left if judgement.on_left else step.right
        formula, span, fix = side.formula, judgement.span or side.node.span, None
        if mend := judgement.mend:
            place = (step.left if mend.on_left else step.right).formula.position(mend.span[0])
            fix = Fix(mend.message, mend.latex, mend.replacement, mend.span, *place)
        start, end = formula.position(span[0]), formula.position(max(span[0], span[1] - 1))
        used = (*judgement.assumptions, *judgement.definitions)
        return Result(
            formula.path,
            *start,
            end[0],
            end[1] + 1,
            step.latex,
            judgement.verdict,
            judgement.reason,
            judgement.counterexample,
            fix,
            judgement.condition,
            judgement.reading,
            judgement.assumptions,
            formula.cell,
            span,
            required=step.is_required,
            doubtful=judgement.doubtful,
            display=formula.display,
            premises=tuple(self._source(latex, step, start[0]) for latex in used),
        )

    def _source(self, latex: str, step: Step, line: int) -> Source:
        known = step.knowledge.place_of(latex)
        return Source(latex, *known) if known else Source(latex, step.formula.path, line)


def _hinted(formula: Formula, results: list[Result]) -> list[Result]:
    if "wrong" not in formula.directives:
        return results
    if any(result.verdict in ("wrong", "conditional") for result in results):
        reason = "false, as its hint says"
        return [
            replace(one, verdict="unchecked", reason=reason, waived=True) if one.fails() else one for one in results
        ]
    if results and all(result.verdict in PASSING for result in results):
        return [
            *results[:-1],
            replace(results[-1], verdict="wrong", reason="its hint says that it is wrong, but it holds"),
        ]
    return results
