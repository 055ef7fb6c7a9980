"""Results in the author's own words: with the macros that were typed, and not what they expand to."""

from collections.abc import Sequence
from dataclasses import replace

from derive.checking.result import Fix, Result
from derive.documents.assembly import Page
from derive.documents.macros.tokens import respelled
from derive.documents.model import Document, Formula
from derive.errors import Span

CHAIN_REACH = 2  # a step's left side may stand so many formulas before it


def _spellings(formulas: Sequence[Formula]) -> dict[str, str]:
    """A letter that a macro gave may also stand for itself, so it is put back only where it never does."""
    spellings = {}
    for formula in formulas:
        for call in formula.calls:
            expansion = formula.latex[slice(*call.span)].strip()
            if expansion and expansion not in formula.written:
                spellings[expansion] = call.written
    return spellings


class Sources:
    """Of one document."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._pages: dict[tuple[str, int | None], Page] = {}
        self._by_line: dict[tuple[str, int], list[Formula]] = {}
        for formula in document.formulas:
            for line in {anchor.line for anchor in formula.anchors} if formula.calls else ():
                self._by_line.setdefault((formula.path, line), []).append(formula)

    def page(self, formula: Formula) -> Page:
        key = formula.path, formula.cell
        if key not in self._pages:
            self._pages[key] = Page(self._document.texts[key], *key)
        return self._pages[key]

    def as_written(self, result: Result, index: int) -> Result:
        """`index` is that of its formula. Its fix then has a `span` of the file's text, and no longer of the LaTeX."""
        nearby = self._document.formulas[max(0, index - CHAIN_REACH) : index + 1]
        spellings = _spellings(nearby)
        if (fix := result.fix) and (formula := self._holder(nearby, fix.span, fix.line, fix.column)):
            result = replace(result, fix=self._fix(fix, formula, spellings))
        if not self._by_line:
            return result
        premises = [
            replace(one, latex=respelled(one.latex, _spellings(self._by_line.get((one.path, one.line), ()))))
            for one in result.premises
        ]
        quoted = {old.latex: new.latex for old, new in zip(result.premises, premises, strict=True)}
        formula = self._holder(nearby, result.span, result.line, result.column)
        if formula and formula.calls and result.span[0] < result.span[1] <= len(formula.latex):
            page, (first, last) = self.page(formula), self.locate(formula, result.span)[1]
            (line, column), (end_line, end_column) = page.position(first), page.position(last - 1)
            result = replace(result, line=line, column=column, end_line=end_line, end_column=end_column + 1)
        return replace(
            result,
            latex=respelled(result.latex, spellings),
            premises=tuple(premises),
            assumptions=tuple(quoted.get(latex, latex) for latex in result.assumptions),
            condition=result.condition and respelled(result.condition, spellings),
        )

    def locate(self, formula: Formula, span: Span) -> tuple[Span, Span]:
        """`span` of the LaTeX, widened to any call whose own body it touches; and where that stands in the text."""
        page, (start, end) = self.page(formula), span
        if start == end:  # after the character before it, or else before the next
            for side, beside in ((1, (start - 1, start)), (0, (start, start + 1))):
                if beside[0] >= 0 and beside[1] <= len(formula.latex):
                    widened, source = self.locate(formula, beside)
                    if widened[side] == start:
                        return span, (source[side], source[side])
            return widened, source
        first, last = page.offset(*formula.position(start)), page.offset(*formula.position(end - 1)) + 1
        for call in reversed(formula.calls):
            if any(low < end and start < high for low, high in call.own):
                first = call.source[0] if call.span[0] <= start else first
                last = call.source[1] if call.span[1] >= end else last
                start, end = min(start, call.span[0]), max(end, call.span[1])
        return (start, end), (first, max(first, last))

    def _holder(self, formulas: Sequence[Formula], span: Span, line: int, column: int) -> Formula | None:
        known = (one for one in reversed(formulas) if (one.path, one.cell) in self._document.texts)
        return next(
            (one for one in known if span[1] <= len(one.latex) and one.position(span[0]) == (line, column)), None
        )

    def _fix(self, fix: Fix, formula: Formula, spellings: dict[str, str]) -> Fix:
        (start, end), (first, last) = self.locate(formula, fix.span)
        latex, page = formula.latex, self.page(formula)
        mended = latex[start : fix.span[0]] + fix.replacement + latex[fix.span[1] : end]
        replacement, spellings = respelled(mended, spellings), dict(spellings)
        for call in formula.calls:  # those that the edit is inside an argument of
            if call.source[0] < first and last <= call.source[1] - (first == last):
                expansion = latex[call.span[0] : start] + mended + latex[end : call.span[1]]
                spellings[expansion.strip()] = (
                    page.text[call.source[0] : first] + replacement + page.text[last : call.source[1]]
                )
        message = fix.message.replace(f'"{fix.replacement}"', f'"{replacement}"')
        return Fix(message, respelled(fix.latex, spellings), replacement, (first, last), *page.position(first))
