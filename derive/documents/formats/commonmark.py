"""Markdown's block structure, from markdown-it: which lines are code, headings, quotes and table rows."""

import re
from dataclasses import dataclass, field
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.token import Token

from derive.documents.marks import Mark, Traced
from derive.errors import LimitError

MAX_TOKENS = 500_000  # a paragraph is three, and each takes some 400 bytes

_PARSER = MarkdownIt("commonmark").enable("table").disable("reference")
# MyST directives and bookdown's engines whose content is more Markdown. Any other fence is code.
_PROSE_DIRECTIVE = re.compile(
    r"\{(?:prf:\w+|admonition|attention|caution|danger|error|hint|important|note|seealso|tip|warning|margin|sidebar"
    r"|topic|epigraph|dropdown|toggle|card|div|tab-set|tab-item|figure|table|list-table|exercise|solution"
    r"|proof|theorem|lemma|corollary|proposition|conjecture|hypothesis|definition|example|remark|block2?|asis"
    r"|grid|grid-item|grid-item-card|tabbed|aside)(?:[ ,].*)?\}|\{=(?:latex|tex)\}"
)
# What is indented after these is more Markdown too: MkDocs' boxes, Pandoc's definitions, and footnotes.
_TAKES_INDENTED_PROSE = re.compile(r"(?m)^[ ]*+(?:!!!|\?\?\?\+?|===|[:~]|\[\^[^\]\n]{1,80}\]:) ++\S")
_NESTED_BOXES = 8


@dataclass
class Blocks:
    """What the block structure says, before any formula is looked for."""

    fences: list[Mark] = field(default_factory=list)  # code and math blocks, in order; code with a body is reST
    points: list[Mark] = field(default_factory=list)  # headings and paragraphs; `end` is where the last line starts
    quoted: set[int] = field(default_factory=set)  # numbers of lines
    table_rows: set[int] = field(default_factory=set)


def read_blocks(text: str, starts: list[int], first: int) -> Blocks:
    """From line `first` on. `starts` has the offset of each line, and then the text's length."""
    blocks = Blocks()
    _add_blocks(text, starts, first, len(starts) - 1, blocks, depth=0)
    return blocks


class _BoundedTokens(list[Token]):
    def append(self, token: Token) -> None:
        if len(self) >= MAX_TOKENS:
            raise LimitError("it has too many paragraphs, list items and table cells; split it, or exclude it")
        super().append(token)


def _tokens(source: str) -> list[Token]:
    tokens = _BoundedTokens()
    _PARSER.block.parse(source, _PARSER, {}, tokens)
    return tokens


def _add_blocks(text: str, starts: list[int], first: int, last: int, blocks: Blocks, depth: int) -> None:
    """Add the blocks of lines `first` up to `last`."""
    source = text[starts[first] : starts[last]]
    previous = ""
    for token in _tokens(dedent(source) if depth else source):
        if token.map is None:
            continue
        top, bottom = first + token.map[0], min(first + token.map[1], last)
        start, end = starts[top], starts[bottom]
        if token.type == "fence":
            inner_end = min(bottom, top + 1 + token.content.count("\n"))
            if _PROSE_DIRECTIVE.match(token.info.strip()) and depth < _NESTED_BOXES:
                blocks.fences.append(Mark("hidden", start, text.index("}", start) + 1))
                _add_blocks(text, starts, top + 1, inner_end, blocks, depth + 1)
                blocks.fences.append(Mark("hidden", starts[inner_end], end))
            elif found := re.match(r"\s*(?:math\s*$|\{math\})", token.info):
                opening = text.index(token.markup, start)
                inside = Traced.of(text, opening + len(token.markup) + found.end(), starts[inner_end])
                blocks.fences.append(Mark("display", opening, end, inside))
            elif token.info.strip().startswith("{include}"):
                name = Traced.of(text, text.index("}", start) + 1, starts[top + 1]).strip()
                blocks.fences.append(Mark("input", start, end, name))
            elif token.info.strip() == "{eval-rst}":
                blocks.fences.append(Mark("hidden", start, end, Traced.of(text, starts[top + 1], starts[inner_end])))
            else:
                blocks.fences.append(Mark("hidden", start, end))
        elif token.type == "code_block":
            if _TAKES_INDENTED_PROSE.search(previous) and depth < _NESTED_BOXES:
                _add_blocks(text, starts, top, bottom, blocks, depth + 1)
            else:
                blocks.fences.append(Mark("hidden", start, end))
        elif token.type == "heading_open":
            title = Traced.whole(text[start : starts[top + 1]].strip("># \n"))
            blocks.points.append(Mark("heading", start, starts[bottom - 1], title))
        elif token.type == "blockquote_open":
            blocks.quoted.update(range(top, bottom))
        elif token.type == "tr_open":
            blocks.table_rows.add(top)
        elif token.type == "inline":
            previous = token.content
        if token.type in ("paragraph_open", "heading_open", "tr_open", "html_block", "fence"):
            blocks.points.append(Mark("row" if token.type == "tr_open" else "paragraph", start, start))
