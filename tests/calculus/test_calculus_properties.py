"""Random well-shaped terms, against autograd, finite differences and the reader."""

import os
import warnings

import autograd
import numpy as np
import pytest
from well_shaped import DECLARATIONS, NAMES, SIZES, M, N, Terms, outside_value, point

from derive.algebra.simplifier import simplify
from derive.calculus.gradient import differentiate, gradient
from derive.core import build
from derive.core.term import ONE, SCALAR
from derive.meaning.scope import Scope
from derive.notation.latex.printer import definition_latex, to_latex
from derive.numeric.evaluate import evaluate

FIRST, COUNT = map(int, os.environ.get("DERIVE_RANDOM_TERMS", "0 60").split())
SEEDS = range(FIRST, FIRST + COUNT)
SHAPES = [SCALAR, (M, ONE), (M, N), (N, N)]


def assert_value(term, context, values, expected):
    if not np.all(np.abs(expected) < 1e6):
        pytest.skip("too large to compare in floating point")
    got = evaluate(term, context, {**values, M: SIZES[M], N: SIZES[N]})
    np.testing.assert_allclose(
        np.reshape(got, np.shape(expected)), expected, rtol=1e-6, atol=1e-7, err_msg=to_latex(term)
    )


def problem(seed, shape, variable_shapes=NAMES, depth=4):
    """A term that holds a name of one of those shapes, that name, and a point."""
    for attempt in range(100):
        terms = Terms(f"{seed} {attempt}", naming=seed % 2 == 1)
        term = terms(shape, depth)
        reached = terms.context.reach(term)
        if names := [name for own in variable_shapes for name in NAMES[own] if name.data in reached]:
            return term, terms.random.choice(names), terms.context, point(seed)
    raise AssertionError("no term holds such a name")


def outside_derivative(term, variable, context, values):
    with warnings.catch_warnings(action="ignore"):
        return autograd.jacobian(lambda x: outside_value(term, context, {**values, variable: x}))(values[variable])


@pytest.mark.parametrize("seed", SEEDS)
def test_gradient_agrees_with_finite_differences_and_autograd(seed):
    cost, variable, context, values = problem(seed, SCALAR)
    derivation = gradient(cost, variable, context)
    assert derivation.check.max_relative_error < 1e-4
    assert_value(
        derivation.result, derivation.context, values, outside_derivative(cost, variable, context, values)[0, 0]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_jacobian_agrees_with_autograd(seed):
    term, variable, context, values = problem(seed, (M, ONE), [(N, ONE), (M, ONE), SCALAR], depth=3)
    result = differentiate(build.diff(term, variable), context)
    assert_value(result, context, values, outside_derivative(term, variable, context, values)[:, 0, :, 0])


@pytest.mark.parametrize("seed", SEEDS)
def test_simplifying_keeps_the_value(seed):
    for shape in SHAPES:
        term, _, context, values = problem(seed, shape)
        result = simplify(term, context)
        assert result.shape == term.shape
        assert_value(result, context, values, outside_value(term, context, values))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_printed_gradient_reads_back_to_the_same_value(seed):
    cost, variable, context, values = problem(seed, SCALAR, depth=3)
    result = differentiate(build.diff(cost, variable), context)
    scope = Scope()
    for statement in (*DECLARATIONS, *map(definition_latex, context.definitions.get("h_{#}", ()))):
        scope.let(statement)
    for term in (cost, result)[: 1 if result.op == "zeros" else 2]:  # a lone zero is printed without its size
        posed = scope.pose(to_latex(term))
        expected = evaluate(term, context, {**values, M: SIZES[M], N: SIZES[N]})
        assert_value(posed.terms[0], posed.context, values, expected)
