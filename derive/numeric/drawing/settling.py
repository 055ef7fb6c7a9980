"""Moving a point until it meets the facts that construction and drawing did not. This is the last resort."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from derive.core.term import ONE, Term
from derive.numeric.arithmetic.conditions import RELATIONS, every
from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import (
    ImpreciseError,
    UndefinedError,
    Value,
    VaryingError,
    as_column,
    is_array,
    joined,
    largest,
    lenient,
    peak,
    whole,
)
from derive.numeric.drawing.coordinates import Coordinates
from derive.numeric.drawing.points import SIZES, Point, UnbuiltError, UnmetError
from derive.numeric.evaluation.compiler import Compiler
from derive.numeric.evaluation.frames import Frame, OutOfStepsError
from derive.numeric.facts.relevance import as_equation, general_indices, simplest
from derive.numeric.probability.outcomes import Outcomes, SampleSpace
from derive.numeric.probability.supports import slot_names
from derive.numeric.probability.tables import factorisation
from derive.numeric.roles import sizes_in

MAX_STEPS = 20
NEWTON_STEPS = 400  # the cost of one, beside that of its residuals
MAX_UNKNOWNS = 160
MAX_SHARE = 0.08  # of the budget, for one point
MIN_STEPS = 5000
MAX_INSTANCES = 600
PARTIAL = frozenset({"log", "pow", "arcsin", "arccos", "cases"})


class Instance(NamedTuple):
    """A fact, with values for its free indices, and places in their supports for the names in its slots."""

    fact: Term
    indices: tuple[tuple[str, int], ...] = ()
    places: tuple[tuple[Term, int], ...] = ()
    is_random: bool = False  # it must hold in every outcome


class Settler:
    """Gauss-Newton steps in floats find the point. More digits come from the last of its Jacobians."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self.program = point.space.program
        self.instances: list[Instance] = []
        self._goals: dict[Instance, Value] = {}  # what left minus right should be at each entry, or NaN for anything
        self._unknowns: Coordinates | None = None
        self._inverse: Value = None

    @property
    def has_solved(self) -> bool:
        return self._unknowns is not None

    @property
    def has_solved_equations(self) -> bool:
        return self.has_solved and any(instance.fact.data == "=" for instance in self._goals)

    def settle(self) -> Frame:
        """The point in floats, once it meets the facts."""
        frame, space = self.point.start(FLOATS), self.point.space
        budget = space.budget
        if self.program.constructed:
            self._work_out_constructed(frame)
        if not self.point.space.facts.open:
            return frame
        self.instances = list(self._instantiate(frame, {fact: space.facts.all[fact] for fact in space.facts.open}))
        ceiling = budget.spent + max(MAX_SHARE * budget.total, MIN_STEPS)
        for _ in range(4):
            unmet = [instance for instance in self.instances if not self._holds(instance, frame)]
            if not unmet:
                return frame
            for instance in unmet:
                self._aim(instance, frame)
            try:
                with budget.at_most(ceiling - budget.spent):
                    self._solve()
            except OutOfStepsError:
                break
            frame = self.point.start(FLOATS)
            self._work_out_constructed(frame)
        raise UnmetError

    def _work_out_constructed(self, frame: Frame) -> None:
        """`y = log x` says that x > 0, even to a claim that has no y."""
        for own in self.program.definitions:
            if own.name in self.program.constructed and not own.patterns and not own.parameters:
                if any(node.op in PARTIAL for node in own.body.walk()):
                    try:
                        self.program.code(own.target)(frame)
                    except UndefinedError as error:
                        raise UnbuiltError(str(error), *error.blamed, hint=error.hint) from error

    def confirm(self) -> None:
        """A construction divides by a length or a variance, which a round point may leave as nothing but rounding."""
        space = self.point.space
        facts = {fact: general_indices(fact, space.roles.dimensions) for fact in space.built}
        if facts:
            frame = self.point.start(FLOATS)
            with (
                suppress(OutOfStepsError, ImpreciseError, OverflowError),
                space.budget.at_most(MAX_SHARE * space.budget.total),
            ):
                if not all(self._holds(instance, frame, 1e-6) for instance in self._instantiate(frame, facts)):
                    raise UnmetError

    def refine(self, backend: Backend) -> Frame:
        """The same point with more digits."""
        frame = self.point.start(backend)
        if self._unknowns and self.has_solved_equations:
            unknowns, before = self._unknowns, math.inf
            values = backend.adopt(unknowns.here())
            enough = backend.epsilon * 1e-9 if backend.digits <= 100 else backend.epsilon**1.2
            for _ in range(backend.digits // 2):
                frame = self.point.start(backend, unknowns.values(values))
                residual = self._residual(frame)[:, 0]
                size = max(abs(residual))
                if size <= enough + frame.run.accuracy or size > before / 2:
                    break
                before = size
                values = values - backend.each(backend.number, self._inverse @ (residual / size).astype(float)) * size
            if not self._is_inside(unknowns, values.astype(float)):
                raise UnmetError
            # What is left of a solution of zero must not pass for a small number with a sign.
            frame = self.point.start(backend, unknowns.values(np.where(abs(values) > backend.epsilon, values, 0)))
        if not all(self._holds(instance, frame) for instance in self.instances):
            raise UnmetError
        return frame

    def excess(self, frame: Frame) -> Value:
        """How far each lane is from meeting the facts: 0 if it does."""
        total: Value = 0
        for instance in self.instances:
            is_met = self._holds(instance, frame)
            if is_met is not True:
                left, right = self._pairs(instance, frame)
                distance = largest(np.maximum((left - right).real, 0) / (abs(left) + abs(right) + 1e-300))
                total = total + np.where(is_met, 0, distance + 1e-9)
        return total

    def _instantiate(self, frame: Frame, facts: dict[Term, list[str]]) -> Iterator[Instance]:
        space, context = self.point.space, self.program.context
        members = self._members(frame) if any(facts.values()) else range(0)
        for whole_fact, general in facts.items():
            if len(members) ** len(general) > MAX_INSTANCES:
                raise OutOfStepsError
            chosen = self.point.random.choice(whole_fact.args) if whole_fact.op == "or" else whole_fact
            is_random = bool(context.random) and self._is_random(chosen)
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

    def _is_random(self, term: Term) -> bool:
        context = self.program.context
        if term.op in ("sym", "call", "entrywise"):
            return not context.random.isdisjoint(context.reach(term))
        return any(map(self._is_random, term.args[term.op == "expect" :]))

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
            key: value for key, value in frame.layer.values.items() if isinstance(key[0], str) and key[0] in self._names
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

    @property
    def _names(self) -> set[str]:
        return self.program.part(_sym_names)

    def _exists(self, instance: Instance, frame: Frame) -> bool:
        try:
            self._pairs(instance, frame)
        except UndefinedError as error:
            if error.hint != "size":
                raise
            return False
        return True

    def _pairs(self, instance: Instance, frame: Frame) -> tuple[Value, Value]:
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

        def sides(own: Frame) -> tuple[Value, Value]:
            own.spend(self.program.weight(fact))
            pair = left(own), right(own)
            if not (is_array(pair[0]) or is_array(pair[1]) or instance.is_random):
                return pair
            first, second = np.broadcast_arrays(*map(own.backend.matrix, pair))
            return as_column(first), as_column(second)

        if instance.is_random:
            both = Outcomes(self.program.part(SampleSpace), frame).rows(lambda own: joined(sides(own), -1))
            pair = both[..., :1], both[..., 1:]
        else:
            pair = sides(frame)
        root.layer.values[instance, "sides"] = pair
        return pair

    def _holds(self, instance: Instance, frame: Frame, slack: Value = 0) -> Value:
        fact, backend = instance.fact, frame.backend
        left, right = self._pairs(instance, frame)
        slack += 10.0 ** min(3 * self.program.order - 10, -4) if backend is FLOATS else backend.epsilon**0.6
        if fact.op != "rel":
            return every(right != 0)
        if fact.data == "=":
            scale = backend.maximum(largest(left), largest(right)) + (instance in self._goals or not fact.args[1].free)
            return largest(left - right) <= scale * slack + frame.run.accuracy
        if fact.data == r"\ne" and not instance.is_random:
            return every(RELATIONS["="](backend, left, right)) ^ True
        if fact.data == r"\le" and self.program.order:  # a derivative is known only so well
            right = right + abs(right) * slack / 1000
        return every(RELATIONS[fact.data](backend, left, right))

    def _aim(self, instance: Instance, frame: Frame) -> None:
        """Make an unmet fact an equation to solve. An inequality is aimed some way inside its boundary."""
        fact = instance.fact
        if fact.op == "property" and (equation := as_equation(fact)):
            instance = instance._replace(fact=equation)
        elif fact.op == "property" and "definite" in fact.name:
            raise UnmetError(*fact.args)
        elif fact.op != "rel" or fact.data == r"\ne":
            raise UnmetError
        for other in (*self.instances, instance):
            if other.fact.op == "rel" and other.fact.data == "=":
                self._goals[other] = np.zeros(np.size(self._pairs(other, frame)[0]))
        if instance.fact.data != "=":
            left, right = (np.ravel(side).real.astype(float) for side in self._pairs(instance, frame))
            depth = 1e-3 if self.point.style.on_edge else 0.05 + 0.9 * self.point.random.random() ** 2
            room = np.minimum(abs(left), abs(right))
            room = np.where(room > 0, room, np.where(left > right, np.minimum(left - right, 1), 1))
            self._goals[instance] = np.where(left >= right, -depth * room, self._goals.get(instance, math.nan))

    def _residual(self, frame: Frame) -> Value:
        columns = []
        for instance, goals in self._goals.items():
            left, right = self._pairs(instance, frame)
            is_aimed = goals == goals
            column = (frame.backend.matrix(left - right) - np.where(is_aimed, goals, 0)[:, None])[..., is_aimed, :]
            if self.program.is_complex:
                parts = (
                    frame.backend.each(lambda item, part=part: getattr(item, part), column) for part in ("real", "imag")
                )
                column = joined(list(parts), -2)
            columns.append(frame.backend.real(column))
        return joined(columns, -2)

    def _solve(self) -> None:
        """Moving one name keeps the other values round, and a symmetric matrix clear of a degenerate solution."""
        point = self.point
        point.touched.clear()
        count = len(self._residual(point.start(FLOATS)))
        cells = [cell for cell in point.touched if cell in point.rooms and not point.rooms[cell].is_whole]
        names = list(dict.fromkeys(cell[0][0] for cell in cells if not isinstance(cell[1], str)))
        point.random.shuffle(names)
        groups = [[cell for cell in cells if cell[0][0] == name] for name in names[:2] if len(names) > 1]
        for group in (*groups, cells):
            unknowns = Coordinates(point, group)
            # With no more unknowns than equations, a homogeneous system would only ever give zero.
            is_enough = unknowns.size > count or count == 1 or group is cells
            if is_enough and 0 < unknowns.size <= MAX_UNKNOWNS:
                with suppress(UnmetError, UndefinedError, ImpreciseError, ArithmeticError, np.linalg.LinAlgError):
                    point.cells.update(unknowns.values(self._descend(unknowns)))
                    self._unknowns = unknowns
                    return
        raise UnmetError

    def _residuals(self, unknowns: Coordinates, rows: Value) -> Value:
        try:
            return unknowns.table(self._residual, rows)
        except VaryingError:
            with lenient():
                return np.array([self._residual(self.point.start(FLOATS, unknowns.values(row)))[:, 0] for row in rows])

    def _is_inside(self, unknowns: Coordinates, values: Value) -> bool:
        """A solution may turn out to lie on a bound that it must not reach."""
        for cell, span in zip(unknowns.cells, unknowns.spans, strict=True):
            stated = self.point.rooms[cell].stated
            ends = [end for end in (stated.low, stated.high) if end not in stated.edges]
            if any((abs(values[span] - end) < 1e-11).any() for end in ends):
                return False
        return True

    def _descend(self, unknowns: Coordinates) -> Value:
        rooms = [self.point.rooms[cell].kept for cell in unknowns.cells]
        lows, highs = unknowns.spread([own.low for own in rooms]), unknowns.spread([own.high for own in rooms])
        values, size, enough, slow = unknowns.here(), unknowns.size, 0.0, 0
        stencil, shares = (
            np.concatenate((np.zeros((1, size)), np.eye(size), -np.eye(size))),
            np.array([1, 0.5, 0.2, 0.05, 0.005]),
        )
        for _ in range(MAX_STEPS):
            self.point.space.budget.charge(NEWTON_STEPS + size * size // 16)
            room = np.minimum(np.minimum(values - lows, highs - values), abs(values) + 1)
            widths = np.minimum(1e-5 * (abs(values) + 1e-2), room / 2 + 1e-12)
            table = self._residuals(unknowns, values + stencil * widths)
            residual, jacobian = table[0], np.nan_to_num((table[1 : size + 1] - table[size + 1 :]).T / (2 * widths))
            enough = enough or (1e-11 if self.program.order else 1e-13) * max(1, min(peak(residual), 100))
            if not np.isfinite(residual).all() or (~jacobian.any(axis=1) & (abs(residual) > enough)).any():
                break  # some equation has none of these unknowns
            # A value near its bound takes a short step, which keeps probabilities positive as they are scaled.
            self._inverse = room[:, None] ** 0.5 * np.linalg.pinv(jacobian * room**0.5, rcond=1e-6)
            step = -self._inverse @ residual
            trials = values + shares[:, None] * step
            after = self._residuals(unknowns, trials)
            squares, before = (after * after).sum(axis=1), residual @ residual
            is_inside = (((lows < trials) & (trials < highs)) | (step == 0)).all(axis=1)
            is_done = abs(after).max(axis=1) <= enough
            is_better = is_inside & ((squares < before * (1 - shares / 10)) | is_done)
            best = int(is_better.argmax())
            slow += squares[best] > before / 2
            if not is_better[best] or slow > 6:
                break
            values = trials[best]
            if is_done[best]:
                # A solution may be a round number but for rounding.
                values = np.where(abs(values - values.round(4)) < 1e-12, values.round(4) + 0.0, values)
                if self._is_inside(unknowns, values):
                    return values
                break
        raise UnmetError


def _sym_names(program: Compiler) -> set[str]:
    return {node.name for node in program.nodes if node.op == "sym"}
