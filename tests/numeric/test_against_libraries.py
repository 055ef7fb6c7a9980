"""What derive works out, against what PyTorch and scikit-learn do."""

import numpy as np
import pytest

from derive.calculus.holes import fill
from derive.calculus.request import answer
from derive.core.term import Term
from derive.meaning.scope import Scope
from derive.numeric.evaluate import evaluate

M, N, LAMBDA, ALPHA = 30, 5, 3.0, 0.1
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(M, N))
Y = X @ [2.0, 0.0, -1.0, 0.0, 0.05] + RANDOM.normal(size=M) / 10
START = RANDOM.normal(size=N)
LET = [r"X \in \mathbb{R}^{m \times n}", r"w \in \mathbb{R}^n", r"y \in \mathbb{R}^m", r"\lambda > 0"]
DATA_TERM = r"\frac{1}{2m} \|Xw - y\|^2"
RIDGE = DATA_TERM + r" + \frac{\lambda}{2m} \|w\|^2"
VALUES = {"X": X, "y": Y, r"\lambda": LAMBDA, r"\alpha": ALPHA}


def as_function(term: Term, context, **fixed):
    names = {node.data: node for node in term.walk() if node.op == "sym"}
    names |= {n.data: n for own in context.definitions.values() for n in own[0].body.walk() if n.op == "sym"}

    def function(**values):
        given = {names[name]: value for name, value in (VALUES | fixed | values).items() if name in names}
        return np.squeeze(evaluate(term, context, given))

    return function


def posed(latex, let=LET):
    scope = Scope()
    for statement in let:
        scope.let(statement)
    found = scope.pose(latex)
    return found.terms[0], found.context


def solved(latex, let=LET):
    derivation = fill(*posed(latex, let))
    return as_function(derivation.result, derivation.context)


def descent(cost):
    found = answer(cost, "w", LET)
    return as_function(found.update, found.derivation.context)


def trained(torch, optimiser, steps, penalty=0.0, **options):
    w = torch.tensor(START, requires_grad=True)
    optimiser = optimiser([w], lr=ALPHA, **options)
    for _ in range(steps):
        optimiser.zero_grad()
        (((torch.tensor(X) @ w - torch.tensor(Y)) ** 2).mean() / 2 + penalty / 2 * (w**2).sum()).backward()
        optimiser.step()
    return w.detach().numpy()


def test_the_derived_update_is_sgd_with_weight_decay(torch):
    step = descent(RIDGE)
    assert step(w=START) == pytest.approx(trained(torch, torch.optim.SGD, 1, weight_decay=LAMBDA / M), rel=1e-12)
    assert step(w=START) != pytest.approx(trained(torch, torch.optim.SGD, 1, weight_decay=LAMBDA), rel=1e-3)


def test_the_decoupled_rule_is_adamw_and_not_adam_with_a_penalty(torch):
    moments = [r"w, u, v \in \mathbb{R}^n", r"\hat{u} = \frac{u}{1 - 0.9^t}", r"\hat{v} = \frac{v}{1 - 0.999^t}"]
    rule = as_function(*posed(r"(1 - \alpha \lambda) w - \alpha \frac{\hat{u}}{\sqrt{\hat{v}} + 10^{-8}}", moments))
    derivation = answer(DATA_TERM, "w", LET).derivation
    gradient = as_function(derivation.result, derivation.context)
    w, u, v = START, np.zeros(N), np.zeros(N)
    for t in range(1, 11):
        g = gradient(w=w)
        u, v = 0.9 * u + 0.1 * g, 0.999 * v + 0.001 * g**2
        w = rule(w=w, u=u, v=v, t=t)
    assert w == pytest.approx(trained(torch, torch.optim.AdamW, 10, weight_decay=LAMBDA), rel=1e-10)
    coupled = trained(torch, torch.optim.Adam, 10, penalty=LAMBDA)
    assert coupled == pytest.approx(trained(torch, torch.optim.Adam, 10, weight_decay=LAMBDA), rel=1e-10)
    assert abs(w - coupled).max() > 0.05


def test_the_derived_solution_is_ridge(linear_model):
    fitted = linear_model.Ridge(alpha=LAMBDA, fit_intercept=False).fit(X, Y)
    assert solved(rf"\arg\min_w \left({RIDGE}\right)")() == pytest.approx(fitted.coef_, rel=1e-10)


def test_soft_threshold_descent_converges_to_lasso(linear_model):
    step = descent(DATA_TERM)
    shrink = solved(r"\arg\min_u \left(\frac{1}{2} (u - z)^2 + c |u|\right)", ["c > 0"])
    w = START
    for _ in range(600):
        w = np.array([shrink(z=z, c=ALPHA * LAMBDA / (2 * M)) for z in step(w=w)])
    # The penalty λ/2m ‖w‖₁ beside this data term is scikit-learn's alpha = λ/2m.
    fitted = linear_model.Lasso(alpha=LAMBDA / (2 * M), fit_intercept=False, tol=1e-12).fit(X, Y)
    assert w == pytest.approx(fitted.coef_, abs=1e-7)
    assert np.array_equal(w == 0, fitted.coef_ == 0)
    assert (w == 0).any()
