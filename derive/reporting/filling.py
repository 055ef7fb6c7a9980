"""A formula's lines, with the steps of a derivation in the place of each `?`."""

from dataclasses import dataclass, replace
from itertools import groupby

from derive.calculus.derivation import Derivation, Step
from derive.calculus.solving.solution import Solution, Statement, answer_latex, sides_latex
from derive.notation.layout import NOTHING, Box, row
from derive.notation.reader import lay_out
from derive.render.typeset.lines import Cells, align_at_relation, statements
from derive.reporting.working import Answer, Equalities, Solved


@dataclass(frozen=True, slots=True)
class Row:
    """A line before it is broken to fit the page."""

    cells: Cells
    rule: str = ""


@dataclass(frozen=True, slots=True)
class Filled:
    rows: tuple[Row, ...]
    where: tuple[Row, ...]  # the new names that no step has introduced


def rows_of(box: Box) -> list[Cells]:
    """The lines of a display. Punctuation after its environment goes to the last of them."""
    first, *rest = box.items or (NOTHING,)
    trailing = all(item.kind == "space" or item.text in (",", ".", ";") for item in rest)
    if first.kind != "grid" or first.text not in ("aligned", "gathered") or not trailing or not first.children:
        return [(box,)]
    lines = [tuple(map(_spaced, line.children)) for line in first.children]
    lines[-1] = (*lines[-1][:-1], row((*lines[-1][-1].items, *rest)))
    return rows_of(lines[0][0]) if len(lines) == 1 == len(lines[0]) else lines


def _spaced(cell: Box) -> Box:
    """A relation before an `&` keeps the space after it."""
    return row((*cell.items, NOTHING)) if cell.items and cell.items[-1].role == "relation" else cell


def result_latex(solved: Solved) -> str:
    """The formula with just the result in each hole."""
    latex = solved.formula.latex
    for answer in sorted(solved.answers, key=lambda answer: answer.question.span, reverse=True):
        start, end = answer.question.span
        latex = latex[:start] + answer_latex(answer.derivation) + latex[end:]
    return latex


def fill_in(box: Box, solved: Solved) -> Filled:
    """`box` is the layout of the formula as it was written."""
    waiting = {answer.question.span[0]: answer for answer in solved.answers}
    introduced: set[Box] = set()
    rows: list[Row] = []
    for cells in rows_of(box):
        for part in _statements(cells, waiting):
            at = next((index for index, item in enumerate(part[-1].items) if _is_hole(item, waiting)), None)
            if at is None:
                rows.append(Row(part))
                continue
            derivation = waiting.pop(part[-1].items[at].start).derivation
            lead_up = leading_rows(derivation, solved.just_shown)
            introduced |= {line.cells[0] for line in lead_up}
            # The steps that lead up to a statement go before its first line.
            first = len(rows)
            while first and (part if first == len(rows) else rows[first].cells)[0] == NOTHING:
                first -= 1
            rows[first:] = [*lead_up, *rows[first:], *_continued(part, at, derivation)]
    if waiting or solved.brief:  # a hole inside a matrix or a case has no room for steps
        introduced, rows = set(), [Row(cells) for cells in rows_of(without_notes(lay_out(result_latex(solved))))]
    where = [Row(align_at_relation(lay_out(latex))) for latex in solved.where]
    return Filled(tuple(rows), tuple(line for line in where if line.cells[0] not in introduced))


def without_notes(box: Box) -> Box:
    """`box` with no labels and tags, which are not set in the formula."""
    if not any(part.kind in ("label", "tag") for part in box.walk()):
        return box
    if box.kind in ("label", "tag"):
        return NOTHING
    if box.kind == "row":
        return row(without_notes(child) for child in box.children if child.kind not in ("label", "tag"))
    return replace(box, children=tuple(map(without_notes, box.children)))


def _is_hole(item: Box, waiting: dict[int, Answer]) -> bool:
    return item.text == "?" and item.start in waiting


def _statements(cells: Cells, waiting: dict[int, Answer]) -> list[Cells]:
    """A line with a hole becomes a line for each of its statements, aligned at its relation."""
    if not any(_is_hole(item, waiting) for cell in cells for item in cell.items):
        return [cells if len(cells) > 1 else align_at_relation(cells[0])]
    gap = Box("space", r"\quad")
    items: list[Box] = []
    for column, cell in enumerate(cells):
        items += [gap] * (column > 0 and column % 2 == 0)
        for item in cell.items:
            ends_statement = item.text in (",", ";") and bool(items) and _is_hole(items[-1], waiting)
            items += [item, gap] if ends_statement else [item]
    lines: list[Cells] = []
    for part in statements(row(items)):
        left, right = align_at_relation(part)
        is_remark = left == NOTHING or left.items[0].kind == "text"  # such as "for all x", which stays on its line
        if lines and is_remark and not any(_is_hole(item, waiting) for item in part.items):
            lines[-1] = (lines[-1][0], row((*lines[-1][1].items, gap, *part.items)))
        elif any(item.kind != "space" for item in part.items):
            lines.append((left, right))
    return lines


def _split(derivation: Derivation) -> tuple[list[Step], list[Step]]:
    """The steps that lead up to what was asked, and the chain that answers it."""
    steps = list(derivation.steps)
    if isinstance(derivation, Solution) and derivation.unknown:
        return steps[:-1], steps[-1:]
    start = len(steps)
    while start and steps[start - 1].left == derivation.subject:
        start -= 1
    main = steps[start:]
    if not main or main[-1].right != derivation.result:
        main.append(Step(derivation.subject, derivation.result, ""))
    return steps[:start], main


def _row(step: Step, derivation: Derivation, is_first: bool) -> Row:
    """An implication is lined up at the `=` of its first equation."""
    left, rest = sides_latex(step, derivation)
    if step.left.op == "rel":
        return Row(align_at_relation(lay_out(f"{left} {rest}")), step.rule)
    return Row((row(lay_out(left).items) if is_first else NOTHING, row(lay_out(rest).items)), step.rule)


def leading_rows(derivation: Derivation, just_shown: Equalities) -> list[Row]:
    steps = _split(derivation)[0]
    ends = {step.left: step.right for step in steps}
    return [
        _row(step, derivation, index == 0)
        for left, chain in groupby(steps, key=lambda step: step.left)
        if (left, ends[left]) not in just_shown
        for index, step in enumerate(chain)
    ]


def answering_rows(derivation: Derivation, is_exact: bool) -> list[Row]:
    """Each starts at its relation. `is_exact` says that the author wrote `=`, as before `? + O(h^3)`."""
    steps = _split(derivation)[1]
    if steps[-1].left.op == "rel" or (is_exact and isinstance(steps[-1], Statement)):
        return [Row((NOTHING, row(lay_out(f"= {answer_latex(derivation)}").items)), steps[-1].rule)]
    return [_row(step, derivation, is_first=False) for step in steps]


def _continued(cells: Cells, at: int, derivation: Derivation) -> list[Row]:
    """The author's line up to its `= ?`, then the steps, then whatever came after the `?`."""
    left, right = cells
    sign = max((index for index, item in enumerate(right.items[:at]) if item.role == "relation"), default=0)
    head, tail = right.items[:sign], right.items[at + 1 :]
    rows = answering_rows(derivation, is_exact=right.items[sign].text == "=")
    rows[-1] = replace(rows[-1], cells=(NOTHING, row((*rows[-1].cells[1].items, *tail))))
    if head and not (isinstance(derivation, Solution) and derivation.unknown):
        return [Row((left, row(head))), *rows]
    return [replace(rows[0], cells=(left, row((*head, *rows[0].cells[1].items)))), *rows[1:]]
