"""The back end of many digits: mpmath numbers, in NumPy arrays of objects. It takes one point at a time."""

import threading
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import mpmath
import numpy as np

from derive.errors import LimitError
from derive.numeric.arithmetic.floats import Backend
from derive.numeric.arithmetic.values import Value, largest

# Reducing a larger argument of exp or sin would itself take that many bits.
MAX_ARGUMENT_BITS = 4000
TOO_LARGE = "a number here is too large to work out"


@lru_cache(maxsize=64)
def _arithmetic(digits: int, thread: int) -> Any:
    """A context of our own, so that the precision of the user's mpmath is neither read nor changed.

    Its functions raise its precision while they run, so threads cannot share one.
    """
    context = mpmath.MPContext()
    context.dps = digits
    return context


def _by_entry(name: str, saturation: Callable[[Value], Value] | None = None) -> Callable[[Any, Value], Value]:
    """`saturation` gives the digits that it takes to tell the function's value from its asymptote."""

    def method(self: "Precise", x: Value) -> Value:
        function = getattr(self.mp, name)

        def scalar(item: Value) -> Value:
            item = self.mp.convert(item)
            if name not in ("ln", "atan"):
                self.require_moderate(item)
            if saturation and self.watchful:
                self.spread = max(self.spread, int(min(saturation(abs(item)), 10**9)))
            return self.checked(function(item), item)

        return self.each(scalar, x)

    return method


def _flatness(size: Value) -> Value:
    """Near zero, exp and cos are all but 1."""
    return -0.6 * mpmath.mag(size) if size else 0


class Precise(Backend):
    """A `watchful` one notes in `spread` how many digits it takes for no term of a sum to be lost beside another.

    It notes in `cancelled` the most digits that a sum has lost because its terms all but cancel.
    """

    dtype = object

    def __init__(self, digits: int, watchful: bool = False) -> None:
        self.digits = digits
        self.cost = 8 + digits**2 // 10_000
        self.watchful = watchful
        self.spread = 0
        self.mp = _arithmetic(digits, threading.get_ident())
        self.epsilon = self.mp.ldexp(1, -2 * digits)
        self.rank_tolerance = self.mp.ldexp(1, -digits)
        self._fractions: dict[Fraction, Value] = {}

    def __eq__(self, other: object) -> bool:
        """Two with one arithmetic give the same numbers."""
        return isinstance(other, Precise) and self.mp is other.mp

    def __hash__(self) -> int:
        return self.digits

    def set_spread(self, spread: int) -> None:
        self.spread = spread

    def saturate(self, x: Value) -> None:
        if self.watchful:
            self.spread = max(self.spread, int(min(largest(x), 10**9)))

    def checked(self, result: Value, *arguments: Value) -> Value:
        """mpmath leaves the real line, or returns an infinity, where `math` raises."""
        is_real = type(result) is self.mp.mpf or any(type(argument) is self.mp.mpc for argument in arguments)
        if not is_real or not self.mp.isfinite(result):
            raise ValueError("not a real number")
        return result

    def real(self, x: Value) -> Value:
        return x if type(x) is self.mp.mpf else self.each(self._real_part, x)

    def _real_part(self, item: Value) -> Value:
        if type(item) is not self.mp.mpc:
            return item
        if abs(item.imag) > self.epsilon * (abs(item) + 1):
            raise ValueError("not a real number")
        return item.real

    def conjugate(self, x: Value) -> Value:
        return self.each(self.mp.conj, x)

    def require_moderate(self, value: Value) -> None:
        if self.mp.mag(value) > MAX_ARGUMENT_BITS and self.mp.isfinite(value):
            raise LimitError(TOO_LARGE)

    def number(self, value: Fraction | float) -> Value:
        if not isinstance(value, Fraction):
            return self.mp.mpf(value)
        if value not in self._fractions:
            self._fractions[value] = self.mp.mpf(value.numerator) / value.denominator
        return self._fractions[value]

    def adopt(self, value: Value) -> Value:
        return self.each(self._decimal, value)

    def _decimal(self, value: Value) -> Value:
        """A drawn 0.1 means a tenth, so that it meets a bound of 0.1 exactly."""
        if type(value) is int:
            return value
        if isinstance(value, float) and abs(value) < 1e9 and round(value, 6) == value:
            return self.mp.mpf(round(value * 10**6)) / 10**6
        return self.mp.convert(value)

    def constant(self, name: str) -> Value:
        return +getattr(self.mp, "j" if name == "i" else name)

    def add(self, values: Sequence[Value]) -> Value:
        return self.each(self._watched_sum, *values) if self.watchful else super().add(values)

    def _watched_sum(self, *items: Value) -> Value:
        total = sum(items)
        if not self.mp.isfinite(total) or not (sizes := [self.mp.mag(item) for item in items if item]):
            return total
        most, size = max(sizes), self.mp.mag(total)
        self.spread = max(self.spread, (most - min(sizes)) * 3 // 10)
        self.cancelled = max(self.cancelled, (most - size) * 3 // 10 if total else self.digits)
        # What is left of terms that cancel is rounding, and must not be given a sign.
        return total if size > most - self.mp.prec + 16 else 0

    def power(self, base: Value, exponent: Value) -> Value:
        return self.each(self._power, base, exponent)

    def _power(self, base: Value, exponent: Value) -> Value:
        if type(exponent) is int and abs(exponent) < 1000:
            return self.mp.convert(base) ** exponent
        base, exponent = self.mp.convert(base), self.mp.convert(exponent)
        self.require_moderate(exponent)
        if self.mp.mpc in (type(base), type(exponent)):
            return self.checked(self.mp.power(base, exponent), base, exponent)
        if base > 0 and abs(exponent) > 10**6:
            return self.exp(exponent * self.mp.ln(base))
        nearest = self.mp.nint(exponent)
        if base < 0 and abs(exponent - nearest) <= self.epsilon:
            exponent = nearest
        return self.checked(self.mp.mpf(base) ** exponent)

    exp = _by_entry("exp", _flatness)
    log = _by_entry("ln")
    log1p = _by_entry("log1p")
    sin = _by_entry("sin")
    cos = _by_entry("cos", _flatness)
    tan = _by_entry("tan")
    sinh = _by_entry("sinh", abs)
    cosh = _by_entry("cosh", abs)
    tanh = _by_entry("tanh", abs)
    arcsin = _by_entry("asin")
    arccos = _by_entry("acos")
    arctan = _by_entry("atan")
    sign = _by_entry("sign")
    erf = _by_entry("erf", lambda x: x * x / 2)
    gamma = _by_entry("gamma")
    digamma = _by_entry("digamma")

    def trigamma(self, x: Value) -> Value:
        return self.each(lambda item: self.checked(self.mp.psi(1, item), item), x)

    def log_gamma(self, x: Value) -> Value:
        return self.log(self.gamma(x))

    def floor(self, x: Value) -> Value:
        most = self.epsilon**0.5
        return self.each(lambda item: self.mp.floor(item + min(self.epsilon * abs(item), most)), self.real(x))

    def _eliminate(self, x: Value, extra: Value, share: float) -> tuple[list[list[Value]], int, Value]:
        """Gauss-Jordan on `x` with `extra` beside it: the rows, the rank and the determinant.

        A pivot counts as zero when it has lost that `share` of the digits.
        """
        rows = [[self.mp.convert(item) for item in row] for row in np.hstack((x, extra)).tolist()]
        negligible = self.mp.ldexp(largest(x), -int(self.mp.prec * share))
        rank, determinant = 0, self.mp.one
        for column in range(x.shape[1]):
            size, best = max(((abs(rows[row][column]), row) for row in range(rank, len(rows))), default=(0, 0))
            if size <= negligible:
                determinant = self.mp.zero
                continue
            rows[rank], rows[best] = rows[best], rows[rank]
            pivot = rows[rank][column]
            determinant *= pivot if best == rank else -pivot
            lead = rows[rank][column:] = [item / pivot for item in rows[rank][column:]]
            for row in rows:
                if row is not rows[rank] and (factor := row[column]):
                    row[column:] = [item - factor * above for item, above in zip(row[column:], lead, strict=True)]
            rank += 1
        return rows, rank, determinant

    def inv(self, x: Value) -> Value:
        size = len(x)
        rows, rank, _ = self._eliminate(x, np.eye(size, dtype=object), 0.3)
        if rank < size:
            raise ValueError("a singular matrix")
        return self.array([item for row in rows for item in row[size:]], x.shape)

    def det(self, x: Value) -> Value:
        return self._eliminate(x, x[:, :0], 0.9)[2]

    def matrix_rank(self, x: Value) -> Value:
        return self._eliminate(x, x[:, :0], 0.3)[1]

    def _through_mpmath(self, function: Callable[..., Value], x: Value, **options: bool) -> Value:
        try:
            return function(self.mp.matrix(x.tolist()), **options)
        except RuntimeError as error:  # its iteration did not converge
            raise ValueError(str(error)) from error

    def _from_mpmath(self, matrix: Value) -> Value:
        return np.array(matrix.tolist(), dtype=object)

    def svd(self, x: Value) -> tuple[Value, Value, Value]:
        left, values, right = map(self._from_mpmath, self._through_mpmath(self.mp.svd, x))
        count = min(x.shape)
        return left[:, :count], values[:count], self.conjugate(right[:count].T)

    def singular_values(self, x: Value) -> Value:
        return self._from_mpmath(self._through_mpmath(self.mp.svd, x, compute_uv=False))[: min(x.shape)]

    def eigen(self, x: Value) -> tuple[Value, Value]:
        values, vectors = self._through_mpmath(self.mp.eigh if self.is_symmetric(x) else self.mp.eig, x)[:2]
        is_real = all(abs(value.imag) <= self.epsilon * (abs(value) + 1) for value in values)
        return self.array([value.real if is_real else value for value in values], (-1, 1)), self._from_mpmath(vectors)

    def expm(self, x: Value) -> Value:
        if largest(x) > 10**9:
            raise LimitError(TOO_LARGE)
        return self._from_mpmath(self._through_mpmath(self.mp.expm, x))
