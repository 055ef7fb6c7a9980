"""One sample point. Its values are drawn when first asked for, and kept in floats for every precision to share."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache, cached_property
from random import Random

from derive.core.term import Term
from derive.numeric.backend import FLOATS, Backend, UndefinedError, Value, entries, is_array, whole
from derive.numeric.facts import Bound, Domain, Facts
from derive.numeric.frames import Budget, Frame, Key, Run, Size
from derive.numeric.functions import Instance, draw_waves
from derive.numeric.program import Program
from derive.numeric.roles import Roles
from derive.numeric.styles import CURES, FADES, Cure, Style, fit

OUTCOMES = 8
LEVELS = 3  # the values that one random name takes
SIZES = 4
MATRIX_PROPERTIES = frozenset({"symmetric", "positive definite", "positive semidefinite", "diagonal"})
TWO_VALUED = {"binary": (0, 1), "sign": (1, -1)}
ANYTHING = Domain()

Cell = tuple[Key, Hashable]  # a member, and which of its values: None, a random name's level, or a function's knob


class UnmetError(Exception):
    """This point could not be brought to meet the facts."""

    def __init__(self, *indefinite: Term) -> None:
        self.indefinite = indefinite  # matrices that should have been definite


@dataclass(frozen=True)
class Space:
    """All that the points of one comparison share."""

    program: Program
    roles: Roles
    facts: Facts
    budget: Budget
    claimed: int  # how many of the program's terms are the claim's; the rest are facts

    @cached_property
    def weight(self) -> Callable[[Term], int]:
        return cache(self.program.weight)

    @cached_property
    def constants(self) -> list[float]:
        return [float(value) for value in self.roles.constants if 1e-100 < value < 1e100] or [1.0]


@dataclass
class Interval:
    low: float = -math.inf
    high: float = math.inf
    edges: list[float] = field(default_factory=list)  # the bounds that may be reached


class Point:
    """`turn` numbers the sample, and sets its sizes and indices. `cures` keeps names inside the claim's domain."""

    def __init__(self, space: Space, style: Style, random: Random, turn: int, cures: dict[str, Cure]) -> None:
        self.space = space
        self.style = style
        self.random = random
        self.turn = turn
        self.cures = cures
        self.cells: dict[Cell, Value] = {}
        self.movable: dict[Cell, Interval] = {}
        self.touched: dict[Cell, None] = {}
        self.choices: dict[Hashable, Value] = {}  # all else that was drawn
        self._instances: dict[Key, tuple[Run, Instance]] = {}
        self._drawing: set[str] = set()
        self._moved: dict[Cell, Value] = {}

    def start(self, backend: Backend, moved: dict[Cell, Value] | None = None) -> Frame:
        """A new evaluation. `moved` holds cells in the numbers of the back end, to stand for the drawn ones."""
        self._moved = moved or {}
        return Run(backend, self, self.space.budget, self.space.program.order).root

    def choose(self, what: Hashable, draw: Callable[[], Value]) -> Value:
        if what not in self.choices:
            self.choices[what] = draw()
        return self.choices[what]

    def _read(self, cell: Cell, backend: Backend) -> Value:
        self.touched[cell] = None
        return self._moved[cell] if cell in self._moved else backend.adopt(self.cells[cell])

    def weights(self, backend: Backend) -> list[Value]:
        counts = self.choose("weights", lambda: [self.random.randint(1, 9) for _ in range(OUTCOMES)])
        return [backend.number(count) / sum(counts) for count in counts]

    def value(self, key: Key, size: Callable[[], Size], frame: Frame) -> Value:
        name, program = key[0], self.space.program
        domain = self.space.facts.domains.get(name, ANYTHING)
        if domain.equals is not None:
            value, shape = program.code(domain.equals)(frame), size()
            return frame.backend.filled(shape, value) if shape and not is_array(value) else value
        cell = (key, self._level(key, frame.layer.outcome) if name in program.context.random else None)
        if cell not in self.cells:
            self.cells[cell] = self._draw(cell, size(), domain, frame)
        value = self._read(cell, frame.backend)
        return _structured(value, domain.properties) if domain.properties and is_array(value) else value

    def _level(self, key: Key, outcome: int) -> int:
        levels = [place % LEVELS for place in range(OUTCOMES)]
        return int(self.choose((key, "levels"), lambda: self.random.sample(levels, OUTCOMES))[outcome])

    def _interval(self, key: Key, domain: Domain, frame: Frame) -> Interval:
        """The bounds of a member, less those that wait for it. If other names leave it no room, they must be moved."""
        limits = [(bound, float(bound.limit.data)) for bound in domain.bounds if bound.limit.op == "num"]
        fixed = _between(limits)
        if fixed is None:
            raise UnmetError
        for bound in domain.bounds:
            if bound.limit.op != "num" and not self._waits(bound.limit, frame):
                inner = Frame(frame.run, frame.layer, dict(zip(bound.indices, key[1], strict=False)))
                limits.append((bound, float(self.space.program.code(bound.limit)(inner))))
        return _between(limits) or fixed

    def _waits(self, term: Term, frame: Frame) -> bool:
        reached = self.space.program.context.reach(term)
        values = [self.space.facts.domains.get(name, ANYTHING).equals for name in reached]
        return bool(reached & self._drawing) or any(self._waits(value, frame) for value in values if value is not None)

    def _draw(self, cell: Cell, size: Size, domain: Domain, frame: Frame) -> Value:
        name, roles = cell[0][0], self.space.roles
        if values := next((values for kind, values in TWO_VALUED.items() if kind in domain.properties), None):
            return self._each(size, lambda: self.random.choice(values))
        self._drawing.add(name)
        try:
            interval = self._interval(cell[0], domain, frame) if domain.bounds else Interval()
            if name in roles.dimensions and not size:
                return self._dimension(cell[0], interval)
            if name in roles.indices:
                return self._each(size, self._index(name, interval, frame))
        finally:
            self._drawing.discard(name)
        cure = "integer" if roles.habits.get(name) == "integer" else self.cures.get(name, roles.habits.get(name, ""))
        if "integer" in domain.properties or cure == "integer":
            signed: Callable[[int], int] = abs if cure else int
            return self._each(size, lambda: self._integer(signed(round(self._real(Interval()) * 2)), interval))
        is_square = size is not None and size[0] == size[1]
        interval = _cured(interval, cure)
        self.movable[cell] = interval
        value = self._alike(self._each(size, lambda: self._real(interval)), size, interval)
        if is_square and (cure == "definite" or "positive definite" in domain.properties):
            return value @ value.T + FLOATS.np.eye(len(value)) * (1 if self.style.is_round else abs(value).mean() ** 2)
        if is_square and "positive semidefinite" in domain.properties:
            # Of whole numbers, so that a singular one is exactly so.
            factor = FLOATS.np.round(value * 2)[:, self.turn % 2 :]
            return factor @ factor.T
        return value

    def _each(self, size: Size, draw: Callable[[], Value]) -> Value:
        return FLOATS.array([draw() for _ in range(size[0] * size[1])], size) if size else draw()

    def _real(self, interval: Interval) -> float:
        style = self.style
        if interval.edges and (interval.low == interval.high or (style.on_edge and self.random.random() < 0.5)):
            return self.random.choice(interval.edges)
        value = float(style.draw(self.random, self.space.constants))
        return fit(abs(value) * style.sign if style.sign else value, interval.low, interval.high, style, self.random)

    def _alike(self, value: Value, size: Size, interval: Interval) -> Value:
        if not self.style.likeness:
            return value
        first = self.choose(("first", size), lambda: value)
        like = first * (self.random.choice((1, 2, -1, -2)) if self.style.likeness == "parallel" else 1)
        return like if all(interval.low < item < interval.high for item in entries(like)) else value

    def _integer(self, wanted: int, interval: Interval, least: float = -math.inf) -> int:
        low, high = _whole_ends(interval)
        low = max(low, least)
        if low <= wanted <= high:
            return wanted
        step = self.random.randrange(int(max(1, min(high - low + 1, 3))))
        return int(low + step if wanted < low else high - step)

    def _dimension(self, key: Key, interval: Interval) -> int:
        """Different names get different sizes, in an order that is turned round from one sample to the next."""
        roles = self.space.roles
        if self.style.only_size and key[0] not in self.cures:
            return self._integer(max(roles.least_size, self.style.only_size), interval, 1)
        place = self.choose((key, "place"), lambda: sum(name in roles.dimensions for (name, _), _ in self.cells))
        count = min(max(len(roles.dimensions) + 1, 3), SIZES)
        step = (place if self.turn % 2 == 0 else 1 - place) + self.turn // 2
        if self.turn % 8 == 7 or key[0] in self.cures:
            step = self.random.randrange(count + 1)
        elif self.style.is_round and not self.style.on_edge:
            step = (place + self.turn) % 2 if self.turn < 4 else step % count
        else:
            step %= count
        return self._integer(max(roles.least_size, self.style.least_size) + step, interval, 1)

    def _index(self, name: str, interval: Interval, frame: Frame) -> Callable[[], int]:
        roles = self.space.roles
        own = roles.indices[name]
        highs = [whole(self.space.program.code(high)(frame)) for high in own.highs if not self._waits(high, frame)]
        least, most = _whole_ends(interval)
        low = int(min(max(own.low, least), most))
        high = int(min(*highs, most, math.inf) if highs else min(low + 3, most))
        if high < low:
            raise UndefinedError("an index is out of range", hint="size")
        if "#" not in name and self.turn % 4 < 2:
            # Every fourth sample has all its indices equal, and the one before has neighbours differ.
            place = list(roles.indices).index(name) if self.turn % 4 == 0 else 0
            wanted = low + place % (high - low + 1) if self.turn % 4 == 0 else self.choose("same", lambda: low + 1)
            return lambda: max(low, min(wanted, high))
        return lambda: self.random.randint(low, high)

    def function(self, key: Key, inputs: list[Value], size: Size, frame: Frame) -> Value:
        count = size[0] * size[1] if size else 1
        frame.run.spend(count * (10 + len(inputs)))
        if key not in self._instances or self._instances[key][0] is not frame.run:
            self._instances[key] = frame.run, self._instance(key, frame)
        instance = self._instances[key][1]
        waves = self.choose(
            (key, len(inputs), count), lambda: [draw_waves(len(inputs), self.random) for _ in range(count)]
        )
        return (
            frame.backend.array([instance(own, inputs) for own in waves], size) if size else instance(waves[0], inputs)
        )

    def _instance(self, key: Key, frame: Frame) -> Instance:
        name, backend = key[0], frame.backend
        cure, domain = self.cures.get(name, ""), self.space.facts.domains.get(name, ANYTHING)
        interval = self.choose((name, "range"), lambda: _cured(self._interval(key, domain, frame), cure))
        gain, offset = self._knob((key, "gain"), 1.0, backend), self._knob((key, "offset"), 0.0, backend)
        return Instance(backend, gain, offset, interval.low, interval.high, str(cure) if cure in FADES else "")

    def _knob(self, cell: Cell, start: float, backend: Backend) -> Value:
        """What a fact about a function can adjust."""
        if cell not in self.cells:
            self.cells[cell], self.movable[cell] = start, Interval()
        return self._read(cell, backend)


def _between(limits: list[tuple[Bound, float]]) -> Interval | None:
    low = max((limit for bound, limit in limits if not bound.is_upper), default=-math.inf)
    high = min((limit for bound, limit in limits if bound.is_upper), default=math.inf)
    strict = {limit for bound, limit in limits if bound.is_strict}
    edges = [end for end in (low, high) if math.isfinite(end) and end not in strict]
    return Interval(low, high, edges) if low < high or (low == high and edges) else None


def _cured(interval: Interval, cure: Cure) -> Interval:
    """Narrowed to a cure, unless the facts leave no room for that."""
    ends = CURES.get(cure) if isinstance(cure, str) else cure
    if ends is None:
        return interval
    low, high = max(ends[0], interval.low), min(ends[1], interval.high)
    return Interval(low, high) if low < high else interval


def _whole_ends(interval: Interval) -> tuple[float, float]:
    low, high = interval.low, interval.high
    if low > -math.inf:
        low = math.ceil(low) if low in interval.edges else math.floor(low) + 1
    if high < math.inf:
        high = math.floor(high) if high in interval.edges else math.ceil(high) - 1
    return low, high


def _structured(matrix: Value, properties: set[str]) -> Value:
    """Applied on every reading, so that a matrix keeps its form when its cells are moved."""
    if "diagonal" in properties:
        return matrix * FLOATS.np.eye(*matrix.shape, dtype=int)
    if properties & MATRIX_PROPERTIES:
        return FLOATS.np.where(FLOATS.np.tri(len(matrix), dtype=bool), matrix, matrix.T)
    return matrix
