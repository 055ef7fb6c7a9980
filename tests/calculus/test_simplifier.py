"""What the simplifier makes of small expressions, and what it must leave alone."""

import pytest

from derive.algebra.simplifier import simplify
from derive.meaning.scope import Scope
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import compare

DECLARED = [r"A, B \in \mathbb{R}^{n \times n}", r"x, y \in \mathbb{R}^n", r"a, b \in \mathbb{R}"]


@pytest.mark.parametrize(
    ("given", "expected", "let"),
    [
        ("2a + b - a", "a + b", []),
        ("x - x + y", "y", []),
        (r"(A B^\top)^\top", r"B A^\top", []),
        (r"(A + A^\top) x", "2 A x", [r"A = A^\top"]),
        (r"A^{-1} A B", "B", []),
        (r"Q^\top Q x", "x", [r"Q \in \mathbb{R}^{m \times n}", r"Q^\top Q = I"]),
        (r"\operatorname{tr}(AB) - \operatorname{tr}(BA)", "0", []),
        (r"\operatorname{tr}(x y^\top)", r"y^\top x", []),
        (r"\operatorname{diag}(x) y", r"x \odot y", []),
        (r"\sum_{i=1}^n x_i y_i", r"x^\top y", []),
        (r"\sum_{i=1}^n \sum_{j=1}^n x_i A_{ij} y_j", r"x^\top A y", []),
        (r"\sum_{i=1}^n \sum_{j=1}^n A_{ij}^2", r"\|A\|_F^2", []),
        (r"\sum_{j=1}^n \delta_{ij} x_j", "x_i", []),
        (r"\sum_{i=1}^n (x_i - \mu)", "0", [r"\mu = \frac{1}{n} \sum_{i=1}^n x_i"]),
        (r"(\mathbf{1}^\top y) x", "x", [r"\sum_{i=1}^n y_i = 1"]),
        (r"a (1 - a) \left( \frac{b}{a} - \frac{1 - b}{1 - a} \right)", "b - a", []),
        (r"B (Ax + y)", "B z", ["z = Ax + y"]),
        (r"\sqrt{a^2}", "|a|", []),
        (r"\sqrt{a^2}", "a", ["a > 0"]),
        (r"\sqrt{a b}", r"\sqrt{a b}", []),
        (r"(A B)^{-1} A", "B^{-1}", []),
        (r"B (A B)^{-1}", "A^{-1}", []),
        (r"(C^\top C)^{-1} C^\top", r"(C^\top C)^{-1} C^\top", [r"C \in \mathbb{R}^{m \times n}"]),
        (r"\operatorname{diag}(A x y^\top B)", r"(A x) \odot (B^\top y)", []),
        (r"\mathbb{1}[-a > 0]", r"\mathbb{1}[a < 0]", []),
        (r"\mathbb{1}[a x < (a + 1) x]", r"\mathbb{1}[x > 0]", []),
        (r"(2 \pi)^{-a}", r"(2 \pi)^{-a}", []),
        ("AB - BA", "A B - B A", []),
    ],
)
def test_simplify(given, expected, let):
    scope = Scope()
    for statement in (*DECLARED, *let):
        scope.let(statement)
    posed = scope.pose(given, expected)
    result = simplify(posed.terms[0], posed.context)
    assert to_latex(result) == expected
    assert compare(posed.terms[0], "=", result, posed.context).status == "holds"


def test_a_sum_that_stops_at_an_index_keeps_its_condition():
    scope = Scope()
    scope.let(DECLARED[1])
    posed = scope.pose(r"\sum_{j=1}^{i} \delta_{jk} x_j")
    assert r"\mathbb{1}" in to_latex(simplify(posed.terms[0], posed.context))
