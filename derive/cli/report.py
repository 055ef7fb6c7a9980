"""`derive report`."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from derive.documents.discovery import Excludes, walk
from derive.documents.load import MAX_TEXT_BYTES, kind_of
from derive.errors import DeriveError
from derive.files import decode, within_limit
from derive.render.derivations import plain_maths
from derive.render.findings import Tally
from derive.render.messages import SourceLines, in_full
from derive.render.terminal import one_line
from derive.reporting.sources import COLLECTIONS, TOPICS, Source, find_source, source_from_text, source_from_topic

if TYPE_CHECKING:
    from derive.reporting.build import Builder, Draft, Report
    from derive.reporting.working import Version

FAILED, UNUSABLE = 1, 2


@click.command(
    "report", epilog="\b\n" + "\n".join(f"{name}: {', '.join(own.topics)}" for name, own in COLLECTIONS.items())
)
@click.argument("names", nargs=-1, metavar="[FILE | TOPIC | COLLECTION]...")
@click.option("-o", "--out", default="reports", show_default=True, metavar="DIR", help="The folder to write to.")
@click.option(
    "--format",
    "formats",
    type=click.Choice(["tex", "pdf", "md"]),
    multiple=True,
    default=("tex", "pdf"),
    help="Write only this. It may be given more than once. [default: tex and pdf]",
)
@click.option("--handout", is_flag=True, help="Write NAME-handout, with no marks and no appendix.")
@click.option("--student", is_flag=True, help="Write NAME-student, a handout whose holes are left open.")
def command(names: tuple[str, ...], out: str, formats: tuple[str, ...], handout: bool, student: bool) -> None:
    """Fill a document's holes (`= ?`) with derivations, check its claims, and typeset it. The PDF needs no TeX.

    A FILE is Markdown, LaTeX or a notebook, a folder of Markdown and notebooks, or - for standard input. A COLLECTION
    of built-in topics gives each of them, and all as one book; the default is the handbook. The paths of the files that
    were written go to standard output.

    Exit status: 0 all is well, 1 a step is wrong or a hole is still open, 2 the call or a file could not be used.
    """
    from derive.reporting.build import Builder

    books = [name for name in names if name in COLLECTIONS and not os.path.isfile(name)] if names else ["handbook"]
    names = tuple(dict.fromkeys(file for name in names if name not in books for file in _files(name, out)))
    loaders = {name: partial(_load, name) for name in names}
    loaders |= {topic: partial(source_from_topic, topic) for book in books for topic in COLLECTIONS[book].topics}
    chosen: dict[Version, bool] = {"full": not (handout or student), "handout": handout, "student": student}
    jobs: dict[str, Callable[[], Draft]] = {}
    for version in filter(chosen.get, chosen):
        builder = Builder(out, formats, [Path(name) for name in names], version)
        label = "" if version == "full" else f" ({version})"
        jobs |= {name + label: partial(_draft, builder, load) for name, load in loaders.items()}
        jobs |= {book + label: partial(builder.draft_book, book) for book in books if set(formats) != {"md"}}
    _tune_for_long_work()
    sys.exit(_run(jobs))


def _tune_for_long_work() -> None:
    # Each question to z3 takes and frees large blocks. Once glibc has freed a larger one, it keeps those for reuse.
    bytes(30 * 2**20)
    gc.set_threshold(500_000)  # most of what a report makes lasts until it is written


def _run(jobs: dict[str, Callable[[], "Draft"]]) -> int:
    """A report is written once the next is worked out, which gives Typst the time to set it."""
    statuses = [0]
    written: list[Path] = []
    waiting: list[Draft] = []

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except DeriveError as error:
            _say("error", error.message)
            statuses.append(UNUSABLE)

    def write(keep: int) -> None:
        while len(waiting) > keep:
            with attempt():
                written.extend(waiting.pop(0).write())

    try:
        for number, (name, job) in enumerate(jobs.items(), 1):
            click.echo(f"[{number}/{len(jobs)}] {one_line(name)}", err=True)
            with attempt():
                waiting.append(job())
                statuses.append(_announce(waiting[-1].report))
            write(keep=1)
        write(keep=0)
    finally:
        for file in written:
            click.echo(one_line(str(file)))
    return max(statuses)


def _files(name: str, out: str) -> Iterator[str]:
    """A folder stands for the documents in it, but for those that are reports themselves."""
    if not os.path.isdir(name) or name in TOPICS:
        yield name
        return

    def refuse(error: OSError) -> None:
        raise error

    reports = Path(out).resolve()
    files = [
        file
        for file in walk(name, [Excludes(Path(), ())], refuse)
        if kind_of(file) in ("markdown", "notebook")
        and (Path(name).resolve().is_relative_to(reports) or not Path(file).resolve().is_relative_to(reports))
    ]
    if not files:
        raise DeriveError(f"{name}: this folder has no Markdown file or notebook")
    yield from files


def _load(name: str) -> Source:
    if name != "-":
        return find_source(name)
    path = "<stdin>"
    return source_from_text(
        decode(within_limit(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1), path, MAX_TEXT_BYTES), path), path=path
    )


def _draft(builder: "Builder", load: Callable[[], Source]) -> "Draft":
    source = load()
    draft = builder.draft(source)
    report = draft.report
    lines = SourceLines(source.document.texts)
    for result in report.results:
        if result.fails():
            click.echo(in_full(result, lines) + "\n", err=True)
    if report.results:
        click.echo(f"      {Tally.of(list(report.results), False)}", err=True)
    return draft


def _announce(report: "Report") -> int:
    for level, messages in (("warning", report.warnings), ("error", report.open_holes + report.errors)):
        for message in messages:
            _say(level, message)
    return UNUSABLE if report.errors else 0 if report.ok else FAILED


def _say(level: str, message: str) -> None:
    click.echo(f"{level}: {one_line(plain_maths(message))}", err=True)
