"""Derivatives from values alone, by central differences. In floats, all the points of a stencil are lanes."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import (
    ImpreciseError,
    UndefinedError,
    Value,
    always,
    entries,
    is_array,
    is_lenient,
    largest,
)
from derive.numeric.evaluation.frames import Frame, Function, Run
from derive.numeric.evaluation.lanes import across, tidied

STENCIL = np.array([1, -1, 0.5, -0.5])
NARROWING = 32


def _step(x: Value, order: int) -> Value:
    unit = 1e-16 ** (1 / (4 + order))
    if is_array(x):
        return unit * np.where(x == 0, 1, np.minimum(np.maximum(abs(x), 0.05), 4))
    return unit * (min(max(abs(x), 0.05), 4) if x else 1)


def _extrapolated(stencil: Callable[[float], tuple[Value, Value]], run: Run) -> Value:
    """Richardson's step from two widths. Where they disagree, a kink is near, and both are narrowed to miss it.

    From a share of the usual step, `stencil` gives the values at its four points, and the step.
    """
    result: Value = math.nan
    is_found: Value = False
    for share in (1, 1 / NARROWING):
        accuracy, run.accuracy = run.accuracy, 0
        try:
            (above, below, near_above, near_below), step = stencil(share)
        finally:
            # The error of a rule of integration changes about as fast as the integral does.
            run.accuracy = max(accuracy, 30 * run.accuracy)
        narrow = (near_above - near_below) / step
        gap = narrow - (above - below) / (2 * step)
        agrees = largest(gap) <= 10.0 ** (run.order - 5) * (largest(narrow) + 1e-3 * largest(above)) + 1e-10
        if is_found is False and always(agrees):
            return narrow + gap / 3
        if is_array(agrees):
            result = np.where(is_found, result, np.where(agrees, narrow + gap / 3, math.nan))
            is_found = is_found | agrees
    if always(is_found) or (is_array(is_found) and is_lenient()):
        return result
    raise ImpreciseError


def _precise_slope(function: Function, x: Value, centre: Callable[[], Value], frame: Frame) -> Value:
    # With digits to spare, one tiny step leaves an error of its square, even four derivatives deep.
    tiny = frame.backend.number(2) ** -(frame.backend.digits * 2 // 3)
    step = tiny * min(abs(x), 1) if abs(x) > tiny**0.25 else tiny
    above, below, middle = function(frame, x + step), function(frame, x - step), centre()
    result = (above - below) / (2 * step)
    bend = largest(above + below - middle * 2) / step
    is_kink = bend > tiny**0.5 * (largest(result) + largest(middle) + 1)
    if not is_kink and bend > tiny**0.5 * largest(result):
        # A faint kink bends as much over a shorter step, and a curve does not.
        nearer = largest(function(frame, x + step / 4) + function(frame, x - step / 4) - middle * 2) * 4 / step
        is_kink = 0.9 * bend < nearer < 1.1 * bend
    if is_kink:
        raise UndefinedError("there is no derivative at a kink")
    return result


def slope(
    function: Function, x: Value, centre: Callable[[], Value], frame: Frame, is_scalar: bool, is_light: bool = False
) -> Value:
    """The derivative by one scalar. `centre` gives the value at `x`. A light function costs less than lanes do."""
    if frame.backend is not FLOATS:
        return _precise_slope(function, x, centre, frame)
    is_light, usual = is_light and frame.lanes == 1, _step(x, frame.run.order)

    def stencil(share: float) -> tuple[Value, Value]:
        step = usual * share
        if is_light:
            return [function(frame, x + offset * step) for offset in STENCIL.tolist()], step
        values = across(lambda own, offset: function(own, x + offset * step), STENCIL, frame)
        return values.ravel().tolist() if is_scalar and values.size == len(STENCIL) else values, step

    result = _extrapolated(stencil, frame.run)
    return tidied(result, is_scalar) if is_array(result) else result


def gradient(function: Function, x: Value, centre: Callable[[], Value], frame: Frame, is_scalar: bool) -> Value:
    """The derivative by an array: in its shape if the function is a scalar, and else the Jacobian."""
    shape = x.shape[-2:]
    count = shape[0] * shape[1]
    if frame.backend is not FLOATS:

        def by_entry(place: int) -> Value:
            def moved(own: Frame, value: Value) -> Value:
                copy = x.copy()
                copy.flat[place] = value
                return function(own, copy)

            return _precise_slope(moved, x.item(place), centre, frame)

        slopes = [item for place in range(count) for item in entries(by_entry(place))]
        return frame.backend.array(slopes, shape) if is_scalar else frame.backend.array(slopes, (count, -1)).T
    frame.run.spend_on(4 * count**2 * frame.lanes)
    offsets = (STENCIL[:, None, None] * np.eye(count)).reshape(-1, *shape)
    usual = _step(x, frame.run.order)

    def stencil(share: float) -> tuple[Value, Value]:
        step = usual * share
        values = across(lambda own, offset: function(own, x + offset * step), offsets, frame)
        # Each entry of x gets a place beside the lanes.
        values = np.moveaxis(values.reshape(4, count, *values.shape[1:]), 1, -3)
        return values, step.reshape(*step.shape[:-2], count, 1, 1)

    columns = _extrapolated(stencil, frame.run)[..., 0]
    return tidied(columns.reshape(*columns.shape[:-2], *shape) if is_scalar else columns.mT)


def repeated_slope(function: Function, x: Value, order: int, frame: Frame, is_scalar: bool) -> Value:
    if order == 0:
        return function(frame, x)

    def lower(own: Frame, value: Value) -> Value:
        return repeated_slope(function, value, order - 1, own, is_scalar)

    return slope(lower, x, lambda: lower(frame, x), frame, is_scalar, is_light=is_scalar and order < 3)
