r"""Numbers in other bases than ten: `(1.011)_2`, and the mantissa of `1.011 \times 2^3`."""

import re
from fractions import Fraction

from derive.meaning import choices
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.trees import unbracketed, unscripted
from derive.syntax.tree import EMPTY, Node

MAX_DIGITS = 1000
_MANTISSA = re.compile(r"[01]+\.[01]+")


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
    has_a_power = any(base.text == "2" and above is not EMPTY for base, _, above in scripts)
    return _value(node.text, 2) if has_a_power and drafter.choose(choices.BINARY) else None
