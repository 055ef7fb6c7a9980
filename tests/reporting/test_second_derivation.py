"""SymPy derives each gradient of a report again."""

import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

import derive
from derive.calculus import updates
from derive.calculus.derivation import Check
from derive.cli.main import cli
from derive.core import build
from derive.core.operators import OPERATORS
from derive.symbolic.explicit.comparison import MismatchError, compare_with_sympy

TEX = Path("reports/notes.tex")
DATA = [r"X \in \mathbb{R}^{m \times n}", r"w \in \mathbb{R}^n", r"y \in \mathbb{R}^m"]
RIDGE = r"\frac{1}{2m} \|Xw - y\|^2 + \frac{\lambda}{2m} \|w\|^2"
NOTES = rf"Let ${', '.join(DATA)}$. $$J = {RIDGE}$$ $$w \leftarrow w - \alpha \nabla_w J = ?$$"
INVERSE = r"Let $A, B \in \mathbb{R}^{n \times n}$. $$\nabla_A \operatorname{tr}(B A^{-1}) = ?$$"
COSTS = [
    (RIDGE, "w", DATA),
    (r"\sum_{i=1}^m \log(1 + e^{-y_i X_{i,:} w}) + \lambda \|w\|_1", "w", DATA),
    (r"-y^\top \log p", "w", [*DATA, r"p = \operatorname{softmax}(X w)", r"\sum_{k=1}^m y_k = 1"]),
    (r"\ell(a, y)", "z", [*DATA, "z = X w", r"a = \tanh(z)"]),
    (r"\log \det S", "S", [r"S \in \mathbb{S}^n_{++}"]),
    (r"\max(0, 1 - y^\top X w)", "w_k", DATA),
    (r"\sum_{t=1}^T \log p(a_t)", "w", [r"w \in \mathbb{R}^K", r"p(a) = \operatorname{softmax}(w)_a"]),
    (r"f(c) + \sum_{k=1}^n w_k", "c", [r"w \in \mathbb{R}^n", r"c \in \mathbb{R}", "f(k) = k^3"]),
]


def appendix():
    return " ".join(TEX.read_text().partition("Appendix")[2].split())


@pytest.fixture
def no_finite_differences(monkeypatch):
    for module in (import_module("derive.calculus.gradient"), updates):
        monkeypatch.setattr(module, "verify", lambda *given: Check(0.0, 0))


def test_the_appendix_says_that_sympy_collected_the_same_update(run_report):
    assert run_report(NOTES, "--format", "tex").exit_code == 0
    assert "collects the update at $m = 3$, $n = 2$, and gets the same exactly" in appendix()


def test_the_appendix_says_where_sympy_could_not(run_report):
    assert run_report(r"$$\frac{d}{dx} \int_0^x e^{-t^2} dt = ?$$", "--format", "tex").exit_code == 0
    assert "SymPy could not repeat this: it has an integral" in appendix()


def test_a_broken_matrix_rule_stops_the_report(run_report, no_finite_differences, monkeypatch):
    assert run_report(INVERSE, "--format", "tex").exit_code == 0
    before = TEX.read_text()
    untransposed = replace(OPERATORS["inverse"], pullback=lambda g, y, x: (build.neg(build.matmul(y, g, y)),))
    monkeypatch.setitem(OPERATORS, "inverse", untransposed)
    result = run_report(INVERSE, "--format", "tex")
    assert result.exit_code == 2
    assert "no report is written: SymPy's derivation gives" in result.stderr
    assert TEX.read_text() == before


@pytest.mark.parametrize(("cost", "wrt", "let"), COSTS)
def test_a_result_is_confirmed_and_twice_it_is_not(cost, wrt, let):
    derivation = derive.grad(cost, wrt, let).derivation
    assert compare_with_sympy(derivation).kind == "exact"
    with pytest.raises(MismatchError):
        compare_with_sympy(replace(derivation, result=build.mul(build.num(2), derivation.result)))


def script_of(cost, wrt, let):
    options = [part for statement in let for part in ("--let", statement)]
    result = CliRunner().invoke(
        cli, ["grad", cost, "--wrt", wrt, *options, "--format", "sympy"], catch_exceptions=False
    )
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(("cost", "wrt", "let"), COSTS)
def test_the_script_agrees_and_can_disagree(cost, wrt, let, capsys):
    script = script_of(cost, wrt, let)
    exec(script, {})
    assert capsys.readouterr().out.endswith("SymPy agrees.\n")
    with pytest.raises(AssertionError):
        exec(script.replace("\nshown = ", "\nshown = 2 * "), {})


def test_the_script_needs_only_sympy():
    program = script_of(*COSTS[0]) + "\nimport sys; assert 'derive' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, timeout=60)
