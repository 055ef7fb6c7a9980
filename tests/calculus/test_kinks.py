"""At a tie the gradient is a subgradient, and where kinks cancel it is the true one."""

import pytest

from derive.calculus.request import answer
from derive.errors import DeriveError

X = r"x \in \mathbb{R}^n"
ELU = r"\begin{cases} x & x > 0 \\ e^x - 1 & \text{otherwise} \end{cases}"


@pytest.mark.parametrize(
    ("cost", "let", "at", "expected"),
    [
        (r"\max(x, 0) - x y + \log(1 + e^{-|x|})", [], {"x": 0, "y": 1}, -0.5),
        (r"\sum_{i=1}^n (\max(x_i, 0) - x_i + \log(1 + e^{-|x_i|}))", [X], {"x": [0, 0]}, [-0.5, -0.5]),
        (r"\operatorname{ReLU}(x) - \operatorname{ReLU}(-x)", [], {"x": 0}, 1),
        (r"\max(x, 0) + \min(2x, 0) / 2", [], {"x": 0}, 1),
        (r"|x| - 2 \max(0, x)", [], {"x": 0}, -1),
        (r"\frac{1}{2} \min(|x|, 1)^2 + \max(|x| - 1, 0)", [], {"x": 1}, 1),
        (r"\begin{cases} x & x \ge 0 \\ 0 & \text{otherwise} \end{cases} - \frac{|x|}{2}", [], {"x": 0}, 0.5),
        (r"\operatorname{clip}(x, 0, 1) + \max(x - 1, 0)", [], {"x": 1}, 1),
        (r"\|x\|_1 - 2 \cdot \mathbf{1}^\top \operatorname{ReLU}(x)", [X], {"x": [0, 1]}, [-1, -1]),
        (r"\max_i x_i", [X], {"x": [2, 2, 2]}, [1, 0, 0]),
        (r"\|x\|_\infty", [X], {"x": [2, -2, 1]}, [0.5, -0.5, 0]),
        (r"\|x\|_1", [X], {"x": [0, 3]}, [0, 1]),
        (r"\|x\|_2", [X], {"x": [0, 0]}, [0, 0]),
        (ELU, [], {"x": 1000}, 1),
        (r"\sum_{k=1}^n a_k x^{k-1}", [], {"x": 0, "a_k": [5, 3, 2]}, 3),
        (r"\prod_{i=1}^n x_i", [X], {"x": [0, 2, 3]}, [6, 0, 0]),
    ],
)
def test_the_value_at_a_kink(cost, let, at, expected):
    assert answer(cost, "x", let, at).gradient_value == pytest.approx(expected)


def test_a_point_that_breaks_an_assumption_is_refused():
    let = [r"x, y \in \mathbb{R}^n", r"\sum_{i=1}^n y_i = 1"]
    cost = r"-y^\top \log \operatorname{softmax}(x)"
    assert answer(cost, "x", let, {"x": [0, 0], "y": [1, 0]}).gradient_value == pytest.approx([-0.5, 0.5])
    with pytest.raises(DeriveError, match="does not meet the assumption"):
        answer(cost, "x", let, {"x": [0, 0], "y": [1, 1]})
