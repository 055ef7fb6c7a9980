"""The prose around formulas, put back together into sentences in which each formula is one character."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from derive.documents.assembly import PROSE_KEPT
from derive.documents.model import Formula

NAME, RELATION, DISPLAY, SIZE = PLACEHOLDERS = "◊≡□§"
BREAK, ITEM, CUT = "¶", "•", "✂"
LONGEST_SENTENCE = 1200  # characters

_REFERENCE = re.compile(r"\(?\\(?:eq)?ref\{[^{}]*\}\)?")
_RELATION = re.compile(r"[=<>:≤≥≠∈]|\\(?:[lgn]eq?|in|sim|succ|succeq|approx|colon|equiv|coloneqq|triangleq)(?![a-z])")
_SCRIPTS = re.compile(r"[_^]\{(?:[^{}]|\{[^{}]*\})*\}")
_ONE_SIZE = r"\(?(?:[0-9c-tA-Z+\- ]|_\w|_\{(?:[^{}]|\{[^{}]*\})*\}|\\ell)+\)?"
_SIZES = re.compile(rf"{_ONE_SIZE}(?: *(?:\\times|×) *{_ONE_SIZE})+")
_NUMBERS = {"0": "0", "1": "1", "+1": "+1", "-1": "−1", r"\pm1": "±1", r"\mathbf{0}": "0"}
_PUNCTUATED = re.compile(r"(?<!\\)(?<!\\right)([.,;])(?:\s|\\[,;! \\]|\\end\{\w+\*?\}|\\(?:label|tag)\{[^{}]*\})*\Z")
_MARKUP = (
    (re.compile(f"[{PLACEHOLDERS}{BREAK}{ITEM}]"), " "),
    (re.compile(r"(?m)^[ \t>]*(?:[-*+]|\d+[.)]|\(?[a-z]\)|\([ivx]+\))[ \t]|\\item\b(?:\[[^]\n]*\])?"), ITEM),
    (re.compile(r"(?m)\\(?:begin|end)\{[^{}]*\}(?:\[[^]\n]*\])?|^#+ .*"), BREAK),
    (re.compile(r"\\\\|[|&]|<(?:br|/?p|/?li|/?t[dr])\b[^<>]*>"), BREAK),
    (re.compile(r"(?i)\b(?:(?:i\.i\.d|w\.r\.t)\b\.?|(?:i\.e|e\.g|r\.v|[pc]\.d\.f|resp|eqs?|fig|cf)\.)"), None),
    (re.compile(r"~?\\(?:cite\w*|label)(?:\[[^]\n]*\])*\{[^{}]*\}|</?[a-z][^<>\n]*>|(?m:^[ \t]*>)"), ""),
    (re.compile(r"\\(?:eq|c|C|auto)?ref\{[^{}]*\}"), "ref"),
    (re.compile(r"\\(?:emph|text\w\w|underline|em|it|bf|noindent)\b|[*`{}\[\]\"“”]|(?<![^\W_])_+|_+(?![^\W_])"), ""),
    (re.compile(r"(?<=[가-힣一-鿿]) ?[(（][A-Za-z][A-Za-z ,-]+[)）]"), ""),  # a term, said again in English
    (re.compile(r"~|\\[ ,]|\t"), " "),
    (re.compile(r"(?<= )-(?=1)"), "−"),
    (re.compile("’"), "'"),
)  # fmt: skip
_BLANK_LINE = re.compile(r"\n *(?=\n)")
_GOES_ON = re.compile(r"\s*(?:[a-z,;.(，。；]|其中|式中|这里|여기서|단\b|이[다고며므]|입니다)")
_END = re.compile(rf"[.!?](?=\s|\Z|[{BREAK}{ITEM}])|[。！？{BREAK}]|(?={ITEM})")
_TEXT = re.compile(r"\\(?:text(?:rm|it|normal)?|mbox)\s*\{((?:[^{}]|\{[^{}]*\})*)\}")
_CELLS = re.compile(r"\\\\|&|\\q?quad|\\tag\*?|\\end\{\w+\*?\}")


@dataclass(frozen=True, slots=True)
class Slot:
    """Where a formula stands in a text. `position` is its place among the document's formulas."""

    offset: int
    latex: str
    position: int
    line: int


@dataclass
class Text:
    """`slots` are in order, and the last stands for the formula after the text."""

    characters: str = ""
    slots: list[Slot] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._offsets = [slot.offset for slot in self.slots]

    def slot_from(self, offset: int) -> Slot:
        return self.slots[bisect_left(self._offsets, offset)]

    def line(self, offset: int) -> int:
        """Counted from the nearer formula."""
        place = bisect_left(self._offsets, offset)
        around = self.slots[max(place - 1, 0) : min(place + 1, len(self.slots) - 1)]
        slot = min(around, key=lambda one: abs(one.offset - offset))
        ahead, behind = (self.characters.count("\n", *span) for span in ((slot.offset, offset), (offset, slot.offset)))
        return max(slot.line + ahead - behind, 1)


@dataclass(frozen=True, slots=True)
class Sentence:
    text: Text
    start: int
    end: int

    @property
    def characters(self) -> str:
        return self.text.characters[self.start : self.end]

    @property
    def is_item(self) -> bool:
        return self.characters.startswith(ITEM)


def is_in_prose(formula: Formula) -> bool:
    return not (formula.hidden or _REFERENCE.fullmatch(formula.latex))


def _plain(prose: str) -> str:
    """Without markup, and with as many lines."""
    for pattern, new in _MARKUP if prose.strip() else ():
        prose = pattern.sub((lambda found: found[0].replace(".", "")) if new is None else new, prose)
    return prose


def _placeholder(latex: str) -> str:
    if _RELATION.search(_SCRIPTS.sub("", latex)):
        return RELATION
    return _NUMBERS.get(latex.replace(" ", "")) or (SIZE if len(latex) < 80 and _SIZES.fullmatch(latex) else NAME)


def _between(earlier: Formula | None, later: Formula | None) -> str:
    """A long stretch of prose is known only by its two ends, and a sentence that is cut may have lost a "not"."""
    head, tail = earlier.after if earlier else "", later.before if later else ""
    if len(head) >= PROSE_KEPT:
        head = head[: max((end.end() for end in _END.finditer(head[:-1])), default=0)] + "\n\n"
    if len(tail) >= PROSE_KEPT:
        tail = "\n\n" + (tail[end.end() :] if (end := _END.search(tail, 1)) else CUT)
    elif later:
        head = ""
    prose = _plain(head + tail)
    if earlier and earlier.display and not _GOES_ON.match(prose) and prose.strip():
        prose = BREAK + prose
    first = len(prose) - len(prose.lstrip()) if earlier and earlier.display else 0
    last = max(len(prose.rstrip()), first) if later and later.display else len(prose)
    return prose[:first] + _BLANK_LINE.sub("\n" + BREAK, prose[first:last]) + prose[last:]


def sentences(formulas: Sequence[Formula], positions: range) -> Iterator[Sentence]:
    """Those of one section."""
    own = [(position, formulas[position]) for position in positions if is_in_prose(formulas[position])]
    parts: list[str] = []
    slots: list[Slot] = []
    length = 0
    for (_, earlier), (position, formula) in pairwise([(0, None), *own, (positions.stop, None)] if own else ()):
        parts.append(_between(earlier, formula))
        length += len(parts[-1])
        if formula is None:
            slots.append(Slot(length, "", position, 0))
            break
        mark = _PUNCTUATED.search(formula.latex, max(len(formula.latex) - 120, 0))
        latex = formula.latex[: mark.start() if mark else None].strip()
        line, column = formula.position(0)
        is_fenced = formula.display and column == 1 and not latex.startswith(r"\begin")  # `$$` has a line of its own
        slots.append(Slot(length, latex, position, line - is_fenced))
        parts.append((DISPLAY if formula.display else _placeholder(latex)) + (mark[1] + " " if mark else ""))
        length += len(parts[-1])
    text = Text("".join(parts), slots)
    ends = [0, *(end.end() for end in _END.finditer(text.characters)), length]
    for start, end in pairwise(ends):
        if end - start <= LONGEST_SENTENCE and text.characters[start:end].strip(f" \n{BREAK}"):
            yield Sentence(text, start, end)


def remarks(formula: Formula, position: int) -> Iterator[Sentence]:
    r"""What stands beside the rows of a formula, as in `&& \text{since $A$ is symmetric}`."""
    if not _TEXT.search(formula.latex) or "{cases}" in formula.latex:
        return
    edges = [0, *(edge for cut in _CELLS.finditer(formula.latex) for edge in cut.span()), len(formula.latex)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        pieces = _TEXT.split(formula.latex[start:end].replace(r"\because", r"\text{because }").strip(" \n.,"))
        if len(pieces) == 1 or end - start > 200:
            continue
        characters, slots, line = "", [], formula.position(start)[0]
        for place, piece in enumerate("$".join(pieces).split("$")):
            if place % 2:
                characters += _plain(piece).replace("\n", " ")
            elif latex := piece.strip(" \n()[]"):
                slots.append(Slot(len(characters), latex, position, line))
                characters += _placeholder(latex)
        slots = slots or [Slot(0, "", position, line)]
        yield Sentence(Text(characters, [*slots, Slot(len(characters), "", position, line)]), 0, len(characters))
