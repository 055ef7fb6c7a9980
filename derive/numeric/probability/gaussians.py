"""Conditioning on linear functions of independent normal variables, as in `E[X | X + Y]`."""

from collections.abc import Callable

from derive.core import build
from derive.core.term import ONE, Term
from derive.errors import UnsupportedError
from derive.numeric.arithmetic.values import Value, as_column, as_scalar, joined, peak, single
from derive.numeric.evaluation.frames import Changes, Frame
from derive.numeric.probability.laws import STANDARD_NORMAL, Distribution, settled
from derive.numeric.probability.outcomes import Lawful, Leaf, Outcomes
from derive.numeric.rules.endless import Traits


def too_hard() -> UnsupportedError:
    return UnsupportedError(
        "a continuous quantity can be given only if it has a law of its own, or is linear in normal variables"
    )


def given_linear(
    outcomes: Outcomes, fixed: Changes, given: list[tuple[Term, Value]], leaf: Leaf, body: Callable[[], Traits]
) -> Value:
    """`fixed` are the discrete names that are given too.

    The terms are a + A z in standard variables z. Given their values, z is free only along the null space of A.
    """
    space, frame, backend = outcomes.space, outcomes.frame, outcomes.frame.backend
    program = space.program

    def terms(own: Frame) -> Value:
        return joined([as_column(backend.matrix(program.code(term)(own))) for term, _ in given], -2)

    found = list(Outcomes(space, frame, outcomes.known | fixed).find(terms).values())
    sources = [own for own in found if isinstance(own, Lawful) and own.distribution.law.name == "normal"]
    is_plain = all(program.context.random.isdisjoint(program.context.reach(own.distribution.law)) for own in sources)
    others = Outcomes(space, frame, outcomes.known).find(lambda own: leaf(own, 1, 1))
    paired = space.pairs(list(({own.key: own for own in found} | others).values()), frame)
    if len(sources) < len(found) or not is_plain or any(own in sources for pair in paired for own in pair):
        raise too_hard()
    counts = [own.extent(frame)[0] for own in sources]

    def placed(own: Frame, z: Value) -> Changes:
        points = iter([as_scalar(z[..., place : place + 1, :]) for place in range(sum(counts))])
        return {
            source.key: source.distribution.from_standard(source.inside(own), [next(points) for _ in range(count)])
            for source, count in zip(sources, counts, strict=True)
        }

    def at(z: Value) -> Value:
        return single(terms(Outcomes(space, frame, outcomes.known | fixed | placed(frame, z)).start(frame)))

    identity = backend.identity(sum(counts))
    offset = at(identity[:, :1] * 0)
    slopes = joined([at(identity[:, place : place + 1]) - offset for place in range(sum(counts))], -1)
    check = backend.array([backend.number(2 - 5 * place) / 3 for place in range(sum(counts))], (-1, 1))
    if peak(at(check) - offset - slopes @ check) > 1e-9 * (peak(slopes) + peak(offset)):
        raise too_hard()
    inverse = backend.pinv(slopes)
    middle = inverse @ (joined([as_column(backend.matrix(value)) for _, value in given], -2) - offset)
    lengths, vectors = backend.eigen((identity - inverse @ slopes + (identity - inverse @ slopes).mT) / 2)
    free = vectors[:, lengths[:, 0] > 0.5]

    def inner(own: Frame, z: Value) -> Value:
        return Outcomes(space, own, outcomes.known | placed(own, z)).mean(leaf, body)

    if not free.size:
        return inner(frame, middle)
    standard = Distribution(program, STANDARD_NORMAL, (build.num(free.shape[1]), ONE))

    def compute(count: int) -> Value:
        def term(own: Frame, point: Value) -> Value:
            return inner(Frame(own.run, own.layer, frame.bound, lanes=own.lanes), middle + free @ backend.matrix(point))

        return standard.over(frame, term, count)

    return settled(compute, free.shape[1], 1, body, frame)
