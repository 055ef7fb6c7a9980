"""Holes that are neither derivatives nor update rules."""

import pytest

from derive.algebra import bridge
from derive.calculus.holes import fill
from derive.calculus.solving import linear as closed_forms_linear
from derive.calculus.solving.optima import with_optima
from derive.calculus.verification import FailedCheckError, verify
from derive.checking.session import check_claim
from derive.core import build
from derive.errors import DeriveError, LimitError
from derive.meaning.scope import Scope
from derive.notation.latex.printer import equation_latex, to_latex

DATA = (r"X \in \mathbb{R}^{m \times n}", r"w \in \mathbb{R}^n", r"y \in \mathbb{R}^m")
SQUARE = (r"A, B \in \mathbb{R}^{n \times n}", r"b, x \in \mathbb{R}^n")
SPARSITY = (r"x = (1, \epsilon)", r"0 < \delta \le \epsilon < 1")
RIDGE = r"J = \frac{1}{2m}\|Xw - y\|^2 + \frac{\lambda}{2m}\|w\|^2"

EXPRESSIONS = [
    (r"\|x - (\delta, 0)\|_1", SPARSITY, r"1 - \delta + \epsilon"),
    (r"\|x\|_1 - \|x - (0, \delta)\|_1", SPARSITY, r"\delta"),
    (r"\|x\|_2^2 - \|x - (\delta, 0)\|_2^2", SPARSITY, r"2 \delta - \delta^2"),
    (r"\|x\|_2^2 - \|x - (0, \delta)\|_2^2", SPARSITY, r"2 \delta \epsilon - \delta^2"),
    (r"\|x - (\delta, 0)\|_1", (SPARSITY[0], r"\epsilon > 0"), r"|1 - \delta| + \epsilon"),
    (r"\|(4, 1)\|_2", (), r"\sqrt{17}"),
    (r"\|(3, -4)\|_\infty", (), "4"),
    (r"\|X\|_F^2", DATA, r"\sum_{i=1}^{m} \sum_{j=1}^{n} X_{ij}^2"),
    (r"\|Xw - y\|^2", DATA, r"w^\top X^\top X w - 2 w^\top X^\top y + y^\top y"),
    ("(Ax)_1 + (Ax)_1", SQUARE, "2 [A x]_1"),
    ("(A + B)^2", SQUARE, "A^2 + A B + B A + B^2"),
    (r"-\log p(w)", ("b > 0", r"p(w) = \frac{1}{2b}\exp(-\frac{|w|}{b})"), r"\log(2b) + \frac{|w|}{b}"),
    (
        r"-\log p(w)",
        ("s > 0", r"p(w) = \frac{1}{\sqrt{2\pi s^2}}\exp(-\frac{w^2}{2s^2})"),
        r"\frac{1}{2} \log(2 \pi) + \log s + \frac{w^2}{2 s^2}",
    ),
    (r"\sum_{i=1}^n (y_i - \bar y)", (r"\bar y = \frac1n \sum_{i=1}^n y_i",), "0"),
    ("(a + b)^2", (), "a^2 + 2a b + b^2"),
    (r"\frac{x^2 - 1}{x - 1}", (), "x + 1"),
    (r"\sigma(x) + \sigma(-x)", (), "1"),
    (r"\det A", (r"A = \begin{pmatrix} a & b \\ c & d \end{pmatrix}",), "a d - b c"),
    (r"J(w^*)", ("J(w) = (w - 3)^2 + 1", r"w^* = \arg\min_w J(w)"), "1"),
    (r"\min_x ((x - 1)^2 + 2)", (), "2"),
    ("f'(2)", ("f(x) = x^3",), "12"),
    ("h_5", ("h_0 = 1", "h_t = 2 h_{t-1} + 1"), "63"),
    (r"\sum_{i=1}^{100} i^2", (), "338350"),
    (r"\sum_{k=0}^\infty r^k", ("0 < r < 1",), r"\frac{1}{1 - r}"),
    (r"\int_0^1 x^2 dx", (), r"\frac{1}{3}"),
    (r"\int_0^\infty e^{-x} dx", (), "1"),
    (r"\lim_{x \to 0} \frac{\sin x}{x}", (), "1"),
    (r"\lim_{n \to \infty} r^n", ("-1 < r < 1",), "0"),
]
OPTIMA = [
    (r"\arg\min_w \|Xw - y\|^2", DATA, r"(X^\top X)^{-1} X^\top y"),
    (r"\arg\min_w J", (*DATA, r"\lambda > 0", RIDGE), r"(X^\top X + \lambda I)^{-1} X^\top y"),
    (r"\arg\min_w (Xw - y)^\top S (Xw - y)", (*DATA, r"S \in \mathbb{S}^m_{++}"), r"(X^\top S X)^{-1} X^\top S y"),
    (r"\arg\max_x b^\top x - \frac12 x^\top A x", (*SQUARE, r"A \succ 0"), "A^{-1} b"),
    (
        r"\arg\min_W \|WX - Y\|_F^2",
        (DATA[0], r"W \in \mathbb{R}^{k \times m}", r"Y \in \mathbb{R}^{k \times n}"),
        r"Y X^\top (X X^\top)^{-1}",
    ),
    (r"\arg\min_\mu \sum_{i=1}^n (x_i - \mu)^2", (), r"\frac{1}{n} \sum_{i=1}^{n} x_i"),
    (r"\arg\min_u \frac{(u - z)^2}{2s^2} + \frac{u^2}{2t^2}", ("s > 0", "t > 0"), r"\frac{t^2 z}{t^2 + s^2}"),
    (
        r"\arg\min_x \frac12 (x - v)^\top A (x - v) + b^\top x",
        (*SQUARE, r"A \succ 0", r"v \in \mathbb{R}^n"),
        "v - A^{-1} b",
    ),
    (r"\arg\min_x a x^2 + b x + c", ("a > 0",), r"-\frac{b}{2a}"),
    (
        r"\arg\min_w \frac12 (w - z)^2 + \lambda |w|",
        (r"\lambda > 0",),
        r"\operatorname{sign}(z) \max(|z| - \lambda, 0)",
    ),
]


def posed_under(latex, let):
    scope = Scope()
    for statement in let:
        scope.let(statement)
    return scope.pose(latex)


def filled(latex, let=()):
    posed = posed_under(latex, let)
    return fill(posed.terms[0], posed.context)


@pytest.mark.parametrize(("latex", "let", "expected"), EXPRESSIONS + OPTIMA)
def test_result_and_each_step(latex, let, expected):
    derivation = filled(latex, let)
    assert to_latex(derivation.result) == expected
    assert derivation.check.points > 0
    for step in derivation.steps:
        if step.defines:
            let = [*let, equation_latex(step.left, step.right)]
        elif step.left.op == "rel":  # an equation that the result must meet
            best = next(own.right for own in reversed(derivation.steps) if own.left.op in ("argmin", "argmax"))
            sides = (build.at(side, derivation.subject.args[1], best) for side in step.right.args)
            assert verify(*sides, derivation.context).points
        else:
            equation = equation_latex(step.left, step.right)
            assert [result.verdict for result in check_claim(equation, let)] in (["proved"], ["tested"]), equation


@pytest.mark.parametrize(
    ("latex", "let", "note"),
    [
        (r"\arg\min_w J", (*DATA, RIDGE), r"convex if $\lambda > 0$"),
        (r"\arg\min_w \|Xw - y\|^2", DATA, r"$X^\top X$ to be invertible"),
        (r"\arg\min_x \frac12 x^\top A x - b^\top x", SQUARE, r"A + A^\top \succ 0"),
        (r"\arg\min_w \frac12 (w - z)^2 + \lambda |w|", (), r"convex if $\lambda \ge 0$"),
        (r"\arg\min_x (x - a)^2", ("x > 0",), "needs $a > 0$"),
        (r"\arg\max_x a e^{-x^2}", (), "needs $a > 0$"),
        (r"\arg\max_p k \log p + (n - k) \log(1 - p)", ("0 < k < n", "0 < p < 1"), "not proved"),
        (r"\sqrt{17}", (), "about 4.12311"),
    ],
)
def test_what_was_assumed_is_said(latex, let, note):
    assert note in " ".join(filled(latex, let).notes)


@pytest.mark.parametrize(
    ("latex", "let", "message"),
    [
        (r"\arg\min_x (-x^2)", (), "no minimum"),
        (r"\arg\min_x 3x + 1", (), "linear in x"),
        (r"\arg\min_x x^3 - 3x", (), "not always the minimum"),
        (r"\arg\min_w \|Xw - y\|^2 + \lambda \|w\|_1", DATA, "entries do not interact"),
        (r"\arg\min_w \sum_{i=1}^n |w - x_i|", (), "no closed form"),
        (r"\arg\min_w a^2", (), "does not depend on w"),
        (r"\arg\min_x (x + 1)^2", ("x > 0",), "breaks what was assumed"),
        (r"\arg\min_x (x^4 - 2x^2 + 1)", (), r"several values, .* -1, 1 "),
        (r"\arg\min_x (x^2 - 10^{-9} x^3)", (), "not always the minimum"),
        (r"\arg\min_x \cos x", (), "infinitely many"),
        (r"\arg\min_w \|Xw - y\|^2", (r"X \in \mathbb{R}^{20 \times 100}",), "no single minimum"),
        (r"\arg\min_w \|Xw - y\|^2", (*DATA, "m < n"), "no single minimum"),
        (r"\arg\min_x (b^\top x - 1)^2", SQUARE, "no single minimum"),
        (r"\lim_{n \to \infty} r^n", ("r > 0",), "depends on the value of"),
        (r"\lim_{t \to \infty} \frac{a t}{a t + 1}", (), "depends on the value of"),
        (r"\frac{1}{0}", (), "has no value"),
        (r"\lim_{x \to 0} \frac{1}{x}", (), "does not exist"),
    ],
)
def test_refusals(latex, let, message):
    with pytest.raises(DeriveError, match=message):
        filled(latex, let)


def test_a_wrong_closed_form_is_never_shown(monkeypatch):
    solution = closed_forms_linear.Linear.solution
    monkeypatch.setattr(closed_forms_linear.Linear, "solution", lambda *given: build.neg(solution(*given)))
    for latex, let, _ in (OPTIMA[1], OPTIMA[-1]):
        with pytest.raises(FailedCheckError):
            filled(latex, let)


def test_only_an_optimum_that_needs_no_more_assumptions_stands_in_for_an_argmin():
    for assumed, op in (((r"\lambda > 0",), "matmul"), ((), "argmin")):
        posed = posed_under(r"\arg\min_w J", (*DATA, *assumed, RIDGE))
        assert with_optima(posed.terms, posed.context)[0][0].op == op


def test_sympy_is_stopped_at_the_limit_of_work(monkeypatch):
    monkeypatch.setattr(bridge, "MAX_CALLS", 1000)
    with pytest.raises(LimitError):
        filled(r"\int_0^1 x^3 e^{2x} \sin(3x) dx")
