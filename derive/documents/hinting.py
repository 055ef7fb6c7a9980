"""Writing hints into a document: only insertions, placed so that the page looks as it did."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence

from derive.documents.formats.notebook import markdown_cells, source_offsets
from derive.documents.marks import line_starts, plain_spacing
from derive.documents.model import Formula, Kind, Waiver

MAX_REASON = 240  # characters

Insertion = tuple[int, str]  # an offset, and what goes there

_MARKDOWN_OPENERS = re.compile(r"(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t])*+")
_FENCE_OR_BLOCK = re.compile(r"[\s>]*+(?:$|#|```|~~~|:::|---|\+\+\+|===|\||<|\$\$|\\\]|\\end|\[[^\]]*\]:)")
_TABLE_RULE = re.compile(r"[\s>]*+(?=[^|]*\|)[|:\s]*+-[-|:\s]*+$")


class _Text:
    """A file or cell, by lines."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.starts = [*line_starts(plain_spacing(text)), len(text)]
        found = re.search("\r\n?|\n", text)
        self.newline = found[0] if found else "\n"

    def number(self, offset: int) -> int:
        """Of the line, from 0."""
        return bisect_right(self.starts, offset, hi=len(self.starts) - 1) - 1

    def line(self, number: int) -> str:
        exists = 0 <= number < len(self.starts) - 1
        return self.text[self.starts[number] : self.starts[number + 1]].rstrip("\r\n") if exists else ""

    def indent(self, number: int) -> str:
        line = self.line(number)
        return line[: len(line) - len(line.lstrip(" \t"))]

    def paragraph(self, number: int) -> int:
        while self.line(number - 1).strip():
            number -= 1
        return number


def _in_markdown(text: _Text, formula: Formula, skip: str, reason: str) -> Insertion:
    """A comment that starts a line makes all that line HTML, so it is given a line of its own or follows text."""
    start = formula.span[0]
    number = text.number(start)
    hint = _markdown_comment(f"{skip}: {reason}", formula.path)
    lead = text.text[text.starts[number] : start]
    if not _MARKDOWN_OPENERS.fullmatch(lead):
        return start, hint
    if "|" in text.line(number) and _in_table(text, number):
        top = text.paragraph(number)  # a line of its own would end the table, so it goes above, and names its formula
        hint = _markdown_comment(f"{skip} {_named(formula)}: {reason}", formula.path)
        return text.starts[top], text.indent(top) + hint + text.newline
    previous = text.line(number - 1)
    goes_on = not lead.strip(" \t>") and not _FENCE_OR_BLOCK.match(previous) and not previous.endswith(("  ", "\\"))
    if goes_on and not formula.display:  # a line of its own would split the paragraph
        return text.starts[number - 1] + len(previous), hint
    return start, hint + text.newline + re.sub(r"[^>\t]", " ", lead)


def _markdown_comment(words: str, path: str) -> str:
    """MDX does not allow HTML's comments. A space keeps `words` from ending either kind."""
    words = re.sub(r"-(?=-)|\*(?=/)", r"\g<0> ", words)
    return f"{{/* derive: {words} */}}" if path.lower().endswith(".mdx") else f"<!-- derive: {words} -->"


def _in_table(text: _Text, number: int) -> bool:
    return any(_TABLE_RULE.match(text.line(row)) for row in range(text.paragraph(number), number + 2))


def _in_latex(text: _Text, formula: Formula, skip: str, reason: str) -> Insertion:
    """TeX drops a comment with its line end and the next line's indent, so one may stand anywhere."""
    start = formula.span[0]
    return start, f"% derive: {skip}: {reason}{text.newline}{text.indent(text.number(start))}"


def _in_rst(text: _Text, formula: Formula, skip: str, reason: str) -> Insertion:
    """A comment is a block, so it goes before the whole paragraph or directive, and names its formula."""
    number = text.number(formula.span[0])
    is_directive = text.text.startswith("..", formula.span[0])
    if formula.display:
        while number and not text.line(number).lstrip().startswith(".. math"):
            number -= 1
    else:
        number = text.paragraph(number)
    words = skip if is_directive else f"{skip} {_named(formula)}"
    return text.starts[number], f"{text.indent(number)}.. derive: {words}: {reason}{text.newline * 2}"


def _in_python(text: _Text, formula: Formula, skip: str, reason: str) -> Insertion:
    """A comment before the docstring, which then stays as it is for `help` and Sphinx."""
    number = text.number(formula.section_start)
    return text.starts[number], f"{text.indent(number)}# derive: {skip} {_named(formula)}: {reason}{text.newline}"


_PLACES: dict[Kind, Callable[[_Text, Formula, str, str], Insertion]] = {
    "markdown": _in_markdown,
    "latex": _in_latex,
    "rst": _in_rst,
    "python": _in_python,
}


def _skip(waiver: Waiver) -> str:
    parts = [f"{word} {number}" for word, number in (("row", waiver.row), ("step", waiver.step)) if number]
    return f"skip {', '.join(parts)}".strip()


def _named(formula: Formula) -> str:
    return f"${' '.join(formula.written.replace('$', '').split())}$"


def _harmless(reason: str) -> str:
    """With nothing that could split a table cell, or be taken for a formula or a template."""
    reason = "".join(char for char in " ".join(reason.split()) if char.isprintable() and char not in "$`{}\\")
    reason = reason.replace("|", "¦")
    return reason if len(reason) <= MAX_REASON else reason[: MAX_REASON - 3] + "..."


def skip_hints(text: str, path: str, kind: Kind, reasons: Sequence[tuple[Formula, Waiver]]) -> list[Insertion]:
    if kind == "notebook":
        cells = {number: _Text(source) for number, source in markdown_cells(text, path).items()}
        offsets = source_offsets(text, {formula.cell for formula, _ in reasons})
        insertions = []
        for formula, waiver in reasons:
            assert formula.cell is not None
            offset, hint = _in_markdown(cells[formula.cell], formula, _skip(waiver), _harmless(waiver.reason))
            insertions.append((offsets[formula.cell][offset], json.dumps(hint, ensure_ascii=False)[1:-1]))
    else:
        lines = _Text(text)
        insertions = [
            _PLACES[kind](lines, formula, _skip(waiver), _harmless(waiver.reason)) for formula, waiver in reasons
        ]
    return sorted(insertions, key=lambda insertion: insertion[0])


def with_skip_hints(text: str, path: str, kind: Kind, reasons: Sequence[tuple[Formula, Waiver]]) -> str:
    parts = []
    done = 0
    for offset, hint in skip_hints(text, path, kind, reasons):
        parts += [text[done:offset], hint]
        done = offset
    return "".join([*parts, text[done:]])
