"""Pieces of printed LaTeX, and the rules of bracketing that join them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction
from itertools import pairwise

TALL = re.compile(r"\\(?:frac|sum|prod|int|begin|left)(?![A-Za-z])")
LETTER = re.compile(r"[A-Za-z]|\\[A-Za-z]+")
# Before a bracket these letters are taken for functions, whatever is inside it.
FUNCTION_LETTERS = frozenset({r"\sigma", r"\Gamma", r"\phi", r"\varphi", "f", "P"})
MAX_LEADING_ZEROS = 4


class Level(IntEnum):
    """How tightly a piece holds together."""

    CONNECTIVE = 0
    RELATION = 1
    SUM = 2  # or anything that starts with a minus sign
    ENTRYWISE = 3
    PRODUCT = 4
    RAISED = 5  # it can take no further superscript
    ATOM = 6


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    level: Level = Level.ATOM
    reaches: bool = False  # it would take in a factor that followed it, as a sum or a derivative does
    name: bool = False
    closed: str = ""  # a better way to stop its reach than brackets round the whole
    bracketed_name: bool = False  # it starts with a lone name in brackets, like the argument of a call


def fence(text: str, opening: str = "(", closing: str = ")") -> str:
    if TALL.search(text) or ("|" in opening and "|" in text):
        return rf"\left{opening} {text} \right{closing}"
    gap = " " * opening[-1].isalpha()
    return f"{opening}{gap}{text}{gap}{closing}"


def bracket(piece: Piece) -> Piece:
    return Piece(fence(piece.text), bracketed_name=piece.name)


def at_least(piece: Piece, level: Level) -> Piece:
    return piece if piece.level >= level else bracket(piece)


def close(piece: Piece) -> Piece:
    """The piece, fit to be followed by a factor."""
    if not piece.reaches:
        return piece
    return Piece(piece.closed, piece.level) if piece.closed else bracket(piece)


def script(mark: str, text: str) -> str:
    return f"{mark}{text}" if len(text) == 1 or text in (r"\top", r"\infty") else f"{mark}{{{text}}}"


def raised(base: Piece, exponent: str) -> Piece:
    if base.name and base.level == Level.RAISED and exponent.endswith(r"\top"):
        base = Piece(f"{{{base.text}}}")
    elif base.level < Level.ATOM or base.reaches:
        base = bracket(base)
    return Piece(base.text + script("^", exponent), Level.RAISED, bracketed_name=base.bracketed_name)


def juxtapose(factors: Sequence[Piece]) -> Piece:
    """Factors side by side. The last may be an entrywise product, since scaling commutes with it."""
    if len(factors) == 1:
        return factors[0]
    *leading, last = factors
    last = at_least(last, Level.ENTRYWISE)
    pieces = [*(close(at_least(piece, Level.PRODUCT)) for piece in leading), last]
    text = pieces[0].text
    for before, after in pairwise(pieces):
        text += _gap(before, after) + after.text
    level = min(last.level, Level.PRODUCT)
    return Piece(text, level, last.reaches, bracketed_name=pieces[0].bracketed_name)


def _gap(before: Piece, after: Piece) -> str:
    if after.text[0].isdigit():
        return r" \cdot "
    if before.text[0].isdigit() and after.text.startswith(r"\frac"):  # or it is a mixed number
        return r" \cdot "
    opens = after.text.startswith(("(", r"\left("))
    if before.name and opens and (after.bracketed_name or before.text in FUNCTION_LETTERS):
        return r" \cdot "
    return "" if before.text.isdigit() and after.text in "abcdfghijklmnpqrstuvwxyz" else " "


def fraction(top: str, bottom: str) -> Piece:
    return Piece(rf"\frac{{{top}}}{{{bottom}}}", Level.RAISED)


def decimal(value: Fraction) -> Piece | None:
    """A positive number that was most likely typed with a decimal point or a power of ten, in that form."""
    places = value.denominator.bit_length()
    if value.denominator % 5 or value.denominator == 5 or 10**places % value.denominator:
        return None
    digits = integer(value.numerator * 10**places // value.denominator).text
    significant = digits.rstrip("0")
    places -= len(digits) - len(significant)
    if places - len(significant) < MAX_LEADING_ZEROS:
        padded = significant.zfill(places + 1)
        return Piece(f"{padded[:-places]}.{padded[-places:]}")
    scale = f"10^{{{len(significant) - 1 - places}}}"
    if significant == "1":
        return Piece(scale, Level.RAISED)
    mantissa = f"{significant[0]}.{significant[1:]}".rstrip(".")
    return Piece(rf"{mantissa} \times {scale}", Level.PRODUCT)


def integer(value: int) -> Piece:
    return Piece(format(Decimal(value), "f"))  # `str` refuses very long integers


def join_indices(indices: Sequence[str]) -> str:
    return ("" if all(LETTER.fullmatch(index) for index in indices) else ",").join(
        index + " " * (index[0] == "\\" and place < len(indices) - 1) for place, index in enumerate(indices)
    )


def fill_name(template: str, indices: Sequence[str], arguments: Sequence[str] = ()) -> Piece:
    """A name with its indices in the places marked `#`, and its arguments in those marked `@`."""
    remaining, later = iter(indices), iter(arguments)

    def filled(run: re.Match[str]) -> str:
        if run[0][0] == "#":
            own = [next(remaining) for _ in range(run[0].count("#"))]
            is_subscript = template[: run.start()].endswith("_{") and template[run.end() :].startswith("}")
            return join_indices(own) if is_subscript or "," not in run[0] else ",".join(own)
        argument = next(later, r"\cdot")
        if run[0] == "@":
            return argument
        return f"_{argument}" if LETTER.fullmatch(argument) else f"_{{{argument}}}"

    text = re.sub(r"#(?:,?#)*|_\{@\}(?![A-Za-z])|@", filled, template)
    text = re.sub(r"_\{([A-Za-z0-9])\}", r"_\1", text)
    if text.endswith(")") and "@" in template:
        return Piece(text)
    return Piece(text, Level.RAISED if outer_marks(text) & set("^'") else Level.ATOM, name=True)


def outer_marks(text: str) -> set[str]:
    """The characters of a name that stand outside all braces."""
    depth = 0
    marks = set()
    for char in text:
        depth += (char == "{") - (char == "}")
        if depth == 0:
            marks.add(char)
    return marks
