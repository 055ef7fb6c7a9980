"""The main file that a LaTeX chapter belongs to."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from derive.documents.projects.folders import upwards

MAX_LEVELS = 4  # folders, from the chapter's own, in which a main file is looked for

_CLASS = re.compile(r"(?m)^[^%\n]*?\\document(?:class|style)\s*(?:\[(?P<option>[^\]]*)\])?\s*\{(?P<name>[^{}]*)\}")
_ROOT = re.compile(r"(?im)^\s*%\s*!\s*tex\s+root\s*=\s*(.*\S)")
_BODY = re.compile(r"(?m)^[^%\n]*?\\begin\s*\{document\}")
_TAKES_IN = re.compile(r"\\(?:input|include|subfile|(?:sub)?import)")


def is_main(text: str) -> bool:
    found = _CLASS.search(text)
    return found["name"] != "subfiles" if found else bool(_BODY.search(text))


def may_take_in(text: str) -> bool:
    return bool(_TAKES_IN.search(text)) and is_main(text)


def named_main(text: str, path: str) -> str | None:
    r"""The file that `\documentclass[main]{subfiles}` or `% !TEX root = main.tex` names."""
    found = _CLASS.search(text)
    root = _ROOT.search(text, 0, 2_000)
    name = found["option"] if found and found["name"] == "subfiles" else root[1] if root else None
    if not name:
        return None
    name = name.strip().strip('"').replace("\\", "/")
    return os.path.normpath(Path(path).parent / (name if name.endswith((".tex", ".ltx")) else f"{name}.tex"))


def latex_files_above(path: str) -> Iterator[list[str]]:
    """Folder by folder, spelled as `path` is: from the working folder, or in full."""
    for level, folder in enumerate(islice(upwards(Path(path).parent), MAX_LEVELS)):
        spelled = Path(os.path.normpath(Path(path).parent.joinpath(*[".."] * level)))
        yield [os.path.normpath(spelled / file.name) for file in sorted(folder.glob("*.tex")) if file.is_file()]
