"""The engine's work on a document: a verdict for each claim, a derivation for each hole, an exhibit for each hint."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from derive.calculus.derivation import Derivation
from derive.calculus.solving.solution import Solution
from derive.checking.result import Question, Result
from derive.checking.session import Session
from derive.core.term import Term
from derive.documents.assembly import Page
from derive.documents.formats.markdown import scan_markdown
from derive.documents.model import Formula
from derive.errors import DeriveError, Span
from derive.notation.latex.printer import where_latex
from derive.reporting.exhibits import Figure, Table
from derive.reporting.figures.earlier import Earlier
from derive.reporting.sources import Source
from derive.symbolic.explicit.comparison import Agreement, MismatchError, compare_with_sympy
from derive.syntax.lexer import tokenize
from derive.syntax.symbols import SPACES

# A handout has no marks and no appendix. Nor has the student's version, whose holes are left open.
Version = Literal["full", "handout", "student"]
Equalities = frozenset[tuple[Term, Term]]


@dataclass(frozen=True, slots=True)
class Answer:
    question: Question
    derivation: Derivation
    agreement: Agreement | None = None  # with SymPy's own derivation, if there is a derivative in it


@dataclass(frozen=True, slots=True)
class Solved:
    formula: Formula
    results: tuple[Result, ...]
    answers: tuple[Answer, ...] = ()
    obstacles: tuple[str, ...] = ()  # why a hole is still open
    brief: bool = False  # results without their steps
    # What its derivations need said, and the document has not said yet:
    notes: tuple[str, ...] = ()
    where: tuple[str, ...] = ()  # definitions, as LaTeX
    just_shown: Equalities = frozenset()  # by the hole before, so that they need not lead up to this one too
    is_exercise: bool = False  # its hole is left for the reader


@dataclass(frozen=True, slots=True)
class ChecksSoFar:
    """The place of a `table checks` hint."""

    answers: tuple[Answer, ...]


@dataclass(frozen=True, slots=True)
class Refused:
    """A hint that could not be followed."""

    reason: str


@dataclass(frozen=True, slots=True)
class Spot:
    """A formula or a hint, and what came of it. `content` is None for what only defines macros."""

    cell: int | None
    span: Span
    content: Solved | Figure | Table | ChecksSoFar | Refused | None


@dataclass(slots=True)
class Work:
    source: Source
    version: Version
    spots: list[Spot] = field(default_factory=list)  # in reading order
    results: list[Result] = field(default_factory=list)
    open_holes: list[str] = field(default_factory=list)  # each message names its place
    errors: list[str] = field(default_factory=list)


class _Hint(NamedTuple):
    cell: int | None
    span: Span
    text: str
    place: str


def work_out(source: Source, version: Version = "full") -> Work:
    return _Worker(source, version).run()


def place_of(formula: Formula) -> str:
    cell = "" if formula.cell is None else f":cell {formula.cell}"
    return "{}{}:{}:{}".format(formula.path, cell, *formula.position(0))


def _by_sympy(derivation: Derivation, question: Question, place: str) -> Agreement | None:
    """Of an optimum or an equation, it is the gradient on the way that is compared."""
    if isinstance(derivation, Solution):
        step = next((step for step in derivation.steps if step.rule == "differentiate"), None)
        if step is None:
            return None
        context = replace(derivation.context, facts=question.context.facts)  # with those about the variable
        derivation = replace(derivation, subject=step.left, result=step.right, context=context)
    if not any(node.op == "diff" for own in derivation.context.formulas(derivation.subject) for node in own.walk()):
        return None
    try:
        return compare_with_sympy(derivation, question.updated)
    except MismatchError as error:
        raise MismatchError(f"{place}: no report is written: {error.message}") from None


def _count_holes(latex: str) -> int:
    if "?" not in latex:
        return 0
    marks = [token.text for token in tokenize(latex) if token.text not in ("{", "}", "&", *SPACES)]
    return sum(pair in (("=", "?"), (r"\approx", "?")) for pair in pairwise(marks))


def _order(cell: int | None, span: Span) -> tuple[int, int]:
    return cell or 0, span[0]


class _Worker:
    def __init__(self, source: Source, version: Version) -> None:
        self.work = Work(source, version, errors=list(source.document.errors))
        self.session = Session()
        self.answers: list[Answer] = []
        self.earlier = Earlier()
        self.told: dict[object, str] = {}  # each note, and the definition of each new name
        self.shown: Equalities = frozenset()
        self.brief = False
        self.hints: deque[_Hint] = deque()
        if not source.is_latex:
            self._scan(source)

    def _scan(self, source: Source) -> None:
        formulas = {(formula.cell, formula.span) for formula in source.document.formulas}
        for sheet in source.sheets:
            page = Page(sheet.text, source.document.path, sheet.cell)
            for mark in scan_markdown(sheet.text):
                span = mark.start, mark.end
                if mark.kind == "hint":
                    self.hints.append(_Hint(sheet.cell, span, mark.body.text, page.place(mark.start)))
                elif mark.kind in ("inline", "display", "definition") and (sheet.cell, span) not in formulas:
                    self.work.spots.append(Spot(sheet.cell, span, None))

    def run(self) -> Work:
        formulas = self.work.source.document.formulas
        outcomes = self.session.read_document(self.work.source.document)
        for formula in formulas:
            # The checker reads lazily, so a hint sees the scope as it is at the hint's own place.
            while self.hints and _order(*self.hints[0][:2]) < _order(formula.cell, formula.span):
                self._follow(self.hints.popleft())
            _, outcome = next(outcomes)
            self.earlier.formulas.append(formula)
            self.work.results += outcome.results
            self.work.spots.append(
                Spot(formula.cell, formula.span, self._solve(formula, outcome.results, outcome.holes))
            )
        while self.hints:
            self._follow(self.hints.popleft())
        self.work.spots.sort(key=lambda spot: _order(spot.cell, spot.span))
        return self.work

    def _solve(self, formula: Formula, results: tuple[Result, ...], holes: tuple[Question, ...]) -> Solved:
        if "wrong" in formula.directives:  # it fails nothing, but a reader must still see that it is false
            results = tuple(replace(one, verdict="wrong", reason="") if one.waived else one for one in results)
        asked = _count_holes(formula.latex)
        if not asked or formula.hidden or "skip" in formula.directives:
            return Solved(formula, results)
        if self.work.version == "student":
            return Solved(formula, results, is_exercise=True)
        answers, obstacles = [], []
        for question in holes:
            mark = formula.latex.rfind("?", *question.span)
            if mark < 0:  # an expression that stands alone asks for nothing here
                continue
            question = replace(question, span=(mark, mark + 1))
            asked -= 1
            try:
                derivation = self.earlier.derivations.answer(question)
            except DeriveError as error:
                obstacles.append(error.message)
            else:
                answers.append(Answer(question, derivation, _by_sympy(derivation, question, place_of(formula))))
        if asked > 0:
            reasons = (result.reason for result in results if result.verdict in ("unchecked", "wrong"))
            reason = next(reasons, "what stands before `= ?` could not be read")
            obstacles.append(reason.removeprefix("this hole cannot be filled: "))
        self.work.open_holes += [f"{place_of(formula)}: the hole is not filled: {why}" for why in obstacles]
        self.answers += answers
        brief, self.brief = self.brief or self._follows_a_result_hint(formula), False
        derivations = [answer.derivation for answer in answers]
        notes = self._untold((note, note) for found in derivations for note in found.notes)
        where = self._untold(
            (line.partition(" = ")[0], line) for found in derivations for line in where_latex(found.where)
        )
        shown = self.shown
        steps = (step for found in derivations for step in found.steps if formula.display and not brief)
        self.shown = frozenset((step.left, step.right) for step in steps)
        return Solved(formula, results, tuple(answers), tuple(obstacles), brief, notes, where, shown)

    def _follows_a_result_hint(self, formula: Formula) -> bool:
        """In LaTeX, where it is a comment just before the formula."""
        text = self.work.source.document.texts.get((formula.path, None), "") if self.work.source.is_latex else ""
        return bool(re.search(r"%\s*derive:\s*result\s*\Z", text[max(formula.span[0] - 200, 0) : formula.span[0]]))

    def _untold(self, news: Iterable[tuple[object, str]]) -> tuple[str, ...]:
        """Of what there is to say about each subject, that which was not the last thing said about it."""
        untold = {subject: words for subject, words in news if self.told.get(subject) != words}
        self.told |= untold
        return tuple(untold.values())

    def _follow(self, hint: _Hint) -> None:
        words = hint.text.lower().split()
        content: Figure | Table | ChecksSoFar | Refused
        if words[:1] == ["result"]:
            self.brief = True
            return
        if words[:1] not in (["plot"], ["table"]):
            return
        if words == ["table", "checks"] and self.work.version != "full":
            self.work.spots.append(Spot(hint.cell, hint.span, None))
            return
        try:
            content = self._exhibit(hint.text, words)
        except DeriveError as error:
            self.work.errors.append(f"{hint.place}: {error.message}")
            content = Refused(error.message)
        self.work.spots.append(Spot(hint.cell, hint.span, content))

    def _exhibit(self, text: str, words: list[str]) -> Figure | Table | ChecksSoFar:
        if words == ["table", "checks"]:
            if not self.answers:
                raise DeriveError("`table checks` lists the holes before it, and none has been filled; move it down")
            return ChecksSoFar(tuple(self.answers))
        from derive.reporting.figures.hints import exhibit

        return exhibit(text, self.session.scope, self.earlier)
