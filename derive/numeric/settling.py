"""Moving a point until it meets the facts that drawing alone did not."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product

from derive.core.build import rel, transpose
from derive.core.term import Term
from derive.numeric.backend import (
    FLOATS,
    Backend,
    ImpreciseError,
    UndefinedError,
    Value,
    entries,
    is_array,
    largest,
    whole,
)
from derive.numeric.climbing import shifted
from derive.numeric.conditions import RELATIONS
from derive.numeric.facts import conjuncts
from derive.numeric.frames import Frame
from derive.numeric.judging import FIRST_DIGITS
from derive.numeric.points import OUTCOMES, SIZES, Cell, Point, UnmetError
from derive.numeric.roles import sizes_in

MAX_STEPS = 25
MAX_UNKNOWNS = 120
MAX_SHARE = 0.08  # of the budget, for one point

# A fact, the values of its general indices, and an outcome of the sample space if it is about random names.
Instance = tuple[Term, tuple[tuple[str, int], ...], int | None]
Unknown = tuple[Cell, int]


class Settler:
    """Gauss-Newton steps in floats find the point. More digits come from the last of its Jacobians."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self.program = point.space.program
        self._weight = point.space.weight
        self._spent_before = point.space.budget.share_spent
        self._instances: list[Instance] = []
        self._goals: dict[Instance, list[float | None]] = {}  # what left minus right should be, for each entry
        self._unknowns: list[Unknown] = []
        self._inverse: Value = None

    @property
    def has_solved(self) -> bool:
        return self._inverse is not None

    def settle(self) -> Frame:
        """The point in floats, once it meets the facts."""
        frame = self.point.start(FLOATS)
        self._instances = list(self._instantiate(frame))
        for _ in range(4):
            unmet = [instance for instance in self._instances if not self._holds(instance, frame)]
            if not unmet:
                return frame
            for instance in unmet:
                self._aim(instance, frame)
            self._solve()
            frame = self.point.start(FLOATS)
        raise UnmetError

    def refine(self, backend: Backend) -> Frame:
        """The same point with more digits."""
        moved: dict[Cell, Value] = {}
        frame = self.point.start(backend)
        if self.has_solved:
            moved = {cell: backend.adopt(self.point.cells[cell]) for cell, _ in self._unknowns}
            before, enough = math.inf, backend.epsilon * 1e-9 if backend.digits <= FIRST_DIGITS else 0
            for _ in range(backend.digits // 2):
                frame = self.point.start(backend, moved)
                residual = self._residual(frame)
                size = max(map(abs, residual))
                if size <= enough + frame.run.accuracy or size > before / 2:
                    break
                before, enough = size, enough or backend.epsilon**1.7
                step = self._inverse @ [float(item / size) for item in residual]
                moved = shifted(moved, self._unknowns, [-size * backend.number(item) for item in step.tolist()])
            # What is left of a solution of zero must not pass for a small number with a sign.
            tidy = partial(backend.each, lambda item: item if abs(item) > backend.epsilon else 0)
            frame = self.point.start(backend, {cell: tidy(value) for cell, value in moved.items()})
        if not all(self._holds(instance, frame) for instance in self._instances):
            raise UnmetError
        return frame

    def _instantiate(self, frame: Frame) -> Iterator[Instance]:
        space = self.point.space
        members = self._members(frame) if any(space.facts.all[fact] for fact in space.facts.open) else range(0)
        for whole_fact in space.facts.open:
            general = space.facts.all[whole_fact]
            is_random = not self.program.context.random.isdisjoint(self.program.context.reach(whole_fact))
            chosen = self.point.random.choice(whole_fact.args) if whole_fact.op == "or" else whole_fact
            for fact, values in product(conjuncts(chosen), product(members, repeat=len(general))):
                if fact.data == r"\ne" and len(set(values)) < len(values):
                    continue
                for outcome in range(OUTCOMES) if is_random else (None,):
                    instance = (fact, tuple(zip(general, values, strict=True)), outcome)
                    if not general or self._exists(instance, frame):
                        yield instance

    def _members(self, frame: Frame) -> range:
        """The indices at which facts about every member are enforced: from the first that is used to the last."""
        space = self.point.space
        for term in (
            *self.program.terms[: space.claimed],
            *(fact for fact in space.facts.open if not space.facts.all[fact]),
        ):
            with suppress(UndefinedError, ImpreciseError, OverflowError):
                self.program.code(term)(frame)
        known = {key: value for key, value in frame.layer.values.items() if isinstance(key[0], str)}
        used = [index for _, indices in (*known, *(key for key, _ in self.point.cells)) for index in indices]
        ends = [whole(value) for (name, _), value in known.items() if name in space.roles.dimensions]
        if not used or self.program.ops & {"entry", "row", "column", "sum", "prod"}:
            sizes = [int(size.data) for node in self.program.nodes for size in sizes_in(node) if size.op == "num"]
            used += [
                1,
                space.roles.least_size + SIZES * (len(ends) < len(space.roles.dimensions)),
                *ends,
                *(min(size, 64) for size in sizes),
            ]
        return range(max(min(used) - space.roles.reach, 0), max(used) + 1)

    def _exists(self, instance: Instance, frame: Frame) -> bool:
        try:
            self._sides(instance, frame)
        except UndefinedError as error:
            if error.hint != "size":
                raise
            return False
        return True

    def _sides(self, instance: Instance, frame: Frame) -> list[Value]:
        fact, indices, outcome = instance
        frame.run.spend(self._weight(fact))
        if outcome is not None:
            frame = self.program.outcomes(frame)[outcome][1]
        for index, value in indices:
            frame = frame.bind(index, value)
        return [self.program.code(side)(frame) for side in (fact.args if fact.op == "rel" else (fact,))]

    def _pairs(self, instance: Instance, frame: Frame) -> list[tuple[Value, Value]]:
        left, right = self._sides(instance, frame)
        if not (is_array(left) or is_array(right)):
            return [(left, right)]
        left, right = entries(left), entries(right)
        count = max(len(left), len(right))
        return list(zip(left * (count // len(left)), right * (count // len(right)), strict=True))

    def _holds(self, instance: Instance, frame: Frame) -> bool:
        fact, backend = instance[0], frame.backend
        if fact.op != "rel":
            return all(entries(self._sides(instance, frame)[0]))
        pairs = self._pairs(instance, frame)
        if fact.data == "=":
            scale = max(max(abs(left), abs(right)) for left, right in pairs)
            slack = (1e-10 if backend is FLOATS else backend.epsilon**0.6) * (scale + (instance in self._goals))
            return all(abs(left - right) <= slack + frame.run.accuracy for left, right in pairs)
        test = RELATIONS[fact.data]
        if fact.data == r"\ne":
            return any(test(backend, *pair) for pair in pairs)
        return all(test(backend, *pair) for pair in pairs)

    def _aim(self, instance: Instance, frame: Frame) -> None:
        """Make an unmet fact an equation to solve. An inequality is aimed some way inside its boundary."""
        fact = instance[0]
        if fact.op == "property" and fact.data == "symmetric":
            instance = (rel(fact.args[0], "=", transpose(fact.args[0])), *instance[1:])
        elif fact.op == "property" and "definite" in fact.data:
            raise UnmetError(*fact.args)
        elif fact.op != "rel" or fact.data == r"\ne":
            raise UnmetError
        for other in (*self._instances, instance):
            if other[0].op == "rel" and other[0].data == "=":
                self._goals[other] = [0.0] * len(self._pairs(other, frame))
        if instance[0].data != "=":
            pairs = self._pairs(instance, frame)
            depth = 0.05 + 0.9 * self.point.random.random() ** 2
            goals = self._goals.setdefault(instance, [None] * len(pairs))
            for place, (left, right) in enumerate(pairs):
                if left >= right:
                    goals[place] = -depth * (min(abs(left), abs(right)) or min(left - right, 1) or 1)

    def _residual(self, frame: Frame) -> list[Value]:
        return [
            left - right - goal
            for instance, goals in self._goals.items()
            for (left, right), goal in zip(self._pairs(instance, frame), goals, strict=True)
            if goal is not None
        ]

    def _solve(self) -> None:
        """Moving one name keeps the other values round, and a symmetric matrix clear of a degenerate solution."""
        point = self.point
        point.touched.clear()
        count = len(self._residual(point.start(FLOATS)))
        cells = [cell for cell in point.touched if cell in point.movable]
        names = list(dict.fromkeys(cell[0][0] for cell in cells if not isinstance(cell[1], str)))
        point.random.shuffle(names)
        groups = [[cell for cell in cells if cell[0][0] == name] for name in names[:2] if len(names) > 1]
        for group in (*groups, cells):
            self._unknowns = [(cell, place) for cell in group for place in range(len(entries(point.cells[cell])))]
            # With no more unknowns than equations, a homogeneous system would only ever give zero.
            is_enough = len(self._unknowns) > count or count == 1 or group is cells
            if is_enough and 0 < len(self._unknowns) <= MAX_UNKNOWNS:
                try:
                    with FLOATS.np.errstate(all="raise", under="ignore"):
                        point.cells.update(self._descend({cell: point.cells[cell] for cell in group}))
                except (UnmetError, UndefinedError, ArithmeticError, FLOATS.np.linalg.LinAlgError):
                    continue
                return
        raise UnmetError

    def _descend(self, cells: dict[Cell, Value]) -> dict[Cell, Value]:
        np, budget = FLOATS.np, self.point.space.budget

        def residual_at(trial: dict[Cell, Value]) -> Value:
            return np.array(self._residual(self.point.start(FLOATS, trial)), dtype=float)

        intervals = [self.point.movable[cell] for cell, _ in self._unknowns]
        lows, highs = np.array([own.low for own in intervals]), np.array([own.high for own in intervals])
        residual, is_stale = residual_at(cells), True
        enough = (1e-11 if self.program.order else 1e-13) * max(1, min(largest(residual[None]), 100))
        for _ in range(MAX_STEPS):
            if budget.share_spent > self._spent_before + MAX_SHARE:
                break
            values = np.array([item for value in cells.values() for item in entries(value)], dtype=float)
            if is_stale:
                widths = 1e-6 * (abs(values) + 1e-2)
                moves = zip(self._unknowns, widths.tolist(), strict=True)
                jacobian = np.array(
                    [residual_at(shifted(cells, [place], [width])) - residual for place, width in moves]
                )
                if (~jacobian.any(axis=0) & (abs(residual) > enough)).any():
                    break  # some equation has none of these unknowns
                # A value near its bound takes a short step, which keeps probabilities positive as they are scaled.
                room = np.minimum(np.minimum(values - lows, highs - values), abs(values) + 1) ** 0.5
                self._inverse = room[:, None] * np.linalg.pinv(jacobian.T / widths * room, rcond=1e-5)
            step = -self._inverse @ residual
            for share in (1, 0.5, 0.2, 0.05, 0.005):
                target = values + share * step
                if (((lows < target) & (target < highs)) | (step == 0)).all():
                    trial = shifted(cells, self._unknowns, (share * step).tolist())
                    after = residual_at(trial)
                    if after @ after < residual @ residual * (1 - share / 10) or abs(after).max() <= enough:
                        break
            else:
                raise UnmetError
            cells, residual, is_stale = trial, after, after @ after > 1e-8 * (residual @ residual)
            if abs(residual).max() <= enough:
                return {cell: FLOATS.each(_snapped, value) for cell, value in cells.items()}
        raise UnmetError


def _snapped(value: float) -> float:
    """A solution that is a round number but for rounding."""
    return round(value, 4) + 0.0 if abs(value - round(value, 4)) < 1e-12 else value
