"""Where a project begins, and reading its files."""

import os
from collections.abc import Iterator
from pathlib import Path

from derive.documents.model import Kind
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


def kind_of(path: str | os.PathLike[str]) -> Kind:
    """A file of unknown type, such as a `.txt`, is read as Markdown."""
    return KINDS.get(Path(path).suffix.lower(), "markdown")


def read_text(path: str | os.PathLike[str]) -> str:
    limit = MAX_NOTEBOOK_BYTES if kind_of(path) == "notebook" else MAX_TEXT_BYTES
    return decode(read_bytes(path, limit), os.fspath(path))


def read_definitions(path: str | os.PathLike[str]) -> str:
    """A file that is read only for its macros. An old package may have a comment in any encoding."""
    return read_bytes(path, MAX_TEXT_BYTES).decode("utf-8-sig", errors="replace")


def upwards(folder: Path) -> Iterator[Path]:
    """`folder` and those above it, as far as its repository goes."""
    folder = Path(os.path.abspath(folder))
    for parent in (folder, *folder.parents):
        yield parent
        if os.path.exists(parent / ".git"):
            return


def project_folder(folder: Path) -> Path:
    """The repository that `folder` is in, or else the folder itself."""
    *_, top = upwards(folder := Path(os.path.realpath(folder)))
    return top if os.path.exists(top / ".git") else folder


def is_within(path: str | os.PathLike[str], project: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(project)
