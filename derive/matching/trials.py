"""The formula and the function at the same sample points."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from typing import Any

import numpy as np

from derive.core.context import Context
from derive.core.term import Term
from derive.errors import DeriveError
from derive.matching.binding import Binding
from derive.matching.calling import Arguments, Caller, as_array
from derive.numeric import styles
from derive.numeric.backend import FLOATS, UndefinedError, Value, whole
from derive.numeric.compare import ATTEMPTS, BRANCHING, MAX_STEPS, MIN_POINTS
from derive.numeric.evaluate import to_floats
from derive.numeric.frames import Frame
from derive.numeric.points import Point
from derive.numeric.roles import family_counts
from derive.numeric.sampling import Sampler
from derive.numeric.settling import Settler

# Large values would only show that plain code overflows, which is not what is asked.
STYLES = (styles.PLAIN, styles.PLAIN, styles.POSITIVE, styles.PLAIN, styles.SMALL, styles.NEGATIVE)
BRANCH_STYLES = tuple(style for style in styles.BRANCHES if style is not styles.MIXED)
ROUNDINGS = 64  # of the result's type, that right code may be out by
MAX_TOLERANCE = 0.02
PROBES = 4


@dataclass(frozen=True)
class Trial:
    values: dict[Term, Value]  # of the formula's free names
    arguments: Arguments
    expected: list[Any]


def trials(
    terms: Sequence[Term], bindings: Sequence[Binding], context: Context, samples: int, seed: str
) -> list[Trial]:
    sampler = Sampler([*terms, *(own.term for own in bindings if not own.whole)], context, seed, MAX_STEPS * 10)
    program, roles = sampler.program, sampler.space.roles
    counts = family_counts(program)

    def argument(binding: Binding, point: Point, frame: Frame, axis: int = 0) -> Any:
        term = binding.term
        if binding.whole and axis < len(term.args):
            if (term.data, axis) in counts:
                count = whole(program.code(counts[term.data, axis])(frame))
            else:  # as many as the formula has used
                count = max((indices[axis] for (name, indices), _ in point.cells if name == term.data), default=1)
            members = [
                argument(binding, point, frame.bind(term.args[axis].data, k + 1), axis + 1) for k in range(count)
            ]
            return np.array(members) if len({np.shape(member) for member in members}) == 1 else members
        value = to_floats(program.code(term)(frame))
        value = value.ravel() if term.is_vector else value
        if term.data in roles.indices or term.data in roles.dimensions:
            counted = np.rint(value).astype(int) - (term.data in roles.indices)
            return int(counted) if term.is_scalar else counted
        return value

    def read(settler: Settler, frame: Frame) -> tuple[Arguments, list[Any]]:
        if program.order or "limit" in program.ops:
            # Differences in floats are too rough to judge double precision by, and miss a kink at the point itself.
            from derive.numeric.precise import Precise

            frame = settler.refine(Precise(100))
        expected = [np.asarray(to_floats(program.code(term)(frame))) for term in terms]
        if not all(np.isfinite(value).all() for value in expected):
            raise UndefinedError("a value is not finite")
        if any(isinstance(part, str) for _, part in settler.point.cells):
            unknown = next(name for (name, _), part in settler.point.cells if isinstance(part, str))
            raise DeriveError(
                f"{unknown.removesuffix('{}')} has no formula, so no code can match it; define it in `let`"
            )
        rough = settler.point.start(FLOATS)
        return {own.parameter.name: argument(own, settler.point, rough) for own in bindings}, expected

    plan = [*islice(cycle(STYLES), samples), *(BRANCH_STYLES if program.ops & BRANCHING else ())]
    found = [sampler.find(style, turn, ATTEMPTS, read) for turn, style in enumerate(plan)]
    result = [Trial(sampler.values(one[1]), *one[0]) for one in found if one]
    if len(result) < min(MIN_POINTS, samples):
        raise DeriveError(f"the formula could not be sampled: {sampler.shortfall()}")
    return result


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
    """What the function gave for one term at one trial, and the absolute error that its arithmetic excuses."""

    trial: Trial
    expected: Any
    got: Any
    tolerance: float

    @property
    def agrees(self) -> bool:
        return agrees(self.got, self.expected, self.tolerance)


def outcome(call: Caller, trial: Trial, result: Any, place: int | None, rtol: float | None) -> Outcome:
    """`place` is that of the value within a result that is a pair."""
    expected = trial.expected[-1 if place is None else place]
    got, rounding = as_array(result if place is None else result[place])
    scale = max(float(abs(expected).max()), 1e-4)
    if rtol is not None:
        return Outcome(trial, expected, got, rtol * scale)
    found = Outcome(trial, expected, got, min(max(1e-9, ROUNDINGS * rounding), MAX_TOLERANCE) * scale)
    if found.agrees or fitted(got, expected) is None or not np.isfinite(got).all():
        return found
    noise = _noise(call, trial.arguments, got, place)
    return Outcome(trial, expected, got, max(found.tolerance, min(ROUNDINGS * noise, MAX_TOLERANCE * max(scale, 0.01))))


def _noise(call: Caller, arguments: Arguments, centre: Any, place: int | None) -> float:
    """The rounding inside the function, which the type of its result need not show.

    Over a tiny step a smooth function is straight, so what is left of a second difference is rounding.
    """
    random, noise = Random(0), 0.0
    for _ in range(PROBES):
        steps = {name: random.uniform(1e-6, 4e-6) * _is_continuous(value) for name, value in arguments.items()}
        results = [
            call(
                {name: value * (1 + sign * steps[name]) if steps[name] else value for name, value in arguments.items()}
            )
            for sign in (1, -1)
        ]
        above, below = (as_array(result if place is None else result[place])[0] for result in results)
        noise = max(noise, float(abs(above + below - 2 * centre).max()))
    return noise


def _is_continuous(value: Any) -> bool:
    return not isinstance(value, list) and bool((np.asarray(value) % 1 != 0).any())
