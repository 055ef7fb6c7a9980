"""From a file of any type to its formulas."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from derive.documents.assembly import Page
from derive.documents.macros.configuration import from_text
from derive.documents.marks import Traced
from derive.documents.model import DEFINE_IT, Document, Kind
from derive.documents.projects import chapters
from derive.documents.projects.folders import MAX_TEXT_BYTES, kind_of, read_text
from derive.documents.projects.includes import Includes
from derive.documents.projects.sites import Site, definitions_in, site_of
from derive.errors import DeriveError, LimitError

__all__ = [
    "MAX_TEXT_BYTES",
    "Loader",
    "configured_macros",
    "document_from_text",
    "kind_of",
    "load_document",
    "pages_of",
    "parts_of",
    "read_text",
]


def load_document(path: str | os.PathLike[str]) -> Document:
    """Raises DeriveError for a file that cannot be used at all."""
    return document_from_text(read_text(path), os.fspath(path))


def document_from_text(text: str, path: str = "<input>", kind: Kind | None = None) -> Document:
    """`kind` follows from `path` when it is not given. What a Markdown page includes only lends its macros."""
    return Loader(whole=False).from_text(text, path, kind)


def configured_macros(entries: Sequence[str], root: Path) -> tuple[Traced, ...]:
    """The `macros` setting: each entry is a definition in LaTeX, or a file that has some."""
    definitions: list[Traced] = []
    for entry in entries:
        if entry.lstrip().startswith("\\"):
            found = from_text(entry).definitions
        elif os.path.isfile(root / entry):
            found = list(definitions_in([root / entry], Path(os.path.realpath(root / entry)).parent))
        else:
            raise DeriveError(f'{entry}, of "macros" in [tool.derive], was not found in {root}')
        if not found:
            raise DeriveError(f'{entry}, of "macros" in [tool.derive], defines no macro')
        definitions += found
    return tuple(definitions)


@dataclass
class Loader:
    """Loads the documents of one run, and remembers what they share."""

    macros: Sequence[Traced] = ()  # definitions that come before every document
    unsaved: Mapping[str, str] = field(default_factory=dict)  # texts in an editor, by real path
    whole: bool = True  # whether a page is checked with what it includes
    _sites: dict[tuple[Path, bool], Site] = field(default_factory=dict)
    _documents: dict[str, Document] = field(default_factory=dict)
    _mains: dict[str, set[str]] = field(default_factory=dict)  # the real paths of the files that each takes in

    def read(self, path: str) -> str:
        real = os.path.realpath(path)
        return self.unsaved[real] if real in self.unsaved else read_text(path)

    def load(self, path: str) -> Document:
        """A file that cannot be used gives a document with that error."""
        if path not in self._documents:
            try:
                self._documents[path] = self.load_text(self.read(path), path)
            except DeriveError as error:
                self._documents[path] = Document(path, (), errors=(error.message,))
        return self._documents[path]

    def load_text(self, text: str, path: str) -> Document:
        """With a guess at the macros that have no definition, where one can be made."""
        document = self.from_text(text, path)
        if not any("\\" in formula.latex for formula in document.formulas):
            return document
        from derive.documents.macros.guessing import guesses

        if not (bodies := guesses(formula.latex for formula in document.formulas)):
            return document
        given = [Traced.whole(rf"\newcommand{name}[{body.count('#')}]{{{body}}}") for name, body in bodies.items()]
        again = self.from_text(text, path, guessed=given)
        return _with_guesses(again, document, bodies) if len(again.formulas) == len(document.formulas) else document

    def from_text(
        self, text: str, path: str, kind: Kind | None = None, main: str | None = None, guessed: Sequence[Traced] = ()
    ) -> Document:
        """With `main`, it has that file's preamble."""
        kind = kind or kind_of(path)
        site = self.site(text, path, kind)
        includes = Includes(main or path, kind, site.root, self.read, self.whole)
        for definition in (*guessed, *site.definitions, *self.macros):
            includes.assembly.macros.define(definition)
        try:
            if main:
                includes.lend(Page(self.read(main).partition(r"\begin{document}")[0], main))
            for page in pages_of(text, path, kind):
                includes.read(page)
        except LimitError as error:
            raise LimitError(f"{path}: {error.message}") from None
        return includes.assembly.document(path)

    def is_chapter(self, path: str) -> bool:
        """Whether it is LaTeX that may need a main file."""
        try:
            return kind_of(path) == "latex" and not chapters.is_main(self.read(path))
        except DeriveError:
            return False

    def load_chapter(self, path: str) -> Document:
        """Its main file's document, of which `only` the chapter and what that takes in is to be checked."""
        real, text = os.path.realpath(path), self.read(path)
        named = chapters.named_main(text, path)
        mains = [named] if named and os.path.isfile(named) else self._mains_of(real, path)
        if named and not mains:
            return _warned(self.load(path), f"{path}: its main file {named} was not found, so is not read")
        if len(mains) > 1:
            advice = f'name one in its first line, as "% !TEX root = {os.path.relpath(mains[0], Path(path).parent)}"'
            return _warned(self.load(path), f"{path}: {' and '.join(mains[:2])} both take it in; {advice}")
        if mains and real in self._taken_in_by(mains[0]):
            whole = self.load(mains[0])
            return replace(whole, only=frozenset(_within(whole, real)))
        with suppress(DeriveError):
            if mains and os.path.realpath(mains[0]) != real:
                return self.from_text(text, path, main=mains[0])
        return self.load(path)

    def _mains_of(self, real: str, path: str) -> list[str]:
        for files in chapters.latex_files_above(path):
            if mains := [file for file in files if real in self._taken_in_by(file)]:
                return mains
        return []

    def _taken_in_by(self, path: str) -> set[str]:
        if path not in self._mains:
            self._mains[path] = set()
            with suppress(DeriveError):
                if chapters.may_take_in(self.read(path)):
                    self._mains[path] = parts_of(self.load(path))
        return self._mains[path]

    def site(self, text: str, path: str, kind: Kind) -> Site:
        may_need_it = kind != "latex" and ("\\" in text or "include" in text)
        if not (may_need_it and (os.path.isabs(path) or os.path.isfile(path))):
            return Site()
        key = Path(path).parent, kind == "python"
        if key not in self._sites:
            site = site_of(*key)
            is_relative = site.root and not os.path.isabs(path)
            self._sites[key] = replace(site, root=Path(os.path.relpath(site.root or ""))) if is_relative else site
        return self._sites[key]


def parts_of(document: Document) -> set[str]:
    """The real paths of the files that it takes in."""
    return {os.path.realpath(part) for part, _ in document.texts if part != document.path}


def _within(document: Document, real: str) -> set[str]:
    """The paths by which the document knows a file, and those that this file takes in."""
    paths = {part for part, _ in document.texts if os.path.realpath(part) == real}
    for parent, child in document.inputs:
        if parent in paths:
            paths.add(child)
    return paths


def _with_guesses(document: Document, unguessed: Document, bodies: dict[str, str]) -> Document:
    formulas, warnings = [], {}
    for formula, plain in zip(document.formulas, unguessed.formulas, strict=True):
        names = tuple(dict.fromkeys(name for name in re.findall(r"\\[A-Za-z]+", plain.latex) if name in bodies))
        formulas.append(replace(formula, guessed=names) if names else formula)
        for name in (name for name in names if name not in warnings):
            cell = "" if formula.cell is None else f":cell {formula.cell}"
            place = "{}{}:{}:{}".format(formula.path, cell, *formula.position(0))
            warnings[name] = (
                f"{place}: {name} is not known, so it is read as {bodies[name]} and raises no alarm; {DEFINE_IT}"
            )
    return replace(document, formulas=tuple(formulas), warnings=(*document.warnings, *warnings.values()))


def _warned(document: Document, warning: str) -> Document:
    return replace(document, warnings=(warning, *document.warnings))


def pages_of(text: str, path: str, kind: Kind) -> list[Page]:
    if kind != "notebook":
        return [Page(text, path)]
    from derive.documents.formats.notebook import markdown_cells

    cells = markdown_cells(text, path)
    if sum(map(len, cells.values())) > MAX_TEXT_BYTES:
        raise DeriveError(f"{path}: its Markdown is larger than the limit of {MAX_TEXT_BYTES // 10**6} MB")
    return [Page(source, path, number) for number, source in cells.items()]
