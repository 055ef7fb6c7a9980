"""Gauss's rules for the standard laws, at any precision. One of n points is exact for polynomials below degree 2n."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import Value

# From k and the shape parameters, the a and b in p[k+1] = (x - a) p[k] - b p[k-1].
Recurrence = Callable[..., tuple[Value, Value]]


def hermite(k: int) -> tuple[Value, Value]:
    return 0, k


def laguerre(k: int, shape: Value = 1) -> tuple[Value, Value]:
    return 2 * k + shape, k * (k + shape - 1)


def jacobi(k: int, a: Value, b: Value) -> tuple[Value, Value]:
    """Of the beta law."""

    def link(place: int) -> Value:
        half, both = place // 2, a + b
        if place < 2:
            return place * a / both
        top = (half + a) * (half + both - 1) if place % 2 else half * (half + b - 1)
        return top / ((place + both - 2) * (place + both - 1))

    return link(2 * k) + link(2 * k + 1), k and link(2 * k - 1) * link(2 * k)


@lru_cache(maxsize=256)
def gauss(recurrence: Recurrence, shapes: tuple[Value, ...], count: int, backend: Backend) -> tuple[Value, Value]:
    """The points, and weights that add up to 1: Golub and Welsch's eigenvalues, polished by Newton's method."""
    shapes = tuple(map(backend.number, shapes))
    middles, squares = zip(*(recurrence(k, *shapes) for k in range(count + 1)), strict=True)
    sides = [backend.power(backend.number(square), 0.5) for square in squares]
    matrix = np.diag(np.array(middles[:count], float)) + np.diag(np.array(sides[1:count], float), -1)
    points = np.linalg.eigvalsh(matrix)
    points = points if backend is FLOATS else backend.each(backend.number, points)
    for _ in range((backend.digits // 12).bit_length() + 1):
        value, before, slope, slope_before, total = points * 0 + 1, 0, 0, 0, 0
        for middle, side, next_side in zip(middles, sides, sides[1:], strict=False):
            total = total + value * value
            slope, slope_before = ((points - middle) * slope + value - slope_before * side) / next_side, slope
            value, before = ((points - middle) * value - before * side) / next_side, value
        points = points - value / slope
    return points, 1 / total
