"""Where a function is least, under constraints. Two searches that never meet must agree on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from random import Random

import numpy as np

from derive.numeric.analysis.evolution import generations, uniforms
from derive.numeric.arithmetic.values import DivergenceError, UnsettledError, Value, lenient

ISLANDS = 3
MAX_COORDINATES = 30
MAX_GENERATIONS = 500
RUNAWAY = 1e12
AGREEMENT = 2e-5
PROJECTIONS = 12

Rows = Callable[[Value], Value]  # from points, one a row, to some numbers for each


@dataclass(frozen=True)
class Problem:
    height: Rows
    excess: Rows | None  # of the inequalities, each of which must be at most 0
    residual: Rows | None  # of the equations
    coordinates: int


@dataclass(frozen=True)
class Optimum:
    place: Value
    error: float  # of the place
    is_unique: bool


def least(problem: Problem) -> Optimum:
    count = problem.coordinates
    if count > MAX_COORDINATES:
        raise UnsettledError("an optimum over so many numbers cannot be searched for", hint="size")
    random, members = Random(0), 24 + 8 * count
    # Most start near the origin, and some far out.
    reach = np.where(np.arange(members) % 4, 3, 1e4 ** uniforms(random, ISLANDS, members))[..., None]
    start = (2 * uniforms(random, ISLANDS, members, count) - 1) * reach
    start[:, 1::8] = abs(start[:, 1::8]) / 3

    def heights(points: Value) -> Value:
        rows = points.reshape(-1, count)
        excess = _project(problem.residual, rows) if problem.residual else np.zeros(len(rows))
        if problem.excess:
            excess = excess + np.maximum(problem.excess(rows), 0).sum(axis=1)
        both = np.stack((excess, problem.height(rows)[:, 0]), axis=-1)
        both[np.isnan(both).any(axis=1)] = math.inf
        return both.reshape(*points.shape[:2], 2)

    with lenient():
        first = heights(start)
        usual = np.nan_to_num(np.median(first[..., 1]), posinf=0)
        for points, now in islice(generations(heights, start, random, first), MAX_GENERATIONS):
            best, half = points[:, 0], points[:, : members // 2]
            if ((abs(best).max(axis=1) > RUNAWAY) & (now[:, 0, 0] == 0) | (now[:, 0, 1] == -math.inf)).any():
                raise DivergenceError("there is no optimum: the value keeps improving without end", hint="positive")
            widths = abs(half - best[:, None]).max(axis=(1, 2))
            is_level = now[:, members // 2, 1] - now[:, 0, 1] <= 1e-15 * abs(now[:, 0, 1])
            if ((widths <= 1e-9 * (abs(best).max(axis=1) + 1e-2)) | (is_level & (now[:, 0, 0] == 0))).all():
                break
        else:
            raise UnsettledError("an optimum was not found", hint="definite")
    return _agreed(best, now[:, 0], widths, usual)


def _agreed(places: Value, lows: Value, widths: Value, usual: float) -> Optimum:
    first = int(np.lexsort((lows[:, 1], lows[:, 0]))[0])
    excess, low = lows[first]
    if excess > 0 or not math.isfinite(low):
        raise UnsettledError("no point was found that meets the constraints of an optimum", hint="positive")
    scale = abs(places[first]).max() + 1
    distances = np.maximum(abs(places - places[first]).max(axis=1), widths)
    is_near = distances <= AGREEMENT * scale
    is_as_low = (lows[:, 0] == 0) & (lows[:, 1] - low <= 1e-11 * abs(low) + 1e-14 * abs(usual - low))
    if (is_near | is_as_low).sum() < 2:
        raise UnsettledError("an optimum was not found", hint="definite")
    is_unique = not (is_as_low & ~is_near).any()
    return Optimum(places[first], 10 * float(distances[is_near].max(initial=0)) + 1e-7 * scale, is_unique)


def _project(residual: Rows, rows: Value) -> Value:
    """Move each point onto the equations, by Gauss and Newton. Gives what is left of them."""
    count = rows.shape[1]
    for _ in range(PROJECTIONS):
        widths = 1e-7 * (abs(rows).max(axis=1) + 1e-3)[:, None, None]
        stencil = rows[:, None] + widths * np.eye(count + 1, count, -1)
        values = np.nan_to_num(residual(stencil.reshape(-1, count))).reshape(len(rows), count + 1, -1)
        left = abs(values[:, 0]).max(axis=1)
        if np.median(left) < 1e-14:
            break
        slopes = np.nan_to_num((values[:, 1:] - values[:, :1]) / widths, posinf=0, neginf=0)
        gram = slopes.mT @ slopes
        gram = gram + np.eye(gram.shape[-1]) * (1e-12 * abs(gram).max(axis=(1, 2), keepdims=True) + 1e-200)
        rows -= (slopes @ np.linalg.solve(gram, values[:, 0, :, None]))[..., 0]
    return np.where(left < 1e-13, 0, left)
