"""What a report is made from: a Markdown or LaTeX file, a notebook, a built-in topic, or Markdown text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from derive.documents.load import MAX_TEXT_BYTES, document_from_text, kind_of, read_text
from derive.documents.model import Document
from derive.errors import DeriveError
from derive.files import within_limit
from derive.reporting.notebook_outputs import code_cell, picture_url


@dataclass(frozen=True, slots=True)
class Collection:
    title: str
    byline: str
    topics: tuple[str, ...]


COLLECTIONS = {
    "handbook": Collection(
        "A Handbook of Regularisation",
        "Norms, losses, penalties and priors, with every step derived and checked",
        ("norms", "losses", "weight-decay", "l1-sparsity", "priors", "capacity"),
    ),
    "modern": Collection(
        "Modern Derivations",
        "From batch normalisation to diffusion, with every result derived and checked",
        (
            *("batch-norm", "attention", "policy-gradient", "dpo", "elbo", "diffusion"),
            *("gaussians", "maximum-entropy", "pca"),
        ),
    ),
}
TOPICS = tuple(topic for collection in COLLECTIONS.values() for topic in collection.topics)
TOPICS_FOLDER = Path(__file__).parent.parent / "topics"


@dataclass(frozen=True, slots=True)
class Sheet:
    """A stretch of Markdown: the whole file, or one cell of a notebook. Formulas' spans point into it."""

    text: str
    cell: int | None = None
    attachments: tuple[tuple[str, str], ...] = ()  # pictures pasted into the cell: each name and its `data:` URL


@dataclass(frozen=True, slots=True)
class Source:
    name: str  # the stem of the files that are written
    document: Document
    sheets: tuple[Sheet, ...]
    file: Path | None = None  # pictures are read from its folder, and from nowhere without one
    is_latex: bool = False


def source_from_text(text: str, name: str = "report", path: str = "<input>", file: Path | None = None) -> Source:
    within_limit(text.encode(errors="replace"), path, MAX_TEXT_BYTES)
    return Source(name, document_from_text(text, path, "markdown"), (Sheet(text),), file)


def source_from_topic(topic: str) -> Source:
    file = TOPICS_FOLDER / f"{topic}.md"
    return source_from_text(read_text(file), topic, file.name, file)


def source_from_file(file: Path) -> Source:
    kind = kind_of(file)
    if kind not in ("markdown", "notebook", "latex"):
        raise DeriveError(
            f"{file}: a report is made from Markdown, LaTeX or a notebook; `derive check` reads this file"
        )
    text = read_text(file)
    if kind == "markdown":
        return source_from_text(text, file.stem, str(file), file)
    document = document_from_text(text, str(file), kind)
    if kind == "latex":
        return Source(file.stem, document, (Sheet(text),), file, is_latex=True)
    try:
        return Source(file.stem, document, tuple(_cells(json.loads(text))), file)
    except (KeyError, TypeError, AttributeError):
        raise DeriveError(f"{file}: this is not a notebook of format 4; open it in Jupyter and save it") from None


def find_source(name: str) -> Source:
    """The file of that name, or else the topic."""
    if name in TOPICS and not Path(name).is_file():
        return source_from_topic(name)
    if re.fullmatch(r"[\w-]{1,100}", name) and not Path(name).exists():
        raise DeriveError(f"{name}: there is no such file or topic; the topics are {', '.join(TOPICS)}")
    return source_from_file(Path(name))


def _cells(notebook: Any) -> Iterator[Sheet]:
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "python")
    for number, cell in enumerate(notebook["cells"], 1):
        text = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            pasted = ((name, picture_url(data)) for name, data in (cell.get("attachments") or {}).items())
            yield Sheet(text, number, tuple((name, url) for name, url in pasted if url))
        elif cell["cell_type"] == "code" and text.strip():
            yield Sheet(code_cell(text, language, cell.get("outputs", ())), number)
