"""How each kind of term is evaluated: one rule an op, from a term to a closure."""

import math
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate, pairwise
from operator import matmul as matrix_product
from typing import TYPE_CHECKING

from derive.core.operators import OPERATORS
from derive.core.term import ONE, Term
from derive.errors import UnsupportedError
from derive.numeric import infinite, names
from derive.numeric.backend import (
    FLOATS,
    Backend,
    ImpreciseError,
    UndefinedError,
    Value,
    entries,
    is_array,
    largest,
    whole,
)
from derive.numeric.conditions import PROPERTIES, RELATIONS, is_close
from derive.numeric.differences import derivative
from derive.numeric.frames import Code, Frame

if TYPE_CHECKING:
    from derive.numeric.program import Program

Rule = Callable[["Program", Term], Code]

# The kind of argument that brings a function back into its domain, where that is not just a positive one.
CURES = {"arcsin": "unit", "arccos": "unit", "inverse": "size"}


def _number(program: "Program", term: Term) -> Code:
    exact = term.data
    if exact.denominator == 1 and abs(exact) < 2**53:
        integer = int(exact)
        return lambda frame: integer
    if not 1e-300 < abs(exact) < 1e300:
        return lambda frame: frame.backend.number(exact)
    rounded = float(exact)
    return lambda frame: rounded if frame.backend is FLOATS else frame.backend.number(exact)


def is_branching(term: Term) -> bool:
    """Whether it takes one of two branches, by the sign of its argument or of the difference of its two."""
    return term.data in ("<", r"\le") if term.op == "rel" else term.op in OPERATORS and bool(OPERATORS[term.op].kink)


def _strict(function: Callable[..., Value], term: Term, program: "Program") -> Code:
    """A function of the back end and the values of the arguments, which are blamed if it has no value there."""
    codes, has_branches = [program.code(argument) for argument in term.args], is_branching(term)

    def evaluate(frame: Frame) -> Value:
        values = []
        for code in codes:  # a comprehension would cost a call
            values.append(code(frame))
        if has_branches and term in (margins := frame.run.margins):
            seen = entries(values[0] - values[1] if values[1:] else values[0])
            margins[term] = min(margins[term][0], *seen), max(margins[term][1], *seen)
        try:
            return function(frame.backend, *values)
        except (ValueError, ZeroDivisionError, FloatingPointError) as error:
            if "overflow" in str(error):
                raise OverflowError from error
            if term.op in ("log", "pow") and type(values[0]) is float and values[0] == 0:
                raise ImpreciseError from error  # it may only have underflowed
            what = "a power or a quotient" if term.op == "pow" else term.op
            raise UndefinedError(f"{what} is outside its domain", *term.args, hint=CURES.get(term.op, "")) from error

    return evaluate


def _plain(function: Callable[..., Value]) -> Rule:
    return lambda program, term: _strict(function, term, program)


def _operator(program: "Program", term: Term) -> Code:
    function = OPERATORS[term.op].evaluate
    if term.args[0].is_scalar and term.op in ("transpose", "trace", "det", "diag"):
        return program.code(term.args[0])
    if term.op == "softmax" and term.cols == ONE:
        return _strict(lambda backend, x: function(backend, x.T).T if is_array(x) else 1, term, program)
    return _strict(function, term, program)


def _add(program: "Program", term: Term) -> Code:
    codes = [program.code(argument) for argument in term.args]
    first, *rest = codes

    def evaluate(frame: Frame) -> Value:
        if frame.backend is not FLOATS:
            return frame.backend.add([code(frame) for code in codes])
        total = first(frame)
        for code in rest:
            total = total + code(frame)
        return total

    return evaluate


def _mul(program: "Program", term: Term) -> Code:
    scalars = [program.code(argument) for argument in term.args if argument.is_scalar]
    arrays = [program.code(argument) for argument in term.args if not argument.is_scalar]

    def evaluate(frame: Frame) -> Value:
        product = 1
        for code in scalars:
            product = code(frame) * product
        # The array goes on the left: mpmath is slow to find that it cannot multiply one.
        for code in arrays:
            product = code(frame) if type(product) is int and product == 1 else code(frame) * product
        return product

    return evaluate


def _matmul(program: "Program", term: Term) -> Code:
    codes = [program.code(argument) for argument in term.args]
    is_scalar, from_right = term.is_scalar, term.cols == ONE

    def evaluate(frame: Frame) -> Value:
        values = [code(frame) for code in codes]
        if frame.backend is not FLOATS:
            frame.run.spend(sum(value.size for value in values) // 2)
        product = (
            reduce(lambda right, left: left @ right, values[::-1]) if from_right else reduce(matrix_product, values)
        )
        return product.item() if is_scalar else product

    return evaluate


def _matpow(backend: Backend, matrix: Value, exponent: Value) -> Value:
    if abs(exponent * 2 % 2) == 1:
        matrix, exponent = _matrix_root(backend, matrix), exponent * 2
    count = whole(exponent)
    return backend.np.linalg.matrix_power(backend.inv(matrix) if count < 0 else matrix, abs(count))


def _matrix_root(backend: Backend, matrix: Value) -> Value:
    """The principal square root, by the iteration of Denman and Beavers."""
    root, inverse = matrix, backend.np.eye(len(matrix), dtype=backend.dtype)
    for _ in range(40):
        previous = root
        root, inverse = (root + backend.inv(inverse)) / 2, (inverse + backend.inv(root)) / 2
        if largest(root - previous) <= backend.epsilon * largest(root):
            return root
    raise ValueError("no real square root")


def _filled(value: int) -> Rule:
    def rule(program: "Program", term: Term) -> Code:
        size = program.size(term)
        return lambda frame: frame.backend.filled(shape, value) if (shape := size(frame)) else value

    return rule


def _identity(program: "Program", term: Term) -> Code:
    size = program.size(term)
    return lambda frame: frame.backend.np.eye(*shape, dtype=frame.backend.dtype) if (shape := size(frame)) else 1


def _selection(program: "Program", term: Term) -> Callable[[Frame, Value], tuple[slice, ...]]:
    """Where an `entry`, `row` or `column` lies in its array."""
    axes = {"entry": (0, 1), "row": (0,), "column": (1,)}[term.op]
    indices = [(axis, program.code(index), index) for axis, index in zip(axes, term.args[1:], strict=True)]

    def select(frame: Frame, array: Value) -> tuple[slice, ...]:
        place = [slice(None), slice(None)]
        for axis, code, index in indices:
            position = whole(code(frame), index)
            if not 1 <= position <= array.shape[axis]:
                raise UndefinedError("an index is out of range", hint="size")
            place[axis] = slice(position - 1, position)
        return tuple(place)

    return select


def _part(program: "Program", term: Term) -> Code:
    code, select, is_scalar = program.hoisted(term.args[0]), _selection(program, term), term.is_scalar

    def evaluate(frame: Frame) -> Value:
        array = code(frame)
        part = array[select(frame, array)]
        return part.item() if is_scalar else part

    return evaluate


def _as_array(backend: Backend, value: Value) -> Value:
    return value if is_array(value) else backend.filled((1, 1), value)


def _blocks(program: "Program", term: Term) -> Code:
    def join(backend: Backend, *values: Value) -> Value:
        cells = [_as_array(backend, value) for value in values]
        return backend.np.block([cells[start:end] for start, end in pairwise(accumulate(term.data, initial=0))])

    return _strict(join, term, program)


def _body(program: "Program", term: Term) -> Callable[[Frame, Value], Value]:
    """The body of a binder, as a function of its bound name."""
    body, index = program.code(term.args[0]), term.args[1]
    affected = program.above(index.data)
    if index.args or (len(affected) > 1 and program.follows(term.args[0], index.data)):
        key = names.key_of(program, index)
        return lambda frame, value: body(frame.move({key(frame): value}, affected))
    return lambda frame, value: body(frame.bind(index.data, value))


def _charged(function: Callable[[Value], Value], weight: int, frame: Frame) -> Callable[[Value], Value]:
    def charged(value: Value) -> Value:
        frame.run.spend(weight)
        return function(value)

    return charged


def _extreme(pick: str) -> Callable[[Backend, list[Value], int], Value]:
    return lambda backend, values, low: reduce(getattr(backend, pick), values)


def _product(backend: Backend, values: list[Value], low: int) -> Value:
    # Starting from a number of the back end keeps a long product of integers short.
    return reduce(lambda product, value: value * product, values, backend.number(1))


FOLDS: dict[str, Callable[[Backend, list[Value], int], Value]] = {
    "sum": lambda backend, values, low: backend.add(values),
    "prod": _product,
    "maxover": _extreme("maximum"),
    "minover": _extreme("minimum"),
    "argmaxover": lambda backend, values, low: low + values.index(max(values)),
    "argminover": lambda backend, values, low: low + values.index(min(values)),
    "stack": lambda backend, values, low: backend.np.vstack([_as_array(backend, value) for value in values]),
}


def _fold(program: "Program", term: Term) -> Code:
    body, fold, weight = _body(program, term), FOLDS[term.op], program.weight(term.args[0])
    first, last = map(program.code, term.args[2:])
    empty = _filled(int(term.op == "prod"))(program, term)

    def evaluate(frame: Frame) -> Value:
        low, high = first(frame), last(frame)
        if high == math.inf or low == -math.inf:
            return _endless(term, _charged(partial(body, frame), weight, frame), low, high, frame)
        low, high = whole(low, term.args[2]), whole(high, term.args[3])
        if high < low:
            if term.op not in ("sum", "prod") or (high < low - 1 and not frame.bound):
                raise UndefinedError("a range of indices is empty", hint="size")
            return empty(frame)
        frame.run.spend((high - low + 1) * weight)
        return fold(frame.backend, [body(frame, index) for index in range(low, high + 1)], low)

    return evaluate


def _endless(term: Term, body: Callable[[int], Value], low: Value, high: Value, frame: Frame) -> Value:
    if term.op != "sum":
        raise UnsupportedError("of the operations over infinitely many indices, only sums can be worked out")
    spread = frame.backend.spread
    try:
        if low != -math.inf:
            return infinite.series(body, whole(low), frame.run)
        middle = 0 if high == math.inf else whole(high)
        below = infinite.series(lambda index: body(-index), -middle, frame.run)
        return below + infinite.series(body, 1, frame.run) if high == math.inf else below
    except UndefinedError as error:
        error.blamed = error.blamed or [term]
        raise
    finally:
        frame.backend.forget_spread(spread)


def _analytic(program: "Program", term: Term) -> Code:
    body, ends = _body(program, term), [program.code(end) for end in term.args[2:]]
    weight = program.weight(term.args[0]) + 4

    def evaluate(frame: Frame) -> Value:
        values, function = [end(frame) for end in ends], _charged(partial(body, frame), weight, frame)
        spread = frame.backend.spread
        try:
            if term.op == "limit":
                return infinite.limit(function, values[0], term.data, frame.run)
            return infinite.integral(function, values[0], values[1], frame.run)
        except UndefinedError as error:
            error.blamed.append(term)
            raise
        finally:
            frame.backend.forget_spread(spread)

    return evaluate


def mover(program: "Program", variable: Term) -> Callable[[Frame], Callable[[Value], Frame]]:
    """From a frame, the frames in which a name, or a part of one, has another value."""
    name = variable.args[0] if variable.op in ("entry", "row", "column") else variable
    if name.op != "sym":
        raise UnsupportedError("only a name, or an entry, row or column of one, can be varied")
    find_key, affected, current = names.key_of(program, name), program.above(name.data), program.code(name)
    select = _selection(program, variable) if name is not variable else None

    def start(frame: Frame) -> Callable[[Value], Frame]:
        key = find_key(frame)
        if select is None:
            return lambda value: frame.move({key: value}, affected)
        array = current(frame)
        place = select(frame, array)

        def move(value: Value) -> Frame:
            copy = array.copy()
            copy[place] = value
            return frame.move({key: copy}, affected)

        return move

    return start


def _diff(program: "Program", term: Term) -> Code:
    body, variable, start = program.hoisted(term.args[0]), program.code(term.args[1]), mover(program, term.args[1])
    direct, weight = program.code(term.args[0]), program.weight(term.args[0])

    def evaluate(frame: Frame) -> Value:
        move = start(frame)
        moved = _charged(lambda value: direct(move(value)), weight, frame)
        return derivative(moved, variable(frame), lambda: body(frame), frame.run)

    return evaluate


def _at(program: "Program", term: Term) -> Code:
    body, start, value = program.code(term.args[0]), mover(program, term.args[1]), program.code(term.args[2])
    size = program.size(term.args[1]) if term.args[2].is_scalar else lambda frame: None

    def evaluate(frame: Frame) -> Value:
        shape = size(frame)
        return body(start(frame)(frame.backend.filled(shape, value(frame)) if shape else value(frame)))

    return evaluate


def _cases(program: "Program", term: Term) -> Code:
    codes = [program.code(argument) for argument in term.args]
    branches, zeros = list(zip(codes[::2], codes[1::2], strict=True)), _filled(0)(program, term)

    def scalar(frame: Frame) -> Value:
        for value, condition in branches:
            if condition(frame):
                return value(frame)
        raise UndefinedError("no case applies", *term.args[1::2])

    def by_entry(frame: Frame) -> Value:
        result = zeros(frame)
        open_ = result == 0
        for value, condition in branches:
            taken = open_ & (condition(frame) != 0)
            if taken.any():
                result, open_ = frame.backend.np.where(taken, value(frame), result), open_ & ~taken
            if not open_.any():
                return result
        raise UndefinedError("no case applies", *term.args[1::2])

    return scalar if term.is_scalar else by_entry


def _relation(program: "Program", term: Term) -> Code:
    """Conditions are 1 or 0, by entry."""
    test = RELATIONS[term.data]
    return _strict(lambda backend, *sides: backend.each(lambda x, y: int(test(backend, x, y)), *sides), term, program)


def _connective(test: Callable[..., bool]) -> Rule:
    return _plain(lambda backend, *values: backend.each(lambda *items: int(test(items)), *values))


def _property(program: "Program", term: Term) -> Code:
    return _strict(lambda backend, x: int(PROPERTIES[term.data](backend, _as_array(backend, x))), term, program)


def _expect(program: "Program", term: Term) -> Code:
    body, weight = program.code(term.args[0]), program.weight(term.args[0])

    def evaluate(frame: Frame) -> Value:
        mean = _charged(body, weight, frame)
        return frame.backend.add([mean(outcome) * chance for chance, outcome in program.outcomes(frame)])

    return evaluate


def _mass(program: "Program", term: Term) -> Code:
    codes = [program.code(argument) for argument in term.args]

    def observed(frame: Frame) -> list[Value]:
        return [item for code in codes for item in entries(code(frame))]

    def evaluate(frame: Frame) -> Value:
        now = observed(frame)
        return sum(
            weight
            for weight, outcome in program.outcomes(frame)
            if all(is_close(frame.backend, x, y) for x, y in zip(now, observed(outcome), strict=True))
        )

    return evaluate


def unsupported(program: "Program", term: Term) -> Code:
    raise UnsupportedError(f"{term.op} over a continuous variable cannot be worked out from samples")


RULES: dict[str, Rule] = {
    **dict.fromkeys(OPERATORS, _operator),
    **dict.fromkeys(FOLDS, _fold),
    **dict.fromkeys(("entry", "row", "column"), _part),
    **dict.fromkeys(("integral", "limit"), _analytic),
    **dict.fromkeys(("argmin", "argmax"), unsupported),
    "num": _number,
    "const": lambda program, term: lambda frame: frame.backend.constant(term.data),
    "sym": names.symbol,
    "call": names.call,
    "entrywise": names.entrywise,
    "add": _add,
    "mul": _mul,
    "pow": _plain(lambda backend, base, exponent: backend.power(base, exponent)),
    "matmul": _matmul,
    "matpow": _plain(_matpow),
    "ones": _filled(1),
    "zeros": _filled(0),
    "identity": _identity,
    "blocks": _blocks,
    "diff": _diff,
    "at": _at,
    "cases": _cases,
    "indicator": lambda program, term: program.code(term.args[0]),
    "rel": _relation,
    "and": _connective(all),
    "or": _connective(any),
    "not": _connective(lambda items: not items[0]),
    "property": _property,
    "expect": _expect,
    "mass": _mass,
}
