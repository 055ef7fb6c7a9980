"""Counterexamples and reasons, in words."""

import numpy as np

from derive.checking.claim import Claim
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.numeric.backend import Value
from derive.numeric.compare import Counterexample

MAX_NAMES = 8
MAX_ENTRIES = 12


def _number(value: float, digits: int) -> str:
    return f"{value + 0.0:.{digits}g}"


def _value(value: Value, digits: int = 4) -> str:
    array = np.asarray(value, dtype=float)
    if array.size == 1:
        return _number(array.item(), digits)
    if array.size > MAX_ENTRIES:
        return f"a {array.shape[0]} × {array.shape[1]} array"
    rows = [", ".join(_number(entry, digits) for entry in row) for row in array]
    return f"({', '.join(rows)})" if array.shape[1] == 1 else f"[{'; '.join(rows)}]"


def counterexample(claim: Claim, example: Counterexample) -> str:
    left, right, where = example.left, example.right, ""
    if np.size(left) > 4 and np.shape(left) == np.shape(right) and claim.is_equation:
        place = np.unravel_index(np.argmax(np.abs(np.subtract(left, right))), np.shape(left))
        left, right = np.asarray(left)[place], np.asarray(right)[place]
        where = f" in entry ({place[0] + 1}, {place[1] + 1})"
    digits = next((count for count in (4, 6, 9, 13) if _value(left, count) != _value(right, count)), 16)
    values = [f"{to_unicode(to_latex(name))} = {_value(value)}" for name, value in example.values[:MAX_NAMES]]
    point = f"at {', '.join(values)}{', …' * (len(example.values) > MAX_NAMES)} " if values else ""
    first, second = ("the line before", "this one") if claim.is_later else ("the left side", "the right side")
    if claim.is_equation and _value(left, digits) == _value(right, digits):
        return f"{point}both sides are near {_value(left)}, and they differ beyond 16 digits"
    return f"{point}{first} gives {_value(left, digits)}{where}, and {second} {_value(right, digits)}"
