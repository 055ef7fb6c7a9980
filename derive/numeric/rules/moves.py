"""Rules for the terms that give a name another value: `at`, `diff`, and `sg`, which undoes a `diff`."""

from collections.abc import Callable

import numpy as np

from derive.core.term import Term
from derive.errors import UnsupportedError
from derive.numeric.analysis.differences import gradient, slope
from derive.numeric.arithmetic.values import UndefinedError, Value, largest
from derive.numeric.evaluation.compiler import Compiler
from derive.numeric.evaluation.frames import Changes, Code, Frame, Function
from derive.numeric.rules.operations import Rule, selection

# Below so many steps, four evaluations in turn are quicker than four lanes.
LIGHT = 60


def moved(program: Compiler, body: Term, variable: Term, held: Code | None = None) -> Function:
    """A term as a function of a name, or of a part of one. Under `sg`, the variable has the value that `held` gives."""
    name = variable.args[0] if variable.op in ("entry", "row", "column") else variable
    if name.op != "sym":
        raise UnsupportedError("only a name, or an entry, row or column of one, can be varied")
    find_key, affected, current = program.key(name), program.above(name.name), program.code(name)
    select = selection(program, variable) if name is not variable else None
    code, weight = program.code(body), program.weight(body)

    def changes(frame: Frame, value: Value) -> Changes:
        if select:
            array, is_chosen = current(frame), True
            for place, axis in select(frame, array):
                is_chosen = is_chosen & (
                    np.arange(array.shape[axis]).reshape((-1, 1) if axis == -2 else (1, -1)) == place
                )
            value = np.where(is_chosen, value, array)
        return {find_key(frame): value}

    still = None if held is None else lambda frame: changes(frame, held(frame))

    def function(frame: Frame, value: Value) -> Value:
        frame.spend(weight)
        return code(frame.move(changes(frame, value), affected, still))

    return function


def _is_light(program: Compiler, body: Term) -> bool:
    return not (program.has_arrays or program.definitions) and program.order < 2 and program.weight(body) < LIGHT


def _diff(program: Compiler, term: Term) -> Code:
    body, variable = term.args
    current, centre = program.code(variable), program.hoisted(body)
    function, is_light = moved(program, body, variable, current), _is_light(program, body)

    def evaluate(frame: Frame) -> Value:
        try:
            if variable.is_scalar:
                return slope(function, current(frame), lambda: centre(frame), frame, body.is_scalar, is_light)
            return gradient(function, current(frame), lambda: centre(frame), frame, body.is_scalar)
        except UndefinedError as error:
            error.blamed = error.blamed or [variable]
            raise

    return evaluate


def along(program: Compiler, term: Term) -> Callable[[Frame, Value], Value]:
    """A `diff` by an array, times a direction in that array's shape: one difference in place of one for each entry."""
    body, variable = term.args
    current, centre = program.code(variable), program.hoisted(body)
    function = moved(program, body, variable, current)

    def evaluate(frame: Frame, direction: Value) -> Value:
        x, backend = current(frame), frame.backend
        unit = backend.minimum(backend.maximum(largest(x), 0.05), 4) * backend.number(1) / largest(direction)
        step = direction * unit

        def shifted(own: Frame, distance: Value) -> Value:
            return function(own, x + step * distance)

        try:
            return slope(shifted, 0, lambda: centre(frame), frame, body.is_scalar) / unit
        except UndefinedError as error:
            error.blamed = error.blamed or [variable]
            raise

    return evaluate


def _at(program: Compiler, term: Term) -> Code:
    body, variable, value = term.args
    given = program.code(value)
    size = program.size(variable) if value.is_scalar else lambda frame: None

    def filled(frame: Frame) -> Value:
        return frame.backend.filled(shape, given(frame)) if (shape := size(frame)) else given(frame)

    function = moved(program, body, variable, filled)
    return lambda frame: function(frame, filled(frame))


def _stop_gradient(program: Compiler, term: Term) -> Code:
    code = program.code(term.args[0])
    return lambda frame: code(frame.held())


RULES: dict[str, Rule] = {"diff": _diff, "at": _at, "sg": _stop_gradient}
