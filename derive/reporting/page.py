"""The measures of the page, which both printers share, and what must be decided from them. Lengths are in ems."""

import re
from collections.abc import Iterator

from derive.render.terminal import width as columns_of
from derive.render.typeset.widths import is_tall, item_widths, text_width, width
from derive.reporting.model import (
    Badge,
    Block,
    Code,
    LineBreak,
    Link,
    Maths,
    Number,
    Paragraph,
    Prose,
    Reference,
    Styled,
    Tabular,
)

TEXT_WIDTH = 41.5  # 16 cm of 11 point type
INDENT = 2.5  # of a list or a quotation
TABLE_TYPE = 0.92  # the size of a table's type, against the text's
COLUMN_GAP = 1.1
WORKING_SPACE = 7
SHORT_INLINE = 6
SHORT_PARAGRAPH = 6  # lines
LONG_TABLE = 18  # lines, about
WIDEST_INLINE = 26  # a piece of a formula wider than this may not fit a line of text
CODE_WIDTH = 0.53  # of a character
LISTING_TYPE = 0.84
MAX_WORD = 24  # characters of a word or a name in code that stay together
CODE_BREAK = re.compile(rf"[^/._,(=?&-]{{0,{MAX_WORD}}}[/._,(=?&-]+|.{{1,{MAX_WORD}}}")
LONG_WORD = re.compile(rf"([!-~]{{{MAX_WORD + 8},}})")


def equation_number(number: Number, chapter: int | None) -> str:
    return number.tag or (f"{chapter}.{number.count}" if chapter else str(number.count))


def unbroken(code: str) -> list[str]:
    """The stretches of a long name or address between which a line may break."""
    return [code] if len(code) <= MAX_WORD // 2 else CODE_BREAK.findall(code)


def listing_lines(text: str, room: float) -> Iterator[str]:
    """Lines that are too long go on under themselves, indented."""
    limit = int((room - 1) / (CODE_WIDTH * LISTING_TYPE))
    for line in text.expandtabs(4).split("\n"):
        start, indent = 0, ""
        while True:
            end = start + limit - len(indent)
            while columns_of(line[start:end]) > limit - len(indent):
                end -= 1
            if end >= len(line):
                break
            space = line.rfind(" ", (start + end) // 2, end)
            end = space + 1 if space > 0 else end
            yield indent + line[start:end].rstrip()
            start, indent = end, " " * min(len(line) - len(line.lstrip()) + 4, 20)
        yield indent + line[start:]


def is_short(maths: Maths) -> bool:
    """Whether a formula in a line of text is better not broken."""
    return width(maths.box, display=False) < SHORT_INLINE


def widest_piece(maths: Maths) -> float:
    """Of a formula in a line of text, which may break after a relation or an operator."""
    if is_short(maths):
        return width(maths.box, display=False)
    widest = run = 0.0
    for item, size in zip(maths.box.items, item_widths(maths.box.items, display=False), strict=True):
        run += size
        widest = max(widest, run)
        run = 0 if item.role in ("relation", "binary") else run
    return widest


def _sizes(prose: Prose) -> Iterator[tuple[float, float]]:
    """For each inline, its width on one line and that of its widest part that cannot break."""
    for inline in prose:
        match inline:
            case str():
                yield text_width(inline), max(text_width(word[: MAX_WORD + 8]) for word in inline.split(" "))
            case Maths():
                yield width(inline.box, display=False) + bool(inline.mark), widest_piece(inline) + bool(inline.mark)
            case Code(text):
                yield CODE_WIDTH * columns_of(text), CODE_WIDTH * max(map(columns_of, unbroken(text)), default=0)
            case Styled("footnote") | Badge():
                yield 1.3, 1.3
            case Styled(_, content) | Link(_, content):
                yield from ((1.15 * whole, 1.15 * piece) for whole, piece in _sizes(content))
            case Reference():
                yield 3, 3


def is_brief(prose: Prose) -> bool:
    """Whether a paragraph can move to the next page without leaving a hole."""
    return sum(whole for whole, _ in _sizes(prose)) < SHORT_PARAGRAPH * TEXT_WIDTH


def is_title(block: Block) -> bool:
    """A short paragraph all in bold heads what follows it."""
    match block:
        case Paragraph((Styled("strong", words),)):
            return is_brief(words)
    return False


def has_fractions(table: Tabular) -> bool:
    """Whether enough of its rows do that all need more room."""
    tall = sum(
        any(isinstance(inline, Maths) and is_tall(inline.box) for cell in line for inline in cell)
        for line in table.rows
    )
    return not table.shares and tall > max(1, len(table.rows) / 4)


def column_shares(table: Tabular, room: float) -> list[float] | None:
    """Each column's share of the width, or None if every cell fits on one line."""
    lines = (tuple((Styled("strong", cell),) for cell in table.header), *table.rows)
    sizes = [[list(_sizes(line[column])) for line in lines] for column in range(len(table.header))]
    wanted = [max(sum(whole for whole, _ in cell) for cell in column) + 0.3 for column in sizes]
    least = [max((piece for cell in column for _, piece in cell), default=0) + 1.2 for column in sizes]
    room = room / TABLE_TYPE - COLUMN_GAP * (len(wanted) - 1)
    if table.shares and all(share * room >= floor for share, floor in zip(table.shares, least, strict=True)):
        return list(table.shares)
    if sum(wanted) <= 0.96 * room and not any(LineBreak() in cell for line in lines for cell in line):
        return None
    # Narrow columns get all that they want, and the wide ones share what is left evenly.
    low, high = 0.0, room
    for _ in range(20):
        level = (low + high) / 2
        widths = [max(floor, min(whole, level)) for floor, whole in zip(least, wanted, strict=True)]
        low, high = (level, high) if sum(widths) < room else (low, level)
    return [size / sum(widths) for size in widths]


def is_long(table: Tabular) -> bool:
    """Whether a table is so tall that it may go on over the page."""
    return (
        sum(1 + max(sum(whole for whole, _ in _sizes(cell)) for cell in line) // 15 for line in table.rows) > LONG_TABLE
    )


def table_width(table: Tabular) -> float:
    """The least that a table can take."""
    lines = (tuple((Styled("strong", cell),) for cell in table.header), *table.rows)
    columns = range(len(table.header))
    least = (max((piece for line in lines for _, piece in _sizes(line[column])), default=0) + 1.2 for column in columns)
    return TABLE_TYPE * (sum(least) + COLUMN_GAP * (len(columns) - 1))
