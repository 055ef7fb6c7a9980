"""What `derive check` prints: failures as they are found, and then the summary."""

import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext

import click

from derive.checking.result import Result
from derive.render.coverage import Coverage, unknown_macros
from derive.render.findings import Tally, is_crash, suspects
from derive.render.messages import SourceLines, in_brief, in_full
from derive.render.terminal import one_line, printable
from derive.running.runner import Checked
from derive.settings import Settings

CLAIM_PATH = "<claim>"
STYLES = ("text", "json", "github", "html")


class Output:
    def __init__(self, settings: Settings, style: str, verbose: bool, with_suspects: bool) -> None:
        self.run: list[Checked] = []
        self.settings = settings
        self.style = style
        self.verbose = verbose
        self.with_suspects = with_suspects
        self._colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        self._sources: dict[str, SourceLines] = {}  # by path
        self._results: list[Result] = []
        self._seen: dict[tuple[object, ...], int] = {}  # the first document that each step was found in
        self._document = self._result = 0  # the next to be shown

    def show_found(self, aside: Callable[[], AbstractContextManager[None]] = nullcontext, wait: bool = True) -> None:
        """In the order of the documents, so what follows one that is unfinished must `wait`."""
        for result in self._news(wait):
            self._results.append(result)
            if text := self._shown(result):
                with aside():
                    click.echo(text)

    def finish(self, is_whole: bool = True) -> int:
        """Gives the exit status."""
        self.show_found(wait=False)
        results, strict = self._results, self.settings.strict
        errors = list(dict.fromkeys(error for checked in self.run for error in checked.document.errors))
        warnings = self._warnings()
        tally = Tally.of(results, strict)
        shortfall = self._shortfall(tally) if is_whole else []
        for level, messages in (("warning", warnings), ("error", errors + shortfall)):
            for message in messages:
                click.echo(f"{level}: {one_line(message)}", err=True)
        if self.style == "json":
            from derive.render.json_results import as_json

            click.echo(as_json(results, errors + ["interrupted"] * (not is_whole), warnings, strict))
        elif self.style == "html":
            from derive.render.page.whole import Checked as Shown
            from derive.render.page.whole import page

            shown = [Shown(checked.document, checked.results, checked.owners) for checked in self.run]
            click.echo(
                page(shown, errors + shortfall + ["interrupted"] * (not is_whole), warnings).encode(errors="replace")
            )
        else:
            self._summary(errors + shortfall)
            click.echo(tally)
        return 2 if errors else 1 if tally.failed or shortfall else 0

    def _news(self, wait: bool) -> Iterator[Result]:
        """A file that several documents take in is reported once, unless they make different things of it."""
        while self._document < len(self.run):
            checked = self.run[self._document]
            for result in checked.results[self._result :]:
                self._result += 1
                if result.path not in self._sources or result.cell is not None:
                    self._sources[result.path] = SourceLines(checked.document.texts)
                step = result.path, result.cell, result.line, result.column, result.verdict
                if self._seen.setdefault(step, self._document) == self._document:
                    yield result
            if wait and not checked.is_done:
                return
            self._document, self._result = self._document + 1, 0

    def _shown(self, result: Result) -> str:
        strict, is_claim = self.settings.strict, result.path.startswith(CLAIM_PATH[:-1])
        stands_out = result.fails(strict) or is_crash(result)
        if self.style == "github" and (stands_out or (self.verbose and result.verdict == "unchecked")):
            return self._in_full(result)
        if self.style != "text" or not (stands_out or self.verbose or is_claim):
            return ""
        return self._in_full(result) if stands_out else in_brief(result, self._colour, with_place=not is_claim)

    def _in_full(self, result: Result) -> str:
        if self.style == "text":
            return in_full(result, self._sources[result.path], self.settings.strict, self._colour) + "\n"
        from derive.render.github import annotation

        return annotation(result, self.settings.strict, os.environ.get("GITHUB_WORKSPACE"))

    def _warnings(self) -> list[str]:
        """A file or a macro that is missing is named once, however many pages ask for it."""
        of_files = [result for result in self._results if not result.path.startswith(CLAIM_PATH[:-1])]
        of_documents = [warning for checked in self.run for warning in checked.document.warnings]
        warnings: dict[str, str] = {}
        for warning in (*of_documents, *unknown_macros(of_files)):
            missing = re.search(r": (\S+) (?:was not found|is not known|is outside)", warning)
            warnings.setdefault(missing[1] if missing else warning, warning)
        return list(warnings.values())

    def _shortfall(self, tally: Tally) -> list[str]:
        floor = self.settings.fail_under
        if floor is None or tally.percent_decided >= floor:
            return []
        percent = math.floor(10 * tally.percent_decided) / 10
        return [
            f"{tally.decided} of {tally.claims} claims were decided ({percent:g}%), "
            f"which is under the floor of {floor:g}%; -v lists the rest"
        ]

    def _summary(self, errors: list[str]) -> None:
        listed = suspects(self._results) if self.with_suspects else []
        for result in listed:
            if not result.fails(self.settings.strict):
                click.echo(self._in_full(result))
        if self.style == "text":
            of_files = (result for result in self._results if not result.path.startswith(CLAIM_PATH[:-1]))
            for line in () if self.verbose else Coverage.of(of_files).lines():  # -v has given every reason
                click.echo(printable(line))
            return
        from derive.render.github import job_summary, workflow_command

        for error in errors:
            click.echo(workflow_command("error", [error], title="derive"))
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(summary, "a", encoding="utf-8") as file:
                file.write(job_summary(self._results, errors, self.settings.strict))
