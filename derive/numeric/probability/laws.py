"""Named laws as weighted points: every value of a discrete one, and Gauss's points for a continuous one."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from derive.core import build
from derive.core.laws import LAWS
from derive.core.laws import law as named_law
from derive.core.operators import apply, total
from derive.core.term import HALF, ONE, ZERO, Shape, Term
from derive.numeric.analysis.integrals import Integrand, integral
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import (
    FloatsOnlyError,
    UndefinedError,
    UnsettledError,
    Value,
    always,
    as_column,
    as_scalar,
    is_lenient,
    joined,
    largest,
    peak,
    single,
    whole,
)
from derive.numeric.evaluation.compiler import HIDDEN, Compiler
from derive.numeric.evaluation.frames import Code, Frame, Function
from derive.numeric.evaluation.lanes import across, along, tidied
from derive.numeric.probability.quadrature import Recurrence, gauss, hermite, jacobi, laguerre
from derive.numeric.rules.endless import Traits

# From the results at some points, along a first axis, and the weights of those points.
Combine = Callable[[Value, Value], Value]

POINT = build.sym(HIDDEN + "point")
STANDARD_NORMAL = named_law("normal", ZERO, ONE)
# In place of a count of points: integrate, as a body with a kink or a singularity needs.
ADAPTIVE, ADAPTIVE_WITH_BRANCHES = 0, -1
COUNTS = (2, 3, 4, 6, 11, 16, 25, 40, 63)
# Few points all miss a tail or a bump, and so agree. Odd and even counts take turns, so as to disagree about a step.
WARY_COUNTS = {1: COUNTS[4:], 2: COUNTS[4:], 3: (7, 10, 15, 22, 33), 4: (6, 9, 12, 15)}
MOST_PRECISE = 6  # points. More would be for a body that is no polynomial, and so is not exact anyway
MAX_OUTCOMES = 70_000
MAX_ADAPTIVE = 2  # numbers that are integrated over, one inside the other
CHOICES = 8

# The recurrence of each continuous law, its shape parameters, and where a standard point goes.
STANDARD: dict[str, tuple[Recurrence, Callable[..., tuple[Value, ...]], Callable[..., Value]]] = {
    "normal": (hermite, lambda mean, variance: (), lambda z, mean, variance: z * variance**0.5 + mean),
    "uniform": (jacobi, lambda low, high: (1, 1), lambda u, low, high: u * (high - low) + low),
    "exponential": (laguerre, lambda rate: (), lambda u, rate: u / rate),
    "laplace": (laguerre, lambda middle, scale: (), lambda u, middle, scale: u * scale + middle),
    "gamma": (laguerre, lambda shape, rate: (shape,), lambda u, shape, rate: u / rate),
    "beta": (jacobi, lambda a, b: (a, b), lambda u, a, b: u),
}


def weighted(results: Value, weights: Value) -> Value:
    return tidied((results * weights).sum(axis=0))


def support_of(value: Term, law: Term) -> list[Term]:
    """The conditions under which a value is one of those of a named law."""
    entry = LAWS[law.name]
    low, high = entry.support(*law.args)
    ends = [
        pair
        for pair in ((low, value), (value, high))
        if not any(node.data == "inf" for end in pair for node in end.walk())
    ]
    conditions = [build.rel(left, r"\le", right) for left, right in ends]
    return [*conditions, build.has_property(value, "integer")] if entry.kind == "discrete" else conditions


def density_formula(value: Term, law: Term, is_log: bool) -> Term:
    """An array whose law is that of a scalar has independent entries."""
    formula = LAWS[law.name].log_density(value, *law.args)
    formula = formula if formula.is_scalar else total(formula)
    inside = [
        own if own.is_scalar else build.rel(total(build.indicator(build.logic("not", own))), "=", ZERO)
        for own in support_of(value, law)
    ]
    if is_log:
        return build.cases(formula, build.logic("and", *inside)) if inside else formula
    return build.mul(*map(build.indicator, inside), apply("exp", formula))


def _symmetrised(matrix: Term) -> Term:
    return build.mul(HALF, build.add(matrix, build.transpose(matrix))) if matrix.rows == matrix.cols else matrix


def checked(program: Compiler, law: Term, code: Code) -> Code:
    """Code that has a value only while the parameters of the law are in range."""
    # A derivative moves one entry at a time, which no equation survives, and no symmetry.
    loose = [_symmetrised(own) if own.is_matrix else own for own in law.args]
    conditions = [(program.code(own), own) for own in LAWS[law.name].requires(*loose) if own.data != "="]

    def evaluate(frame: Frame) -> Value:
        for condition, term in conditions:
            if not always(condition(frame) != 0) and not (frame.lanes > 1 and is_lenient()):
                hint = "definite" if term.op == "property" and term.name != "integer" else ""
                raise UndefinedError("a parameter of a distribution is out of range", *term.args, hint=hint)
        return code(frame)

    return evaluate


class _ScalarLaw:
    def __init__(self, program: Compiler, law: Term) -> None:
        self.program, self.law, self.entry = program, law, LAWS[law.name]
        codes = [program.code(parameter) for parameter in law.args]
        self.parameters = checked(program, law, lambda frame: [code(frame) for code in codes])
        self.is_continuous = self.entry.kind == "continuous"

    @cached_property
    def _density(self) -> Function:
        return self.program.function(density_formula(POINT, self.law, is_log=False), POINT)

    def _ends(self, frame: Frame) -> list[Value]:
        return [self.program.code(end)(frame) for end in self.entry.support(*self.law.args)]

    def _whole_numbers(self, frame: Frame) -> Value:
        low, high = map(single, self._ends(frame))
        if high == math.inf:
            mean = float(peak(self.program.code(self.entry.mean(*self.law.args))(frame)))
            high = int(min(mean, 1e9) + 14 * min(mean, 1e9) ** 0.5 + 40)
        low, high = whole(low, self.law), whole(high, self.law)
        if not 0 <= high - low < MAX_OUTCOMES:
            raise UndefinedError("a distribution has too many values to sum over", *self.law.args, hint="unit")
        return np.arange(low, high + 1, self.entry.step, dtype=float if frame.backend is FLOATS else int)

    def count(self, frame: Frame) -> int:
        """Of its values, if it is discrete."""
        return 1 if self.is_continuous else len(self._whole_numbers(frame))

    def _points(self, frame: Frame, count: int) -> tuple[Value, Value, Callable[[Value], Value]]:
        recurrence, shapes, place = STANDARD[self.law.name]
        parameters = self.parameters(frame)
        frame.run.budget.charge(20 + 30 * count * (self.law.name in ("gamma", "beta")))
        points, weights = gauss(recurrence, tuple(map(single, shapes(*parameters))), count, frame.backend)
        if self.law.name == "laplace":
            points, weights = np.concatenate((-points, points)), np.concatenate((weights, weights)) / 2
        return points, weights, lambda point: place(point, *parameters)

    def over(self, frame: Frame, leaf: Function, count: int, combine: Combine) -> Value:
        if not self.is_continuous:
            self.parameters(frame)
            values = self._whole_numbers(frame)
            results, weights = across(leaf, values, frame), across(self._density, values, frame)
            if self.law.name == "poisson":
                terms = results * weights
                if peak(terms[-1]) > 1e-20 * peak(terms) and not is_lenient():
                    raise UnsettledError("a mean was not seen to converge", *self.law.args, hint="unit")
                frame.run.allow(1e-15 * terms)
            return combine(results, weights)
        if count > 0:
            points, weights, place = self._points(frame, count)
            results = across(lambda own, point: leaf(own, place(point)), points, frame)
            return combine(results, along(weights, results))
        self.parameters(frame)
        has_branches = count == ADAPTIVE_WITH_BRANCHES
        integrand = Integrand(lambda own, x: leaf(own, x) * self._density(own, x), False, has_branches, False, self.law)
        low, high = self._ends(frame)
        return integral(integrand, low, high, frame)

    def one(self, frame: Frame, share: float) -> Value:
        """The value that lies that share of the way through its likely ones."""
        if self.is_continuous:
            points, _, place = self._points(frame, CHOICES)
            return place(points.tolist()[int(share * len(points))])
        self.parameters(frame)
        values = self._whole_numbers(frame).astype(int).tolist()
        if len(values) > CHOICES:
            mean = int(peak(self.program.code(self.entry.mean(*self.law.args))(frame)))
            values = sorted(values, key=lambda value: abs(value - mean))[:CHOICES]
        return values[int(share * len(values))]


class Distribution:
    """A named law, for values of some shape. All but a normal with a covariance matrix have independent entries."""

    def __init__(self, program: Compiler, law: Term, shape: Shape) -> None:
        self.program, self.law = program, law
        self._size = program.size(build.ones(shape))
        self._is_array_normal = law.name == "normal" and not all(own.is_scalar for own in law.args)
        self._entries = [law] if law.name == "categorical" or all(own.is_scalar for own in law.args) else []
        self._scalar = (
            _ScalarLaw(program, STANDARD_NORMAL if self._is_array_normal else law)
            if self._entries or self._is_array_normal
            else None
        )
        self.is_continuous = LAWS[law.name].kind == "continuous"
        if self._is_array_normal:
            mean, variance = law.args
            is_full = variance.is_matrix and shape[1] == ONE
            spread = apply_cholesky(_symmetrised(variance)) if is_full else build.sqrt(variance)
            standard = build.sym(HIDDEN + "standard", shape=shape)
            formula = build.add(mean, (build.matmul if is_full else build.mul)(spread, standard))
            self._placed = program.function(formula, standard)
            self._check = checked(program, law, lambda frame: 0)

    def _laws(self, frame: Frame) -> list[_ScalarLaw]:
        """One for each entry."""
        rows, cols = self._size(frame) or (1, 1)
        if self._scalar:
            return [self._scalar] * (rows * cols)
        places = [(build.num(row + 1), build.num(col + 1)) for row in range(rows) for col in range(cols)]
        laws = (self.law.with_args(tuple(build.entry(own, *place) for own in self.law.args)) for place in places)
        return [_ScalarLaw(self.program, law) for law in laws]

    def _assembled(self, frame: Frame, values: list[Value]) -> Value:
        if (size := self._size(frame)) is None:
            return values[0]
        column = joined([frame.backend.matrix(value) for value in values], -2)
        array = column.reshape(*column.shape[:-2], *size)
        if self._is_array_normal:
            self._check(frame)
            return self._placed(frame, array)
        return array

    def from_standard(self, frame: Frame, points: list[Value]) -> Value:
        """Of a normal law: its value where its entries, made standard, are those."""
        if not self._is_array_normal:
            points = [
                STANDARD["normal"][2](point, *law.parameters(frame))
                for point, law in zip(points, self._laws(frame), strict=True)
            ]
        return self._assembled(frame, points)

    def extent(self, frame: Frame) -> tuple[int, int]:
        """How many continuous numbers it has, and how many values the discrete ones make."""
        laws = self._laws(frame)
        return len(laws) * self.is_continuous, math.prod(law.count(frame) for law in laws)

    def over(self, frame: Frame, leaf: Function, count: int, combine: Combine = weighted) -> Value:
        return self._nest(self._laws(frame), [], frame, leaf, count, combine)

    def _nest(
        self, laws: list[_ScalarLaw], values: list[Value], frame: Frame, leaf: Function, count: int, combine: Combine
    ) -> Value:
        if not laws:
            return leaf(frame, self._assembled(frame, values))
        return laws[0].over(
            frame, lambda own, value: self._nest(laws[1:], [*values, value], own, leaf, count, combine), count, combine
        )

    def one(self, frame: Frame, share: Callable[[int], float]) -> Value:
        return self._assembled(frame, [law.one(frame, share(place)) for place, law in enumerate(self._laws(frame))])

    def deviation(self, frame: Frame, value: Value) -> Value:
        """Of the first entry from its mean, on a scale at which it is seldom past 1."""
        law = self.law if self._is_array_normal else self._laws(frame)[0].law
        entry = LAWS[law.name]
        low, high = entry.support(*law.args)
        is_bounded = entry.kind == "discrete" and high.op != "const"
        terms = (
            entry.mean(*law.args),
            build.power(build.sub(high, low), build.num(2)) if is_bounded else entry.variance(*law.args),
        )
        first, mean, square = (
            as_scalar(as_column(own)[..., :1, :])
            for own in (value, *(self.program.code(term)(frame) for term in terms))
        )
        return (first - mean) / (frame.backend.maximum(square, 1e-30) ** 0.5 * (1 if is_bounded else 3))


def apply_cholesky(matrix: Term) -> Term:
    return Term("cholesky", (matrix,), None, matrix.shape)  # type: ignore[arg-type]


def packed(frame: Frame, value: Value, weight: Value, count: int) -> Value:
    """A term of a mean, as one column: the entries, their size, and the weight."""
    matrix = frame.backend.matrix
    size = largest(value) if count > 0 else 0
    return joined([as_column(matrix(value)) * weight, matrix(size * weight), matrix(weight)], -2)


def settled(
    compute: Callable[[int], Value], numbers: int, outcomes: int, body: Callable[[], Traits], frame: Frame
) -> Value:
    """A mean over so many continuous numbers and discrete outcomes, with more points until two rules agree.

    `compute` gives, for a count of points, a weighted sum of what `packed` makes.
    """
    has_branches, is_polynomial = (body().has_branches, body().is_polynomial) if numbers else (False, True)
    if outcomes * 3**numbers > MAX_OUTCOMES or (has_branches and numbers > MAX_ADAPTIVE):
        raise UndefinedError("there are too many outcomes to sum over", hint="size")
    rounding = 1e-14 if frame.backend is FLOATS else 0
    before, error, size = None, math.inf, 0
    for count in () if has_branches else COUNTS if is_polynomial else WARY_COUNTS.get(numbers, COUNTS[1:]):
        if outcomes * count**numbers > MAX_OUTCOMES:
            break
        if count > MOST_PRECISE and frame.backend is not FLOATS:
            raise FloatsOnlyError
        now = compute(count)
        size = frame.backend.maximum(size, as_scalar(abs(now[..., -2:-1, :])))
        if not numbers:
            frame.run.allow(rounding * size)
            return now
        if before is not None:
            change = abs(now - before)
            error, drift = largest(change[..., :-2, :]), as_scalar(change[..., -1:, :])
            is_blind = not (is_polynomial or np.any(size))
            if not is_blind and not np.any((error > 1e-11 * size) | (drift > 1e-11 * as_scalar(now[..., -1:, :]))):
                frame.run.allow(10 * error + 10 * rounding * size)
                return now
        before = now
    if numbers <= MAX_ADAPTIVE and (has_branches or numbers == 1 or not np.any(size)):
        return compute(ADAPTIVE_WITH_BRANCHES if has_branches else ADAPTIVE)
    if not always(error <= 1e-5 * size):
        if numbers <= MAX_ADAPTIVE:
            return compute(ADAPTIVE)
        raise UnsettledError("a mean over many variables was not seen to converge", hint="unit")
    frame.run.allow(10 * error)
    return before
