"""Each number of a point in turn, moved towards the ends of its range: for a bound too costly for a crowd."""

import math
from collections.abc import Iterator
from dataclasses import replace

from derive.numeric.arithmetic.values import is_array
from derive.numeric.drawing.points import Point

FACTORS = (3, 8, 30, 300)  # by which it comes nearer to an end, or goes further out
MAX_SWEPT = 4


def swept(point: Point) -> Iterator[Point]:
    """The nearest first."""
    numbers = [cell for cell, room in point.rooms.items() if not (room.is_whole or is_array(point.cells[cell]))]
    for factor in FACTORS:
        for cell in [cell for cell in numbers if not cell[0][1]][:MAX_SWEPT]:
            here, room = point.cells[cell], point.rooms[cell].kept
            for end in (room.low, room.high):
                far = math.copysign(max(abs(here), 1) * factor, end)
                moved = point.changed({cell: end + (here - end) / factor if math.isfinite(end) else far})
                moved.style = replace(moved.style, is_moderate=False, is_round=False)
                if room.low < moved.cells[cell] < room.high:
                    yield moved
