"""What a value is, and the ways in which there may be none.

A value is a number or an array. The last two axes of an array are its rows and columns; one of more axes is kept with
all but the first run together. Any axes before those two are *lanes*: the same formula at many points at once. A scalar
that differs between lanes is an array of 1 × 1 matrices, so NumPy's broadcasting does the rest.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy import ndarray

from derive.core.term import Term
from derive.errors import UnsupportedError

Value = Any

LARGEST_WHOLE = 10**18  # past every budget, and cheap to hold


class UndefinedError(Exception):
    """No value at this point. `blamed` gathers the terms that left their domain, and `hint` names a range to try."""

    def __init__(self, reason: str, *blamed: Term, hint: str = "") -> None:
        super().__init__(reason)
        self.blamed = list(blamed)
        self.hint = hint


class NotPositiveError(UndefinedError):
    """The first of the terms that are blamed would have to be positive."""


class UnsettledError(UndefinedError):
    """A limit, a series, an integral or an optimum that was not seen to converge. It may still do so."""


class DivergenceError(UndefinedError):
    """One that was seen not to."""


class ImpreciseError(Exception):
    """Floats cannot give this value, though more digits may."""


class FloatsOnlyError(Exception):
    """The method that finds this value works in floats alone."""


class VaryingError(Exception):
    """Lanes differ where one value is needed, as in a size. They must be taken one at a time."""


def is_array(value: Value) -> bool:
    return type(value) is ndarray


def has_lanes(value: Value) -> bool:
    return type(value) is ndarray and value.ndim > 2


def single(value: Value) -> Value:
    if type(value) is ndarray and value.ndim > 2:
        raise VaryingError
    return value


def entries(value: Value) -> list[Value]:
    return single(value).ravel().tolist() if type(value) is ndarray else [value]


def as_scalar(array: Value) -> Value:
    """A 1 × 1 matrix as a number, unless it has lanes."""
    return array.item() if array.ndim == 2 else array


def as_matrix(value: Value) -> Value:
    return value if type(value) is ndarray else np.array([[value + 0.0 if type(value) is int else value]])


def as_column(value: Value) -> Value:
    matrix = as_matrix(value)
    return matrix if matrix.ndim > 1 and matrix.shape[-1] == 1 else matrix.reshape(*matrix.shape[:-2], -1, 1)


def joined(matrices: Sequence[Value], axis: int) -> Value:
    """Below one another (-2) or side by side (-1), whichever lanes each has."""
    if len(matrices) == 1:
        return matrices[0]
    if len(shapes := {matrix.shape[:-2] for matrix in matrices}) > 1:
        lanes = common_shape(*shapes)
        matrices = [widened(matrix, lanes + matrix.shape[-2:]) for matrix in matrices]
    return np.concatenate(matrices, axis)


@lru_cache(maxsize=1024)
def common_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    return np.broadcast_shapes(*shapes)


def widened(array: Value, shape: tuple[int, ...]) -> Value:
    """As `np.broadcast_to` gives it. Our arrays are so small that a copy is quicker than that view."""
    if array.shape == shape:
        return array
    result = np.empty(shape, array.dtype)
    result[...] = array
    return result


def alike(*arrays: Value) -> list[Value]:
    """All in one shape."""
    shape = common_shape(*{array.shape for array in arrays})
    return [widened(array, shape) for array in arrays]


def summed(array: Value) -> Value:
    """The sum of the entries, in each lane."""
    return as_scalar(np.add.reduce(array, (-2, -1), keepdims=True))


def largest(value: Value) -> Value:
    """The size of the largest entry, in each lane."""
    if type(value) is not ndarray:
        return abs(value)
    return as_scalar(
        abs(value) if value.shape[-2:] == (1, 1) else np.maximum.reduce(abs(value), (-2, -1), keepdims=True)
    )


def peak(value: Value) -> Value:
    """The size of the largest entry in any lane."""
    return np.maximum.reduce(abs(value), None, keepdims=True).item() if type(value) is ndarray else abs(value)


def always(truth: Value) -> bool:
    return bool(np.logical_and.reduce(truth, None) if type(truth) is ndarray else truth)


def is_finite(value: Value) -> Value:
    """By entry."""
    return np.isfinite(value) if type(value) is ndarray and value.dtype != object else abs(value) < math.inf


def is_lenient() -> bool:
    """Whether an entry with no value is to be NaN, so that those beside it go on."""
    return np.geterr()["invalid"] == "ignore"


def lenient() -> np.errstate:
    return np.errstate(all="ignore")


def strict() -> np.errstate:
    return np.errstate(all="raise", under="ignore")


def whole(value: Value, *blamed: Term) -> int:
    if type(value) is int:
        return value
    if type(value) is ndarray:
        if value.shape[-2:] != (1, 1):
            raise UnsupportedError("an array stands where an index or a size should")
        return whole(single(value).item(), *blamed)
    if abs(value) > LARGEST_WHOLE:
        return LARGEST_WHOLE if value.real > 0 else -LARGEST_WHOLE
    nearest = round(float(value.real))
    if abs(value - nearest) > 1e-14 * abs(nearest):
        raise UndefinedError("an index or a size is not a whole number", *blamed, hint="integer")
    return nearest


def whole_lanes(value: Value, *blamed: Term) -> Value:
    """`whole`, of an index that may differ between lanes."""
    if not has_lanes(value):
        return whole(value, *blamed)
    if not (abs(value) < LARGEST_WHOLE).all() or (value != np.rint(value)).any():
        raise VaryingError
    return value.astype(int)


def to_floats(value: Value) -> Value:
    """A float, or an array of them; complex only if it has to be. What is too large for one becomes infinite."""
    if type(value) is ndarray:
        if value.dtype == object:
            value = np.array([to_floats(item) for item in value.flat]).reshape(value.shape)
        return value if value.dtype == complex and value.imag.any() else value.real.astype(float)
    if abs(value.imag) > 1e-14 * abs(value.real):
        return complex(value)
    value = value.real
    return math.inf if value > 1.7e308 else -math.inf if value < -1.7e308 else float(value)
