import copy
import pickle

import numpy as np
import pytest
import sympy

import derive

LET = [r"X \in \mathbb{R}^{m \times n}", r"A \in \mathbb{R}^{n \times n}", r"w \in \mathbb{R}^n", r"y \in \mathbb{R}^m"]
POINT = {"X": [[1, 2], [3, -4], [5, 7]], "A": [[3, 1], [2, 5]], "w": [2, -1], "y": [1, -3, 2]}
m, n, i, j, k, x = sympy.symbols("m n i j k x")
X, A = sympy.MatrixSymbol("X", m, n), sympy.MatrixSymbol("A", n, n)
w, y = sympy.MatrixSymbol("w", n, 1), sympy.MatrixSymbol("y", m, 1)
WITH_ARRAYS = [
    r"\frac{1}{2m} \|X w - y\|^2",
    r"\|w\|_1 + \|X\|_F + \|y\|_3",
    r"(w^\top w) w",
    r"\log \det A + \operatorname{tr}(A^{-1} X^\top X)",
    r"X^\top (\sigma(X w) - y)",
    r"(X w) \odot y \oslash (y + 5)",
    r"\operatorname{softmax}(w) + \max(w, A w)",
    r"\mathbb{1}[y > 0] \odot y^{\odot 2}",
    r"\operatorname{diag}(w) A^2 + 2 I",
    r"\sum_{i=1}^m y_i X_{i,:}",
    r"\sum_{i=1}^m \sum_{j=1}^n X_{ij} w_j",
]


def numbers(value):
    return np.array(value.tolist() if value.is_Matrix else value, dtype=float).ravel()


def by_numpy(expr):
    return np.ravel(derive.to_numpy(expr, *POINT)(*POINT.values()))


@pytest.mark.parametrize(
    ("latex", "let", "expected"),
    [
        (r"\frac{x^2}{2} + \sin x", [], x**2 / 2 + sympy.sin(x)),
        (r"\alpha_1 \lambda", [], sympy.Symbol("alpha_1") * sympy.Symbol("lambda")),
        ("f + 1", ["f = x^2"], x**2 + 1),
        (r"\frac{d}{dx} x^2", [], sympy.Derivative(x**2, x)),
        (r"\sum_{i=1}^n i", [], sympy.Sum(i, (i, 1, n))),
        ("x^2 = 1", [], sympy.Eq(x**2, 1)),
    ],
)
def test_scalars_are_ordinary_sympy(latex, let, expected):
    assert derive.parse(latex, let) == expected


@pytest.mark.parametrize("latex", WITH_ARRAYS)
def test_an_expression_with_arrays_keeps_sympys_promises(latex):
    expr = derive.parse(latex, LET)
    assert isinstance(expr, sympy.Expr)
    assert expr.func(*expr.args) == expr == pickle.loads(pickle.dumps(expr)) == copy.deepcopy(expr)
    assert by_numpy(derive.parse(sympy.latex(expr), LET)) == pytest.approx(by_numpy(expr))
    assert numbers(expr.subs(POINT)) == pytest.approx(by_numpy(expr))


@pytest.mark.parametrize("latex", WITH_ARRAYS)
def test_stock_sympy_goes_out_and_comes_back(latex):
    expr = derive.parse(latex, LET)
    stock = derive.to_sympy(expr)
    assert all(type(part).__module__.startswith("sympy") for part in sympy.preorder_traversal(stock))
    assert by_numpy(stock) == pytest.approx(by_numpy(expr))


@pytest.mark.parametrize("name", ["w", sympy.Symbol("w"), w, derive.parse("w", LET)])
def test_diff_finds_an_array_however_it_is_named(name):
    cost = derive.parse(r"\frac{1}{2} \|X w - y\|^2", LET)
    assert sympy.latex(sympy.diff(cost, name)) == r"X^\top (X w - y)"
    assert sympy.latex(cost.diff(name, 2)) == r"X^\top X"


def test_sympys_chain_rule_reaches_inside():
    vector, square = derive.parse("w", LET), derive.parse(r"\|w\|^2", LET)
    assert by_numpy(sympy.log(square).diff(vector)) == pytest.approx([4 / 5, -2 / 5])


def test_a_stock_function_around_an_expression_finds_its_arrays():
    square, t = derive.parse(r"\|w\|^2", LET), sympy.Symbol("t")
    assert by_numpy(sympy.log(square).diff("w")) == pytest.approx([4 / 5, -2 / 5])
    assert by_numpy(sympy.Add(square, t).diff("w")) == pytest.approx([4, -2])
    assert by_numpy(sympy.sin(square).diff(derive.parse("w", LET)[1])) == pytest.approx([-2 * np.cos(5)])


@pytest.mark.parametrize(
    ("latex", "name", "slope"),
    [(r"\|w\|^2", "w_2", -2), (r"\|A\|_F^2", "A_21", 4), (r"\sum_{i=1}^n w_i^3", sympy.Symbol("w_1"), 12)],
)
def test_a_subscript_names_an_entry(latex, name, slope):
    assert by_numpy(derive.parse(latex, LET).diff(name)) == pytest.approx([slope])


def test_a_sum_over_a_family_depends_on_each_member():
    total = derive.parse(r"\sum_{i=1}^3 u_i^2", r"u_i \in \mathbb{R}")
    assert total.diff("u_2") == 2 * derive.parse("u_2")
    assert derive.to_sympy(total).doit().expand().count_ops() == 5


def test_sympys_algebra_works_around_the_arrays():
    t = sympy.Symbol("t")

    def value(expr):
        return by_numpy(sympy.sympify(expr).subs(t, 3))

    (root,) = sympy.solve(derive.parse(r"t \|w\|^2 - \operatorname{tr} A", LET), t)
    assert value(root) == pytest.approx([8 / 5])
    roots = sympy.solve(derive.parse(r"t^2 w^\top w = 20", LET), t)
    assert sorted(value(root)[0] for root in roots) == pytest.approx([-2, 2])
    expanded = sympy.expand(derive.parse(r"(t + \|w\|_1)^2", LET))
    assert sympy.latex(expanded).count("+") == 2 and value(expanded) == pytest.approx([36])
    assert sympy.latex(sympy.expand(derive.parse("A (w + A w)", LET))) == "A w + A^2 w"
    assert sympy.latex(sympy.factor(expanded)) == r"(t + \|w\|_1)^2"
    series = sympy.series(derive.parse(r"\exp(t \|w\|_1)", LET), t, 0, 3)
    assert value(series.removeO()) == pytest.approx([1 + 9 + 81 / 2])


@pytest.mark.parametrize(
    "call",
    [
        lambda: sympy.solve(derive.parse("A w = w", LET), sympy.Symbol("w")),
        lambda: sympy.solve(derive.parse("X w - y", LET), derive.parse("w", LET)),
        lambda: sympy.solve(derive.parse(r"\|w\|^2 - 1", LET), sympy.Symbol("w")),
        lambda: sympy.solve(derive.parse(r"\det(A + x I) - 1", LET), x),
        lambda: sympy.series(derive.parse(r"\det(A + x I)", LET), x),
        lambda: sympy.log(derive.parse(r"\|w + x w\|", LET)).series(x),
        lambda: derive.parse(r"\|w\|", LET).subs("w_1", 0),
    ],
)
def test_what_sympy_cannot_do_with_arrays_raises(call):
    with pytest.raises((derive.DeriveError, NotImplementedError)):
        call()


def test_an_expression_solves_for_an_array():
    (root,) = derive.parse(r"X^\top (X w - y)", LET).solve("w")
    assert by_numpy(root) == pytest.approx(np.linalg.lstsq(POINT["X"], POINT["y"])[0])


def test_lambdify():
    cost = derive.parse(r"\frac{1}{m} \|X w - y\|^2 + \lambda \|w\|_1", LET)
    function = sympy.lambdify([X, sympy.Symbol("w"), derive.parse("y", LET), sympy.Symbol("lambda")], sympy.log(cost))
    assert function(POINT["X"], POINT["w"], POINT["y"], 2) == pytest.approx(np.log((1 + 169 + 1) / 3 + 6))
    slope = sympy.lambdify([sympy.Symbol("w")], derive.parse(r"\nabla_w \|w\|^2", LET), dummify=True)
    assert slope(np.array([1, 2])) == pytest.approx([2, 4])


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (sympy.log(8 * x) - sympy.log(x), 3),
        (sympy.Derivative(x * sympy.sin(x), x), sympy.sin(x)),
        (sympy.Determinant(2 * A), 2 * sympy.Determinant(A)),
        (sympy.Sum(x, (i, 1, n)) + 1, n * x + n),
        (sympy.Abs(x), x),
    ],
)
def test_a_claim_in_sympy_has_one_reading(left, right):
    (result,) = derive.check(sympy.Eq(left, right, evaluate=False))
    assert result.verdict in ("wrong", "conditional")


def test_arithmetic_checks_shapes():
    matrix, vector = derive.parse("X", LET), derive.parse("w", LET)
    assert sympy.latex(matrix.T * (matrix @ vector - y) / 2) == r"\frac{1}{2} X^\top (X w - y)"
    assert (matrix * vector).shape == (m, 1)
    assert vector[1].subs(POINT) == -1
    with pytest.raises(derive.DeriveError, match="cannot multiply"):
        vector * matrix


def test_subs_settles_dimensions_and_refuses_what_does_not_fit():
    mean = derive.parse(r"\frac{1}{m} \|X w\|^2", LET)
    assert mean.subs(X, sympy.eye(2)).subs("w", [3, 4]) == sympy.Rational(25, 2)
    with pytest.raises(derive.DeriveError, match="length 2"):
        mean.subs({"X": np.eye(2), "w": [1, 2, 3]})
    with pytest.raises(derive.DeriveError, match="not str"):
        mean.subs("w", "__import__('os')")


def test_a_derivative_is_worked_out_before_its_variable_gets_a_value():
    assert derive.parse(r"\nabla_w \|w\|^2", LET).subs("w", [1, 2]) == sympy.Matrix([2, 4])


def test_a_prediction_with_no_formula_is_never_taken_for_a_constant():
    slope = derive.grad(r"\frac{1}{2} (\hat{y} - y)^2", "w").expr
    assert r"\frac{\partial^2 \hat{y}}{\partial w^2}" in sympy.latex(slope.diff("w"))


def test_a_deep_network_keeps_its_names_and_still_evaluates():
    let = [r"h_0 \in \mathbb{R}^n", *(rf"h_{{{d + 1}}} = h_{{{d}}} + \tanh(a h_{{{d}}})" for d in range(14))]
    expected = np.array([0.1, -0.2])
    for _ in range(14):
        expected = expected + np.tanh(0.3 * expected)
    cost = derive.parse(r"\|h_{14}\|^2", let)
    assert derive.to_numpy(cost.subs("a", 0.3))(h_0=[0.1, -0.2]) == pytest.approx(expected @ expected)


@pytest.mark.parametrize(
    ("cost", "wrt", "expected"),
    [
        ((X * w - y).T * (X * w - y), w, r"2 X^\top (X w - y)"),
        ((w.T * A * w)[0, 0], w, r"(A + A^\top) w"),
        (sympy.log(sympy.Determinant(A)), A, r"A^{-\top}"),
        (sympy.Trace(A) + sympy.Trace(A * A), A, r"I + 2 A^\top"),
        (sympy.Trace(w.T * w.applyfunc(sympy.exp)), w, r"\exp(w) + w \odot \exp(w)"),
    ],
)
def test_matrix_symbols_are_differentiated(cost, wrt, expected):
    assert by_numpy(derive.grad(cost, wrt).expr) == pytest.approx(by_numpy(derive.parse(expected, LET)))


@pytest.mark.parametrize("first", [0, 1])
def test_indexed_sums_count_from_zero_or_from_one(first):
    data, weights, labels = map(sympy.IndexedBase, "Xwy")
    prediction = sympy.Sum(data[i, j] * weights[j], (j, first, n - 1 + first))
    cost = sympy.Sum((prediction - labels[i]) ** 2, (i, first, m - 1 + first))
    expected = by_numpy(derive.parse(r"2 X^\top (X w - y)", LET))
    assert by_numpy(derive.grad(cost, weights).expr) == pytest.approx(expected)
    values = {
        base[tuple(place + first for place in index)]: value
        for base in (data, weights, labels)
        for index, value in np.ndenumerate(POINT[base.name])
    }
    entry = derive.grad(cost, weights[k]).expr.subs({m: 3, n: 2, k: first + 1})
    assert float(entry.doit().subs(values)) == expected[1]


def test_the_callers_symbols_come_back_with_their_assumptions():
    rate = sympy.Symbol("learning_rate", positive=True)
    assert derive.grad(rate * sympy.Symbol("z") ** 2, x, let=["z = 3x"]).expr == 18 * rate * x
