"""`--add-hints`: a `skip` hint for each formula that fails today, so that only new errors fail from then on."""

import codecs
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from derive.checking.result import Result
from derive.documents.formats.notebook import markdown_cells
from derive.documents.hinting import with_skip_hints
from derive.documents.model import Document, Formula
from derive.documents.projects.folders import MAX_NOTEBOOK_BYTES, kind_of
from derive.errors import DeriveError
from derive.files import decode, read_bytes, write_atomically
from derive.render.findings import headline
from derive.running.runner import Checked

# A skipped formula may change what later ones mean, so a file is checked again after its hints are in.
ROUNDS = 5


def add_hints(
    checked: Checked, strict: bool, check_again: Callable[[str], Checked], announce: Callable[[str, int], None]
) -> Checked:
    """Writes the hints that a document needs, tells `announce` of each file changed, and gives the new verdicts."""
    for _ in range(ROUNDS):
        document = checked.document
        failing = _failing_formulas(checked, strict)
        if not failing:
            break
        try:
            for path, reasons in failing.items():
                _rewrite(path, reasons, document)
                announce(path, len(reasons))
        except DeriveError as error:
            return replace(checked, document=replace(document, errors=(*document.errors, error.message)))
        checked = check_again(document.path)
    return checked


def _failing_formulas(checked: Checked, strict: bool) -> dict[str, list[tuple[Formula, str]]]:
    """By file, each formula with the reason for its first failure. One inside a hint can only be mended."""
    pages: dict[tuple[str, int | None], dict[tuple[int, int], Formula]] = defaultdict(dict)
    for formula in checked.document.formulas:
        pages[formula.path, formula.cell][min((anchor.line, anchor.column) for anchor in formula.anchors)] = formula
    starts = {page: sorted(formulas) for page, formulas in pages.items()}

    first_failures: dict[Formula, Result] = {}
    for result in checked.results:
        if result.fails(strict):
            page = result.path, result.cell
            formula = pages[page][starts[page][bisect_right(starts[page], (result.line, result.column)) - 1]]
            if not formula.hidden and "skip" not in formula.directives:
                first_failures.setdefault(formula, result)
    failing: dict[str, list[tuple[Formula, str]]] = defaultdict(list)
    for formula, result in first_failures.items():
        failing[formula.path].append((formula, headline(result)))
    return failing


def _rewrite(path: str, reasons: list[tuple[Formula, str]], document: Document) -> None:
    data = read_bytes(path, MAX_NOTEBOOK_BYTES)
    text = decode(data, path)
    kind = kind_of(document.path)  # what LaTeX takes in is LaTeX, whatever its suffix
    checked_texts = {cell: text for (part, cell), text in document.texts.items() if part == path}
    if checked_texts != (markdown_cells(text, path) if kind == "notebook" else {None: text}):
        raise DeriveError(f"{path}: it changed while it was being checked, so no hint was added; run this again")
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    write_atomically(path, mark + with_skip_hints(text, path, kind, reasons).encode())
