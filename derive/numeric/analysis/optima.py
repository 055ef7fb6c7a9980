"""Where a function is least, under constraints. Two of several searches that never meet must agree on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np

from derive.numeric.analysis.evolution import uniforms
from derive.numeric.arithmetic.values import DivergenceError, UnsettledError, Value, lenient

FIRST_LOOK = 256
MAX_COORDINATES = 30
MAX_GENERATIONS = 300
RUNAWAY = 1e9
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
    random = Random(0)

    def ranked(points: Value) -> tuple[Value, Value]:
        """Islands × members × coordinates, best first; and how far each is from being allowed, and its height."""
        rows = points.reshape(-1, count)
        excess = _project(problem.residual, rows) if problem.residual else np.zeros(len(rows))
        if problem.excess:
            excess = excess + np.maximum(problem.excess(rows), 0).sum(axis=1)
        both = np.stack((excess, problem.height(rows)[:, 0]), axis=-1)
        both[np.isnan(both).any(axis=1)] = math.inf
        both = both.reshape(*points.shape[:2], 2)
        order = np.lexsort((both[..., 1], both[..., 0]), axis=1)[..., None]
        return np.take_along_axis(rows.reshape(points.shape), order, 1), np.take_along_axis(both, order, 1)

    with lenient():
        # Most of the first look is near the origin, and some is far out.
        reach = np.where(np.arange(FIRST_LOOK) % 4, 3, 1e5 ** uniforms(random, FIRST_LOOK))[:, None]
        look = (2 * uniforms(random, FIRST_LOOK, count) - 1) * reach
        look[1::8] = abs(look[1::8]) / 3
        points, now = ranked(look[None])
        best, usual = points[0, 0], np.nan_to_num(np.median(now[0, :, 1]), posinf=0)
        starts = np.array([best, best, -best, points[0, FIRST_LOOK // 8]])
        places, lows, widths = _adapt(ranked, starts, random)
    return _agreed(places, lows, widths, usual)


def _adapt(ranked: Callable[[Value], tuple[Value, Value]], means: Value, random: Random) -> tuple[Value, Value, Value]:
    """Each island is a normal law that is refitted to the best of its draws, as in CMA-ES's rank-μ update."""
    islands, count = means.shape
    members = 24 + 12 * count
    weights = np.log(members // 4 + 0.5) - np.log(np.arange(1, members // 4 + 1))
    weights = (weights / weights.sum())[:, None]
    rate = min(0.85, 2.5 / (weights**2).sum() / (count + 2) ** 2)
    roots = np.eye(count) * (0.3 * abs(means).max(axis=1) + 0.3)[:, None, None]
    for _ in range(MAX_GENERATIONS):
        radii, angles = uniforms(random, 2, islands, members // 2, count)
        normals = np.sqrt(-2 * np.log(radii)) * np.cos(2 * np.pi * angles)
        points, now = ranked(means[:, None] + np.concatenate((normals, -normals), axis=1) @ roots)
        best, elite = points[:, 0], points[:, : len(weights)]
        is_allowed = now[:, len(weights), 0] == 0
        if (is_allowed & ((abs(best).max(axis=1) > RUNAWAY) | (now[:, 0, 1] == -math.inf))).any():
            raise DivergenceError("there is no optimum: the value keeps improving without end", hint="positive")
        widths = abs(elite - best[:, None]).max(axis=(1, 2))
        is_level = is_allowed & (now[:, len(weights), 1] - now[:, 0, 1] <= 1e-15 * abs(now[:, 0, 1]))
        is_done = (widths <= 1e-9 * (abs(best).max(axis=1) + 1e-2)) | is_level | (now[:, 0, 0] == math.inf)
        if is_done.all():
            return best, now[:, 0], widths
        # Steps are measured from the old mean, so that the law stretches along a slope.
        steps = (elite - means[:, None]) * np.sqrt(rate * weights)
        refitted = np.linalg.qr(np.nan_to_num(np.concatenate((roots * math.sqrt(1 - rate), steps), axis=1)), mode="r")
        roots = np.where(is_done[:, None, None], roots, refitted)
        means = np.where(is_done[:, None], means, (elite * weights).sum(axis=1))
    raise UnsettledError("an optimum was not found", hint="definite")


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
