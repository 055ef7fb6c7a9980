"""The limit of a sequence, from a few of its members."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import Value, largest, peak


def richardson(values: Sequence[Value]) -> tuple[Value, Value]:
    """Of a series in 1/n, given at sizes that double: the limit, and its error in each lane."""
    best, error = values[-1], largest(values[-1] - values[-2])
    for order in range(1, len(values) - 1):
        values = [new + (new - old) / (2**order - 1) for old, new in pairwise(values)]
        if peak(change := largest(values[-1] - values[-2])) < peak(error):
            best, error = values[-1], change
    return best, error


def aitken(values: Sequence[Value]) -> list[Value]:
    """Of scalars whose steps shrink by a steady ratio: the limit that each three in a row point to."""
    steps = [new - old for old, new in pairwise(values)]
    return [
        value if new == old else value - new * new / (new - old)
        for value, (old, new) in zip(values[2:], pairwise(steps), strict=True)
    ]


def fading(share: Value) -> Value:
    """From 1 at 0 to 0 at 1, so smoothly that waves cancel under it to many digits."""
    return (
        FLOATS.each(math.erfc, np.asarray(share - 0.5) * 11.5) / 2
        if np.ndim(share)
        else math.erfc((share - 0.5) * 11.5) / 2
    )
