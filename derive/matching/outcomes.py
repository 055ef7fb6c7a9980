"""What the function gave at a trial, and how much of a difference its arithmetic excuses."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from derive.matching.calling import Arguments, Caller, as_array
from derive.matching.trials import Trial

ROUNDINGS = 64  # of the result's type, that right code may be out by
MAX_TOLERANCE = 0.02
EXTREME_TOLERANCE = 1e-3
NEAR_ZERO = 1e-4  # a smaller value may be what is left of terms that cancel
PROBES = 4
SINGLE = float(np.finfo(np.float32).eps)


def fitted(got: Any, expected: Any) -> Any | None:
    """The result in the formula's shape. A vector may come flat, and a scalar in an array of one."""
    if got.shape == expected.shape or (
        got.size == expected.size and (got.ndim < 2 or got.size == 1) and 1 in (*expected.shape, got.size)
    ):
        return got.reshape(expected.shape)
    return None


def agrees(got: Any, expected: Any, tolerance: float) -> bool:
    got = fitted(got, expected)
    return got is not None and bool((abs(got - expected) <= tolerance).all())


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    expected: Any
    got: Any
    tolerance: float  # absolute

    @property
    def agrees(self) -> bool:
        return agrees(self.got, self.expected, self.tolerance)


class Judge:
    """`place` is that of the value within a result that is a pair."""

    def __init__(self, call: Caller, place: int | None, rtol: float | None, trials: Sequence[Trial]) -> None:
        self._call, self._place, self._rtol = call, place, rtol
        largest = max(float(abs(self._expected(trial)).max()) for trial in trials)
        self._floor = min(NEAR_ZERO, largest) if largest > 1e-40 else NEAR_ZERO
        self._rounding = float(np.finfo(float).eps)  # the coarsest that the function has shown

    def _expected(self, trial: Trial) -> Any:
        return trial.expected[-1 if self._place is None else self._place]

    def _value(self, arguments: Arguments) -> tuple[Any, float]:
        result = self._call(arguments)
        return as_array(result if self._place is None else result[self._place])

    def outcome(self, trial: Trial) -> Outcome:
        expected, (got, rounding) = self._expected(trial), self._value(trial.arguments)
        size = float(abs(expected).max())
        relative = min(max(1e-9, ROUNDINGS * rounding), MAX_TOLERANCE) if self._rtol is None else self._rtol
        self._rounding = max(self._rounding, rounding)
        if trial.kind != "plain":
            cancelled = self._rounding * _magnitude(trial) ** 2  # as in x² - 2xy + y²
            tolerance = max(relative, EXTREME_TOLERANCE) * max(size, 100 * self._floor) + cancelled
        else:
            tolerance = relative * max(size, self._floor)
        found = Outcome(trial, expected, got, tolerance)
        is_comparable = fitted(got, expected) is not None and np.isfinite(got).all()
        if found.agrees or not is_comparable or (self._rtol is not None and trial.kind == "plain"):
            return found
        self._rounding = max(self._rounding, SINGLE * (trial.kind == "plain"))
        noise = ROUNDINGS * self._noise(trial.arguments, got, 3e-4 if rounding >= SINGLE else 1e-6)
        most = np.inf if trial.kind != "plain" else MAX_TOLERANCE * max(size, 100 * self._floor)
        return Outcome(trial, expected, got, max(tolerance, min(noise, most)))

    def extreme_outcomes(self, trials: Iterable[Trial]) -> Iterator[Outcome]:
        """Less those at which the code overflows or gives up, which is not what is asked."""
        for trial in trials:
            try:
                with np.errstate(over="raise", divide="ignore", invalid="ignore"):
                    found = self.outcome(trial)
            except Exception as error:
                if trial.kind == "long" and not isinstance(error, ArithmeticError):
                    raise
                continue
            if np.isfinite(found.got).all() and (self._rounding < SINGLE or 0.01 < _magnitude(trial) < 1e4):
                yield found

    def _noise(self, arguments: Arguments, centre: Any, step: float) -> float:
        """The rounding inside the function, which the type of its result need not show.

        Over a tiny step a smooth function is straight, so what is left of a second difference is rounding.
        """
        if not np.array_equal(self._value(arguments)[0], centre):
            return 0.0  # it is random
        random, noise = Random(0), 0.0
        for _ in range(PROBES):
            steps = {name: random.uniform(step, 4 * step) for name, value in arguments.items() if _is_continuous(value)}
            above, below = (
                self._value({**arguments, **{name: arguments[name] * (1 + sign * steps[name]) for name in steps}})[0]
                for sign in (1, -1)
            )
            noise = max(noise, float(abs(above + below - 2 * centre).max()))
        return noise


def _magnitude(trial: Trial) -> float:
    """Of the largest number, leaving out the sizes."""
    sizes = {size for name in trial.values for size in name.shape}
    return max((float(np.abs(value).max()) for name, value in trial.values.items() if name not in sizes), default=1)


def _is_continuous(value: Any) -> bool:
    return not isinstance(value, list) and bool((np.asarray(value) % 1 != 0).any())
