"""Sample points: the arguments of the function, and the values of the formula there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, cycle, islice
from typing import Any, Literal

import numpy as np

from derive.calculus.gradient import differentiate
from derive.core import build
from derive.core.context import Context
from derive.core.operators import apply
from derive.core.term import BINDERS, INFINITY, ONE, ZERO, E, Term
from derive.errors import DeriveError
from derive.matching.binding import Binding
from derive.matching.calling import Arguments
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import UndefinedError, Value, whole
from derive.numeric.compare import MAX_STEPS
from derive.numeric.drawing import styles
from derive.numeric.drawing.points import Point
from derive.numeric.drawing.settling import Settler
from derive.numeric.evaluation.frames import Frame
from derive.numeric.program import Program
from derive.numeric.roles import family_counts
from derive.numeric.sampling import Sampler
from derive.numeric.search.trial import ATTEMPTS, BRANCHING, MIN_POINTS
from derive.symbolic.inlining import inline

STYLES = (styles.PLAIN, styles.PLAIN, styles.POSITIVE, styles.PLAIN, styles.SMALL, styles.NEGATIVE)
BRANCH_STYLES = tuple(style for style in styles.BRANCHES if style is not styles.MIXED)
# The code may have a threshold or a slice that the formula knows nothing of.
MAGNITUDES = ((1e-3, 1e-2), (0.5, 12), (4, 12), (5, 50), (30, 300), (0.5, 1e3), (1e3, 1e4), (1e5, 1e7))
LONG_SIDES = {1: (20, 1100), 2: (20, 140), 3: (12,)}  # by the most axes that a name has
EXPONENTIALS = frozenset({"exp", "sigmoid", "softmax", "softplus", "logsumexp", "tanh", "cosh", "sinh", "erf"})
SATURATED = 12  # past this, plain code for log(1 - σ(z)) has lost its digits


@dataclass(frozen=True)
class Trial:
    values: dict[Term, Value]  # of the formula's free names
    arguments: Arguments
    expected: list[Any]
    kind: Literal["plain", "extreme", "long"] = "plain"  # at the others, right code may overflow or lose digits


def trials(
    terms: Sequence[Term], bindings: Sequence[Binding], context: Context, samples: int, seed: str
) -> list[Trial]:
    """At numbers near 1, and small sizes."""
    source = _Source(terms, bindings, context, seed)
    plan = [*islice(cycle(STYLES), samples), *(BRANCH_STYLES if source.program.ops & BRANCHING else ())]
    found = list(source.draw(plan))
    if len(found) < min(MIN_POINTS, samples):
        raise DeriveError(f"the formula could not be sampled: {source.sampler.shortfall()}")
    return found


def extreme_trials(terms: Sequence[Term], bindings: Sequence[Binding], context: Context, seed: str) -> Iterator[Trial]:
    """At tiny and huge numbers, at ties and zeros, and on long arrays."""
    program = Program(context, terms)
    plan = [_of_magnitude(low, high, sign) for low, high in MAGNITUDES for sign in (0, 1, -1)]
    plan += [] if program.order else styles.EDGES  # at a kink, code may take any subgradient
    axes = max(
        (len(name.args) + sum(size != ONE for size in name.shape) for name in program.nodes if name.op == "sym"),
        default=0,
    )
    sides = LONG_SIDES[min(axes, 3)] if axes else ()
    try:
        terms = [differentiate(term, context) for term in terms]  # differences would take minutes on long arrays
    except DeriveError:
        sides = sides[:1]
    exponent = _largest_exponent(inline(terms[0], context)) if "log" in program.ops else ZERO
    source = _Source([exponent, *terms], bindings, context, seed)
    long = source.draw([replace(styles.PLAIN, least_size=side) for side in sides])
    for trial in chain(
        (replace(own, kind="extreme") for own in source.draw(plan)), (replace(own, kind="long") for own in long)
    ):
        if trial.expected[0] <= SATURATED:
            yield replace(trial, expected=trial.expected[1:])


def _of_magnitude(low: float, high: float, sign: int) -> styles.Style:
    return replace(styles.PLAIN, draw=styles.between(low, high), sign=sign)


def _largest_exponent(term: Term) -> Term:
    parts = [peak for arg in term.args if (peak := _largest_exponent(arg)) != ZERO]
    if term.op in EXPONENTIALS or (term.op == "pow" and term.args[0] == E):
        exponent = term.args[-1]
        parts.append(apply("abs", exponent) if exponent.is_scalar else apply("norm", exponent, INFINITY))
    peak = reduce(partial(apply, "max"), parts) if parts else ZERO
    if term.op not in BINDERS or term.args[1] not in peak.free:
        return peak
    is_finite = len(term.args) == 4 and term.op != "integral" and term.args[3] != INFINITY
    return build.over("maxover", peak, *term.args[1:]) if is_finite else ZERO


class _Source:
    def __init__(self, terms: Sequence[Term], bindings: Sequence[Binding], context: Context, seed: str) -> None:
        self.terms, self.bindings = terms, bindings
        self.sampler = Sampler(
            [*terms, *(own.term for own in bindings if not own.whole)], context, seed, MAX_STEPS * 10
        )
        self.program = self.sampler.program
        self._counts = family_counts(self.program)

    def draw(self, plan: Sequence[styles.Style]) -> Iterator[Trial]:
        for turn, style in enumerate(plan):
            if found := self.sampler.find(style, turn, ATTEMPTS, self._read):
                yield Trial(self.sampler.values(found[1]), *found[0])

    def _argument(self, binding: Binding, point: Point, frame: Frame, axis: int = 0) -> Any:
        term, roles = binding.term, self.sampler.space.roles
        if binding.whole and axis < len(term.args):
            if (term.data, axis) in self._counts:
                count = whole(self.program.code(self._counts[term.data, axis])(frame))
            else:  # as many as the formula has used
                count = max((indices[axis] for (name, indices), _ in point.cells if name == term.data), default=1)
            frames = (frame.bind(term.args[axis].data, k + 1) for k in range(count))
            members = [self._argument(binding, point, inner, axis + 1) for inner in frames]
            return np.array(members) if len({np.shape(member) for member in members}) == 1 else members
        value = self.program.unpacked(term, self.program.code(term)(frame), frame)
        value = value.ravel() if term.is_vector else value
        if term.data in roles.indices or term.data in roles.dimensions:
            counted = np.rint(value).astype(int) - (term.data in roles.indices)
            return int(counted) if term.is_scalar else counted
        return value

    def _read(self, settler: Settler, frame: Frame) -> tuple[Arguments, list[Any]]:
        program = self.program
        if program.order or "limit" in program.ops:
            # Differences in floats are too rough to judge double precision by, and miss a kink at the point itself.
            from derive.numeric.arithmetic.precise import Precise

            frame = settler.refine(Precise(100))
        expected = [np.asarray(program.unpacked(term, program.code(term)(frame), frame)) for term in self.terms]
        if not all(np.isfinite(value).all() for value in expected):
            raise UndefinedError("a value is not finite")
        if unknown := next((name for (name, _), part in settler.point.cells if isinstance(part, str)), None):
            raise DeriveError(
                f"{unknown.removesuffix('{}')} has no formula, so no code can match it; define it in `let`"
            )
        rough = settler.point.start(FLOATS)
        return {own.parameter.name: self._argument(own, settler.point, rough) for own in self.bindings}, expected
