"""One comparison: a few points of every size, then crowds around them, then sizes and numbers far out."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice

from derive.core.build import neg, rel
from derive.core.context import names_in
from derive.core.term import Term
from derive.errors import LimitError
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import FloatsOnlyError, ImpreciseError, UndefinedError, VaryingError, to_floats
from derive.numeric.drawing import styles
from derive.numeric.drawing.points import STEEP
from derive.numeric.drawing.space import UnmetError
from derive.numeric.drawing.styles import Style
from derive.numeric.sampling import Sampler
from derive.numeric.search.crowd import Crowd, measure_of
from derive.numeric.search.deciding import Decider, Sample
from derive.numeric.search.results import Comparison, Counterexample
from derive.numeric.search.sweeps import swept

QUICK_SAMPLES = 4
QUICK_PATIENCE = 10
MIN_POINTS = 3
ATTEMPTS = 12  # to find a defined point, for each sample
AMPLE_SHARE = 0.12  # of the budget
CROWD_SHARE = 0.12
FAR_SHARE = 0.1
MAX_MOVED = 400  # numbers, in a crowd
BRANCHING = frozenset(
    {"max", "min", "clip", "abs", "sign", "relu", "cases", "indicator", "floor", "ceil", "maxover", "minover"}
    | {
        "argmaxover",
        "argminover",
        "argmax",
        "argmin",
        "rank",
        "pinv",
        "eigenvalues",
        "singular_values",
        "spectral",
        "nuclear",
    }
)
NEARBY = (
    *(styles.PLAIN, styles.POSITIVE, styles.WIDE, styles.SMALL),
    *(*styles.EDGES, *styles.SINGULAR, styles.GRID, styles.SPIKE),
    *(styles.NEAR, styles.NEAR, styles.BEYOND, replace(styles.BEYOND, sign=1), replace(styles.BEYOND, sign=-1)),
)
WILD = (styles.LARGE, styles.MIXED, replace(styles.MIXED, sign=1), *styles.TAILS)
PATTERNS = (
    styles.ONES,
    styles.SPIKE,
    styles.IDENTITY,
    styles.POSITIVE,
    *styles.SINGULAR,
    styles.ZEROS,
    styles.BEYOND,
    styles.EDGES[1],
)
# The sizes to try, by the most axes that a name has.
RUNGS = {0: (24, 400, 10**4, 10**6), 1: (24, 400, 4096, 65536), 2: (12, 40, 128), 3: (8, 16)}
LONG_RUNS = tuple(replace(styles.PLAIN, least_size=rung) for rung in RUNGS[1][:2])
# With one outcome rare and far from the other, a tail is as heavy as it can be.
TWO_OUTCOMES = replace(styles.PLAIN, levels=2)
NO_VERDICT = (UndefinedError, UnmetError, ImpreciseError, FloatsOnlyError, OverflowError, LimitError)
REMARKS = {"sum": "the sum diverges", "integral": "the integral diverges", "limit": "the limit is infinite"}


def _may_fold(node: Term) -> bool:
    """Whether it can hide an absolute value or a period, as the root of a square does."""
    if node.op == "pow":
        return node.args[1].op != "num" or node.args[1].value.denominator > 1
    return node.op in ("arcsin", "arccos", "arctan") or (node.op == "norm" and node.args[1].data != 2)


def _has_a_curved_function(found: Sample) -> bool:
    """The first functions that are drawn to be smooth or convex are parabolas, of which too much is true."""
    point = found.settler.point
    return point.style.is_moderate and any(isinstance(key, tuple) and key[-1] == "kind" for key in point.choices)


class Trial:
    def __init__(self, sampler: Sampler, relation: str, tolerance: float, quick: bool) -> None:
        self.sampler, self.quick, self.tolerance = sampler, quick, tolerance
        self.program, self.space, self.budget = sampler.program, sampler.space, sampler.space.budget
        self.claim = rel(self.program.terms[0], relation, self.program.terms[1])
        self.is_turned = self.claim.data != relation
        self.is_equation = self.claim.data == "="
        with self.program.running():
            self.decide = Decider(sampler, self.claim, tolerance, quick)
        if quick:
            sampler.patience = QUICK_PATIENCE
        self.held: list[Sample] = []
        self.failed: list[Sample] = []
        self.undefined = 0
        self.least_slack = math.inf

    @cached_property
    def _own_nodes(self) -> Iterable[Term]:
        return self.sampler.stated.below(*self.claim.args) if self.sampler.used else self.program.nodes

    @cached_property
    def has_branches(self) -> bool:
        is_searched = ("argmin", "argmax") if self.decide.is_inexact else ()
        return any(node.op in BRANCHING and node.op not in is_searched for node in self._own_nodes)

    @cached_property
    def is_uneven(self) -> bool:
        """Whether it may hold on a whole region and still fail somewhere else."""
        return not self.is_equation or self.has_branches or any(map(_may_fold, self._own_nodes))

    @cached_property
    def _has_a_rate(self) -> bool:
        """Whether a number is multiplied in at each step, so that a bound may fail only for many steps near 1."""
        counts = {*self.space.roles.dimensions, *self.space.roles.indices}
        counts |= {node.args[1].data for node in self._own_nodes if node.op == "sum"}
        exponents = (node.args[1] for node in self._own_nodes if node.op == "pow" and node.args[0].free)
        is_recurrent = any(own.patterns and own.name in names_in(own.body) for own in self.program.definitions)
        is_raised = any(name.data in counts for exponent in exponents for name in exponent.free)
        return not self.is_equation and (is_recurrent or is_raised)

    @cached_property
    def _weighs_a_size(self) -> bool:
        """A logarithm of a size may keep up with its root for a long way."""
        logs = (node.args[0] for node in self._own_nodes if node.op == "log")
        return any(name.data in self.space.roles.dimensions for term in logs for name in term.free)

    def run(self, samples: int, is_brief: bool = False, is_large: bool = False) -> Comparison:
        """`is_large` says that the claim's own sizes are, so that it is the patterns of entries that matter."""
        sampler, held, failed = self.sampler, self.held, self.failed
        self._take(self._plan(samples), samples)
        if is_large and held and not failed and self.is_uneven and not self.decide.is_inexact:
            self._take(iter(PATTERNS), math.inf, start=len(held))
        elif held and not failed and not sampler.is_constant and self.is_uneven and not is_brief:
            if self.decide.is_inexact or not self._crowds(held):
                self._take(self._one_by_one(), samples, start=len(held))
            if not (failed or self.quick or self.decide.is_inexact):
                self._far_out()
            if not (failed or self.quick or self.is_equation) and (self.decide.is_inexact or "law" in self.program.ops):
                self._sweep()
        error = max((found.reading.error for found in held), default=0.0)
        result = Comparison(len(held), 0, self.undefined, error, used=sampler.used)
        if failed and (doubt := sampler.doubt):
            result = replace(result, reason=doubt)
        elif failed:
            result = replace(
                result,
                failed=len(failed),
                counterexample=self._describe(failed[0] if is_large or is_brief else self._rounder(failed[0])),
            )
        elif self.quick and 0 < len(held) < MIN_POINTS and sampler.limit:
            result = replace(result, reason=sampler.limit.message)  # it is worth a full comparison
        elif len(held) < (1 if sampler.is_constant else min(MIN_POINTS, samples)):
            result = replace(result, reason=sampler.shortfall(), unsatisfiable=sampler.is_unsatisfiable)
        return replace(result, steps=self.budget.spent)

    def _plan(self, samples: int) -> Iterator[Style]:
        if self.quick:
            samples = min(samples, QUICK_SAMPLES)
        elif len(self.space.roles.indices) > 2:
            samples *= 3
        if self.decide.is_inexact:
            yield from islice(styles.GENTLE, samples)
            stated = self.decide.stated
            if samples > QUICK_SAMPLES and any(
                cell[0][0] in stated for found in self.held for cell in found.settler.point.rooms
            ):
                yield from (replace(own, names=stated) for own in styles.OUTLYING)
        else:
            yield from islice(cycle(styles.TAME if "law" in self.program.ops else styles.EVERYDAY), samples)
            has_choices = any(fact.op == "or" for fact in self.space.facts.open)
            if samples > QUICK_SAMPLES and (
                has_choices or any(found.settler.has_solved_equations for found in self.held)
            ):
                yield from styles.SCATTERED
            if not self.is_equation and self.space.facts.open and not self.quick:
                yield from (replace(own, on_edge=True) for own in styles.GENTLE)

    def _one_by_one(self) -> Iterator[Style]:
        """Where a crowd cannot be had."""
        if self.decide.is_inexact:
            yield from styles.GENTLE if (self.has_branches or not self.is_equation) and not self.quick else ()
        elif self.has_branches or not self.is_equation:
            yield from styles.BRANCHES[: 3 if self.quick else None]
            yield from (*styles.EDGES, *styles.SINGULAR)[: 4 * (not self.program.order) if self.quick else None]

    def _take(self, plan: Iterator[Style], samples: float, start: int = 0) -> None:
        sampler, held, failed = self.sampler, self.held, self.failed
        for turn, style in enumerate(plan, start):
            found = self._sample(
                style,
                turn,
                (ATTEMPTS - 4 * self.quick) if len(held) + len(failed) < min(samples, MIN_POINTS + 2) else 3,
            )
            if found is None:
                self.undefined += 1
            else:
                (held if found.holds else failed).append(found)
                if self.quick and len(held) == 1 and found.holds:  # few get this far, so it is worth going on
                    self.budget.total = self.budget.ceiling = 5 * self.budget.total
            is_decided = failed and (
                held
                or self.quick
                or self.is_equation
                or failed[0].reading.divergence
                or self.budget.share_spent > AMPLE_SHARE / 3
            )
            is_hopeless = (
                sampler.is_hopeless
                or (self.quick and self.undefined > turn > 0)
                or (sampler.limit and not held and turn)
            )
            # Points that are costly to find or to judge are not multiplied beyond need.
            is_enough = len(held) + len(failed) >= (
                min(samples, 4) if samples < math.inf else samples
            ) and self.budget.share_spent > AMPLE_SHARE * (1 + self.decide.is_inexact + bool(start))
            if is_decided or is_hopeless or is_enough or sampler.is_constant:
                return
        if failed and not (held or self.quick or start or self.decide.is_inexact):
            self._take(iter((*styles.BRANCHES[:4], *styles.EDGES[:4])), samples, start=len(failed))

    def _sample(self, style: Style, turn: int, attempts: int) -> Sample | None:
        found = self.sampler.find(style, turn, attempts, self.decide)
        if found:
            found[1].release()
        return found and found[0]

    def _parts(self) -> list[Term]:
        left, right = (side.args if side.op == "add" else (side,) for side in self.claim.args)
        return [part for part in (*left, *map(neg, right)) if part.op != "zeros" and part.data != 0]

    def _crowds(self, points: list[Sample]) -> bool:
        """Search around points of different sizes. False if that cannot be done."""
        if self.claim.data == r"\ne":
            return False
        directional = self.decide.directional
        parts = (
            [directional.left, lambda frame: -directional.right(frame)]
            if directional
            else list(map(self.program.code, self._parts()))
        )
        measure = measure_of(parts, self.is_equation, self.tolerance if self.claim.data != "<" else 0)
        # Nothing confirms a quick failure, and a crowd seeks out where a finite difference is worst.
        noise = max(1e-9, 1e3 * self.decide.noise, (1e-3 if self.program.order else 1e-6) * self.quick)
        roles, has_searched = self.space.roles, False
        is_varied = (
            roles.dimensions
            or roles.indices
            or len(self.held[0].settler.point.cells) > len(self.held[0].settler.point.rooms)
            or self.held[0].settler.point.choices
        )
        # Floats cannot tell a kink that a round number sits on exactly.
        nearby = tuple(
            own for own in NEARBY if not (self.quick and self.program.order and (own.is_round or own.pattern))
        )
        plan = (
            nearby
            if "law" in self.program.ops
            else nearby
            + (() if self.quick else WILD[:3] if self.is_equation else WILD[:5] if self.program.order else WILD)
        )
        chosen = points[: 1 if self.quick or not is_varied else 3]
        chosen += [] if self.quick else [found for found in points[3:] if _has_a_curved_function(found)]
        for place, found in enumerate(chosen):
            if found.settler.has_solved_equations or not found.settler.point.rooms:
                return False
            with (
                suppress(VaryingError, *NO_VERDICT),
                self.program.running(),
                self.budget.at_most(CROWD_SHARE * self.budget.total * (1 + 3 * self.quick)),
            ):
                crowd = Crowd(found.settler, measure, self.claim.data, noise)
                if crowd.coordinates.size > MAX_MOVED:
                    continue
                lanes = 2 if self.quick or not STEEP.isdisjoint(self.program.ops) else 4 if is_varied else 16
                lanes = 24 if found.settler.point.style is TWO_OUTCOMES else lanes
                may_evolve = not self.quick and place != 2 and (self.has_branches or not self.is_equation)
                for point in crowd.suspects(plan, lanes, may_evolve):
                    with suppress(*NO_VERDICT), self.program.running(), self.budget.afresh():
                        if not (sample := self.sampler.visit(point, self.decide)).holds:
                            self.failed.append(sample)
                            return True
                self.least_slack, has_searched = min(self.least_slack, crowd.least_slack), True
        return has_searched

    def _sweep(self) -> None:
        with self.budget.at_most(2 * FAR_SHARE * self.budget.total):
            for point in swept(self.held[0].settler.point):
                with suppress(*NO_VERDICT), self.program.running(), self.budget.at_most(FAR_SHARE * self.budget.total):
                    if not (sample := self.sampler.visit(point, self.decide)).holds:
                        self.failed.append(sample)
                        return

    def _far_out(self) -> None:
        """Sizes, counts and numbers that are larger than the claim's constants could allow for."""
        constants, roles = self.space.constants, self.space.roles
        extreme = max(constants[-1], 1 / constants[0])
        plan: list[Style] = []
        if not self.is_equation:
            plan += () if "law" in self.program.ops else styles.FAR
            plan += [TWO_OUTCOMES] * (not self.program.ops.isdisjoint(("mass", "expect")))
            plan += [replace(styles.POSITIVE, levels=64)] * ("mass" in self.program.ops)
        if (roles.dimensions or roles.indices) and (not self.is_equation or (self.has_branches and extreme > 4)):
            names = [node for node in self.program.nodes if node.op == "sym"]
            axes = max(len(node.args) + sum(size.op != "num" for size in node.shape) for node in names)
            rungs = RUNGS[min(axes, 3)] if STEEP.isdisjoint(self.program.ops) else (6,)
            has_decimals = any(own.denominator > 4 for own in roles.constants)
            needed = (
                extreme
                if self.is_equation
                else max(
                    4 * extreme**2,
                    2 * math.exp(min(extreme, 20)),
                    4000 * (has_decimals or not axes),
                    400 * self._weighs_a_size,
                )
            )
            for rung in rungs[: 1 + sum(rung < needed for rung in rungs)]:
                kinds = (styles.ONES, styles.PLAIN, styles.SPIKE, styles.IDENTITY if axes > 1 else styles.POSITIVE)
                plan += [
                    replace(own, least_size=rung, on_edge=False)
                    for own in kinds[not axes : (4 if rung < 1000 else 3) if axes else 2]
                ]
                plan += [replace(own, least_size=rung) for own in styles.SKEWED if axes == 2 and rung < 100]
                plan += [replace(styles.POSITIVE, least_size=rung, is_uneven=True)] * 2 * (len(roles.dimensions) > 1)
        limit = self.sampler.limit
        with self.budget.at_most(3 * FAR_SHARE * self.budget.total):
            for turn, style in enumerate(plan):
                self.sampler.limit = None
                with self.budget.at_most((2 if style.least_size else 0.3) * FAR_SHARE * self.budget.total):
                    found = self._sample(style, turn, 2)
                if found and not found.holds:
                    self.failed.append(found)
                elif found and (style is TWO_OUTCOMES or (style in LONG_RUNS and self._has_a_rate)):
                    self._crowds([found])
                if self.failed or (self.sampler.limit and style.least_size):
                    break
        self.sampler.limit = limit

    def _rounder(self, failure: Sample) -> Sample:
        """A failure at small round numbers, if there is one, since a reader can check that by hand."""
        point = failure.settler.point
        if self.quick or self.sampler.is_constant or point.style.is_round or point.style.least_size:
            return failure
        self.decide.certified, self.decide.directional, self.sampler.ranges = 2, None, point.ranges
        with self.budget.at_most(AMPLE_SHARE / 2 * self.budget.total):
            for turn, style in enumerate(styles.ROUND * (1 if self.decide.is_inexact else 2)):
                self.sampler.limit = None
                found = self._sample(style, turn, 2)
                if found and not found.holds:
                    return found
                if self.sampler.limit:
                    break
        return failure

    def _describe(self, failure: Sample) -> Counterexample:
        reading, point = failure.reading, failure.settler.point
        values = tuple(self.sampler.values(point).items())
        sides = [to_floats(side) for side in (reading.left, reading.right)]
        if self.claim.is_tensor:
            with self.budget.afresh():
                axes = self.program.axes(self.claim)(point.start(FLOATS))
            sides = [side.reshape(axes) if getattr(side, "size", 0) == math.prod(axes) else side for side in sides]
        remark = reading.remark
        if reading.divergence:
            remark = str(reading.divergence) or REMARKS.get(reading.divergence.blamed[0].op, "")
        left, right = sides[::-1] if self.is_turned else sides
        return Counterexample(values, left, right, remark)
