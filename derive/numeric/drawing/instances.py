"""Whether a point meets a fact: for every member, every value in a slot, and every outcome."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from derive.core.term import ONE, Term
from derive.numeric.arithmetic.conditions import RELATIONS, every
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import (
    ImpreciseError,
    UndefinedError,
    Value,
    alike,
    as_column,
    is_array,
    joined,
    largest,
    whole,
)
from derive.numeric.drawing.points import SIZES, Point
from derive.numeric.evaluation.frames import Frame, OutOfStepsError
from derive.numeric.facts.relevance import simplest
from derive.numeric.probability.outcomes import Outcomes, SampleSpace
from derive.numeric.probability.supports import slot_names
from derive.numeric.probability.tables import factorisation
from derive.numeric.roles import sizes_in

MAX_INSTANCES = 600


class Instance(NamedTuple):
    """A fact, with values for its free indices, and places in their supports for the names in its slots."""

    fact: Term
    indices: tuple[tuple[str, int], ...] = ()
    places: tuple[tuple[Term, int], ...] = ()
    is_random: bool = False  # it must hold in every outcome


class Checker:
    def __init__(self, point: Point) -> None:
        self.point = point
        self.program = point.space.program

    def instances(self, frame: Frame, facts: dict[Term, list[str]]) -> Iterator[Instance]:
        space, context = self.point.space, self.program.context
        members = self._members(frame) if any(facts.values()) else range(0)
        for whole_fact, general in facts.items():
            if len(members) ** len(general) > MAX_INSTANCES:
                raise OutOfStepsError
            chosen = self.point.random.choice(whole_fact.args) if whole_fact.op == "or" else whole_fact
            is_random = context.varies(chosen)
            names = slot_names(chosen) if space.supports and not factorisation(chosen) else []
            names = [name for name in names if name.name not in general and name.name not in context.definitions]
            supports = [range(len(self._support(name, frame))) for name in names]
            for fact, values, places in product(
                simplest(chosen), product(members, repeat=len(general)), product(*supports)
            ):
                if fact.data == r"\ne" and len(set(values)) < len(values):
                    continue
                instance = Instance(
                    fact, tuple(zip(general, values, strict=True)), tuple(zip(names, places, strict=True)), is_random
                )
                if not general or self._exists(instance, frame):
                    yield instance

    def _support(self, name: Term, frame: Frame) -> list[Value]:
        assert self.point.space.supports
        return self.point.space.supports.of(name.name, self.program.size(name)(frame), frame)

    def _members(self, frame: Frame) -> range:
        """The indices at which facts about every member are enforced: from the first that is used to the last."""
        space = self.point.space
        for term in (
            *self.program.terms[: space.claimed],
            *(fact for fact in space.facts.open if not space.facts.all[fact]),
        ):
            with suppress(UndefinedError, ImpreciseError, OverflowError):
                self.program.code(term)(frame)
        known = {
            key: value
            for key, value in frame.layer.values.items()
            if isinstance(key[0], str) and isinstance(key[1], tuple)
        }
        used = [
            index
            for name, indices in (*known, *(key for key, _ in self.point.cells))
            if "#" in name
            for index in indices
        ]
        ends = [
            whole(value) for (name, _), value in known.items() if name in space.roles.dimensions and not is_array(value)
        ]
        if not used or self.program.ops & {"entry", "row", "column", "sum", "prod"}:
            sizes = [int(size.value) for node in self.program.nodes for size in sizes_in(node) if size.op == "num"]
            spare = SIZES * (len(ends) < len(space.roles.dimensions))
            used += [1, space.roles.least_size + spare, *ends, *(min(size, MAX_INSTANCES) for size in sizes)]
        return range(max(min(used) - space.roles.reach, 0), max(used) + 1)

    def _exists(self, instance: Instance, frame: Frame) -> bool:
        try:
            self.sides(instance, frame)
        except UndefinedError as error:
            if error.hint != "size":
                raise
            return False
        return True

    def sides(self, instance: Instance, frame: Frame) -> tuple[Value, Value]:
        """Both sides, as scalars or as columns of one length. A condition that is no relation is set beside 1."""
        if (known := frame.layer.values.get((instance, "sides"))) is not None:
            return known  # type: ignore[no-any-return]
        fact, root = instance.fact, frame
        for index, value in instance.indices:
            frame = frame.bind(index, value)
        if instance.places:
            changes = {(name.name, ()): self._support(name, root)[place] for name, place in instance.places}
            frame = frame.move(changes, self.program.above(*(name.name for name, _ in instance.places)))  # type: ignore[arg-type]
        left, right = map(self.program.code, fact.args if fact.op == "rel" else (ONE, fact))

        def both(own: Frame) -> tuple[Value, Value]:
            own.spend(self.program.weight(fact))
            pair = left(own), right(own)
            if not (is_array(pair[0]) or is_array(pair[1]) or instance.is_random):
                return pair
            first, second = alike(*map(own.backend.matrix, pair))
            return as_column(first), as_column(second)

        if instance.is_random:
            rows = Outcomes(self.program.part(SampleSpace), frame).rows(lambda own: joined(both(own), -1))
            pair = rows[..., :1], rows[..., 1:]
        else:
            pair = both(frame)
        root.layer.values[instance, "sides"] = pair
        return pair

    def holds(self, instance: Instance, frame: Frame, slack: Value = 0, is_solved: bool = False) -> Value:
        fact, backend = instance.fact, frame.backend
        left, right = self.sides(instance, frame)
        slack += 10.0 ** min(3 * self.program.order - 10, -4) if backend is FLOATS else backend.epsilon**0.6
        if fact.op != "rel":
            return every(right != 0)
        if fact.data == "=":
            scale = backend.maximum(largest(left), largest(right)) + (is_solved or not fact.args[1].free)
            return largest(left - right) <= scale * slack + backend.minimum(frame.run.accuracy, scale * 1e-4)
        if fact.data == r"\ne" and not instance.is_random:
            return every(RELATIONS["="](backend, left, right)) ^ True
        if fact.data == r"\le" and self.program.order:  # a derivative is known only so well
            right = right + abs(right) * slack / 1000
        return every(RELATIONS[fact.data](backend, left, right))
