"""Generated code is run, and compared with the evaluator and with PyTorch's own differentiation."""

import inspect
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from derive.calculus.request import answer, answers
from derive.errors import UnsupportedError
from derive.matching.assertion import _pose
from derive.matching.calling import Manner
from derive.matching.trials import trials
from derive.render.code.function import gradient_code

VECTOR = r"w \in \mathbb{R}^n"
X = r"x \in \mathbb{R}^n"
ELU = r"\begin{cases} Z & Z > 0 \\ e^{Z} - 1 & \text{otherwise} \end{cases}"
DATA = [r"X \in \mathbb{R}^{m \times n}", VECTOR, r"y \in \mathbb{R}^m"]
SEQUENCE = [r"W \in \mathbb{R}^{d \times d}", r"x_t \in \mathbb{R}^d", r"h_t = \tanh(W h_{t-1} + x_t)"]
OBJECTIVES = tomllib.loads((Path(__file__).parents[1] / "calculus" / "objectives.toml").read_text(encoding="utf-8"))
OBJECTIVES |= {
    name: {"cost": cost, "wrt": wrt, "let": let}
    for name, (cost, wrt, let) in {
        "recurrence": (r"\sum_{t=1}^T \|h_t\|^2", "W", [*SEQUENCE, "h_0 = 0"]),
        "pairs": (r"\sum_{i=1}^n \sum_{j=1}^{i} w_i w_j^2", "w", [VECTOR]),
        "differences": (r"\sum_{i=2}^n (w_i - w_{i-1})^2", "w", [VECTOR]),
        "label": (r"-\log p_k", "w", [VECTOR, r"p = \operatorname{softmax}(w)"]),
        "scalars": (r"\log(1 + a^2) \max(a, c) + \sqrt{2} \sin(a)", "a", []),
        "branches": (r"\begin{cases} a^2 & a < c \\ 3a & \text{otherwise} \end{cases}", "a", []),
        "own function": (r"\|g(Xw)\|^2", "w", [*DATA, r"g(z) = z \sigma(z)"]),
        "given constant": (r"\lambda \|w\|^2 + \|w - 1\|_1", "w", [VECTOR, r"\lambda = 1"]),
        "literal": (r"\|(a, a^2, 3)\|_2", "a", []),
        "product": (r"\prod_{i=1}^n (1 + a w_i^2)", "a", [VECTOR]),
    }.items()
}


def source(cost, wrt, let=(), library="numpy"):
    return gradient_code(answer(cost, wrt, let).derivation, library)


def loaded(code):
    module = {}
    exec(code, module)
    return module.get("cost_and_gradient") or module["value_and_derivative"]


@cache
def prepared(name):
    own = OBJECTIVES[name]
    derivation = answer(own["cost"], own["wrt"], own["let"]).derivation
    function = loaded(gradient_code(derivation, "numpy"))
    _, bindings = _pose(function, own["cost"], own["let"], own["wrt"], {})
    terms = [derivation.subject.args[0], derivation.result]
    points = trials(terms, bindings, derivation.context, 2, name)[:2]
    # Generated code counts indices from 1, as the formula does.
    indices = [own.parameter.name for own in bindings if f"{own.parameter.name}: an index" in function.__doc__]
    arguments = [point.arguments | {index: point.arguments[index] + 1 for index in indices} for point in points]
    return derivation, function, list(zip(arguments, (point.expected for point in points), strict=True))


@pytest.mark.parametrize("name", OBJECTIVES)
def test_numpy_code_agrees_with_the_evaluator(name):
    derivation, function, points = prepared(name)
    for arguments, (cost, gradient) in points:
        got = function(**arguments)
        assert got[0] == pytest.approx(cost, rel=1e-8)
        assert got[1] == pytest.approx(
            gradient.ravel() if derivation.result.is_vector else gradient, rel=1e-7, abs=1e-9
        )


@pytest.mark.parametrize("name", OBJECTIVES)
def test_torch_code_agrees_with_autodiff(name, torch):
    derivation, _, points = prepared(name)
    function = loaded(gradient_code(derivation, "torch"))
    moved = next(iter(inspect.signature(function).parameters))
    for arguments, (cost, _) in points:
        tensors = {name: Manner("float64").convert(value) for name, value in arguments.items()}
        assert float(function(**tensors)[0]) == pytest.approx(cost, rel=1e-8)
        if "l" in arguments:  # by one layer of several
            tensors[moved] = list(tensors[moved])
            variable = tensors[moved][arguments["l"] - 1].requires_grad_()
        else:
            tensors[moved] = variable = torch.tensor(np.array(arguments[moved]), requires_grad=True)
        value, gradient = function(**tensors)
        (expected,) = torch.autograd.grad(value, variable)
        torch.testing.assert_close(gradient, expected, rtol=1e-7, atol=1e-8)


def test_the_code_reads_as_if_written_by_hand():
    code = source(r"\frac{1}{2m} \|\hat{y} - y\|^2 + \frac{\lambda}{2m} \|w\|^2", "w", [*DATA, r"\hat{y} = Xw"])
    assert "def cost_and_gradient(w, X, y, lambda_):" in code
    assert "y_hat = X @ w" in code
    assert code.count("y_hat - y") == 1
    assert "range(" not in source(r"\sum_{i=1}^m (w^\top x_i - y_i)^2", "w", [r"w, x_i \in \mathbb{R}^n"])


@pytest.mark.parametrize(
    ("cost", "let"),
    [
        (r"-\sum_{i=1}^n (y_i \log p_i + (1 - y_i) \log(1 - p_i))", [r"p = \sigma(z)"]),
        (r"-\sum_{i=1}^n y_i \log p_i", [r"p_i = \frac{1}{1 + e^{-z_i}}"]),
        (r"\sum_{i=1}^n \log(1 + e^{-y_i z_i})", []),
        (r"-y^\top \log p", [r"p = \operatorname{softmax}(z)"]),
        (r"-\sum_{i=1}^n y_i \log p_i", [r"p_i = \frac{e^{z_i}}{\sum_{j=1}^n e^{z_j}}"]),
        (r"\log \sum_{i=1}^n e^{z_i} - y^\top z", []),
    ],
)
def test_large_inputs_do_not_overflow(cost, let):
    function = loaded(source(cost, "z", [r"z, y \in \mathbb{R}^n", *let]))
    with np.errstate(over="raise", divide="raise", invalid="raise"):
        value, gradient = function(z=np.array([2000.0, -2000.0, 1.0]), y=np.array([0.0, 1.0, 0.0]))
    assert value >= 2000
    assert gradient[1] == pytest.approx(-1)


def test_determinants_and_inverses_take_their_stable_forms():
    code = source(r"\log \det S + w^\top S^{-1} w", "w", [r"S \in \mathbb{S}^n_{++}", VECTOR])
    value, _ = loaded(code)(w=np.zeros(200), S=1e3 * np.eye(200))
    assert value == pytest.approx(200 * np.log(1e3))
    assert "inv(" not in code


def test_long_sequences_and_deep_networks():
    function = loaded(source(r"\|h_T\|^2", "W", SEQUENCE))
    assert np.isfinite(function(W=np.eye(2) / 2, x=np.ones((3000, 2)), h_0=np.zeros(2))[1]).all()


def test_a_jacobian():
    value, jacobian = loaded(source(r"\tanh(Xw)", "w", DATA))(w=np.zeros(2), X=np.ones((3, 2)))
    assert np.array_equal(value, np.zeros(3))
    assert np.array_equal(jacobian, np.ones((3, 2)))


def test_names_never_become_code():
    cost = (
        r"\mathit{np} \cdot \mathrm{import} \cdot \mathrm{len} \cdot x^2 \cdot \mathbf{x}' \cdot a_{\text{os.exit()}}"
    )
    function = loaded(source(cost, "x"))
    parameters = inspect.signature(function).parameters
    assert len(parameters) == 6
    assert function(*[2.0] * 6) == (128, 128)


def test_a_function_with_no_formula_is_refused():
    with pytest.raises(UnsupportedError, match="L, which has no formula"):
        source(r"L(w) + \|w\|^2", "w", [VECTOR])


@pytest.mark.parametrize(
    ("cost", "let", "arguments", "value", "gradient"),
    [
        (ELU.replace("Z", "x"), [], {"x": 1000.0}, 1000, 1),
        (r"\sum_{i=1}^n " + ELU.replace("Z", "x_i"), [X], {"x": [1000.0, 0]}, 1000, [1, 1]),
        (r"\|x\|_2", [X], {"x": [0.0, 0.0]}, 0, [0, 0]),
        (r"\sqrt{\sum_{i=1}^n x_i^2}", [X], {"x": [0.0, 0.0]}, 0, [0, 0]),
        (r"\|x\|^2", [X], {"x": np.array([200, 100], dtype=np.uint8)}, 50000, [400, 200]),
        (r"\sum_{k=0}^n a_k x^k", [], {"x": 0.0, "a": [5.0, 3.0, 2.0], "n": 2}, 5, 3),
        (r"\sum_{k=1}^n a_k x^{k-1}", [], {"x": 0.0, "a": [5.0, 3.0, 2.0]}, 5, 3),
        (r"\prod_{i=1}^n x_i", [X], {"x": [0.0, 2.0, 3.0]}, 0, [6, 0, 0]),
        (r"\max_i x_i", [X], {"x": [1.0, 1.0, 1.0]}, 1, [1, 0, 0]),
        (r"\log \det x", [r"x \in \mathbb{R}^{n \times n}"], {"x": [[-1.0]]}, np.nan, [[-1]]),
        (r"\log |\det x|", [r"x \in \mathbb{R}^{n \times n}"], {"x": [[-1.0]]}, 0, [[-1]]),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in log")
def test_where_the_formula_as_written_would_fail(cost, let, arguments, value, gradient):
    got = loaded(source(cost, "x", let))(**arguments)
    np.testing.assert_allclose(got[0], value)
    np.testing.assert_allclose(got[1], gradient)


@pytest.mark.parametrize(
    "cost",
    [
        r"-\log \frac{e^{q^\top k / \tau}}{e^{q^\top k / \tau} + \sum_{j=1}^N e^{q^\top x_j / \tau}}",
        r"-\sum_{i=1}^N \log \frac{e^{q^\top x_i / \tau}}{\sum_{j \ne i} e^{q^\top x_j / \tau}}",
        r"\log \sum_{j=1}^N (1 + k^\top k) e^{q^\top x_j / \tau}",
        r"\frac{\sum_{j=1}^N (k^\top x_j) e^{q^\top x_j / \tau}}{\sum_{j=1}^N e^{q^\top x_j / \tau}} + q^\top k",
        r"-\sum_{j=1}^N \log \Phi(q^\top x_j / \tau)",
    ],
)
def test_float32_at_a_low_temperature(cost, torch):
    function = loaded(source(cost, "q", [r"q, k, x_j \in \mathbb{R}^d"], "torch"))
    arrays = {"q": [1.0, 0.0], "k": [0.96, 0.28], "x": [[1.0, 0.0], [-0.6, 0.8], [-1.0, 0.0]]}
    arrays = {name: value for name, value in arrays.items() if name in inspect.signature(function).parameters}
    exact = {name: torch.tensor(value, dtype=torch.float64, requires_grad=True) for name, value in arrays.items()}
    value = function(**exact, tau=0.01)[0]
    got = function(**{name: torch.tensor(value) for name, value in arrays.items()}, tau=0.01)
    expected = (value.detach().float(), torch.autograd.grad(value, exact["q"])[0].float())
    torch.testing.assert_close(got, expected, rtol=2e-3, atol=1e-3)


def test_several_gradients_share_their_work():
    let = [r"x \in \mathbb{R}^n", "z = W x + b", r"h = \tanh(z)"]
    code = gradient_code([own.derivation for own in answers(r"\|h - y\|^2", ["W", "b"], let)], "numpy")
    assert code.count("1 - h**2") == 1
    _, by_weights, by_bias = loaded(code)(W=np.zeros((1, 2)), b=np.zeros(1), x=np.array([1.0, 2.0]), y=np.ones(1))
    assert (by_weights.tolist(), by_bias.tolist()) == ([[-2, -4]], [-2])
