"""What every file type is reduced to."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from derive.errors import Span

DEFINE_IT = 'define it with \\newcommand, or name its file under "macros" in [tool.derive]'

Kind = Literal["markdown", "latex", "notebook", "rst", "python"]
BlockKind = Literal["theorem", "proof", "definition", "assumption", "example"]
Directive = Literal["claim", "assume", "skip", "wrong", "reset"]


@dataclass(frozen=True, slots=True)
class Anchor:
    """From `offset` on, a formula's LaTeX follows the file's text that starts at `line` and `column`, both from 1."""

    offset: int
    line: int
    column: int


@dataclass(frozen=True, slots=True)
class Block:
    """A theorem or its like, or a proof. `number` tells the blocks of one document apart, and counts from 1."""

    kind: BlockKind
    number: int
    proves: int = 0  # of a proof, the number of its theorem, if that is known
    label: str = ""
    title: str = ""  # "Lemma 2 (Descent)"


@dataclass(frozen=True, slots=True)
class Waiver:
    """A `skip` hint. Rows, and the steps of a row, count from 1, and 0 means all: `skip row 2, step 1`."""

    row: int = 0
    step: int = 0
    reason: str = ""
    place: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Call:
    """A macro with its arguments, as it was `written`, and the `span` of the formula's LaTeX that it became."""

    span: Span
    written: str
    source: Span  # in the text of the file or cell
    own: tuple[Span, ...]  # the parts of `span` that are its body's, and not its arguments'


@dataclass(frozen=True, slots=True)
class Formula:
    """One piece of mathematics, with macros expanded and the host format's escapes and delimiters removed.

    An environment such as `align` stays in `latex`, with its `\\begin` and `\\end`.
    """

    latex: str
    path: str = "<input>"
    anchors: tuple[Anchor, ...] = (Anchor(0, 1, 1),)
    display: bool = True
    cell: int | None = None  # in a notebook, from 1; lines then count within the cell
    section: int = 0  # goes up at each heading
    within: tuple[int, ...] = ()  # the sections that its own is a part of, short of a chapter or a title
    paragraph: int = 0  # goes up at each blank line, list item and table row
    before: str = ""  # the prose since the previous formula or heading, at most 600 characters of its end
    after: str = ""  # the prose up to the next formula or heading, at most 600 characters of its start
    directives: frozenset[Directive] = frozenset()
    hidden: bool = False  # a statement inside a hint
    hint_reason: str = ""  # what the hint gives after its word: `skip: a known slip`
    problem: str | None = None  # why `latex` cannot be read at all, such as a macro that never ends; so `unchecked`
    span: Span = (0, 0)  # in the text of the file or cell, delimiters included
    section_start: int = 0  # where in that text its section, or its docstring, starts
    written: str = ""  # the LaTeX before macros were expanded
    block: Block | None = None  # the innermost that it stands in
    labels: tuple[tuple[int, str], ...] = ()  # each `\label` or `\tag`, with its offset into `latex`
    in_table: bool = False
    waivers: tuple[Waiver, ...] = ()  # only one that covers the whole formula is among `directives` too
    guessed: tuple[str, ...] = ()  # macros that have no definition, and were read by how the document uses them
    calls: tuple[Call, ...] = ()  # in the order in which they start

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column in the file of an offset into `latex`."""
        anchor = self.anchors[bisect_right(self.anchors, offset, key=lambda anchor: anchor.offset) - 1]
        return anchor.line, anchor.column + offset - anchor.offset


class Piece(NamedTuple):
    """A stretch of a document, in reading order, for a page that shows it."""

    kind: Literal["page", "prose", "hidden", "heading", "reference", "formula"]
    text: str = ""  # of a page, its path; of a heading, its title, which the prose after it has too
    number: int = 0  # the index of a formula


@dataclass(frozen=True, slots=True)
class Document:
    """The formulas of one scope, in reading order."""

    path: str
    formulas: tuple[Formula, ...]
    errors: tuple[str, ...] = ()  # what the author must mend, such as an unknown hint; each names its place
    warnings: tuple[str, ...] = ()  # what was not read, such as a missing `\input`
    texts: Mapping[tuple[str, int | None], str] = field(default_factory=dict, compare=False)  # by path and cell
    sections: tuple[str, ...] = ("",)  # their titles, by `Formula.section`
    inputs: tuple[tuple[str, str], ...] = ()  # each file that takes another in, with that one, in reading order
    only: frozenset[str] | None = None  # the files to check, where the others are read for their sake
    looked_for: tuple[str, ...] = ()  # every other file that would change it by changing, or by coming to exist
    flow: tuple[Piece, ...] = field(default=(), compare=False)

    def wants(self, path: str) -> bool:
        return self.only is None or path in self.only
