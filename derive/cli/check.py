"""`derive check`."""

import math
import os
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from derive.cli.output import CLAIM_PATH, STYLES, Output
from derive.documents.discovery import Excludes, load_documents
from derive.documents.load import MAX_TEXT_BYTES, Loader, configured_macros
from derive.documents.model import Document
from derive.errors import DeriveError
from derive.files import decode, within_limit
from derive.render.progress import Progress
from derive.render.terminal import one_line
from derive.running.cache import Cache, cache_file
from derive.running.memory import RememberingLoader
from derive.running.runner import Checked, Run, with_statements
from derive.settings import Settings, find_settings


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
@click.option("--suspects", is_flag=True, help="List the false steps that fall short of an alarm, likeliest first.")
@click.option("--no-cache", is_flag=True, help="Neither use nor keep the results of other runs.")
@click.option("--format", "style", type=click.Choice(STYLES), default="text", show_default=True)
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
    suspects: bool,
    no_cache: bool,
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
        paths = tuple(_from_here(settings.root / path) for path in settings.paths) or (".",)
    excludes = [Excludes(settings.root, settings.exclude), Excludes(Path(), exclude)]
    if force_exclude:
        paths = tuple(path for path in paths if not any(each.cover(path) for each in excludes))

    output = Output(settings, style, verbose, suspects)
    output.run += _check_claims(claims, settings.let)
    with closing(Cache(None if no_cache or not paths else cache_file())) as cache:
        try:
            if add_hints:
                output.run += _add_hints(paths, excludes, settings, cache)
            else:
                _check_paths(paths, excludes, settings, cache, output)
        except KeyboardInterrupt:
            output.finish(is_whole=False)
            raise
    sys.exit(output.finish())


def _from_here(path: Path) -> str:
    return os.path.relpath(path) if path.anchor in ("", Path.cwd().anchor) else os.fspath(path)


def _check_claims(claims: Sequence[str], let: Sequence[str]) -> list[Checked]:
    run = []
    for number, claim in enumerate(claims, 1):
        from derive.checking.session import check_claim

        path = CLAIM_PATH if len(claims) == 1 else f"<claim {number}>"
        results = [replace(result, path=path) for result in check_claim(claim, let)]
        errors = () if results else (f'{path}: there is no claim here; "= ?" is filled in by derive repl and report',)
        run.append(Checked(Document(path, (), errors, texts={(path, None): claim}), results))
    return run


def _check_paths(
    paths: Sequence[str], excludes: Sequence[Excludes], settings: Settings, cache: Cache, output: Output | None = None
) -> list[Checked]:
    """With no `output`, and for a page, the documents have their formulas even where their results are known."""
    needs_formulas = output is None or output.style == "html"
    macros = configured_macros(settings.macros, settings.root)
    loader = RememberingLoader(macros, cache=Cache(None) if needs_formulas else cache, let=settings.let)
    documents = [_standard_input(loader)] if "-" in paths else []
    documents += load_documents([path for path in paths if path != "-"], excludes, loader)
    if paths and not documents:
        documents = [Document("", (), warnings=(f"no file to check was found in {', '.join(paths)}",))]
    run = Run(with_statements(documents, settings.let), cache, loader.remembered)
    if output:
        output.run += run.checked
    try:
        with Progress(sum(len(checked.document.formulas) for checked in run.checked)) as progress:

            def on_progress(formulas: int) -> None:
                progress.done += formulas
                if output:
                    output.show_found(progress.aside)

            run.on_progress = on_progress
            run.check(jobs=settings.jobs)
    finally:
        for checked in run.checked:
            if checked.is_done and not checked.has_failed:
                loader.keep(checked.document, tuple(checked.results))
    return run.checked


def _standard_input(loader: Loader) -> Document:
    path = "<stdin>"
    try:
        text = decode(within_limit(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1), path, MAX_TEXT_BYTES), path)
        is_latex = text.lstrip().startswith((r"\documentclass", r"\begin{document}"))
        return loader.from_text(text, path, "latex" if is_latex else "markdown")
    except DeriveError as error:
        return Document(path, (), errors=(error.message,))


def _add_hints(paths: Sequence[str], excludes: Sequence[Excludes], settings: Settings, cache: Cache) -> list[Checked]:
    """Gives the run as it is with the hints."""
    from derive.cli.baseline import add_hints

    def announce(path: str, count: int) -> None:
        click.echo(f"{one_line(path)}: added {count} hint{'s' * (count != 1)}", err=True)

    return add_hints(lambda: _check_paths(paths, excludes, settings, cache), settings.strict, announce)
