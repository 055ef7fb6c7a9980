r"""What each command stands for in the grammar. Fonts are applied, and what changes only the look is dropped.

What comes out are tokens of the kinds that the grammar knows. Most have the name of the tree node that they become; the
others are `sign`, `comma`, `period`, `sub`, `sup`, `brace`, `stack`, `link`, `gap`, `space`,
`column`, `row` and `unknown`.
"""

import re
from collections.abc import Container
from itertools import dropwhile

from derive.errors import DeriveError, NotationError, UnsupportedError
from derive.syntax import symbols
from derive.syntax.brackets import SPACING, is_balanced, nest
from derive.syntax.environments import read_environment
from derive.syntax.lexer import Token
from derive.syntax.reader import IN_SCRIPT, Handler, Reader
from derive.syntax.spelling import ATOMS, accented, append_joined, read_prose, script_tokens, split_at
from derive.syntax.tex import SIGNATURES, typed
from derive.syntax.words import LINK_COMMANDS

_LABELS = frozenset("new old train test max min true pred init".split())  # a script, even with no braces
_PLAIN_WORDS = re.compile(r"\{((?:[a-zA-Z](?:[a-zA-Z0-9. ~]|\\[_,;: ])*+|\\[,;: ]|[ ~])++)\}")
# A large brace that gathers rows, or that a remark hangs on.
_ORNAMENT = re.compile(
    r"\\[bB]igg?[lr]?\s*(?:\\\{\s*\\begin|\\\}(?:\s|\\[,; ]|\\q?quad|&)*+(?:\\text|\\mbox|\\end|\\\\|$))"
)
# Brackets as the letters of a string, and those around indices of several symbols: `T_{(a} S_{b)}`.
_QUOTED = re.compile(r"\\math(?:tt|ord)\{[^{}]*[][()]|[_^]\{[(\[][^{}()\[\]]*\}.{0,40}?[_^]\{[^{}()\[\]]*[)\]]\}")
# The mark of an item in a list: `ex)`, `a) \quad`.
_ITEM = re.compile(r"\s*(?:(?:ex|cf|eg|pf|sol|def)\.?\)|\w{1,3}\)(?=\s*\\(?:[ ,;]|space|q?quad|text)))")
_EVERY = frozenset({"all", "for all", r"\forall"})  # under a sum it says nothing
_AS_OPERATORS = {r"\Sigma": r"\sum", r"\Pi": r"\prod"}  # where an index starts below them
_TAG_WORDS = re.compile(r"\{([A-Za-z]{2,}(?: [A-Za-z'-]+)+)")
_DEFINING_LABEL = re.compile(r"def|triangle|\\Delta|△|Δ", re.IGNORECASE)

Labelled = tuple[list[Token], list[Token]]


def read_commands(latex: str, names: Container[str]) -> tuple[list[Token], list[DeriveError], list[Labelled]]:
    """The formula's tokens, nested; the faults of its brackets in reading order; and its braces that have labels."""
    reader = Reader(latex, names, _HANDLERS)
    tokens = nest(reader.read_rest(""), reader.faults)
    faults = sorted(reader.faults, key=lambda fault: fault.span or (0, 0))
    may_hide = bool(faults) and (reader.may_hide_brackets or _QUOTED.search(latex))
    faults = [
        UnsupportedError(fault.message, fault.span) if may_hide or _needs_no_partner(latex, fault) else fault
        for fault in faults
    ]
    return tokens, faults, reader.named


def _needs_no_partner(latex: str, fault: DeriveError) -> bool:
    item = _ITEM.match(latex)
    return bool(fault.span and (_ORNAMENT.match(latex, fault.span[0]) or (item and item.end() == fault.span[1])))


def is_known(command: str) -> bool:
    tables = (ATOMS, _HANDLERS, SIGNATURES, symbols.CHARACTER_OF, symbols.FONT_SWITCHES, symbols.TEXT_COMMANDS)
    return any(command in table for table in tables) or command in (r"\end", r"\over", r"\choose")


def _brace(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    r"""Those that only end a colour or a font group nothing, and nor do those of `\int{f \, dx}`."""
    first = token.parts[0][0].text if token.parts[0] else ""
    is_unseen = first in symbols.COLOURS or (first in symbols.FONT_SWITCHES and reader.next_is("^"))
    is_unseen |= next((one.text for one in out[:-4:-1] if one.kind not in ("sub", "sup")), "") == r"\int"
    (reader.splice if is_unseen else reader.enclose)(reader.loose([token], font), token.start, out)


def _integrals(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    """A region below them is of all their variables at once."""
    signs = [token.text] if reader.next_is("_", r"\limits") else [r"\int"] * symbols.INTEGRALS[token.text]
    out += [Token("symbol", sign, *token.span) for sign in signs]


def _colour(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    """Braces that only carry a colour group nothing that a reader could see."""
    _, colour, *coloured = token.parts
    reader.aside(colour)
    reader.put_back([argument for part in coloured for argument in part])
    if reader.next_is("{"):
        reader.splice(reader.loose([reader.take()], font), token.start, out)


def _stray_brace(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    message = 'this "}" is never opened; add the "{" that goes with it, or remove it'
    reader.faults.append(NotationError(message, token.span))
    out.append(Token("unknown", "}", token.start, token.end))


def _script(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    ahead, argument = reader.ahead, token.parts[0]
    first = argument[0].text if argument and argument[0].kind != "prose" else ""
    if out and out[-1].kind == "relation" and out[-1].text not in ("<", ">", ":"):  # `\sim_{iid}`
        out[-1].note, out[-1].end = reader.note(argument), token.end
        return
    if out and out[-1].text == r"\times" and token.text == "_" and len(out) > 1 and out[-2].kind != "relation":
        out[-1].text, out[-1].end = rf"\times_{reader.note(argument)}", token.end
        return
    if first in ("(", "["):  # `e^(-x)`, as programmers type it
        depth = 1
        while depth and ahead:
            depth += reader.next_is("(", "[") - reader.next_is(")", "]")
            argument.append(reader.take())
        inside = nest(reader.read(argument, IN_SCRIPT), reader.faults)
    elif token.text == "^" and first == "-" and ahead and ahead[-1].kind == "number":
        inside = [*reader.argument(argument, IN_SCRIPT), reader.take()]
    elif token.text == "^" and first == "-" and out and out[-1].text == "e":
        inside = [Token("unknown", "^-", *token.span)]  # how far it reaches is anyone's guess
    else:
        if first and ahead and ahead[-1].start == token.end and (word := first + ahead[-1].text) in _LABELS:
            argument = [Token("letters", word, argument[0].start, reader.take().end)]
        inside = reader.argument(argument, IN_SCRIPT)
    if out and out[-1].text in (r"\sum", r"\prod") and len(inside) > 1 and inside[0].text.strip() in _EVERY:
        inside = list(dropwhile(lambda one: one.kind in SPACING, inside[1:]))
    if out and out[-1].text in _AS_OPERATORS and token.text == "_" and [one.text for one in inside[1:2]] == ["="]:
        out[-1].kind, out[-1].text = "symbol", _AS_OPERATORS[out[-1].text]
    if inside or not argument:
        out += script_tokens(token, inside, reader.end, reader.latex)


def _font(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    chosen, argument = symbols.FONTS[token.text], token.parts[1]
    plain = argument and _PLAIN_WORDS.fullmatch(reader.latex, *argument[0].span)
    if chosen == symbols.UPRIGHT and font != symbols.BOLD and plain:
        words = re.sub(r"\\[,;:]|~", " ", re.sub(r"(?<!\\) ", "", plain[1])).replace("\\ ", " ")
        inside = read_prose(Token("prose", words, token.start, reader.end), font == IN_SCRIPT)
    else:
        stays_bold = font == symbols.BOLD and chosen in (symbols.UPRIGHT, symbols.ITALIC)
        inside = reader.loose(argument, font if stays_bold else chosen)
    reader.splice(inside, token.start, out)


def _accent(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    accent = symbols.ALIASES.get(token.text, token.text)
    out.append(accented(accent, reader.argument(token.parts[0], font), token.start, reader.end))


def _two_parts(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    parts = [reader.argument(part, font) for part in token.parts[1:]]
    out.append(Token("binomial" if "binom" in token.text else "fraction", "", token.start, reader.end, parts))


def _root(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    degree, radicand = reader.argument(token.parts[0], font), token.parts[1]
    first = radicand[0].text if radicand else ""
    if first == "(" or (reader.latex[token.start] == "√" and first != "{"):
        span = token.start, min(token.start + len(token.text), radicand[0].start if radicand else token.end)
        out.append(Token("unknown", token.text, *span) if degree else Token("word", "sqrt", *span))
        following = reader.ahead[-1] if reader.ahead else None
        if radicand and following and following.start == token.end and following.kind == radicand[0].kind != "char":
            if following.kind != "command":  # TeX took one digit or letter of a run
                radicand = [Token(following.kind, first + following.text, radicand[0].start, reader.take().end)]
        reader.put_back(radicand)
    else:
        out.append(Token("root", "", token.start, token.end, [reader.argument(radicand, font), degree]))


def _delimiter(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    r"""`\left` and `\right`. Against an invisible partner, a bracket pairs up as if it had no size."""
    opens = token.text == r"\left"
    sign = token.parts[0][0] if token.parts[0] else token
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
    for sign in token.parts[0]:
        if sign.text != ".":
            sign.text = {"<": r"\langle", ">": r"\rangle"}.get(sign.text, sign.text)
            sign.start = token.start if sign.text in ATOMS and token.text != r"\middle" else sign.start
            reader.put_back([sign])


def _enclosing(brackets: str) -> Handler:
    def handle(reader: Reader, token: Token, out: list[Token], font: str) -> None:
        inside = reader.argument(token.parts[2], font)
        out.append(Token("group", brackets, token.start, reader.end, [inside]))

    return handle


def _stacked(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    r"""`\overset` and `\underset`: limits of an operator, or a note on a relation or an operand."""
    note, label = typed(token.parts[0], reader.latex), reader.aside(token.parts[0])
    is_defining = _DEFINING_LABEL.search(note)
    base = reader.loose(token.parts[1], font)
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
    inside = reader.loose(token.parts[0], font)
    if reader.next_is("_" if "under" in token.text else "^"):
        label = reader.aside(reader.take().parts[0])
        reader.named.append((label, nest(inside, []) if inside and is_balanced(inside) else []))
    reader.enclose(inside, token.start, out)


def _wrapper(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    reader.splice(reader.loose(token.parts[1], font), token.start, out)


def _invisible(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    for argument in token.parts[2::3]:
        reader.aside(argument)


def _tag(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    r"""At the end of a row, `\tag{if A is symmetric}` is a remark like any other."""
    _invisible(reader, token, out, font)
    words = _TAG_WORDS.search(reader.latex, *token.span)
    if words and out and (not reader.ahead or reader.next_is("\\\\", r"\label")):
        out += [Token("gap", "", token.start, token.start), *read_prose(Token("prose", words[1], *token.span), False)]


def _box(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    content = token.parts[-1]
    if not (content and content[0].kind == "braces" and [first.text for first in content[0].parts[0][:1]] == ["$"]):
        reader.unknown(token, out)
        return
    reader.open_texts += 1
    reader.splice(reader.loose(content, font), token.start, out)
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
    width = typed(token.parts[1], reader.latex)
    if "-" not in width and "mu" not in width:
        out.append(Token("gap", "", token.start, reader.end))


def _row(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    out.append(Token("row", "", token.start, reader.end))


def _negation(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    negated = {"=": r"\ne", r"\in": r"\notin"}.get("".join(part.text for part in reader.loose(token.parts[0], font)))
    out.append(Token("relation" if negated else "unknown", negated or token.text, token.start, reader.end))


def _long_arrow(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    note = reader.note(token.parts[1])
    arrow = {r"\xrightarrow": r"\to", r"\xleftarrow": r"\leftarrow", r"\xlongequal": "="}[token.text]
    out.append(Token("relation", arrow, token.start, reader.end, note=note))


def _modulus(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    inside = [
        Token("operator", r"\bmod", token.start, token.start + len(token.text)),
        *reader.argument(token.parts[0], font),
    ]
    out.append(Token("group", "()", token.start, reader.end, [inside]))


def _comment_mark(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    is_comment = reader.ahead and reader.ahead[-1].kind == "prose"
    out.append(Token("gap", "", *token.span) if is_comment else Token("unknown", token.text, *token.span))


def _link(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    out.append(Token("link", token.text, token.start, token.end))


def _substack(reader: Reader, token: Token, out: list[Token], font: str) -> None:
    rows = split_at(reader.argument(token.parts[0], font), "row")
    out.append(Token("stack", "", token.start, reader.end, [row for row in rows if row]))


_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(symbols.FONTS, _font),
    **dict.fromkeys(symbols.ACCENTS, _accent),
    **dict.fromkeys(symbols.SPACES, _space),
    **dict.fromkeys(symbols.INVISIBLE, _invisible),
    **dict.fromkeys(symbols.INTEGRALS, _integrals),
    r"\tag": _tag,
    **dict.fromkeys((*symbols.SIZES, r"\middle"), _size),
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
