"""The check of a deep network's gradient: central differences along random directions, with many digits.

At random weights such a gradient vanishes or explodes far past what floats can tell, and moving each entry in turn
would cost a pass through the network for each.
"""

from dataclasses import replace
from fractions import Fraction
from itertools import cycle, islice

from derive.core.build import mul, sym
from derive.core.context import Context
from derive.core.operators import total
from derive.core.term import Term
from derive.numeric.arithmetic.precise import Precise
from derive.numeric.compare import MAX_STEPS, Comparison
from derive.numeric.drawing import styles
from derive.numeric.drawing.settling import Settler
from derive.numeric.evaluation.frames import Frame
from derive.numeric.guard import guarded
from derive.numeric.rules.folds import FOLDS
from derive.numeric.rules.moves import moved
from derive.numeric.sampling import Sampler
from derive.numeric.search import sizes

POINTS = 3
ATTEMPTS = 9
DIGITS = (60, 180, 540)
TOLERANCE = 1e-9
WIDTH = 3  # of the narrowest layer
# Positive weights come last: they keep a long chain of ReLUs alive, but leave its masks untested.
STYLES = (styles.PLAIN,) * 3 + (styles.POSITIVE, styles.SMALL)


def along_directions(cost: Term, variable: Term, gradient: Term, context: Context, depth: int) -> Comparison:
    """Rounding and curvature both shrink as digits are added, and a true error stays."""
    for digits in DIGITS:
        with guarded():
            comparison = _compare(cost, variable, gradient, context, Precise(digits), MAX_STEPS * (2 + depth // 6))
        if comparison.status == "holds":
            break
    return comparison


def _needs_room(sampler: Sampler) -> bool:
    """Whether a numeral may be a place in an array or a sum. The 8 of a layer `W_8` asks nothing of the sizes."""
    return not sampler.program.ops.isdisjoint({"entry", "row", "column", *FOLDS})


def _compare(cost: Term, variable: Term, gradient: Term, context: Context, backend: Precise, steps: int) -> Comparison:
    """Points at which the cost does not move at all say nothing, and are not counted."""
    step = Fraction(1, 10 ** (backend.digits // 3))
    direction = sym("direction", shape=variable.shape)
    terms = [cost, variable, direction, total(mul(gradient, direction))]
    sampler = Sampler(terms, context, "directions", steps)
    if large := sizes.large_sizes(sampler.stated):
        small = sizes.smaller(sampler.stated, large, WIDTH - 2)
        smaller = sizes.restated(sampler.stated, sampler.used, small)
        sampler = Sampler([sizes.renamed(term, small) for term in terms], smaller, "directions", steps)
    program = sampler.program
    codes = [program.code(term) for term in program.terms[1:4]]
    function = moved(program, program.terms[0], program.terms[1], held=codes[0])
    if not _needs_room(sampler):
        sampler.space = replace(sampler.space, roles=replace(sampler.space.roles, least_size=WIDTH))

    def relative_error(settler: Settler, _: Frame) -> float | None:
        frame = settler.refine(backend)
        here, way, slope = (code(frame) for code in codes)
        high, low = (function(frame, here + way * backend.number(sign * step)) for sign in (1, -1))
        width = 2 * backend.number(step)
        scale = max(abs(high - low), abs(slope * width))
        rounding = abs(high) * backend.number(step) ** 3 / TOLERANCE**2
        return float(abs(high - low - slope * width) / scale) if scale > rounding else None

    errors: list[float] = []
    for turn, style in enumerate(islice(cycle(STYLES), ATTEMPTS)):
        found = sampler.find(style, turn, 3, relative_error) if len(errors) < POINTS and not sampler.limit else None
        if found and found[0] is not None:
            errors.append(found[0])
    failed = sum(error > TOLERANCE for error in errors)
    return Comparison(len(errors) - failed, failed, max_error=max(errors, default=0.0))
