"""One canonical spelling for the many ways to type a name, a word or a sign."""

import re

from derive.syntax import symbols
from derive.syntax.lexer import BETWEEN_ROWS, Token
from derive.syntax.tree import RELATIONS
from derive.syntax.words import FUNCTIONS, UNITS, link_of

_KINDS = {
    "name": symbols.LETTERS,
    "symbol": [*(symbols.SYMBOLS.keys() - symbols.INTEGRALS), "?"],
    "operator": [*symbols.OPERATORS, "*", "/", r"\bmod", r"\&"],
    "sign": [*symbols.SIGNS, "+", "-"],
    "relation": RELATIONS,
    "open": "([",
    "close": ")]",
    "comma": ",;",
    "period": ".",
    "prime": "'",
    "postfix": "!%",
    "column": "&",
    "bar": "|",
}
_CANONICAL = {
    **{text: (kind, text) for kind, texts in _KINDS.items() for text in texts},
    **{f"\\{word}": ("word", word) for word in symbols.FUNCTION_COMMANDS},
    **{command: ("name", name) for command, name in symbols.SHORTHANDS.items()},
    r"\{": ("open", "{"), r"\langle": ("open", "<"), r"\lfloor": ("open", "⌊"), r"\lceil": ("open", "⌈"),
    r"\}": ("close", "}"), r"\rangle": ("close", ">"), r"\rfloor": ("close", "⌋"), r"\rceil": ("close", "⌉"),
    r"\|": ("bar", "‖"), r"\lvert": ("left bar", "|"), r"\rvert": ("right bar", "|"),
    r"\lVert": ("left bar", "‖"), r"\rVert": ("right bar", "‖"),
}  # fmt: skip
# What is typed -> (kind, text), for everything that takes no argument.
ATOMS = _CANONICAL | {alias: _CANONICAL[text] for alias, text in symbols.ALIASES.items() if text in _CANONICAL}

IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:(?:-|\\?_)[A-Za-z0-9]+)*")
_TEXT_SPACE = re.compile(r"(?:\\q?quad|\\[ ,;:]|[~\s])+")
_WORD_SPACE = re.compile(r"\s*(?:\\[ ,;:]|~)\s*")
_UPRIGHT = re.compile(r"\\(?:math(?:rm|sf|tt|bf)|text|rm|sf|operatorname|mbox)")
_JOINED = {
    (("relation", ":"), ("relation", "=")): ("relation", ":="),
    (("relation", r"\perp"), ("relation", r"\perp")): ("relation", r"\perp"),
    (("word", "arg"), ("word", "min")): ("word", "argmin"),
    (("word", "arg"), ("word", "max")): ("word", "argmax"),
    (("operator", r"\cdot"), ("operator", r"\cdot")): ("symbol", r"\dots"),
    (("symbol", r"\dots"), ("symbol", r"\dots")): ("symbol", r"\dots"),
    (("period", "."), ("period", ".")): ("symbol", r"\dots"),
    (("symbol", r"\dots"), ("period", ".")): ("symbol", r"\dots"),
}
_SECOND_HALVES = frozenset(second[1] for _, second in _JOINED)


def in_font(token: Token, font: str) -> Token:
    """A letter as a name in `font`."""
    token.kind = "name"
    if font.startswith("\\") and font not in (symbols.UPRIGHT, symbols.ITALIC) and "{" not in token.text:
        is_greek = token.text.startswith("\\")
        if font == symbols.BOLD or not is_greek:
            token.text = (r"\boldsymbol" if is_greek else font) + "{" + token.text + "}"
    return token


def append_joined(out: list[Token], token: Token, latex: str) -> None:
    r"""Adds a token, or makes one of it and the one before: `\arg\min`, `L2`, `L2\:Loss`."""
    last = out[-1] if out else None
    joined = None
    if last is None:
        pass
    elif (
        (last.kind, last.text) == ("symbol", r"\#")
        and token.kind in ("word", "text")
        and token.text.replace(" ", "").isalpha()
    ):
        joined = "name", _count_of(token.text.removeprefix("of "))
    elif token.text in _SECOND_HALVES:
        joined = _JOINED.get(((last.kind, last.text), (token.kind, token.text)))
    elif last.kind == "name" and last.text[0] != "\\":
        if token.kind == "number" and _is_numbered(last, token, latex):
            joined = "name", last.text + token.text
        elif _is_phrase(last, token, latex):
            joined = "name", rf"{last.text}\:{token.text}"
    if last and joined:
        out[-1] = Token(*joined, last.start, token.end)
    else:
        out.append(token)


def _count_of(words: str) -> str:
    """`# heads` is a name of several words."""
    return r"\:".join(["number", "of", *words.split()])


def _is_numbered(name: Token, number: Token, latex: str) -> bool:
    r"""`L2` and `W1` are names, but `x_{i1}` has two indices, and `n2^n`, `x2y` and `j2\pi` are products."""
    before, after = latex[max(name.start - 2, 0) : name.start], latex[number.end : number.end + 1]
    return (
        latex[name.start : number.end] == name.text + number.text
        and number.text.isdigit()
        and not latex[number.end :].lstrip().startswith(r"\pi")
        and not (before.endswith(("_{", "^{")) or before[-1:].isalnum() or after.isalpha() or after in ("^", "_"))
    )


def _is_phrase(first: Token, second: Token, latex: str) -> bool:
    return (
        second.kind == "name"
        and len(first.text) > 1
        and len(second.text) > 2
        and second.text.isalpha()
        and not second.text.isupper()
        and bool(_WORD_SPACE.fullmatch(latex, first.end, second.start))
    )


def read_prose(token: Token, in_script: bool) -> list[Token]:
    """Upright letters as a name, a word, a connective, punctuation or text."""
    spaced = _TEXT_SPACE.sub(" ", token.text)
    words = spaced.strip()
    if not words:
        return [Token("gap", "", token.start, token.end)] if len(token.text) > 1 else []
    if token.note == BETWEEN_ROWS:
        kind = "link" if link_of(words) == "implies" else "text"
    elif re.fullmatch(r"[0-9]+(\.[0-9]+)?", words):
        kind = "number"
    elif words in ATOMS and words not in "()[]":
        kind, words = ATOMS[words]
    elif count := re.fullmatch(r"\\?# ?(?:of )?([A-Za-z][A-Za-z ]*)", words):
        kind, words = "name", _count_of(count[1])
    elif words == "mod" and not in_script:
        kind, words = "operator", r"\bmod"
    elif re.fullmatch("arg ?(min|max)", words):
        kind, words = "word", words.replace(" ", "")
    elif re.fullmatch("d[a-zA-Z]", words) and words not in UNITS and not in_script:
        return [Token("name", letter, token.start, token.end) for letter in words]
    elif link_of(words) and words not in ("AND", "OR") and not (in_script and words == spaced and " " not in words):
        kind = "link"
    elif words[-1] in ".," and words[:-1].lower() in ("const", "constant"):
        return [Token("word", words[:-1], token.start, token.end)]
    elif not IDENTIFIER.fullmatch(words) or (words != spaced and words not in FUNCTIONS and not in_script):
        kind = "text"
    else:
        kind, words = "name" if len(words) == 1 else "word", words.replace("\\", "")
    return [Token(kind, words, token.start, token.end)]


def accented(accent: str, inside: list[Token], start: int, end: int) -> Token:
    r"""An accent on a name is part of it, also where it is drawn over the index too, as in `\hat{y_i}`."""
    if len(inside) == 1 and inside[0].kind == "brace":
        inside = inside[0].parts[0]
    if accent == r"\dot" and [token.text for token in inside] == ["="]:
        return Token("relation", ":=", start, end)
    if accent == r"\vec" and [token.text for token in inside] in (["0"], ["1"]):
        return Token("name", rf"\mathbf{{{inside[0].text}}}", start, end)
    if inside and inside[0].kind == "name" and all(map(_is_index, inside[1:])):
        name = Token("name", f"{accent}{{{inside[0].text}}}", start, end)
        return Token("brace", "", start, end, [[name, *inside[1:]]]) if inside[1:] else name
    return Token("accent", accent, start, end, [inside])


def _is_index(token: Token) -> bool:
    return token.kind == "sub" or (token.kind == "sup" and [part.kind for part in token.parts[0]] == ["group"])


def script_tokens(mark: Token, inside: list[Token], end: int, latex: str) -> list[Token]:
    """A subscript, or a superscript with its primes and its upright T set apart."""
    if mark.text == "_":
        if len(inside) == 2 and sorted(token.kind for token in inside) == ["name", "operator"]:
            if dot := next((token for token in inside if token.text == r"\cdot"), None):  # `x_{i \bullet}` is a row
                dot.kind, dot.text = "relation", ":"
                inside.insert(1, Token("comma", ",", inside[0].end, inside[0].end))
        if len(inside) > 3 and inside[-1].kind == "sign" and any(token.text == r"\to" for token in inside):
            inside[-1] = Token("sup", "", *inside[-1].span, [inside[-1:]])  # `x \to 0+`
        return [Token("sub", "", mark.start, end, [inside])]
    primes = 0
    while primes < len(inside) and inside[primes].kind == "prime":
        primes += 1
    tokens = [Token("prime", "'", mark.start, end) for _ in range(primes)]
    inside = inside[primes:]
    if inside and inside[-1].text in ("T", r"\mathbf{T}") and _UPRIGHT.search(latex, mark.start, end):
        last = inside[-1]
        if len(inside) == 1 or (len(inside) == 2 and inside[0].text in ("-", "*")):
            inside[-1] = Token("symbol", r"\top", last.start, last.end)
    return [*tokens, Token("sup", "", mark.start, end, [inside])] if inside or not primes else tokens


def split_at(tokens: list[Token], kind: str, text: str | None = None) -> list[list[Token]]:
    pieces: list[list[Token]] = [[]]
    for token in tokens:
        if token.kind == kind and text in (None, token.text):
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces
