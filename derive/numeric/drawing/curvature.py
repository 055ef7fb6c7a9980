"""Instances of a function that is said to be convex, smooth, Lipschitz or linear, the extreme ones among them.

A bound such as ‖∇f‖² ≤ 2L (f − f*) is tight for a parabola that curves as much as it may. So in turn an instance curves
as much as it may in every direction, as little, a little more, one or the other by direction, in waves, or
only on one side of a flat floor.
"""

from dataclasses import dataclass
from random import Random

from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import Value, as_scalar, summed

KINDS = ("most", "least", "gentle", "waves", "mixed", "sharp", "waves", "flat")
GENTLE = (1 / 16, 1 / 4, 1 / 64)  # shares of the most that it may curve, by direction


@dataclass(frozen=True)
class Limits:
    """What the facts allow. The constant of a property that is stated without one is drawn."""

    sign: int  # 1 if it is convex, -1 if concave
    is_linear: bool
    smoothness: Value | None
    convexity: Value | None
    steepness: Value | None
    centre: Value | None  # where it is least
    floor: float | None  # a value that it never goes below


class Terrain:
    """The numbers that are drawn for one output of a function of so many inputs."""

    def __init__(self, inputs: int, turn: int, random: Random) -> None:
        def column(low: float, high: float, is_signed: bool) -> Value:
            signs = (-1, 1) if is_signed else (1,)
            return FLOATS.array([random.uniform(low, high) * random.choice(signs) for _ in range(inputs)], (inputs, 1))

        self.kind = KINDS[turn % len(KINDS)]
        self.mirror, self.tilt, self.centre = (column(0.2, 1.2, is_signed=True) for _ in range(3))
        self.rates = column(0.5, 2, is_signed=False)
        self.sides = FLOATS.array([(place + turn // len(KINDS)) % 2 for place in range(inputs)], (inputs, 1))
        self.shares = FLOATS.array([GENTLE[place % len(GENTLE)] for place in range(inputs)], (inputs, 1))
        self.spare = random.uniform(0.5, 3)

    def height(self, x: Value, limits: Limits, gain: Value, offset: Value, backend: Backend) -> Value:
        """`x` is a column."""
        mirror, tilt, rates, sides = map(backend.adopt, (self.mirror, self.tilt, self.rates, self.sides))
        is_anchored = limits.centre is not None or limits.floor is not None
        base = offset if limits.floor is None else offset * offset + limits.floor
        if limits.is_linear:
            scale = gain if limits.steepness is None else limits.steepness / backend.norm(tilt, 2)
            return summed(tilt * x) * (0 if is_anchored else scale)
        x = x - (backend.adopt(self.centre) if limits.centre is None else limits.centre)
        if limits.steepness is not None:
            return (
                self._bounded(x, limits, tilt / backend.norm(tilt, 2), is_anchored, backend) * (limits.sign or 1) + base
            )
        # A reflection turns the axes, and is exact at any precision.
        u = x - mirror * (summed(mirror * x) * 2 / summed(mirror * mirror))
        least = limits.convexity if limits.convexity is not None else 0
        most = limits.smoothness if limits.smoothness is not None else gain * gain * self.spare + least
        if not limits.sign and not (is_anchored and self.kind != "waves"):
            least = -most
        if self.kind == "sharp" and limits.smoothness is None:
            bend = u * u * least / 2 + backend.power(u * u + backend.number(1) / 100, 0.5) * (most - least)
        elif self.kind == "sharp" and limits.sign:
            bend = u * u * least / 2 + (backend.power(u * u + 1, 0.5) - 1) * (most - least)
        elif self.kind == "flat":
            beyond = backend.maximum(u - 1 / rates, 0)
            bend = u * u * least / 2 + beyond * beyond * (most - least) / 2
        elif self.kind in ("waves", "sharp"):
            bend = u * u * (most + least) / 4 + (1 - backend.cos(u * rates)) / (rates * rates) * (most - least) / 2
        else:
            share = {"most": 1, "least": 0, "gentle": backend.adopt(self.shares), "mixed": sides}[self.kind]
            bend = u * u / 2 * (share * (most - least) + least)
        return as_scalar(
            backend.matrix(summed(bend) * (limits.sign or 1) + base + (0 if is_anchored else summed(tilt * x) * gain))
        )

    def _bounded(self, x: Value, limits: Limits, way: Value, is_anchored: bool, backend: Backend) -> Value:
        """With a slope that comes as near its limit as it can."""
        slope = limits.steepness
        width = backend.number(1) / 100 if limits.smoothness is None else slope / limits.smoothness
        along = summed(way * x)
        if self.kind == "most" and not is_anchored:
            return along * slope
        if self.kind == "waves" and not limits.sign:
            width = backend.maximum(width, 1)
            return (1 - backend.cos(along / width)) * slope * width
        square = along * along if self.kind == "mixed" else summed(x * x)
        return (backend.power(square + width * width, 0.5) - width) * slope
