"""The model as a Typst document. All of a user's text is inside string literals."""

from itertools import zip_longest
from pathlib import Path
from typing import TypeGuard, assert_never

from derive.notation.layout import NOTHING, Box
from derive.render.typeset.typst import string, to_typst
from derive.reporting import model, page
from derive.reporting.model import Block, Blocks, Inline, Part, Prose, Publication
from derive.reporting.pdf import FONT_LIST
from derive.reporting.wording import APPENDIX, CONTENTS, EXPLANATION, plain

STYLE = Path(__file__).with_name("style.typ")
STYLES = {
    "emphasis": "emph",
    "strong": "strong",
    "struck": "strike",
    "subscript": "sub",
    "superscript": "super",
    "footnote": "footnote",
}
BREAK_HERE = "\u200b"
KOREAN_SHARE = 0.1  # of the prose, above which captions and line spacing are Korean


def typst_document(publication: Publication) -> tuple[str, dict[str, bytes]]:
    """The source, and the pictures that it names."""
    files: dict[str, bytes] = {}
    chapters = publication.has_chapters
    printers = [_Printer(part, number if chapters else None, files) for number, part in enumerate(publication.parts, 1)]
    first = printers[0]
    byline = first.prose(publication.byline) if publication.byline else "none"
    body = [f"title-block({first.prose(publication.title)}, {byline})"]
    if chapters:
        body.append(f"contents({string(CONTENTS)})")
    for printer in printers:
        if chapters:
            body += ["pagebreak(weak: true)", f"heading(level: 1, {printer.prose(printer.part.title)})"]
        body.append(printer.blocks(printer.part.blocks, page.TEXT_WIDTH))
    if any(part.checks for part in publication.parts):
        body.append("pagebreak(weak: true)" if chapters else "place.flush()")
        body.append(f"heading(level: 1, numbering: none, {string(APPENDIX)})")
        body.append(f"block(sticky: true, par({first.prose(EXPLANATION)}))")
    for printer in printers:
        if checks := printer.part.checks:
            if chapters:
                body.append(f"heading(level: 2, numbering: none, outlined: false, {printer.prose(printer.part.title)})")
            body.append(printer.table(checks, page.TEXT_WIDTH, long=True))
    text = "\n".join(f"#{statement}\n" for statement in body)
    words = "".join(plain(block.content) for part in publication.parts for block in part.blocks if _is_prose(block))
    korean = KOREAN_SHARE * len(words) < sum("가" <= char <= "힣" for char in words)
    settings = {
        "fonts": FONT_LIST,
        "title": string(plain(publication.title)),
        "chapters": str(chapters).lower(),
        "language": string("ko" if korean else "en"),
    }
    preamble = "".join(f"#let {name} = {value}\n" for name, value in settings.items())
    return preamble + STYLE.read_text(encoding="utf-8") + "\n" + text, files


def _is_prose(block: Block) -> TypeGuard[model.Paragraph | model.Heading]:
    return isinstance(block, model.Paragraph | model.Heading)


def _array(items: list[str]) -> str:
    return f"({''.join(item + ', ' for item in items)})"


def _cell(cell: Box, column: int) -> str:
    """After an `&` something empty stands first, so that a relation has its space."""
    if cell == NOTHING:
        return "[]"
    return f"$display({to_typst(Box('row', '', (NOTHING, *cell.items)) if column % 2 else cell)})$"


class _Printer:
    def __init__(self, part: Part, chapter: int | None, files: dict[str, bytes]) -> None:
        self.part = part
        self.chapter = chapter
        self.files = files

    def prose(self, prose: Prose) -> str:
        return "{" + "; ".join(("[]", *map(self._inline, prose))) + "}"

    def _inline(self, inline: Inline) -> str:
        match inline:
            case str():
                return string(page.LONG_WORD.sub(lambda word: BREAK_HERE.join(page.unbroken(word[0])), inline))
            case model.Maths(box, mark):
                maths = f"${to_typst(box)}$"
                if page.widest_piece(inline) > page.WIDEST_INLINE:
                    maths = f"box(fit({maths}))"
                elif page.is_short(inline):
                    maths = f"box({maths})"
                return maths + (f"; sym.wj; mark({string(mark)})" if mark else "")
            case model.Code(text):
                return f"raw({string(BREAK_HERE.join(page.unbroken(text)))})"
            case model.Styled(style, content):
                return f"{STYLES[style]}({self.prose(content)})"
            case model.Link(url, content):
                return f"link({string(url)}, {self.prose(content)})"
            case model.Reference(label):
                number = self.part.labels.get(label)
                return self._number(number) if number else string(f"({label})")
            case model.Badge(mark):
                return f"box(width: 1.1em, align(center, marks.{mark}))"
            case model.LineBreak():
                return "linebreak()"
        assert_never(inline)

    def blocks(self, blocks: Blocks, room: float) -> str:
        statements = ["[]"]
        for block, following in zip_longest(blocks, blocks[1:]):
            text = self._block(block, room)
            # Words that lead to a display stay on its page, and a display stays with an objection to it.
            leads = (
                isinstance(block, model.Paragraph)
                and isinstance(following, model.Display | model.Items)
                and page.is_brief(block.content)
            )
            is_title = following is not None and page.is_title(block)
            is_remarked = (
                isinstance(block, model.Display) and isinstance(following, model.Remark) and following.alarming
            )
            statements.append(f"block(width: 100%, sticky: true, {text})" if leads or is_remarked or is_title else text)
        return "{\n" + "\n".join(statements) + "\n}"

    def _block(self, block: Block, room: float) -> str:
        match block:
            case model.Paragraph(content):
                return f"par({self.prose(content)})"
            case model.Heading(level, content, numbered):
                numbering = "" if numbered else "numbering: none, "
                heading = f"heading(level: {level + bool(self.chapter)}, {numbering}{self.prose(content)})"
                return f"place.flush()\n{heading}"  # a figure stays in its own section
            case model.Display():
                return self._display(block)
            case model.Remark(content, alarming):
                return f"remark({self.prose(content)}, alarming: {str(alarming).lower()})"
            case model.Listing(text, language):
                code = "\n".join(page.listing_lines(text, room))
                return f"listing({string(code)}, {string(language) if language else 'none'})"
            case model.Quotation(blocks):
                return f"quotation({self.blocks(blocks, room - page.INDENT)})"
            case model.Items(items, first):
                opening = "list(" if first is None else f"enum(start: {first}, "
                return (
                    f"{opening}spacing: 0.85em, ..{_array([self.blocks(item, room - page.INDENT) for item in items])})"
                )
            case model.Tabular():
                return self.table(block, room, long=page.is_long(block))
            case model.Picture(data, suffix, caption, share):
                name = f"picture-{len(self.files) + 1}.{suffix}"
                self.files[name] = data
                return f"picture({string(name)}, caption: {self._optional(caption)}, share: {share or 'none'})"
            case model.Separator():
                return "align(center, line(length: 40%, stroke: 0.4pt))"
            case model.Space():
                return f"v({page.WORKING_SPACE}em)"
            case model.Contents():
                return f"contents({string(CONTENTS)})"
        assert_never(block)

    def _optional(self, prose: Prose) -> str:
        return self.prose(prose) if prose else "none"

    def _number(self, number: model.Number | None) -> str:
        return string(f"({page.equation_number(number, self.chapter)})") if number else "none"

    def _display(self, display: model.Display) -> str:
        lines = []
        for line in display.lines:
            cells = _array([_cell(cell, column) for column, cell in enumerate(line.cells)])
            mark = string(line.mark) if line.mark else "none"
            lines.append(_array([cells, self._optional(line.rule), self._number(line.number), mark]))
        return f"equation({_array(lines)})"

    def table(self, table: model.Tabular, room: float, long: bool) -> str:
        shares = page.column_shares(table, room)
        columns = _array([f"{share:.3f}fr" for share in shares]) if shares else str(len(table.header))
        header = _array([self.prose(cell) for cell in table.header])
        cells = _array([self.prose(cell) for line in table.rows for cell in line])
        size = min(1, room / page.table_width(table))
        options = f"caption: {self._optional(table.caption)}, size: {size:.2f}, long: {str(long).lower()}"
        options += ", gap: 0.7em" * page.has_fractions(table)
        return f"tabular({header}, {cells}, {columns}, {_array(list(table.alignments))}, {options})"
