"""No dependence is dropped: with a random formula for each unknown, the printed gradient is autograd's."""

from random import Random

import autograd
import autograd.numpy as np
import pytest
from numpy import testing
from numpy.random import default_rng

from derive.calculus.gradient import differentiate
from derive.calculus.request import answer
from derive.meaning.scope import Scope
from derive.notation.latex.printer import to_latex, where_latex
from derive.numeric.evaluate import evaluate

FUNCTIONS = {r"\tanh": np.tanh, r"\sin": np.sin, r"\cos": np.cos, r"\arctan": np.arctan}
SIZES = [r"\theta, x_i \in \mathbb{R}^d"]


def random_formula(random, parameter, other):
    """LaTeX in two vectors, and the same in Python."""
    (outer, f), (inner, g) = random.sample(list(FUNCTIONS.items()), 2)
    a, b = random.randint(1, 3), random.randint(1, 3)
    product, square = rf"{parameter}^\top {other}", rf"{parameter}^\top {parameter}"
    latex = rf"{outer}({a} {product} + {inner}({square})) + {b} \cdot {inner}({product})"
    return latex, lambda p, x: f(a * p @ x + g(p @ p)) + b * g(x @ p)


def value_of_printed(derivation, let, values):
    """The result is printed, and read again where the unknowns have formulas."""
    scope = Scope()
    for statement in (*let, *where_latex(derivation.where)):
        scope.let(statement)
    posed = scope.pose(to_latex(derivation.result))
    names = {
        node.name: node
        for term in posed.context.formulas(posed.terms[0])
        for node in term.walk()
        if node.op == "sym" and (node.args or "#" not in node.name)
    }
    given = {names[name]: value for name, value in values.items() if name in names}
    return np.ravel(evaluate(differentiate(posed.terms[0], posed.context), posed.context, given))


MODELS = {
    r"\sum_{i=1}^m (f_\theta(x_i) - c)^2 + \|\theta\|^2": lambda f, t, x: sum((f(t, v) - 2) ** 2 for v in x) + t @ t,
    r"\log \sum_{i=1}^m \exp(f_\theta(x_i))": lambda f, t, x: np.log(sum(np.exp(f(t, v)) for v in x)),
    r"\sum_{i=1}^m \sum_{j=1}^m \sigma(f_\theta(x_i) - c f_\theta(x_j))": lambda f, t, x: sum(
        1 / (1 + np.exp(2 * f(t, u) - f(t, v))) for v in x for u in x
    ),
    r"\sum_{i=1}^m f_\theta(c x_i + \theta)": lambda f, t, x: sum(f(t, 2 * v + t) for v in x),
    r"\sum_{i=1}^m \theta^\top x_i \cdot f_\theta(x_i)": lambda f, t, x: sum(t @ v * f(t, v) for v in x),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cost", MODELS)
def test_a_model_with_no_formula(cost, seed):
    latex, model = random_formula(Random(f"{cost} {seed}"), r"\theta", "u")
    theta, x = default_rng(seed).normal(size=3), default_rng(seed + 9).normal(size=(4, 3))
    derivation = answer(cost, r"\theta", SIZES).derivation
    let = [*SIZES, r"u \in \mathbb{R}^d", rf"f_\theta(u) = {latex}"]
    got = value_of_printed(derivation, let, {r"\theta": theta, "x_{#}": x, "c": 2, "m": 4})
    testing.assert_allclose(got, autograd.grad(lambda t: MODELS[cost](model, t, x))(theta), rtol=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_derived_statistics(seed):
    random = Random(seed)
    (first, f), (second, g), (third, h) = (random.choice(list(FUNCTIONS.items())) for _ in range(3))
    variance = random.choice([r"\sigma^2", r"\sigma_B^2"])
    let = [
        r"x \in \mathbb{R}^n",
        *[rf"\bar{{x}} = \frac{{1}}{{n}} \sum_{{i=1}}^n {first}(x_i)"] * (seed % 2),  # or else it is the mean
        rf"{variance} = \frac{{1}}{{n}} \sum_{{i=1}}^n ({second}(x_i) - \bar{{x}})^2",
    ]
    cost = rf"\sum_{{i=1}}^n {third}\left(\frac{{x_i - \bar{{x}}}}{{\sqrt{{{variance} + 1}}}}\right)"

    def outside(x):
        mean = np.mean(f(x) if seed % 2 else x)
        return np.sum(h((x - mean) / np.sqrt(np.mean((g(x) - mean) ** 2) + 1)))

    x = default_rng(seed).normal(size=5)
    got = value_of_printed(answer(cost, "x", let).derivation, let, {"x": x})
    testing.assert_allclose(got, autograd.grad(outside)(x), rtol=1e-8)
