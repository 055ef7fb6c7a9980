"""Building reports: all of a report's files are made in memory, and only then written."""

import codecs
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

from derive.checking.result import Result
from derive.documents.load import MAX_TEXT_BYTES
from derive.errors import DeriveError
from derive.files import read_bytes, write_atomically
from derive.render.typeset.tex import stand_in
from derive.reporting.composing import Composer
from derive.reporting.latex_source import filled_sources
from derive.reporting.markdown_page import markdown_document
from derive.reporting.model import Part, Picture, Publication
from derive.reporting.pdf import Press
from derive.reporting.sources import COLLECTIONS, Source, find_source, source_from_file, source_from_text
from derive.reporting.tex_engine import NoEngineError, compiled, engine_for
from derive.reporting.tex_page import tex_document
from derive.reporting.typst_page import typst_document
from derive.reporting.working import Version, Work, work_out

FORMATS = ("tex", "pdf", "md")
DEFAULT_FORMATS = ("tex", "pdf")


@dataclass(frozen=True, slots=True)
class Report:
    """What was written, and what the author should know."""

    files: tuple[Path, ...]
    results: tuple[Result, ...] = ()
    open_holes: tuple[str, ...] = ()  # each message names its place
    errors: tuple[str, ...] = ()  # hints that could not be followed
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether no step is wrong, every hole is filled and every hint was followed."""
        return not (self.open_holes or self.errors or any(result.fails() for result in self.results))


@dataclass(frozen=True, slots=True)
class Draft:
    """A report that is worked out, and has no files yet. Its PDF is being set meanwhile, and `write` waits for it."""

    report: Report
    write: Callable[[], tuple[Path, ...]]


def report(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str] = "reports",
    formats: Sequence[str] = DEFAULT_FORMATS,
    name: str | None = None,
    version: Version = "full",
) -> Report:
    """Fill the holes of `source`, check its claims, and write it to the folder `out`.

    `source` is a path, the name of a built-in topic, or Markdown itself, which is told by its having a line break or a
    `$`. `name` is the stem of the files, if it is not to be the source's. `version` may be "handout" or "student".
    """
    if not isinstance(source, str):
        found = source_from_file(Path(source))
    elif ("\n" in source or "$" in source) and not os.path.isfile(source):
        found = source_from_text(source)
    else:
        found = find_source(source)
    draft = Builder(out, formats, [found.file] if found.file else [], version).draft(found, name)
    return replace(draft.report, files=draft.write())


class Builder:
    """Writes reports into one folder, and keeps each one's model so that the handbook need not work it out again."""

    def __init__(
        self,
        out: str | os.PathLike[str],
        formats: Sequence[str],
        inputs: Iterable[Path] = (),
        version: Version = "full",
    ) -> None:
        if version not in get_args(Version):
            raise DeriveError(f"the versions of a report are {', '.join(get_args(Version))}")
        self.version = version
        self.formats = (formats,) if isinstance(formats, str) else tuple(dict.fromkeys(formats))
        if not self.formats or not set(self.formats) <= set(FORMATS):
            raise DeriveError(
                f"the formats of a report are {', '.join(FORMATS)}, not {', '.join(self.formats) or 'none'}"
            )
        self.out = Path(out)
        self.press = Press()
        self._inputs: set[tuple[int, int]] = set()
        self._protect(inputs)
        self._parts: dict[str, Part] = {}
        self._written: dict[Path, str] = {}  # and from which document
        self._converted: dict[bytes, bytes] = {}  # pictures, as PDF

    def draft(self, source: Source, name: str | None = None) -> Draft:
        name = name or self._stem(source.name)
        if source.is_latex and "md" in self.formats:
            raise DeriveError(f"{source.document.path}: LaTeX is given back as .tex and PDF, and not as Markdown")
        self._claim(name, source.document.path)
        work = work_out(source, self.version)
        if source.is_latex:
            return self._draft_latex(work, name)
        files = _Files(name, source.document.path)
        warnings = list(source.document.warnings)
        if "md" in self.formats:
            files.main["md"] = markdown_document(work, lambda figure: files.add(figure.svg, "svg")).encode(
                errors="replace"
            )
        if self.formats != ("md",):
            composer = Composer(work, self.press)
            part = self._parts[source.name] = composer.part()
            self._protect(composer.inputs)
            warnings = composer.warnings
            warnings += self._typeset(Publication(part.title, (part,), part.byline), files)
        found = Report((), tuple(work.results), tuple(work.open_holes), tuple(work.errors), tuple(warnings))
        return Draft(found, partial(self._write, files))

    def _stem(self, name: str) -> str:
        return name if self.version == "full" else f"{name}-{self.version}"

    def _draft_latex(self, work: Work, name: str) -> Draft:
        """A file that it takes in, and that has a hole, is written under the same path from the report."""
        filled, origin = filled_sources(work), work.source.document.path
        folder, files = Path(origin).parent, _Files(name, origin)
        self._protect(Path(path) for path, _ in work.source.document.texts)
        warnings, errors = [*work.source.document.warnings, *filled.warnings], list(work.errors)
        sources = {}
        for path, text in filled.texts.items():
            inside = f"{name}.tex" if path == origin else os.path.relpath(path, folder)
            if inside.startswith(".."):
                raise DeriveError(f"{path}: its holes cannot be filled, since it is outside the folder of {origin}")
            has_mark = read_bytes(path, MAX_TEXT_BYTES).startswith(codecs.BOM_UTF8)
            sources[inside] = codecs.BOM_UTF8 * has_mark + text.encode()
        if "tex" in self.formats:
            files.main["tex"], *_ = sources.values()
            files.parts = dict(list(sources.items())[1:])
        try:
            if "pdf" in self.formats:
                files.main["pdf"] = compiled(engine_for(filled.texts[origin]), sources, folder)
        except DeriveError as error:
            is_minor = isinstance(error, NoEngineError) and "tex" in self.formats
            (warnings if is_minor else errors).append(f"{origin}: no PDF is built: {error.message}")
        found = Report((), tuple(work.results), (*work.open_holes, *filled.problems), tuple(errors), tuple(warnings))
        return Draft(found, partial(self._write, files))

    def draft_book(self, name: str) -> Draft:
        """The topics of a collection, which must have been built, as one book."""
        book = COLLECTIONS[name]
        if unbuilt := [topic for topic in book.topics if topic not in self._parts]:
            raise DeriveError(f"{name} is not built, as it lacks {', '.join(unbuilt)}")
        files = _Files(self._stem(name), name)
        publication = Publication((book.title,), tuple(self._parts[topic] for topic in book.topics), (book.byline,))
        return Draft(Report((), warnings=tuple(self._typeset(publication, files))), partial(self._write, files))

    def _protect(self, inputs: Iterable[Path]) -> None:
        self._inputs.update(filter(None, map(_identity, inputs)))

    def _claim(self, name: str, origin: str) -> None:
        for suffix in self.formats:
            target = self.out / f"{name}.{suffix}"
            if self._written.setdefault(target, origin) != origin:
                raise DeriveError(
                    f"{origin}: {target} is the report of {self._written[target]}; build it with another -o"
                )

    def _typeset(self, publication: Publication, files: "_Files") -> list[str]:
        def as_pdf(picture: Picture) -> str:
            if picture.data not in self._converted:
                self._converted[picture.data] = self.press.picture_as_pdf(picture.data, picture.suffix)
            return files.add(self._converted[picture.data], "pdf")

        warnings: list[str] = []
        with _typesetting(files.origin):
            if "pdf" in self.formats:
                text, pictures = typst_document(publication)
                labels = (data.decode(errors="ignore") for name, data in pictures.items() if name.endswith(".svg"))
                missing = self.press.undrawable(set(text).union(*labels))
                warnings += _missing_glyphs(missing, files.origin)
                files.pdf = self.press.start(text.translate({ord(c): stand_in(c) for c in missing}), pictures)
            if "tex" in self.formats:
                files.main["tex"] = tex_document(publication, as_pdf).encode()
        return warnings

    def _write(self, files: "_Files") -> tuple[Path, ...]:
        if files.pdf:
            with _typesetting(files.origin):
                files.main["pdf"] = files.pdf.result()
        main = {
            self.out / f"{files.name}.{suffix}": files.main[suffix] for suffix in self.formats if suffix in files.main
        }
        pictures = {self.out / name: data for data, name in files.pictures.items()}
        pictures |= {self.out / name: data for name, data in files.parts.items()}
        if taken := next((path for path in pictures | main if _identity(path) in self._inputs), None):
            raise DeriveError(f"{taken} is an input, and is never overwritten; choose another folder with -o")
        for path, data in (pictures | main).items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise DeriveError(f"{path.parent}: cannot be made a folder: {error.strerror}") from None
            write_atomically(path, data)
        return tuple(main)


class _Files:
    """One report's files, before they are written."""

    def __init__(self, name: str, origin: str) -> None:
        self.name = name
        self.origin = origin
        self.pdf: Future[bytes] | None = None
        self.main: dict[str, bytes] = {}  # by suffix
        self.pictures: dict[bytes, str] = {}
        self.parts: dict[str, bytes] = {}  # the files that a LaTeX document takes in, by their paths
        self._counts: dict[str, int] = {}

    def add(self, data: bytes, suffix: str) -> str:
        """The picture's path from the report. TeX reads it, so it has only the plainest characters."""
        if data not in self.pictures:
            stem = re.sub(r"[^A-Za-z0-9-]", lambda found: f"_{ord(found[0]):x}", self.name)[:120]
            self._counts[suffix] = self._counts.get(suffix, 0) + 1
            self.pictures[data] = f"figures/{stem}-{self._counts[suffix]}.{suffix}"
        return self.pictures[data]


@contextmanager
def _typesetting(origin: str) -> Iterator[None]:
    try:
        yield
    except DeriveError as error:
        raise DeriveError(f"{origin}: cannot be typeset: {error.message}") from None


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name and link of one file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _missing_glyphs(missing: set[str], origin: str) -> list[str]:
    """Letters without a font stop the PDF. A picture character, such as an emoji, is given by its name."""
    letters = sorted(char for char in missing if unicodedata.category(char)[0] == "L")
    if letters:
        wide = unicodedata.east_asian_width(letters[-1]) == "W"
        remedy = (
            "pip install 'derive-math[cjk]', or install Noto CJK (apt install fonts-noto-cjk)"
            if wide
            else "install one that has, such as Noto (apt install fonts-noto-core)"
        )
        raise DeriveError(f"no font on this machine has {' '.join(letters[-3:])}; {remedy}")
    shown = " ".join(sorted(char for char in missing if stand_in(char))[:8])
    remedy = "install one that has (apt install fonts-noto-color-emoji)"
    return [f"{origin}: no font on this machine has {shown}, so the PDF gives their names; {remedy}"] if shown else []
