"""The `skip` hints that would waive some of a document's results, and no others."""

from collections.abc import Callable, Iterator
from itertools import groupby

from derive.checking.result import Result
from derive.checking.waivers import rows_and_steps
from derive.documents.model import Formula, Waiver
from derive.notation.unicode import to_unicode
from derive.running.runner import Checked


def waivers_for(checked: Checked, is_wanted: Callable[[Result], bool]) -> Iterator[tuple[Formula, Waiver]]:
    """A statement inside a hint can only be mended."""
    for index, pairs in groupby(zip(checked.owners, checked.results, strict=True), key=lambda pair: pair[0]):
        formula, results = checked.document.formulas[index], [result for _, result in pairs]
        if formula.hidden or not any(map(is_wanted, results)):
            continue
        places = rows_and_steps(formula, results)
        has_rows = any(row > 1 for row, _ in places) or "&" in formula.latex
        for result, (row, step) in zip(results, places, strict=True):
            if is_wanted(result):
                is_alone = (row, 2) not in places
                yield formula, Waiver(row * has_rows, step * (not is_alone), _reason(result))


def _reason(result: Result) -> str:
    """With what the author needs when coming back to it."""
    mend = result.fix and f"try {to_unicode(result.fix.latex)}"
    found = [result.reason.partition("; ")[0], mend or result.counterexample]
    return f"{result.verdict}: {'; '.join(filter(None, found))}"
