"""The state of one evaluation: which names have which values, and how much work is left."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Protocol

from derive.core.term import Term
from derive.errors import LimitError
from derive.numeric.backend import Backend, UndefinedError, Value

Key = tuple[str, tuple[int, ...]]  # a name, and the values of its indices
Size = tuple[int, int] | None  # None for a scalar
Code = Callable[["Frame"], Value]

# Definitions nested deeper than this are put off and worked from the bottom up, to spare Python's stack.
MAX_NESTING = 16


class Budget:
    """Work is counted, not timed, so that a verdict is the same on every machine."""

    def __init__(self, steps: int) -> None:
        self.total = self.left = steps

    @property
    def spent(self) -> int:
        return self.total - self.left

    @property
    def share_spent(self) -> float:
        return 1 - self.left / self.total


class Source(Protocol):
    """Where the names with no definition get their values."""

    def value(self, key: Key, size: Callable[[], Size], frame: "Frame") -> Value: ...

    def function(self, key: Key, inputs: list[Value], size: Size, frame: "Frame") -> Value:
        """An unknown function of scalars. One input alone may be an array, which it takes entry by entry."""

    def weights(self, backend: Backend) -> list[Value]:
        """The probability of each outcome."""


class Run:
    """`accuracy` is the absolute error that integrals and series may have left, and `order` that of derivatives."""

    __slots__ = ("accuracy", "backend", "budget", "is_rough", "margins", "order", "root", "source")

    def __init__(self, backend: Backend, source: Source, budget: Budget, order: int = 1) -> None:
        self.backend = backend
        self.source = source
        self.budget = budget
        self.order = order
        self.accuracy: Value = 0
        self.is_rough = False  # a few digits of an integral will do
        # For each branching term that is watched, the least and the greatest value of what decides its branch.
        self.margins: dict[Term, tuple[float, float]] = {}
        self.root = Frame(self, Layer(None, {}, frozenset(), 0), {})

    def spend(self, steps: int) -> None:
        budget = self.budget
        steps *= self.backend.cost
        if steps > budget.left:
            raise LimitError("this takes too many steps to work out; state it for a general size, such as n")
        budget.left -= steps


class _DeferredError(Exception):
    def __init__(self, layer: "Layer", key: Hashable, work: Callable[[], Value]) -> None:
        self.layer = layer
        self.task = (key, work)


class Layer:
    """Values that hold while some names are moved. Names outside `affected` keep those of the parent."""

    __slots__ = ("affected", "depth", "fixed", "is_outcome", "outcome", "outcomes", "parent", "values")

    def __init__(self, parent: "Layer | None", fixed: dict[Key, Value], affected: frozenset[str], outcome: int) -> None:
        self.parent = parent
        self.fixed = fixed
        self.values: dict[Any, Value] = fixed.copy()
        self.affected = affected
        self.outcome = outcome
        self.is_outcome = False
        self.outcomes: list[Layer] = []
        self.depth = 0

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

    __slots__ = ("backend", "bound", "index", "layer", "memo", "outer", "run")

    def __init__(
        self, run: Run, layer: Layer, bound: Mapping[str, Value], outer: "Frame | None" = None, index: str = ""
    ) -> None:
        self.run = run
        self.backend = run.backend
        self.layer = layer
        self.bound = bound
        self.outer = outer
        self.index = index
        self.memo: dict[Code, Value] = {}

    def bind(self, index: str, value: Value) -> "Frame":
        """Give an index a value that definitions do not see."""
        return Frame(self.run, self.layer, {**self.bound, index: value}, self, index)

    def move(self, changes: dict[Key, Value], affected: frozenset[str]) -> "Frame":
        """Give names values that definitions follow."""
        self.run.spend(3)
        layer = Layer(self.layer, self.layer.fixed | changes, affected, self.layer.outcome)
        bound = self.bound and {name: value for name, value in self.bound.items() if (name, ()) not in changes}
        return Frame(self.run, layer, bound)

    def outcomes(self, random: frozenset[str], affected: frozenset[str]) -> list[tuple[Value, "Frame"]]:
        """Each outcome of the sample space, with its probability."""
        weights = self.run.source.weights(self.backend)
        self.run.spend(len(weights))
        layer = self.layer.parent if self.layer.is_outcome and self.layer.parent else self.layer
        if not layer.outcomes:
            fixed = {key: value for key, value in layer.fixed.items() if key[0] not in random}
            layer.outcomes = [Layer(layer, fixed, affected, outcome) for outcome in range(len(weights))]
            for outcome in layer.outcomes:
                outcome.is_outcome = True
        return [(weight, Frame(self.run, own, self.bound)) for weight, own in zip(weights, layer.outcomes, strict=True)]
