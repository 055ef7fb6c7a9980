"""Arrays of many axes, functions of a matrix, complex numbers, orders, optima, and what facts say of them."""

import numpy as np
import pytest
from terms import (
    GE,
    LE,
    check_pair,
    cos,
    det,
    exp,
    f,
    function,
    given,
    i,
    j,
    k,
    log,
    m,
    member,
    n,
    norm,
    part,
    sin,
    size,
    square,
    t,
    total,
    trace,
)

from derive.core import build as b
from derive.core.build import (
    add,
    diff,
    div,
    dot,
    entry,
    has_property,
    matmul,
    mul,
    neg,
    num,
    power,
    rel,
    sub,
    sym,
    transpose,
)
from derive.core.context import Definition
from derive.core.operators import apply
from derive.core.term import HALF, IMAGINARY, INFINITY, ONE, PI, TWO, ZERO, Term
from derive.errors import DeriveError
from derive.numeric.compare import compare
from derive.numeric.evaluate import broken_facts, evaluate

x, y, z, c, h, d, L, mu, G = map(sym, [*"xyzchdL", "mu", "G"])
u, v, w, best = (sym(name, shape=(n, ONE)) for name in ("u", "v", "w", "best"))
r = sym("r", shape=(m, ONE))
A, B = (sym(name, shape=(n, n)) for name in "AB")
X = sym("X", shape=(m, n))
T, U = (sym(name, shape=(m, n, d)) for name in "TU")
EYE, ONES = b.identity(n), b.ones((n, ONE))
sg, expm, logm, pinv, vec, eig, svals = map(
    function, ["sg", "expm", "logm", "pinv", "vec", "eigenvalues", "singular_values"]
)
p, q, basis, rows = member("p"), member("q"), member("e", (n, ONE)), member("x", (n, ONE))


def equal(left, right):
    return rel(left, "=", right)


def argmin(body, variable, *constraints):
    return Term("argmin", (body, variable, *constraints), None, variable.shape)


def argmax(body, variable, *constraints):
    return Term("argmax", (body, variable, *constraints), None, variable.shape)


def its(name, *constants):
    return has_property(f(u), name, *constants)


DEFINITE, SYMMETRIC = has_property(A, "positive definite"), has_property(A, "symmetric")
CONTRACTED = total(total(mul(entry(T, i, j, k), entry(u, j)), j), i, m)
SLOPE, DROP = diff(f(u), u), sub(f(u), f(best))
LEAST = has_property(f(best), "least")
TANGENT = add(f(u), dot(SLOPE, sub(v, u)))
APART = square(norm(sub(v, u)))
RAYLEIGH = dot(u, matmul(A, u))
THROUGH = Definition(b.call("g", z), add(z, sg(sub(square(z), z))))

CASES = {
    "a parameter's place": (
        diff(square(b.call("h_{@}", c, x)), c), "=", mul(TWO, b.call("h_{@}", c, x), diff(b.call("h_{@}", c, x), c)),
        ZERO,
    ),
    "by an entry of three axes": (
        diff(square(CONTRACTED), entry(T, ONE, j, k)), "=", mul(TWO, CONTRACTED, entry(u, j)), mul(TWO, CONTRACTED),
    ),
    "by three axes": (diff(square(norm(mul(T, U))), T), "=", mul(TWO, T, square(U)), mul(TWO, T, U)),
    "a table": (b.tabulate(mul(TWO, entry(T, i, j, k)), (i, m), (j, n), (k, d)), "=", add(T, T), T),
    "softmax along the last": (total(entry(apply("softmax", T), i, j, k), k, d), "=", ONE, d),
    "a mode": (
        entry(apply("mode_product", T, A, TWO), i, j, k), "=", total(mul(entry(A, j, t), entry(T, i, t, k)), t),
        total(mul(entry(A, t, j), entry(T, i, t, k)), t),
    ),
    "expm": (det(expm(A)), "=", exp(trace(A)), trace(expm(A))),
    "expm of a sum": (matmul(expm(A), expm(B)), "=", None, expm(add(A, B))),
    "logm": (trace(logm(A)), "=", log(det(A)), log(trace(A)), DEFINITE),
    "a third of a power": (b.matpow(b.matpow(A, part(1, 3)), num(3)), "=", A, EYE, DEFINITE),
    "pinv": (matmul(X, pinv(X), X), "=", X, matmul(X, transpose(X), X)),
    "pinv of a singular matrix": (matmul(A, pinv(A)), "=", None, EYE),
    "vec": (vec(matmul(A, B)), "=", matmul(apply("kron", EYE, A), vec(B)), matmul(apply("kron", A, EYE), vec(B))),
    "triangles": (add(apply("tril", A), apply("triu", A)), "=", add(A, mul(A, EYE)), A),
    "nuclear": (apply("nuclear", X), GE, norm(X), mul(part(11, 10), norm(X))),
    "eigenvalues": (dot(ONES, eig(A)), "=", trace(A), det(A)),
    "rayleigh": (RAYLEIGH, LE, mul(entry(eig(A), ONE), dot(u, u)), mul(entry(eig(A), TWO), dot(u, u)), SYMMETRIC),
    "svd": (
        matmul(apply("left_vectors", X), apply("diag", svals(X)), transpose(apply("right_vectors", X))), "=", X, neg(X),
    ),
    "eigenvectors": (
        matmul(A, apply("eigenvectors", A)), "=", matmul(apply("eigenvectors", A), apply("diag", eig(A))), A, SYMMETRIC,
    ),
    "digamma": (diff(log(apply("gamma", x)), x), "=", apply("digamma", x), log(x), rel(ZERO, "<", x)),
    "trigamma": (diff(apply("digamma", x), x), "=", apply("trigamma", x), div(ONE, x)),
    "stop": (diff(mul(x, sg(square(x))), x), "=", square(x), mul(num(3), square(x))),
    "stop in a function": (diff(square(b.call("g", mul(c, x))), x), "=", mul(TWO, c, square(mul(c, x))), ZERO, THROUGH),
    "stop by entry": (diff(dot(v, b.entrywise("g", 0, u)), u), "=", v, mul(TWO, u, v), THROUGH),
    "stop at a value": (b.at(diff(mul(x, sg(x)), x), x, c), "=", c, x),
    "iverson": (
        total(mul(b.indicator(rel(ONE, "<", i)), entry(u, sub(i, ONE)))), "=", sub(dot(ONES, u), entry(u, n)),
        dot(ONES, u),
    ),
    "iverson by entry": (mul(b.indicator(rel(ZERO, "<", u)), exp(log(u))), "=", apply("relu", u), u),
    "euler": (exp(mul(IMAGINARY, x)), "=", add(cos(x), mul(IMAGINARY, sin(x))), add(sin(x), mul(IMAGINARY, cos(x)))),
    "roots of one": (total(exp(div(mul(TWO, PI, IMAGINARY, k), n)), k), "=", ZERO, ONE),
    "a complex name": (size(square(z)), "=", square(size(z)), square(z), has_property(z, "complex")),
    "taylor": (b.order(sub(cos(x), sub(ONE, mul(HALF, square(x)))), x, ZERO), "=", num(4), num(3)),
    "any function": (b.order(sub(f(add(x, h)), add(f(x), mul(h, diff(f(x), x)))), h, ZERO), GE, TWO, num(3)),
    "nothing left": (
        b.order(sub(square(add(x, h)), add(square(x), mul(h, diff(square(x), x)), square(h))), h, ZERO), GE, num(9),
        None,
    ),
    "along a vector": (b.order(sub(f(add(u, v)), add(f(u), dot(SLOPE, v))), v, ZERO), GE, TWO, num(3)),
    "a logarithm more": (b.order(mul(x, log(x)), x, INFINITY), GE, neg(TWO), neg(ONE)),
    "a root": (b.order(total(power(k, part(-1, 2)), k), n, INFINITY), GE, part(-1, 2), ZERO),
    "a swinging factor": (b.order(mul(square(x), sin(div(ONE, x))), x, ZERO), GE, TWO, num(3)),
    "newton's step": (
        argmin(add(dot(v, u), mul(HALF, RAYLEIGH)), u), "=", neg(matmul(b.inverse(A), v)), matmul(b.inverse(A), v),
        DEFINITE,
    ),
    "soft threshold": (
        argmin(add(mul(HALF, square(sub(x, y))), mul(c, size(x))), x), "=",
        mul(apply("sign", y), apply("relu", sub(size(y), c))), sub(y, c), rel(ZERO, "<", c),
    ),
    "on an interval": (argmin(square(sub(x, TWO)), x, rel(ZERO, LE, x), rel(x, LE, ONE)), "=", ONE, TWO),
    "on a sphere": (argmax(dot(u, v), u, equal(norm(u), ONE)), "=", div(v, norm(v)), v),
    "on a simplex": (
        argmax(sub(dot(u, v), dot(u, log(u))), u, rel(ZERO, "<", u), equal(dot(ONES, u), ONE)), "=",
        apply("softmax", v), exp(v),
    ),
    "a least value": (b.at(square(sub(square(x), ONE)), x, argmin(square(sub(square(x), ONE)), x)), "=", ZERO, ONE),
    "a best action": (f(x, y), LE, b.at(f(x, y), y, argmax(f(x, y), y)), b.at(f(x, y), y, argmin(f(x, y), y))),
    "the same optimum": (
        argmax(mul(exp(f(x)), exp(neg(square(x)))), x), "=", argmin(sub(square(x), f(x)), x),
        argmin(sub(mul(HALF, square(x)), f(x)), x),
    ),
    "a return": (
        total(mul(power(c, k), p(add(t, k, ONE))), k, INFINITY, ZERO), "=",
        add(p(add(t, ONE)), mul(c, total(mul(power(c, k), p(add(t, k, TWO))), k, INFINITY, ZERO))), p(add(t, ONE)),
    ),
    "two indicators": (total(mul(b.delta(entry(u, add(i, ONE)), x), b.indicator(rel(i, "<", n)))), LE, n, neg(ONE)),
    "no optimum": (argmin(sub(power(x, num(3)), mul(num(3), x)), x), "=", None, ONE),
    "skew": (RAYLEIGH, "=", ZERO, dot(u, u), has_property(A, "skew-symmetric")),
    "negative definite": (RAYLEIGH, LE, ZERO, neg(dot(u, u)), has_property(neg(A), "positive definite")),
    "idempotent": (trace(A), "=", apply("rank", A), n, has_property(A, "idempotent")),
    "a projection": (norm(matmul(A, u)), LE, norm(u), mul(HALF, norm(u)), has_property(A, "idempotent"), SYMMETRIC),
    "an oblique one": (norm(matmul(A, u)), LE, None, norm(u), has_property(A, "idempotent")),
    "invertible": (apply("rank", A), "=", n, ONE, has_property(A, "invertible")),
    "triangular": (
        det(A), "=", b.over("prod", entry(A, i, i), i, ONE, n), trace(A), has_property(A, "lower triangular"),
    ),
    "one-hot": (log(dot(u, exp(v))), "=", dot(u, v), dot(ONES, v), has_property(u, "one-hot")),
    "one-hot members": (
        square(total(mul(p(i), q(i)))), "=", total(mul(p(i), square(q(i)))), total(square(q(i))),
        has_property(p(i), "binary"), equal(total(p(i)), ONE),
    ),
    "orthonormal": (
        square(norm(total(mul(p(i), basis(i)), i, m))), "=", total(square(p(i)), i, m), n,
        has_property(basis(i), "orthonormal"),
    ),
    "orthonormal is not complete": (
        total(matmul(basis(i), transpose(basis(i))), i, m), "=", None, EYE, has_property(basis(i), "orthonormal"),
    ),
    "centred": (
        total(square(norm(sub(rows(i), u))), i, m), "=", add(total(square(norm(rows(i))), i, m), mul(m, dot(u, u))),
        total(square(norm(rows(i))), i, m), equal(total(rows(i), i, m), b.zeros((n, ONE))),
    ),
    "unit and at right angles": (
        norm(add(u, v)), "=", b.sqrt(TWO), TWO, equal(norm(u), ONE), equal(norm(v), ONE), equal(dot(u, v), ZERO),
    ),
    "a closed simplex": (
        b.over("prod", p(i), i, ONE, n), ">", None, ZERO, rel(ZERO, LE, p(i)), equal(total(p(i)), ONE),
    ),
    "an eigenvalue": (c, ">", ZERO, ONE, equal(matmul(A, u), mul(c, u)), DEFINITE),
    "stochastic": (
        norm(matmul(A, u), INFINITY), LE, norm(u, INFINITY), mul(part(9, 10), norm(u, INFINITY)), rel(ZERO, LE, A),
        equal(matmul(A, ONES), ONES),
    ),
    "a bounded length": (dot(u, v), LE, mul(G, norm(v)), mul(part(9, 10), G, norm(v)), rel(norm(u), LE, G)),
    "convex": (f(v), GE, TANGENT, add(TANGENT, div(APART, num(100))), its("convex")),
    "not convex": (f(v), GE, None, TANGENT, its("smooth", L)),
    "concave": (f(mul(HALF, add(u, v))), GE, mul(HALF, add(f(u), f(v))), f(u), its("concave")),
    "linear": (f(add(u, mul(c, v))), "=", add(f(u), mul(c, f(v))), add(f(u), f(v)), its("linear")),
    "smooth": (f(v), LE, add(TANGENT, mul(HALF, L, APART)), add(TANGENT, mul(part(2, 5), L, APART)), its("smooth", L)),
    "self-bounding": (square(norm(SLOPE)), LE, mul(TWO, L, DROP), mul(L, DROP), its("smooth", L), LEAST),
    "never negative": (square(norm(SLOPE)), LE, mul(TWO, L, f(u)), mul(L, f(u)), its("smooth", L), rel(ZERO, LE, f(u))),
    "growth": (
        DROP, GE, mul(HALF, mu, square(norm(sub(u, best)))), mul(mu, square(norm(sub(u, best)))),
        its("strongly convex", mu), LEAST,
    ),
    "contraction": (
        norm(sub(sub(u, div(SLOPE, L)), best)), LE, mul(sub(ONE, div(mu, L)), norm(sub(u, best))),
        mul(sub(ONE, div(mul(TWO, mu), L)), norm(sub(u, best))), its("strongly convex", mu), its("smooth", L), LEAST,
    ),
    "lipschitz": (norm(SLOPE), LE, G, mul(part(9, 10), G), its("lipschitz", G), its("convex")),
    "least of a formula": (
        y, "=", c, ZERO, Definition(b.call("g", x), square(sub(x, c))), has_property(b.call("g", y), "least"),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_right_and_wrong(name):
    check_pair(CASES[name])


def test_several_optima_are_not_taken_for_one():
    result = compare(argmin(square(sub(square(x), ONE)), x), "=", ONE, given())
    assert result.status == "undecided"
    assert "more than one point" in result.reason


def test_a_failure_under_a_fact_that_was_left_out_is_no_counterexample():
    context = given(Definition(f(x), square(x)), has_property(f(x), "smooth", L))
    assert compare(L, GE, TWO, context).status == "undecided"
    assert compare(f(L), GE, ZERO, context).status == "holds"


def test_three_axes_go_in_and_come_out():
    array = np.arange(24.0).reshape(2, 3, 4)
    assert np.allclose(evaluate(diff(square(norm(T)), T), given(), {T: array.tolist()}), 2 * array)
    assert evaluate(entry(T, TWO, num(3), ONE), given(), {T: array}) == 20
    cell = member("a")
    assert evaluate(total(total(cell(i, j), j), i, m), given(), {cell(i, j): [[1, 2, 3], [4, 5, 6]]}) == 21


def test_the_facts_that_a_point_breaks():
    facts = (rel(ZERO, "<", c), DEFINITE, rel(ZERO, "<", p(i)), equal(total(p(i)), ONE), rel(ZERO, "<", h))
    good = {c: 1, A: [[2, 1], [1, 2]], p(i): [0.3333333, 0.6666667]}
    assert broken_facts(given(*facts), good) == []
    assert broken_facts(given(*facts), {c: 0, A: [[1, 2], [2, 1]], p(i): [1.5, -0.6]}) == list(facts[:4])


def test_no_other_error_escapes():
    misshapen = Term("transpose", (x,), None, (n, ONE))
    for attempt in (lambda: compare(misshapen, "=", u, given()), lambda: evaluate(misshapen, given(), {x: 1})):
        with pytest.raises(DeriveError, match="internal error"):
            attempt()
