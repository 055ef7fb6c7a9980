"""The macros that a site gives to all of its pages."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from derive.documents.macros.configuration import Configuration, from_python, from_text, from_yaml
from derive.documents.marks import Traced
from derive.documents.projects.folders import is_within, project_folder, read_definitions, upwards
from derive.errors import DeriveError

# The file that makes a folder a site, and what else there its pages are built with.
SITES = {
    "_config.yml": ("_includes/**/*.*", "_layouts/*.*", "assets/js/*.js", "_static/*.js"),  # Jekyll, Jupyter Book
    "myst.yml": (),
    "_quarto.yml": (),
    "_quarto.yaml": (),
    "_output.yml": (),  # bookdown
    "conf.py": ("_templates/*.html",),
    "mkdocs.yml": ("overrides/**/*.html", "docs/overrides/**/*.html"),
    "mkdocs.yaml": ("overrides/**/*.html", "docs/overrides/**/*.html"),
    "hugo.toml": ("layouts/**/*.html",),
    "hugo.yaml": ("layouts/**/*.html",),
}
FOLDER_SETTINGS = "_metadata.yml"  # Quarto's, for a part of a site
SPHINX_FOLDERS = ("docs", "doc", "docs/source", "doc/source")  # which lie beside the code whose docstrings they show
NAMED_FROM = ("", "docs", "_static")  # where a name in the settings may start
MAX_FILES = 300

_MAY_DEFINE = re.compile(r"[mM]acros|\\(?:[a-z]*command|g?def|Declare|let)|math:|include|extends|javascript|\.tex|\.js")
_MINIFIED = re.compile(r"\.min\.js$|(?:^|/)(?:tex-[\w-]+|katex|MathJax)\.js$")


@dataclass(frozen=True, slots=True)
class Site:
    root: Path | None = None
    definitions: tuple[Traced, ...] = ()


def site_of(folder: Path, for_code: bool) -> Site:
    """The nearest site at or above `folder`."""
    parts: list[Path] = []
    for parent in upwards(folder):
        parts.insert(0, parent / FOLDER_SETTINGS)
        for root in (parent, *(parent / name for name in SPHINX_FOLDERS if for_code)):
            if names := [name for name in SITES if os.path.isfile(root / name)]:
                theme = sorted(path for name in names for pattern in SITES[name] for path in root.glob(pattern))
                files = [*(root / name for name in names), *theme, *parts]
                return Site(root, tuple(definitions_in(files, project_folder(root))))
    return Site()


def definitions_in(files: Iterable[Path], project: Path, looked_for: list[str] | None = None) -> Iterator[Traced]:
    """Those of the files, and of the files that they name. What is missing, or outside the project, has none."""
    waiting = list(files)[::-1]
    seen: set[str] = set()
    while waiting and len(seen) < MAX_FILES:
        path = waiting.pop()
        if looked_for is not None:
            looked_for.append(os.fspath(path))
        if os.path.isfile(path) and is_within(path, project) and (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            found = _configuration(path)
            yield from found.definitions
            waiting += [path.parent / base / name.lstrip("/") for name in found.files[::-1] for base in NAMED_FROM]


def _configuration(path: Path) -> Configuration:
    try:
        text = "" if _MINIFIED.search(path.as_posix()) else read_definitions(path)
    except DeriveError:  # a script too large to be the author's
        return Configuration()
    if not _MAY_DEFINE.search(text):
        return Configuration()
    if path.suffix in (".tex", ".sty", ".cls"):
        text = re.sub(r"(?<!\\)%.*", "", text)
    return {".yml": from_yaml, ".yaml": from_yaml, ".py": from_python}.get(path.suffix, from_text)(text)
