"""Rules for numbers, arithmetic, operators and conditions: each from a term to a closure."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from itertools import accumulate, pairwise
from math import prod

import numpy as np
from numpy import ndarray

from derive.core.operators import OPERATORS
from derive.core.term import ONE, TWO, Term
from derive.errors import UnsupportedError
from derive.numeric.arithmetic.conditions import PROPERTIES, RELATIONS
from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import (
    ImpreciseError,
    NotPositiveError,
    UndefinedError,
    Value,
    always,
    as_scalar,
    is_array,
    is_finite,
    is_lenient,
    joined,
    lenient,
    summed,
    whole_lanes,
)
from derive.numeric.evaluation.compiler import ROUNDING, Compiler, is_branching
from derive.numeric.evaluation.frames import ENTRIES_A_STEP, Code, Frame
from derive.numeric.evaluation.lanes import picked

Rule = Callable[[Compiler, Term], Code]

# The range that brings a function's argument back into its domain, where that is not just a positive one.
RANGES = {"arcsin": "unit", "arccos": "unit", "inverse": "size", "orthonormalised": "size", "cholesky": "definite"}
PEAKED = frozenset({"pow", "log", "tanh", "sigmoid", "softplus", "erf", "normal_cdf", "gelu", "cosh", "arctan"})
SATURATING = frozenset({"sigmoid", "softplus", "softmax", "logsumexp", "expm", "gelu", "normal_cdf"})
# The cost of a factorisation, in products of two such matrices.
FACTORISING = {"inverse": 2, "det": 1, "rank": 1, "cholesky": 1, "orthonormalised": 4, "matpow": 8, "spectral": 8}
FACTORISING |= dict.fromkeys(("nuclear", "singular_values", "eigenvalues", "eigenvectors", "pinv"), 12)
FACTORISING |= dict.fromkeys(("left_vectors", "right_vectors", "expm", "logm"), 20)


def _switch(term: Term, values: list[Value]) -> Value:
    """What changes sign where the term changes branch, or may have a peak or a pole."""
    first = values[0]
    if term.op in ROUNDING:
        return np.sin(np.pi * first)
    if term.op == "clip":
        return (first - values[1]) * (values[2] - first)
    return first if len(values) == 1 or term.op == "pow" else first - values[1]


def _charge(frame: Frame, value: Value) -> Value:
    if type(value) is ndarray and (value.size > ENTRIES_A_STEP or frame.backend is not FLOATS):
        frame.run.spend_on(value.size)
    return value


def _charge_product(frame: Frame, count: int) -> None:
    """NumPy multiplies matrices far faster than it works entry by entry."""
    frame.run.spend(count // (2000 if frame.backend is FLOATS else 2), count // 2)


def strictly(function: Callable[..., Value], term: Term, program: Compiler, arguments: tuple[Term, ...] = ()) -> Code:
    """A function of the back end and the values of the arguments, which are blamed if it has no value there."""
    codes = [program.code(argument) for argument in arguments or term.args]
    is_watched = term.op in PEAKED or is_branching(term)
    is_saturating = term.op in SATURATING
    passes = 0 if term.args[0].is_scalar else FACTORISING.get(term.op, 0)

    def evaluate(frame: Frame) -> Value:
        values = []
        for code in codes:  # a comprehension would cost a call
            values.append(code(frame))
        if is_watched and (switches := frame.run.switches) is not None:
            switches.setdefault(term, []).append(_switch(term, values))
        if type(first := values[0]) is ndarray:
            _charge(frame, first)
            if passes:
                _charge_product(frame, passes * first.size * min(first.shape[-2:]))
                frame.run.spend(first.size // 8)
        if is_saturating:
            frame.backend.saturate(first * first if term.op in ("gelu", "normal_cdf") else first)
        try:
            return function(frame.backend, *values)
        except (ValueError, ZeroDivisionError, FloatingPointError) as error:
            if "overflow" in str(error):
                raise OverflowError from error
            if term.op in ("log", "pow") and type(first) is float and first == 0 and _may_underflow(program, term):
                raise ImpreciseError from error
            what = "a power or a quotient" if term.op == "pow" else term.op
            is_root = term.op == "pow" and term.args[1].op == "num" and term.args[1].value.denominator > 1
            kind = NotPositiveError if is_root or term.op == "log" else UndefinedError
            raise kind(f"{what} is outside its domain", *term.args, hint=RANGES.get(term.op, "")) from error

    return evaluate


def _may_underflow(program: Compiler, term: Term) -> bool:
    return term.args[0].op != "sym" or bool(program.rules(term.args[0].name))


def plain(function: Callable[..., Value]) -> Rule:
    return lambda program, term: strictly(function, term, program)


def _number(program: Compiler, term: Term) -> Code:
    exact = term.value
    if exact.denominator == 1 and abs(exact.numerator) < 2**53:
        integer = exact.numerator
        return lambda frame: integer
    if abs(exact.numerator.bit_length() - exact.denominator.bit_length()) > 990:

        def extreme(frame: Frame) -> Value:
            if frame.backend is FLOATS:
                raise ImpreciseError
            return frame.backend.number(exact)

        return extreme
    rounded = exact.numerator / exact.denominator
    return lambda frame: rounded if frame.backend is FLOATS else frame.backend.number(exact)


def _operator(program: Compiler, term: Term) -> Code:
    entry = OPERATORS[term.op]
    if entry.entrywise or not any(argument.is_scalar for argument in term.args[: 1 + (term.op == "kron")]):
        return strictly(entry.evaluate, term, program)

    def of_matrices(backend: Backend, x: Value, *rest: Value) -> Value:
        result = entry.evaluate(backend, backend.matrix(x), *(map(backend.matrix, rest) if term.op == "kron" else rest))
        return as_scalar(result) if term.is_scalar and is_array(result) else result

    return strictly(of_matrices, term, program)


def _log(program: Compiler, term: Term) -> Code:
    """A gamma function overflows long before its logarithm does."""
    inner = term.args[0]
    if inner.op == "gamma":
        return strictly(lambda backend, x: backend.log_gamma(x), inner, program)
    return strictly(lambda backend, x: backend.log(x + 0j if program.is_complex else x), term, program)


def _power(program: Compiler, term: Term) -> Code:
    base, exponent = term.args
    if base.op == "norm" and base.args[1] == exponent == TWO and not base.args[0].is_scalar:
        code = program.code(base.args[0])
        return lambda frame: summed(abs(_charge(frame, code(frame))) ** 2)
    if program.is_complex and not (exponent.op == "num" and exponent.value.denominator == 1):
        return strictly(lambda backend, x, y: backend.power(x + 0j, y), term, program)
    return strictly(lambda backend, x, y: backend.power(x, y), term, program)


def _transpose(program: Compiler, term: Term) -> Code:
    code = program.code(term.args[0])
    return code if term.is_scalar else lambda frame: code(frame).mT


def _softmax(program: Compiler, term: Term) -> Code:
    """Along the last axis that is not 1."""
    code = program.code(term.args[0])
    if term.is_scalar:
        return lambda frame: code(frame) * 0 + 1
    if not term.is_tensor:
        turned = term.cols == ONE
        return strictly(lambda backend, x: backend.softmax(x.mT).mT if turned else backend.softmax(x), term, program)
    axes = program.axes(term)

    def of_tensor(frame: Frame) -> Value:
        x = _charge(frame, code(frame))
        return frame.backend.softmax(x.reshape(*x.shape[:-2], -1, axes(frame)[-1])).reshape(x.shape)

    return of_tensor


def _mode_product(program: Compiler, term: Term) -> Code:
    array, matrix, axes = program.code(term.args[0]), program.code(term.args[1]), program.axes(term.args[0])
    axis = int(term.args[2].value) - 1

    def evaluate(frame: Frame) -> Value:
        x, counts, factor = array(frame), axes(frame), frame.backend.matrix(matrix(frame))
        slabs = x.reshape(*x.shape[:-2], prod(counts[:axis]), counts[axis], -1)
        result = _charge(frame, factor[..., None, :, :] @ slabs)
        return result.reshape(*result.shape[:-3], counts[0] if axis else factor.shape[-2], -1)

    return evaluate


def _kron(program: Compiler, term: Term) -> Code:
    size, code = program.size(term), _operator(program, term)
    return lambda frame: (size(frame), code(frame))[1]


def _add(program: Compiler, term: Term) -> Code:
    codes = [program.code(argument) for argument in term.args]
    first, *rest = codes

    def evaluate(frame: Frame) -> Value:
        if frame.backend is not FLOATS:
            return _charge(frame, frame.backend.add([code(frame) for code in codes]))
        total = first(frame)
        for code in rest:
            total = total + code(frame)
        return _charge(frame, total) if type(total) is ndarray else total

    return evaluate


def _product(program: Compiler, factors: list[Term]) -> Code:
    codes = [program.code(factor) for factor in sorted(factors, key=lambda factor: not factor.is_scalar)]
    if len(codes) < 2:
        return codes[0] if codes else lambda frame: 1
    first, *rest = codes

    def evaluate(frame: Frame) -> Value:
        product = first(frame)
        # An array goes on the left: mpmath is slow to find that it cannot multiply one.
        for code in rest:
            product = code(frame) * product
        return _charge(frame, product) if type(product) is ndarray else product

    return evaluate


def _only_where(taken: Value, code: Code, frame: Frame, otherwise: Value) -> Value:
    """A value that need not exist at the entries, or in the lanes, where it is not taken."""
    if always(taken):
        return np.where(taken, code(frame), otherwise)
    with lenient():
        result = np.where(taken, code(frame), otherwise)
    if not is_lenient() and not always(is_finite(result)):
        frame.memo.clear()
        code(frame)  # raises the reason
        raise ImpreciseError
    return result


def _mul(program: Compiler, term: Term) -> Code:
    """An indicator is Iverson's: where it is 0, so is the product, whether or not the rest has a value."""
    rest = _product(program, [factor for factor in term.args if factor.op != "indicator"])
    if not (indicators := [factor for factor in term.args if factor.op == "indicator"]):
        return rest
    masks, zeros = [program.code(own) for own in indicators], filled(0)(program, term)

    def mask(frame: Frame) -> Value:
        product, failure = 1, None
        for code in masks:
            try:
                product = code(frame) * product
            except UndefinedError as error:
                failure = error
        if failure and np.any(product):
            raise failure
        return product

    def evaluate(frame: Frame) -> Value:
        taken = mask(frame)
        if not is_array(taken):
            return rest(frame) if taken else zeros(frame)
        return _only_where(taken != 0, rest, frame, zeros(frame)) if taken.any() else taken * zeros(frame)

    return evaluate


def _cases(program: Compiler, term: Term) -> Code:
    codes = [program.code(argument) for argument in term.args]
    branches, zeros = list(zip(codes[::2], codes[1::2], strict=True)), filled(0)(program, term)

    def evaluate(frame: Frame) -> Value:
        result, is_open = None, True
        for value, condition in branches:
            taken = (condition(frame) != 0) & is_open
            if not is_array(taken):
                if taken:
                    return value(frame) if term.is_scalar else zeros(frame) + value(frame)
            elif taken.any():
                result = _only_where(taken, value, frame, zeros(frame) if result is None else result)
                is_open = is_open & ~taken
                if not np.any(is_open):
                    return result
        if result is not None and is_lenient():
            return np.where(is_open, np.nan, result)
        raise UndefinedError("no case applies", *term.args[1::2])

    return evaluate


def _matmul(program: Compiler, term: Term) -> Code:
    is_scalar, from_right = term.is_scalar, term.cols == ONE
    first, *rest = [program.code(argument) for argument in term.args[:: -1 if from_right else 1]]

    def evaluate(frame: Frame) -> Value:
        product = first(frame)
        for code in rest:
            left, right = (code(frame), product) if from_right else (product, code(frame))
            if left.size + right.size > ENTRIES_A_STEP or frame.backend is not FLOATS:
                frame.run.make_room(left.shape[-2] * right.shape[-1])
                _charge_product(frame, max(left.size * right.shape[-1], right.size * left.shape[-2]))
            product = left @ right
        return as_scalar(product) if is_scalar else product

    return evaluate


def filled(value: int) -> Rule:
    def rule(program: Compiler, term: Term) -> Code:
        size = program.size(term)
        return lambda frame: frame.backend.filled(shape, value) if (shape := size(frame)) else value

    return rule


def _identity(program: Compiler, term: Term) -> Code:
    size = program.size(term)
    return lambda frame: frame.backend.identity(shape[0]) if (shape := size(frame)) else 1


def selection(program: Compiler, term: Term) -> Callable[[Frame, Value], list[tuple[Value, int]]]:
    """Where an `entry`, `row` or `column` lies in its array: places from 0, each with its axis."""
    array, *indices = term.args
    codes, axes = [program.code(index) for index in indices], program.axes(array) if array.is_tensor else None
    along = {"entry": (-2, -1), "row": (-2,), "column": (-1,)}[term.op]

    def select(frame: Frame, value: Value) -> list[tuple[Value, int]]:
        counts = axes(frame) if axes else [value.shape[axis] for axis in along]
        places = []
        for code, index in zip(codes, indices, strict=True):
            places.append((at if type(at := code(frame)) is int else whole_lanes(at, index)) - 1)
        for place, count in zip(places, counts, strict=True):
            if not (0 <= place < count if type(place) is int else always((place >= 0) & (place < count))):
                raise UndefinedError("an index is out of range", hint="size")
        for place, count in zip(places[2:], counts[2:], strict=True):
            places[1] = places[1] * count + place
        return list(zip(places, along, strict=False))

    return select


def _part(program: Compiler, term: Term) -> Code:
    code, select, is_scalar = program.hoisted(term.args[0]), selection(program, term), term.is_scalar

    def evaluate(frame: Frame) -> Value:
        array = code(frame)
        for place, axis in select(frame, array):
            array = picked(array, place, axis)
        return as_scalar(array) if is_scalar else array

    return evaluate


def _blocks(program: Compiler, term: Term) -> Code:
    def join(backend: Backend, *values: Value) -> Value:
        cells = list(map(backend.matrix, values))
        return joined([joined(cells[start:end], -1) for start, end in pairwise(accumulate(term.data, initial=0))], -2)

    return strictly(join, term, program)


def _relation(program: Compiler, term: Term) -> Code:
    """Conditions are 1 or 0, by entry."""
    test = RELATIONS[term.data]
    return strictly(lambda backend, left, right: backend.truth(test(backend, left, right)), term, program)


def _connective(combine: Callable[[Value, Value], Value], neutral: bool) -> Rule:
    def rule(program: Compiler, term: Term) -> Code:
        codes = [program.code(argument) for argument in term.args]
        return lambda frame: frame.backend.truth(reduce(combine, [code(frame) != 0 for code in codes], neutral))

    return rule


def _property(program: Compiler, term: Term) -> Code:
    if term.name not in PROPERTIES:
        raise UnsupportedError(f"samples cannot tell whether something is {term.name}")
    test = PROPERTIES[term.name]
    return strictly(lambda backend, x: backend.truth(test(backend, backend.matrix(x))), term, program, term.args[:1])


RULES: dict[str, Rule] = {
    **dict.fromkeys(OPERATORS, _operator),
    **dict.fromkeys(("entry", "row", "column"), _part),
    "num": _number,
    "const": lambda program, term: lambda frame: frame.backend.constant(term.name),
    "add": _add,
    "mul": _mul,
    "pow": _power,
    "log": _log,
    "transpose": _transpose,
    "softmax": _softmax,
    "kron": _kron,
    "mode_product": _mode_product,
    "matmul": _matmul,
    "matpow": plain(lambda backend, x, exponent: backend.matrix_power(x, exponent)),
    "ones": filled(1),
    "zeros": filled(0),
    "identity": _identity,
    "blocks": _blocks,
    "cases": _cases,
    "indicator": lambda program, term: program.code(term.args[0]),
    "rel": _relation,
    "and": _connective(operator.and_, True),
    "or": _connective(operator.or_, False),
    "not": _connective(operator.xor, True),
    "property": _property,
    # Only facts that are met by construction bring these in.
    "orthonormalised": plain(lambda backend, x: backend.orthonormalised(x)),
    "cholesky": plain(lambda backend, x: backend.cholesky(x)),
}
