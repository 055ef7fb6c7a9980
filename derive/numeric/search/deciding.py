"""The verdict at one point: how many digits it takes, and whether a divergence there counts against the claim."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from derive.core.build import broadcast
from derive.core.context import names_in
from derive.core.term import INFINITY, Term
from derive.numeric.analysis.evolution import uniforms
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import (
    FloatsOnlyError,
    ImpreciseError,
    UndefinedError,
    UnsettledError,
    Value,
    entries,
    is_array,
)
from derive.numeric.drawing import styles
from derive.numeric.drawing.coordinates import Coordinates
from derive.numeric.drawing.points import Point
from derive.numeric.drawing.settling import Settler
from derive.numeric.drawing.space import UnmetError
from derive.numeric.evaluation.compiler import is_branching, is_endless, name_of
from derive.numeric.evaluation.frames import Frame, OutOfStepsError
from derive.numeric.probability.supports import Supports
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


def _movable(point: Point) -> Coordinates:
    return Coordinates(point, [cell for cell, room in point.rooms.items() if not room.is_whole])


class Decider:
    def __init__(self, sampler: Sampler, claim: Term, tolerance: float, quick: bool) -> None:
        self.sampler, self.quick = sampler, quick
        self.program = program = sampler.program
        constants = sampler.space.roles.constants
        self.smallness = int(max([0, *(math.log10(own.denominator) for own in constants)]))
        largeness = int(max([0, *(math.log10(own.numerator) - math.log10(own.denominator) for own in constants)]))
        # A remainder of high order is lost in the usual digits.
        span = max(self.smallness + largeness, ("order" in program.ops) * (20 if program.order else 70))
        left, right = claim.args
        is_infinite = any(INFINITY in (side, *side.args * (side.op == "mul")) for side in claim.args)
        self.judge = Judge(program.code(left), claim.data, program.code(right), tolerance, span, is_infinite)
        self.directional = None
        found = derivatives(left) + derivatives(right)
        if claim.data == "=" and not tolerance and found and found[0].shape == claim.shape:
            left_code, right_code = projected(program, (broadcast(side, claim.shape) for side in claim.args), found[0])
            self.directional = Judge(left_code, "=", right_code, 0.0, span)
        self.is_inexact = not program.ops.isdisjoint(INEXACT | {"sum", "prod"}) and any(
            map(self._is_inexact, program.nodes)
        )
        self.noise = 1e-12 if not program.order else 10.0 ** min(2 * program.order - 10, -3)
        self.certified = 0  # points that held at high precision

    def _is_inexact(self, node: Term) -> bool:
        if node.op in ("argmin", "argmax"):
            return node not in self.program.part(Supports).optima
        return node.op in INEXACT or is_endless(node)

    @cached_property
    def stated(self) -> frozenset[str]:
        """The names whose range some fact speaks of."""
        return frozenset(name for fact in self.sampler.used for name in names_in(fact))

    def __call__(self, settler: Settler, frame: Frame) -> Sample:
        holds, reading = self._verdict(self.directional or self.judge, settler, frame)
        if holds:
            return Sample(True, reading, settler)
        style = settler.point.style
        is_chance = not (style.is_moderate or style.is_round or settler.has_solved)
        if is_chance and self.judge.relation == "<" and reading.gap <= 1e-60 * reading.scale:
            raise UndefinedError("rounding hides the answer")  # far out, sides do not meet by chance
        if self.program.order and not self.quick and self._is_only_on_kinks(settler.point, reading):
            raise UndefinedError("there is no derivative at a kink")
        if not self.quick or not style.is_moderate:
            settler.confirm()
        if self.directional and not self.quick:
            budget = self.sampler.space.budget
            try:
                with budget.at_most(budget.total // 4):
                    holds, reading = self._verdict(self.judge, settler, settler.point.start(FLOATS))
            except OutOfStepsError:
                reading = replace(reading, remark="both sides are shown times one random direction")
        if (error := reading.divergence) and not holds and not self._is_in_range(error, settler):
            raise UndefinedError(
                str(error) or "a sum, an integral or a limit is infinite", *error.blamed, hint=error.hint
            )
        return Sample(holds, reading, settler)

    def _is_only_on_kinks(self, point: Point, reading: Reading) -> bool:
        """Kinks may cancel, as in ReLU(x) - ReLU(-x). Nobody means a formula for a derivative to cover that."""
        own = _movable(point)
        if self.judge.relation != "=" or not own.size or not any(map(is_branching, self.program.nodes)):
            return False
        judge, frame = self.directional or self.judge, point.start(FLOATS)
        switches: dict[Term, list[Value]] = {}
        frame.run.switches = switches
        with suppress(ImpreciseError, OverflowError):
            judge.read(frame)
        if not any(np.any(value == 0) for term, values in switches.items() if is_branching(term) for value in values):
            return False
        return bool(self._gap_nearby(judge, own, 0.05, 0.2) < 1e-4 * reading.gap)

    def _verdict(self, judge: Judge, settler: Settler, frame: Frame) -> tuple[bool, Reading]:
        frame.run.is_rough = self.quick and bool(settler.point.cells)
        try:
            reading = judge.read(frame)
        except (OverflowError, ImpreciseError, UnsettledError) as error:
            if frame.run.effort <= FAILURE_EFFORT and self._may_digits_help(error, settler.point):
                with suppress(FloatsOnlyError):
                    return self._by_digits(judge, settler, None)
            raise
        if self.quick:
            noise = max(self.noise * 100, 1e-8) * max(reading.scale, 1e-2)
            return judge.verdict(judge.rough_sign(reading, noise)), reading
        sign = judge.rough_sign(reading, self.noise * max(reading.scale, self.certified > 1))
        holds = judge.verdict(sign)
        # Floats cannot vouch for a tie when a term may be hiding below their noise.
        is_lost = reading.accuracy > max(1e-6 * reading.scale, 1e-9)
        has_precedent = bool(self.certified or reading.accuracy or settler.has_solved_equations)
        if abs(reading.gap) == math.inf or (holds and (sign or (judge.span < 6 and has_precedent and not is_lost))):
            return holds, reading
        if frame.run.effort <= (TIE_EFFORT if holds and not is_lost and self.smallness < 6 else FAILURE_EFFORT):
            # A failure at large sizes must not be lost because digits cost too much there.
            is_large = sign and not holds and settler.point.style.least_size and settler.point.style.is_moderate
            with suppress(FloatsOnlyError, *[OutOfStepsError] * bool(is_large)):
                is_true, precise = self._by_digits(judge, settler, reading)
                self.certified += is_true
                return is_true, reading if is_true and holds else precise
        return self._by_floats(judge, settler, reading, sign), reading

    def _may_digits_help(self, error: Exception, point: Point) -> bool:
        is_hasty = self.quick and bool(point.cells)
        if isinstance(error, UnsettledError):  # they may show that it diverges, if that would count
            return not is_hasty and error.blamed[-1].op in ("sum", "integral") and self._unstated(error) is not None
        return not is_hasty or not self.program.ops.isdisjoint({"limit", "order"})

    def _by_digits(self, judge: Judge, settler: Settler, rough: Reading | None) -> tuple[bool, Reading]:
        is_exact = not (self.program.order or settler.has_solved_equations)
        if not settler.point.style.is_moderate and (spread := _spread(settler.point)) > 8:
            judge = replace(judge, span=judge.span + 3 * spread)
        is_hasty = self.quick and "order" in self.program.ops  # most approximations are not Taylor's
        return judge.settle(settler.refine, rough, is_exact and not self.certified, is_exact, is_hasty)

    def _by_floats(self, judge: Judge, settler: Settler, reading: Reading, sign: int) -> bool:
        """Where many digits cannot be had. At a point nearby, rounding gives another gap, and a true one stays."""
        point, gap, sides = settler.point, abs(reading.gap), (reading.left, reading.right)
        is_plain = not (point.cells or reading.accuracy or judge.tolerance or self.smallness)
        if is_plain and all(not is_array(side) and side.real % 1 == 0 and 1 < abs(side) < 2**53 for side in sides):
            return judge.verdict(int(np.sign(reading.gap)))
        if judge.verdict(sign) and self.smallness < 6:
            return True
        own = _movable(point)
        change = (
            abs(self._gap_nearby(judge, own, 1e-11 if settler.instances else 1e-5) - reading.gap) if own.size else 0
        )
        noise = max(1e-9, 100 * self.noise)
        is_steady = gap > 30 * change + 3 * reading.accuracy + 100 * noise * reading.scale
        # A side that should be zero cannot be told from its rounding if nothing moves, nor from what a rule leaves out.
        if sign and is_steady and (gap > 1e-6 or (own.size and not reading.accuracy)):
            # A difference that is centred on a kink has no slope to find, and stays as it is until the kink is left.
            if self.program.order and own.size and self._gap_nearby(judge, own, 0.05, 0.2) / reading.gap < 0.05:
                raise UndefinedError("there is no derivative at a kink")
            return judge.verdict(sign)
        is_rounding = gap <= noise * reading.scale or (gap <= noise and own.size and not is_steady)
        if judge.verdict(0) and self.smallness < 6 and is_rounding:
            return True
        raise UndefinedError("rounding hides the answer")

    def _gap_nearby(self, judge: Judge, own: Coordinates, share: float, least: float = 0.0) -> Value:
        here, rooms = own.here(), [own.point.rooms[cell].stated for cell in own.cells]
        there = here + share * (abs(here) + least) * (uniforms(own.point.random, own.size) - 0.5)
        low, high = own.spread([room.low for room in rooms]), own.spread([room.high for room in rooms])
        there = np.where((low < there) & (there < high), there, 2 * here - there)
        return judge.read(
            own.point.start(FLOATS, own.values(np.where((low < there) & (there < high), there, here)))
        ).gap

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
