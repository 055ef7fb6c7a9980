import pytest

from derive.repl.lines import statements
from derive.repl.shorthand import rewrite

REWRITTEN = {
    "X in R^(m x n), w in R^n": r"X \in \mathbb{R}^{m \times n}, w \in \mathbb{R}^n",
    "A in R^mxn": r"A \in \mathbb{R}^{m \times n}",
    "y in {0, 1}": r"y \in \{0, 1\}",
    "f : R^n -> R": r"f : \mathbb{R}^n \to \mathbb{R}",
    "w <- w - alpha grad_w J": r"w \leftarrow w - \alpha \nabla_w J",
    "lambda/(2m) norm(w)^2": r"\frac{\lambda}{2m} \|w\|^2",
    "grad_W_1 J + grad_W^[l] J + grad_w^2 J": r"\nabla_{W_1} J + \nabla_{W^{[l]}} J + \nabla_w^2 J",
    "1/2 m v^2": r"\frac{1}{2} m v^2",
    "grad(norm(theta, 1), theta)": r"\nabla_{\theta}(\|\theta\|_{1})",
    "e^(-x) + x^(i) + A^-1 + x**10": r"e^{-x} + x^{(i)} + A^{-1} + x^{10}",
    "W^[l] + X_ij + y_hat": r"W^{[l]} + X_{ij} + \hat{y}",
    "inv(X.T X)*sqrt(pi)": r"(X^\top X)^{-1}\cdot\sqrt{\pi}",
    "sum_i log(sigmoid(x_i))": r"\sum_i \log(\operatorname{sigmoid}(x_i))",
    "np.linalg.norm(w) + np.dot(w, x)": r"\|w\| + \langle w, x\rangle",
    "[[1, f(a, b)], [3, 4]]": r"\begin{bmatrix}1 & f(a, b) \\ 3 & 4\end{bmatrix}",
    "w[1] + X[i, j] + E[i] + a[b + c]": "w_{1} + X_{i, j} + E[i] + a[b + c]",
    "diff(theta^3, theta, 2)": r"\frac{\partial^{2}}{\partial \theta^{2}}(\theta^3)",
    "10 % 3": r"10 \bmod 3",
    "lim_{t -> oo} 1/t + int_0^oo f": r"\lim_{t \to \infty} 1/t + \int_0^{\infty} f",
    "norm(w, ord=Inf)": r"\|w\|_{\infty}",
    "lim_{x -> 0+} asin(x)": r"\lim_{x \to 0^+} \arcsin(x)",
    "log2(8) + log10(x) + log1p(x) + expm1(x)": r"\log_2(8) + \log_{10}(x) + \log(1 + (x)) + (\exp(x) - 1)",
    "cbrt(8) + sqrt 16 + pow(x, 2) + eye(n)": r"\sqrt[3]{8} + \sqrt {16} + (x)^{ 2} + I_{n}",
    "asinh(x) + atan2(y, x)": r"\operatorname{asinh}(x) + \operatorname{atan2}(y, x)",
    "dJ/dtheta": r"dJ/d\theta",
}


@pytest.mark.parametrize("typed", REWRITTEN)
def test_shorthand_becomes_latex_and_stays_so(typed):
    assert rewrite(typed).latex == REWRITTEN[typed]
    assert rewrite(REWRITTEN[typed]).latex == REWRITTEN[typed]


@pytest.mark.parametrize(
    "latex",
    [
        "w_ix_i + X^TX + w^*",
        r"W_{xi} + n_{in} + \text{alpha in} + \mathrm{eta}",
        "x<-1",
        "d/dx f(x)",
        r"\partial J/\partial w x",
        r"1/\sum_i x_i",
        r"1/2\cdot(x) y",
        r"\|a - b\|^2/2 c",
    ],
)
def test_latex_keeps_its_meaning(latex):
    assert rewrite(latex).latex == latex


def test_a_word_that_the_user_named_is_left_alone():
    assert rewrite("eps + norm(x)", {"eps", "norm"}).latex == "eps + norm(x)"


def test_a_place_in_the_latex_leads_back_to_what_was_typed():
    line = rewrite("lambda norm(w) + alpha xyz")
    for latex, typed in ((r"\alpha", "alpha"), ("+", "+"), ("y", "y"), (r"\|w\|", "(w)")):
        start = line.latex.index(latex)
        assert line.typed[slice(*line.typed_span((start, start + len(latex))))] == typed


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["a = b +", "c", "d"], [(1, "a = b +\nc"), (3, "d")]),
        (["a = (b", "+ c)", "d"], [(1, "a = (b\n+ c)"), (3, "d")]),
        (["a = (b", "c = 1", ":scope"], [(1, "a = (b"), (2, "c = 1"), (3, ":scope")]),
        (["a = b +", "", "c"], [(1, "a = b +"), (3, "c")]),
        (["w^*", "x = ?"], [(1, "w^*"), (2, "x = ?")]),
        ([r"\begin{aligned}", "a &= b", r"\end{aligned}"], [(1, "\\begin{aligned}\na &= b\n\\end{aligned}")]),
    ],
)
def test_a_statement_may_take_several_lines(lines, expected):
    assert list(statements(lines)) == expected
