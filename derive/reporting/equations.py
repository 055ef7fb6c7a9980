"""Formulas as the model shows them: numbered, marked, filled in and broken to fit; and the appendix that lists them."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from derive.checking.result import Result
from derive.errors import DeriveError, Span
from derive.notation.layout import NOTHING, Box, row, symbol
from derive.notation.reader import lay_out
from derive.render.typeset.lines import break_lines, natural_width
from derive.reporting import verdicts
from derive.reporting.filling import Row, fill_in, result_latex, rows_of, without_notes
from derive.reporting.model import (
    Badge,
    Block,
    Code,
    Display,
    Inline,
    Line,
    Listing,
    Mark,
    Maths,
    Number,
    Paragraph,
    Prose,
    Reference,
    Remark,
    Space,
    Tabular,
)
from derive.reporting.prose import Apart, Piece, harmless
from derive.reporting.working import Solved, place_of

NUMBER_WIDTH = 4.0  # ems kept free for an equation's number
APPENDIX_SHARES = (0.23, 0.15, 0.62)


def typesettable(latex: str) -> Box:
    """Raises DeriveError for a formula that cannot be typeset."""
    box = lay_out(harmless(latex))
    if fault := next((part for part in box.walk() if part.kind == "fault"), None):
        raise DeriveError(fault.text)
    return box


def _named(box: Box) -> Box:
    """A reference inside a formula shows its label."""
    if box.kind == "ref":
        return Box("text", f"({box.text})")
    return replace(box, children=tuple(map(_named, box.children))) if box.children else box


def _notes(box: Box) -> list[Box]:
    return [part for part in box.walk() if part.kind in ("label", "tag")]


def _labelled_parts(written: Box, solved: Solved, count: int) -> list[tuple[int, list[Box], Solved]]:
    """A display in which several rows have labels or tags is cut after each of them. Any other has no parts."""
    rows = [row(cells) for cells in rows_of(written)]
    labelled = [place for place, one in enumerate(rows) if _notes(one)]
    if len(labelled) < 2 or len(rows) != count or solved.answers or solved.obstacles:
        return []
    parts, start = [], 0
    for place in sorted({*labelled, count - 1}):
        later = (box.start for one in rows[place + 1 :] for box in one.walk() if box.start >= 0)
        end = min(later, default=len(solved.formula.latex) + 1)
        results = tuple(result for result in solved.results if start <= result.span[0] < end)
        parts.append((place, _notes(rows[place]), replace(solved, results=results)))
        start = end
    return parts


def _wrong_spans(solved: Solved) -> list[Span]:
    """None once holes are filled, since the boxes then come from several texts."""
    return [] if solved.answers else [result.span for result in solved.results if verdicts.is_objected_to(result)]


def _reddened(cell: Box, spans: list[Span]) -> Box:
    def is_wrong(item: Box) -> bool:
        return any(start <= item.start < end for start, end in spans)

    items: list[Box] = []
    for wrong, run in groupby(cell.items, is_wrong):
        inside = tuple(run)
        lead = (NOTHING,) if items and items[-1].kind == "space" and inside[0].role == "binary" else ()
        items += [Box("colour", "red", (Box("row", "", (*lead, *inside)),))] if wrong else inside
    return row(items)


class Equations:
    """The formulas of one document, in reading order."""

    def __init__(self, prose: Callable[[str], Prose], warn: Callable[[str], None], is_marked: bool) -> None:
        self.is_marked = is_marked  # with verdicts, and an appendix
        self.prose = prose  # reads our own Markdown
        self.warn = warn
        self.labels: dict[str, Number] = {}
        self._count = 0
        self._checks: list[tuple[Prose, ...]] = []

    def pieces(self, solved: Solved, room: float | None) -> list[Piece]:
        """`room` is the width of the text in ems, or None where a display cannot stand, as in a table's cell."""
        formula = solved.formula
        shown: list[Piece] = []
        numbered: list[tuple[Prose, Solved]] = [((), solved)]
        try:
            if formula.display and room and not formula.hidden:
                blocks, numbered = self._display(solved, room)
                shown = [Apart(tuple(blocks))]
            elif not formula.hidden:
                shown = self._inline(solved)
        except DeriveError as error:
            self.warn(f"{place_of(formula)}: this formula is shown as it was typed: {error.message}")
            source = harmless(formula.written or formula.latex)
            shown = [Apart((Listing(source),)) if formula.display and room else Code(" ".join(source.split()))]
        self._checks += (entry for number, own in numbered for entry in self._entries(own, number))
        remarks = tuple(self._remarks(solved))
        return [*shown, Apart(remarks, closing=not formula.display)] if remarks else shown

    def _mark(self, solved: Solved) -> Mark | None:
        return verdicts.worst_mark(solved) if self.is_marked else None

    def label_last(self, label: str) -> None:
        if self.labels:
            self.labels[label] = next(reversed(self.labels.values()))

    def appendix(self) -> Tabular | None:
        header = (("Claim",), ("Verdict",), ("How it was checked",))
        return (
            Tabular(header, tuple(self._checks), ("left",) * 3, shares=APPENDIX_SHARES)
            if self._checks and self.is_marked
            else None
        )

    def maths(self, latex: str) -> Inline:
        """One of our own formulas, in a line of text."""
        try:
            return Maths(_named(without_notes(typesettable(latex))))
        except DeriveError:
            return Code(harmless(" ".join(latex.split())))

    def _inline(self, solved: Solved) -> list[Piece]:
        box = typesettable(result_latex(solved))
        if box.kind == "ref":
            return [Reference(box.text)]
        shown: list[Piece] = [Maths(_reddened(_named(without_notes(box)), _wrong_spans(solved)), self._mark(solved))]
        if definitions := solved.where:
            shown += self.prose(f"(where {', '.join(f'${latex}$' for latex in definitions)})")
            shown.insert(1, " ")
        return shown

    def _display(self, solved: Solved, room: float) -> tuple[list[Block], list[tuple[Prose, Solved]]]:
        """The blocks, and each number with what it answers for."""
        written = typesettable(solved.formula.latex)
        box = _named(without_notes(written))
        where: tuple[Row, ...] = ()
        rows = tuple(map(Row, rows_of(box)))
        if solved.answers:
            filled = fill_in(box, solved)
            rows, where = filled.rows, filled.where
        if where:
            rows, where = _punctuated(rows, where)
        main, ends = self._set(rows, room, _wrong_spans(solved))
        parts = [] if main.too_wide else _labelled_parts(written, solved, len(rows))
        lines = list(main.lines)
        numbered: list[tuple[Prose, Solved]] = []
        for last_row, notes, own in parts or [(-1, _notes(written), solved)]:
            key, end = f" {len(self.labels)}", ends[last_row]  # no author's label starts with a space
            lines[end] = replace(lines[end], number=self._number(key, notes), mark=self._mark(own))
            numbered.append(((Reference(key),), own))
        blocks: list[Block] = [replace(main, lines=tuple(lines))]
        blocks += [Paragraph(("where",)), self._set(where, room, [])[0]] if where else []
        return blocks + [Space()] * solved.is_exercise, numbered

    def _number(self, key: str, notes: list[Box]) -> Number:
        tag = ", ".join(note.text for note in notes if note.kind == "tag")
        self._count += not tag
        number = Number(tag=tag) if tag else Number(self._count)
        self.labels |= dict.fromkeys((key, *(note.text for note in notes if note.kind == "label")), number)
        return number

    def _set(self, rows: tuple[Row, ...], room: float, wrong: list[Span]) -> tuple[Display, list[int]]:
        """The display, and the line on which each row ends."""
        room -= NUMBER_WIDTH
        lines: list[Line] = []
        ends = []
        for written, group in zip(rows, break_lines([written.cells for written in rows], room), strict=True):
            lines += (Line(tuple(_reddened(cell, wrong) for cell in cells)) for cells in group)
            lines[-1] = replace(lines[-1], rule=self._rule(written.rule))
            ends.append(len(lines) - 1)
        return Display(tuple(lines), too_wide=natural_width([line.cells for line in lines]) > room), ends

    def _rule(self, rule: str) -> Prose:
        return self.prose(verdicts.as_markdown(rule)) if rule else ()

    def _remarks(self, solved: Solved) -> Iterator[Remark]:
        for result in solved.results:
            if verdicts.is_objected_to(result):
                yield Remark(self.prose(verdicts.objection(result)), alarming=not result.waived)
        for obstacle in solved.obstacles:
            yield Remark(self.prose(verdicts.open_hole(obstacle)), alarming=True)
        if solved.notes:
            yield Remark(self.prose(" ".join(solved.notes)))

    def _entries(self, solved: Solved, number: Prose) -> Iterable[tuple[Prose, ...]]:
        def subject(result: Result, step: int) -> Prose:
            if not number:
                return (self.maths(re.sub(r"&|\\\\", " ", result.latex)),)
            return (*number, f", {unit} {step}") if len(results) > 1 else number

        # Where every step of a display was checked alike, one row says so.
        alike = len({(result.verdict, verdicts.how_judged(result)) for result in solved.results}) == 1
        results = solved.results[:1] if number and alike else solved.results
        right_sides = (solved.formula.latex[slice(*result.span)].strip() for result in results)
        is_chain = all(later.latex.startswith(side) for side, later in zip(right_sides, results[1:], strict=False))
        unit = "step" if is_chain else "part"
        for step, result in enumerate(results, 1):
            if mark := verdicts.mark_of(result):
                yield subject(result, step), (Badge(mark), f"\u00a0{mark}"), self.prose(verdicts.how_judged(result))
        for answer in solved.answers:
            # A note that is not repeated under the formula still holds of it.
            unsaid = (note for note in answer.derivation.notes if note not in solved.notes)
            how = self.prose(
                " ".join((verdicts.how_compared(answer.derivation.check), verdicts.how_repeated(answer), *unsaid))
            )
            yield number or (self.maths(answer.question.latex),), (Badge("tested"), "\u00a0derived"), how


def _punctuated(rows: tuple[Row, ...], where: tuple[Row, ...]) -> tuple[tuple[Row, ...], tuple[Row, ...]]:
    """The sentence now ends after the `where`, so the author's full stop moves there."""

    def ending(line: Row, items: tuple[Box, ...]) -> Row:
        return replace(line, cells=(*line.cells[:-1], row(items)))

    last = rows[-1].cells[-1].items
    if last[-1:] not in ((symbol("."),), (symbol(","),)):
        return rows, where
    final = ending(where[-1], (*where[-1].cells[-1].items, last[-1]))
    return (*rows[:-1], ending(rows[-1], (*last[:-1], symbol(",")))), (*where[:-1], final)
