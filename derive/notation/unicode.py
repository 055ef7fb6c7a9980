"""A formula on one line of plain text, as a person would write it: `(1 − αλ/m) w − α Xᵀ(Xw − y)/m`."""

import unicodedata
from collections.abc import Callable

from derive.errors import DeriveError
from derive.notation.glyphs import ACCENTS, BARS, GLYPHS, GRIDS, SPACES
from derive.notation.layout import Box, is_binary, row
from derive.notation.reader import lay_out

SUPERSCRIPTS = dict(
    zip(
        "0123456789+−=()abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRTUVW⊤⊺∘′*†",
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂᵀᵀ°′*†",
        strict=True,
    )
)
SUBSCRIPTS = dict(zip("0123456789+−=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
# What a keyboard or a terminal's font is likelier to have.
PLAINER = {"ϵ": "ε", "ϕ": "φ", "∗": "*", "⋅": "·", "∣": "|", "∼": "~", "≔": ":=", "≕": "=:", "∑": "Σ", "∏": "Π"}
# How Unicode names the letters of each font: the later alphabets, and the few letters that it had before them.
ALPHABETS = {
    r"\mathbb": ("MATHEMATICAL DOUBLE-STRUCK", "DOUBLE-STRUCK"),
    r"\mathcal": ("MATHEMATICAL SCRIPT", "SCRIPT"),
    r"\mathscr": ("MATHEMATICAL SCRIPT", "SCRIPT"),
    r"\mathfrak": ("MATHEMATICAL FRAKTUR", "BLACK-LETTER"),
    r"\mathbf": ("MATHEMATICAL BOLD",),
    r"\boldsymbol": ("MATHEMATICAL BOLD",),
}
OPENING, CLOSING = "([{⟨⌊⌈", ")]}⟩⌋⌉"


def to_unicode(latex: str) -> str:
    """Never raises: what cannot be laid out comes back as it was typed."""
    try:
        return plain_text(lay_out(latex))
    except DeriveError:
        return " ".join(latex.split())


def plain_text(box: Box) -> str:
    return " ".join(_print(box).split())


def _print(box: Box) -> str:
    printer = PRINTERS.get(box.kind)
    return printer(box) if printer else box.text


def _symbol(box: Box) -> str:
    char = GLYPHS[box.text].char
    return PLAINER.get(char, char)


def _char(box: Box) -> str:
    """The one character that `box` is, apart from its scripts and font. Anything else is `?`."""
    while box.kind in ("script", "colour", "font", "sized"):
        box = box.children[0]
    return _symbol(box) if box.kind == "symbol" else box.text if box.kind == "letter" else "?"


def _operands(items: tuple[Box, ...]) -> list[Box]:
    """`items`, with each pair of brackets or bars and what it encloses made one fence."""
    done: list[Box] = []
    opened: list[int] = []
    for item in items:
        core = item.children[0] if item.kind == "script" else item
        glyph = core.children[0] if core.kind == "sized" else core
        char = _symbol(glyph) if glyph.kind == "symbol" and glyph.role != "relation" else "?"
        pairs_with_bar = char in BARS and bool(opened) and opened[-1] < len(done) - 1
        pairs_with_bar = pairs_with_bar and _char(done[opened[-1]]) == char and done[-1].role != "binary"
        if char in CLOSING:
            while opened and _char(done[opened[-1]]) in BARS:  # the bar of `p(y|x)` opens nothing
                opened.pop()
        if opened and (char in CLOSING or pairs_with_bar):
            first = opened.pop()
            fence = Box("fence", "", (done[first], row(done[first + 1 :]), glyph))
            done[first:] = [Box("script", item.text, (fence, *item.children[1:])) if item is not core else fence]
            continue
        if item is core and char in OPENING + BARS and len(opened) < 40:
            opened.append(len(done))
        done.append(glyph if item is core else item)
    return done


def _core(box: Box) -> Box:
    while box.kind in ("script", "colour"):
        box = box.children[0]
    return box


def _is_bracketed(box: Box) -> bool:
    return _core(box).kind == "fence" and _char(_core(box).children[0]) in "(["


def _is_derivative(box: Box) -> bool:
    return all(_char(side.items[0]) in ("∂", "d") for side in box.children if side.items)


def _is_apart(left: Box, right: Box, left_text: str) -> bool:
    """Whether two operands side by side read better with a space between them."""
    if right.role in ("punctuation", "closing") or left.role == "opening" or _char(right) in ("!", "/", "."):
        return False
    if left.role in ("binary", "closing") or left_text in ("/", "."):
        return False
    if left.role == "function":
        return not _is_bracketed(right) or "_" in left_text
    kinds = {_core(left).kind, _core(right).kind}
    return (
        left.role in ("large", "punctuation")
        or right.role in ("large", "function")
        or "fraction" in kinds
        or kinds == {"number"}
        or ("text" in kinds and not _is_bracketed(right))
        or (left.kind == "script" and ("_" in left_text or "^" in left_text) and not _is_bracketed(right))
        or (left.kind == "fence" and _is_bracketed(left) and not _is_bracketed(right))
        or left.kind in ("root", "fault")
        or right.kind == "fault"
        or ("α" <= left_text.strip() <= "ω" and _core(right).kind == "letter" and _core(right).text.isupper())
    )


def _row(box: Box) -> str:
    items = tuple(_operands(box.children))
    parts: list[str] = []
    for index, item in enumerate(items):
        text = _print(item)
        before, after = items[index - 1 : index] if index else (), items[index + 1 : index + 2]
        if item.role == "relation" or is_binary(items, index):
            glued = item.role == "relation" and before and before[0].text in (":", "<", ">") and text == "="
            parts[-1:] = [parts[-1].rstrip() + text + " "] if glued else [*parts[-1:], f" {text} "]
            continue
        if item.kind == "fraction" and not _is_derivative(item) and "/" in text:
            if any(_is_factor(other) for other in after) or any(other.text in ("/", r"\div") for other in before):
                text = f"({text})"
        elif item.kind == "row" and any(map(_is_factor, (*before, *after))) and _is_sum(item):
            text = f" {text} "
        if before and _is_apart(before[0], item, parts[-1]):
            text = " " + text
        parts.append(text)
    return "".join(parts)


def _is_factor(box: Box) -> bool:
    return box.role in ("ordinary", "large", "function", "opening") and box.kind not in ("space", "text")


def _is_sum(box: Box) -> bool:
    items = tuple(_operands(box.items))
    return any(item.role in ("relation", "large") or is_binary(items, index) for index, item in enumerate(items))


def _is_single(box: Box) -> bool:
    """Whether `box` reads as one operand wherever it is put: a name, a call, or something in brackets."""
    items = [item for item in _operands(box.items) if item.kind != "space"]
    if len(items) == 2 and _is_bracketed(items[1]):
        return items[0].role != "binary" and _core(items[0]).kind not in ("number", "fence", "fraction")
    return len(items) == 1 and items[0].kind != "fraction" and (items[0].kind != "row" or _is_single(items[0]))


def _enclosed(box: Box) -> str:
    return plain_text(box) if _is_single(box) else f"({plain_text(box)})"


def _fraction(box: Box) -> str:
    top, bottom = box.children
    if "binom" in box.text:
        return f"C({plain_text(top)}, {plain_text(bottom)})"
    loose = _is_sum(top) or any(item.kind == "fraction" or item.role == "function" for item in top.items)
    above = _enclosed(top) if loose else plain_text(top)
    below = plain_text(bottom) if _is_derivative(box) and not _is_sum(bottom) else _enclosed(bottom)
    return f"{above}/{below}"


def _raised(script: Box, small: dict[str, str], sign: str) -> str:
    text = plain_text(script)
    tight = "".join(text.split()) if not any(part.kind in ("word", "text") for part in script.walk()) else text
    if all(char in small for char in tight):
        return "".join(small[char] for char in tight)
    if (len(script.items) == 1 and _is_single(script) and script.kind != "script") or (text[2:] and text.isalpha()):
        return sign + text
    operands = _operands(script.items)
    return sign + (tight if len(operands) == 1 and _is_bracketed(operands[0]) else f"({tight})")


def _script(box: Box) -> str:
    base, below, above = box.children
    if base.kind == "wrapped" and base.text != r"\mathop":  # a remark on a brace or a relation
        return _print(base)
    text = (
        _enclosed(base) if base.kind in ("fraction", "root") or (_is_sum(base) and base.kind == "row") else _print(base)
    )
    lower, upper = _raised(below, SUBSCRIPTS, "_"), _raised(above, SUPERSCRIPTS, "^")
    return text + (upper + lower if lower.startswith("_") and set(upper) <= set("′ᵀ") else lower + upper)


def _root(box: Box) -> str:
    radicand, degree = box.children
    return _raised(degree, SUPERSCRIPTS, "") + "√" + _enclosed(radicand)


def _fence(box: Box) -> str:
    opening, body, closing = box.children
    return _print(opening).strip(".") + plain_text(body) + _print(closing).strip(".")


def _accent(box: Box) -> str:
    inside = box.children[0]
    if inside.kind == "script":
        return _script(Box("script", "", (Box("accent", box.text, inside.children[:1]), *inside.children[1:])))
    text = plain_text(inside)
    if len(text) == 1 or "line" in box.text:
        return unicodedata.normalize("NFC", "".join(char + ACCENTS[box.text] for char in text))
    return f"{box.text[1:].removeprefix('wide')}({text})"


def in_alphabet(char: str, alphabets: tuple[str, ...]) -> str:
    name = unicodedata.name(char, "").replace("LATIN ", "").replace("GREEK ", "").replace("LETTER ", "")
    for alphabet in alphabets:
        try:
            return unicodedata.lookup(f"{alphabet} {name}")
        except KeyError:
            continue
    return char


def _font(box: Box) -> str:
    return "".join(in_alphabet(char, ALPHABETS.get(box.text, ())) for char in _print(box.children[0]))


def _wrapped(box: Box) -> str:
    text = "" if "phantom" in box.text else _print(box.children[0])
    return unicodedata.normalize("NFC", text + "\u0338") if box.text == r"\not" else text


def _grid(box: Box) -> str:
    if box.text in ("aligned", "gathered"):
        lines = [row(item for cell in line.children for item in cell.items) for line in box.children]
        continues = [not line.items or line.items[0].role in ("relation", "binary") for line in lines]
        return "".join(
            (" " if index == 0 or continues[index] else "; ") + _print(line) for index, line in enumerate(lines)
        )
    between = " " if "cases" in box.text else ", "
    lines_text = [between.join(map(plain_text, line.children)) for line in box.children]
    if box.text == "substack":
        return ", ".join(lines_text)
    brackets = "{}" if "cases" in box.text else GRIDS[box.text].replace(".", " ")
    return brackets[0] + "; ".join(lines_text) + brackets[1]


def _inside(box: Box) -> str:
    return _row(Box("row", "", tuple(item for child in box.children for item in child.items)))


PRINTERS: dict[str, Callable[[Box], str]] = {
    "row": _row,
    "symbol": _symbol,
    "space": lambda box: " " if SPACES[box.text] > 0 else "",
    "script": _script,
    "fraction": _fraction,
    "root": _root,
    "fence": _fence,
    "sized": lambda box: _print(box.children[0]).strip("."),
    "accent": _accent,
    "font": _font,
    "wrapped": _wrapped,
    "colour": _inside,
    "grid": _grid,
    "label": lambda box: "",
    "tag": lambda box: "",
    "ref": lambda box: f"({box.text})",
    "fault": _inside,
}
