"""The kinds of sample point, and how each draws a number. The same formulas draw one number, or a crowd of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from derive.numeric.arithmetic.values import Value, is_array

Uniform = Callable[[], Value]  # a new number in (0, 1) each time, or an array of them
Draw = Callable[[Uniform, Sequence[float]], Value]  # from the constants of the claim


def one_of(values: Sequence[float], uniform: Uniform) -> Value:
    place = uniform() * len(values)
    return np.array(values, dtype=float)[place.astype(int)] if is_array(place) else values[int(place)]


def either(condition: Value, first: Value, second: Value) -> Value:
    return np.where(condition, first, second) if type(condition) is ndarray else first if condition else second


def _signed(uniform: Uniform, size: Value) -> Value:
    return size * (2 * (uniform() < 0.5) - 1)


def _plain(uniform: Uniform, constants: Sequence[float]) -> Value:
    return _signed(uniform, 0.2 + 1.6 * uniform())


def between(low: float, high: float) -> Draw:
    return lambda uniform, constants: _signed(uniform, low * (high / low) ** uniform())


def _near(uniform: Uniform, constants: Sequence[float]) -> Value:
    """Either side of a constant, or well past it: that is where a `max` or a `cases` changes branch."""
    centre = either(uniform() < 0.5, one_of(constants[-2:], uniform), one_of(constants, uniform))
    reach = either(uniform() < 0.5, centre * one_of((0.05, 0.5), uniform), one_of((constants[0], *constants), uniform))
    return (centre + _signed(uniform, reach * uniform())) * either(uniform() < 0.7, 1, -1)


def _beyond(uniform: Uniform, constants: Sequence[float]) -> Value:
    return _signed(uniform, constants[-1] / min(constants[0], 1) * (1 + 3 * uniform()))


def _among(*values: float) -> Draw:
    return lambda uniform, constants: one_of(values, uniform)


def _two_digits(uniform: Uniform, constants: Sequence[float]) -> Value:
    value = _near(uniform, constants)
    scale = 10.0 ** (1 - np.floor(np.log10(abs(value) + 1e-200)))
    return np.round(value * scale) / scale


@dataclass(frozen=True)
class Style:
    draw: Draw
    sign: int = 0  # of every number, if not 0
    # "equal" and "parallel" are of the arrays and scalars of one size. A "spike" has one entry far above the rest.
    pattern: str = ""
    is_round: bool = False
    on_edge: bool = False  # values are drawn to their bounds
    is_moderate: bool = True
    least_size: int = 0
    only_size: int = 0  # of every dimension, if not 0
    is_uneven: bool = False  # only some dimensions have the least size
    names: frozenset[str] | None = None  # to which it applies, if not to all; the rest are plain
    levels: int = 0  # of a random name, if not the usual number


PLAIN = Style(_plain)
POSITIVE = Style(_plain, sign=1)
NEGATIVE = Style(_plain, sign=-1)
SMALL = Style(between(0.01, 0.5))
WIDE = Style(between(0.3, 6))
LARGE = Style(between(3, 40), is_moderate=False)
MIXED = Style(between(0.003, 300), is_moderate=False)
NEAR = Style(_near, is_moderate=False)
BEYOND = Style(_beyond, is_moderate=False)
ONES = Style(_among(1), is_round=True)
ZEROS = Style(_among(0), is_round=True)
IDENTITY = Style(_among(1), pattern="identity", is_round=True)
SPIKE = Style(_among(1), pattern="spike", is_round=True)

EVERYDAY = (PLAIN, PLAIN, WIDE, POSITIVE, SMALL, NEGATIVE, LARGE, PLAIN)
# Far out, quadrature has to work hard for little.
TAME = (PLAIN, PLAIN, WIDE, POSITIVE, SMALL, NEGATIVE)
GENTLE = (PLAIN, PLAIN, POSITIVE, NEGATIVE)
# Newton's method finds the solution of an equation that is near where it starts.
SCATTERED = (NEAR, replace(BEYOND, sign=1), replace(BEYOND, sign=-1), MIXED)
# Where a series or a limit that was fine near the origin may diverge.
OUTLYING = (Style(between(1.3, 6), sign=1), ZEROS, Style(between(1.3, 6), sign=-1), ONES, replace(SMALL, on_edge=True))
BRANCHES = (NEAR, BEYOND, NEAR, MIXED, replace(BEYOND, sign=1), NEAR, WIDE, NEAR, replace(BEYOND, sign=-1), SMALL)
EDGES = (
    Style(_among(1, 2, -1), pattern="equal", is_round=True, on_edge=True),
    Style(_among(1, 2, 3), pattern="parallel", is_round=True),
    Style(_among(0, 0, 1, -1), is_round=True, on_edge=True),
    ONES,
    Style(lambda uniform, constants: _signed(uniform, one_of(constants, uniform)), is_round=True, on_edge=True),
    Style(_plain, pattern="parallel"),
    ZEROS,
    Style(_among(0, 1, 2, 0.5, -1, -2), is_round=True, on_edge=True),
)
SINGULAR = (
    Style(_among(1, 2, -1, 0), pattern="low rank", is_round=True),
    Style(_among(0, 0, 0, 1), is_round=True, on_edge=True),
)
# A matrix gathers a vector into one entry, or spreads one entry over all.
SKEWED = (Style(_plain, pattern="vector spike"), Style(_plain, sign=1, pattern="column spike"))
GRID = Style(lambda uniform, constants: one_of(range(-8, 17), uniform), is_round=True, on_edge=True)
FAR = (Style(between(100, 3000), sign=1, is_moderate=False), Style(between(100, 3000), sign=-1, is_moderate=False))
TAILS = (
    Style(between(1e-9, 1e-2), is_moderate=False),
    Style(between(1e2, 1e7), is_moderate=False),
    Style(between(1e-12, 1e15), is_moderate=False),
    Style(between(1e15, 1e150), is_moderate=False),
    Style(between(1e-150, 1e-9), is_moderate=False),
)
ROUND = (
    Style(_among(1, 2), is_round=True),
    Style(_among(1, 2, 3), is_round=True),
    Style(_among(1, 2, -1), is_round=True),
    Style(_among(1, 2, 3, -1, -2), is_round=True),
    Style(_among(-1, -2, 0.5, 3), is_round=True),
    Style(_two_digits, is_round=True, is_moderate=False),
)

Range = str | tuple[float, float]  # a kind, or an open interval

# Where a name is kept when the claim is undefined elsewhere: the open interval of each kind.
RANGES = {"positive": (0, math.inf), "unit": (0, 1), "above one": (1, math.inf), "negative": (-math.inf, 0)}
RANGES["small"] = (0, 0.5)
# How an unknown function is made integrable: it dies away far from the origin, or its exponential does.
FADES = ("fading", "falling")


def drawn(style: Style, uniform: Uniform, constants: Sequence[float]) -> Value:
    value = style.draw(uniform, constants)
    return abs(value) * style.sign if style.sign else value


def fit(value: Value, low: Value, high: Value, is_round: Value, is_moderate: Value, uniform: Uniform) -> Value:
    """The value if it is strictly between the bounds, or else one that is, of a like size if there is room."""
    is_inside = (low < value) & (value < high)
    if is_inside is True:
        return value
    step = either(value == 0, 1, abs(value))
    share = either(is_round, one_of((0.5, 0.25, 0.75, 0.2), uniform), 0.02 + 0.96 * uniform())
    share = either(is_moderate | is_round, share, either(uniform() < 0.5, share**4, 1 - share**4))
    bounded = either(high == math.inf, low + step, either(low == -math.inf, high - step, low + (high - low) * share))
    return either(is_inside, value, bounded)
