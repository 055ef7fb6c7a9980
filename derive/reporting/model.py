"""A report, ready to print: the one model behind the `.tex` and the PDF."""

from dataclasses import dataclass
from typing import Literal

from derive.notation.layout import Box

Mark = Literal["proved", "tested", "wrong", "conditional", "unchecked"]
Style = Literal["emphasis", "strong", "struck", "subscript", "superscript", "footnote"]
Alignment = Literal["left", "center", "right"]
OUTPUT = "output"  # the language of a listing that shows what code printed


@dataclass(frozen=True, slots=True)
class Maths:
    box: Box
    mark: Mark | None = None


@dataclass(frozen=True, slots=True)
class Code:
    text: str


@dataclass(frozen=True, slots=True)
class Styled:
    style: Style
    content: "Prose"


@dataclass(frozen=True, slots=True)
class Link:
    url: str  # on the web, and percent-encoded
    content: "Prose"


@dataclass(frozen=True, slots=True)
class Reference:
    """The number of the equation that has this label."""

    label: str


@dataclass(frozen=True, slots=True)
class Badge:
    """A verdict's mark, standing alone."""

    mark: Mark


@dataclass(frozen=True, slots=True)
class LineBreak:
    pass


Inline = str | Maths | Code | Styled | Link | Reference | Badge | LineBreak
Prose = tuple[Inline, ...]


@dataclass(frozen=True, slots=True)
class Paragraph:
    content: Prose


@dataclass(frozen=True, slots=True)
class Heading:
    level: int  # from 1
    content: Prose
    numbered: bool = True


@dataclass(frozen=True, slots=True)
class Number:
    """An equation's: its count within its part, or else what the author shows in place of that."""

    count: int = 0
    tag: str = ""


@dataclass(frozen=True, slots=True)
class Line:
    """One line of a display. Its cells are set flush right and flush left in turn, as in `align`."""

    cells: tuple[Box, ...]
    rule: Prose = ()
    number: Number | None = None
    mark: Mark | None = None  # of the steps since the number before


@dataclass(frozen=True, slots=True)
class Display:
    lines: tuple[Line, ...]
    too_wide: bool = False  # even when broken, so it must be shrunk


@dataclass(frozen=True, slots=True)
class Remark:
    """Our own words beside the author's: a counterexample, or why a hole is still open."""

    content: Prose
    alarming: bool = False


@dataclass(frozen=True, slots=True)
class Listing:
    text: str
    language: str = ""


@dataclass(frozen=True, slots=True)
class Quotation:
    blocks: "Blocks"


@dataclass(frozen=True, slots=True)
class Items:
    items: tuple["Blocks", ...]
    first: int | None = None  # the number of the first item, or None for bullets


@dataclass(frozen=True, slots=True)
class Tabular:
    header: tuple[Prose, ...]
    rows: tuple[tuple[Prose, ...], ...]
    alignments: tuple[Alignment, ...]
    caption: Prose = ()
    shares: tuple[float, ...] = ()  # of the width, that the columns should have if their contents allow


@dataclass(frozen=True, slots=True)
class Picture:
    data: bytes
    suffix: str  # of the file type that `data` has
    caption: Prose = ()
    share: float | None = None  # of the line's width, if the author gave one


@dataclass(frozen=True, slots=True)
class Separator:
    pass


@dataclass(frozen=True, slots=True)
class Contents:
    pass


@dataclass(frozen=True, slots=True)
class Space:
    """For the reader to work in."""


Block = (
    Paragraph
    | Heading
    | Display
    | Remark
    | Listing
    | Quotation
    | Items
    | Tabular
    | Picture
    | Separator
    | Contents
    | Space
)
Blocks = tuple[Block, ...]


@dataclass(frozen=True, slots=True)
class Part:
    """One document, typeset: a report by itself, or a chapter of the handbook."""

    title: Prose
    blocks: Blocks
    checks: Tabular | None  # for the appendix
    labels: dict[str, Number]  # what each `Reference` means
    byline: Prose = ()


@dataclass(frozen=True, slots=True)
class Publication:
    """One part alone, or several as numbered chapters after a table of contents."""

    title: Prose
    parts: tuple[Part, ...]
    byline: Prose = ()

    @property
    def has_chapters(self) -> bool:
        return len(self.parts) > 1
