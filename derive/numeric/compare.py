"""Does a relation hold? The answer of sample points alone, with no rule of calculus or algebra."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice, product
from typing import Literal

from derive.core.build import broadcast, rel
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import LimitError
from derive.numeric import styles
from derive.numeric.backend import ImpreciseError, UndefinedError, Value
from derive.numeric.climbing import Height, descend
from derive.numeric.directions import has_gradient, projected
from derive.numeric.evaluate import to_floats
from derive.numeric.frames import Frame
from derive.numeric.judging import Judge, Reading
from derive.numeric.points import Point, UnmetError
from derive.numeric.rules import is_branching
from derive.numeric.sampling import Sampler
from derive.numeric.settling import Settler
from derive.numeric.shrinking import large_sizes, may_count_entries, renamed, restated
from derive.numeric.styles import Style

SAMPLES = 8
QUICK_SAMPLES = 4
MIN_POINTS = 3
MAX_STEPS = 1_500_000
QUICK_STEPS = 150_000
ATTEMPTS = 12  # to find a defined point, for each sample
MAX_WALKS = 4
AMPLE_SHARE = 0.12  # of the budget
BRANCHING = frozenset(
    {"max", "min", "abs", "sign", "relu", "cases", "indicator", "floor", "ceil", "maxover", "minover"}
)


@dataclass(frozen=True)
class Counterexample:
    values: tuple[tuple[Term, Value], ...]
    left: Value
    right: Value


@dataclass(frozen=True)
class Comparison:
    """`max_error` is relative, or absolute where the sides are smaller than 1. `reason` says why it is undecided."""

    held: int = 0
    failed: int = 0
    undefined: int = 0
    max_error: float = 0.0
    counterexample: Counterexample | None = None
    unsatisfiable: bool = False
    used: tuple[Term, ...] = ()
    reason: str = ""
    steps: int = field(default=0, compare=False)  # the work that it took

    @property
    def status(self) -> Literal["holds", "fails", "undecided"]:
        if self.failed:
            return "fails"
        return "holds" if self.held and not self.reason else "undecided"


def compare(
    left: Term,
    relation: str,
    right: Term,
    context: Context,
    *,
    seed: str = "",
    samples: int = SAMPLES,
    tolerance: float = 0.0,
    quick: bool = False,
) -> Comparison:
    r"""`relation` is one of = \ne < \le > \ge, and `tolerance` an absolute allowance for rounded numerals.

    Branches, indices and inequalities add to the `samples`. `quick` uses floats alone and stops at the first mismatch,
    so its answer is only a hint. Raises UnsupportedError, or LimitError, for what cannot be worked out.
    """
    steps = QUICK_STEPS if quick else MAX_STEPS
    sampler = Sampler([left, right], context, seed, steps)
    program = sampler.program
    if program.has_arrays and (names := large_sizes(program)):
        small = Sampler(
            [renamed(left, names), renamed(right, names)], restated(program, sampler.used, names), seed, steps
        )
        general = _Search(small, relation, tolerance, quick).run(samples)
        if general.status == "holds" or (general.failed and not may_count_entries(program, names)):
            return replace(general, used=sampler.used)
        samples = min(samples, MIN_POINTS)
    result = _Search(sampler, relation, tolerance, quick).run(samples)
    if relation == r"\ne" and result.status == "holds" and not (quick or sampler.is_constant):
        # Two sides that can be equal almost never are by chance, so that is solved for.
        meeting = Sampler([left, right], replace(context, facts=(*sampler.used, rel(left, "=", right))), seed, steps)
        if (met := _Search(meeting, relation, tolerance, quick).run(1)).failed:
            return replace(result, failed=1, counterexample=met.counterexample)
    return result


@dataclass(frozen=True)
class _Sample:
    holds: bool
    reading: Reading
    point: Point


class _Search:
    """The state of one comparison."""

    def __init__(self, sampler: Sampler, relation: str, tolerance: float, quick: bool) -> None:
        self.sampler, self.quick = sampler, quick
        self.program = program = sampler.program
        self.space = sampler.space
        claim = rel(program.terms[0], relation, program.terms[1])
        left, right = claim.args
        self.is_turned = claim.data != relation
        constants = self.space.roles.constants
        sizes = [math.log10(value.numerator) - math.log10(value.denominator) for value in constants]
        span = int(max([0, *sizes]) + max([0, *(math.log10(value.denominator) for value in constants)]))
        with program.running():
            self.judge = Judge(program.code(left), claim.data, program.code(right), tolerance, span)
            self.glance = None
            if relation == "=" and not tolerance and (has_gradient(left) or has_gradient(right)):
                sides = [projected(program, broadcast(side, claim.shape)) for side in claim.args]
                self.glance = Judge(sides[0], "=", sides[1], 0.0, span)
        self.is_inexact = bool(program.ops & {"integral", "limit"}) or any(
            node.op == "sum" and node.args[3].op == "const" for node in program.nodes
        )
        self.noise = 1e-12 if not program.order else 10.0 ** min(2 * program.order - 10, -3)
        self.certified = 0  # points that held at high precision
        watched = [] if quick else [node for node in program.nodes if is_branching(node) and node not in sampler.used]
        self.margins = dict.fromkeys(watched, (math.inf, -math.inf))

    def plan(self, samples: int) -> Iterator[Style]:
        program, is_equation = self.program, self.judge.relation == "="
        is_branching = bool(program.ops & BRANCHING) or (not program.has_arrays and any(map(_may_fold, program.nodes)))
        if self.quick:
            samples = min(samples, QUICK_SAMPLES)
        elif len(self.space.roles.indices) > 2:
            samples *= 3
        if self.is_inexact:
            yield from islice(cycle(styles.GENTLE), min(samples, 4 if is_equation and not is_branching else 8))
            return
        yield from islice(cycle(styles.EVERYDAY), samples)
        if is_branching or not is_equation:
            # Arrays try many values at once.
            count = 3 if self.quick else samples if program.has_arrays and is_equation else 20
            yield from islice(cycle(styles.BRANCHES), count)
        if not is_equation or any(node.data == "=" for node in program.nodes if node not in self.space.facts.all):
            yield from styles.EDGES * (1 if self.quick or program.has_arrays else 2)
        if not is_equation and not self.quick:
            yield from styles.EVERYDAY
            if self.space.roles.dimensions and not any(node.is_matrix for node in program.nodes):
                yield from (styles.LONG, replace(styles.EDGES[3], least_size=200))

    def run(self, samples: int) -> Comparison:
        sampler = self.sampler
        held: list[_Sample] = []
        failed: list[_Sample] = []
        undefined = 0
        for turn, style in enumerate(self.plan(samples)):
            found = self.sample(style, turn, ATTEMPTS if len(held) + len(failed) < samples else 3)
            if found is None:
                undefined += 1
            else:
                (held if found.holds else failed).append(found)
            is_decided = failed and (held or self.quick or self.judge.relation == "=")
            is_hopeless = sampler.is_hopeless or (self.quick and undefined > turn > 0)
            # Points that are costly to find or to judge are not multiplied beyond need.
            is_enough = len(held) + len(failed) >= min(samples, 4) and self.space.budget.share_spent > AMPLE_SHARE
            if is_decided or is_hopeless or is_enough or sampler.is_constant:
                break
        if held and not (failed or self.quick or self.is_inexact):
            failed = self.crossings(held)
        error = max((found.reading.error for found in held), default=0.0)
        result = Comparison(len(held), len(failed), undefined, error, used=sampler.used, steps=self.space.budget.spent)
        if failed:
            return replace(result, counterexample=self.describe(self.rounder(failed[0])))
        if len(held) >= (1 if sampler.is_constant else min(MIN_POINTS, samples)):
            return result
        return replace(result, reason=sampler.shortfall(), unsatisfiable=sampler.is_unsatisfiable)

    def sample(self, style: Style, turn: int, attempts: int) -> _Sample | None:
        found = self.sampler.find(style, turn, attempts, self.decide)
        return found and found[0]

    def crossings(self, held: list[_Sample]) -> list[_Sample]:
        """A failure, if one lies past the inequality itself, or in a branch that was never taken."""
        if any(fact.data == "=" for fact in self.space.facts.open if fact.args[0].op != "sym"):
            return []  # a walk would leave the equation behind
        generic = [found for found in held if not found.point.style.is_round]
        goals: list[tuple[Point, Height]] = []
        if self.judge.relation in ("<", r"\le"):
            closest = sorted(generic, key=lambda found: -found.reading.gap)
            goals += [(found.point, self.slack) for found in (*closest[:1], *generic[:1])]
        one_sided = [
            (term, low > 0) for term, (low, high) in self.margins.items() if low <= high and not low < 0 < high
        ]
        for (term, is_positive), found in product(one_sided[:MAX_WALKS], generic[:1]):
            goals.append((found.point, partial(self.margin, term, is_positive)))
        faults = (UndefinedError, UnmetError, ImpreciseError, OverflowError, LimitError)
        for point, height in goals:
            with suppress(*faults), self.program.running():
                has_crossed = self.space.budget.share_spent < 2 * AMPLE_SHARE and descend(point, height)
                if has_crossed and not (found := self.sampler.visit(point, self.decide)).holds:
                    return [found]
        return []

    def slack(self, frame: Frame) -> float:
        return -float(self.judge.read(frame).gap)

    def margin(self, term: Term, is_positive: bool, frame: Frame) -> float:
        frame.run.margins = {term: (math.inf, -math.inf)}
        (self.glance or self.judge).read(frame)
        low, high = frame.run.margins[term]
        return low if is_positive else -high

    def decide(self, settler: Settler, frame: Frame) -> _Sample:
        frame.run.margins = self.margins = {
            term: ends for term, ends in self.margins.items() if not ends[0] < 0 < ends[1]
        }
        if self.glance:
            holds, reading = self.verdict(self.glance, settler, frame)
            if holds or self.quick:
                return _Sample(holds, reading, settler.point)
        return _Sample(*self.verdict(self.judge, settler, frame), settler.point)

    def verdict(self, judge: Judge, settler: Settler, frame: Frame) -> tuple[bool, Reading]:
        try:
            reading = judge.read(frame)
        except (OverflowError, ImpreciseError):
            if self.quick and not self.is_inexact and settler.point.cells:
                raise
            return judge.settle(settler.refine)
        if self.quick:
            sign = judge.rough_sign(reading, max(self.noise * 100, 1e-8) * max(reading.scale, 1e-2))
        else:
            sign = judge.rough_sign(reading, self.noise * max(reading.scale, self.certified > 1))
        if "falling" in settler.point.cures.values() and not judge.verdict(sign):
            raise UndefinedError("a density with no formula is not sampled with a total of one", hint="none")
        if self.quick:
            return judge.verdict(sign), reading
        # Floats cannot vouch for a tie when a term may be hiding below their noise.
        is_vouched = sign != 0 or (judge.span < 6 and (self.certified or reading.accuracy))
        if judge.verdict(sign) and is_vouched:
            return True, reading
        # What solving leaves of a zero would pass for a hidden term at every precision.
        is_wary = not (self.certified or self.program.order or settler.has_solved)
        holds, precise = judge.settle(settler.refine, is_wary)
        self.certified += holds
        return holds, reading if holds and judge.verdict(sign) else precise

    def rounder(self, failure: _Sample) -> _Sample:
        """A failure at small round numbers, if there is one, since a reader can check that by hand."""
        if self.quick or self.sampler.is_constant or failure.point.style.is_round:
            return failure
        self.certified, self.sampler.cures, self.glance = 2, failure.point.cures, None
        for turn, style in enumerate(styles.ROUND * (1 if self.is_inexact else 2)):
            if self.space.budget.share_spent > AMPLE_SHARE:
                break
            found = self.sample(style, turn, 2)
            if found and not found.holds:
                return found
        return failure

    def describe(self, failure: _Sample) -> Counterexample:
        sides = [to_floats(side) for side in (failure.reading.left, failure.reading.right)]
        values = tuple(self.sampler.values(failure.point).items())
        return Counterexample(values, *(sides[::-1] if self.is_turned else sides))


def _may_fold(node: Term) -> bool:
    """Whether it can hide an absolute value or a period, as the root of a square does."""
    if node.op == "pow":
        return node.args[1].op != "num" or node.args[1].data.denominator > 1
    return node.op in ("arcsin", "arccos", "arctan", "norm")
