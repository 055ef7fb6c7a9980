"""`skip` hints: which of a formula's results they waive, and which of them are no longer needed."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

from derive.checking.result import Result
from derive.documents.model import Formula, Waiver
from derive.syntax.symbols import ALIGNMENTS

_LAYOUT = re.compile(r"\\(?P<edge>begin|end)\s*\{(?P<name>[A-Za-z]+)\*?\}|(?P<row>\\\\)|\\.|[{}]")


def rows_and_steps(formula: Formula, results: Sequence[Result]) -> list[tuple[int, int]]:
    """For each result, its row of the formula and its place in that row, from 1. A matrix's rows don't count."""
    breaks, depth = [], 0
    for found in _LAYOUT.finditer(formula.latex):
        if found["edge"] and found["name"] not in ALIGNMENTS:
            depth += 1 if found["edge"] == "begin" else -1
        depth += (found[0] == "{") - (found[0] == "}")
        if found["row"] and depth <= 0:
            breaks.append(found.start())
    counts: Counter[int] = Counter()
    places = {}
    for index in sorted(range(len(results)), key=lambda index: results[index].span):
        row = 1 + bisect_right(breaks, results[index].span[0])
        counts[row] += 1
        places[index] = row, counts[row]
    return [places[index] for index in range(len(results))]


def _covers(waiver: Waiver, place: tuple[int, int]) -> bool:
    row, step = place
    return (waiver.row or (1 if waiver.step else row)) == row and waiver.step in (0, step)


def waived(formula: Formula, results: Sequence[Result]) -> list[Result]:
    """All the results of a formula, with its `skip` hints applied."""
    waivers = formula.waivers or (Waiver(reason=formula.hint_reason),) * ("skip" in formula.directives)
    if not waivers:
        return list(results)
    applied = []
    for result, place in zip(results, rows_and_steps(formula, results), strict=True):
        waiver = next((waiver for waiver in waivers if _covers(waiver, place)), None)
        if waiver and result.verdict != "defined":
            reason = f"skipped by a hint: {waiver.reason}" if waiver.reason else "skipped by a hint"
            result = Result(
                *(result.path, result.line, result.column, result.end_line, result.end_column, result.latex),
                verdict="unchecked",
                reason=reason,
                cell=result.cell,
                span=result.span,
                waived=True,
                display=result.display,
            )
        applied.append(result)
    return applied


def needless(formula: Formula, results: Sequence[Result]) -> list[tuple[Waiver, str]]:
    """The hints that waive nothing, each with why. `results` are those that no hint has been applied to."""
    found = []
    places = rows_and_steps(formula, results) if formula.waivers else []
    for waiver in formula.waivers:
        verdicts = {result.verdict for result, place in zip(results, places, strict=True) if _covers(waiver, place)}
        if verdicts - {"defined"} and verdicts <= {"proved", "tested", "defined"}:
            found.append((waiver, "what it skips now holds"))
        elif not verdicts:
            found.append((waiver, "there is no such step" if waiver.row or waiver.step else "it skips no claim"))
    return found
