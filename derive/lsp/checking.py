"""Checking an open file: first the section that an edit is in, so that its alarms come at once, and then the whole."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from lsprotocol import types

from derive.checking.session import Session
from derive.documents.assembly import Page
from derive.documents.discovery import load_documents
from derive.documents.load import Loader, configured_macros
from derive.documents.model import Document, Formula
from derive.errors import DeriveError
from derive.lsp.snapshots import Snapshot
from derive.running.cache import Cache
from derive.running.runner import Run, with_statements
from derive.running.steps import Outline
from derive.settings import find_settings


def load(path: str, unsaved: Mapping[str, str]) -> tuple[Document, Page, bool]:
    """The file alone, as part of whatever it belongs to. Gives also its text, and whether its project is strict."""
    real = os.path.realpath(path)
    try:
        settings = find_settings([path])
        loader = Loader(configured_macros(settings.macros, settings.root), unsaved)
        [document] = with_statements(load_documents([path], loader=loader), settings.let)
    except DeriveError as error:
        return Document(path, (), (error.message,)), Page(unsaved[real], path), False
    known_as = next((part for part, _ in document.texts if os.path.realpath(part) == real), path)
    return replace(document, only=frozenset([known_as])), Page(unsaved[real], known_as), settings.strict


class Checker:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._before: tuple[tuple[Formula, ...], Session] = ((), Session())  # the section that was last edited

    def whole(self, blank: Snapshot, on_progress: Callable[[Snapshot], None]) -> Snapshot:
        """`blank` has the document, and no results."""
        run = Run([blank.checked.document], self._cache)
        snapshot = replace(blank, checked=run.checked[0])
        run.on_progress = lambda _: on_progress(snapshot)
        run.check(jobs=1)
        return snapshot

    def edited_section(self, blank: Snapshot, earlier: Snapshot, on_progress: Callable[[], None]) -> Snapshot | None:
        """None unless the edit lies in one section, which is less than half of the document."""
        document, new, old = blank.checked.document, blank.page.text, earlier.page.text
        start = _shared(old, new)
        end = len(new) - _shared(old[start:][::-1], new[start:][::-1])
        own = [one for one in document.formulas if blank.is_here(one.path)]
        touched = [one for one in own if one.span[1] >= start and one.span[0] <= end]
        sections = {one.section for one in touched or [one for one in own if one.span[1] < start][-1:]}
        indices = [index for index, one in enumerate(document.formulas) if one.section in sections]
        if old == new or len(sections) != 1 or 2 * len(indices) > len(document.formulas):
            return None
        before = document.formulas[: indices[0]]
        if self._before[0] != before:
            self._before = before, Session()
            self._before[1].outline(replace(document, formulas=before))
        section = replace(document, formulas=document.formulas[indices[0] : indices[-1] + 1])
        run = Run([section], self._cache)
        run.on_progress = lambda _: on_progress()
        run.check_outline(Outline(section, self._cache, self._before[1]))
        spans = [(start, end), *(one.span for one in own if one.section in sections)]
        first, last = (blank.page.position(offset)[0] - 1 for offset in (min(spans)[0], max(end for _, end in spans)))
        kept = _outside(earlier, first, last, new.count("\n") - old.count("\n"))
        return replace(blank, checked=run.checked[0], kept=tuple(kept))


def _shared(one: str, other: str) -> int:
    """How many characters both start with."""
    return bisect_left(range(min(len(one), len(other))), True, key=lambda last: one[: last + 1] != other[: last + 1])


def _outside(earlier: Snapshot, first: int, last: int, added: int) -> Iterator[types.Diagnostic]:
    """Its verdicts, but for those on what are now the lines `first` to `last`."""
    for found in (found for found in earlier.diagnostics() if found.code):
        start, end = found.range.start, found.range.end
        if end.line < first:
            yield found
        elif start.line + added > last:
            moved = types.Range(*(types.Position(at.line + added, at.character) for at in (start, end)))
            yield types.Diagnostic(moved, found.message, found.severity, found.code, source=found.source)
