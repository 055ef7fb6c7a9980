"""The value of a term at values that the caller gives."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cache, cached_property
from itertools import product
from random import Random

import numpy as np

from derive.core.build import describe, num, real_axes, spell, sym
from derive.core.context import Context, conjuncts
from derive.core.term import ONE, Term
from derive.errors import DeriveError, LimitError, ShapeError, UnsupportedError
from derive.numeric.arithmetic.conditions import PROPERTIES
from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import (
    FloatsOnlyError,
    ImpreciseError,
    UndefinedError,
    UnsettledError,
    Value,
    always,
    largest,
    to_floats,
)
from derive.numeric.evaluation.frames import Budget, Chosen, Frame, Key, Run, Size
from derive.numeric.facts.relevance import as_equation, general_indices
from derive.numeric.guard import guarded
from derive.numeric.probability.dependence import FACTS
from derive.numeric.probability.outcomes import SampleSpace
from derive.numeric.probability.tables import TABLE
from derive.numeric.program import Program
from derive.numeric.roles import family_counts, find_roles

__all__ = ["Evaluator", "UndefinedError", "Value", "broken_facts", "evaluate", "to_floats"]

MAX_STEPS = 10_000_000
FALLBACK_DIGITS = 400
TYPED = 1e-6  # how nearly numbers that a user types must meet an equation
# Stands for the `l` of a given `W^{[l]}`, far from any index that is written as a numeral.
SOME_INDEX = 1000


def spell_key(key: Key) -> str:
    return spell(sym(key[0], *map(num, key[1])))


class _NothingElse:
    """The source of a run whose values were all given. A mean can still be taken over named laws."""

    levels = 0

    def __init__(self, program: Program) -> None:
        self._program = program
        self._choices: dict[Hashable, Value] = {"pairing": {}}

    def value(self, key: Key, size: Callable[[], Size], frame: Frame) -> Value:
        if frame.layer.outcomes is None:
            raise _NotGivenError(f"no value is given for {spell_key(key)}")
        space = self._program.part(SampleSpace)
        if space.lawful(key) is None:
            raise _no_distribution()
        value = space.value(key, size, frame)
        if len(frame.layer.outcomes.sources) > 1 and space.dependence.pairing(Random(0)):
            raise UnsupportedError(
                "a mean over several random variables has no value until they are said to be independent"
            )
        return value

    def function(self, key: Key, inputs: list[Value], size: Size, frame: Frame, by_entry: bool) -> Value:
        if key[0].startswith(TABLE):
            raise _no_distribution()
        raise _NotGivenError(f"{spell_key(key).replace('@', '·')} has no formula, so it has no value; define it first")

    def level(self, key: Key, level: int, size: Size, frame: Frame) -> Value:
        raise _no_distribution()

    def chances(self, key: Key, count: int, frame: Frame) -> Value:
        raise _no_distribution()

    def choose(self, what: Hashable, draw: Callable[[Random], Chosen]) -> Chosen:
        chosen: Chosen = self._choices.setdefault(what, draw(Random(0)))
        return chosen


class _NotGivenError(DeriveError):
    pass


def _no_distribution() -> UnsupportedError:
    return UnsupportedError("an expectation has no value without a distribution; write it as a sum")


class Evaluator:
    """Compile once, call many times: `Evaluator([cost, gradient], context)(values)` gives a value for each term.

    A vector may be given flat. A family such as `x_i` may be given whole, with one more axis for each index.
    """

    def __init__(self, terms: list[Term], context: Context) -> None:
        self._terms = terms
        self.spent = 0  # steps of work, over all calls
        laws = [part for fact in context.facts for part in conjuncts(fact) if part.op in FACTS]
        with guarded():
            self._program = Program(context, [*terms, *laws])
            self._key = cache(self._program.key)
            self._weight = sum(map(self._program.weight, terms))
            self._names = {node.name: node for node in self._program.nodes if node.op == "sym"}
            self._codes = [self._program.code(term) for term in terms]

    def __call__(self, values: Mapping[Term, Value]) -> list[Value]:
        with guarded():
            try:
                return self._run(values, FLOATS)
            except (OverflowError, ImpreciseError, UnsettledError) as rough:
                if isinstance(rough, UnsettledError) and rough.blamed[-1].op != "sum":
                    raise
                from derive.numeric.arithmetic.precise import Precise  # it loads mpmath

                try:
                    return self._run(values, Precise(FALLBACK_DIGITS, watchful=True))
                except (FloatsOnlyError, OverflowError, ImpreciseError) as error:
                    raise LimitError("the value is too large or too small to work out") from error

    def start(self, values: Mapping[Term, Value], backend: Backend) -> Frame:
        root = Run(backend, _NothingElse(self._program), Budget(MAX_STEPS), self._program.order).root
        for name in sorted(values, key=lambda name: len(name.args)):
            self._give(name, _read(name, values[name]), root)
        return root

    def _run(self, values: Mapping[Term, Value], backend: Backend) -> list[Value]:
        with self._program.running():
            root = self.start(values, backend)
            try:
                results = [
                    self._program.unpacked(term, code(root), root)
                    for term, code in zip(self._terms, self._codes, strict=True)
                ]
            finally:
                self.spent += root.run.budget.spent + self._weight * backend.cost
        if not all(map(_is_finite, results)):
            if root.run.diverged:
                raise UndefinedError("a sum, an integral or a limit is infinite")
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
            if array.ndim != len(name.shape) or name.is_scalar:
                raise ShapeError(f"{spell(name)} is {describe(name.shape)}, and its value has shape {array.shape}")
            for dimension, size in zip(name.shape, array.shape, strict=True):
                self._fit(dimension, size, name, frame)
            value = array.reshape(len(array), -1)
            frame.run.bulk = max(frame.run.bulk, value.size)
        key = self._key(name)(frame)
        if name.is_scalar and known.get(key, value) != value:
            raise ShapeError(f"{spell(name)} is given as {value:g}, and the arrays make it {known[key]:g}")
        known[key] = frame.layer.fixed[key] = frame.backend.adopt(value)

    def _give_members(self, name: Term, array: Value, frame: Frame) -> bool:
        """True if the array held a whole family. Otherwise it is one member, whose free indices get values."""
        known = frame.layer.values
        loose = [index for index in name.args if index.op == "sym" and (index.data, ()) not in known]
        loose = [index for index in loose if index.data not in frame.bound]
        if loose and array.ndim == len(loose) + len(real_axes(name)):
            if count := self._counts.get((name.data, name.args.index(loose[0]))):
                self._fit(count, len(array), name, frame)
            for position, member in enumerate(array, 1):
                self._give(name, member, frame.bind(loose[0].data, position))
            return True
        for letter in sorted({free.data for index in name.args for free in index.free} - set(frame.bound)):
            known.setdefault((letter, ()), SOME_INDEX + 10 * len(known))
        return False

    def broken(self, values: Mapping[Term, Value]) -> list[Term]:
        """Which of the terms, as facts, those values break."""
        dimensions = find_roles(self._program).dimensions
        with guarded(), self._program.running():
            root = self.start(values, FLOATS)
            return [
                fact
                for fact in self._terms
                if any(self._breaks(fact, frame) for frame in self._instances(fact, dimensions, root))
            ]

    def _instances(self, fact: Term, dimensions: list[str], root: Frame) -> Iterator[Frame]:
        """A frame for each value of the fact's free indices that some given member or entry has."""
        general = general_indices(fact, dimensions)
        given = {key: value for key, value in root.layer.fixed.items() if key[0] in self._program.context.reach(fact)}
        places = {index for _, indices in given for index in indices}
        longest = max((max(np.shape(value), default=0) for value in given.values()), default=0)
        for indices in product(sorted(places | {*range(1, longest + 1)}), repeat=len(general)):
            yield Frame(root.run, root.layer, dict(zip(general, indices, strict=True)))

    def _breaks(self, fact: Term, frame: Frame) -> bool:
        frame.spend(self._program.weight(fact))
        try:
            if fact.op == "rel" and fact.data == "=":
                left, right = (self._program.code(side)(frame) for side in fact.args)
                return bool(largest(left - right) > TYPED * max(largest(left), largest(right), 1))
            if fact.op == "property" and (equation := as_equation(fact)):
                return self._breaks(equation, frame)
            holds = self._program.code(fact)(frame) != 0
        except (_NotGivenError, UnsupportedError, ImpreciseError, OverflowError):
            return False
        except UndefinedError as error:
            return error.hint != "size"
        return not (np.any(holds) if fact.data == r"\ne" else always(holds))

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
    return math.isfinite(value) if isinstance(value, float) else bool(np.isfinite(value).all())


def _read(name: Term, value: Value) -> Value:
    try:
        array = np.asarray(value)
        array = array.astype(complex if array.dtype.kind == "c" else float)
    except (TypeError, ValueError, OverflowError) as error:
        raise DeriveError(f"the value of {spell(name)} must be a number, or lists of numbers of one length") from error
    if not array.size or not _is_finite(value if isinstance(value, float) else array):
        raise DeriveError(f"the value of {spell(name)} must hold finite numbers, and at least one")
    return array


def evaluate(term: Term, context: Context, values: Mapping[Term, Value]) -> Value:
    """A number, or an array of two axes or more. Dimensions follow from the arrays."""
    return Evaluator([term], context)(values)[0]


def broken_facts(context: Context, values: Mapping[Term, Value]) -> list[Term]:
    """The facts that those values break. One that needs a name with no value is taken to hold."""
    given = {name.name for name in values}
    facts = [
        part
        for fact in context.facts
        for part in conjuncts(fact)
        if part.op not in FACTS and (part.op != "property" or part.name in PROPERTIES) and given & context.reach(part)
    ]
    return Evaluator(facts, context).broken(values) if facts else []
