"""From a file of any type to its formulas."""

import os
from pathlib import Path

from derive.documents.assembly import Assembly, Page
from derive.documents.marks import Mark
from derive.documents.model import Document, Kind
from derive.errors import DeriveError, LimitError
from derive.files import decode, read_bytes

KINDS: dict[str, Kind] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".qmd", ".rmd", ".myst"), "markdown"),
    **dict.fromkeys((".tex", ".ltx"), "latex"),
    ".ipynb": "notebook",
    ".rst": "rst",
    ".py": "python",
}
MAX_TEXT_BYTES = 5 * 10**6
MAX_NOTEBOOK_BYTES = 50 * 10**6  # pictures make notebooks large, and are not read
MAX_INPUTS = 1_000
MAX_INPUT_DEPTH = 15


def kind_of(path: str | os.PathLike[str]) -> Kind:
    """A file of unknown type, such as a `.txt`, is read as Markdown."""
    return KINDS.get(Path(path).suffix.lower(), "markdown")


def read_text(path: str | os.PathLike[str]) -> str:
    limit = MAX_NOTEBOOK_BYTES if kind_of(path) == "notebook" else MAX_TEXT_BYTES
    return decode(read_bytes(path, limit), os.fspath(path))


def load_document(path: str | os.PathLike[str]) -> Document:
    """Raises DeriveError for a file that cannot be used at all."""
    return document_from_text(read_text(path), os.fspath(path))


def document_from_text(text: str, path: str = "<input>", kind: Kind | None = None) -> Document:
    """`kind` follows from `path` when it is not given."""
    assembly = Assembly()
    try:
        _read(assembly, text, path, kind or kind_of(path))
    except LimitError as error:
        raise LimitError(f"{path}: {error.message}") from None
    return assembly.document(path)


def _read(assembly: Assembly, text: str, path: str, kind: Kind) -> None:
    """Only the scanner that is needed is imported."""
    match kind:
        case "markdown":
            from derive.documents.formats.markdown import scan_markdown

            assembly.include = _Project(assembly, path).borrow_macros
            assembly.read(Page(text, path), scan_markdown(text))
        case "notebook":
            from derive.documents.formats.markdown import scan_markdown
            from derive.documents.formats.notebook import markdown_cells

            cells = markdown_cells(text, path)
            if sum(map(len, cells.values())) > MAX_TEXT_BYTES:
                raise DeriveError(f"{path}: its Markdown is larger than the limit of {MAX_TEXT_BYTES // 10**6} MB")
            for number, source in cells.items():
                assembly.read(Page(source, path, number), scan_markdown(source, always="#" in source))
        case "latex":
            project = _Project(assembly, path)
            assembly.include = project.take_in
            project.read(text, path)
        case "rst":
            from derive.documents.formats.rst import scan_rst

            page = Page(text, path)
            assembly.read(page, scan_rst(page.text))
        case "python":
            from derive.documents.formats.docstrings import scan_python

            assembly.read(Page(text, path), scan_python(text, path))


class _Project:
    r"""A file and those that it takes in with `\input`, which must be within its project's folder."""

    def __init__(self, assembly: Assembly, path: str) -> None:
        self.assembly = assembly
        self.folder = Path(path).parent
        self.open_files: list[str] = []
        self.inputs = 0
        self.size = 0

    def read(self, text: str, path: str) -> None:
        from derive.documents.formats.latex import scan_latex

        self.open_files.append(os.path.realpath(path))
        page = Page(text, path)
        self.assembly.read(page, scan_latex(page.text, self.assembly.macros))
        self.open_files.pop()

    def borrow_macros(self, mark: Mark, page: Page) -> None:
        """Quarto's `include`. The file's formulas are checked where it stands by itself."""
        from derive.documents.formats.markdown import scan_markdown

        path = self._find([mark.body.text], page)
        if path and self._is_within(path):
            text = self._admit(path)
            Assembly(macros=self.assembly.macros).read(Page(text, path), scan_markdown(text))

    def take_in(self, mark: Mark, page: Page) -> None:
        if mark.kind == "package":
            for name in mark.body.text.split(","):
                self.assembly.macros.use(name.strip())
                path = self._find([f"{name.strip()}.sty"], page)
                if path and self._is_within(path) and os.path.realpath(path) not in self.open_files:
                    self.read(self._admit(path), path)
            return
        name = mark.body.text.strip('"').replace("}{", "/")
        path = self._find([f"{name}.tex", name], page)
        if path and self._is_within(path):
            self.read(self._admit(path), path)
        else:
            why = "is outside the project's folder" if path else "was not found"
            self.assembly.warnings.append(f"{page.place(mark.start)}: {name} {why}, so is not read")

    def _find(self, names: list[str], page: Page) -> str | None:
        candidates = (folder / name for folder in (self.folder, Path(page.path).parent) for name in names)
        return next((os.path.normpath(path) for path in candidates if os.path.isfile(path)), None)

    def _is_within(self, path: str) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(_project_folder(self.folder))

    def _admit(self, path: str) -> str:
        self.inputs += 1
        if os.path.realpath(path) in self.open_files:
            raise DeriveError(f"{path} takes itself in; remove this \\input")
        if self.inputs > MAX_INPUTS or len(self.open_files) > MAX_INPUT_DEPTH or self.size > 2 * MAX_TEXT_BYTES:
            raise DeriveError(
                f"{path} is not read: the limit is {MAX_INPUTS} inputs, {MAX_INPUT_DEPTH} deep, "
                f"and {2 * MAX_TEXT_BYTES // 10**6} MB in all"
            )
        text = read_text(path)
        self.size += len(text)
        return text


def _project_folder(folder: Path) -> Path:
    """The repository that `folder` is in, or else the folder itself."""
    folder = Path(os.path.realpath(folder))
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), folder)
