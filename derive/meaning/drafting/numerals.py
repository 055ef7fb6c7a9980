r"""Numerals that are not what they seem: `(1.011)_2`, the mantissa of `1.011 \times 2^3`, and thousands."""

import re
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from derive.meaning import choices
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.trees import unbracketed, unscripted
from derive.syntax.tree import EMPTY, Node

MAX_DIGITS = 1000
_MANTISSA = re.compile(r"[01]+\.[01]+|1[01]{2,}")


def _value(digits: str, base: int) -> Fraction | None:
    whole, _, part = digits.partition(".")
    is_so = (whole + part).isdigit() and len(digits) < MAX_DIGITS and max(map(int, whole + part)) < base
    return Fraction(int(whole + part, base), base ** len(part)) if is_so else None


def with_its_base(node: Node) -> Fraction | None:
    written, below, above = unscripted(node)
    number, text = unbracketed(written), unbracketed(below).text
    if number.kind != "number" or above is not EMPTY or text not in map(str, range(2, 11)):
        return None
    return _value(number.text, int(text)) if len(number.text) > 1 or number is not written else None


def as_a_mantissa(drafter: Drafter, node: Node) -> Fraction | None:
    if not _MANTISSA.fullmatch(node.text) or drafter.reading.is_asked:
        return None
    scripts = map(unscripted, drafter.survey.everything)
    powers = sum(base.text == "2" and above is not EMPTY for base, _, above in scripts)
    is_so = powers >= (1 if "." in node.text else len(node.text))  # a whole number is written out, digit by digit
    return _value(node.text, 2) if is_so and drafter.choose(choices.BINARY) else None


def may_have_thousands(cells: Sequence[Node]) -> bool:
    """`(418,330 + 12)`."""
    numbers = [node for cell in cells for node in cell.walk() if node.kind == "number"]
    starts = {cell.start for cell in cells}
    return any(cell.kind in ("sum", "product") for cell in cells) and any(
        second.start in starts and second.start == first.end + 1 and re.fullmatch(r"\d{3}", second.text)
        for first, second in pairwise(numbers)
    )
