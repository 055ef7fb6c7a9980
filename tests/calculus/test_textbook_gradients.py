"""Each cost of objectives.toml: the textbook's value, about the textbook's length, and steps that pass the checker."""

import tomllib
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
from read_back import assert_steps_pass, tokens

from derive.algebra.simplifier import Simplifier
from derive.calculus.request import answer
from derive.meaning.scope import Scope
from derive.notation.latex.printer import definition_latex, to_latex
from derive.numeric.compare import compare

OBJECTIVES = tomllib.loads(Path(__file__).with_name("objectives.toml").read_text(encoding="utf-8"))
pytestmark = pytest.mark.parametrize("name", OBJECTIVES)


@cache
def derived(name):
    case = OBJECTIVES[name]
    return answer(case["cost"], case["wrt"], case["let"]).derivation


def test_it_is_the_textbook_answer_at_the_textbook_length(name):
    case, derivation = OBJECTIVES[name], derived(name)
    scope = Scope()
    for statement in (*case["let"], *case.get("where", ())):
        scope.let(statement)
    posed = scope.pose(case["cost"], case["textbook"], wrt=case["wrt"])
    ours = [d for d in derivation.where if d.name not in posed.context.definitions]
    assert len(ours) == len(derivation.where), "the textbook's abbreviations must not be ours"
    context = posed.context.extended(ours)
    assert compare(derivation.result, "=", posed.terms[1], context, samples=3).status == "holds"
    printed = tokens(to_latex(derivation.result), *map(definition_latex, derivation.where))
    assert printed <= 1.35 * tokens(case["textbook"], *case.get("where", ())) + 3


def test_every_step_passes_the_checker_and_none_only_reorders(name):
    derivation = derived(name)
    assert_steps_pass(OBJECTIVES[name]["let"], derivation)
    assert derivation.steps[-1].right == derivation.result
    normal = Simplifier(derivation.context).normal
    for before, after in pairwise(derivation.steps):
        assert before.left != after.left or before.defines or normal(before.right) != normal(after.right)
