"""Level sets of a function on a grid."""

from collections.abc import Callable, Sequence

import numpy as np
from contourpy import LineType, contour_generator

from derive.reporting.figures.drawing import Point

MAX_LINES = 97  # of the grid, along each side
DEFAULT_LEVELS = 6


class Field:
    """`height` is NaN where the function has no value."""

    def __init__(self, height: Callable[[float, float], float], xs: Sequence[float], ys: Sequence[float]) -> None:
        xs, ys = (_thinned(axis) for axis in (xs, ys))
        self._heights = np.ma.masked_invalid([[height(x, y) for x in xs] for y in ys])
        self._lines = contour_generator(xs, ys, self._heights, line_type=LineType.Separate)

    def usual_levels(self) -> list[float]:
        """Heights that crowd towards the lowest, so that the curves round a minimum are evenly spaced."""
        heights = self._heights.compressed()
        shares = (np.arange(1, DEFAULT_LEVELS + 1) / (DEFAULT_LEVELS + 0.5)) ** 2
        return sorted({float(f"{level:.6g}") for level in np.quantile(heights, shares)}) if heights.size else []

    def curves(self, level: float) -> list[list[Point]]:
        level += 1e-9 * (abs(level) or 1)  # so that rounding does not decide the side of a corner that is on the curve
        return [[(x, y) for x, y in np.asarray(line).tolist()] for line in self._lines.lines(level)]


def _thinned(axis: Sequence[float]) -> list[float]:
    return [axis[round(place)] for place in np.linspace(0, len(axis) - 1, min(len(axis), MAX_LINES))]
