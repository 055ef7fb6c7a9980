r"""Does what TeX does: gives commands their arguments, applies fonts, and drops what changes only the look.

What comes out are tokens of the kinds that the grammar knows. Most have the name of the tree node that they become; the
others are `sign`, `comma`, `period`, `sub`, `sup`, `brace`, `stack`, `link`, `gap`, `space`,
`column`, `row` and `unknown`.
"""

import re
from collections.abc import Container

from derive.errors import DeriveError, NotationError, UnsupportedError
from derive.syntax import symbols
from derive.syntax.brackets import is_balanced, nest
from derive.syntax.environments import read_environment
from derive.syntax.lexer import Token
from derive.syntax.limits import require_shallow
from derive.syntax.reader import IN_SCRIPT, OPTION, Handler, Reader
from derive.syntax.spelling import ATOMS, accented, append_joined, read_prose, script_tokens, split_at
from derive.syntax.words import LINK_COMMANDS

_PLAIN_WORDS = re.compile(r"\s*\{((?:[a-zA-Z](?:[a-zA-Z0-9. ~]|\\[_,;: ])*+|\\[,;: ]|[ ~])++)\}")
_ROW_HEIGHT = re.compile(r"\*?\[\s*-?[0-9.]+\s*[a-z]{2}\s*\]")
_DIMENSION = re.compile(r"\s*-?[0-9.]+\s*(?:pt|em|ex|mu|cm|mm|in)")
_SIZE = re.compile(r"\[\\[bB]igg?\]|\\[bB]igg?(?=\{)")
# A large brace that gathers rows, or that a remark hangs on.
_ORNAMENT = re.compile(
    r"\\[bB]igg?[lr]?\s*(?:\\\{\s*\\begin|\\\}(?:\s|\\[,; ]|\\q?quad|&)*+(?:\\text|\\mbox|\\end|\\\\|$))"
)
# Brackets as the letters of a string, and those around indices of several symbols: `T_{(a} S_{b)}`.
_QUOTED = re.compile(r"\\math(?:tt|ord)\{[^{}]*[][()]|[_^]\{[(\[][^{}()\[\]]*\}.{0,40}?[_^]\{[^{}()\[\]]*[)\]]\}")
_DEFINING_LABEL = re.compile(r"def|triangle|\\Delta|△|Δ", re.IGNORECASE)

Labelled = tuple[list[Token], list[Token]]


def read_commands(latex: str, names: Container[str]) -> tuple[list[Token], list[DeriveError], list[Labelled]]:
    """The formula's tokens, nested; the faults of its brackets in reading order; and its braces that have labels."""
    reader = Reader(latex, names, _HANDLERS)
    tokens = nest(reader.read_until("", ""), reader.faults)
    faults = sorted(reader.faults, key=lambda fault: fault.span or (0, 0))
    faults = [
        UnsupportedError(fault.message, fault.span)
        if reader.may_hide_brackets or _QUOTED.search(latex) or (fault.span and _ORNAMENT.match(latex, fault.span[0]))
        else fault
        for fault in faults
    ]
    return tokens, faults, reader.named


def _brace(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    add = reader.splice if reader.next_is(*symbols.COLOURS) else reader.enclose
    add(reader.braced(token, font), token.start, out)


def _colour(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    """Braces that only carry a colour group nothing that a reader could see."""
    reader.raw_argument()
    if reader.next_is("{"):
        reader.splice(reader.loose_argument(font), token.start, out)


def _stray_brace(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    message = 'this "}" is never opened; add the "{" that goes with it, or remove it'
    reader.faults.append(NotationError(message, token.span))
    out.append(Token("unknown", "}", token.start, token.end))


def _script(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    ahead = reader.ahead
    if out and out[-1].kind == "relation" and out[-1].text not in ("<", ">", ":"):  # `\sim_{iid}`
        out[-1].note, out[-1].end = reader.raw_argument(), reader.end
        return
    if out and out[-1].text == r"\times" and token.text == "_" and len(out) > 1 and out[-2].kind != "relation":
        out[-1].text, out[-1].end = rf"\times_{reader.raw_argument()}", reader.end
        return
    if reader.next_is("(", "["):  # `e^(-x)`, as programmers type it
        opener = reader.take()
        inside, depth = [Token("open", opener.text, opener.start, opener.end)], 1
        reader.depth += 1
        require_shallow(reader.depth, opener.span)
        while depth and ahead and not reader.next_is("}", r"\end"):
            depth += reader.next_is("(", "[") - reader.next_is(")", "]")
            reader.read_one(inside, IN_SCRIPT)
        reader.depth -= 1
        inside = nest(inside, reader.faults)
    elif token.text == "^" and reader.next_is("-") and len(ahead) > 1 and ahead[-2].kind == "number":
        inside = [*reader.argument(IN_SCRIPT), reader.take()]
    elif token.text == "^" and reader.next_is("-") and out and out[-1].text == "e":
        inside = [Token("unknown", "^-", token.start, reader.take().end)]  # how far it reaches is anyone's guess
    else:
        inside = reader.argument(IN_SCRIPT)
    out += script_tokens(token, inside, reader.end, reader.latex)


def _font(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    chosen = symbols.FONTS[token.text]
    if reader.next_is("*"):
        reader.take()
    if chosen == symbols.UPRIGHT and font != symbols.BOLD and (plain := reader.skip(_PLAIN_WORDS)):
        words = re.sub(r"\\[,;:]|~", " ", re.sub(r"(?<!\\) ", "", plain[1])).replace("\\ ", " ")
        inside = read_prose(Token("prose", words, token.start, reader.end), font == IN_SCRIPT)
    else:
        inside = reader.loose_argument(
            font if font == symbols.BOLD and chosen in (symbols.UPRIGHT, symbols.ITALIC) else chosen
        )
    reader.splice(inside, token.start, out)


def _accent(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    accent = symbols.ALIASES.get(token.text, token.text)
    out.append(accented(accent, reader.argument(font), token.start, reader.end))


def _two_parts(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    reader.skip(OPTION)
    parts = [reader.argument(font), reader.argument(font)]
    out.append(Token("binomial" if "binom" in token.text else "fraction", "", token.start, reader.end, parts))


def _root(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    degree: list[Token] = []
    if reader.next_is("["):
        reader.take()
        degree = nest(reader.read_until("]", font), reader.faults)
        if reader.next_is("]"):
            reader.take()
    if reader.next_is("(") or (reader.latex[token.start] == "√" and not reader.next_is("{")):
        out.append(
            Token("word", "sqrt", token.start, token.end) if not degree else Token("unknown", token.text, *token.span)
        )
        return
    radicand = reader.argument(font)
    out.append(Token("root", "", token.start, reader.end, [radicand, degree]))


def _delimiter(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    r"""`\left` and `\right`. Against an invisible partner, a bracket pairs up as if it had no size."""
    opens = token.text == r"\left"
    sign = reader.take() if reader.ahead else token
    kind, text = ATOMS.get(sign.text, ("unknown", sign.text))
    if text in ("<", ">"):
        kind = "open" if text == "<" else "close"
    bracket = Token(kind, text, token.start, sign.end)
    if kind == "period":
        bracket.kind = "nothing"
    elif not kind.endswith(("open", "close", "bar")):
        bracket.kind = "unknown"
        reader.may_hide_brackets = True
    if opens:
        reader.lefts.append(bracket)
    elif reader.lefts:
        _match_sizes(reader.lefts.pop(), bracket, reader.next_is("_", "^"))
    if opens or kind != "period":
        out.append(bracket)


def _match_sizes(left: Token, right: Token, has_script: bool) -> None:
    if right.kind.endswith("bar") and (left.text == right.text or (left.text + right.text == ".|" and has_script)):
        left.kind, right.kind = "open", "close"
    elif "." in (left.text, right.text):
        for bracket in (left, right):
            bracket.kind = f"loose {bracket.kind}" if bracket.kind in ("open", "close") else bracket.kind


def _size(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    if reader.next_is("."):
        reader.take()
    elif reader.ahead and (sign := reader.ahead[-1]).kind != "prose":
        sign.text = {"<": r"\langle", ">": r"\rangle"}.get(sign.text, sign.text)
        sign.start = token.start if sign.text in ATOMS else sign.start


def _enclosing(brackets: str) -> Handler:
    def handle(reader: Reader, token: Token, out: list[Token], font: str) -> None:
        if reader.next_is("*"):
            reader.take()
        reader.skip(_SIZE)
        inside = reader.argument(font)
        out.append(Token("group", brackets, token.start, reader.end, [inside]))

    return handle


def _stacked(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    r"""`\overset` and `\underset`: limits of an operator, or a note on a relation or an operand."""
    start, faults = reader.end, len(reader.faults)
    label = reader.argument(IN_SCRIPT)
    note = reader.latex[start : reader.end].strip().removeprefix("{").removesuffix("}").strip()
    is_defining = _DEFINING_LABEL.search(note)
    del reader.faults[faults:]
    base = reader.loose_argument(font)
    is_under = token.text == r"\underset"
    if base and base[0].kind in ("word", "symbol") and all(part.kind in ("sub", "sup") for part in base[1:]):
        base[0].start = token.start
        append_joined(out, base[0], reader.latex)
        out += [*base[1:], Token("sub" if is_under else "sup", "", token.start, reader.end, [label])]
    elif len(base) == 1 and base[0].kind in ("relation", "link"):
        base[0].text = ":=" if is_defining and base[0].text == "=" else base[0].text
        base[0].note = note
        reader.splice(base, token.start, out)
    elif is_under and base and base[0].kind != "word" and base[0].text not in (r"\mathbb{E}", "E"):
        reader.enclose(base, token.start, out)
    elif is_under and len(base) == 1:
        out += [*base, Token("sub", "", token.start, reader.end, [label])]
    else:
        out.append(Token("unknown", token.text, token.start, reader.end))


def _labelled(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    inside = reader.loose_argument(font)
    if reader.next_is("_" if "under" in token.text else "^"):
        reader.take()
        label = reader.aside()
        reader.named.append((label, nest(inside, []) if inside and is_balanced(inside) else []))
    reader.enclose(inside, token.start, out)


def _wrapper(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    reader.skip(OPTION)
    reader.splice(reader.loose_argument(font), token.start, out)


def _invisible(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    if token.text in symbols.TAKE_AN_OPTION:
        reader.skip(OPTION)
    for _ in range(symbols.INVISIBLE[token.text]):
        reader.raw_argument()


def _box(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    for _ in range(symbols.BOXES[token.text]):
        reader.raw_argument()
    while reader.skip(OPTION):
        pass
    if [ahead.text for ahead in reader.ahead[-2:]] != ["$", "{"]:
        reader.unknown(token, out)
        return
    reader.open_texts += 1
    reader.splice(reader.loose_argument(font), token.start, out)
    reader.open_texts -= 1


def _dollar(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    if not reader.open_texts:
        reader.unknown(token, out)


def _space(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    width = symbols.SPACES[token.text]
    while reader.next_is(*symbols.SPACES):
        width += symbols.SPACES[reader.take().text]
    if width >= symbols.GAP_WIDTH:
        out.append(Token("gap", "", token.start, reader.end))
    elif width >= 1 and reader.next_is("("):
        out.append(Token("space", "", token.start, reader.end))  # it may set a condition apart


def _measured_space(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    width = match[0] if (match := reader.skip(_DIMENSION)) else reader.raw_argument()
    if "-" not in width and "mu" not in width:
        out.append(Token("gap", "", token.start, reader.end))


def _row(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    reader.skip(_ROW_HEIGHT)
    out.append(Token("row", "", token.start, reader.end))


def _negation(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    negated = {"=": r"\ne", r"\in": r"\notin"}.get("".join(part.text for part in reader.loose_argument(font)))
    out.append(Token("relation" if negated else "unknown", negated or token.text, token.start, reader.end))


def _long_arrow(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    note = reader.raw_argument()
    arrow = {r"\xrightarrow": r"\to", r"\xleftarrow": r"\leftarrow", r"\xlongequal": "="}[token.text]
    out.append(Token("relation", arrow, token.start, reader.end, note=note))


def _modulus(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    inside = [Token("operator", r"\bmod", *token.span), *reader.argument(font)]
    out.append(Token("group", "()", token.start, reader.end, [inside]))


def _comment_mark(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    is_comment = reader.ahead and reader.ahead[-1].kind == "prose"
    out.append(Token("gap", "", *token.span) if is_comment else Token("unknown", token.text, *token.span))


def _link(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    out.append(Token("link", token.text, token.start, token.end))


def _substack(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    rows = split_at(reader.argument(font), "row")
    out.append(Token("stack", "", token.start, reader.end, [row for row in rows if row]))


_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(symbols.FONTS, _font),
    **dict.fromkeys(symbols.ACCENTS, _accent),
    **dict.fromkeys(symbols.SIZES, _size),
    **dict.fromkeys(symbols.SPACES, _space),
    **dict.fromkeys(symbols.INVISIBLE, _invisible),
    **dict.fromkeys(symbols.COLOURS, _colour),
    **dict.fromkeys(symbols.WRAPPERS, _wrapper),
    **dict.fromkeys(LINK_COMMANDS, _link),
    **dict.fromkeys(("^", "_"), _script),
    **dict.fromkeys((r"\frac", r"\binom"), _two_parts),
    **dict.fromkeys((r"\left", r"\right"), _delimiter),
    **dict.fromkeys((r"\overset", r"\underset"), _stacked),
    **dict.fromkeys((r"\underbrace", r"\overbrace", r"\underbracket", r"\overbracket"), _labelled),
    **dict.fromkeys((r"\hspace", r"\hskip", r"\kern", r"\mkern", r"\mspace"), _measured_space),
    **dict.fromkeys((r"\xrightarrow", r"\xleftarrow", r"\xlongequal"), _long_arrow),
    **dict.fromkeys(symbols.BOXES, _box),
    "$": _dollar,
    "{": _brace,
    "}": _stray_brace,
    "\\\\": _row,
    r"\sqrt": _root,
    r"\pmod": _modulus,
    r"\not": _negation,
    r"\triangleright": _comment_mark,
    r"\norm": _enclosing("‖‖"),
    r"\abs": _enclosing("||"),
    r"\substack": _substack,
    r"\begin": read_environment,
}
