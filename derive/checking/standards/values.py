"""A formula as a function of plain numbers, by which two ways of writing it are seen to be one.

Sums, means and transposes are looked through, and each name, value of a function or derivative is an unknown number.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from derive.core.term import HALF, Term
from derive.meaning import conventions
from derive.meaning.names import is_capital, letter, stem_of

Values = NDArray[np.float64]  # its last axis has the points
POINTS = 3
SEEN_THROUGH = frozenset({"mean", "whole", "greatest", "turned"})
AVERAGES = frozenset({"sum", "mean", "whole"})
COUNTS = frozenset("nmNMTB")
_gamma = np.vectorize(lambda x: math.gamma(x) if 0 < x < 100 else math.nan, otypes=[float])
_FUNCTIONS: dict[str, Callable[..., Values]] = {
    "function power": np.power,
    "function hadamard": lambda *factors: math.prod(factors[1:], start=factors[0]),
    "function factorial": lambda x: _gamma(x + 1),
    "function binomial": lambda n, k: _gamma(n + 1) / (_gamma(k + 1) * _gamma(n - k + 2)) * (n - k + 1),
    "function gamma": _gamma,
    "function sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "function softmax": np.arctan,
    "function floor": lambda x: x,
    "size norm": lambda x: np.hypot(x, 0.3),  # so that it is told from the number itself
    "size bars": lambda x: np.hypot(x, 0.3),
    "larger": lambda x, y: (x + y + np.hypot(x - y, 1)) / 2,  # smooth, so that neither is lost
}


def kind_of(term: Term) -> str:
    if term.op != "call":
        return term.op
    form, *label = term.name.split(" ")
    return f"{form} {label[0]}" if form in ("function", "size") else form


def operands(term: Term) -> tuple[Term, ...] | None:
    """None for an unknown."""
    kind = kind_of(term)
    if kind in SEEN_THROUGH or kind in ("sum", "best", "size norm"):
        return term.args[:1]
    if kind == "size bars" and is_capital(letter_of(term.args[0])):
        return None  # a count
    return term.args if kind in _FUNCTIONS or kind in ("num", "add", "mul", "pow", "exp", "log", "word") else None


def parts_in(term: Term) -> Iterator[Term]:
    yield term
    for inner in operands(term) or ():
        yield from parts_in(inner)


def letter_of(unknown: Term) -> str:
    r"""Any derivative has `\nabla`."""
    if unknown.op == "call" and unknown.name.startswith(("slope", "written derived")):
        return r"\nabla"
    return letter(stem_of(unknown.name)) if unknown.op == "sym" else ""


def is_a_count(unknown: Term) -> bool:
    is_a_size = kind_of(unknown) == "size bars" or (kind_of(unknown) == "written" and "|" in unknown.name)
    return is_a_size or letter_of(unknown) in COUNTS


def is_a_score(term: Term) -> bool:
    """`w^T x + b`."""
    inner = list(parts_in(term))
    is_plain = all(kind_of(one) in ("add", "mul", "word", "turned", "sum", "sym") for one in inner)
    weights = conventions.WEIGHTS | conventions.PARAMETER
    return is_plain and term.op != "sym" and any(letter_of(one) in weights for one in inner)


def value_of(term: Term, given: Mapping[Term, Values]) -> Values:
    """An unknown that is not given has values of its own, and a count has one."""
    if term in given:
        return given[term]
    if term.op == "num":
        return np.full(POINTS, float(term.value))
    if (inner := operands(term)) is None:
        seeds = (crc32(f"{point * (not is_a_count(term))}{term!r}".encode()) for point in range(POINTS))
        least = 2.15 if is_a_count(term) else 0.15  # so that n - 1 is positive
        return np.array([least + 0.7 * (seed * seed % 10_007) / 10_007 for seed in seeds])
    values = [value_of(one, given) for one in inner]
    match kind_of(term):
        case "add":
            return sum(values[1:], values[0])
        case "mul" | "word":
            return math.prod(values[1:], start=values[0])
        case "best":  # a least is sketched as the greatest of the negative
            return -values[0]
        case "pow" if inner[1] == HALF and not AVERAGES.isdisjoint(map(kind_of, parts_in(inner[0]))):
            return _FUNCTIONS["function power"](values[0], 0.6)  # or the root of a sum of squares would undo them
        case "pow":
            return _FUNCTIONS["function power"](*values)
        case "exp":
            return np.exp(values[0])
        case "log":
            return np.log(values[0])
        case kind:
            return _FUNCTIONS[kind](*values) if kind in _FUNCTIONS else values[0]
