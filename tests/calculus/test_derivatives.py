"""Jacobians, Hessians, entries, unknown functions, recurrences, update rules, depth, and what is refused."""

from dataclasses import replace
from fractions import Fraction

import pytest
from read_back import assert_steps_pass, tokens

from derive.calculus import recurrence
from derive.calculus.gradient import differentiate
from derive.calculus.holes import fill
from derive.calculus.request import answer
from derive.calculus.verification import FailedCheckError
from derive.core import operators
from derive.core.build import at, mul, num
from derive.errors import UnsupportedError
from derive.meaning.scope import Scope
from derive.notation.latex.printer import definition_latex, to_latex

X = r"x \in \mathbb{R}^n"
DATA = [r"X \in \mathbb{R}^{m \times n}", r"y \in \mathbb{R}^m", r"w \in \mathbb{R}^n"]
RIDGE = [*DATA, r"J = \frac{1}{2m} \|Xw - y\|^2 + \frac{\lambda}{2m} \|w\|^2"]
SOFTMAX = [r"z \in \mathbb{R}^n", r"s = \operatorname{softmax}(z)"]
WEIGHTS = r"W^{[l]} \in \mathbb{R}^{n^{[l]} \times n^{[l-1]}}"
NETWORK = [WEIGHTS, r"z^{[l]} = W^{[l]} a^{[l-1]} + b^{[l]}", r"a^{[l]} = g(z^{[l]})"]
PENALTY = r"\frac{\lambda}{2m} \sum_{l=1}^L \|W^{[l]}\|_F^2"
RNN = [r"W \in \mathbb{R}^{d \times d}", r"x_t, y_t \in \mathbb{R}^d", r"h_t = \tanh(W h_{t-1} + x_t)"]


def filled(latex, let, updated=None):
    scope = Scope()
    for statement in let:
        scope.let(statement)
    posed = scope.pose(latex, *([updated] if updated else []))
    return fill(posed.terms[0], posed.context, posed.terms[1] if updated else None)


def plain(term):
    return to_latex(term).replace(r"\left", "").replace(r"\right", "").replace(r"\operatorname", "").replace(" ", "")


@pytest.mark.parametrize(
    ("hole", "let", "expected"),
    [
        (r"\frac{\partial s}{\partial z}", SOFTMAX, r"{diag}(s) - s s^\top"),
        (r"\frac{\partial s_i}{\partial z_j}", SOFTMAX, r"s_i (\delta_{ij} - s_j)"),
        (r"\nabla_w^2 J", RIDGE, r"\frac{1}{m} X^\top X + \frac{\lambda}{m} I"),
        (
            r"\nabla_w^2 J",
            [*DATA, r"p = \sigma(Xw)", r"J = -y^\top \log p - (1 - y)^\top \log(1 - p)"],
            r"X^\top {diag}(p \odot (\mathbf{1} - p)) X",
        ),
        (r"\frac{\partial}{\partial x} \frac{x}{\|x\|}", [X], r"\frac{I}{\|x\|_2} - \frac{x x^\top}{\|x\|_2^3}"),
        (
            r"\frac{\partial}{\partial t} (A + tB)^{-1}",
            [r"A, B \in \mathbb{R}^{n \times n}"],
            r"-(A + t B)^{-1} B (A + t B)^{-1}",
        ),
        (r"\frac{\partial h_t}{\partial h_{t-1}}", RNN, r"{diag}(\mathbf{1} - h_t^{\odot 2}) W"),
        (r"\frac{d}{dx} \frac{1}{1 + e^{-x}}", [], r"\sigma(x) (1 - \sigma(x))"),
        (r"\frac{d^2}{dx^2} \frac{x}{1 + x^2}", [], r"\frac{2x (x^2 - 3)}{(1 + x^2)^3}"),
        (
            r"\nabla_x (x_1^2 + 3 x_1 x_2)",
            [r"x \in \mathbb{R}^2"],
            r"\begin{bmatrix} 2 x_1 + 3 x_2 \\ 3 x_1 \end{bmatrix}",
        ),
        (
            r"\nabla_{\mu_j} \sum_{i=1}^m \sum_{j=1}^k R_{ij} \|x_i - \mu_j\|^2",
            [r"x_i, \mu_j \in \mathbb{R}^d", r"R \in \mathbb{R}^{m \times k}"],
            r"2 \sum_{i=1}^{m} R_{ij} (\mu_j - x_i)",
        ),
        (
            r"\nabla_x \sum_{i=1}^{n-1} (x_{i+1} - x_i)^2",
            [X],
            r"2 \sum_{i=1}^{n-1} (x_{i+1} - x_i) ([I_n]_{:,i+1} - [I_n]_{:,i})",
        ),
        (
            r"\nabla_{w_k} J",
            [
                r"w_k, x_i \in \mathbb{R}^n",
                r"p_{ik} = \frac{\exp(w_k^\top x_i)}{\sum_{j=1}^c \exp(w_j^\top x_i)}",
                r"J = -\sum_{i=1}^m \sum_{k=1}^c y_{ik} \log p_{ik}",
            ],
            r"\sum_{i=1}^{m} (p_{ik} \sum_{j=1}^{c} y_{ij} - y_{ik}) x_i",
        ),
        (
            r"\nabla_W J",
            [r"W \in \mathbb{R}^{p \times q}", r"J = L_0(W) + \frac{\lambda}{2m} \|W\|_F^2"],
            r"\nabla_W L_0(W) + \frac{\lambda}{m} W",
        ),
        (
            r"\nabla_{W^{[l]}} J",
            [WEIGHTS, r"E = \frac{1}{m} \sum_{i=1}^m \mathcal{L}(\hat{y}^{(i)}, y^{(i)})", f"J = E + {PENALTY}"],
            r"\nabla_{W^{[l]}} E + \frac{\lambda}{m} W^{[l]}",
        ),
        (
            r"\nabla_w \sum_{i=1}^m (y_i - \hat{y}_i)^2",
            [r"w \in \mathbb{R}^n"],
            r"-2 \sum_{i=1}^{m} (y_i - \hat{y}_i) \nabla_w \hat{y}_i",
        ),
    ],
)
def test_a_derivative(hole, let, expected):
    derivation = filled(hole, let)
    assert plain(derivation.result) == expected.replace(" ", "")
    assert_steps_pass(let, derivation)


@pytest.mark.parametrize(
    ("rule", "let", "expected"),
    [
        (
            r"w - \alpha \nabla_w J",
            RIDGE,
            r"(1 - \frac{\alpha \lambda}{m}) w - \frac{\alpha}{m} X^\top (X w - y)",
        ),
        (
            r"w - \alpha v",
            [r"w, u \in \mathbb{R}^n", r"J = L(w) + \frac{\lambda}{2} \|w\|^2", r"v = \beta u + \nabla_w J"],
            r"(1 - \alpha \lambda) w - \alpha \beta u - \alpha \nabla_w L(w)",
        ),
        (
            r"w - \eta \left( \frac{m}{\sqrt{v} + \epsilon} + \lambda w \right)",
            [r"w, m, v \in \mathbb{R}^n"],
            r"(1 - \eta \lambda) w - \eta m \oslash (\sqrt{v} + \epsilon \mathbf{1})",
        ),
    ],
    ids=["descent", "momentum", "AdamW"],
)
def test_an_update_shows_its_decay_factor(rule, let, expected):
    derivation = filled(rule, let, "w")
    assert plain(derivation.result) == expected.replace(" ", "")
    assert_steps_pass(let, derivation)


def test_a_penalty_inside_adam_is_no_decay():
    let = [*RIDGE, r"g = \nabla_w J", r"m_1 = (1 - \beta_1) g", r"v_1 = (1 - \beta_2) g \odot g"]
    derivation = filled(r"w - \alpha \frac{m_1}{\sqrt{v_1} + \epsilon}", let, "w")
    assert plain(derivation.result).startswith(r"w-\alpha")
    assert "no decay factor" in derivation.notes[-1]
    assert r"\frac{\lambda}{m} w" in to_latex(derivation.steps[0].right)


def test_the_rate_is_none_of_the_authors_names():
    found = answer(r"\lambda (\alpha \|w\|_1 + \frac{1 - \alpha}{2} \|w\|_2^2)", "w", [r"w \in \mathbb{R}^n"])
    assert r"\eta" in to_latex(found.update)


def test_an_adjoint_is_none_of_the_authors_names():
    let = [r"x, y, \delta, g \in \mathbb{R}^n", r"\hat{y} = g \odot \operatorname{softmax}(x + \delta)"]
    names = {d.name for d in answer(r"\|\tanh(\hat{y}) - y\|^2", "x", let).derivation.where}
    assert names
    assert not names & {r"\delta", "g"}


def test_backpropagation_through_any_number_of_layers():
    derivation = answer(rf"\mathcal{{L}}(a^{{[L]}}, y) + {PENALTY}", "W^{[l]}", NETWORK).derivation
    assert to_latex(derivation.result) == r"\delta^{[l]} {a^{[l-1]}}^\top + \frac{\lambda}{m} W^{[l]}"
    assert list(map(definition_latex, derivation.where)) == [
        r"\delta^{[L]} = (\nabla_{a^{[L]}} \mathcal{L}(a^{[L]}, y)) \odot g'(z^{[L]})",
        r"\delta^{[l]} = ({W^{[l+1]}}^\top \delta^{[l+1]}) \odot g'(z^{[l]})",
    ]
    assert "depths 2, 3, 4" in derivation.check.method
    assert derivation.check.points >= 2 + 3 + 4
    assert_steps_pass(NETWORK, derivation)


def test_backpropagation_through_time():
    derivation = answer(r"\sum_{t=1}^T \|h_t - y_t\|^2", "W", RNN).derivation
    assert plain(derivation.result) == r"\sum_{t=1}^{T}(\delta_t\odot(\mathbf{1}-h_t^{\odot2}))h_{t-1}^\top"
    assert_steps_pass(RNN, derivation)


def residual_network(depth):
    let = [r"h_0, y \in \mathbb{R}^d"]
    for k in range(1, depth + 1):
        let += [
            rf"W_{{{k}}} \in \mathbb{{R}}^{{d \times d}}",
            rf"h_{{{k}}} = h_{{{k - 1}}} + \tanh(W_{{{k}}} h_{{{k - 1}}})",
        ]
    return answer(rf"\|h_{{{depth}}} - y\|^2", "W_1", let).derivation


def test_print_is_linear_in_depth():
    shallow, deep = (
        tokens(to_latex(each.result), *map(definition_latex, each.where)) for each in map(residual_network, (8, 64))
    )
    assert deep <= 10 * shallow


def test_256_layers_need_no_recursion():
    derivation = residual_network(256)
    assert len(derivation.where) > 250
    assert derivation.check.points


@pytest.fixture
def broken_tanh(monkeypatch):
    tanh = operators.OPERATORS["tanh"]
    slightly_wrong = replace(tanh, pullback=lambda g, y, x: (mul(num(Fraction(1001, 1000)), g, tanh.slope(x, y)),))
    monkeypatch.setitem(operators.OPERATORS, "tanh", slightly_wrong)


@pytest.mark.usefixtures("broken_tanh")
@pytest.mark.parametrize(
    "derive",
    [
        lambda: answer(r"y^\top \tanh(Xw)", "w", DATA),
        lambda: answer(r"\tanh(Xw)", "w", DATA),
        lambda: answer(r"\|h_T\|^2", "W", RNN),
        lambda: residual_network(12),
    ],
    ids=["gradient", "Jacobian", "recurrence", "deep"],
)
def test_the_check_catches_a_broken_rule(derive):
    with pytest.raises(FailedCheckError, match="finite differences"):
        derive()


def test_the_check_catches_a_recurrence_that_ends_wrongly(monkeypatch):
    define = recurrence.Recurrence._define

    def doubled_end(self, equations, *rest):
        define(self, {name: (mul(num(2), end), general) for name, (end, general) in equations.items()}, *rest)

    monkeypatch.setattr(recurrence.Recurrence, "_define", doubled_end)
    with pytest.raises(FailedCheckError):
        answer(r"\|a^{[L]} - y\|^2", "W^{[l]}", NETWORK)


@pytest.mark.parametrize(
    ("cost", "named"),
    [
        (r"\operatorname{rank}(A)", "rank"),
    ],
)
def test_what_has_no_rule_is_named(cost, named):
    with pytest.raises(UnsupportedError, match=named):
        answer(cost, "A", [r"A \in \mathbb{R}^{n \times n}"])


def test_a_recurrence_that_looks_back_two_steps_is_refused():
    with pytest.raises(UnsupportedError, match="one step only"):
        answer(r"h_T^2", "w", [r"h_t = w h_{t-1} + h_{t-2}"])


@pytest.mark.parametrize(
    ("cost", "note"),
    [
        (r"\|x\|_1", "subgradient"),
        (r"\|x\|_2", "argument is zero"),
        (r"\|x\|_2^2", None),
        (r"|\mathbf{1}^\top x|^2", None),
    ],
)
def test_a_kink_is_noted(cost, note):
    notes = answer(cost, "x", [X]).derivation.notes
    assert note in notes[0] if note else not notes


def test_a_fact_about_the_variable_is_not_used_where_it_is_moved():
    scope = Scope()
    for statement in (r"A, B \in \mathbb{R}^{n \times n}", r"A = A^\top"):
        scope.let(statement)
    posed = scope.pose(r"\nabla_A \operatorname{tr}(A^2)", "A", "B")
    assert to_latex(differentiate(posed.terms[0], posed.context)) == "2 A"
    assert to_latex(differentiate(at(*posed.terms), posed.context)) == r"2 B^\top"
