"""Hundreds of points of one size in a single pass of floats, to find the few that are worth a careful look."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import cycle, islice

import numpy as np

from derive.core.term import Term
from derive.numeric.analysis.evolution import generations, uniforms
from derive.numeric.arithmetic.values import Value, as_column, is_array, joined, largest, lenient
from derive.numeric.drawing.coordinates import Coordinates
from derive.numeric.drawing.points import Point
from derive.numeric.drawing.settling import Settler
from derive.numeric.drawing.styles import Style, drawn, fit
from derive.numeric.evaluation.compiler import is_branching
from derive.numeric.evaluation.frames import Frame

PASS_STEPS = 500
MEMBERS = 48  # of a population that evolves
GENERATIONS = 40
PATIENCE = 7  # generations in which a search must make headway
MAX_BRANCH_SEARCHES = 3
REACH = 16  # of a coordinate that evolves: e to this power

# From a frame: the gap between the sides, and the size of the terms that make it up. Either may be an array.
Measure = Callable[[Frame], tuple[Value, Value]]


def _has_rows(value: Value, count: int) -> bool:
    return is_array(value) and value.ndim > 2 and value.shape[-3] == count


def _by_row(value: Value, count: int) -> Value:
    """All the numbers of each row of a crowd; or one row, of those that they share."""
    return np.moveaxis(value, -3, 0).reshape(count, -1) if _has_rows(value, count) else np.reshape(value, (1, -1))


class Crowd:
    """Keeps the sizes, indices and functions of one point, and moves its numbers.

    A row's slack is how far the relation is from failing, as a share of its terms. Below `-noise` it seems to fail.
    """

    def __init__(self, settler: Settler, measure: Measure, relation: str, noise: float) -> None:
        self.point = point = settler.point
        self._settler, self._measure, self._relation, self._noise = settler, measure, relation, noise
        has_laws = "law" in point.space.program.ops  # whose outcomes a whole number may count
        cells = [cell for cell, room in point.rooms.items() if not (has_laws and room.is_whole)] or list(point.rooms)
        self.coordinates = own = Coordinates(point, cells)
        rooms = [point.rooms[cell] for cell in cells]
        self._ends = {
            kind: [
                own.spread([getattr(getattr(room, kind), end) for room in rooms]).astype(float)
                for end in ("low", "high")
            ]
            for kind in ("stated", "kept")
        }
        self._is_closed = [
            own.spread([getattr(room.stated, end) in room.stated.edges for room in rooms]) for end in ("low", "high")
        ]
        self._is_whole = own.spread([room.is_whole for room in rooms])
        self._here = own.here()
        self._margins: dict[Term, tuple[Value, Value]] = {}
        self.least_slack = math.inf

    def _drawn(self, plan: Sequence[Style], count: int) -> Value:
        """`count` rows for each style, and as many again in which each name has a style of its own."""
        point, own = self.point, self.coordinates
        # Styles may share their random numbers, which costs far less than drawing them afresh.
        pool = cycle(uniforms(point.random, 23, count, own.size))
        parts = [self._arranged(drawn(style, pool.__next__, point.space.constants), style) for style in plan]
        rows = np.concatenate(parts)
        is_round, is_moderate, on_edge = (
            np.repeat([getattr(style, flag) for style in plan], count)[:, None]
            for flag in ("is_round", "is_moderate", "on_edge")
        )

        def uniform() -> Value:
            return uniforms(point.random, *rows.shape)

        # Most rows keep to where the claim is known to be defined.
        is_kept = (np.arange(len(rows)) % 3 > 0)[:, None]
        low, high = (
            np.where(is_kept, kept, stated)
            for stated, kept in zip(self._ends["stated"], self._ends["kept"], strict=True)
        )
        (least, most), (has_low, has_high) = self._ends["stated"], self._is_closed
        is_on_edge = (rows == least) & has_low | (rows == most) & has_high
        rows = np.where(is_on_edge, rows, fit(rows, low, high, is_round, is_moderate, uniform))
        chance = uniform() * 2
        for place, (is_closed, end) in enumerate(zip(self._is_closed, self._ends["stated"], strict=True)):
            rows = np.where(on_edge & is_closed & (chance // 0.5 == place), end, rows)
        mixed = np.concatenate([rows[uniforms(point.random, len(rows)).argsort(), span] for span in own.spans], axis=1)
        return self._rounded(np.concatenate((rows, mixed)) if len(own.spans) > 1 else rows)

    def _arranged(self, rows: Value, style: Style) -> Value:
        own = self.coordinates
        first: dict[tuple[int, ...], Value] = {}
        for place, (shape, span) in enumerate(zip(own.shapes, own.spans, strict=True) if style.pattern else ()):
            if style.pattern in ("equal", "parallel"):
                factors = (
                    np.resize(np.roll((1, 2, -1, -2), place), (len(rows), 1)) if style.pattern == "parallel" else 1
                )
                like: Value = first.setdefault(shape, rows[:, span].copy())
                rows[:, span] = like * factors
            elif shape and style.pattern == "spike":
                rows[:, span] *= (
                    np.resize(np.eye(shape[0] * shape[1]), (len(rows), shape[0] * shape[1]))
                    + 1e-9 * (np.arange(len(rows)) % 2)[:, None]
                )
            elif shape:
                matrices = rows[:, span].reshape(-1, *shape)
                rows[:, span] = (matrices[..., :1] @ matrices[:, -1:]).reshape(len(rows), -1)
        return rows

    def _rounded(self, rows: Value) -> Value:
        """Whole where they must be, and off the bounds that they must not reach."""
        (low, high), (has_low, has_high) = self._ends["stated"], self._is_closed
        rows = np.where((rows <= low) & ~has_low | (rows >= high) & ~has_high, self._here, rows)
        if not self._is_whole.any():
            return rows
        low, high = (
            np.where(has_low, np.ceil(low), np.floor(low) + 1),
            np.where(has_high, np.floor(high), np.ceil(high) - 1),
        )
        return np.where(self._is_whole, np.clip(np.rint(rows), np.maximum(low, -1e15), np.minimum(high, 1e15)), rows)

    def _read(self, rows: Value) -> Value:
        """For each row, how far it is from meeting the facts, and its slack: both infinite if it has no value."""

        def both(frame: Frame) -> Value:
            switches: dict[Term, list[Value]] = {}
            errors: list[Value] = []
            frame.run.switches, frame.run.errors = switches, errors
            gap, size = self._measure(frame)
            frame.run.switches = frame.run.errors = None
            # Each row has its own, or that of the wildest would hide the gaps of all the others.
            accuracy = reduce(np.fmax, (_by_row(abs(error), len(rows)).max(axis=1) for error in errors), np.zeros(1))
            self._note(switches, len(rows))
            # Rows that overflow would seem to fail worst of all, and take the place of those that do.
            share = np.where(gap == -math.inf, -1, gap / (size + 1e4 * accuracy[:, None, None] + 1e-300))
            slack = -as_column(share).max(axis=-2, keepdims=True)
            return joined([as_column(np.atleast_2d(self._settler.excess(frame))), slack], -2)

        self.point.space.budget.charge(PASS_STEPS + rows.size // 16)
        table = self.coordinates.table(both, rows).copy()
        table[np.isnan(table).any(axis=1)] = math.inf
        self.least_slack = min(self.least_slack, table[table[:, 0] == 0, 1].min(initial=math.inf))
        return table

    def _note(self, switches: dict[Term, list[Value]], count: int) -> None:
        """For each branching term, the least and the greatest value in each lane of what decides its branch."""
        self._margins = {}
        for term, values in switches.items():
            laned = [value.real for value in values if _has_rows(value, count)]
            if laned and is_branching(term) and term.op not in ("floor", "ceil"):
                table = np.concatenate([_by_row(value, count) for value in laned], axis=1)
                self._margins[term] = table.min(axis=1), table.max(axis=1)

    def _suspects(self, rows: Value, table: Value) -> Iterator[Point]:
        """The plainest of the rows that seem to fail, since rounding misleads least there; and then the worst."""
        is_allowed, slack = table[:, 0] == 0, table[:, 1]
        wildness = abs(np.log10(np.where(rows == 0, 1, abs(rows)))).max(axis=1) + 0.3 * (rows != np.rint(rows)).mean(
            axis=1
        )
        failing = np.flatnonzero(is_allowed & (slack < -self._noise))
        failing = failing[wildness[failing].argsort(kind="stable")]
        # A round number may sit on a kink, where a derivative that floats find is not there.
        generic = failing[(rows[failing] * 20 % 1 != 0).all(axis=1)]
        chosen = [*failing[:1], *generic[:2], *failing[len(failing) // 2 :][:1], *failing[-1:][: not len(generic)]]
        if self._relation == "<":
            ties = np.flatnonzero(is_allowed & (abs(slack) <= 1e-14) & (wildness < 3.5))
            chosen += [*ties[wildness[ties].argsort(kind="stable")][:2]]
        for place in dict.fromkeys(chosen):
            point = self.point.changed(self.coordinates.values(rows[place]))
            point.style = replace(point.style, is_moderate=False, is_round=bool((rows[place] * 4 % 1 == 0).all()))
            yield point

    def suspects(self, plan: Sequence[Style], count: int, may_evolve: bool) -> Iterator[Point]:
        with lenient():
            rows = self._drawn(plan, count)
            table = self._read(rows)
            margins, found = self._margins, list(self._suspects(rows, table))
        yield from found
        if not may_evolve:
            return
        is_allowed = table[:, 0] == 0
        if self._relation != "=":
            yield from self._evolved(rows, table, lambda read: read[:, 1], is_slack=True)
        lopsided = [
            (term, side)
            for term, (low, high) in margins.items()
            for side, ends in ((0, low), (1, -high))
            if is_allowed.any() and not (ends[is_allowed] < 0).any()
        ]
        for term, side in lopsided[:MAX_BRANCH_SEARCHES]:

            def height(read: Value, term: Term = term, side: int = side) -> Value:
                return (
                    self._margins[term][side] * (1 - 2 * side) if term in self._margins else read[:, 1] * 0 + math.inf
                )

            self._margins = margins
            yield from self._evolved(rows, table, height)

    def _evolved(
        self, rows: Value, table: Value, height: Callable[[Value], Value], is_slack: bool = False
    ) -> list[Point]:
        """Move the best of the rows downhill, until some are below zero or they stop gaining."""
        low, high = self._ends["stated"]
        has_low, has_high = low > -math.inf, high < math.inf

        def unfolded(own: Value) -> Value:
            free = np.where(
                has_low & has_high,
                np.log((own - low) / (high - own)),
                np.where(has_low, np.log(own - low), np.where(has_high, -np.log(high - own), np.arcsinh(own))),
            )
            return np.clip(np.nan_to_num(free), -REACH, REACH)

        def folded(free: Value) -> Value:
            grown = np.exp(np.clip(free, -REACH, REACH))
            own = np.where(
                has_low & has_high,
                low + (high - low) * grown / (1 + grown),
                np.where(has_low, low + grown, np.where(has_high, high - 1 / grown, (grown - 1 / grown) / 2)),
            )
            return self._rounded(own)

        last = [rows, table]

        def heights(points: Value) -> Value:
            last[0] = folded(points[0])
            last[1] = read = self._read(last[0])
            return np.stack((read[:, 0], np.nan_to_num(height(read), nan=math.inf)), axis=-1)[None]

        with lenient():
            # Far out, and at ties, the slack of many a true claim goes to zero; those rows would lead nowhere.
            is_wild = (abs(np.log10(abs(rows) + 1e-3)).max(axis=1) > 3.01) | (abs(height(table)) < 1e-9)
            order = np.lexsort((height(table), table[:, 0], is_wild))
            start = unfolded(
                rows[np.concatenate((order[: MEMBERS // 2], np.resize(order[MEMBERS // 2 :: 5], MEMBERS // 2)))]
            )
            start = start + 0.02 * (uniforms(self.point.random, *start.shape) - 0.5)
            history: list[float] = []
            for _, now in islice(generations(heights, start[None], self.point.random), GENERATIONS):
                excess, best = now[0, 0]
                if not excess and best < -self._noise:
                    return list(self._suspects(*last))
                history.append(excess or (math.atanh(min(best, 1 - 1e-15)) if is_slack else best))
                if (
                    len(history) > PATIENCE
                    and not history[-1]
                    < max(0.9 * history[-PATIENCE - 1], history[-PATIENCE - 1] - 0.3 if is_slack else 0)
                ) or (not excess and best < 1e-10):
                    break
        return []


def measure_of(parts: Sequence[Callable[[Frame], Value]], is_equation: bool, tolerance: float) -> Measure:
    """`parts` add up to left minus right."""

    def measure(frame: Frame) -> tuple[Value, Value]:
        values = [part(frame) for part in parts]
        gap, size = sum(values), sum(map(abs, values))
        if is_equation:
            return np.maximum(largest(gap) - tolerance, 0), largest(size)
        return gap.real - tolerance, size + (len(parts) == 1)

    return measure
