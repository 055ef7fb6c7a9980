"""The state of one evaluation: which names have which values, and how much work is left."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from random import Random
from typing import Any, Protocol, TypeVar

from derive.core.term import Term
from derive.errors import LimitError
from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import UndefinedError, Value, VaryingError, peak

Key = tuple[str, tuple[int, ...]]  # a name, and the values of its indices
Size = tuple[int, int] | None  # None for a scalar
Code = Callable[["Frame"], Value]
Function = Callable[["Frame", Value], Value]
Changes = dict[Key, Value]
Chosen = TypeVar("Chosen")

# Definitions nested deeper than this are put off and worked from the bottom up, to spare Python's stack.
MAX_NESTING = 16
MAX_ENTRIES = 4_000_000
MAX_LANE_ENTRIES = 1_000_000  # of one array, over all its lanes
ENTRIES_A_STEP = 64  # that NumPy works through in the time of one step


class OutOfStepsError(LimitError):
    def __init__(self, message: str = "this takes too many steps to work out; state it for a general size, such as n"):
        super().__init__(message)


class Budget:
    """Work is counted, not timed, so that a verdict is the same on every machine."""

    def __init__(self, steps: int) -> None:
        self.total = steps
        self.spent = 0
        self.ceiling = steps

    @property
    def share_spent(self) -> float:
        return self.spent / self.total

    def charge(self, steps: int) -> None:
        if self.spent + steps > self.ceiling:
            raise OutOfStepsError
        self.spent += steps

    @contextmanager
    def at_most(self, steps: float) -> Iterator[None]:
        """For work that can be given up."""
        before = self.ceiling
        self.ceiling = min(before, self.spent + int(steps))
        try:
            yield
        finally:
            self.ceiling = before

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """For describing what was found, which must not fail for want of steps."""
        before, self.ceiling = self.ceiling, self.spent + self.total
        try:
            yield
        finally:
            self.ceiling = before


class Source(Protocol):
    """Where the names with no definition get their values."""

    @property
    def levels(self) -> int:
        """How many values a random name takes."""

    def value(self, key: Key, size: Callable[[], Size], frame: "Frame") -> Value: ...

    def function(self, key: Key, inputs: list[Value], size: Size, frame: "Frame", by_entry: bool) -> Value:
        """An unknown function of all the entries of its inputs, or else of each entry of one."""

    def level(self, key: Key, level: int, size: Size, frame: "Frame") -> Value:
        """One of the values of a random name, or of a support."""

    def chances(self, key: Key, count: int, frame: "Frame") -> Value:
        """A column of probabilities."""

    def choose(self, what: Hashable, draw: Callable[[Random], Chosen]) -> Chosen:
        """What is drawn once for the point, and is then the same at every precision."""


class Run:
    """One evaluation. `order` says how deep its derivatives are nested."""

    __slots__ = (
        "accuracy", "backend", "budget", "bulk", "depth", "diverged", "effort", "errors", "is_rough", "is_scanning",
        "layer", "memo", "order", "source", "switches", "width",
    )  # fmt: skip

    def __init__(self, backend: Backend, source: Source, budget: Budget, order: int = 1, lanes: int = 1) -> None:
        self.backend = backend
        self.source = source
        self.budget = budget
        self.order = order
        self.accuracy: Value = 0  # the absolute error that integrals, series and the like may have left
        self.errors: list[Value] | None = None  # while it is a list, they go here with their lanes
        self.diverged: Term | None = None  # whose value was infinite
        self.is_rough = False  # a few digits of an integral will do
        self.is_scanning = False  # only the switches are wanted, so any value will do for an integral
        self.effort = 0  # the steps that it would have taken one number at a time
        self.depth = int(lanes > 1)  # the axes of lanes that are now in use
        self.width = lanes  # and how many lanes they make
        self.bulk = 1  # the entries of the largest array so far
        # While it is a dict, each term adds the values whose signs decide its branch, or where it has a peak or a pole.
        self.switches: dict[Term, list[Value]] | None = None
        self.layer = Layer(None, {}, frozenset(), lanes)  # in which nothing is moved
        self.memo: dict[Code, Value] = {}

    @property
    def root(self) -> "Frame":
        """The outermost frame. It is not kept, since a run that refers to itself would wait for the collector."""
        root = Frame(self, self.layer, {})
        root.memo = self.memo
        return root

    def spend(self, steps: int, effort: int = 0) -> None:
        self.effort += effort or steps
        self.budget.charge(steps * self.backend.cost)

    def require(self, steps: int) -> None:
        """Refuse at once what would be refused in the end."""
        if self.budget.spent + steps * self.backend.cost > self.budget.ceiling:
            raise OutOfStepsError

    def spend_on(self, count: int) -> None:
        """For so many operations on the entries of arrays."""
        self.spend(count // (ENTRIES_A_STEP if self.backend is FLOATS else 2), count // 2)

    def make_room(self, count: int) -> None:
        """For an array of so many entries in each lane."""
        if count > MAX_ENTRIES:
            raise LimitError(f"an array of {count:,} entries is too large to work out; name its dimensions")
        self.bulk = max(self.bulk, count)
        if self.depth and count * self.width > MAX_LANE_ENTRIES:
            raise VaryingError

    def allow(self, error: Value) -> None:
        if self.errors is None:
            self.accuracy = max(self.accuracy, peak(error))
        else:
            self.errors.append(error)


class _DeferredError(Exception):
    def __init__(self, layer: "Layer", key: Hashable, work: Callable[[], Value]) -> None:
        self.layer = layer
        self.task = (key, work)


class Layer:
    """Values that hold while some names are moved. Names outside `affected` keep those of the parent."""

    __slots__ = ("affected", "depth", "fixed", "held", "hold", "lanes", "outcomes", "parent", "values")

    def __init__(self, parent: "Layer | None", fixed: Changes, affected: frozenset[str], lanes: int) -> None:
        self.parent = parent
        self.fixed = fixed
        self.values: dict[Any, Value] = fixed.copy()
        self.affected = affected
        self.lanes = lanes
        self.depth = 0
        self.outcomes: Any = None  # the sum over outcomes that this is a term of
        self.hold: Callable[[], Layer] | None = None  # makes the same layer with no derivative moving anything
        self.held: Layer | None = None

    def remember(self, key: Hashable, work: Callable[[], Value]) -> Value:
        """Work out a defined name once, however long the chain of definitions below it."""
        if self.depth >= MAX_NESTING:
            raise _DeferredError(self, key, work)
        pending = [(key, work)]
        self.depth += 1
        try:
            while pending:
                try:
                    self.values[pending[-1][0]] = pending[-1][1]()
                    pending.pop()
                except _DeferredError as deferred:
                    if deferred.layer is not self or self.depth > 1:
                        raise
                    if any(deferred.task[0] == waiting for waiting, _ in pending[-MAX_NESTING:]):
                        raise UndefinedError("a name is defined from itself") from None
                    pending.append(deferred.task)
        finally:
            self.depth -= 1
        return self.values[key]


class Frame:
    """A layer, with the indices that are bound at one place in a term. `outer` is the frame without `index`."""

    __slots__ = ("backend", "bound", "index", "lanes", "layer", "memo", "outer", "run")

    def __init__(
        self,
        run: Run,
        layer: Layer,
        bound: Mapping[str, Value],
        outer: "Frame | None" = None,
        index: str | None = None,
        lanes: int = 0,
    ) -> None:
        self.run = run
        self.backend = run.backend
        self.layer = layer
        self.bound = bound
        self.outer = outer
        self.index = index
        self.lanes = lanes or layer.lanes
        self.memo: dict[Code, Value] = {}

    def spend(self, steps: int) -> None:
        lanes = self.lanes
        self.run.spend(steps if lanes == 1 else steps * (4 + lanes // (2 * ENTRIES_A_STEP)), steps * lanes)

    def bind(self, index: str, value: Value) -> "Frame":
        """Give an index a value that definitions do not see."""
        return Frame(self.run, self.layer, {**self.bound, index: value}, self, index, self.lanes)

    def move(
        self, changes: Changes, affected: frozenset[str], held: Callable[["Frame"], Changes] | None = None
    ) -> "Frame":
        """Give names values that definitions follow. `held` gives them afresh, in this frame as `held` makes it."""
        self.run.spend(3)
        layer = Layer(self.layer, self.layer.fixed | changes, affected, self.lanes)

        def hold() -> Layer:
            outer = self.held()
            return outer.move(held(outer) if held else changes, affected).layer

        layer.hold = hold
        bound = self.bound and {name: value for name, value in self.bound.items() if (name, ()) not in changes}
        return Frame(self.run, layer, bound)

    def held(self) -> "Frame":
        """This frame as it would be if no derivative around it had moved its variable."""
        layer = self.layer
        if layer.hold is None:
            return self
        if layer.held is None:
            layer.held = layer.hold()
            layer.held.hold, layer.held.outcomes = None, layer.outcomes
        return Frame(self.run, layer.held, self.bound, lanes=self.lanes)
