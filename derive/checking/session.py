"""Formulas read one after another into a scope, each relation with its verdict."""

import re
from collections.abc import Callable, Iterator, Sequence

from derive.checking.check import check
from derive.checking.findings import Finding
from derive.checking.holes import question
from derive.checking.ledger import Ledger
from derive.checking.result import Outcome, Question, Result
from derive.checking.theorems import by_its_proof, proofs_in
from derive.checking.waivers import waived
from derive.documents.model import Anchor, Document, Formula
from derive.meaning.outline.document import Outliner
from derive.meaning.outline.steps import Step
from derive.meaning.scope import Scope

Checker = Callable[[Step], Finding]


class Session:
    def __init__(self) -> None:
        self._outliner, self._ledger = Outliner(), Ledger()
        self.proofs: dict[int, list[Step]] = {}  # of the document that was last outlined

    @property
    def scope(self) -> Scope:
        return self._outliner.scope

    def copy(self) -> "Session":
        other = Session()
        other._outliner, other._ledger = self._outliner.copy(), self._ledger.copy()
        return other

    def read(self, formula: Formula, as_claim: bool = False) -> Outcome:
        return self._answer(formula, self._outliner.read([formula], 0, as_claim))

    def read_document(self, document: Document) -> Iterator[tuple[Formula, Outcome]]:
        """`scope` is current after each formula."""
        formulas = document.formulas
        outline = self._outliner.copy().read_all(formulas)
        self.proofs = proofs_in(outline)
        for position, steps in enumerate(outline):
            self._outliner.read(formulas, position)
            yield formulas[position], self._answer(formulas[position], steps)

    def outline(self, document: Document) -> list[list[Step]]:
        """The steps of each formula. They may be checked in any order, and must then be settled in this one."""
        outline = self._outliner.read_all(document.formulas)
        self.proofs = proofs_in(outline)
        return outline

    def _answer(self, formula: Formula, steps: Sequence[Step]) -> Outcome:
        outcome = self.settle(formula, steps)
        return Outcome(tuple(waived(formula, outcome.results)), outcome.holes)

    def settle(self, formula: Formula, steps: Sequence[Step], checker: Checker = check) -> Outcome:
        """`skip` hints are left for the caller to apply."""
        found = [question(step, self.scope) if step.role == "hole" else checker(step) for step in steps]
        findings = [Finding(None) if isinstance(one, Question) else one for one in found]
        if formula.block and (proof := self.proofs.get(formula.block.number)):
            findings = [by_its_proof(one, proof, checker) if one.needs_its_proof else one for one in findings]
        results = self._ledger.enter(formula, steps, findings)
        self.scope.conventions = self._ledger.conventions
        return Outcome(tuple(results), tuple(one for one in found if isinstance(one, Question)))


def check_document(document: Document, checker: Checker = check) -> list[Result]:
    session = Session()
    outline = zip(document.formulas, session.outline(document), strict=True)
    return [
        result
        for formula, steps in outline
        for result in waived(formula, session.settle(formula, steps, checker).results)
    ]


def check_claim(latex: str, let: Sequence[str] = ()) -> list[Result]:
    session = Session()
    for statement in let:
        session.scope.let(statement)
    starts = [0, *(found.end() for found in re.finditer("\n", latex))]
    anchors = tuple(Anchor(offset, line, 1) for line, offset in enumerate(starts, 1))
    return list(session.read(Formula(latex, anchors=anchors), as_claim=True).results)
