"""`:load`, `:save` and `:pdf`."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from derive.checking.result import Result
from derive.documents.load import kind_of, load_document, read_text
from derive.documents.model import Document
from derive.errors import DeriveError
from derive.files import write_atomically
from derive.render.findings import Tally
from derive.render.messages import SourceLines, in_full
from derive.repl.pad import Pad
from derive.repl.screen import Screen
from derive.reporting.sources import TOPICS, find_source

DEFAULT_STEM = "notes"


def path_of(argument: str) -> str:
    if "\0" in argument:
        raise DeriveError("a file's name cannot have a NUL character in it")
    quoted = re.fullmatch(r"(['\"])(.*)\1", argument)
    return os.path.expanduser(quoted[2] if quoted else argument)


def load(pad: Pad, screen: Screen, argument: str) -> list[Result]:
    """Reads a document on from the scope as it is. Its holes are filled only when `:steps` asks."""
    if not argument:
        raise DeriveError(f"say what to load: a file, or one of the topics {', '.join(TOPICS)}")
    path = path_of(argument)
    if kind_of(path) == "markdown":
        source = find_source(path)
        document, text = source.document, source.sheets[0].text
    else:
        document = load_document(path)
        text = "\n\n".join(_as_markdown(document))
    if document.errors:
        raise DeriveError(document.errors[0])
    state = pad.state
    formulas = tuple(
        replace(
            formula,
            section=state.section + formula.section,
            within=tuple(state.section + number for number in formula.within),
            paragraph=state.paragraph + 1 + formula.paragraph,
        )
        for formula in document.formulas
    )
    session = state.session.copy()
    results: list[Result] = []
    for _, outcome in session.read_document(replace(document, formulas=formulas)):
        results += outcome.results
        if outcome.holes:
            state = replace(state, question=outcome.holes[-1], derivation=None)
    if formulas:
        state = replace(state, section=formulas[-1].section, paragraph=formulas[-1].paragraph)
    pad.advance(replace(state, session=session, blocks=(*state.blocks, text.strip()), cause=f":load {argument}"))
    for warning in document.warnings:
        screen.error(DeriveError(warning), "warning")
    lines = SourceLines(document.texts)
    for result in results:
        if result.fails():
            screen.say(in_full(result, lines))
    counts = [f"{count} {verdict}" for verdict, count in Tally.of(results).counts.items() if count]
    screen.say(f"loaded {argument}: {', '.join(counts) or 'it states nothing'}")
    return results


def _as_markdown(document: Document) -> Iterator[str]:
    """The formulas with their sections and hints, and of the prose just the words, which the checker listens to."""
    section = 0
    for formula in document.formulas:
        if formula.section != section:
            section = formula.section
            yield f"## Part {section}"
        latex = " ".join(re.sub(r"(?<!\\)%[^\n]*", "", formula.latex).split())
        hints = "".join(f"<!-- derive: {directive} -->\n" for directive in sorted(formula.directives))
        words = " ".join(re.findall(r"(?<![\\\w])[^\W\d_]+[,.]?", formula.before))
        if formula.hidden:
            yield f"<!-- derive: ${latex}$ -->"
        elif not formula.problem:
            yield f"{words}\n{hints}{f'$${latex}$$' if formula.display else f'${latex}$'}".lstrip()


def _target(pad: Pad, argument: str, suffix: str) -> Path:
    if not pad.state.blocks:
        raise DeriveError("there is nothing to write yet")
    if not argument:
        return next((path for path in reversed(pad.written) if path.suffix == suffix), Path(DEFAULT_STEM + suffix))
    path = Path(path_of(argument))
    if os.path.isdir(path) or argument.endswith(("/", os.sep)):
        return path / (DEFAULT_STEM + suffix)
    return path if path.suffix else path.with_suffix(suffix)


def _refuse_to_replace(path: Path, command: str) -> DeriveError:
    return DeriveError(f"{path} exists, and is not from this sitting; give another name, or replace it with {command}!")


def save(pad: Pad, screen: Screen, argument: str, force: bool) -> None:
    path, text = _target(pad, argument, ".md"), pad.markdown()
    if kind_of(path) != "markdown" or path.suffix == ".pdf":
        raise DeriveError(f"{path}: the work is saved as Markdown, so name a .md file; :pdf typesets it")
    if os.path.exists(path) and not force and path not in pad.written and read_text(path).strip() not in text:
        raise _refuse_to_replace(path, ":save")
    write_atomically(path, text.encode(errors="replace"))
    pad.written.append(path)
    screen.say(f"saved {path}")


def typeset(pad: Pad, screen: Screen, argument: str, force: bool) -> None:
    from derive.api.functions import report

    path = _target(pad, argument, ".pdf")
    if path.suffix not in (".pdf", ".tex"):
        raise DeriveError(f"{path}: name a .pdf file, or a .tex file for the LaTeX; :save writes Markdown")
    if os.path.exists(path) and not force and path not in pad.written:
        raise _refuse_to_replace(path, ":pdf")
    built = report(pad.markdown(), path.parent, [path.suffix[1:]], path.stem)
    pad.written.append(path)
    for message in (*built.warnings, *built.open_holes, *built.errors):
        screen.error(DeriveError(message), "warning")
    screen.say(f"wrote {path}")
