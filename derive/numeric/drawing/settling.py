"""Moving a point until it meets the facts that construction and drawing did not. This is the last resort."""

import math
from collections import Counter, defaultdict
from contextlib import suppress

import numpy as np

from derive.core.term import Term
from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import (
    ImpreciseError,
    UndefinedError,
    Value,
    VaryingError,
    joined,
    largest,
    lenient,
    peak,
)
from derive.numeric.drawing.coordinates import Coordinates
from derive.numeric.drawing.instances import Checker, Instance
from derive.numeric.drawing.points import Point
from derive.numeric.drawing.space import UnbuiltError, UnmetError
from derive.numeric.evaluation.compiler import HIDDEN
from derive.numeric.evaluation.frames import Frame, OutOfStepsError
from derive.numeric.facts.relevance import as_equation, general_indices

MAX_STEPS = 20
NEWTON_STEPS = 400  # the cost of one, beside that of its residuals
MAX_UNKNOWNS = 160
MAX_SHARE = 0.08  # of the budget, for one point
MIN_STEPS = 5000
PARTIAL = frozenset({"log", "pow", "arcsin", "arccos", "cases"})


class Settler:
    """Gauss-Newton steps in floats find the point. More digits come from the last of its Jacobians."""

    def __init__(self, point: Point) -> None:
        self.point = point
        self.program = point.space.program
        self._checker = Checker(point)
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
        self.instances = list(
            self._checker.instances(frame, {fact: space.facts.all[fact] for fact in space.facts.open})
        )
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
        space, levels = self.point.space, defaultdict(list)
        for (key, level), value in self.point.cells.items():
            if isinstance(level, int) and key[0].startswith(HIDDEN):
                levels[key].append(value)
        if any(own[1:] and np.ptp(own, axis=0).max() <= 1e-6 * np.abs(own).max() for own in levels.values()):
            raise UnmetError
        facts = {fact: general_indices(fact, space.roles.dimensions) for fact in space.built}
        if facts:
            frame = self.point.start(FLOATS)
            with (
                suppress(OutOfStepsError, ImpreciseError, OverflowError),
                space.budget.at_most(MAX_SHARE * space.budget.total),
            ):
                if not all(
                    self._checker.holds(instance, frame, 1e-6) for instance in self._checker.instances(frame, facts)
                ):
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
                left, right = self._checker.sides(instance, frame)
                distance = largest(np.maximum((left - right).real, 0) / (abs(left) + abs(right) + 1e-300))
                total = total + np.where(is_met, 0, distance + 1e-9)
        return total

    def _holds(self, instance: Instance, frame: Frame) -> Value:
        return self._checker.holds(instance, frame, is_solved=instance in self._goals)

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
                self._goals[other] = np.zeros(np.size(self._checker.sides(other, frame)[0]))
        if instance.fact.data != "=":
            left, right = (np.ravel(side).real.astype(float) for side in self._checker.sides(instance, frame))
            depth = 1e-3 if self.point.style.on_edge else 0.05 + 0.9 * self.point.random.random() ** 2
            room = np.minimum(abs(left), abs(right))
            room = np.where(room > 0, room, np.where(left > right, np.minimum(left - right, 1), 1))
            self._goals[instance] = np.where(left >= right, -depth * room, self._goals.get(instance, math.nan))

    def _residual(self, frame: Frame) -> Value:
        columns = []
        for instance, goals in self._goals.items():
            left, right = self._checker.sides(instance, frame)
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
        if (
            point.turn % 4 < 3 and self.program.has_arrays
        ):  # an equation is likely to be linear in a name that stands once
            uses = Counter(own.name for fact in {goal.fact for goal in self._goals} for own in _leaves(fact))
            names.sort(key=lambda name: uses[name] != 1)
        groups = [[cell for cell in cells if cell[0][0] == name] for name in names[:2] if len(names) > 1]
        for group in (*groups, cells):
            unknowns = Coordinates(point, group)
            # With no more unknowns than equations, a homogeneous system only ever gives zero.
            is_spare = unknowns.size > count or count == 1 or group is cells
            if (is_spare or unknowns.size == count) and 0 < unknowns.size <= MAX_UNKNOWNS:
                with suppress(UnmetError, UndefinedError, ImpreciseError, ArithmeticError, np.linalg.LinAlgError):
                    solution = self._descend(unknowns)
                    if not is_spare and peak(solution) < 1e-6:
                        continue
                    point.cells.update(unknowns.values(solution))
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


def _leaves(term: Term) -> list[Term]:
    """Its names, once for each node that they stand in."""
    return [own for node in term.walk() for own in node.args if own.op == "sym"]
