"""`derive grad`, as a user calls it."""

import json

import pytest
from click.testing import CliRunner

from derive.cli.main import cli

RIDGE = [
    r"\frac{1}{2m} \|Xw - y\|^2 + {\lambda \over 2m} ||w||^2",
    "--wrt",
    "w",
    "--let",
    r"X \in \mathbb{R}^{m \times n}",
]
POINT = {"X": [[1, 2], [3, 4]], "y": [1, 0], "w": [1, -1], r"\lambda": 2}


def grad(*arguments, stdin=None):
    return CliRunner().invoke(cli, ["grad", *arguments], input=stdin, catch_exceptions=False)


def at(point, *arguments):
    result = grad(*arguments, "--at", "-", "--format", "json", stdin=json.dumps(point))
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_text():
    lines = grad(*RIDGE).stdout.splitlines()
    assert "gradient  (1/m) Xᵀ(Xw − y) + (λ/m) w" in lines
    assert any(line.startswith("update") and "(1 − αλ/m) w" in line for line in lines)
    assert any(line.endswith("[squared norm]") for line in lines)
    assert lines[-3].startswith("check     agrees with finite differences")
    assert lines[-2:] == ["read as   w ∈ ℝⁿ; λ ∈ ℝ; X ∈ ℝ^(m×n); y ∈ ℝᵐ", "constant  λ, X, y"]


def test_json_says_how_the_names_were_read():
    record = json.loads(grad(*RIDGE, "--format", "json").stdout)
    assert record["shapes"] == {"X": ["m", "n"], "y": ["m"], "w": ["n"], r"\lambda": []}
    assert record["constant"] == [r"\lambda", "X", "y"]


def test_latex():
    text = grad(*RIDGE, "--format", "latex").stdout
    assert text.startswith("\\begin{align*}\n")
    assert r"w &\leftarrow \left( 1 - \frac{\alpha \lambda}{m} \right) w" in text


def test_json_at_a_point():
    found = at(POINT, *RIDGE)
    assert found["gradient"] == r"\frac{1}{m} X^\top (X w - y) + \frac{\lambda}{m} w"
    assert found["where"] == []
    assert found["update"].startswith(r"w \leftarrow")
    assert all(set(step) == {"latex", "rule"} for step in found["steps"])
    assert found["check"]["max_relative_error"] < 1e-6 < found["check"]["points"]
    assert found["value"] == pytest.approx(2.25)
    assert found["gradient_value"] == pytest.approx([-1.5, -5])


def test_values_come_only_with_a_point():
    assert "value" not in json.loads(grad(*RIDGE, "--format", "json").stdout)


def test_undeclared_names_take_their_shapes_from_the_point():
    assert at({**POINT, "m": 2}, *RIDGE[:3])["gradient_value"] == pytest.approx([-1.5, -5])
    assert at({"R": [[1, 2]], "V": [[3, 5]]}, r"\|R - V\|_F^2", "--wrt", "V")["gradient_value"] == [[4, 6]]


def test_one_layer_may_be_given_where_its_sizes_name_two():
    let = ["--let", r"W^{[l]} \in \mathbb{R}^{n^{[l]} \times n^{[l-1]}}"]
    assert at({"W^{[l]}": [[1, 2]]}, r"\|W^{[l]}\|_F^2", "--wrt", "W^{[l]}", *let)["gradient_value"] == [[2, 4]]


def test_a_family_may_be_given_whole():
    let = ["--let", r"w, x_i \in \mathbb{R}^n"]
    found = at({"x_i": [[1, 0], [0, 2]], "w": [1, 1]}, r"\sum_{i=1}^m (w^\top x_i)^2", "--wrt", "w", *let)
    assert found["gradient_value"] == pytest.approx([2, 8])


def test_a_cost_may_start_with_a_minus_sign_or_come_from_standard_input():
    assert "gradient  −1/p" in grad(r"-\log p", "--wrt", "p").stdout
    assert "gradient  2x" in grad("-", "--wrt", "x", stdin="x^2\n").stdout


def test_a_vector_gets_its_jacobian_and_no_update():
    found = json.loads(grad("Xw", *RIDGE[1:], "--format", "json").stdout)
    assert (found["gradient"], found["update"]) == ("X", None)


def test_a_cost_may_be_a_definition_whose_arguments_have_dots():
    assert "gradient  2x" in grad("J = x^2", "--wrt", "x").stdout
    cost = r"J(w^{[1]}, ..., w^{[L]}) = {\lambda \over 2m} \sum_{l=1}^L ||w^{[l]}||_F^2"
    assert "gradient  (λ/m) w^[l]\n" in grad(cost, "--wrt", "w^{[l]}").stdout


def test_a_step_names_only_the_rules_on_its_own_way():
    found = grad(r"\|w\|^2 + \|z\|_1", *RIDGE[1:], "--let", "z = Xw", "--format", "json")
    rules = [step["rule"] for step in json.loads(found.stdout)["steps"]]
    assert rules[1:3] == ["L1 norm", "chain rule: squared norm, matrix product"]


def test_a_residual_stays_under_its_summation_sign():
    found = json.loads(grad(r"\sum_{i=1}^m (y_i - w x_i - b)^2", "--wrt", "b", "--format", "json").stdout)
    assert found["gradient"] == r"-2 \sum_{i=1}^{m} (y_i - w x_i - b)"


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ([r"\frac{x}{", "--wrt", "x"], None, "^"),
        ([r"X X", *RIDGE[1:2], "X", *RIDGE[3:]], None, "cannot multiply"),
        ([RIDGE[0], "--wrt", "q"], None, "does not depend on q; its names are"),
        ([RIDGE[0], "--wrt", "m", *RIDGE[3:]], None, "m is a size or a count"),
        ([r"\sum_{i=1}^k x_i / k", "--wrt", "k"], None, "k is a size or a count"),
        (["2X", "--wrt", "X", *RIDGE[3:]], None, "make it a scalar"),
        ([*RIDGE, "--at", "missing.json"], None, "missing.json: cannot be read"),
        ([*RIDGE, "--at", "-"], "{", "-:1:2: this is not JSON"),
        ([*RIDGE, "--at", "-"], r'{"\lambda": 1}', "backslash is written twice"),
        ([*RIDGE, "--at", "-"], r'{"\beta": 1}', "backslash written twice"),
        ([*RIDGE, "--at", "-"], "[1]", "must be an object"),
        ([*RIDGE, "--at", "-"], "[" * 100_000, "nested too deeply"),
        ([*RIDGE, "--at", "-"], "{}", "no value is given for"),
        ([*RIDGE, "--at", "-"], json.dumps({**POINT, "w": [1, 2, 3]}), "along n"),
        ([*RIDGE, "--at", "-"], json.dumps({**POINT, "w": "text"}), "must be a number"),
        ([*RIDGE, "--at", "-"], json.dumps({**POINT, "a + b": 1}), "not a name"),
        (["-", "--wrt", "x", "--at", "-"], "x", "cannot both"),
    ],
    ids=range(17),
)
def test_bad_input_gets_a_message_and_status_2(arguments, stdin, message):
    result = grad(*arguments, stdin=stdin)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_several_names_share_one_backward_pass():
    arguments = [r"\|\tanh(Wx + b) - y\|^2", "--wrt", "W", "--wrt", "b", "--let", r"W \in \mathbb{R}^{m \times n}"]
    text = grad(*arguments).stdout
    assert "gradient  ∇_W" in text and "\n          ∇_b" in text and "\n          b ← b" in text
    assert "constant  x, y\n" in text
    assert [record["wrt"] for record in json.loads(grad(*arguments, "--format", "json").stdout)] == ["W", "b"]
