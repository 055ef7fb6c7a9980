"""Counterexamples and reasons, in words."""

from collections.abc import Iterable

import numpy as np

from derive.core.term import Term
from derive.meaning.outline.steps import Step
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.numeric.compare import Counterexample
from derive.numeric.evaluate import Value

MAX_NAMES = 8
MAX_ENTRIES = 12


def _number(value: complex, digits: int) -> str:
    real = f"{value.real + 0.0:.{digits}g}"
    return f"{real}{value.imag:+.{digits}g}i" if abs(value.imag) > 1e-14 * abs(value.real) else real


def _value(value: Value, digits: int = 4) -> str:
    array = np.asarray(value, dtype=complex)
    if array.size == 1:
        return _number(array.item(), digits)
    if array.size > MAX_ENTRIES or array.ndim > 2:
        return f"a {' × '.join(map(str, array.shape))} array"
    rows = [", ".join(_number(entry, digits) for entry in row) for row in array]
    return f"({', '.join(rows)})" if array.shape[1] == 1 else f"[{'; '.join(rows)}]"


def _is_shown(name: Term) -> bool:
    """The names that a check makes up have a space in them."""
    return " " not in name.data.partition("_")[0].strip()


def as_positive(names: Iterable[str]) -> str:
    spelled = ", ".join(map(to_unicode, dict.fromkeys(names)))
    return spelled and f"{spelled} as positive"


def in_unicode(message: str) -> str:
    return " ".join(to_unicode(word) if "^" in word or "_" in word else word for word in message.split(" "))


def counterexample(step: Step, example: Counterexample, remark: str = "") -> str:
    values = [f"{to_unicode(to_latex(name))} = {_value(value)}" for name, value in example.values if _is_shown(name)]
    point = f"at {', '.join(values[:MAX_NAMES])}{', …' * (len(values) > MAX_NAMES)} " if values else ""
    if remark := example.remark or remark:
        return point + remark
    left, right, where = example.left, example.right, ""
    if np.size(left) > 4 and np.shape(left) == np.shape(right) and step.relation == "=":
        place = np.unravel_index(np.argmax(np.abs(np.subtract(left, right))), np.shape(left))
        left, right = np.asarray(left)[place], np.asarray(right)[place]
        where = f" in entry ({', '.join(str(index + 1) for index in place)})"
    digits = next((count for count in (4, 6, 9, 13) if _value(left, count) != _value(right, count)), 16)
    first, second = ("the line before", "this one") if step.is_later else ("the left side", "the right side")
    if step.relation == "=" and _value(left, digits) == _value(right, digits):
        return f"{point}both sides are near {_value(left)}, and they differ beyond 16 digits"
    return f"{point}{first} gives {_value(left, digits)}{where}, and {second} {_value(right, digits)}"
