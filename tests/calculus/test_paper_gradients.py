"""Each objective of papers.toml: the paper's value, about the paper's length, and a result that reads back."""

import tomllib
from functools import cache
from pathlib import Path

import pytest
from read_back import assert_steps_pass, tokens

from derive.calculus.request import answer, answers
from derive.meaning.scope import Scope
from derive.notation.latex.printer import to_latex, where_latex
from derive.numeric.compare import compare

PAPERS = tomllib.loads(Path(__file__).with_name("papers.toml").read_text(encoding="utf-8"))


@cache
def derived(name):
    case = PAPERS[name]
    return answer(case["cost"], case["wrt"], case["let"])


@pytest.mark.parametrize("name", PAPERS)
def test_it_is_the_papers_answer_at_about_its_length(name):
    case, derivation = PAPERS[name], derived(name).derivation
    theirs = rf"\left[ {case['textbook']} \right]{case['indices']}" if "indices" in case else case["textbook"]
    ours, where = to_latex(derivation.result), where_latex(derivation.where)
    scope = Scope()
    for statement in dict.fromkeys((*case["let"], *where, *case.get("where", ()))):
        scope.let(statement)
    # The variable gives its shape to what is added to it.
    posed = scope.pose(case["cost"], *(f"{case['wrt']} + ({own})" for own in (ours, theirs)), wrt=case["wrt"])
    assert compare(posed.terms[1], "=", posed.terms[2], posed.context, samples=2).status == "holds"
    assert case.get("is_longer") or tokens(ours, *where) <= 1.5 * tokens(theirs, *case.get("where", ())) + 10


@pytest.mark.parametrize(
    "name", ["reinforce-baseline", "gaussian-policy", "mixture-mean", "token-cross-entropy", "nuclear-product"]
)
def test_every_step_passes_the_checker(name):
    assert_steps_pass(PAPERS[name]["let"], derived(name).derivation)


def test_a_model_with_no_formula_keeps_its_data_term_and_shows_the_decay():
    found = derived("regularised-hypothesis")
    data = r"\sum_{i=1}^{m} (h_\theta(x^{(i)}) - y^{(i)}) \nabla_{\theta} h_\theta(x^{(i)})"
    assert to_latex(found.derivation.result) == rf"\frac{{1}}{{m}} {data} + \frac{{\lambda}}{{m}} \theta"
    decay = r"\left( 1 - \frac{\alpha \lambda}{m} \right) \theta"
    assert to_latex(found.update) == rf"{decay} - \frac{{\alpha}}{{m}} {data}"


def test_the_logarithm_of_a_share_takes_few_lines():
    cost = r"-\log \frac{e^{q^\top k / \tau}}{\sum_{j=1}^N e^{q^\top x_j / \tau}}"
    steps = answer(cost, "q", [r"q, k, x_j \in \mathbb{R}^d"]).derivation.steps
    assert [step.defines for step in steps] == [True, False, False]
    assert to_latex(steps[-1].right) == r"\frac{1}{\tau} \left( \sum_{j=1}^{N} p_j x_j - k \right)"


def test_several_variables_share_their_adjoints():
    let = [r"x \in \mathbb{R}^n", "z = W x + b", r"h = \tanh(z)", r"\hat{y} = V h"]
    by_weights, by_bias, by_output = (own.derivation for own in answers(r"\|\hat{y} - y\|^2", ["W", "b", "V"], let))
    assert by_weights.where == by_bias.where
    assert to_latex(by_bias.result) == to_latex(by_bias.where[-1].target)
    assert to_latex(by_weights.result) == rf"{to_latex(by_bias.result)} x^\top"
    assert {step.left for step in by_output.steps} == {by_output.steps[-1].left}


def test_no_sum_is_inside_another_with_its_index():
    for name in PAPERS:
        for step in derived(name).derivation.steps:
            sums = [node for node in step.right.walk() if node.op == "sum" and not step.defines]
            assert not any(
                inner.args[1] == node.args[1] for node in sums for inner in node.args[0].walk() if inner.op == "sum"
            ), name
