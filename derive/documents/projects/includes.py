r"""The files that a document takes in, by `\input`, `\usepackage` or a site's `include`."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from derive.documents.assembly import Assembly, Page
from derive.documents.marks import Mark
from derive.documents.model import Kind
from derive.documents.projects.folders import MAX_TEXT_BYTES, is_within, kind_of, project_folder, read_definitions
from derive.documents.projects.sites import definitions_in
from derive.errors import DeriveError

MAX_INPUTS = 1_000
MAX_INPUT_DEPTH = 15

_ONLY_DEFINES = (".html", ".js", ".tex", ".sty", ".yml", ".yaml", ".liquid")  # when a page includes it
_MAY_BE_MATHS = re.compile(r"(?i)math|macro|tex|\.(?:q?md|rst|txt|inc)$")  # a theme's parts may be installed elsewhere
_HOLD_NO_FORMULAS = (".clo", ".cfg", ".pgf", ".tikz", ".pdf_tex", ".eps_tex", ".bbl")
_IN_DISTRIBUTIONS = frozenset("glyphtounicode epsf xy xypic pictex insbox amssym amssym.def psfig".split())


def marks_of(page: Page, kind: Kind, assembly: Assembly) -> Iterable[Mark]:
    """Only the scanner that is needed is imported."""
    match kind:
        case "markdown" | "notebook":
            from derive.documents.formats.markdown import scan_markdown

            return scan_markdown(page.original, always=page.cell is not None and "#" in page.text)
        case "latex":
            from derive.documents.formats.latex import scan_latex

            return scan_latex(page.text, assembly.macros)
        case "rst":
            from derive.documents.formats.rst import scan_rst

            return scan_rst(page.text)
        case "python":
            from derive.documents.formats.docstrings import scan_python

            return scan_python(page.original, page.path)


class Includes:
    """Reads a document's files into its assembly. They must be within its project's folder."""

    def __init__(self, path: str, kind: Kind, root: Path | None, read: Callable[[str], str], whole: bool) -> None:
        """`root` is the site's. Unless `whole`, what a page includes only lends its macros."""
        self.kind = kind
        self.read_text = read
        self.whole = kind == "latex" or (whole and kind in ("markdown", "rst"))
        self.folder = Path(path).parent
        self.root = root or self.folder
        self.imported: list[Path] = []  # the folders that `\import` has entered
        self.open_files: list[str] = []
        self.inputs = 0
        self.size = 0
        self.assembly = Assembly(self._include)

    def read(self, page: Page, assembly: Assembly | None = None) -> None:
        assembly = assembly or self.assembly
        self.open_files.append(os.path.realpath(page.path))
        try:
            assembly.read(page, marks_of(page, self.kind, assembly))
        finally:
            self.open_files.pop()

    def lend(self, page: Page) -> None:
        """Reads a file for its macros and its kinds of theorem alone."""
        self.read(page, self.assembly.borrower())

    def _include(self, mark: Mark, page: Page, assembly: Assembly) -> None:
        if mark.kind == "package":
            self._packages(mark, page)
        elif self.kind == "latex":
            self._input(mark, page, assembly)
        else:
            self._part(mark, page, assembly)

    def _packages(self, mark: Mark, page: Page) -> None:
        suffix = ".cls" if page.text.startswith((r"\documentclass", r"\LoadClass"), mark.start) else ".sty"
        for name in map(str.strip, re.sub("%.*", "", mark.body.text).split(",")):
            self.assembly.macros.use(name)
            path = self._first_file(folder / f"{name}{suffix}" for folder in (self.folder, Path(page.path).parent))
            if path and self._is_within(path) and os.path.realpath(path) not in self.open_files:
                self.lend(Page(self._admit(path, read_definitions), path))

    def _input(self, mark: Mark, page: Page, assembly: Assembly) -> None:
        r"""Inside `\import{ch/}{one}` and `\subfile{ch/one}`, a name is looked for in `ch` first."""
        folder, _, name = mark.body.text.replace('"', "").rpartition("}{")
        if "#" in name or name in _IN_DISTRIBUTIONS or name.endswith(_HOLD_NO_FORMULAS):
            return
        name = os.path.join(folder, name)
        is_relative = page.text.startswith(r"\sub", mark.start) or not folder
        here = Path(page.path).parent
        bases = (*self.imported[::-1], self.folder, here) if is_relative else (self.folder, here)
        path = self._first_file(base / each for base in bases for each in (f"{name}.tex", name))
        if self._is_readable(path, name, mark, page):
            assert path
            enters = bool(folder) or page.text.startswith(r"\subfile", mark.start)
            self.imported += [Path(path).parent] * enters
            try:
                self.read(Page(self._admit(path, self.read_text), path), assembly)
            finally:
                del self.imported[len(self.imported) - enters :]

    def _part(self, mark: Mark, page: Page, assembly: Assembly) -> None:
        name, here = mark.body.text, Path(page.path).parent
        bases = (here, self.folder, self.root, self.root / "_includes", self.root / "docs")
        path = self._first_file(
            [self.root / name.lstrip("/")] if name.startswith("/") else (base / name for base in bases)
        )
        is_expected = path or (_MAY_BE_MATHS.search(name) and not name.startswith("<"))
        if not (is_expected and self._is_readable(path, name, mark, page)):
            return
        assert path
        if path.endswith(_ONLY_DEFINES):
            for definition in definitions_in([Path(path)], project_folder(self.root), self.assembly.looked_for):
                assembly.macros.define(definition)
        elif os.path.realpath(path) not in self.open_files and kind_of(path) not in ("python", "notebook"):
            part = Page(self._admit(path, self.read_text), path)
            if self.whole and mark.kind == "input":
                self.read(part, assembly)
            else:
                self.lend(part)

    def _is_readable(self, path: str | None, name: str, mark: Mark, page: Page) -> bool:
        if path and self._is_within(path):
            return True
        why = "is outside the project's folder" if path else "was not found"
        self.assembly.warnings.append(f"{page.place(mark.start)}: {name} {why}, so is not read")
        return False

    def _is_within(self, path: str) -> bool:
        return is_within(path, project_folder(self.root))

    def _admit(self, path: str, read: Callable[[str], str]) -> str:
        self.inputs += 1
        if os.path.realpath(path) in self.open_files:
            raise DeriveError(f"{path} takes itself in; remove this \\input")
        if self.inputs > MAX_INPUTS or len(self.open_files) > MAX_INPUT_DEPTH or self.size > 2 * MAX_TEXT_BYTES:
            raise DeriveError(
                f"{path} is not read: the limit is {MAX_INPUTS} inputs, {MAX_INPUT_DEPTH} deep, "
                f"and {2 * MAX_TEXT_BYTES // 10**6} MB in all"
            )
        text = read(path)
        self.size += len(text)
        return text

    def _first_file(self, candidates: Iterable[Path]) -> str | None:
        for path in candidates:
            self.assembly.looked_for.append(os.fspath(path))
            if os.path.isfile(path):
                return os.path.normpath(path)
        return None
