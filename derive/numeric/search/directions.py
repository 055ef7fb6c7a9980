"""An equation between derivatives by an array, seen along one random direction: one difference in place of many."""

from collections.abc import Iterable

from derive.core.term import Term
from derive.numeric.arithmetic.values import Value, summed
from derive.numeric.evaluation.compiler import Compiler, memoised
from derive.numeric.evaluation.frames import Code, Frame
from derive.numeric.rules.moves import along

# No entry is left out, and two errors are unlikely to cancel. Whole numbers are exact at every precision.
STEPS = (*range(-64, -16), *range(17, 65))


def _linear_parts(term: Term) -> list[Term]:
    """The arrays that the term is a sum or a multiple of."""
    arrays = [argument for argument in term.args if not argument.is_scalar]
    return arrays if term.op == "add" or (term.op == "mul" and len(arrays) == 1) else []


def derivatives(term: Term) -> list[Term]:
    """Those by an array, of which the term is a sum or a multiple."""
    if term.op == "diff" and not term.args[1].is_scalar:
        return [term]
    return [found for part in _linear_parts(term) for found in derivatives(part)]


def projected(program: Compiler, terms: Iterable[Term], example: Term) -> list[Code]:
    """Terms that are shaped like the `example` derivative, times the point's direction."""
    size = program.size(example.args[1])

    def draw(frame: Frame) -> Value:
        rows, cols = size(frame) or (1, 1)
        steps = frame.run.source.choose(("direction", rows, cols), lambda random: random.choices(STEPS, k=rows * cols))
        return frame.backend.array(steps, (rows, cols))

    direction = memoised(draw, example.args[1])
    return [_projected(program, term, example, direction) for term in terms]


def _projected(program: Compiler, term: Term, example: Term, direction: Code) -> Code:
    found = derivatives(term)
    if found == [term] and term.args[0].is_scalar == example.args[0].is_scalar:
        slope = along(program, term)
        return lambda frame: slope(frame, direction(frame))
    if not found or found == [term]:
        code = program.code(term)
        if example.args[0].is_scalar:
            return lambda frame: summed(code(frame) * direction(frame))
        return lambda frame: code(frame) @ direction(frame)
    parts = [_projected(program, part, example, direction) for part in _linear_parts(term)]
    factors = [program.code(argument) for argument in term.args if argument.is_scalar]

    def combined(frame: Frame) -> Value:
        total = frame.backend.add([part(frame) for part in parts])
        for factor in factors:
            total = total * factor(frame)
        return total

    return combined
