"""The record of one verdict, from which every output format is rendered."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from derive.errors import Span

if TYPE_CHECKING:  # a file with no formulas needs no terms
    from derive.core.context import Context
    from derive.core.term import Term

Verdict = Literal["proved", "tested", "wrong", "conditional", "unchecked", "defined", "assumed"]
VERDICTS: tuple[Verdict, ...] = ("proved", "tested", "wrong", "conditional", "unchecked", "defined", "assumed")


@dataclass(frozen=True, slots=True)
class Fix:
    """One small edit that makes a step hold: put `replacement` at `span` of the formula's LaTeX."""

    message: str  # 'with "-" here it holds'
    latex: str  # the whole side, as mended
    replacement: str
    span: Span
    line: int
    column: int


@dataclass(frozen=True, slots=True)
class Source:
    """A premise that a verdict rests on, and where it was stated."""

    latex: str
    path: str
    line: int


@dataclass(frozen=True, slots=True)
class Result:
    """The verdict on one step of one relation. Lines and columns count from 1."""

    path: str
    line: int  # where the step's right side begins, or the notation fault is
    column: int
    end_line: int
    end_column: int
    latex: str  # the step: its left side, relation and right side
    verdict: Verdict
    reason: str = ""
    counterexample: str | None = None  # 'at α = 1, w = 1 the left side gives 0.5, and the right side 1.5'
    fix: Fix | None = None
    condition: str | None = None  # LaTeX: '\delta \le 1'
    reading: str | None = None  # named where it mattered
    assumptions: tuple[str, ...] = ()  # LaTeX of those that the verdict needed
    cell: int | None = None
    span: Span = (0, 0)  # of the right side, in the formula's LaTeX
    required: bool = False  # given with -e or marked `claim`, so it fails when unchecked
    doubtful: bool = False  # an assumed equation that may be a false identity
    waived: bool = False  # marked `skip`, or marked `wrong` and indeed false; never fails, and is no claim
    suspect: bool = False  # false, and it may be a mistake, but that is not likely enough for an alarm
    belief: float = 0.0  # of a false step: how likely it is to be a mistake, from 0 to 1
    signals: tuple[str, ...] = ()  # that the belief comes from
    display: bool = True
    premises: tuple[Source, ...] = ()  # the assumptions, and the definitions that it used
    types: tuple[tuple[str, str], ...] = ()  # each name, as LaTeX, with what it was read as

    def fails(self, strict: bool = False) -> bool:
        if self.waived:
            return False
        if self.verdict == "unchecked":
            return strict or self.required
        return self.verdict in ("wrong", "conditional") or (strict and self.doubtful)


@dataclass(frozen=True, slots=True)
class Question:
    """An expression to work out: the left of `= ?`, or one that stands alone."""

    term: "Term"
    context: "Context"
    latex: str  # as the user typed it; for an update rule, its right side
    span: Span  # of the `?`, or of the expression that stands alone
    updated: "Term | None" = None  # the name on the left of an update rule
    unknown: "Term | None" = None  # the name to solve for, where `term` is an equation
    relation: str = "="  # `\approx` asks for a Taylor expansion
    order: int | None = None  # of that expansion, where a remainder such as `+ O(h^3)` gives it
    remarks: tuple[str, ...] = ()  # the meaning that was taken, wherever two are common


@dataclass(frozen=True, slots=True)
class Outcome:
    """All that one formula gave. A hole that cannot be read is an `unchecked` or `wrong` result instead."""

    results: tuple[Result, ...] = ()
    holes: tuple[Question, ...] = ()
