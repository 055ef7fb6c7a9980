"""The layout tree as MathML Core, which browsers typeset by themselves."""

import unicodedata
from collections.abc import Callable, Sequence
from html import escape
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from derive.errors import DeriveError
from derive.notation import glyphs
from derive.notation.layout import NOTHING, Box, row
from derive.notation.reader import lay_out
from derive.notation.unicode import ALPHABETS, in_alphabet
from derive.render.terminal import UNPRINTABLE

LONG_LINE = 50  # characters
# Signs with a width of their own, for the combining characters.
_ACCENTS = dict(
    zip(
        "\u0302\u0303\u0304\u0305\u0306\u0307\u0308\u030a\u030c\u0332\u20d7\u20d6\u0301\u0300",
        "ˆ˜¯‾˘˙¨˚ˇ_→←´`",
        strict=True,
    )
)
_BOLD_ITALIC = ("MATHEMATICAL BOLD ITALIC", "MATHEMATICAL BOLD")
_BRACES = {r"\underbrace": ("munder", "⏟"), r"\overbrace": ("mover", "⏞")}


class Marked(NamedTuple):
    """A span of the LaTeX, with the tags that go around it, and the mark that follows it."""

    start: int
    end: int
    opening: str
    mark: str


def as_text(text: str) -> str:
    return escape(UNPRINTABLE.sub(" ", text))


def mathml(latex: str, display: bool = False, marked: Sequence[Marked] = ()) -> str:
    """What cannot be laid out is shown as it was typed."""
    try:
        box = lay_out(latex)
    except DeriveError:
        return f"<code>{as_text(latex[:2_000])}</code>" + "".join(one.mark for one in marked)
    writer = _Writer(box, marked)
    if not display and not marked and len(latex) > LONG_LINE:  # a browser breaks no line inside <math>
        depths = accumulate((item.role == "opening") - (item.role == "closing") for item in box.items)
        signs = ((item.role == "relation" or item.text in ("+", "-")) for item in box.items)
        cuts = [
            place for place, (depth, is_sign) in enumerate(zip(depths, signs, strict=True)) if is_sign and not depth
        ]
        parts = (box.items[start:end] for start, end in pairwise([0, *cuts, len(box.items)]) if start < end)
        return "<wbr>".join(
            f"<math>{'<mi></mi>' * bool(count)}{writer.cell(row(part))}</math>" for count, part in enumerate(parts)
        )
    body = writer.line(box) + "".join(f"<mtext>{one.mark}</mtext>" for one in writer.unplaced)
    return f'<math display="block">{body}</math>' if display else f"<math>{body}</math>"


def _lines(box: Box) -> list[Box]:
    """What stands side by side at the top of a formula, through its rows and cells."""
    is_layout = box.kind in ("row", "line") or (box.kind == "grid" and box.text in ("aligned", "gathered"))
    if is_layout or (box.kind == "wrapped" and box.text in (r"\displaystyle", r"\boxed")):
        return [item for child in box.children for item in _lines(child)]
    return [box]


class _Writer:
    def __init__(self, whole: Box, marked: Sequence[Marked]) -> None:
        self.font = ""
        self.owners: dict[int, Marked] = {}  # by the identity of a box
        self.lasts: set[int] = set()
        items = _lines(whole) if marked else []
        self.unplaced = []
        for one in marked:
            own = [item for item in items if one.start <= item.start < one.end and id(item) not in self.owners]
            self.owners |= dict.fromkeys(map(id, own), one)
            self.lasts.update(map(id, own[-1:]))
            self.unplaced += [one] * (not own)

    def line(self, box: Box) -> str:
        parts = []
        for owner, group in groupby(box.items, lambda item: self.owners.get(id(item))):
            items = list(group)
            text = "".join(self._spaced(items, place) for place in range(len(items)))
            mark = f"<mtext>{owner.mark}</mtext>" if owner and id(items[-1]) in self.lasts else ""
            parts.append(f"{owner.opening}{text}</mrow>{mark}" if owner else text)
        return parts[0] if len(box.items) == 1 and not self.owners else f"<mrow>{''.join(parts)}</mrow>"

    def _spaced(self, items: Sequence[Box], place: int) -> str:
        item, thin = items[place], '<mspace width=".167em"/>'
        text = self.line(item) if item.kind == "row" else _WRITERS[item.kind](self, item)
        if item.text == ":" and [after.text for after in items[place + 1 : place + 2]] == ["="]:
            return "<mo lspace=.278em rspace=0>:</mo>"
        if item.text == "=" and place and items[place - 1].text == ":":
            return "<mo lspace=0>=</mo>"
        if item.role != "function":
            return text
        before = place > 0 and items[place - 1].role in ("ordinary", "closing")
        after = any(
            other.role in ("ordinary", "function") and other.kind != "fence" for other in items[place + 1 : place + 2]
        )
        return thin * before + text + thin * after

    def letter(self, box: Box) -> str:
        text = glyphs.GLYPHS[box.text].char if box.kind == "symbol" else box.text
        alphabets = _BOLD_ITALIC if self.font == r"\boldsymbol" else ALPHABETS.get(self.font, ())
        text = "".join(in_alphabet(char, alphabets) for char in text)
        is_upright = self.font in (r"\mathrm", r"\mathsf", r"\mathtt") or (box.kind == "symbol" and not text.islower())
        tag = "mn" if box.kind == "number" else "mi"
        return f"<{tag}{' mathvariant=normal' * (is_upright and tag == 'mi')}>{as_text(text)}</{tag}>"

    def symbol(self, box: Box, attributes: str = "") -> str:
        char, role = glyphs.GLYPHS[box.text]
        if role == "ordinary" and char not in "|‖′" and not attributes:
            return self.letter(box)
        is_bracket = role in ("opening", "closing") or char in "|‖"
        return f"<mo{attributes or ' stretchy=false lspace=0 rspace=0' * is_bracket}>{as_text(char)}</mo>"

    def script(self, box: Box) -> str:
        base, below, above = box.children
        is_operator = base.role == "large" or base.text in (*glyphs.WORDS_WITH_LIMITS, r"\mathop")
        is_integral = base.kind == "symbol" and glyphs.GLYPHS[base.text].char in glyphs.INTEGRALS
        stacks = box.text == r"\limits" or base.text in _BRACES or (is_operator and not is_integral and not box.text)
        tags = ("munder", "mover", "munderover") if stacks else ("msub", "msup", "msubsup")
        tag = tags[0 if above == NOTHING else 1 if below == NOTHING else 2]
        head = (
            f"<mo movablelimits=true lspace=0 rspace=0>{as_text(base.text)}</mo>"
            if stacks and base.kind == "word"
            else self.line(base)
        )
        scripts = "".join(self.line(part) for part in (below, above) if part != NOTHING)
        return f"<{tag}>{head}{scripts or '<mrow/>'}</{tag}>"

    def fraction(self, box: Box) -> str:
        parts = "".join(map(self.line, box.children))
        style = {"d": " displaystyle=true", "t": " displaystyle=false"}.get(box.text[1], "")
        if "binom" in box.text:
            return f"<mrow><mo>(</mo><mfrac linethickness=0{style}>{parts}</mfrac><mo>)</mo></mrow>"
        return f"<mfrac{style}>{parts}</mfrac>"

    def root(self, box: Box) -> str:
        radicand, degree = box.children
        tag = "msqrt" if degree == NOTHING else "mroot"
        return f"<{tag}>{self.line(radicand)}{self.line(degree) * (tag == 'mroot')}</{tag}>"

    def bracket(self, box: Box, attributes: str = "") -> str:
        if box.kind != "symbol":
            return self.line(box)
        return (
            "" if box.text == "." else self.symbol(box, f" stretchy=true symmetric=true lspace=0 rspace=0{attributes}")
        )

    def fence(self, box: Box) -> str:
        opening, body, closing = box.children
        return f"<mrow>{self.bracket(opening)}{self.line(body)}{self.bracket(closing)}</mrow>"

    def sized(self, box: Box) -> str:
        height = glyphs.SIZES.get(box.text, 1.2)
        return f"<mrow>{self.bracket(box.children[0], f' minsize={height}em maxsize={height}em')}</mrow>"

    def accent(self, box: Box) -> str:
        tag, flag = ("munder", "accentunder") if box.text == r"\underline" else ("mover", "accent")
        stretches = str("wide" in box.text or "line" in box.text or "arrow" in box.text).lower()
        sign = _ACCENTS[glyphs.ACCENTS[box.text]]
        return f"<{tag} {flag}=true>{self.line(box.children[0])}<mo stretchy={stretches}>{sign}</mo></{tag}>"

    def in_font(self, box: Box) -> str:
        outer, self.font = self.font, box.text
        text, self.font = self.line(box.children[0]), outer
        return text

    def wrapped(self, box: Box) -> str:
        inside = box.children[0]
        if box.text in _BRACES:
            tag, brace = _BRACES[box.text]
            return f"<{tag}>{self.line(inside)}<mo stretchy=true>{brace}</mo></{tag}>"
        if box.text == r"\not" and inside.kind == "symbol":
            return f"<mo>{as_text(unicodedata.normalize('NFC', glyphs.GLYPHS[inside.text].char + chr(0x338)))}</mo>"
        tag = "mphantom" if "phantom" in box.text else "mrow"
        look = {
            r"\boxed": " class=boxed",
            r"\cancel": " class=struck",
            r"\not": " class=struck",
            r"\displaystyle": " displaystyle=true",
        }
        return f"<{tag}{look.get(box.text, '')}>{self.line(inside)}</{tag}>"

    def grid(self, box: Box) -> str:
        rows = "".join(
            "<mtr>"
            + "".join(
                f"<mtd><mrow>{'<mi></mi>' * (place % 2)}{self.cell(cell)}<mi></mi></mrow></mtd>"
                for place, cell in enumerate(line.children)
            )
            + "</mtr>"
            for line in box.children
        )
        is_large = box.text in ("aligned", "gathered", "dcases")
        look = "cases" if "cases" in box.text else box.text
        table = f"<mtable class={look}{' displaystyle=true' * is_large}>{rows}</mtable>"
        opening, closing = ("" if char == "." else f"<mo>{char}</mo>" for char in glyphs.GRIDS[box.text])
        return f"<mrow>{opening}{table}{closing}</mrow>"

    def cell(self, cell: Box) -> str:
        """Not in a row of its own, so that a relation at its start keeps its space."""
        text = self.line(cell)
        return text[len("<mrow>") : -len("</mrow>")] if cell.kind == "row" or self.owners else text


def _text(_: _Writer, box: Box) -> str:
    words = f"\u2003({box.text})" if box.kind in ("tag", "ref") else box.text
    return f"<mtext>{as_text(words).replace(' ', '&nbsp;')}</mtext>"


_WRITERS: dict[str, Callable[[_Writer, Box], str]] = {
    **dict.fromkeys(("letter", "number"), _Writer.letter),
    **dict.fromkeys(("text", "tag", "ref"), _text),
    "symbol": _Writer.symbol,
    "word": lambda _, box: f"<mi mathvariant=normal>{as_text(box.text)}</mi>",
    "space": lambda _, box: f'<mspace width="{max(0, glyphs.SPACES[box.text])}em"/>',
    "script": _Writer.script,
    "fraction": _Writer.fraction,
    "root": _Writer.root,
    "fence": _Writer.fence,
    "sized": _Writer.sized,
    "accent": _Writer.accent,
    "font": _Writer.in_font,
    "wrapped": _Writer.wrapped,
    "colour": lambda writer, box: writer.line(box.children[0]),  # on this page, colours are verdicts
    "grid": _Writer.grid,
    "label": lambda *_: "<mrow/>",
    "fault": lambda writer, box: f"<mrow class=unknown>{''.join(map(writer.line, box.children))}</mrow>",
}
