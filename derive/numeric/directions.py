"""An equation between gradients, seen along one random direction: one difference in place of one for each entry."""

from typing import cast

from derive.core.term import Term
from derive.numeric.backend import Value, largest
from derive.numeric.differences import slope
from derive.numeric.frames import Code, Frame
from derive.numeric.points import Point
from derive.numeric.program import Program
from derive.numeric.rules import mover


def _is_gradient(term: Term) -> bool:
    return term.op == "diff" and term.args[0].is_scalar and not term.is_scalar


def _linear_parts(term: Term) -> list[Term]:
    """The arrays that the term is a sum or a multiple of."""
    arrays = [argument for argument in term.args if not argument.is_scalar]
    return arrays if term.op == "add" or (term.op == "mul" and len(arrays) == 1) else []


def has_gradient(term: Term) -> bool:
    return _is_gradient(term) or any(map(has_gradient, _linear_parts(term)))


def projected(program: Program, term: Term) -> Code:
    """The inner product of an array with the point's direction."""
    if _is_gradient(term):
        return _along(program, term)
    if not has_gradient(term):
        code = program.code(term)
        return lambda frame: ((value := code(frame)) * _direction(frame, value.shape)).sum(keepdims=True).item()
    parts = [projected(program, part) for part in _linear_parts(term)]
    factors = [program.code(argument) for argument in term.args if argument.is_scalar]

    def combined(frame: Frame) -> Value:
        total = frame.backend.add([part(frame) for part in parts])
        for factor in factors:
            total *= factor(frame)
        return total

    return combined


def _direction(frame: Frame, shape: tuple[int, int]) -> Value:
    point = cast(Point, frame.run.source)
    count = shape[0] * shape[1]
    signs = point.choose(("direction", shape), lambda: [point.random.choice(STEPS) for _ in range(count)])
    return frame.backend.array(signs, shape)


# No entry is left out, and two errors are unlikely to cancel. Whole numbers are exact at every precision.
STEPS = (*range(-64, -16), *range(17, 65))


def _along(program: Program, gradient: Term) -> Code:
    body, variable = map(program.code, gradient.args)
    start, weight = mover(program, gradient.args[1]), program.weight(gradient.args[0])

    def evaluate(frame: Frame) -> Value:
        x, move = variable(frame), start(frame)
        unit = frame.backend.number(min(max(largest(x), 0.05), 4)) / 64
        direction = _direction(frame, x.shape) * unit

        def moved(distance: Value) -> Value:
            frame.run.spend(weight)
            return body(move(x + direction * distance))

        return slope(moved, 0, lambda: body(frame), frame.run) / unit

    return evaluate
