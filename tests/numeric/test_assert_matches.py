import math

import numpy as np
import pytest

from derive import DeriveError, assert_matches

DATA = [r"X \in \mathbb{R}^{m \times n}", r"w \in \mathbb{R}^n", r"y \in \mathbb{R}^m"]
SQUARE = [r"A \in \mathbb{R}^{n \times n}", r"x \in \mathbb{R}^n", r"b \in \mathbb{R}^n"]
RIDGE = r"\frac{1}{2m} \|Xw + b - y\|^2 + \frac{\lambda}{2m} \|w\|^2"


def ridge(X, w, b, y, lam):
    return np.mean((X @ w + b - y) ** 2) / 2 + lam * w @ w / (2 * len(y))


def ridge_gradient(X, w, b, y, lambda_):
    return (X.T @ (X @ w + b - y) + lambda_ * w) / len(y)


def complaint(*arguments, **options):
    with pytest.raises(AssertionError) as caught:
        assert_matches(*arguments, **options)
    return str(caught.value)


def test_right_code_matches():
    assert_matches(ridge, RIDGE, DATA)
    assert_matches(ridge_gradient, RIDGE, DATA, wrt="w")
    assert_matches(ridge_gradient, rf"\nabla_w \left({RIDGE}\right)", DATA)


def test_a_pair_is_the_value_and_the_derivative():
    def both(X, w, b, y, lam):
        return ridge(X, w, b, y, lam), ridge_gradient(X, w, b, y, lam)

    def wrong_value(X, w, b, y, lam):
        return 2 * ridge(X, w, b, y, lam), ridge_gradient(X, w, b, y, lam)

    assert_matches(both, RIDGE, DATA, wrt="w")
    assert "derivative" not in complaint(wrong_value, RIDGE, DATA, wrt="w")


def test_a_missing_two():
    def cost(X, w, b, y, lam):
        return np.mean((X @ w + b - y) ** 2) / 2 + lam * w @ w / len(y)

    message = complaint(cost, RIDGE, DATA)
    assert "your code computes this with λ/m for λ/(2m)" in message
    assert all(f"\n{label}" in message for label in ("X = [[", "lam = ", "the formula gives", "your code gives"))


def test_a_lost_transpose_on_a_square_matrix():
    assert "with Ax for Aᵀx" in complaint(lambda A, x, b: A @ x + b, r"A^\top x + b", SQUARE)
    message = complaint(lambda A, x, b: 2 * A @ (A @ x - b), r"\|Ax - b\|^2", SQUARE, wrt="x")
    assert "with 2A(Ax − b) for 2Aᵀ(Ax − b)" in message


def test_a_sum_for_a_mean():
    message = complaint(lambda y, y_hat: ((y - y_hat) ** 2).sum(), r"\frac{1}{n} \sum_{i=1}^n (y_i - \hat{y}_i)^2")
    assert "your code computes this with" in message


def test_decay_applied_to_the_bias():
    def bias_gradient(X, w, b, y, lam):
        return np.mean(X @ w + b - y) + lam / len(y) * b

    def step(b, g, alpha, lam):
        return b - alpha * (g + lam * b)

    assert "one more term, λb/m" in complaint(bias_gradient, RIDGE, DATA, wrt="b")
    assert "one more term, −αλb" in complaint(step, r"b - \alpha g", [r"\lambda > 0"])


def test_a_slip_in_a_definition():
    let = [*DATA, "r = Xw - y"]
    assert "in r = Xw − y" in complaint(lambda X, w, y: np.abs(X @ w + y).sum(), r"\|r\|_1", let)


def test_single_precision_is_accepted():
    def narrow(X, w, b, y, lam):
        return ridge_gradient(*(np.float32(value) for value in (X, w, b, y, lam)))

    def narrow_inside(A, b):
        return np.linalg.solve(A.astype(np.float32), b.astype(np.float32)).astype(float)

    assert_matches(narrow, RIDGE, DATA, wrt="w")
    assert_matches(narrow_inside, "A^{-1} b", SQUARE)
    complaint(lambda X, w, b, y, lam: narrow(X, w, b, y, lam) * np.float32(1.001), RIDGE, DATA, wrt="w")


def test_double_precision_is_held_to_it():
    complaint(lambda x: np.exp(x) * (1 + 1e-6), "e^x")
    assert_matches(lambda x: np.exp(x) * (1 + 1e-6), "e^x", rtol=1e-5)


def test_noise_is_no_excuse():
    random = np.random.default_rng(0)
    complaint(lambda x: x + random.normal(), "x")
    complaint(lambda x: float("nan"), "x")


def test_each_branch_is_tried():
    complaint(lambda x: max(x, 0), r"\min(\max(x, 0), 6)")


@pytest.mark.parametrize(
    ("function", "latex"),
    [
        (lambda w: np.clip(w, 0, 6), r"\operatorname{ReLU}(w)"),
        (lambda x: max(x, -5000), "x"),
        (lambda w: np.where(abs(w) < 0.005, 0, w), "w"),
        (lambda w: (w[:8] ** 2).sum(), r"\|w\|^2"),
        (lambda w: (w[:1024] ** 2).sum(), r"\|w\|^2"),
        (lambda X, w, y: 2 * X[:128].T @ (X @ w - y)[:128], r"\nabla_w \|Xw - y\|^2"),
        (lambda w: np.clip(2 * w, -100, 100), r"\nabla_w \|w\|^2"),
        (lambda x: float(x > 0), r"\mathbb{1}[x \ge 0]"),
        (lambda x: 0.0, "10^{-20} x"),
        (lambda x: x + 1e-5 * np.random.default_rng().normal(), "x"),
    ],
)
def test_code_that_is_right_only_near_one_or_on_short_arrays(function, latex):
    complaint(function, latex, DATA)


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_plain_code_may_overflow_and_lose_digits_far_out(kind):
    def logistic(X, w, y):
        p = 1 / (1 + np.exp(-kind(X) @ kind(w)))
        return -(y * np.log(p) + (1 - y) * np.log(1 - p)).sum()

    let = [*DATA, r"p = \sigma(Xw)", r"y_i \in \{0, 1\}"]
    assert_matches(logistic, r"-\sum_{i=1}^m \left(y_i \log p_i + (1 - y_i) \log(1 - p_i)\right)", let)
    assert_matches(lambda w: np.exp(kind(w)) / np.exp(kind(w)).sum(), r"\operatorname{softmax}(w)", DATA)
    assert_matches(lambda x: math.log(1 + math.exp(x)), r"\log(1 + e^x)")
    assert_matches(lambda x: np.sqrt(kind(x) ** 2 + 1) - kind(x), r"\sqrt{x^2 + 1} - x")
    assert_matches(lambda x, z: kind(x) ** 2 - 2 * kind(x) * kind(z) + kind(z) ** 2, "(x - z)^2")
    assert_matches(lambda x: (1 - np.cos(kind(x))) / x**2, r"\frac{1 - \cos x}{x^2}")


def test_a_parameter_that_cannot_be_bound_is_named():
    with pytest.raises(DeriveError, match=r'"weights" is no name of the formula, whose names are X, .*w'):
        assert_matches(lambda X, weights: X @ weights, "Xw", DATA)
    assert_matches(lambda X, weights, verbose=False: X @ weights, "Xw", DATA, names={"weights": "w"})


def test_a_name_that_no_parameter_receives_is_named():
    assert "no parameter receives λ" in complaint(lambda w: 0.1 * w @ w, r"\lambda \|w\|^2", DATA)
    assert_matches(lambda w: 0.1 * w @ w, r"\lambda \|w\|^2", [*DATA, r"\lambda = 0.1"])


def test_defined_and_unused_names_can_be_parameters():
    let = [*DATA, r"p = \sigma(Xw)", r"y_i \in \{0, 1\}"]
    loss = r"-\sum_{i=1}^m \left(y_i \log p_i + (1 - y_i) \log(1 - p_i)\right)"
    assert_matches(lambda X, p, y: X.T @ (p - y), loss, let, wrt="w")
    assert_matches(lambda w, y: w @ w, r"\|w\|^2", DATA)


def test_families_come_whole_and_indices_count_from_zero():
    assert_matches(lambda x, w: (x @ w).sum(), r"\sum_{i=1}^m w^\top x_i", [r"w, x_i \in \mathbb{R}^n"])
    assert_matches(lambda w, k: w[k], "w_k", DATA)


def test_code_may_write_into_its_arguments():
    def step(w, alpha):
        w *= 1 - alpha
        return w

    assert_matches(step, r"w - \alpha w", DATA)


def test_a_wrong_shape_is_reported():
    assert "gives shape" in complaint(lambda X, w, y: (X @ w)[:, None] - y, "Xw - y", DATA)


def test_an_error_in_the_code_comes_with_the_shapes():
    with pytest.raises(ValueError, match="matmul") as caught:
        assert_matches(lambda X, y: X @ y, r"X^\top y", DATA)
    assert "X: shape" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("function", "latex", "message"),
    [(lambda x: None, "x", "returned nothing"), (3, "x", "must be a function"), (lambda x: x, "f(x)", "no formula")],
)
def test_misuse_is_explained(function, latex, message):
    with pytest.raises(DeriveError, match=message):
        assert_matches(function, latex)


def test_pytorch_code(torch):
    def autograd(X, w, b, y, lam):
        w = w.float().requires_grad_()
        cost = torch.nn.functional.mse_loss(X.float() @ w + b, y.float()) / 2 + lam * w @ w / (2 * len(y))
        return torch.autograd.grad(cost, w)[0]

    assert_matches(autograd, RIDGE, DATA, wrt="w")
    assert_matches(lambda w: w.softmax(0), r"\operatorname{softmax}(w)", DATA)
    assert_matches(lambda x: torch.tanh(x), r"\tanh x")
    complaint(lambda X, w, y: torch.nn.functional.mse_loss(X @ w, y), r"\|Xw - y\|^2", DATA)
