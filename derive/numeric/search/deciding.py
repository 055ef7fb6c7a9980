"""The verdict at one point: how many digits it takes, and whether a divergence there counts against the claim."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from derive.core.build import broadcast
from derive.core.context import names_in
from derive.core.term import Term
from derive.numeric.analysis.evolution import uniforms
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import (
    FloatsOnlyError,
    ImpreciseError,
    UndefinedError,
    UnsettledError,
    entries,
    is_array,
)
from derive.numeric.drawing import styles
from derive.numeric.drawing.coordinates import Coordinates
from derive.numeric.drawing.points import Point, UnmetError
from derive.numeric.drawing.settling import Settler
from derive.numeric.evaluation.compiler import name_of
from derive.numeric.evaluation.frames import Frame, OutOfStepsError
from derive.numeric.sampling import Sampler
from derive.numeric.search.directions import derivatives, projected
from derive.numeric.search.judging import Judge, Reading

# The most work, one number at a time, for which many digits are used: to vouch for a tie, and to confirm a failure.
TIE_EFFORT = 4_000
FAILURE_EFFORT = 40_000
INEXACT = frozenset({"integral", "limit", "order", "argmin", "argmax"})


@dataclass(frozen=True)
class Sample:
    holds: bool
    reading: Reading
    settler: Settler


def _spread(point: Point) -> int:
    """How many digits lie between the largest number of a point, or 1, and its smallest."""
    sizes = [1, *(abs(item) for cell in point.rooms for item in entries(point.cells[cell]) if item)]
    return int(math.log10(max(sizes)) - math.log10(min(sizes)))


class Decider:
    def __init__(self, sampler: Sampler, claim: Term, tolerance: float, quick: bool) -> None:
        self.sampler, self.quick = sampler, quick
        self.program = program = sampler.program
        constants = sampler.space.roles.constants
        self.smallness = int(max([0, *(math.log10(value.denominator) for value in constants)]))
        span = self.smallness + int(
            max([0, *(math.log10(own.numerator) - math.log10(own.denominator) for own in constants)])
        )
        span = max(span, 70 * ("order" in program.ops and not program.order), 20 * ("order" in program.ops))
        left, right = claim.args
        self.judge = Judge(program.code(left), claim.data, program.code(right), tolerance, span)
        self.directional = None
        found = derivatives(left) + derivatives(right)
        if claim.data == "=" and not tolerance and found and found[0].shape == claim.shape:
            left_code, right_code = (projected(program, broadcast(side, claim.shape), found[0]) for side in claim.args)
            self.directional = Judge(left_code, "=", right_code, 0.0, span)
        self.is_inexact = bool(program.ops & INEXACT) or any(
            node.op in ("sum", "prod") and any(end.data == "inf" for end in node.args[2:] for end in end.walk())
            for node in program.nodes
        )
        self.noise = 1e-12 if not program.order else 10.0 ** min(2 * program.order - 10, -3)
        self.certified = 0  # points that held at high precision
        self.stated = {name for fact in sampler.used for name in names_in(fact)}

    def __call__(self, settler: Settler, frame: Frame) -> Sample:
        if self.directional:
            holds, reading = self._verdict(self.directional, settler, frame)
            if holds or self.quick:
                return Sample(holds, reading, settler)
            frame = settler.point.start(FLOATS)
            try:
                with self.sampler.space.budget.at_most(self.sampler.space.budget.total // 4):
                    return Sample(*self._verdict(self.judge, settler, frame), settler)
            except OutOfStepsError:
                return Sample(
                    False, replace(reading, remark="both sides are shown times one random direction"), settler
                )
        holds, reading = self._verdict(self.judge, settler, frame)
        if reading.divergence and not holds and not self._is_in_range(reading.divergence, settler):
            error = reading.divergence
            raise UndefinedError(
                str(error) or "a sum, an integral or a limit is infinite", *error.blamed, hint=error.hint
            )
        return Sample(holds, reading, settler)

    def _verdict(self, judge: Judge, settler: Settler, frame: Frame) -> tuple[bool, Reading]:
        is_exact = not (self.program.order or settler.has_solved_equations)
        if not settler.point.style.is_moderate and (spread := _spread(settler.point)) > 8:
            judge = replace(judge, span=judge.span + 3 * spread)
        frame.run.is_rough = self.quick and bool(settler.point.cells)
        try:
            reading = judge.read(frame)
        except (OverflowError, ImpreciseError, UnsettledError) as error:
            if isinstance(error, UnsettledError):
                if (
                    error.blamed[-1].op not in ("sum", "integral")
                    or self._unstated(error) is None
                    or (self.quick and settler.point.cells)
                ):
                    raise
            elif self.quick and settler.point.cells and self.program.ops.isdisjoint({"limit", "order"}):
                raise
            if frame.run.effort <= FAILURE_EFFORT:
                with suppress(FloatsOnlyError):
                    return judge.settle(settler.refine, None, is_exact and not self.certified, is_exact)
            raise
        if self.quick:
            return judge.verdict(
                judge.rough_sign(reading, max(self.noise * 100, 1e-8) * max(reading.scale, 1e-2))
            ), reading
        sign = judge.rough_sign(reading, self.noise * max(reading.scale, self.certified > 1))
        if abs(reading.gap) == math.inf:
            return judge.verdict(sign), reading
        # Floats cannot vouch for a tie when a term may be hiding below their noise.
        is_lost = reading.accuracy > 1e-6 * reading.scale and reading.accuracy > 1e-9
        is_vouched = sign != 0 or (
            judge.span < 6 and not is_lost and bool(self.certified or reading.accuracy or settler.has_solved_equations)
        )
        if judge.verdict(sign) and is_vouched:
            return True, reading
        most = TIE_EFFORT if judge.verdict(sign) and not is_lost and self.smallness < 6 else FAILURE_EFFORT
        if frame.run.effort <= most:
            with suppress(FloatsOnlyError):
                holds, precise = judge.settle(settler.refine, reading, is_exact and not self.certified, is_exact)
                self.certified += holds
                return holds, reading if holds and judge.verdict(sign) else precise
        return self._by_floats(judge, settler, reading, sign), reading

    def _by_floats(self, judge: Judge, settler: Settler, reading: Reading, sign: int) -> bool:
        """Where many digits cannot be had. At a point nearby, rounding gives another gap, and a true one stays."""
        point, gap = settler.point, abs(reading.gap)
        sides = (reading.left, reading.right)
        is_whole = (
            not point.cells
            and not reading.accuracy
            and all(not is_array(side) and side.real % 1 == 0 and 1 < abs(side) < 2**53 for side in sides)
        )
        if is_whole and not judge.tolerance and not self.smallness:
            return judge.verdict(int(np.sign(reading.gap)))
        if judge.verdict(sign) and self.smallness < 6:
            return True
        own = Coordinates(point, [cell for cell, room in point.rooms.items() if not room.is_whole])
        moved = {}
        if own.size:
            step = 1e-11 if settler.instances else 1e-5
            moved = own.values(own.here() * (1 + step * (uniforms(point.random, own.size) - 0.5)))
        other = judge.read(point.start(FLOATS, moved))
        change = abs(other.gap - reading.gap)
        noise = max(1e-9, 100 * self.noise)
        is_steady = gap > 30 * change + 3 * reading.accuracy + 100 * noise * reading.scale
        # With nothing to move, a side that should be zero cannot be told from its rounding.
        if sign and is_steady and (own.size or gap > 1e-7):
            return judge.verdict(sign)
        is_rounding = gap <= noise * reading.scale or (gap <= noise and own.size and not is_steady)
        if judge.verdict(0) and self.smallness < 6 and is_rounding:
            return True
        raise UndefinedError("rounding hides the answer")

    def _unstated(self, error: UndefinedError) -> set[str] | None:
        """The names in what diverged whose range is not stated; or None if that makes it a matter of domain."""
        context, roles = self.sampler.stated.context, self.sampler.space.roles
        terms = [term for term in error.blamed if term.op in INEXACT | {"sum", "prod", "expect", "average"}]
        nodes = self.program.below(*terms[-1:])
        if any(name_of(node) and node.args and node.name not in context.definitions for node in nodes):
            return None
        names = context.reach(*terms[-1:]) - {*context.definitions, *roles.dimensions, *roles.indices}
        names -= {node.args[1].name for node in nodes if node.op in ("argmin", "argmax") and node.args[1].op == "sym"}
        if names & context.random or (names and names.isdisjoint(self.stated)):
            return None
        return names - self.stated

    def _is_in_range(self, error: UndefinedError, settler: Settler) -> bool:
        """Whether it diverges for the stated values, whatever the other names are."""
        unstated = self._unstated(error)
        if not unstated:
            return unstated is not None
        for kind in styles.RANGES:
            for style in (styles.SMALL, styles.LARGE):
                other = settler.point.changed({})
                other.style, other.ranges = style, other.ranges | dict.fromkeys(unstated, kind)
                other.cells = {cell: value for cell, value in other.cells.items() if cell[0][0] not in unstated}
                with suppress(UndefinedError, UnmetError, ImpreciseError, OverflowError):
                    if not self._verdict(self.judge, own := Settler(other), own.settle())[1].divergence:
                        return False
        return True
