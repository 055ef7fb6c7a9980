"""Verdicts for GitHub Actions: workflow commands that annotate lines, and a job summary, which has room for all."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from derive.checking.result import Result
from derive.render.coverage import Coverage
from derive.render.findings import Tally, advice, headline, place
from derive.render.terminal import one_line

SUMMARY_BYTES = 900_000  # GitHub drops a step's summary that is over 1 MiB

_IN_MESSAGE = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_IN_PROPERTY = {**_IN_MESSAGE, ord(":"): "%3A", ord(","): "%2C"}


def workflow_command(level: str, lines: Sequence[str], **properties: object) -> str:
    listed = ",".join(f"{name}={one_line(str(value)).translate(_IN_PROPERTY)}" for name, value in properties.items())
    message = "\n".join(map(one_line, lines)).translate(_IN_MESSAGE)
    return f"::{level} {listed}::{message}"


def _from_root(path: str, workspace: str | None) -> str:
    """With `/`, on Windows too, where a file on another drive has no path from the root."""
    with suppress(ValueError):
        path = os.path.relpath(path, workspace) if workspace else path
    return path.replace(os.path.sep, "/")


def annotation(result: Result, strict: bool, workspace: str | None = None) -> str:
    """An error if the result fails the run, and otherwise a notice. GitHub wants paths from the repository's root."""
    where: dict[str, object] = {}
    if not result.path.startswith("<"):
        where["file"] = _from_root(result.path, workspace)
        if result.cell is None:  # the lines of a cell are not those of the file
            where |= {"line": result.line, "endLine": result.end_line}
            if result.line == result.end_line:  # columns are allowed only then
                where |= {"col": result.column, "endColumn": result.end_column}
    lines = [f"{place(result)}: {headline(result)}", result.latex, *advice(result, strict)]
    return workflow_command(
        "error" if result.fails(strict) else "notice", lines, **where, title=f"derive: {result.verdict}"
    )


def _code(text: str) -> str:
    """A code span that no text can end early, nor its table cell."""
    text = one_line(text)
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}".replace("|", r"\|") if text else ""


def job_summary(results: list[Result], errors: Sequence[str], strict: bool) -> str:
    rows = [f"| | error | | {_code(error)} |" for error in errors] + [
        f"| {_code(place(result))} | {result.verdict} | {_code(result.latex)} "
        f"| {'<br>'.join(_code(note) for note in (result.reason, *advice(result, strict)))} |"
        for result in results
        if result.fails(strict)
    ]
    lines = ["### derive check", "", str(Tally.of(results, strict)), ""]
    if (coverage := Coverage.of(results)).steps:
        lines += [f"{coverage.headline}.", ""]
    if rows:
        lines += ["| Place | Verdict | Step | Why |", "|---|---|---|---|"]
    room = SUMMARY_BYTES
    for shown, row in enumerate(rows):
        if (room := room - len(row.encode()) - 1) < 0:
            lines += ["", f"{len(rows) - shown} more are in the log."]
            break
        lines.append(row)
    return "\n".join(lines) + "\n"
