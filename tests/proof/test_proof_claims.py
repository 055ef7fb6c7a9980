"""Claims in LaTeX, and the proofs that they get."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from derive.checking.session import check_claim
from derive.core import build
from derive.core.context import Context, Definition
from derive.core.operators import OPERATORS, apply
from derive.meaning.scope import Scope
from derive.notation.latex.printer import to_latex
from derive.proof.conditions import sufficient
from derive.proof.prove import prove

HERE = Path(__file__).parent
ARRAYS = (
    r"a, b, x \in \mathbb{R}^n",
    r"c, y \in \mathbb{R}^m",
    r"C, W \in \mathbb{R}^{m \times n}",
    r"A, B, X \in \mathbb{R}^{n \times n}",
    r"G \in \mathbb{R}^{m \times m}",
    r"S \in \mathbb{S}^n_{++}",
)
SPARSITY = (r"x = (1, \epsilon)", r"0 < \delta \le \epsilon < 1")
RATES = (r"\alpha > 0", r"\lambda > 0", "m > 0")


def listed(false):
    declared = ARRAYS
    for line in (HERE / "proved.md").read_text(encoding="utf-8").splitlines():
        declared = () if line == "## Others" else declared
        if line.startswith("- ") and line.startswith("- false:") == false:
            *assumed, claim = re.findall("`(.*?)`", line)
            yield pytest.param(claim, (*declared, *assumed), id=line[2:])


def posed(claim, let):
    scope = Scope()
    for statement in let:
        scope.let(statement)
    left, relation, right = re.split(r" (=|<|>|\\le|\\ge|\\ne) ", claim, maxsplit=1)
    read = scope.pose(left, right)
    return read.terms[0], relation, read.terms[1], read.context


@pytest.mark.parametrize(("claim", "let"), list(listed(false=False)))
def test_true_claim_is_proved(claim, let):
    assert [result.verdict for result in check_claim(claim, let)] == ["proved"]


@pytest.mark.parametrize(("claim", "let"), list(listed(false=True)))
def test_false_claim_gets_no_proof_even_without_sampling(claim, let):
    assert prove(*posed(claim, let)) is None


def test_standard_matrix_derivatives_are_all_proved():
    path = HERE / "matrix_derivatives.md"
    count = path.read_text(encoding="utf-8").count("\n$$")
    run = subprocess.run([sys.executable, "-m", "derive", "check", path], capture_output=True, text=True, check=True)
    assert count >= 40
    assert f"{count} proved, 0 tested, 0 wrong, 0 conditional, 0 unchecked" in run.stdout + run.stderr


def test_the_larger_entry_gains_more_by_z3_and_the_proof_names_only_what_it_needs():
    proof = prove(*posed(r"\|x - (\delta, 0)\|_2^2 < \|x - (0, \delta)\|_2^2", (*SPARSITY, "z > 3")))
    assert proof.method == "z3"
    assert {fact.free for fact in proof.used} <= {
        frozenset(map(build.sym, names)) for names in ([r"\delta"], [r"\epsilon"])
    }
    assert len(proof.used) == 2


def test_an_identity_needs_no_facts():
    assert prove(*posed(r"(\alpha + m)^2 = \alpha^2 + 2 \alpha m + m^2", RATES)).used == ()


def test_a_fact_that_the_derivative_needs_is_named():
    assert len(prove(*posed(r"\frac{d}{da} \sqrt{a^6} = 3 a^2", ["a > 0"])).used) == 1


@pytest.mark.parametrize(
    ("claim", "let", "condition"),
    [
        (r"\|x - (\delta, 0)\|_1 = 1 - \delta + \epsilon", (SPARSITY[0], r"\epsilon > 0"), r"\delta \le 1"),
        (r"\|x - (\delta, 0)\|_2^2 < \|x - (0, \delta)\|_2^2", (SPARSITY[0], r"\delta > 0"), r"\epsilon < 1"),
        (r"|1 - \frac{\alpha\lambda}{m}| < 1", RATES, r"\frac{\alpha \lambda}{m} < 2"),
        (r"\sqrt{x^2} = x", (), r"x \ge 0"),
    ],
)
def test_the_first_condition_is_the_weakest_that_suffices(claim, let, condition):
    assert to_latex(next(sufficient(*posed(claim, let)))) == condition


def test_a_condition_never_merely_repeats_the_claim():
    assert list(sufficient(*posed("x + 1 < y", ()))) == []


@pytest.mark.parametrize("claim", ["(a + b + c + d + g + h)^{40} = 1", "10^{10^{10}} = 2", r"\frac{1}{x - x} = 0"])
def test_hopeless_claims_end_without_a_proof(claim):
    assert prove(*posed(claim, ())) is None


def test_a_deep_chain_of_shared_definitions_is_not_unfolded_to_the_bottom():
    layers = [build.sym(f"h{depth}") for depth in range(400)]
    bodies = [build.add(below, build.mul(below, apply("tanh", below))) for below in layers]
    context = Context({name.data: (Definition(name, body),) for name, body in zip(layers[1:], bodies, strict=False)})
    gain = build.add(build.num(1), apply("tanh", layers[-2]))
    assert prove(layers[-1], "=", build.mul(layers[-2], gain), context) is not None
    assert prove(layers[-1], "=", layers[-2], context) is None


def test_a_wrong_rule_of_calculus_proves_nothing_false(monkeypatch):
    def slope(x, y):
        return apply("sin", x)

    broken = replace(OPERATORS["cos"], slope=slope, pullback=lambda g, y, x: (build.mul(g, slope(x, y)),))
    monkeypatch.setitem(OPERATORS, "cos", broken)
    claim = r"\frac{d}{dx} \cos x = \sin x"
    assert prove(*posed(claim, ())) is not None
    assert check_claim(claim)[0].verdict == "wrong"


def test_an_identity_loads_neither_sympy_nor_z3():
    code = (
        "import sys; from derive.checking.session import check_claim;"
        "assert check_claim('(a+b)^2 = a^2+2ab+b^2')[0].verdict == 'proved';"
        "assert not {'sympy', 'z3'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
