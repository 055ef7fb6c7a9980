"""Limits, along several sequences, and the order at which a quantity vanishes or grows."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np

from derive.errors import LimitError
from derive.numeric.analysis.extrapolation import aitken, richardson
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import (
    DivergenceError,
    ImpreciseError,
    UndefinedError,
    UnsettledError,
    Value,
    is_array,
    largest,
    lenient,
    single,
)
from derive.numeric.evaluation.frames import Frame, Function, Size
from derive.numeric.evaluation.lanes import scanned

# "counted": the name is a size or an index, so it cannot be large.
Pace = Literal["real", "whole", "counted"]

# Added to a power of two, so that neither (-1)^n nor sin(πx) is taken to converge.
WHOLE_SHIFTS = (0, 1, 2, 3)
REAL_SHIFTS = (0.37, 1.61, 4.45)
COUNTS = (16, 32, 64, 128, 256, 512)
ROUGH_SCALES = 3.0 ** np.arange(2, 10)
ZERO_ORDER_DIGITS = 0.35  # of the precision: a remainder that is smaller is the rounding of its derivatives


@dataclass(frozen=True)
class Path:
    function: Function
    point: Value
    side: str
    pace: Pace
    size: Size  # of the name
    may_swing: bool

    @property
    def is_infinite(self) -> bool:
        return not is_array(self.point) and abs(self.point) == math.inf

    def ways(self, frame: Frame) -> list[Value]:
        """The directions from which the point is neared."""
        if self.size:
            count = self.size[0] * self.size[1]
            steps = frame.run.source.choose(
                ("way", self.size), lambda random: [random.uniform(0.3, 1) for _ in range(count)]
            )
            slanted = frame.backend.adopt(FLOATS.array(steps, self.size))
            mixed = slanted * frame.backend.array(
                [(-1) ** place * (1 + place % 3) for place in range(count)], self.size
            )
            return {"+": [slanted], "-": [-slanted], "": [slanted, mixed]}[self.side]
        if self.is_infinite:
            return [1 if self.point > 0 else -1]
        return {"+": [1], "-": [-1], "": [1, -1]}[self.side]

    def at(self, frame: Frame, way: Value, far: Value) -> Value:
        """The larger `far`, the nearer to the point."""
        return single(self.function(frame, way * far if self.is_infinite else way / far + self.point))


def _unsettled() -> UndefinedError:
    return UnsettledError("a limit was not seen to converge", hint="unit")


def _each_way(path: Path, frame: Frame, find: Callable[[Path, Value, Frame], Value]) -> list[Value]:
    """A function may live on one side only."""
    found, failure = [], None
    for way in path.ways(frame):
        try:
            found.append(find(path, way, frame))
        except (UnsettledError, DivergenceError):
            raise
        except UndefinedError as error:
            failure = error
    if failure and not found:
        raise failure
    return found


def limit(path: Path, frame: Frame) -> Value:
    if path.pace == "counted" and path.is_infinite:
        return _of_counts(path, frame)
    if frame.backend is FLOATS:
        raise ImpreciseError
    first, *others = _each_way(path, frame, _approach)
    for other in others:
        if not (not is_array(first) and first == other) and largest(first - other) > 10 * frame.run.accuracy:
            raise DivergenceError("a limit differs from one side to the other")
    return first


def _of_counts(path: Path, frame: Frame) -> Value:
    values = [path.at(frame, 1, count) for count in COUNTS]
    odd = largest(path.at(frame, 1, COUNTS[-1] - 1) - values[-1])
    value, error = richardson(values)
    if not is_array(value) and abs(values[-1] - values[-2]) < 0.9 * abs(values[-2] - values[-3]):
        before, last = aitken(aitken(values))
        if abs(last - before) < error:
            value, error = last, abs(last - before)
    scale = max(map(largest, values))
    if error > 1e-5 * scale or odd > largest(values[-1] - values[-2]) + 1e-12 * scale:
        raise _unsettled()
    frame.run.allow(30 * error + 1e-11 * scale)
    return value


def _approach(path: Path, way: Value, frame: Frame) -> Value:
    backend = frame.backend
    bits, backend.cancelled = min(backend.digits, 300) // 5, 0
    path.at(frame, way, backend.number(2) ** bits)
    # A remainder of high order loses three times these digits at the last scale.
    if backend.digits / 4 < backend.cancelled < 0.9 * backend.digits:
        bits = bits * backend.digits // (4 * backend.cancelled)
    scales = [backend.number(2) ** (bits * step) for step in (1, 2, 3)]
    rows = [[path.at(frame, way, scale + shift) for shift in WHOLE_SHIFTS] for scale in scales]
    if path.pace == "real":
        # A negative base, say, leaves the whole numbers alone.
        with suppress(UndefinedError):
            rows = [
                row + [path.at(frame, way, scale + shift) for shift in REAL_SHIFTS]
                for row, scale in zip(rows, scales, strict=True)
            ]
    last = rows[2][0]
    far, near, spread = (max(largest(value - last) for value in row) for row in rows)
    noise = backend.epsilon**0.5 * largest(last) + frame.run.accuracy
    if max(near, spread) <= far / 100 + noise:
        frame.run.allow(max(near, spread) + noise)
        return last
    is_one_sign = not is_array(last) and not last.imag and all(value * last > 0 for row in rows for value in row)
    if is_one_sign:
        first, second = (backend.log(new[0] / old[0]) for old, new in pairwise(rows))
        if first > 1 and second > 0.9 * first:
            return last * math.inf
    spreads = [max(largest(value - row[0]) for value in row) for row in rows]
    if spreads[2] >= 0.6 * spreads[0] and spreads[2] > 1e-6 * largest(last):
        if is_one_sign and abs(last) > 100 * abs(rows[0][0]):
            raise _unsettled()
        raise DivergenceError("a limit does not exist: the values keep swinging", hint="unit")
    if is_array(last) or last.imag:
        raise _unsettled()
    if path.is_infinite or (not is_array(path.point) and path.point == 0):
        with suppress(LimitError, UndefinedError):
            if (value := _slowly(path, way, frame)) is not None:
                return value
        raise _unsettled()
    first, second = (new[0] - old[0] for old, new in pairwise(rows))
    if first and second / first > 0.999:
        return second * math.inf
    raise _unsettled()


def _slowly(path: Path, way: Value, frame: Frame) -> Value | None:
    """For what moves as a logarithm does: at e^(2^16) and beyond, where even log log x is large."""
    backend = frame.backend

    def at(doublings: int) -> Value:
        return path.at(frame, way, backend.exp(backend.number(2**doublings)))

    # A jump on the way out is a small term that was lost beside a large one.
    steps = [abs(new - old) for old, new in pairwise(map(at, range(4, 13)))]
    if any(new > 40 * max(older, old) for older, old, new in zip(steps, steps[1:], steps[2:], strict=False)):
        return None
    values = [at(doublings) for doublings in (16, 32, 64, 128)]
    first, second, third = (new - old for old, new in pairwise(values))
    if first and second and second / first > 0.9 and third / second > 0.999:
        return third * math.inf
    if abs(third) > 0.9 * abs(second):
        return None
    before, last = aitken(values)
    error = min(abs(last - before), abs(third))
    if error > 1e-5 * max(abs(last), 1):
        return None
    frame.run.allow(10 * error + 1e-20 * (abs(last) + steps[0]))
    return last


def order(path: Path, frame: Frame) -> Value:
    if frame.backend is not FLOATS or path.pace == "counted":
        return min(_each_way(path, frame, _order))
    if not frame.run.is_rough or frame.lanes > 1 or path.may_swing:
        raise ImpreciseError
    return min(_each_way(path, frame, _rough_order))


def _rough_order(path: Path, way: Value, frame: Frame) -> Value:
    """The first whole or half slope that holds steady before rounding sets in. A faint lower term would be missed."""

    def at(own: Frame, far: Value) -> Value:
        return path.function(own, way * far if path.is_infinite else way / far + path.point)

    with lenient():
        sizes = abs(scanned(at, ROUGH_SCALES, frame)).reshape(len(ROUGH_SCALES), -1).max(axis=1)
        if (sizes < 1e-13).all():
            return math.inf
        slopes = np.log(sizes[:-1] / sizes[1:]) / math.log(ROUGH_SCALES[1] / ROUGH_SCALES[0])
        nearest = np.rint(2 * slopes) / 2
        is_near = abs(slopes - nearest) < 0.03
        is_steady = is_near[1:] & is_near[:-1] & (nearest[1:] == nearest[:-1]) & (sizes[2:] > 1e-13)
    if not is_steady.any():
        raise ImpreciseError
    return nearest[1:][is_steady].min().item()


def _order(path: Path, way: Value, frame: Frame) -> Value:
    """The slope of the size on a log-log plot, as a fraction if it is near one. A logarithm leaves it a little off."""
    backend, is_counted = frame.backend, path.pace == "counted"
    scales = (32, 128, 512) if is_counted else (2**12, 2**24, 2**36)
    shifts = (0, 1) if is_counted else WHOLE_SHIFTS if path.may_swing else (0,)
    rows = [
        [
            largest(path.at(frame, way, scale + shift if is_counted else backend.number(scale + shift)))
            for shift in shifts
        ]
        for scale in scales
    ]
    sizes = [backend.number(max(row)) for row in rows]
    floor = max(
        backend.number(10) ** -int(backend.digits * (ZERO_ORDER_DIGITS if frame.run.order else 0.85)),
        frame.run.accuracy,
    )
    if sizes[1] <= floor:
        if sizes[0] > floor and not is_counted and frame.run.accuracy:
            raise UnsettledError("an order is hidden by the error of an integral or a series")
        return backend.number(math.inf)
    kept = sizes if sizes[2] > floor else sizes[:2]
    slopes = [backend.log(old / new) / math.log(scales[1] / scales[0]) for old, new in pairwise(kept) if old]
    if not slopes or abs(slopes[-1]) > 100:
        return backend.number(math.copysign(math.inf, slopes[-1] > 0 or -1) if slopes else -math.inf)
    slope, drift = float(slopes[-1]), float(abs(slopes[-1] - slopes[0]))
    if is_counted and drift > 1 and slope * slopes[0] > 0:
        return backend.number(math.copysign(math.inf, slope))
    is_swinging = min(rows[1]) < 0.9 * max(rows[1]) and not is_counted
    nearest = Fraction(slope).limit_denominator(2 if is_swinging else 6 if is_counted else 12)
    # What a power leaves over shrinks fast from one scale to the next, and what a logarithm leaves does not.
    off, off_before = abs(slope - nearest), abs(float(slopes[0]) - nearest)
    if off < (0.1 if is_swinging else 1e-3) or (off < 0.05 and off < (0.6 if is_counted else 0.3) * off_before):
        return backend.number(nearest)
    return backend.number(Fraction(round(slope * 10**4), 10**4))
