"""Where a number may lie."""

import math
from dataclasses import dataclass, field

from derive.numeric.drawing.styles import RANGES, Range
from derive.numeric.facts.domains import Bound


@dataclass
class Interval:
    low: float = -math.inf
    high: float = math.inf
    edges: list[float] = field(default_factory=list)  # the bounds that may be reached


@dataclass(frozen=True)
class Room:
    """Where a cell may be moved: within bounds that are numerals, and where the claim is known to be defined."""

    stated: Interval
    kept: Interval
    is_whole: bool = False


EVERYWHERE = Room(Interval(), Interval())
ABOVE_ZERO = Room(Interval(0), Interval(0))


def between(limits: list[tuple[Bound, float]]) -> Interval | None:
    low = max((limit for bound, limit in limits if not bound.is_upper), default=-math.inf)
    high = min((limit for bound, limit in limits if bound.is_upper), default=math.inf)
    strict = {limit for bound, limit in limits if bound.is_strict}
    edges = [end for end in (low, high) if math.isfinite(end) and end not in strict]
    return Interval(low, high, edges) if low < high or (low == high and edges) else None


def within(interval: Interval, kind: Range) -> Interval:
    """Narrowed to a range, unless the facts leave no room for that."""
    ends = RANGES.get(kind) if isinstance(kind, str) else kind
    if ends is None:
        return interval
    low, high = max(ends[0], interval.low), min(ends[1], interval.high)
    return Interval(low, high) if low < high else interval


def whole_ends(interval: Interval) -> tuple[float, float]:
    low, high = interval.low, interval.high
    if low > -math.inf:
        low = math.ceil(low) if low in interval.edges else math.floor(low) + 1
    if high < math.inf:
        high = math.floor(high) if high in interval.edges else math.ceil(high) - 1
    return low, high
