"""The value of a term at values that the caller gives."""

import math
from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial

from derive.core.build import describe, num, spell, sym
from derive.core.context import Context
from derive.core.term import ONE, Term
from derive.errors import DeriveError, LimitError, ShapeError, UnsupportedError
from derive.numeric.backend import FLOATS, Backend, ImpreciseError, UndefinedError, Value, is_array
from derive.numeric.frames import Budget, Frame, Key, Run, Size
from derive.numeric.names import key_of
from derive.numeric.program import Program
from derive.numeric.roles import family_counts

MAX_STEPS = 10_000_000
FALLBACK_DIGITS = 400
# Stands for the `l` of a given `W^{[l]}`, far from any index that is written as a numeral.
SOME_INDEX = 1000


def spell_key(key: Key) -> str:
    return spell(sym(key[0], *map(num, key[1])))


def to_floats(value: Value) -> Value:
    """A float, or an array of them. What is too large for one becomes infinite."""
    if is_array(value):
        return value.astype(float)
    return float(value) if abs(value) < 1.7e308 else float("inf") if value > 0 else -float("inf")


class _NothingElse:
    """The source of a run whose values were all given."""

    def value(self, key: Key, size: Callable[[], Size], frame: Frame) -> Value:
        raise DeriveError(f"no value is given for {spell_key(key)}")

    def function(self, key: Key, inputs: list[Value], size: Size, frame: Frame) -> Value:
        raise DeriveError(f"{spell_key(key)} has no formula, so it has no value; define it first")

    def weights(self, backend: Backend) -> list[Value]:
        raise UnsupportedError("an expectation has no value without a distribution; write it as a sum")


class Evaluator:
    """Compile once, call many times: `Evaluator([cost, gradient], context)(values)` gives a value for each term.

    A vector may be given flat. A family such as `x_i` may be given whole, with one more axis for each index.
    """

    def __init__(self, terms: list[Term], context: Context) -> None:
        self._program = Program(context, terms)
        self._key = cache(partial(key_of, self._program))
        self._weight = sum(map(self._program.weight, terms))
        self.spent = 0  # steps of work, over all calls
        self._names = {node.data: node for node in self._program.nodes if node.op == "sym"}
        with self._program.running():
            self._codes = [self._program.code(term) for term in terms]

    def __call__(self, values: Mapping[Term, Value]) -> list[Value]:
        try:
            try:
                return self._run(values, FLOATS)
            except (OverflowError, ImpreciseError):
                from derive.numeric.precise import Precise

                return self._run(values, Precise(FALLBACK_DIGITS))
        except UndefinedError as error:
            raise DeriveError(f"this has no value at the given point: {error}") from error

    def _run(self, values: Mapping[Term, Value], backend: Backend) -> list[Value]:
        root = Run(backend, _NothingElse(), Budget(MAX_STEPS), self._program.order).root
        try:
            with self._program.running():
                for name in sorted(values, key=lambda name: len(name.args)):
                    self._give(name, _read(name, values[name]), root)
                results = [to_floats(code(root)) for code in self._codes]
        finally:
            self.spent += MAX_STEPS - root.run.budget.left + self._weight * backend.cost
        if not all(map(_is_finite, results)):
            if backend is FLOATS:
                raise OverflowError
            raise LimitError("the value is too large for a floating-point number")
        return results

    @cached_property
    def _counts(self) -> dict[tuple[str, int], Term]:
        return family_counts(self._program)

    def _give(self, name: Term, array: Value, frame: Frame) -> None:
        known, own = frame.layer.values, self._names.get(name.data, name)
        if own.is_scalar != name.is_scalar and not name.args:
            raise ShapeError(f"{spell(name)} is {describe(own.shape)} here, and is given as {describe(name.shape)}")
        if name.args and self._give_members(name, array, frame):
            return
        if name.is_scalar and array.size == 1:
            value = array.item()
        else:
            if array.ndim == 1 and ONE in name.shape:
                array = array.reshape((-1, 1) if name.cols == ONE else (1, -1))
            if array.ndim != 2 or name.is_scalar:
                raise ShapeError(f"{spell(name)} is {describe(name.shape)}, and its value has shape {array.shape}")
            for dimension, size in zip(name.shape, array.shape, strict=True):
                self._fit(dimension, size, name, frame)
            value = array
        key = self._key(name)(frame)
        if name.is_scalar and known.get(key, value) != value:
            raise ShapeError(f"{spell(name)} is given as {value:g}, and the arrays make it {known[key]:g}")
        known[key] = frame.layer.fixed[key] = frame.backend.adopt(value)

    def _give_members(self, name: Term, array: Value, frame: Frame) -> bool:
        """True if the array held a whole family. Otherwise it is one member, whose free indices get values."""
        known = frame.layer.values
        loose = [index for index in name.args if index.op == "sym" and (index.data, ()) not in known]
        loose = [index for index in loose if index.data not in frame.bound]
        if loose and array.ndim == len(loose) + 2 - name.shape.count(ONE):
            if count := self._counts.get((name.data, name.args.index(loose[0]))):
                self._fit(count, len(array), name, frame)
            for position, member in enumerate(array, 1):
                self._give(name, member, frame.bind(loose[0].data, position))
            return True
        for letter in sorted({free.data for index in name.args for free in index.free} - set(frame.bound)):
            known.setdefault((letter, ()), SOME_INDEX + 10 * len(known))
        return False

    def _fit(self, dimension: Term, size: int, name: Term, frame: Frame) -> None:
        if dimension.op == "sym":
            expected = frame.layer.values.setdefault(self._key(dimension)(frame), size)
        else:
            expected = dimension.data if dimension.op == "num" else size
        if expected != size:
            raise ShapeError(
                f"the value of {spell(name)} has {size} along {spell(dimension)}, which is {int(expected)}"
            )


def _is_finite(value: Value) -> bool:
    return math.isfinite(value) if isinstance(value, float) else bool(FLOATS.np.isfinite(value).all())


def _read(name: Term, value: Value) -> Value:
    try:
        array = FLOATS.np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise DeriveError(f"the value of {spell(name)} must be a number, or lists of numbers of one length") from error
    if not array.size or not _is_finite(value if isinstance(value, float) else array):
        raise DeriveError(f"the value of {spell(name)} must hold finite numbers, and at least one")
    return array


def evaluate(term: Term, context: Context, values: Mapping[Term, Value]) -> Value:
    """A float, or a two-dimensional array. Dimensions follow from the arrays."""
    return Evaluator([term], context)(values)[0]
