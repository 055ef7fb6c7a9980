"""Verdicts as text, in the manner of a compiler's messages."""

import re
from collections.abc import Mapping

import click

from derive.checking.result import Result
from derive.render.findings import advice, headline, notes, place
from derive.render.terminal import excerpt, one_line

COLOURS = {"proved": "green", "tested": "green", "wrong": "red", "conditional": "red", "unchecked": "yellow"}
BRIEF_LATEX = 100  # characters


class SourceLines:
    """The lines of a document's texts, split when first needed."""

    def __init__(self, texts: Mapping[tuple[str, int | None], str]) -> None:
        self._texts = texts
        self._lines: dict[tuple[str, int | None], list[str]] = {}

    def line(self, result: Result, number: int) -> str | None:
        key = result.path, result.cell
        if key not in self._lines:
            self._lines[key] = re.split("\r\n?|\n", self._texts[key]) if key in self._texts else []
        return self._lines[key][number - 1] if 0 < number <= len(self._lines[key]) else None


def _paint(text: str, result: Result, colour: bool) -> str:
    return click.style(text, fg=COLOURS.get(result.verdict), bold=True) if colour else text


def _headline(result: Result, colour: bool) -> str:
    word, colon, reason = one_line(headline(result)).partition(":")
    return _paint(word, result, colour) + colon + reason


def in_full(result: Result, source: SourceLines, strict: bool = False, colour: bool = False) -> str:
    """The verdict, its place, the line with a caret under the fix or else the step, and the notes."""
    fix = result.fix
    number, column = (fix.line, fix.column) if fix else (result.line, result.column)
    gutter = " " * max(2, len(str(number)))
    lines = [_headline(result, colour), f"{gutter}--> {one_line(place(result))}"]
    line = source.line(result, number)
    if line is None:
        remarks = [result.latex, *advice(result, strict)]
    else:
        if fix:
            length = fix.span[1] - fix.span[0]
        else:
            length = (result.end_column if result.end_line == number else len(line.rstrip()) + 1) - column
        text, carets = excerpt(line, column - 1, column - 1 + length)
        label = f" {one_line(fix.message)}" if fix else ""
        lines += [
            f"{gutter} |",
            f"{number:>{len(gutter)}} | {text}".rstrip(),
            f"{gutter} | {_paint(carets + label, result, colour)}",
        ]
        remarks = notes(result, strict)
    return "\n".join([*lines, *(f"{gutter} = {one_line(remark)}" for remark in remarks)])


def in_brief(result: Result, colour: bool = False, with_place: bool = True) -> str:
    """For a verdict that does not fail the run: the step on one line, and the reason under it."""
    latex = one_line(result.latex)
    latex = latex if len(latex) <= BRIEF_LATEX else latex[: BRIEF_LATEX - 1] + "…"
    opening = f"{one_line(place(result))}: " if with_place else ""
    remarks = [remark for remark in (result.reason, *advice(result)) if remark]
    first = f"{opening}{_paint(result.verdict, result, colour)}: {latex}"
    return "\n".join([first, *(f"   = {one_line(remark)}" for remark in remarks)])
