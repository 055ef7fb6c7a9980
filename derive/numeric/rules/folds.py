"""Rules for sums, products, extremes and stacks over a range of indices."""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from derive.core.term import Term
from derive.numeric.arithmetic.floats import Backend
from derive.numeric.arithmetic.values import UndefinedError, Value, whole
from derive.numeric.evaluation.compiler import Compiler
from derive.numeric.evaluation.frames import Code, Frame
from derive.numeric.evaluation.lanes import stacked, tidied, together
from derive.numeric.rules.endless import endless
from derive.numeric.rules.operations import Rule, filled

# Fewer terms are quicker in turn than in lanes.
MANY = 8


def _product(backend: Backend, values: list[Value]) -> Value:
    # Starting from a number of the back end keeps a long product of integers short.
    return reduce(lambda product, value: value * product, values, backend.number(1))


def _stack(results: Value) -> Value:
    return np.moveaxis(results.reshape(*results.shape[:-2], -1), 0, -2)


IN_TURN: dict[str, Callable[[Backend, list[Value]], Value]] = {
    "sum": lambda backend, values: backend.add(values),
    "prod": _product,
    "maxover": lambda backend, values: reduce(backend.maximum, values),
    "minover": lambda backend, values: reduce(backend.minimum, values),
}
# Of results along a first axis. At a tie, the first index is taken.
AT_ONCE: dict[str, Callable[[Value], Value]] = {
    "sum": lambda results: results.sum(axis=0),
    "prod": lambda results: results.prod(axis=0),
    "maxover": lambda results: results.max(axis=0),
    "minover": lambda results: results.min(axis=0),
    "argmaxover": lambda results: results.argmax(axis=0),
    "argminover": lambda results: results.argmin(axis=0),
    "stack": _stack,
}
FOLDS = frozenset(AT_ONCE)


def _fold(program: Compiler, term: Term) -> Code:
    op, body, weight = term.op, program.function(*term.args[:2]), program.weight(term.args[0])
    first, last = map(program.code, term.args[2:])
    empty, size = filled(int(op == "prod"))(program, term), program.size(term)
    takes_lanes = True

    def is_narrow() -> bool:
        nodes = list(term.args[0].walk())
        has_own = any(
            term.args[1] in node.free
            for node in nodes
            if not node.is_scalar or (node.op in ("call", "sym") and node.args)
        )
        return not has_own and len(program.above(term.args[1].name)) == 1

    def evaluate(frame: Frame) -> Value:
        nonlocal takes_lanes
        low, high = first(frame), last(frame)
        if type(low) is not int or type(high) is not int:
            if math.inf in (abs(end) for end in (low, high) if not isinstance(end, np.ndarray)):
                return endless(program, term, body, low, high, frame)
            low, high = whole(low, term.args[2]), whole(high, term.args[3])
        count, results = high - low + 1, None
        if count < 1:
            if op not in ("sum", "prod") or (count < 0 and not frame.bound):
                raise UndefinedError("a range of indices is empty", hint="size")
            return empty(frame)
        if count >= MANY:
            frame.run.require(count * weight // 128)
            if op == "stack":
                size(frame)
            results = (
                together(body, np.arange(low, high + 1.0), frame, count > MANY**2 and is_narrow())
                if takes_lanes
                else None
            )
        if results is None:
            frame.run.require(count * weight)
            values = [body(frame, index) for index in range(low, high + 1)]
            takes_lanes = takes_lanes and (count < MANY or frame.lanes > 1 or frame.backend.digits > 15)
            if op in IN_TURN:
                return IN_TURN[op](frame.backend, values)
            results = stacked(values, frame)
        result = tidied(AT_ONCE[op](results), term.is_scalar)
        return result + (low if type(result) is int else float(low)) if op.startswith("arg") else result

    return evaluate


RULES: dict[str, Rule] = dict.fromkeys(FOLDS, _fold)
