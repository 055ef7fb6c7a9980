"""What the Python API returns. Each prints as Unicode in a terminal, and is typeset in Jupyter."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

from derive.calculus.derivation import Check, Derivation
from derive.checking import result
from derive.core.term import Term
from derive.errors import DeriveError
from derive.notation.latex.printer import equation_latex, to_latex, where_latex
from derive.render.findings import Tally, advice

if TYPE_CHECKING:
    from sympy import Expr

    from derive.calculus.request import Answer

MAX_TYPESET_RESULTS = 50


@dataclass(frozen=True)
class Step:
    """One equation of a derivation, which is true by itself, and the rule that gave it."""

    latex: str
    rule: str

    def _repr_latex_(self) -> str:
        return _display([rf"{_maths(self.latex)} && {_words(self.rule)}"])


@dataclass(frozen=True, repr=False)
class Gradient:
    """A derivative, with the steps that lead to it."""

    answer: Answer
    _symbols: Mapping[Term, Expr] = field(default_factory=dict, compare=False)

    @property
    def derivation(self) -> Derivation:
        return self.answer.derivation

    @property
    def value(self) -> Any:
        """The cost at the point `at`, or None if none was given."""
        return self.answer.value

    @property
    def gradient_value(self) -> Any:
        """The result at the point `at`, as a number or nested lists."""
        return self.answer.gradient_value

    @cached_property
    def expr(self) -> Expr:
        """The result as a SymPy expression. It needs neither `let` nor `where` beside it."""
        from derive.symbolic.conversion import in_callers_terms

        return in_callers_terms(self.derivation.result, self.derivation.context, self._symbols)

    @property
    def latex(self) -> str:
        """The result, in the caller's names and those of `where`."""
        return to_latex(self.derivation.result)

    @property
    def where(self) -> list[str]:
        """The definitions of the new names that `latex` uses, in order."""
        return where_latex(self.derivation.where)

    @property
    def steps(self) -> list[Step]:
        return [Step(equation_latex(step.left, step.right), step.rule) for step in self.derivation.steps]

    @property
    def update(self) -> str | None:
        """A step of gradient descent, collected in the variable; None unless the cost is a scalar."""
        step = self.answer.update
        return None if step is None else equation_latex(self.answer.variable, step, r"\leftarrow")

    @property
    def check(self) -> Check:
        """How the result compared with finite differences: `.max_relative_error` and `.points`."""
        return self.derivation.check

    @property
    def notes(self) -> tuple[str, ...]:
        return self.derivation.notes

    def __repr__(self) -> str:
        from derive.notation.unicode import to_unicode

        result = to_unicode(equation_latex(self.derivation.subject, self.derivation.result))
        return "\n".join([result, *(f"  where {to_unicode(definition)}" for definition in self.where)])

    def _repr_latex_(self) -> str:
        derivation = self.derivation
        lines = [(step.left, step.right, step.rule) for step in derivation.steps]
        if not lines or lines[-1][:2] != (derivation.subject, derivation.result):
            lines.append((derivation.subject, derivation.result, ""))
        named = {left for left, _, _ in lines}
        lines += [(each.target, each.body, "where") for each in derivation.where if each.target not in named]
        return _display(
            f"{'' if place else _maths(to_latex(left))} &= {_maths(to_latex(right))} && {_words(rule)}"
            for left, chain in groupby(lines, key=lambda line: line[0])
            for place, (_, right, rule) in enumerate(chain)
        )


class Result(result.Result):
    """The verdict on one step. See `derive.checking.result.Result` for its fields."""

    __slots__ = ()

    def __repr__(self) -> str:
        from derive.render.messages import in_brief

        return in_brief(self, with_place=not self.path.startswith("<"))

    def _repr_latex_(self) -> str:
        return _display(self._rows())

    def _rows(self) -> list[str]:
        place = "" if self.path.startswith("<") else f"{self.path}:{self.line}: "
        remarks = [remark for remark in (self.reason, *advice(self)) if remark]
        rows = [rf"{_words(place + self.verdict)} \quad & {_maths(self.latex)}"]
        for remark in remarks:
            opening, rest = re.split(r"(?<=^try: )|(?<=^using )|(?<=holds if )|$", remark, maxsplit=1)
            rows.append(f"& {_words(opening)} {_maths(rest) if rest else ''}")
        return rows


class Results(list[Result]):
    """A list of results. As with any list, it is true when it is not empty: `ok` says whether all is well."""

    @staticmethod
    def of(results: Iterable[result.Result]) -> Results:
        names = [each.name for each in fields(result.Result)]
        return Results(Result(*(getattr(each, name) for name in names)) for each in results)

    @property
    def ok(self) -> bool:
        """Whether `derive check` would exit with 0."""
        return not any(each.fails() for each in self)

    def _repr_latex_(self) -> str:
        shown = self if len(self) <= MAX_TYPESET_RESULTS else [each for each in self if each.fails()]
        rows = [row for each in shown[:MAX_TYPESET_RESULTS] for row in each._rows()]
        if len(self) > MAX_TYPESET_RESULTS or not self:
            rows.append(f"& {_words(str(Tally.of(list(self))))}")
        return _display(rows)


def _display(rows: Iterable[str]) -> str:
    return "$$\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}$$"


def _maths(latex: str) -> str:
    """Printed afresh from its layout, so that only commands that we know reach the page."""
    from derive.notation.reader import lay_out
    from derive.render.typeset.tex import to_tex

    try:
        box = lay_out(latex if r"\begin" in latex else latex.replace("&", " "))
    except DeriveError:
        return _words(latex)
    return _words(latex) if any(part.kind == "fault" for part in box.walk()) else to_tex(box)


def _words(text: str) -> str:
    r"""MathJax and KaTeX differ over escapes inside `\text`, so special characters stand outside it."""
    from derive.render.terminal import one_line

    special = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", "<": r"\lt ", ">": r"\gt "}
    parts = re.split(r"([\\{}$&#%_^~<>])", one_line(text) + " " * text.endswith(" "))
    return "".join(
        special.get(part, f"\\{part}") if place % 2 else rf"\text{{{part}}}" for place, part in enumerate(parts) if part
    )
