"""Whether a relation or a property holds of numbers, allowing for their rounding. Answers are by entry, or by lane."""

from collections.abc import Callable

import numpy as np

from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import Value, as_scalar, is_array, largest, to_floats


def is_close(backend: Backend, x: Value, y: Value) -> Value:
    least = np.minimum if type(x) is np.ndarray or type(y) is np.ndarray else min
    return (x == y) | (abs(x - y) <= least(abs(x), abs(y)) * backend.epsilon)


def _is_below(backend: Backend, x: Value, y: Value) -> Value:
    is_less = backend.real(x) < backend.real(y)
    return is_less is not False and is_less & (is_close(backend, x, y) ^ True)


def _is_at_most(backend: Backend, x: Value, y: Value) -> Value:
    is_less = backend.real(x) < backend.real(y)
    return is_less is True or is_less | is_close(backend, x, y)


RELATIONS: dict[str, Callable[[Backend, Value, Value], Value]] = {
    "=": is_close,
    r"\ne": lambda backend, x, y: is_close(backend, x, y) ^ True,
    "<": _is_below,
    r"\le": _is_at_most,
}


def every(holds: Value) -> Value:
    """Of all the entries, in each lane."""
    if not is_array(holds):
        return holds
    is_one = holds.shape[-2:] == (1, 1) and holds.dtype == bool
    return as_scalar(holds if is_one else holds.all(axis=(-2, -1), keepdims=True))


def _vanishes(backend: Backend, difference: Value, beside: Value) -> Value:
    return largest(difference) <= backend.epsilon**0.6 * largest(beside)


def _is_symmetric(backend: Backend, x: Value) -> Value:
    return _vanishes(backend, x - x.mT, x)


def _least_eigenvalue(backend: Backend, x: Value) -> Value:
    """Beside the largest entry, and zero if it is only rounding. Floats tell all but a near thing."""
    rough = to_floats(x + x.mT)
    least = as_scalar(FLOATS.eigen(rough)[0].real.min(axis=-2, keepdims=True)) / (largest(rough) + 1e-300)
    if backend is not FLOATS and abs(least) < 1e-9 and rough.any():
        least = min(backend.eigen(x + x.mT)[0].flat) / largest(x)
    return least * (abs(least) > backend.epsilon)


def _is_binary(backend: Backend, x: Value) -> Value:
    return every((x == 0) | (x == 1))


def _is_one_hot(backend: Backend, x: Value) -> Value:
    """Of a matrix, each row."""
    return _is_binary(backend, x) & every(x.sum(axis=-1 if x.shape[-1] > 1 else -2, keepdims=True) == 1)


PROPERTIES: dict[str, Callable[[Backend, Value], Value]] = {
    "symmetric": _is_symmetric,
    "skew-symmetric": lambda backend, x: _vanishes(backend, x + x.mT, x),
    "positive definite": lambda backend, x: _is_symmetric(backend, x) & (_least_eigenvalue(backend, x) > 0),
    "positive semidefinite": lambda backend, x: _is_symmetric(backend, x) & (_least_eigenvalue(backend, x) >= 0),
    "orthogonal": lambda backend, x: _vanishes(backend, x.mT @ x - backend.identity(x.shape[-1]), 1),
    "idempotent": lambda backend, x: _vanishes(backend, x @ x - x, x),
    "invertible": lambda backend, x: backend.matrix_rank(x) == max(x.shape[-2:]),
    "diagonal": lambda backend, x: _vanishes(backend, x - np.tril(np.triu(x)), x),
    "lower triangular": lambda backend, x: _vanishes(backend, np.triu(x, 1), x),
    "upper triangular": lambda backend, x: _vanishes(backend, np.tril(x, -1), x),
    "binary": _is_binary,
    "one-hot": _is_one_hot,
    "sign": lambda backend, x: every((x == -1) | (x == 1)),
    "integer": lambda backend, x: every(is_close(backend, x, backend.floor(x))),
    "complex": lambda backend, x: True,
}
