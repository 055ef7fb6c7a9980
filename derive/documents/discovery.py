"""Which documents the paths of a run give, and which files are left out."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from derive.documents.load import Loader, parts_of
from derive.documents.model import Document
from derive.documents.projects.folders import KINDS
from derive.errors import DeriveError

GENERATED_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__", "_build", "_site", "_book"})


@dataclass(frozen=True, slots=True)
class Excludes:
    """Patterns as in a `.gitignore` that lies in `root`. Outside it, only those that name no folder apply."""

    root: Path
    patterns: Sequence[str]

    def cover(self, path: str | os.PathLike[str]) -> bool:
        if not self.patterns:
            return False
        full, root = Path(os.path.abspath(path)), Path(os.path.abspath(self.root))
        name = Path(os.path.relpath(full, root)) if full.anchor == root.anchor else full.relative_to(full.anchor)
        return _matcher(tuple(self.patterns))(name.as_posix() + "/" * full.is_dir())


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(line[1:] if line.startswith("./") else line for line in patterns).match_file
    except ValueError as error:
        raise DeriveError(f"a pattern to exclude cannot be used: {error}") from None


def is_document(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in KINDS and os.path.isfile(path)


def is_left_out(path: str | os.PathLike[str], excludes: Sequence[Excludes]) -> bool:
    """Whether a walk passes over this file or folder."""
    name = os.path.basename(path)
    is_generated = name in GENERATED_FOLDERS or os.path.exists(os.path.join(path, "pyvenv.cfg"))
    return name.startswith(".") or is_generated or any(each.cover(path) for each in excludes)


def walk(folder: str, excludes: Sequence[Excludes], on_error: Callable[[OSError], None]) -> Iterator[str]:
    """The documents under `folder`, in the order of their names. Links to folders are not followed."""
    for parent, folders, files in os.walk(folder, onerror=on_error):
        folders[:] = [name for name in sorted(folders) if not is_left_out(os.path.join(parent, name), excludes)]
        paths = (os.path.normpath(os.path.join(parent, name)) for name in sorted(files))
        yield from (path for path in paths if is_document(path) and not is_left_out(path, excludes))


def load_documents(
    paths: Sequence[str], excludes: Sequence[Excludes] = (), loader: Loader | None = None
) -> list[Document]:
    """Each file once. One that another takes in is read as part of that one, which for a chapter is looked for."""
    loader = loader or Loader()
    files: dict[str, str] = {}  # by real path
    documents: dict[str, Document] = {}

    def unreadable(error: OSError) -> None:
        files[error.filename] = error.filename
        documents[error.filename] = Document(
            error.filename, (), (f"{error.filename}: cannot be read: {error.strerror}",)
        )

    for path in paths:
        for file in walk(path, excludes, unreadable) if os.path.isdir(path) else [path]:
            files.setdefault(os.path.realpath(file), file)
    chapters = {real for real, file in files.items() if real not in documents and loader.is_chapter(file)}
    taken_in: set[str] = set()
    mains: dict[str, str] = {}  # for each main file that was looked for, the first of its chapters
    for real in sorted(files, key=chapters.__contains__):
        if real in taken_in or real in documents:  # of two files that take each other in, the first stays
            continue
        document = loader.load_chapter(files[real]) if real in chapters else loader.load(files[real])
        if document.only is None:
            taken_in |= parts_of(document)
        else:
            real = mains.setdefault(os.path.realpath(document.path), real)
            if earlier := documents.get(real):
                known = {os.path.realpath(part) for part in document.only | (earlier.only or set())}
                parts = (part for part, _ in earlier.texts if os.path.realpath(part) in known)
                document = replace(earlier, only=frozenset(parts))
        documents[real] = document
    return [documents[real] for real in files if real in documents and real not in taken_in]
