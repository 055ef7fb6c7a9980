"""From a document and the engine's work on it to the model of its report."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import cast
from urllib.parse import unquote

from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from derive.documents.marks import plain_spacing
from derive.errors import DeriveError
from derive.reporting import dialects, verdicts
from derive.reporting.equations import Equations
from derive.reporting.exhibits import Figure, Table
from derive.reporting.model import (
    Alignment,
    Block,
    Blocks,
    Code,
    Contents,
    Display,
    Heading,
    Inline,
    Items,
    Link,
    Listing,
    Paragraph,
    Part,
    Picture,
    Prose,
    Quotation,
    Remark,
    Separator,
    Styled,
    Tabular,
)
from derive.reporting.page import INDENT, TEXT_WIDTH
from derive.reporting.pdf import Press
from derive.reporting.pictures import load_picture
from derive.reporting.prose import (
    Apart,
    Piece,
    Resolver,
    harmless,
    parser,
    pieces,
    placeholder,
    restored,
    trimmed,
    web_address,
)
from derive.reporting.sources import Sheet
from derive.reporting.working import ChecksSoFar, Refused, Solved, Spot, Work

FOOTNOTE = re.compile(r"\[\^([^\]\s]{1,40})\]:\s*")
UNSEEN = re.compile(r"(?is)<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)")
OUR_MATHS = re.compile(r"(`[^`]*`|\\.)|\$([^$]+)\$")
NUMERAL = re.compile(r"\$?(?:[-−+<≈]|\\approx)? ?(?:\d[\d.,e+%-]*|10\^\{?-?\d+\}?|\\times| )+\$?")
OWN_NUMBER = re.compile(r"\d+(?:\.\d+)*[.)]? |[A-Z]\. ")
MAX_DEPTH = 4  # of lists and quotations, which is LaTeX's own


class Composer:
    """After `part`, `warnings` says what the report cannot show, and `inputs` names the pictures that were read."""

    def __init__(self, work: Work, press: Press) -> None:
        self.work = work
        self.press = press
        self.markdown = parser()
        self.warnings = list(work.source.document.warnings)
        self.inputs: list[Path] = []
        self.equations = Equations(self._our_prose, self.warnings.append, work.version == "full")
        self.spots: list[tuple[Spot, str]] = []  # each with its text as it was typed
        self.footnotes: dict[str, str] = {}
        self.attachments: dict[str, str] = {}
        self.fields: dict[str, str] = {}
        self.links: dict[str, object] = {}  # Markdown's link definitions
        self.markdown.block.ruler.before("reference", "footnote", self._footnote_rule, {"alt": ["paragraph"]})
        self.markdown.block.ruler.before("fence", "box", dialects.box_rule, {"alt": ["paragraph"]})

    def part(self) -> Part:
        spots = {cell: list(group) for cell, group in groupby(self.work.spots, lambda spot: spot.cell)}
        blocks: list[Block] = []
        for sheet in self.work.source.sheets:
            self.attachments = dict(sheet.attachments)
            text = self._without_front_matter(self._masked(sheet, spots.get(sheet.cell, [])))
            blocks += self._read(text, 0)
        title, blocks = self._title(blocks)
        byline = ", ".join(self.fields[key] for key in ("author", "date") if key in self.fields)
        return Part(title, _outlined(blocks), self.equations.appendix(), self.equations.labels, self._our_prose(byline))

    def _masked(self, sheet: Sheet, spots: list[Spot]) -> str:
        text = harmless(plain_spacing(sheet.text))
        parts, done = [], 0
        for spot in spots:
            start, end = spot.span
            typed = text[start:end].rstrip()
            hidden = isinstance(spot.content, Solved) and spot.content.formula.hidden
            parts.append(text[done:start])
            if spot.content is not None:
                parts.append(placeholder(len(self.spots)))
                self.spots.append((spot, "" if hidden else typed))
            done = max(done, start + len(typed))
        return "".join(parts) + text[done:]

    def _without_front_matter(self, text: str) -> str:
        found = dialects.FRONT_MATTER.match(text)
        if not found:
            return text
        self.fields |= dialects.fields(restored(found[1], self._resolver(None)))
        return text[found.end() :]

    def _footnote_rule(self, state: StateBlock, line: int, end: int, silent: bool) -> bool:
        """`[^name]: words`, with the indented lines after it."""
        found = FOOTNOTE.match(state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line])
        if not found or state.is_code_block(line):
            return False
        last = line + 1
        while last < end and not state.isEmpty(last) and state.sCount[last] > state.sCount[line]:
            last += 1
        if not silent:
            self.footnotes[found[1]] = state.src[found.end() : state.eMarks[last - 1]]
            state.line = last
        return True

    def _title(self, blocks: list[Block]) -> tuple[Prose, list[Block]]:
        """From the front matter, or the one top heading that the document starts with, or else its name."""
        tops = [block for block in blocks if isinstance(block, Heading) and block.level == 1]
        named = self._our_prose(self.fields.get("title", ""))
        if tops and blocks[0] is tops[0] and (named == tops[0].content or (not named and len(tops) == 1)):
            return tops[0].content, blocks[1:]
        return named or (harmless(self.work.source.name),), blocks

    def _read(self, markdown: str, depth: int) -> list[Block]:
        tokens = self.markdown.parse(markdown, self.links)
        return self._blocks(SyntaxTreeNode(tokens).children, depth)

    def _blocks(self, nodes: Iterable[SyntaxTreeNode], depth: int) -> list[Block]:
        return _notes_last([block for node in nodes for block in self._block(node, depth)])

    def _block(self, node: SyntaxTreeNode, depth: int) -> Iterator[Block]:
        room = TEXT_WIDTH - INDENT * depth
        match node.type:
            case "paragraph":
                yield from self._paragraph(node, room)
            case "box" | "fence" if depth < MAX_DEPTH and dialects.is_box(node.info, node.type == "fence"):
                yield Quotation(tuple(self._read(dialects.box_markdown(node.info, node.content), depth + 1)))
            case "html_block":
                yield from _paragraphs(self._pieces(UNSEEN.sub("", node.content), self._resolver(room)))
            case "heading":
                content, apart = _in_one_line(pieces(_inline_tokens(node), self._resolver(None)))
                title = Paragraph((Styled("strong", content),)) if depth else Heading(int(node.tag[1]), content)
                yield from ((title, *apart) if content else apart)
            case "fence" | "code_block" | "box":
                yield Listing(restored(node.content, self._resolver(None)).rstrip("\n"), dialects.language(node.info))
            case "hr":
                yield Separator()
            case "table":
                yield from self._table(node)
            case "list_item":
                yield from self._blocks(node.children, depth)
            case _ if depth >= MAX_DEPTH:
                yield from self._blocks(node.children, depth)
            case "blockquote":
                yield Quotation(tuple(self._blocks(node.children, depth + 1)))
            case "bullet_list" | "ordered_list":
                items = tuple(tuple(self._blocks(item.children, depth + 1)) for item in node.children)
                yield Items(items, int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None)

    def _paragraph(self, node: SyntaxTreeNode, room: float) -> Iterable[Block]:
        text = node.children[0].content
        opens = node.parent.type if node.parent and not node.previous_sibling else ""
        if dialects.CONTENTS_MARK.fullmatch(text):
            return [Contents()]
        if opens == "blockquote" and (callout := dialects.CALLOUT.match(text)):
            texts = (
                f"**{dialects.box_title(callout[1].lower(), callout[2].strip()) or callout[1]}**",
                text[callout.end() :],
            )
            return [block for one in texts for block in _paragraphs(self._pieces(one, self._resolver(room)))]
        if opens == "list_item" and (task := dialects.TASK.match(text)):
            tick = self.equations.maths(r"\square" if task[1] == " " else r"\blacksquare")
            return _paragraphs([tick, " ", *self._pieces(text[task.end() :], self._resolver(room))])
        return _paragraphs(pieces(_inline_tokens(node), self._resolver(room)))

    def _table(self, node: SyntaxTreeNode) -> Iterator[Block]:
        lines = [line.children for section in node.children for line in section.children]
        cells = [[_in_one_line(pieces(_inline_tokens(cell), self._resolver(None))) for cell in line] for line in lines]
        header, *rows = (tuple(content for content, _ in line) for line in cells)
        styles = (str(cell.attrs.get("style", "left")).removeprefix("text-align:") for cell in lines[0])
        yield Tabular(header, tuple(rows), tuple(cast(Alignment, style) for style in styles))
        yield from (block for line in cells for _, apart in line for block in apart)

    def _pieces(self, markdown: str, resolver: Resolver) -> list[Piece]:
        return pieces(self.markdown.parseInline(markdown, self.links)[0].children or [], resolver)

    def _resolver(self, room: float | None) -> Resolver:
        return Resolver(
            lambda index: self._spot(index, room),
            self._written,
            self._picture,
            self._footnote,
            self.equations.label_last,
        )

    def _written(self, index: int) -> str:
        return self.spots[index][1] if index < len(self.spots) else ""

    def _spot(self, index: int, room: float | None) -> list[Piece]:
        match self.spots[index][0].content if index < len(self.spots) else None:
            case Solved() as solved:
                return self.equations.pieces(solved, room)
            case Figure(caption, svg):
                return [Apart((Picture(svg, "svg", self._our_prose(caption)),))]
            case Table() as table:
                return [Apart((self._exhibit(table),))]
            case ChecksSoFar(answers):
                return [Apart((self._exhibit(verdicts.checks_table(answers)),))]
            case Refused(reason):
                words = f"**Not shown.** {verdicts.sentence(verdicts.as_markdown(reason))}"
                return [Apart((Remark(self._our_prose(words), alarming=True),))]
        return []

    def _exhibit(self, table: Table) -> Tabular:
        numerals = (sum(bool(NUMERAL.fullmatch(cell)) for cell in column) for column in zip(*table.rows, strict=True))
        return Tabular(
            tuple(map(self._our_prose, table.header)),
            tuple(tuple(map(self._our_prose, line)) for line in table.rows),
            tuple("right" if 2 * count >= len(table.rows) else "left" for count in numerals),
            self._our_prose(table.caption),
        )

    def _our_prose(self, markdown: str) -> Prose:
        """A caption, a note or a message. Its formulas are shown, not checked."""
        formulas: list[str] = []

        def masked(found: re.Match[str]) -> str:
            formulas.append(found[2])
            return found[1] or placeholder(len(formulas) - 1)

        def formula(index: int) -> str:
            return (formulas[index] or "") if index < len(formulas) else ""

        text = OUR_MATHS.sub(masked, harmless(markdown))
        resolver = Resolver(
            lambda index: [self.equations.maths(formula(index))],
            formula,
            lambda _, words, __: list(words),
            lambda _: None,
            lambda _: None,
        )
        return _in_one_line(self._pieces(text, resolver))[0]

    def _footnote(self, name: str) -> Prose | None:
        if name not in self.footnotes:
            return None
        resolver = replace(self._resolver(None), footnote=lambda _: None)
        return _in_one_line(self._pieces(self.footnotes[name], resolver))[0]

    def _picture(self, address: str, caption: Prose, share: float | None) -> list[Piece]:
        file = self.work.source.file
        try:
            embedded = self.attachments.get(unquote(address.removeprefix("attachment:")))
            data, suffix, read = load_picture(embedded or address, file and file.parent)
            self.press.picture_as_pdf(data, suffix)  # so that a damaged one costs only itself
        except DeriveError as error:
            name = harmless(unquote(address))[:100]
            self.warnings.append(f"{self.work.source.document.path}: the picture {name} is left out: {error.message}")
            words: Prose = (Styled("emphasis", ("[picture: ", *(caption or (Code(name),)), "]")),)
            url = web_address(address)
            return [Link(url, words)] if url else list(words)
        self.inputs += [read] if read else []
        return [Apart((Picture(data, suffix, caption, share),))]


def _inline_tokens(node: SyntaxTreeNode) -> list[Token]:
    return [token for child in node.children if child.token for token in child.token.children or ()]


def _in_one_line(parts: list[Piece]) -> tuple[Prose, list[Block]]:
    """The prose, and the blocks that must wait until after it."""
    blocks = [block for part in parts if isinstance(part, Apart) for block in part.blocks]
    return trimmed([part for part in parts if not isinstance(part, Apart)]), blocks


def _paragraphs(parts: list[Piece]) -> Iterator[Block]:
    """A paragraph, cut where a display or a picture interrupts it."""
    run: list[Inline] = []
    waiting: list[Block] = []
    for part in (*parts, Apart(())):
        if not isinstance(part, Apart):
            run.append(part)
        elif part.closing:
            waiting += part.blocks
        else:
            content = trimmed(run)
            if content and content not in ((".",), (",",)):  # what is left of a sentence that ended in a display
                yield Paragraph(content)
            yield from (*waiting, *part.blocks)
            run, waiting = [], []


def _notes_last(blocks: list[Block]) -> list[Block]:
    """A note on a display goes after the rest of the display's sentence, unless that leads to another display."""
    for index, (note, rest, after) in enumerate(zip(blocks[:], blocks[1:], [*blocks[2:], None], strict=False)):
        goes_on = isinstance(rest, Paragraph) and isinstance(rest.content[0], str) and rest.content[0][0].islower()
        if goes_on and isinstance(note, Remark) and not note.alarming and not isinstance(after, Display):
            blocks[index : index + 2] = rest, note
    return blocks


def _outlined(blocks: list[Block]) -> Blocks:
    """The highest heading becomes level 1. Headings are numbered, unless the author has numbered some."""
    headings = [block for block in blocks if isinstance(block, Heading)]
    levels = sorted({heading.level for heading in headings})
    numbered = not any(
        isinstance(heading.content[0], str) and OWN_NUMBER.match(heading.content[0]) for heading in headings
    )
    return tuple(
        Heading(levels.index(block.level) + 1, block.content, numbered) if isinstance(block, Heading) else block
        for block in blocks
    )
