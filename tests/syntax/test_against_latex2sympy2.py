"""Scalar algebra has the value that latex2sympy2, an independent parser, gives it."""

import math
import random

from latex2sympy2 import LatexCalculator

from derive.meaning.scope import Scope
from derive.numeric.evaluate import UndefinedError, evaluate

FUNCTIONS = {
    **{name: getattr(math, name) for name in ("exp", "sin", "log")},
    "Add": lambda *terms: math.fsum(terms),
    "Mul": lambda *factors: math.prod(factors),
    "Pow": math.pow,
    "Abs": abs,
}
VALUES = {"x_{0}": 0.7, "x_{1}": 1.3, "x_{2}": 2.1}
FORMS = [
    "{0} + {1}", "{0} - {1}", "(-{0})", r"{0} \cdot {1}", r"{0} \times {1}", "({0})({1})", "3({0})", "{0} / ({1})",
    r"\frac{{{0}}}{{{1}}}", "({0})^2", r"\left({0}\right)^{{-1}}", r"\sqrt{{{0}}}", r"\sin({0})", r"\ln({0})",
    r"e^{{{0}}}", r"\left|{0}\right|", r"\exp\left({0}\right)",
]  # fmt: skip
LEAVES = [*VALUES, "2", "0.5", "2 x_{0}", "x_{1} x_{2}", "x_{0}^2", "x_{2}^{3} x_{1}"]


def random_formula(generator, depth):
    if depth == 0:
        return generator.choice(LEAVES)
    return generator.choice(FORMS).format(*(random_formula(generator, generator.randrange(depth)) for _ in "ab"))


def their_value(expression):
    if expression.is_Symbol:
        return VALUES[f"x_{{{expression.name[2:].strip('{}')}}}"]  # it drops the braces around one digit
    if not expression.args:
        return float(expression)
    return FUNCTIONS[type(expression).__name__](*map(their_value, expression.args))


def our_value(latex):
    posed = Scope().pose(latex, *VALUES)
    try:
        return evaluate(posed.terms[0], posed.context, dict(zip(posed.terms[1:], VALUES.values(), strict=True)))
    except UndefinedError:
        return None


def test_scalar_algebra_is_read_as_latex2sympy2_reads_it():
    generator, oracle = random.Random(0), LatexCalculator()
    compared = 0
    for _ in range(30):
        latex = random_formula(generator, 3)
        try:
            expected = their_value(oracle.parse(latex))
        except (ArithmeticError, ValueError, TypeError, KeyError):  # it has no real value
            continue
        assert math.isclose(our_value(latex), expected, rel_tol=1e-9, abs_tol=1e-12), latex
        compared += 1
    assert compared >= 25
