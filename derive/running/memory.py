"""Whole documents kept in the cache, so that one whose files are as they were is not even scanned."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from derive.checking.result import Result
from derive.documents.load import Loader, kind_of, pages_of
from derive.documents.model import Document
from derive.documents.projects.folders import MAX_NOTEBOOK_BYTES
from derive.errors import DeriveError
from derive.files import read_bytes
from derive.running.cache import Cache, digest


@dataclass(frozen=True, slots=True)
class _Kept:
    files: tuple[tuple[str, str], ...]  # each that was looked for, with its state
    parts: tuple[str, ...]
    inputs: tuple[tuple[str, str], ...]
    errors: tuple[str, ...]
    warnings: tuple[str, ...]
    results: tuple[Result, ...]


@dataclass
class RememberingLoader(Loader):
    """A document that it remembers has no formulas. Its results are in `remembered`."""

    cache: Cache = field(default_factory=lambda: Cache(None))
    let: Sequence[str] = ()
    remembered: dict[str, tuple[Result, ...]] = field(default_factory=dict)
    _keys: dict[str, tuple[str, tuple[tuple[str, str], ...]]] = field(default_factory=dict)

    def load_text(self, text: str, path: str) -> Document:
        if self.cache.file is None or not ("$" in text or "\\" in text or "math" in text):
            return super().load_text(text, path)
        site = self.site(text, path, kind_of(path))
        definitions = [definition.text for definition in (*site.definitions, *self.macros)]
        key = digest(text, path, os.path.realpath(path), site.root, definitions, self.let)
        kept = self.cache.get(key, _Kept)
        if kept and all(_state(file) == state for file, state in kept.files):
            self.remembered[path] = kept.results
            pages = [page for part in kept.parts for page in pages_of(self.read(part), part, kind_of(path))]
            texts = {(page.path, page.cell): page.original for page in pages}
            return Document(path, (), kept.errors, kept.warnings, texts, inputs=kept.inputs)
        document = super().load_text(text, path)
        if document.formulas:  # or else there is only a scan to save
            self._keys[path] = key, tuple((file, _state(file)) for file in document.looked_for)
        return document

    def keep(self, document: Document, results: tuple[Result, ...]) -> None:
        if document.path in self._keys and document.only is None:
            key, files = self._keys[document.path]
            parts = tuple(dict.fromkeys(part for part, _ in document.texts))
            self.cache.put(key, _Kept(files, parts, document.inputs, document.errors, document.warnings, results))


def _state(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        return digest(os.path.realpath(path), read_bytes(path, MAX_NOTEBOOK_BYTES))
    except DeriveError as error:
        return error.message
