"""Claims built as terms, and what the samples must say of each."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from terms import GE, LE, det, exp, f, given, log, member, norm, sin, size, square, tanh, total, trace, variance

from derive.core import build as b
from derive.core.build import add, diff, div, entry, matmul, mul, neg, num, over, power, rel, sub, sym, transpose
from derive.core.context import Context, Definition
from derive.core.operators import apply
from derive.core.term import HALF, INFINITY, ONE, PI, TRUE, TWO, ZERO, Term
from derive.errors import DeriveError, LimitError
from derive.numeric.compare import compare
from derive.numeric.evaluate import Evaluator, evaluate

x, y, c, p, h, i, j, k, t, m, n = map(sym, "xycphijktmn")
u, v, w = (sym(name, shape=(n, ONE)) for name in "uvw")
r = sym("r", shape=(m, ONE))
A, B = (sym(name, shape=(n, n)) for name in "AB")
X = sym("X", shape=(m, n))
R, S = sym("R"), sym("S")


def slope(name, argument, order=1):
    return b.entrywise(name, order, argument)


a, z, s, q, state = map(member, "azsqh")
residual = sub(matmul(X, w), r)
quadratic = matmul(transpose(u), A, u)
previous = sub(t, ONE)
SOFTMAX = Definition(s(i), div(exp(z(i)), total(exp(z(k)), k)), frozenset({i}))
RECURRENCE = Definition(state(t), add(mul(x, a(t)), mul(c, state(previous))), frozenset({t}))
START = Definition(state(ZERO), ZERO)
SIMPLEX = rel(total(q(i)), "=", ONE)
BIG = sym("G", shape=(num(50000), num(50000)))
TINY = num(Fraction(1, 10**12))
STEEP = mul(num(800), x)
HIDDEN = sym("H", shape=(m, ONE))
CURVATURE = add(f(add(x, h)), f(sub(x, h)), mul(num(-2), f(x)))
HUBER = b.cases(mul(HALF, square(x)), rel(size(x), LE, c), mul(c, sub(size(x), mul(HALF, c))), TRUE)

HOLDS = {
    "square": (square(add(x, y)), "=", add(square(x), mul(TWO, x, y), square(y))),
    "natural domain": (log(mul(x, y)), "=", add(log(x), log(y))),
    "unit interval": (log(div(p, sub(ONE, p))), "=", sub(log(p), log(sub(ONE, p)))),
    "overflow": (sub(log(add(ONE, exp(STEEP))), STEEP), "=", apply("softplus", neg(STEEP))),
    "cancellation": (sub(add(exp(add(num(90), y)), x), exp(add(num(90), y))), "=", x),
    "least squares": (diff(square(norm(residual)), w), "=", mul(TWO, matmul(transpose(X), residual))),
    "hessian": (diff(diff(square(norm(residual)), w), w), "=", mul(TWO, matmul(transpose(X), X))),
    "jacobian": (diff(matmul(X, w), w), "=", X),
    "log det": (diff(log(det(A)), A), "=", transpose(b.inverse(A))),
    "symmetric": (diff(quadratic, u), "=", mul(TWO, matmul(A, u)), rel(A, "=", transpose(A))),
    "definite": (quadratic, GE, ZERO, b.has_property(A, "positive definite")),
    "semidefinite": (quadratic, GE, ZERO, b.has_property(A, "positive semidefinite")),
    "orthogonal": (norm(matmul(A, u)), "=", norm(u), b.has_property(A, "orthogonal")),
    "orthonormal columns": (norm(matmul(X, u)), "=", norm(u), rel(matmul(transpose(X), X), "=", b.identity(n))),
    "normal equations": (b.dot(matmul(X, w), residual), "=", ZERO, rel(diff(square(norm(residual)), w), "=", ZERO)),
    "simplex": (total(mul(q(i), add(a(i), c))), "=", add(c, total(mul(q(i), a(i)))), SIMPLEX, rel(q(i), ">", ZERO)),
    "root": (power(x, num(3)), "=", mul(TWO, x), rel(square(x), "=", TWO)),
    "example value": (diff(power(x, num(3)), x), "=", num(12), rel(x, "=", TWO)),
    "chain of bounds": (size(sub(ONE, x)), "=", sub(ONE, x), rel(ZERO, "<", x), rel(x, LE, y), rel(y, "<", ONE)),
    "small ball": (norm(sub(u, v), INFINITY), "<", HALF, rel(norm(sub(u, v)), "<", num(Fraction(1, 1000)))),
    "family equation": (total(add(a(i), z(i))), "=", n, rel(add(a(j), z(j)), "=", ONE)),
    "softmax": (diff(s(i), z(j)), "=", mul(s(i), sub(b.delta(i, j), s(j))), SOFTMAX),
    "recurrence": (
        diff(state(t), c),
        "=",
        total(mul(power(c, sub(t, j)), state(sub(j, ONE))), j, t),
        RECURRENCE,
        START,
    ),
    "by an entry": (diff(square(norm(u)), entry(u, j)), "=", mul(TWO, entry(u, j))),
    "by a defined name": (diff(square(norm(HIDDEN)), HIDDEN), "=", mul(TWO, HIDDEN), Definition(HIDDEN, residual)),
    "chain rule": (diff(f(square(x)), x), "=", mul(TWO, x, slope("f", square(x)))),
    "fourth derivative": (slope("g", y, 4), "=", sin(y), Definition(b.call("g", x), sin(x))),
    "kink": (diff(norm(u, ONE), u), "=", apply("sign", u)),
    "huber": (diff(HUBER, x), "=", apply("max", neg(c), apply("min", x, c)), rel(c, ">", ZERO)),
    "order of a norm": (norm(u, p), "=", power(total(size(power(entry(u, i), p))), div(ONE, p))),
    "cauchy": (b.dot(u, v), LE, mul(norm(u), norm(v))),
    "saturation": (tanh(x), "<", ONE),
    "limit": (b.limit(div(CURVATURE, square(h)), h, ZERO), "=", slope("f", x, 2)),
    "limit at infinity": (b.limit(power(add(ONE, div(x, t)), t), t, INFINITY), "=", exp(x)),
    "gaussian": (over("integral", exp(neg(square(sub(x, y)))), x, neg(INFINITY), INFINITY), "=", b.sqrt(PI)),
    "fundamental theorem": (diff(over("integral", f(t), t, ZERO, x), x), "=", f(x)),
    "integral with a kink": (over("integral", size(x), x, neg(ONE), TWO), "=", num(Fraction(5, 2))),
    "geometric": (total(power(x, k), k, INFINITY, ZERO), "=", div(ONE, sub(ONE, x))),
    "basel": (total(power(k, num(-2)), k, INFINITY), "=", div(square(PI), num(6))),
    "variance": (variance(R), "=", sub(b.expect(square(R)), square(b.expect(R)))),
    "given mean": (variance(R), "=", sub(b.expect(square(R)), square(c)), rel(b.expect(R), "=", c)),
    "zero mean": (variance(R), "=", b.expect(square(R)), rel(b.expect(R), "=", ZERO)),
    "marginal": (Term("mass", (R, S), None, ONE.shape), LE, Term("mass", (R,), None, ONE.shape)),
    "large": (square(norm(BIG)), "=", trace(matmul(transpose(BIG), BIG))),
    "argmax": (over("argmaxover", exp(a(i)), i, ONE, n), "=", over("argminover", neg(a(i)), i, ONE, n)),
    "wide or tall": (matmul(X, b.inverse(matmul(transpose(X), X)), transpose(X), X), "=", X),
}
FAILS = {
    "square": (square(add(x, y)), "=", add(square(x), square(y))),
    "tiny term": (diff(add(square(x), mul(TINY, power(x, num(3)))), x), "=", mul(TWO, x)),
    "slightly off": (diff(exp(x), x), "=", mul(num(Fraction(10**9 + 1, 10**9)), exp(x))),
    "far branch": (diff(mul(x, apply("min", x, num(500))), x), "=", mul(TWO, x)),
    "negative values": (b.sqrt(square(x)), "=", x),
    "outside a cure": (add(total(log(entry(u, i))), size(x)), "=", add(total(log(entry(u, i))), x)),
    "not symmetric": (diff(quadratic, u), "=", mul(TWO, matmul(A, u))),
    "one size": (det(mul(num(3), A)), "=", mul(num(9), det(A))),
    "wrong size": (trace(b.identity(n)), "=", m, rel(m, ">", ZERO)),
    "diagonal only": (diff(s(i), z(j)), "=", neg(mul(s(i), s(j))), SOFTMAX),
    "off the diagonal": (diff(s(i), z(j)), "=", mul(s(i), sub(ONE, s(j))), SOFTMAX),
    "recurrence": (diff(state(t), c), "=", total(mul(power(c, sub(t, j)), state(j)), j, t), RECURRENCE, START),
    "simplex": (total(mul(q(i), add(a(i), c))), "=", total(mul(q(i), a(i))), SIMPLEX),
    "chain rule": (diff(f(square(x)), x), "=", mul(TWO, slope("f", square(x)))),
    "strict cauchy": (b.dot(u, v), "<", mul(norm(u), norm(v))),
    "closed bound": (x, ">", ZERO, rel(x, GE, ZERO)),
    "long vectors": (norm(u, ONE), LE, mul(num(4), norm(u))),
    "limit": (b.limit(div(CURVATURE, h), h, ZERO), "=", slope("f", x, 2)),
    "integral": (over("integral", square(x), x, ZERO, y), "=", div(power(y, num(3)), TWO)),
    "dependence": (b.expect(mul(R, S)), "=", mul(b.expect(R), b.expect(S))),
    "large": (norm(BIG), "=", trace(matmul(transpose(BIG), BIG))),
    "commuting": (matmul(A, B), "=", matmul(B, A)),
    "numbers": (add(TWO, TWO), "=", num(5)),
}


def judged(claim, **options):
    return compare(*claim[:3], given(*claim[3:], random="RS"), **options)


@pytest.mark.parametrize("name", HOLDS)
def test_true_claims_hold(name):
    result = judged(HOLDS[name])
    assert result.status == "holds", result


@pytest.mark.parametrize("name", FAILS)
def test_false_claims_fail(name):
    result = judged(FAILS[name])
    assert result.status == "fails", result
    assert result.counterexample is not None


def test_quick_screening_tells_near_misses_apart():
    assert judged(HOLDS["least squares"], quick=True).status == "holds"
    assert judged(FAILS["not symmetric"], quick=True).status == "fails"


def test_a_counterexample_is_round_and_gives_its_sides():
    example = judged(FAILS["square"]).counterexample
    values = dict(example.values)
    assert all(value == round(value) for value in values.values())
    assert example.left == (values[x] + values[y]) ** 2
    assert example.right == values[x] ** 2 + values[y] ** 2


def test_an_inequality_says_whether_it_holds_anywhere():
    assert judged((x, "<", y)).held > 0
    assert judged((exp(x), "<", x)).held == 0


def test_tolerance_allows_for_rounded_numerals():
    claim = (log(TWO), "=", num(Fraction(693, 1000)))
    assert judged(claim, tolerance=0.0005).status == "holds"
    assert judged(claim).status == "fails"


def test_contradictory_facts_are_reported():
    assert judged((x, "=", y, rel(x, ">", ONE), rel(x, "<", ZERO))).unsatisfiable
    assert judged((x, "=", y, rel(square(x), "=", neg(ONE)))).unsatisfiable


def test_only_connected_facts_are_used():
    near, far = rel(x, ">", ZERO), rel(square(c), "=", neg(ONE))
    assert judged((size(x), "=", x, near, far)).used == (near,)


def test_what_is_nowhere_defined_is_undecided():
    assert judged((log(neg(exp(x))), "=", x)).status == "undecided"


@pytest.mark.parametrize(
    "term",
    [
        power(num(9), power(num(9), power(num(9), num(9)))),
        apply("gamma", num(1000001)),
        total(i, high=num(10**12)),
    ],
)
def test_too_much_work_is_refused(term):
    with pytest.raises(LimitError):
        judged((term, "=", ONE))
    with pytest.raises(LimitError):
        evaluate(term, Context(), {})


def test_a_long_chain_of_definitions():
    names = [x, *(sym(f"x{number}") for number in range(1000))]
    context = given(*(Definition(new, add(old, ONE)) for old, new in pairwise(names)))
    assert evaluate(names[-1], context, {x: 0.5}) == 1000.5
    assert compare(diff(names[-1], x), "=", ONE, context).status == "holds"


def test_dimensions_follow_from_the_arrays():
    cost = Evaluator([div(square(norm(residual)), m), residual], Context())
    value, errors = cost({X: [[1, 2], [3, 4], [5, 6]], w: [1, -1], r: [0, 0, 1]})
    assert value == pytest.approx(2)
    assert np.array_equal(errors, [[-1], [-1], [-2]])


def test_a_family_may_be_given_whole():
    assert evaluate(div(total(a(j), j), n), Context(), {a(i): [1, 2, 6]}) == 3


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({X: [[1, 2]], w: [1, 2]}, "no value is given for r"),
        ({X: [[1, 2]], w: [1, 2, 3], r: [1]}, "w has 3 along n, which is 2"),
        ({X: [[1, 2], [3]], w: [1, 2], r: [1]}, "lists of numbers of one length"),
    ],
)
def test_bad_values_are_named(values, message):
    with pytest.raises(DeriveError, match=message):
        evaluate(residual, Context(), values)
