"""Where an integrand changes branch, or may have a peak or a pole: the zeros of what `Run.switches` gathers."""

import math
from contextlib import suppress

import numpy as np

from derive.core.term import Term
from derive.numeric.arithmetic.values import UnsettledError, Value, VaryingError, is_array, lenient
from derive.numeric.evaluation.compiler import is_branching
from derive.numeric.evaluation.frames import Frame, Function
from derive.numeric.evaluation.lanes import together

ROUNDS = 14
ROUND_STEPS = 300
MAX_BRANCHES = 120
MAX_PEAKS = 6  # of one term
SHARES = np.concatenate(([1e-9, 1e-4], np.linspace(0, 1, 62)[1:-1], [1 - 1e-4, 1 - 1e-9]))
REACHES = np.concatenate(([1e-9, 1e-3], np.sinh(np.linspace(0, 4, 33)[1:]), np.geomspace(40, 1e12, 30)))
# Around the place that a straight line gives, as shares of the bracket.
NEARBY = np.array([-1e-2, -1e-5, -1e-9, 0, 1e-9, 1e-5, 1e-2])
EVENLY = np.linspace(0, 1, 8)[1:-1]


def landmarks(function: Function, low: float, high: float, frame: Frame, has_branches: bool) -> list[float]:
    """In order, and strictly between the ends. Each round looks closer, and sees the zeros that the last uncovered."""
    if high - low < math.inf:
        grid = low + (high - low) * SHARES
    elif low == -math.inf and high == math.inf:
        grid = np.concatenate((-REACHES[::-1], REACHES))
    else:
        grid = low + REACHES if high == math.inf else high - REACHES[::-1]
    zeros: Value = np.empty(0)
    for turn in range(ROUNDS):
        switches = _switches(function, grid, frame, has_branches)
        if switches is None:
            break
        with lenient():
            signs = np.sign(switches)
            places, columns = np.nonzero(signs[:-1] * signs[1:] < 0)
            before, after, left = switches[places, columns], switches[places + 1, columns], grid[places]
            widths = grid[places + 1] - left
            crossings = left + widths * np.nan_to_num(before / (before - after), nan=0.5)
        # A zero on the grid counts unless it lies within a stretch of them.
        is_edge = (signs[1:-1] == 0) & (abs(signs[:-2]) + abs(signs[2:]) == 2)
        zeros = np.concatenate((crossings, grid[1:-1][is_edge.any(axis=1)]))
        is_open = widths > 1e-15 * abs(crossings) + 1e-40
        if len(zeros) > 2 * MAX_BRANCHES:
            raise UnsettledError("an integrand has too many branches to work out")
        if not is_open.any() or (turn and not has_branches and (widths < 1e-8 * (abs(crossings) + 1)).all()):
            break
        left, widths, crossings = (own[is_open, None] for own in (left, widths, crossings))
        closer = (crossings + widths * NEARBY, crossings * (1 + 3e-16 * np.array([-1, 1])), left + widths * EVENLY)
        grid = np.unique(np.concatenate((grid, *(own.ravel() for own in closer))))
        grid = grid[(low < grid) & (grid < high)]
    found = [low]
    for zero in sorted(map(_rounded, zeros.tolist())):
        if min(zero - found[-1], high - zero) > 1e-12 * abs(zero):
            found.append(zero)
    return found[1:]


def _rounded(zero: float) -> float:
    """A pole at a round number is put exactly there."""
    return round(zero, 6) + 0.0 if abs(zero - round(zero, 6)) <= 1e-14 * abs(zero) + 1e-30 else zero


def _switches(function: Function, grid: Value, frame: Frame, has_branches: bool) -> Value | None:
    """A column for each that varies along the grid."""
    run, outer, effort = frame.run, frame.run.switches, frame.run.effort
    run.budget.charge(ROUND_STEPS)
    seen: dict[Term, list[Value]] = {}
    run.switches, run.is_scanning = seen, True
    results = None
    try:
        with lenient(), suppress(ArithmeticError):
            results = together(function, grid, frame)
    finally:
        run.switches, run.is_scanning, run.effort = outer, False, effort
    if results is None:
        if has_branches and frame.lanes > 1:
            raise VaryingError
        if has_branches:
            function(frame, grid[len(grid) // 3].item())  # raises the reason, if it has no value
            raise UnsettledError("the branches of an integrand could not be found")
        return None
    columns = []
    for term, values in seen.items():
        for value in values:
            if is_array(value) and value.ndim >= run.depth + 3 and value.shape[-run.depth - 3] == len(grid):
                if math.prod(value.shape[-run.depth - 2 : -2]) > 1:
                    raise VaryingError
                own = np.moveaxis(value.real, -run.depth - 3, 0).reshape(len(grid), -1)
                if is_branching(term):
                    columns.append(own)
                else:
                    is_few = np.count_nonzero(np.diff(own > 0, axis=0), axis=0) <= MAX_PEAKS
                    columns.append(own[:, is_few][:, :MAX_PEAKS])
    return np.concatenate(columns, axis=1) if columns else None
