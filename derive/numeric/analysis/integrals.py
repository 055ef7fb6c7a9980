"""Integrals, by the double exponential rule between the landmarks of the integrand.

Each piece has two arms, which run out from its middle towards its ends ever faster. So a singularity at an end, a
peak at a landmark and a slow tail all get points at their own scale.
"""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from derive.numeric.analysis.extrapolation import fading, richardson
from derive.numeric.analysis.landmarks import landmarks
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import (
    DivergenceError,
    FloatsOnlyError,
    ImpreciseError,
    UnsettledError,
    Value,
    VaryingError,
    always,
    is_array,
    is_finite,
    is_lenient,
    lenient,
    peak,
    single,
)
from derive.numeric.evaluation.frames import Frame, Function
from derive.numeric.evaluation.lanes import scanned, tidied

ACCURACY = 1e-10  # that an integral is trusted to, relative to the integral of its absolute value
ROUGH_ACCURACY = 1e-4
LEAST_ACCURACY = 1e-7  # at which one is still given, if no more can be had
FIRST_STEP = 0.25
FIRST_TIMES = np.arange(0, 6.1, FIRST_STEP)
TAIL = 8  # the first of those that lies in the tail of an arm
ROUND_STEPS = 350
USUAL = 14  # of them, which reach as near an end as floats can
MAX_HINTS = 8
WINDOWS = (60, 120, 240, 480, 960)


@dataclass(frozen=True)
class Integrand:
    function: Function
    is_scalar: bool
    has_branches: bool
    has_waves: bool
    label: Hashable  # under which floats leave its landmarks for higher precisions


@dataclass(frozen=True)
class _Arm:
    end: Value
    length: Value  # signed: from the end towards the rest of the piece
    kind: Literal["finite", "near", "far"]  # the last two are those of a piece with no other end

    def offsets(self, times: Value) -> tuple[Value, Value]:
        """From the end, as shares of the length; and their rates of change."""
        if self.kind == "finite":
            shares = 1 / (1 + np.exp(np.pi * np.sinh(times)))
            return shares, np.pi * np.cosh(times) * shares * (1 - shares)
        shares = np.exp(np.pi / 2 * np.sinh(times if self.kind == "far" else -times))
        return shares, np.pi / 2 * np.cosh(times) * shares


def integral(integrand: Integrand, low: Value, high: Value, frame: Frame) -> Value:
    if integrand.has_branches and frame.backend is not FLOATS:
        raise FloatsOnlyError
    if is_array(low) or is_array(high):
        return _between_lanes(integrand, low, high, frame)
    if frame.run.is_scanning:
        ends = [end for end in (low, high) if abs(end) < math.inf]
        return integrand.function(
            frame, sum(ends) / 2 if len(ends) == 2 else sum(ends) + math.copysign(0.6, low + high)
        )
    if low == high:
        return integrand.function(frame, low) * 0
    if low > high:
        return -integral(integrand, high, low, frame)
    if frame.lanes > 1 and not integrand.has_branches:
        with suppress(UnsettledError, ImpreciseError):
            return _Rule(integrand, [low, high], frame).total()
        raise VaryingError
    try:
        return _Rule(integrand, [low, *_marks(integrand, low, high, frame), high], frame).total()
    except UnsettledError:
        if not integrand.has_waves or high - low < math.inf:
            raise
    return _of_waves(integrand, low, high, frame)


def _marks(integrand: Integrand, low: Value, high: Value, frame: Frame) -> list[Value]:
    hints: set[float] = frame.run.source.choose((integrand.label, "landmarks"), lambda random: set())
    if frame.backend is FLOATS:
        found = landmarks(integrand.function, low, high, frame, integrand.has_branches)
        hints.update(round(mark, 3) for mark in found[: MAX_HINTS + 1] if len(hints) <= MAX_HINTS)
        return found
    if len(hints) > MAX_HINTS:
        raise FloatsOnlyError
    return [frame.backend.adopt(mark) for mark in sorted(hints) if low < mark < high]


def _between_lanes(integrand: Integrand, low: Value, high: Value, frame: Frame) -> Value:
    """Ends that differ between lanes are mapped to fixed ones."""
    function = integrand.function
    if not is_array(high) and abs(high) == math.inf:
        return integral(replace(integrand, function=lambda own, x: function(own, low + x)), 0, high, frame)
    if not is_array(low) and abs(low) == math.inf:
        return -_between_lanes(integrand, high, low, frame)
    scaled = replace(integrand, function=lambda own, x: function(own, low + (high - low) * x))
    return integral(scaled, 0, 1, frame) * (high - low)


def _of_waves(integrand: Integrand, low: Value, high: Value, frame: Frame) -> Value:
    """Waves that die away slowly, as those of sin(x)/x do, are faded out over ever longer stretches."""
    if frame.backend is not FLOATS:
        raise FloatsOnlyError
    centre = low if low > -math.inf else high if high < math.inf else 0
    for sign in (sign for sign, end in ((-1, low), (1, high)) if abs(end) == math.inf):
        near, far = (
            peak(scanned(integrand.function, centre + sign * reach * np.linspace(1, 2, 41), frame))
            for reach in (1e2, 1e8)
        )
        if not far <= near / 10:
            raise UnsettledError("an integral was not seen to converge", hint="fading")

    def within(reach: float) -> Value:
        def faded(own: Frame, x: Value) -> Value:
            return integrand.function(own, x) * fading(abs(x - centre) / reach)

        return integral(replace(integrand, function=faded), max(low, centre - reach), min(high, centre + reach), frame)

    totals = [within(reach) for reach in WINDOWS[:2]]
    for reach in WINDOWS[2:]:
        totals.append(within(reach))
        total, error = richardson(totals)
        if peak(error) <= LEAST_ACCURACY / 10 * max(peak(total), 1e-3):
            frame.run.allow(10 * error)
            return total
    raise UnsettledError("an integral was not seen to converge", hint="fading")


class _Rule:
    """The trapezoid rule in the time along each arm, with a step that is halved until the total settles."""

    def __init__(self, integrand: Integrand, ends: list[Value], frame: Frame) -> None:
        self.integrand, self.frame = integrand, frame
        if ends == [-math.inf, math.inf]:
            ends = [-math.inf, 0, math.inf]
        self.arms: list[_Arm] = []
        for low, high in pairwise(ends):
            if high - low < math.inf:
                self.arms += [_Arm(low, high - low, "finite"), _Arm(high, low - high, "finite")]
            else:
                end, sign = (low, 1) if high == math.inf else (high, -1)
                self.arms += [_Arm(end, sign, "near"), _Arm(end, sign, "far")]
        self._places: Value = None

    def _along(self, values: Value, like: Value) -> Value:
        return values.reshape(values.shape + (1,) * (like.ndim - 2))

    def _measure(self, times: Value) -> tuple[Value, Value]:
        """For each arm and time: the term of the rule, and the integrand times the distance from the end."""
        backend = self.frame.backend
        self.frame.run.budget.charge(ROUND_STEPS + len(times) * len(self.arms) * 40 * (backend is not FLOATS))
        shares, rates = (np.array(own) for own in zip(*(arm.offsets(times) for arm in self.arms), strict=True))
        ends, lengths = (
            backend.array([getattr(arm, part) for arm in self.arms], (-1, 1)) for part in ("end", "length")
        )
        if backend is not FLOATS:
            shares, rates = backend.each(backend.number, shares), backend.each(backend.number, rates)
        self._places = places = ends + lengths * shares
        distances = abs(places - ends)
        is_apart = distances > abs(ends) * 10.0 ** -min(backend.digits, 290)
        values = scanned(self.integrand.function, np.where(is_apart, places, places[:, :1]).ravel(), self.frame)
        values = values.reshape(*places.shape, *values.shape[1:])
        values = np.where(self._along(is_apart, values), values, backend.number(math.nan))
        return values * self._along(abs(lengths) * rates, values), values * self._along(distances, values)

    def total(self) -> Value:
        frame, is_tolerant = self.frame, is_lenient() and self.frame.lanes > 1
        wanted = ROUGH_ACCURACY if frame.run.is_rough else ACCURACY
        with lenient():
            terms, masses = self._measure(FIRST_TIMES[:USUAL])
            _, size, tail = self._sums(terms, masses, FIRST_STEP)
            if is_long := not always(tail <= size * ACCURACY / 100):
                terms, masses = self._measure(FIRST_TIMES)
            if is_long and frame.lanes == 1 and (infinite := self._divergence(masses)):
                return infinite
            first_places, first_terms = self._places, terms
            count = self._needed(terms)
            terms, masses, step, before = terms[:, :count], masses[:, :count], FIRST_STEP, None
            most = 4 if frame.backend is not FLOATS or frame.lanes > 1 else 7 if len(self.arms) > 8 else 9
            for level in range(most + 1):
                total, size, tail = self._sums(terms, masses, step)
                error = tail if before is None else tail + abs(total - before).max(axis=(-2, -1), keepdims=True)
                is_settled = error <= size * (wanted if level < most else max(wanted, LEAST_ACCURACY))
                is_cut_short = ~(tail <= size * LEAST_ACCURACY)
                if (level > 1 - frame.run.is_rough and always(is_settled | is_cut_short)) or level == most:
                    break
                before, step = total, step / 2
                new = self._measure(np.arange(1, 2 * terms.shape[1] - 2, 2) * step)
                terms, masses = (_interleaved(*pair) for pair in zip((terms, masses), new, strict=True))
        is_lost = frame.backend is FLOATS and not self.integrand.has_branches and not np.any(size)
        if (always(is_settled) and not is_lost) or (is_tolerant and np.any(is_settled)):
            frame.run.allow(np.where(is_settled, np.maximum(size * wanted, 10 * error), 0))
            return tidied(
                total if always(is_settled) else np.where(is_settled, total, math.nan), self.integrand.is_scalar
            )
        return self._explain(first_places, first_terms, is_lost)

    def _needed(self, terms: Value) -> int:
        """How many of the first times matter. Past those, an integrand that cancels may be nothing but rounding."""
        sizes = abs(np.where(is_finite(terms), terms, 0)).max(axis=(-2, -1), keepdims=True)
        matters = (sizes > sizes.sum(axis=(0, 1)) * 1e-13).reshape(*terms.shape[:2], -1).any(axis=(0, 2))
        return next(
            (place + 1 for place in range(12, len(matters) - 1) if not matters[place : place + 2].any()), len(matters)
        )

    def _sums(self, terms: Value, masses: Value, step: float) -> tuple[Value, Value, Value]:
        """The total, that of the sizes, and what may lie past the last point of each arm that has a value."""
        is_valid = np.logical_and.accumulate(is_finite(terms).all(axis=(-2, -1), keepdims=True), axis=1)
        terms = np.where(is_valid, terms, 0)
        terms[:, 0] = terms[:, 0] / 2
        counts = is_valid.sum(axis=1, keepdims=True)
        last = np.take_along_axis(abs(masses).max(axis=(-2, -1), keepdims=True), np.maximum(counts - 1, 0), axis=1)
        tail = np.where(counts > 0, last, math.inf).sum(axis=(0, 1))
        return terms.sum(axis=(0, 1)) * step, abs(terms).sum(axis=(0, 1)).max(axis=(-2, -1), keepdims=True) * step, tail

    def _divergence(self, masses: Value) -> Value:
        """±∞ if along some arm the integrand keeps its sign, and is no smaller than c/distance; else 0."""
        signs = set()
        for own in (
            masses[:, TAIL:]
            .reshape(len(self.arms), len(FIRST_TIMES) - TAIL, -1)
            .swapaxes(1, 2)
            .reshape(-1, len(FIRST_TIMES) - TAIL)
        ):
            if own[0] and abs(own[3]) >= 0.95 * abs(own[0]) and not own[0].imag:
                seen = [mass.real for mass in own[np.logical_and.accumulate(is_finite(own))].tolist()]
                if (
                    len(seen) > 4
                    and all(old and new / old > 0.95 for old, new in pairwise(seen))
                    and seen[-1] / seen[0] > 0.95
                ):
                    signs.add(1 if seen[0] > 0 else -1)
        if len(signs) > 1 or (signs and not self.integrand.is_scalar):
            raise DivergenceError("an integral diverges", hint="fading")
        return signs.pop() * self.frame.backend.number(math.inf) if signs else 0

    def _explain(self, places: Value, terms: Value, is_lost: bool) -> Value:
        """Raises why there is no total."""
        is_missing = ~is_finite(terms[:, :TAIL]).reshape(len(terms), TAIL, -1).all(axis=2)
        if is_missing.any():
            arm, time = np.argwhere(is_missing.T)[0][::-1]
            single(self.integrand.function(self.frame, places[arm].tolist()[time]))
        is_unresolved = any(arm.end and arm.kind != "far" for arm in self.arms) and not self.integrand.has_waves
        if (
            self.frame.backend is FLOATS
            and not self.integrand.has_branches
            and (is_lost or is_missing.any() or is_unresolved)
        ):
            raise ImpreciseError
        raise UnsettledError("an integral was not seen to converge", hint="fading")


def _interleaved(old: Value, new: Value) -> Value:
    result = np.empty(
        (len(old), old.shape[1] + new.shape[1], *np.broadcast_shapes(old.shape[2:], new.shape[2:])),
        np.result_type(old, new),
    )
    result[:, ::2], result[:, 1::2] = old, new
    return result
