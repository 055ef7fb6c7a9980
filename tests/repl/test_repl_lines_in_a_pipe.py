from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import derive
from derive.cli.main import cli

RIDGE = ["X in R^(m x n), w in R^n, y in R^m", "J = 1/(2m) norm(X w - y)^2 + lambda/(2m) norm(w)^2"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*lines, options=()):
    result = CliRunner().invoke(cli, ["repl", *options], input="\n".join(lines) + "\n", catch_exceptions=False)
    assert "bug in derive" not in result.output
    return result


def scope_after(*lines):
    return run(*lines, ":latex on", ":scope").stdout.rpartition("shown as LaTeX\n")[2]


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        (["(a + b)^2 = a^2 + 2a b + b^2", "x > 0", "x + x"], 0),
        (["(a + b)^2 = a^2 - 2a b + b^2", "1 + 1 = 2"], 1),
        ([r"\unknown{x} = 2"], 0),
        (["a = (1"], 1),
        ([":load missing.md", "1 = 2"], 2),
        ([":quit", "1 = 2"], 0),
    ],
)
def test_the_exit_status_is_that_of_check(lines, status):
    result = run(*lines)
    assert result.exit_code == status and "derive>" not in result.output


def test_another_system_s_call_gets_advice():
    assert "int_0^1" in run("integrate(x^2, x)").stderr


def test_strict_fails_what_is_unchecked():
    assert run(r"\unknown{x} = 2", options=["--strict"]).exit_code == 1


def test_an_expression_is_shown_simplified_with_its_shape():
    assert run(*RIDGE, "X w + X w", "norm(w)^2").stdout.splitlines()[-2:] == ["2Xw   ∈ ℝᵐ", "‖w‖₂²   ∈ ℝ"]


def test_the_fix_is_shown_under_what_was_typed():
    typed, carets = run(*RIDGE, "grad_w J = X^T (X w - y)/m - lambda/m w").stdout.splitlines()[5:7]
    assert typed[carets.index("^") :] == "- lambda/m w" and '"+"' in carets


def test_an_equation_that_is_taken_as_given_is_said_to_be_no_identity():
    assert "not an identity" in run("a b = a + b").stdout
    assert run(":check a b = a + b").exit_code == 1


def test_latex_on_request_reads_back():
    latex = run(*RIDGE, "grad_w J = ?", ":latex").stdout.splitlines()[-1]
    assert latex.startswith(r"\nabla_w J = ") and run(*RIDGE, latex).stdout.splitlines()[-1].startswith("proved")


def test_evaluation_at_numbers():
    point = "X = [[1, 2], [3, 4]], y = [1, 2], w = [.5, 1], lambda = 1/10"
    lines = run(*RIDGE, "grad_w J", f":eval {point}", f":eval J at {point}").stdout.splitlines()
    assert lines[-2:] == ["[6.025, 8.55]", "3.65625"]


def test_the_code_that_is_printed_runs():
    names = {}
    exec("import" + run(*RIDGE, ":code numpy grad_w J").stdout.partition("import")[2], names)
    arrays = {"X": np.array([[1.0, 2], [3, 4]]), "y": np.array([1.0, 2]), "w": np.array([0.5, 1])}
    cost, slope = names["cost_and_gradient"](lambda_=0.1, **arrays)
    assert [cost, *slope] == pytest.approx([3.65625, 6.025, 8.55])


def test_undo_takes_back_lines_resets_and_loads():
    Path("page.md").write_text("$$z = x^2$$")
    before = scope_after(*RIDGE)
    assert scope_after(*RIDGE, "J = 3 x", ":reset", ":load page.md", ":undo", ":undo", ":undo") == before


def test_a_macro_is_expanded():
    assert (
        run(r"\newcommand{\sq}[1]{(#1)^2}", r"\sq{a + 1} = a^2 + 2a + 1").stdout.splitlines()[-1].startswith("proved")
    )


@pytest.mark.parametrize(
    "line",
    [
        "z = x^2, v = (1",
        "w X",
        "z = 2 x, inv(X) = ?",
        "1/0",
        "(" * 500 + "x" + ")" * 500,
        "\x1b[2J",
        "import numpy as np",
        "__import__('os')",
        r"\newcommand",
        ":sav",
        ":undo 3",
        ":check x",
        ":eval J at w = [1, 2]",
        ":eval x at x = [[1], [2, 3]]",
        ":code J",
        ":load .",
        ":save no/such/folder.md",
        ":save program.py",
        ":pdf picture.png",
    ],
    ids=lambda line: ascii(line[:30]),
)
def test_bad_input_gets_an_error_and_leaves_the_scope_as_it_was(line):
    result = run(*RIDGE, line)
    assert result.stderr.startswith("error: line 3: ") and "\x1b" not in result.output and result.exit_code
    assert scope_after(*RIDGE, line) == scope_after(*RIDGE)


def test_a_line_that_is_not_text_does_not_stop_the_rest():
    result = CliRunner().invoke(cli, ["repl"], input=b"\xff\n1 + 1 = 2\n")
    assert "line 1 is not UTF-8" in result.stderr and result.stdout.startswith("proved")


@pytest.mark.parametrize(
    "loaded",
    [
        ("page.md", "# Old\n$$x = 2$$\n$$z = 3 t$$\n## New\nLet $t > 0$.\n"),
        ("page.tex", r"\newcommand{\T}{t} $x = 2$ \[z = 3 \T\] \section{New} Let $t > 0$."),
    ],
)
def test_what_is_saved_loads_back_to_the_same_scope(loaded):
    Path(loaded[0]).write_text(loaded[1])
    lines = ["q = 5", f":load {loaded[0]}", *RIDGE, ":assume a b = a + b", "1 + 1 = 3", "u = z +", "  1 # more", "u"]
    saved = scope_after(*lines, ":save work")
    assert "z = 3" in saved and "a b = a + b" in saved
    assert scope_after(":load work.md") == saved
    assert derive.check_files("work.md").ok


def test_a_file_from_elsewhere_is_replaced_only_when_asked():
    Path("notes.md").write_text("mine")
    assert run("z = 2 x", ":save").exit_code == 2 and Path("notes.md").read_text() == "mine"
    assert run("z = 2 x", ":save!").exit_code == 0
    assert run(":load notes.md", "u = z^2", ":save").exit_code == 0
    assert "z = 2 x" in scope_after(":load notes.md") and "u = z^2" in scope_after(":load notes.md")


def test_the_work_is_typeset():
    assert run(*RIDGE, "grad_w J = ?", ":pdf", ":pdf out.tex").exit_code == 0
    assert Path("notes.pdf").read_bytes().startswith(b"%PDF") and r"X^\top" in Path("out.tex").read_text()


def test_a_topic_is_loaded_with_its_last_hole():
    result = run(":steps", options=["weight-decay"])
    assert result.exit_code == 0 and "agrees with" in result.stdout


def test_an_equation_is_solved_for_a_name():
    lines = run(*RIDGE, "solve grad_w J = 0 for w", "solve(x^2 - 4, x)").stdout.splitlines()
    assert any(line.startswith("w = (XᵀX + λ") for line in lines)
    assert any(line.startswith("x = −2 or x = 2") for line in lines)
    assert any(line.startswith("  read as: w ∈ ℝⁿ") and line.endswith("constant: λ, X, y") for line in lines)


def test_a_limit_at_oo_is_at_infinity():
    assert run("lim_{t -> oo} 1/t").stdout.startswith("0 ")
