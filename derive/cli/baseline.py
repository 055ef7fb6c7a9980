"""`--add-hints`: a `skip` hint for each formula that fails today, so that only new errors fail from then on."""

import codecs
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from derive.documents.formats.notebook import markdown_cells
from derive.documents.hinting import with_skip_hints
from derive.documents.model import Document, Formula, Waiver
from derive.documents.projects.folders import MAX_NOTEBOOK_BYTES, kind_of
from derive.errors import DeriveError
from derive.files import decode, read_bytes, write_atomically
from derive.running.runner import Checked
from derive.running.skipping import waivers_for

# A file that several documents take in gets the hints of one of them at a time.
ROUNDS = 5


def add_hints(check: Callable[[], list[Checked]], strict: bool, announce: Callable[[str, int], None]) -> list[Checked]:
    """Writes the hints that the documents need, tells `announce` of each file changed, and gives the new verdicts."""
    run = check()
    errors: dict[str, str] = {}  # by the document's path
    for _ in range(ROUNDS):
        written: set[str] = set()
        for checked in run:
            document = checked.document
            by_file: dict[str, list[tuple[Formula, Waiver]]] = defaultdict(list)
            for formula, waiver in waivers_for(checked, lambda result: result.fails(strict)):
                by_file[formula.path].append((formula, waiver))
            try:
                for path in (path for path in by_file if path not in written and document.path not in errors):
                    _rewrite(path, by_file[path], document)
                    written.add(path)
                    announce(path, len(by_file[path]))
            except DeriveError as error:
                errors[document.path] = error.message
        if not written:
            break
        run = check()
    for checked in (checked for checked in run if checked.document.path in errors):
        checked.document = replace(checked.document, errors=(*checked.document.errors, errors[checked.document.path]))
    return run


def _rewrite(path: str, reasons: list[tuple[Formula, Waiver]], document: Document) -> None:
    data = read_bytes(path, MAX_NOTEBOOK_BYTES)
    text = decode(data, path)
    kind = kind_of(document.path)  # what LaTeX takes in is LaTeX, whatever its suffix
    checked_texts = {cell: text for (part, cell), text in document.texts.items() if part == path}
    if checked_texts != (markdown_cells(text, path) if kind == "notebook" else {None: text}):
        raise DeriveError(f"{path}: it changed while it was being checked, so no hint was added; run this again")
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    write_atomically(path, mark + with_skip_hints(text, path, kind, reasons).encode())
