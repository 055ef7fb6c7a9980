"""One sample point. Its values are drawn when first asked for, and kept in floats for every precision to share."""

import math
from collections.abc import Callable, Hashable
from copy import copy
from functools import partial
from random import Random
from typing import Any, Self

import numpy as np

from derive.numeric.analysis.evolution import uniforms
from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import (
    UndefinedError,
    Value,
    is_array,
    lenient,
    single,
    summed,
    whole,
)
from derive.numeric.drawing.functions import Instance
from derive.numeric.drawing.intervals import ABOVE_ZERO, EVERYWHERE, Interval, Room, between, whole_ends, within
from derive.numeric.drawing.space import ANYTHING, LAST_MEMBER, LAST_RANDOM_MEMBER, Space, UnmetError
from derive.numeric.drawing.styles import FADES, PLAIN, Range, Style, Uniform, drawn, either, fit
from derive.numeric.drawing.unknowns import UnknownFunction, limits_of
from derive.numeric.evaluation.compiler import HIDDEN
from derive.numeric.evaluation.frames import Chosen, Code, Frame, Key, Layer, Run, Size
from derive.numeric.facts.domains import Domain
from derive.numeric.probability.outcomes import SampleSpace
from derive.numeric.probability.supports import TWO_VALUED, VALUES

SIZES = 4
MANY_ENTRIES = 24  # which are quicker to draw all at once
DRAW_STEPS = 12
# Each point costs far more with these, so sizes stay at 2 and 3.
STEEP = frozenset({"expect", "average", "divergence", "argmin", "argmax"})

Cell = tuple[Key, Hashable]  # a member, and which of its numbers: None for its value, a level, or a function's "gain"


class Point:
    """`turn` numbers the sample, and sets its sizes and indices. `ranges` keep names inside the claim's domain."""

    def __init__(self, space: Space, style: Style, random: Random, turn: int, ranges: dict[str, Range]) -> None:
        self.space = space
        self.style = style
        self.random = random
        self.turn = turn
        self.ranges = ranges
        self.cells: dict[Cell, Value] = {}
        self.rooms: dict[Cell, Room] = {}  # of the cells that can be moved
        self.touched: dict[Cell, None] = {}
        self.choices: dict[Hashable, Value] = {}  # all else that was drawn
        self.named: dict[Any, None] = {}  # the keys of what its evaluations have worked out
        self._kept: list[tuple[Layer, dict[Code, Value]]] = []  # by its evaluations
        self._drawing: set[str] = set()
        self._moved: dict[Cell, Value] = {}

    @property
    def levels(self) -> int:
        return self.style.levels or self.space.levels

    def start(self, backend: Backend, moved: dict[Cell, Value] | None = None, lanes: int = 1) -> Frame:
        """A new evaluation. `moved` holds cells in the numbers of the back end, to stand for the drawn ones."""
        self._moved = moved or {}
        run = Run(backend, self, self.space.budget, self.space.program.order, lanes)
        self._kept.append((run.layer, run.memo))
        return run.root

    def release(self) -> None:
        """Drop the arrays that its evaluations hold."""
        for layer, memo in self._kept:
            self.named.update(dict.fromkeys(layer.values))
            layer.values.clear()
            memo.clear()
        self._kept, self._moved = [], {}

    def changed(self, cells: dict[Cell, Value]) -> Self:
        other = copy(self)
        other.cells, other.rooms, other.choices = self.cells | cells, dict(self.rooms), dict(self.choices)
        other._kept = []
        return other

    def choose(self, what: Hashable, draw: Callable[[Random], Chosen]) -> Chosen:
        if what not in self.choices:
            self.choices[what] = draw(self.random)
        chosen: Chosen = self.choices[what]
        return chosen

    def _read(self, cell: Cell, backend: Backend) -> Value:
        self.touched[cell] = None
        return self._moved[cell] if cell in self._moved else backend.adopt(self.cells[cell])

    def value(self, key: Key, size: Callable[[], Size], frame: Frame) -> Value:
        name, space = key[0], self.space
        is_random = name in space.program.context.random
        if (
            key[1]
            and max(key[1]) > (LAST_RANDOM_MEMBER if is_random else LAST_MEMBER)
            and name in space.finite_families
        ):
            return frame.backend.filled(shape, 0) if (shape := size()) else 0
        if is_random:
            return space.program.part(SampleSpace).value(key, size, frame)
        if (key, None) not in self.cells and space.supports and name in space.supports.names and not self._counts(name):
            support = space.supports.of(name, size(), frame)
            return support[int(self.choose(key, Random.random) * len(support))]
        return self._drawn((key, None), size, frame)

    def _counts(self, name: str) -> bool:
        return name in self.space.roles.indices or name in self.space.roles.dimensions

    def level(self, key: Key, level: int, size: Size, frame: Frame) -> Value:
        if key[0] == VALUES and (key, level) not in self.cells:
            self.cells[key, level] = self._support_value(level, size, frame)
        return self._drawn((key, level), lambda: size, frame)

    def _support_value(self, level: int, size: Size, frame: Frame) -> Value:
        """It suits every name that runs over it, and stays where it is, so that no two become equal."""
        assert self.space.supports
        interval, is_whole = Interval(), False
        for name in sorted(self.space.supports.names):
            domain = self.space.facts.domains.get(name, ANYTHING)
            own = within(self._stated(domain), self.ranges.get(name, ""))
            interval = within(interval, (own.low, own.high))
            is_whole |= "integer" in domain.properties or self.ranges.get(name) == "integer"
        if is_whole and not size:
            return int(max(whole_ends(interval)[0], 0) + level)
        return self._numbers(size, interval, PLAIN)

    def chances(self, key: Key, count: int, frame: Frame) -> Value:
        if (cell := (key, "chances")) not in self.cells:
            style = self.style if self.style.is_moderate and not self.style.pattern else PLAIN
            self.cells[cell], self.rooms[cell] = self._numbers((count, 1), ABOVE_ZERO.kept, style), ABOVE_ZERO
        weights = self._read(cell, frame.backend)
        return weights / summed(weights)

    def _drawn(self, cell: Cell, size: Callable[[], Size], frame: Frame) -> Value:
        domain = self.space.facts.domains.get(cell[0][0], ANYTHING)
        if cell not in self.cells:
            frame.run.spend(DRAW_STEPS // frame.backend.cost, DRAW_STEPS)
            self.cells[cell] = self._draw(cell, size(), domain, frame)
        value = self._read(cell, frame.backend)
        return _patterned(value, domain.properties) if domain.properties and is_array(value) else value

    def _stated(self, domain: Domain) -> Interval:
        interval = between([(bound, float(bound.limit.value)) for bound in domain.bounds if bound.limit.op == "num"])
        if interval is None:
            raise UnmetError
        return interval

    def _interval(self, key: Key, domain: Domain, frame: Frame) -> tuple[Interval, Interval]:
        """The bounds of a member that name nothing; and with them those that do not wait for it, if they leave room."""
        program, fixed, limits = self.space.program, [], []
        for bound in domain.bounds:
            reached = () if bound.limit.op == "num" else program.context.reach(bound.limit)
            if self._drawing.isdisjoint(reached):
                inner = Frame(frame.run, frame.run.layer, dict(zip(bound.indices, key[1], strict=False)))
                limit = single(program.code(bound.limit)(inner))
                if is_array(limit):  # a name in it has since been given another shape
                    raise UnmetError
                limits.append((bound, float(limit.real)))
                fixed += [] if reached else limits[-1:]
        if (stated := between(fixed)) is None:
            raise UnmetError
        return stated, between(limits) or stated

    def _draw(self, cell: Cell, size: Size, domain: Domain, frame: Frame) -> Value:
        name, roles = cell[0][0], self.space.roles
        if "one-hot" in domain.properties and size:
            return self._one_hot(size)
        values = None
        if domain.properties and (
            values := next((TWO_VALUED[own] for own in TWO_VALUED if own in domain.properties), None)
        ):
            if isinstance(cell[1], int) and not size:
                return values[cell[1] % 2]
            if not domain.bounds and self.style.least_size and self.style.is_round:
                return self._each(size, lambda: 1)  # at random, a long run of signs cancels
            if not domain.bounds or name.startswith(HIDDEN):
                return self._each(size, lambda: self.random.choice(values))
        self._drawing.add(name)
        try:
            stated, interval = self._interval(cell[0], domain, frame) if domain.bounds else (EVERYWHERE.stated,) * 2
            if values:
                allowed = [value for value in values if interval.low < value < interval.high or value in interval.edges]
                return self._each(size, lambda: self.random.choice(allowed or self._none()))
            if name in roles.dimensions and not size:
                return self._dimension(cell[0], interval)
            if name in roles.indices:
                return self._each(size, self._index(name, interval, frame))
        finally:
            self._drawing.discard(name)
        habit = roles.habits.get(name, "")
        if habit == "above one" and domain.bounds:
            habit = ""
        kind = "integer" if habit == "integer" else self.ranges.get(name, habit)
        if "integer" in domain.properties or kind == "integer":
            if habit != "integer" or "matpow" not in self.space.program.ops:
                self.rooms[cell] = Room(stated, within(stated, (-1, math.inf) if kind else ""), is_whole=True)
            signed: Callable[[int], int] = abs if kind else int
            return self._each(
                size, lambda: self._integer(signed(round(self._numbers(None, Interval(), self.style) * 2)), interval)
            )
        kept, interval = (within(stated, kind), within(interval, kind)) if kind else (stated, interval)
        self.rooms[cell] = EVERYWHERE if kept is EVERYWHERE.stated else Room(kept if habit else stated, kept)
        style = self.style if self.style.names is None or name in self.style.names else PLAIN
        value = self._numbers(size, interval, style)
        if self.style.pattern:
            value = self._arranged(value, size, interval)
        if size and size[0] == size[1] and kind == "definite" and not domain.bounds:
            return value @ value.T + np.eye(len(value)) * (1 if self.style.is_round else abs(value).mean() ** 2)
        return value

    def _none(self) -> list[int]:
        raise UnmetError

    def _one_hot(self, size: tuple[int, int]) -> Value:
        """Of a matrix, each row."""
        rows, cols = size if size[1] > 1 else size[::-1]
        places = np.array([self.random.randrange(cols) for _ in range(rows)])
        return (np.arange(cols) == places[:, None]).astype(float).reshape(size)

    def _each(self, size: Size, draw: Callable[[], Value]) -> Value:
        return FLOATS.array([draw() for _ in range(size[0] * size[1])], size) if size else draw()

    def _numbers(self, size: Size, interval: Interval, style: Style) -> Value:
        count, constants, uniform = size[0] * size[1] if size else 1, self.space.constants, self.random.random
        if size and count >= MANY_ENTRIES:
            with lenient():
                value = drawn(style, many := partial(uniforms, self.random, *size), constants)
                if count > 4 * MANY_ENTRIES and style.is_moderate and not style.is_round and min(size) > 1:
                    value = value / min(size) ** 0.5  # so that products stay near 1
                return _placed(value, interval, style, many)
        numbers = []
        for _ in range(count):
            value = drawn(style, uniform, constants)
            stays = not interval.edges and type(value) is float and interval.low < value < interval.high
            numbers.append(value if stays else float(_placed(value, interval, style, uniform)))
        return FLOATS.array(numbers, size) if size else numbers[0]

    def _arranged(self, value: Value, size: Size, interval: Interval) -> Value:
        pattern = self.style.pattern
        if pattern == "column spike" and size:
            like = value * np.where(np.arange(size[1]) == 0, 1, 1e-4) if min(size) > 1 else np.eye(*size) + 1e-4
        elif pattern in ("equal", "parallel"):
            like = self.choose(("first", size), lambda random: value) * (
                self.random.choice((1, 2, -1, -2)) if pattern == "parallel" else 1
            )
        elif size and (pattern == "spike" or (pattern == "vector spike" and min(size) == 1)):
            like = np.full(size, 0.0 if interval.low < 0 or 0 in interval.edges else 1e-6)
            like.flat[0] = value.flat[0]
            return like if interval.low <= 0 < interval.high else value
        elif pattern == "identity" and size and min(size) > 1:
            like = np.eye(*size)
        elif pattern == "low rank" and size:
            like = value[:, :1] @ value[-1:]
        else:
            return value
        return like if np.all((interval.low < like) & (like < interval.high)) else value

    def _integer(self, wanted: int, interval: Interval, least: float = -math.inf) -> int:
        low, high = whole_ends(interval)
        low = max(low, least)
        if low <= wanted <= high:
            return wanted
        if high < low:
            raise UnmetError
        step = self.random.randrange(int(min(high - low + 1, 1 if self.style.on_edge else 3)))
        return int(low + step if wanted < low else high - step)

    def _dimension(self, key: Key, interval: Interval) -> int:
        """Different names get different sizes, in an order that is turned round from one sample to the next."""
        roles, style, is_loose = self.space.roles, self.style, key[0] in self.ranges
        if style.only_size and not is_loose:
            return self._integer(max(roles.least_size, style.only_size), interval, 1)
        if style.on_edge and not style.least_size and interval.low in interval.edges and self.random.random() < 0.5:
            return self._integer(0 if roles.least_size < 3 else roles.least_size, interval, 1)
        place = self.choose(
            (key, "place"), lambda random: sum([name in roles.dimensions for (name, _), _ in self.cells])
        )
        count = min(max(len(roles.dimensions) + 1, 3), SIZES) if STEEP.isdisjoint(self.space.program.ops) else 2
        step = (place if self.turn % 2 == 0 else 1 - place) + self.turn // 2
        if self.turn % 8 == 7 or is_loose:
            step = self.random.randrange(count + (count > 2))
        elif style.is_round and not style.on_edge:
            step = (place + self.turn) % 2 if self.turn < 4 else step % count
        else:
            step %= count
        least = 0 if style.is_uneven and (place + self.turn) % 2 else style.least_size
        return self._integer(max(roles.least_size, least) + step, interval, 1)

    def _index(self, name: str, interval: Interval, frame: Frame) -> Callable[[], int]:
        roles, program = self.space.roles, self.space.program
        own = roles.indices[name]
        highs = [
            whole(program.code(high)(frame))
            for high in own.highs
            if self._drawing.isdisjoint(program.context.reach(high))
        ]
        least, most = whole_ends(interval)
        low = int(min(max(own.low, least), most))
        high = int(min(*highs, most, math.inf) if highs else min(low + max(3, min(self.style.least_size, 400)), most))
        if high < low:
            raise UndefinedError("an index is out of range", hint="size")
        if high < least:
            raise UnmetError
        if self.style.least_size and not highs:
            return lambda: high - self.random.randrange(min(3, high - low + 1))
        if "#" not in name and self.turn % 4 < 2:
            # Every fourth sample has all its indices equal, and the one before has neighbours differ.
            place = list(roles.indices).index(name) if self.turn % 4 == 0 else 0
            wanted = (
                low + place % (high - low + 1) if self.turn % 4 == 0 else self.choose("same", lambda random: low + 1)
            )
            return lambda: max(low, min(wanted, high))
        return lambda: self.random.randint(low, high)

    def function(self, key: Key, inputs: list[Value], size: Size, frame: Frame, by_entry: bool) -> Value:
        known = frame.run.layer.values
        if (key, "function") not in known:
            known[key, "function"] = self._function(key, frame)
        return known[key, "function"](inputs, size, frame, by_entry)

    def _function(self, key: Key, frame: Frame) -> UnknownFunction:
        name, backend = key[0], frame.backend
        kind, domain = self.ranges.get(name, ""), self.space.facts.domains.get(name, ANYTHING)
        stated = self.choose((name, "range"), lambda random: self._interval(key, domain, frame)[1])
        interval = within(stated, kind)
        gain, offset = self._coefficient((key, "gain"), 1.0, backend), self._coefficient((key, "offset"), 0.0, backend)
        instance = Instance(backend, gain, offset, interval.low, interval.high, str(kind) if kind in FADES else "")
        limits = limits_of(self.space.program, key, domain.shapes, stated, interval, frame) if domain.shapes else None
        # Among a few values, a gentle function nearly always has a saddle point.
        is_rough = self.space.supports and self.space.supports.optima and self.turn % 2
        return UnknownFunction(key, instance, limits, self.turn, 9 if is_rough else 1)

    def _coefficient(self, cell: Cell, start: float, backend: Backend) -> Value:
        """What a fact about a function can adjust."""
        if cell not in self.cells:
            self.cells[cell], self.rooms[cell] = start, EVERYWHERE
        return self._read(cell, backend)


def _placed(value: Value, interval: Interval, style: Style, uniform: Uniform) -> Value:
    """Inside the interval, or on an edge of it."""
    low, high, edges = interval.low, interval.high, interval.edges
    inside = fit(value, low, high, style.is_round, style.is_moderate, uniform)
    value = either((value == edges[0]) | (value == edges[-1]), value, inside) if edges else inside
    if edges and (low == high or style.on_edge):
        return either(uniform() < 0.5 + (low == high), either(uniform() < 0.5, edges[0], edges[-1]), value)
    return value


def _patterned(matrix: Value, properties: set[str]) -> Value:
    """Applied on every reading, so that a matrix keeps its form when its cells are moved."""
    if not properties.isdisjoint({"diagonal", "lower triangular"}):
        matrix = np.tril(matrix)
    if not properties.isdisjoint({"diagonal", "upper triangular"}):
        matrix = np.triu(matrix)
    if "skew-symmetric" in properties:
        return np.tril(matrix, -1) - np.tril(matrix, -1).mT
    return np.tril(matrix) + np.tril(matrix, -1).mT if "symmetric" in properties else matrix
