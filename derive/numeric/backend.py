"""What every back end shares, and the fast one: Python floats, and NumPy for arrays."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from derive.core.term import Term

# A scalar of the back end or an int, or else a two-dimensional array.
Value = Any

MAX_CONDITION = 1e11


class UndefinedError(Exception):
    """No value at this point. `blamed` gathers the terms that left their domain, and `hint` names a likely cure."""

    def __init__(self, reason: str, *blamed: Term, hint: str = "") -> None:
        super().__init__(reason)
        self.blamed = list(blamed)
        self.hint = hint


class ImpreciseError(Exception):
    """Floats cannot give this value, though more digits may."""


def is_array(value: Value) -> bool:
    return getattr(value, "ndim", 0) == 2


def entries(value: Value) -> list[Value]:
    return value.ravel().tolist() if is_array(value) else [value]


def largest(value: Value) -> Value:
    return max(map(abs, value.ravel().tolist()), default=0) if is_array(value) else abs(value)


def whole(value: Value, *blamed: Term) -> int:
    if type(value) is int:
        return value
    if abs(value) > 10**18:
        return 10**18 if value > 0 else -(10**18)  # past every budget, and cheap to hold
    nearest = round(float(value))
    if abs(value - nearest) > 1e-14 * abs(nearest):
        raise UndefinedError("an index or a size is not a whole number", *blamed, hint="integer")
    return nearest


def _by_entry(scalar: Callable[[float], float], name: str = "") -> Callable[["Backend", Value], Value]:
    def method(self: "Backend", x: Value) -> Value:
        if not is_array(x):
            return scalar(x)
        return getattr(self.np, name)(x) if name else self.each(scalar, x)

    return method


class Backend:
    """Floats. Outside a function's domain it raises ValueError or an ArithmeticError, as `math` does."""

    digits = 15
    cost = 1  # of one step, in units of the work budget
    dtype: type = float
    epsilon: Value = 1e-13  # numbers that differ by less, relatively, are taken to be equal
    spread = 0  # see `Precise`

    def forget_spread(self, before: int) -> None:
        """What is lost in the tail of a limit, a series or an integral is meant to be."""

    @cached_property
    def np(self) -> Any:
        import numpy

        return numpy

    def number(self, value: Fraction | float) -> Value:
        return float(value)

    def adopt(self, value: Value) -> Value:
        """A value that was drawn or given in floats."""
        return value

    def constant(self, name: str) -> Value:
        return getattr(math, name)

    def array(self, items: Sequence[Value], shape: tuple[int, int]) -> Value:
        return self.np.array(items, dtype=self.dtype).reshape(shape)

    def filled(self, shape: tuple[int, int], value: Value) -> Value:
        return self.np.full(shape, value, dtype=self.dtype)

    def each(self, function: Callable[..., Value], *values: Value) -> Value:
        """Apply a function of scalars entry by entry."""
        for value in values:
            if is_array(value):
                shape = value.shape
                break
        else:
            return function(*values)
        if len(values) == 1:
            return self.array(list(map(function, entries(value))), shape)
        columns = [entries(value) if is_array(value) else [value] * (shape[0] * shape[1]) for value in values]
        return self.array([function(*items) for items in zip(*columns, strict=True)], shape)

    def add(self, values: Sequence[Value]) -> Value:
        return sum(values[1:], values[0])

    def power(self, base: Value, exponent: Value) -> Value:
        if is_array(base) or is_array(exponent):
            return base**exponent
        return math.pow(base, exponent)

    exp = _by_entry(math.exp, "exp")
    log = _by_entry(math.log, "log")
    log1p = _by_entry(math.log1p, "log1p")
    sin = _by_entry(math.sin, "sin")
    cos = _by_entry(math.cos, "cos")
    tan = _by_entry(math.tan, "tan")
    sinh = _by_entry(math.sinh, "sinh")
    cosh = _by_entry(math.cosh, "cosh")
    tanh = _by_entry(math.tanh, "tanh")
    arcsin = _by_entry(math.asin, "arcsin")
    arccos = _by_entry(math.acos, "arccos")
    arctan = _by_entry(math.atan, "arctan")
    sign = _by_entry(lambda x: int(x > 0) - int(x < 0), "sign")
    erf = _by_entry(math.erf)
    gamma = _by_entry(math.gamma)

    def floor(self, x: Value) -> Value:
        # Rounding must not put 0.3 × 10 below 3.
        return self.each(lambda item: math.floor(item + self.epsilon * abs(item)), x)

    def ceil(self, x: Value) -> Value:
        return -self.floor(-x)

    def maximum(self, x: Value, y: Value) -> Value:
        return self.np.maximum(x, y) if is_array(x) or is_array(y) else max(x, y)

    def minimum(self, x: Value, y: Value) -> Value:
        return self.np.minimum(x, y) if is_array(x) or is_array(y) else min(x, y)

    def inv(self, x: Value) -> Value:
        inverse = self.np.linalg.inv(x)
        if abs(x).max() * abs(inverse).max() > MAX_CONDITION:
            raise ImpreciseError
        return inverse

    def det(self, x: Value) -> Value:
        determinant = float(self.np.linalg.det(x))
        # Beside the volume that the rows could span, so small a value is the rounding of a zero.
        return determinant if abs(determinant) > 1e-14 * abs(x).sum(axis=1).prod() else 0.0

    def trace(self, x: Value) -> Value:
        return sum(x.diagonal().tolist())

    def matrix_rank(self, x: Value) -> Value:
        return int(self.np.linalg.matrix_rank(x, rtol=1e-11))

    def spectral_norm(self, x: Value) -> Value:
        return float(self.np.linalg.norm(x, 2))

    def diag(self, x: Value) -> Value:
        return self.np.diag(x.ravel()) if 1 in x.shape else x.diagonal().reshape(-1, 1)

    def kron(self, x: Value, y: Value) -> Value:
        return self.np.kron(x, y)

    def norm(self, x: Value, p: Value) -> Value:
        if p < 0:
            raise ValueError("a norm has a negative order")
        if p == math.inf or not is_array(x):
            return largest(x)
        if p == 0:
            return sum(item != 0 for item in entries(x))
        total = (x * x if p == 2 else self.power(abs(x), p)).sum(keepdims=True).item()
        return self.power(total, self.number(1) / p)

    def softmax(self, x: Value) -> Value:
        """Of each row."""
        weights = self.exp(x - x.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def logsumexp(self, x: Value) -> Value:
        top = max(entries(x))
        return top + self.log(sum(entries(self.exp(x - top))))


FLOATS = Backend()
