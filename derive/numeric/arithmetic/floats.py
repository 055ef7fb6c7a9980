"""What every back end shares, and the fast one: Python floats, and NumPy for arrays and lanes."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
from numpy import ndarray

from derive.numeric.arithmetic.values import (
    ImpreciseError,
    Value,
    always,
    as_scalar,
    is_array,
    is_lenient,
    joined,
    largest,
    peak,
    summed,
)

MAX_CONDITION = 1e11


def _by_entry(scalar: Callable[[float], float], ufunc: np.ufunc | None = None) -> Callable[["Backend", Value], Value]:
    def method(self: "Backend", x: Value) -> Value:
        if ufunc is None:
            return self.each(scalar, self.real(x))
        if type(x) is ndarray:
            return ufunc(x)
        return complex(ufunc(x)) if type(x) is complex else scalar(x)

    return method


def _log_gamma(x: float) -> float:
    return math.lgamma(x) if x > 0 else math.log(math.gamma(x))


def _digamma(x: float) -> float:
    """By reflection, the recurrence up to 12, and then the asymptotic series."""
    if x <= 0:
        return _digamma(1 - x) - math.pi / math.tan(math.pi * (x % 1))
    shift = math.ceil(max(12 - x, 0))
    y = (x + shift) ** -2
    series = y * (1 / 12 - y * (1 / 120 - y * (1 / 252 - y * (1 / 240 - y * (1 / 132 - y * 691 / 32760)))))
    return math.log(x + shift) - 0.5 / (x + shift) - series - sum(1 / (x + step) for step in range(shift))


def _trigamma(x: float) -> float:
    if x <= 0:
        return (math.pi / math.sin(math.pi * (x % 1))) ** 2 - _trigamma(1 - x)
    shift = math.ceil(max(15 - x, 0))
    y = (x + shift) ** -2
    series = 1 + y * (1 / 6 - y * (1 / 30 - y * (1 / 42 - y * (1 / 30 - y * (5 / 66 - y * 691 / 2730)))))
    return series / (x + shift) + y / 2 + sum((x + step) ** -2 for step in range(shift))


def _cleaned(x: Value, is_bad: Value = False) -> tuple[Value, Value]:
    """LAPACK refuses all lanes for one that is not finite. So the identity stands in, beside a factor that is NaN."""
    is_bad = is_bad | ~np.isfinite(x).all(axis=(-2, -1), keepdims=True)
    if not is_bad.any():
        return x, 1
    if x.ndim == 2 or not is_lenient():
        raise ImpreciseError
    return np.where(is_bad, np.eye(*x.shape[-2:]), x), np.where(is_bad, math.nan, 1)


class Backend:
    """Floats. Outside a function's domain it raises ValueError or an ArithmeticError, as `math` does."""

    digits = 15
    cost = 1  # of one step, in units of the work budget
    dtype: type = float
    epsilon: Value = 1e-13  # numbers that differ by less, relatively, are taken to be equal
    rank_tolerance: Value = 1e-11
    spread = cancelled = 0  # see `Precise`

    def set_spread(self, spread: int) -> None:
        """Floats note none."""

    def saturate(self, x: Value) -> None:
        """Notes that e to the minus this size is about to be added to 1."""

    def number(self, value: Fraction | float) -> Value:
        return float(value)

    def adopt(self, value: Value) -> Value:
        """A value that was drawn or given in floats."""
        return value

    def constant(self, name: str) -> Value:
        return 1j if name == "i" else getattr(math, name)

    def array(self, items: Sequence[Value], shape: tuple[int, ...]) -> Value:
        try:
            return np.array(items, dtype=self.dtype).reshape(shape)
        except TypeError:
            return np.array(items, dtype=complex).reshape(shape)

    def filled(self, shape: tuple[int, int], value: Value) -> Value:
        if is_array(value) or type(value) is complex:
            return np.ones(shape) * value
        array: Value = np.empty(shape, self.dtype)
        array.fill(value)
        return array

    def matrix(self, value: Value) -> Value:
        """A scalar as a 1 × 1 matrix."""
        return value if type(value) is ndarray else self.filled((1, 1), value)

    def identity(self, size: int) -> Value:
        return np.eye(size, dtype=self.dtype)

    def truth(self, holds: Value) -> Value:
        """1 or 0, by entry."""
        if type(holds) is not ndarray:
            return int(holds)
        return holds.astype(float) if self.dtype is float else holds.astype(int).astype(self.dtype)

    def real(self, x: Value) -> Value:
        """For what needs an order."""
        is_complex = type(x) is complex or (type(x) is ndarray and x.dtype == complex)
        if not is_complex:
            return x
        if not always(abs(x.imag) <= 1e-11 * (abs(x) + 1)):
            raise ValueError("not a real number")
        return x.real

    def conjugate(self, x: Value) -> Value:
        return x.conj()

    def each(self, function: Callable[..., Value], *values: Value) -> Value:
        """Apply a function of scalars entry by entry."""
        arrays = [value for value in values if type(value) is ndarray]
        if not arrays:
            return function(*values)
        shape, size = arrays[0].shape, arrays[0].size
        if any(array.shape != shape for array in arrays):
            raise ValueError("the arrays differ in size")
        columns = [value.ravel().tolist() if type(value) is ndarray else [value] * size for value in values]
        try:
            return self.array(list(map(function, *columns)), shape)
        except (ValueError, ArithmeticError):
            if not is_lenient():
                raise
        return self.array([self._or_nan(function, items) for items in zip(*columns, strict=True)], shape)

    def _or_nan(self, function: Callable[..., Value], items: Sequence[Value]) -> Value:
        try:
            return function(*items)
        except (ValueError, ArithmeticError) as error:
            return self.number(math.inf if isinstance(error, OverflowError) else math.nan)

    def add(self, values: Sequence[Value]) -> Value:
        return sum(values[1:], values[0])

    def power(self, base: Value, exponent: Value) -> Value:
        if type(base) is ndarray or type(exponent) is ndarray or type(base) is complex or type(exponent) is complex:
            return base**exponent
        return math.pow(base, exponent)

    exp = _by_entry(math.exp, np.exp)
    log = _by_entry(math.log, np.log)
    log1p = _by_entry(math.log1p, np.log1p)
    sin = _by_entry(math.sin, np.sin)
    cos = _by_entry(math.cos, np.cos)
    tan = _by_entry(math.tan, np.tan)
    sinh = _by_entry(math.sinh, np.sinh)
    cosh = _by_entry(math.cosh, np.cosh)
    tanh = _by_entry(math.tanh, np.tanh)
    arcsin = _by_entry(math.asin, np.arcsin)
    arccos = _by_entry(math.acos, np.arccos)
    arctan = _by_entry(math.atan, np.arctan)
    sign = _by_entry(lambda x: int(x > 0) - int(x < 0), np.sign)
    erf = _by_entry(math.erf)
    gamma = _by_entry(math.gamma)
    log_gamma = _by_entry(_log_gamma)
    digamma = _by_entry(_digamma)
    trigamma = _by_entry(_trigamma)

    def floor(self, x: Value) -> Value:
        x = self.real(x)
        # Rounding must not put 0.3 × 10 below 3.
        nudged = x + self.minimum(self.epsilon * abs(x), 1e-3)
        return np.floor(nudged) if is_array(x) else math.floor(nudged)

    def ceil(self, x: Value) -> Value:
        return -self.floor(-x)

    def maximum(self, x: Value, y: Value) -> Value:
        x, y = self.real(x), self.real(y)
        return np.maximum(x, y) if type(x) is ndarray or type(y) is ndarray else max(x, y)

    def minimum(self, x: Value, y: Value) -> Value:
        x, y = self.real(x), self.real(y)
        return np.minimum(x, y) if type(x) is ndarray or type(y) is ndarray else min(x, y)

    def norm(self, x: Value, p: Value) -> Value:
        if not always(p >= 0):
            raise ValueError("a norm has a negative order")
        if not is_array(x) or (not is_array(p) and p == math.inf):
            return largest(x)
        if not is_array(p) and p == 0:
            return summed(self.truth(x != 0))
        return self.power(summed(self.power(abs(x), p)), self.number(1) / p)

    def softmax(self, x: Value) -> Value:
        """Of each row."""
        weights = self.exp(x - x.max(axis=-1, keepdims=True))
        return weights / weights.sum(axis=-1, keepdims=True)

    def logsumexp(self, x: Value) -> Value:
        top = as_scalar(x.max(axis=(-2, -1), keepdims=True))
        return top + self.log(summed(self.exp(x - top)))

    def trace(self, x: Value) -> Value:
        return summed(x.diagonal(axis1=-2, axis2=-1)[..., None])

    def diag(self, x: Value) -> Value:
        if 1 not in x.shape[-2:]:
            return x.diagonal(axis1=-2, axis2=-1)[..., None]
        return x * self.identity(max(x.shape[-2:]))

    def kron(self, x: Value, y: Value) -> Value:
        blocks = x[..., :, None, :, None] * y[..., None, :, None, :]
        return blocks.reshape(*blocks.shape[:-4], x.shape[-2] * y.shape[-2], -1)

    def vec(self, x: Value) -> Value:
        """Column after column."""
        return x.mT.reshape(*x.shape[:-2], -1, 1)

    def tril(self, x: Value) -> Value:
        return np.tril(x)

    def triu(self, x: Value) -> Value:
        return np.triu(x)

    def inv(self, x: Value) -> Value:
        try:
            inverse = np.linalg.inv(x)
        except np.linalg.LinAlgError:
            if x.ndim == 2:
                raise
            x, marks = _cleaned(x, np.linalg.det(x)[..., None, None] == 0)
            inverse = np.linalg.inv(x) * marks
        is_rough = largest(x) * largest(inverse) > MAX_CONDITION
        return inverse * _cleaned(x, is_rough)[1] if np.any(is_rough) else inverse

    def det(self, x: Value) -> Value:
        determinant = as_scalar(np.asarray(np.linalg.det(x))[..., None, None])
        # Beside the volume that the rows could span, so small a value may be the rounding of a zero.
        size = x.shape[-1]
        if size < 8 and always(abs(determinant) > 1e-12 * (largest(x) * size) ** size):
            return determinant
        values = self.singular_values(x / self.maximum(abs(x).max(axis=-1, keepdims=True), 1e-300))
        return determinant * as_scalar(values[..., -1:, :] > 1e-14 * values[..., :1, :])

    def svd(self, x: Value) -> tuple[Value, Value, Value]:
        """Thin: U, the singular values as a column, and V."""
        x, marks = _cleaned(x)
        left, values, right = np.linalg.svd(x, full_matrices=False)
        return left * marks, values[..., None] * marks, right.mT.conj() * marks

    def singular_values(self, x: Value) -> Value:
        x, marks = _cleaned(x)
        return np.linalg.svdvals(x)[..., None] * marks

    def eigen(self, x: Value) -> tuple[Value, Value]:
        """The eigenvalues as a column, in no order, and the eigenvectors."""
        is_symmetric = self.is_symmetric(x)
        x, marks = _cleaned(x)
        values, vectors = np.linalg.eigh(x) if is_symmetric else np.linalg.eig(x)
        return values[..., None] * marks, vectors

    def is_symmetric(self, x: Value) -> bool:
        return not np.any(largest(x - self.conjugate(x.mT)) > self.epsilon * largest(x))

    def _descending(self, values: Value) -> Value:
        """Complex ones go by their real parts."""
        rough = values.astype(complex)
        return np.lexsort((-rough.imag, -rough.real), axis=-2)

    def eigenvalues(self, x: Value) -> Value:
        values = self.eigen(x)[0]
        return np.take_along_axis(values, self._descending(values), axis=-2)

    def eigenvectors(self, x: Value) -> Value:
        values, vectors = self.eigen(x)
        vectors = np.take_along_axis(vectors, self._descending(values).mT, axis=-1)
        vectors = vectors / self._leading(vectors)
        return vectors * self.power((abs(vectors) ** 2).sum(axis=-2, keepdims=True), -0.5)

    def _leading(self, vectors: Value) -> Value:
        """The sign of each column's largest entry. Dividing by it makes every precision choose the same vectors."""
        sizes = abs(vectors.astype(complex)) * (1 - 1e-9 * np.arange(vectors.shape[-2])[:, None])
        return self.sign(np.take_along_axis(vectors, sizes.argmax(axis=-2, keepdims=True), axis=-2))

    def left_vectors(self, x: Value) -> Value:
        left, _, right = self.svd(x)
        return left / self._leading(right)

    def right_vectors(self, x: Value) -> Value:
        right = self.svd(x)[2]
        return right / self._leading(right)

    def matrix_rank(self, x: Value) -> Value:
        values = self.singular_values(x)
        return summed(self.truth(values > self.rank_tolerance * values[..., :1, :]) + values * 0)

    def spectral_norm(self, x: Value) -> Value:
        return largest(self.singular_values(x))

    def nuclear(self, x: Value) -> Value:
        return summed(self.singular_values(x))

    def pinv(self, x: Value) -> Value:
        left, values, right = self.svd(x)
        is_kept = values > self.rank_tolerance * values[..., :1, :]
        return right @ (self.conjugate(left.mT) * (self.truth(is_kept) / np.where(is_kept, values, self.number(1))))

    def expm(self, x: Value) -> Value:
        """By scaling, Taylor's series and squaring."""
        x, marks = _cleaned(x, largest(x) > 1e4)
        halvings = max(0, math.frexp(peak(x) * x.shape[-1])[1] + 1)
        result = identity = self.identity(x.shape[-1])
        for order in range(16, 0, -1):
            result = identity + x @ result / (order * 2**halvings)
        return np.linalg.matrix_power(result, 2**halvings) * marks

    def _of_eigenvalues(self, function: Callable[[Value], Value], x: Value) -> Value:
        """The principal value of a function of a matrix."""
        values, vectors = self.eigen(x)
        values = values * self.truth(abs(values) > self.epsilon * largest(values))
        if self.is_symmetric(x):
            return vectors @ (self.conjugate(vectors.mT) * function(values))
        return self.real(vectors @ (self.inv(vectors) * function(values)))

    def logm(self, x: Value) -> Value:
        return self._of_eigenvalues(self.log, x)

    def matrix_power(self, x: Value, exponent: Value) -> Value:
        if is_array(exponent) or exponent.imag or exponent != int(exponent.real):
            return self._of_eigenvalues(lambda values: self.power(values, exponent), x)
        count = int(exponent.real)
        return np.linalg.matrix_power(self.inv(x) if count < 0 else x, abs(count))

    def orthonormalised(self, x: Value) -> Value:
        """The columns, by Gram and Schmidt. A second pass mends what rounding left."""
        if x.shape[-1] > x.shape[-2]:
            raise ValueError("there are more columns than rows")
        basis = x[..., :0]
        for place in range(x.shape[-1]):
            column = given = x[..., place : place + 1]
            for _ in range(2 if place else 0):
                column = column - basis @ (basis.mT @ column)
            length = self.norm(column, 2)
            basis = joined([basis, column * self.power(length * (length > 1e-8 * largest(given)), -1)], -1)
        return basis

    def cholesky(self, x: Value) -> Value:
        """The lower triangular L with L Lᵀ = x."""
        columns = []
        for place in range(x.shape[-1]):
            column = x[..., place : place + 1] * self.power(as_scalar(x[..., place, place, None, None]), -0.5)
            columns.append(column)
            x = x - column @ column.mT
        return np.tril(joined(columns, -1))


FLOATS = Backend()
