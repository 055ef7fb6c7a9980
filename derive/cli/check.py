"""`derive check`."""

import math
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from derive.checking.result import Result
from derive.documents.discovery import Excludes, load_documents
from derive.documents.load import MAX_TEXT_BYTES, Loader, configured_macros, document_from_text
from derive.documents.model import Document
from derive.errors import DeriveError
from derive.files import decode, within_limit
from derive.render.findings import Tally
from derive.render.progress import progress
from derive.render.terminal import one_line
from derive.render.terminal_results import SourceLines, in_brief, in_full
from derive.running.runner import Checked, check_documents, with_statements
from derive.settings import Settings, find_settings

CLAIM_PATH = "<claim>"


@click.command("check")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("-e", "claims", multiple=True, metavar="CLAIM", help="Check this formula. It fails if it is not decided.")
@click.option(
    "--let", multiple=True, metavar="STATEMENT", help="A declaration, definition or assumption to start from."
)
@click.option("--strict/--no-strict", default=None, help="Also fail what is unchecked, and doubtful assumptions.")
@click.option(
    "--fail-under", type=click.FloatRange(0, 100), metavar="PERCENT", help="Fail if fewer claims are decided."
)
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave these files or folders out.")
@click.option("--force-exclude", is_flag=True, help="Leave out excluded files even when they are named.")
@click.option("--add-hints", is_flag=True, help='Write a "skip" hint before each formula that fails today.')
@click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Processes. [default: all cores, if that pays]")
@click.option("-v", "--verbose", is_flag=True, help="List every verdict, not only those that fail.")
@click.option("--format", "style", type=click.Choice(["text", "json", "github"]), default="text", show_default=True)
def command(
    paths: tuple[str, ...],
    claims: tuple[str, ...],
    let: tuple[str, ...],
    strict: bool | None,
    fail_under: float | None,
    exclude: tuple[str, ...],
    force_exclude: bool,
    add_hints: bool,
    jobs: int | None,
    verbose: bool,
    style: str,
) -> None:
    r"""Give each formula in documents, or on the command line, a verdict.

    A PATH is a Markdown, LaTeX, notebook, reStructuredText or Python file, a folder of them, or - for standard input.
    With no PATH and no -e, the working folder is checked. Settings are read from [tool.derive] in pyproject.toml.

    Exit status: 0 all is well, 1 a formula failed, 2 the call or a file could not be used.

    Example: derive check -e '\nabla_w \|w\|^2 = 2w' --let 'w \in \mathbb{R}^n'
    """
    if add_hints and (claims or "-" in paths):
        raise click.UsageError("--add-hints rewrites files, so it cannot be used with -e or standard input")
    if fail_under is not None and math.isnan(fail_under):
        raise click.BadParameter("give a number from 0 to 100", param_hint="--fail-under")
    found = find_settings(paths)
    settings = replace(
        found,
        let=(*found.let, *let),
        strict=found.strict if strict is None else strict,
        fail_under=found.fail_under if fail_under is None else fail_under,
        jobs=jobs or found.jobs,
    )
    if not paths and not claims:
        paths = tuple(os.path.relpath(settings.root / path) for path in settings.paths) or (".",)
    excludes = [Excludes(settings.root, settings.exclude), Excludes(Path(), exclude)]
    if force_exclude:
        paths = tuple(path for path in paths if not any(each.cover(path) for each in excludes))

    run = _check_claims(claims, settings.let) + _check_paths(paths, excludes, settings)
    if add_hints:
        run = _add_hints(run, excludes, settings)
    sys.exit(_report(run, settings, style, verbose))


def _check_claims(claims: Sequence[str], let: Sequence[str]) -> list[Checked]:
    run = []
    for number, claim in enumerate(claims, 1):
        from derive.checking.session import check_claim

        path = CLAIM_PATH if len(claims) == 1 else f"<claim {number}>"
        results = tuple(replace(result, path=path) for result in check_claim(claim, let))
        errors = () if results else (f'{path}: there is no claim here; "= ?" is filled in by derive repl and report',)
        run.append(Checked(Document(path, (), errors, texts={(path, None): claim}), results))
    return run


def _check_paths(paths: Sequence[str], excludes: Sequence[Excludes], settings: Settings) -> list[Checked]:
    documents = [_standard_input()] if "-" in paths else []
    documents += load_documents(
        [path for path in paths if path != "-"], excludes, Loader(configured_macros(settings.macros, settings.root))
    )
    if paths and not documents:
        return [Checked(Document("", (), warnings=(f"no file to check was found in {', '.join(paths)}",)))]
    with progress(len(documents)) as on_progress:
        return check_documents(with_statements(documents, settings.let), jobs=settings.jobs, progress=on_progress)


def _standard_input() -> Document:
    path = "<stdin>"
    try:
        text = decode(within_limit(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1), path, MAX_TEXT_BYTES), path)
        is_latex = text.lstrip().startswith((r"\documentclass", r"\begin{document}"))
        return document_from_text(text, path, "latex" if is_latex else "markdown")
    except DeriveError as error:
        return Document(path, (), errors=(error.message,))


def _add_hints(run: list[Checked], excludes: Sequence[Excludes], settings: Settings) -> list[Checked]:
    """Gives the run as it is with the hints."""
    from derive.cli.baseline import add_hints

    def check_again(path: str) -> Checked:
        return _check_paths([path], excludes, settings)[0]

    def announce(path: str, count: int) -> None:
        click.echo(f"{one_line(path)}: added {count} hint{'s' * (count != 1)}", err=True)

    return [add_hints(checked, settings.strict, check_again, announce) for checked in run]


def _report(run: list[Checked], settings: Settings, style: str, verbose: bool) -> int:
    """Prints the run, and gives its exit status."""
    results = [result for checked in run for result in checked.results]
    errors = [error for checked in run for error in checked.document.errors]
    warnings = [warning for checked in run for warning in checked.document.warnings]
    tally = Tally.of(results, settings.strict)
    shortfall = []
    if settings.fail_under is not None and tally.percent_decided < settings.fail_under:
        percent = math.floor(10 * tally.percent_decided) / 10
        shortfall.append(
            f"{tally.decided} of {tally.claims} claims were decided ({percent:g}%), "
            f"which is under the floor of {settings.fail_under:g}%; -v lists the rest"
        )
    for level, messages in (("warning", warnings), ("error", errors + shortfall)):
        for message in messages:
            click.echo(f"{level}: {one_line(message)}", err=True)

    if style == "json":
        from derive.render.json_results import as_json

        click.echo(as_json(results, errors, warnings, settings.strict))
    else:
        if style == "github":
            _print_for_github(results, errors + shortfall, settings.strict, verbose)
        else:
            _print_text(run, settings.strict, verbose)
        click.echo(tally)
    return 2 if errors else 1 if tally.failed or shortfall else 0


def _print_text(run: list[Checked], strict: bool, verbose: bool) -> None:
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for checked in run:
        source = SourceLines(checked.document.texts)
        is_claim = checked.document.path.startswith(CLAIM_PATH[:-1])
        for result in checked.results:
            if result.fails(strict):
                click.echo(in_full(result, source, strict, colour) + "\n")
            elif verbose or is_claim:
                click.echo(in_brief(result, colour, with_place=not is_claim))


def _print_for_github(results: list[Result], errors: list[str], strict: bool, verbose: bool) -> None:
    from derive.render.github import annotation, job_summary, workflow_command

    for error in errors:
        click.echo(workflow_command("error", [error], title="derive"))
    for result in results:
        if result.fails(strict) or (verbose and result.verdict == "unchecked"):
            click.echo(annotation(result, strict, os.environ.get("GITHUB_WORKSPACE")))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(job_summary(results, errors, strict))
