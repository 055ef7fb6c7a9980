"""An open file as it was last checked, and what the protocol's messages say of it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lsprotocol import types
from pygls.workspace import PositionCodec

from derive.checking.result import Result
from derive.documents.assembly import Page
from derive.errors import Span
from derive.meaning.words.wording import typeset
from derive.notation.unicode import to_unicode
from derive.render.coverage import unknown_macros
from derive.render.findings import advice, headline, is_crash
from derive.running.runner import Checked

Severity = types.DiagnosticSeverity


@dataclass(frozen=True)
class Snapshot:
    uri: str
    version: int | None
    page: Page
    checked: Checked
    strict: bool
    codec: PositionCodec
    kept: tuple[types.Diagnostic, ...] = ()  # from an earlier text, for the sections that were not checked again

    def results(self) -> Iterator[Result]:
        return (result for result in self.checked.results if self.is_here(result.path))

    def is_here(self, path: str) -> bool:
        return path == self.page.path

    def span(self, result: Result) -> Span:
        start = self.page.offset(result.line, result.column)
        return start, max(start, self.page.offset(result.end_line, result.end_column))

    def offset(self, position: types.Position) -> int:
        """Lines are as the protocol counts them, and columns in the units that the client chose."""
        start = self.page.offset(min(position.line + 1, self.page.position(len(self.page.text))[0]), 1)
        line = self.page.text[start:].partition("\n")[0]
        return start + self.codec.position_from_client_units([line], types.Position(0, position.character)).character

    def range(self, span: Span) -> types.Range:
        def position(offset: int) -> types.Position:
            line, column = self.page.position(offset := min(offset, len(self.page.text)))
            return types.Position(line - 1, self.codec.client_num_units(self.page.text[offset - column + 1 : offset]))

        return types.Range(*map(position, span))

    def diagnostics(self) -> list[types.Diagnostic]:
        document = self.checked.document
        notices = [
            *(self._notice(error, Severity.Error) for error in document.errors),
            *(self._notice(warning, Severity.Warning) for warning in document.warnings),
            *(self._notice(warning, Severity.Information) for warning in unknown_macros(list(self.results()))),
        ]
        return [*self.kept, *filter(None, map(self.diagnostic, self.results())), *filter(None, notices)]

    def diagnostic(self, result: Result) -> types.Diagnostic | None:
        if result.fails(self.strict) or is_crash(result):
            severity = Severity.Error if result.fails() else Severity.Warning
        elif result.suspect:
            severity = Severity.Hint
        else:
            return None
        message = "\n".join([headline(result), *advice(result, self.strict)])
        return types.Diagnostic(self.range(self.span(result)), message, severity, result.verdict, source="derive")

    def _notice(self, message: str, severity: Severity) -> types.Diagnostic | None:
        """One about another file of the project is left to that file."""
        found = re.match(rf"{re.escape(self.page.path)}(?::(\d+):(\d+))?: ", message)
        if not found and re.match(r".+?:\d+:\d+: ", message):
            return None
        start = self.page.offset(int(found[1]), int(found[2])) if found and found[1] else 0
        span = start, start + len(self.page.text[start : start + 200].partition("\n")[0])
        return types.Diagnostic(self.range(span), message[found.end() if found else 0 :], severity, source="derive")

    def at(self, span: Span) -> list[Result]:
        """The steps that `span` touches; or where it is on none, the next step of the formula that it is in."""
        if touched := [one for one in self.results() if (own := self.span(one))[0] <= span[1] and span[0] <= own[1]]:
            return touched
        formulas = self.checked.document.formulas
        around = [
            result
            for index, result in zip(self.checked.owners, self.checked.results, strict=True)
            if self.is_here(result.path) and formulas[index].span[0] <= span[0] < formulas[index].span[1]
        ]
        return [result for result in around if self.span(result)[0] > span[0]][:1] or around[-1:]

    def hover(self, position: types.Position) -> types.Hover | None:
        offset = self.offset(position)
        if not (results := self.at((offset, offset))):
            return None
        result = results[0]
        lines = [headline(result), *(() if self.diagnostic(result) else advice(replace(result, assumptions=())))]
        lines += [
            f"by {to_unicode(typeset(one.latex))}  ({os.path.basename(one.path)}:{one.line})" for one in result.premises
        ]
        lines += [""] * bool(result.types) + [f"{to_unicode(name)}: {kind}" for name, kind in result.types]
        # As plain text, so that nothing in a document becomes a link or a picture.
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, "\n".join(lines)))
