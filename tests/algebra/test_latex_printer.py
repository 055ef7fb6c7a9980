import random
from fractions import Fraction

import numpy as np
import pytest

from derive.core import build as b
from derive.core.context import Context, Definition
from derive.core.operators import apply, total
from derive.core.term import HALF, MINUS_ONE, ONE, SCALAR, TWO, ZERO
from derive.meaning.scope import Scope
from derive.notation.latex.printer import definition_latex, equation_latex, to_latex
from derive.numeric.evaluate import evaluate

m, n, i, j, x, p, J, lam = map(b.sym, ["m", "n", "i", "j", "x", "p", "J", r"\lambda"])
X, A = b.sym("X", shape=(m, n)), b.sym("A", shape=(n, n))
w, y = b.sym("w", shape=(n, ONE)), b.sym("y", shape=(m, ONE))
W = b.sym("W^{[#]}", b.sym("l"), shape=(m, n))
residual = b.sub(b.matmul(X, w), y)

PRINTED = {
    r"\frac{\lambda}{m} w": b.div(b.mul(lam, w), m),
    r"X^\top (X w - y)": b.dot(X, residual),
    r"A^{-\top}": b.transpose(b.inverse(A)),
    r"{W^{[l]}}^\top": b.transpose(W),
    r"\frac{\lambda}{2m} \|W^{[l]}\|_F^2": b.div(b.mul(lam, b.power(apply("norm", W, TWO), TWO)), b.mul(TWO, m)),
    r"\left( 1 - \frac{\lambda}{m} \right) w": b.mul(b.sub(ONE, b.div(lam, m)), w),
    r"\frac{w}{\|w\|_2}": b.div(w, apply("norm", w, TWO)),
    r"\frac{w^\top w}{\|w\|_2} w": b.div(b.mul(b.dot(w, w), w), apply("norm", w, TWO)),
    r"(X w) \odot y": b.mul(b.matmul(X, w), y),
    r"y \oslash (y + \mathbf{1})": b.div(y, b.add(y, ONE)),
    r"w \odot |w|^{\odot (p-1)}": b.mul(w, b.power(apply("abs", w), b.sub(p, ONE))),
    r"w + \operatorname{abs}(w)": b.add(w, apply("abs", w)),
    r"\mathbb{1}[w > 0]": b.indicator(b.rel(w, ">", ZERO)),
    r"\delta_{ij}": b.delta(i, j),
    r"\nabla_w^2 J": b.diff(b.diff(J, w), w),
    r"(\nabla_w J) \odot w": b.mul(b.diff(J, w), w),
    r"\left. \frac{\partial J}{\partial x} \right|_{x = 1}": b.at(b.diff(J, x), x, ONE),
    r"W^{[l]}_{ij}": b.entry(W, i, j),
    r"[X w - y]_{i+1}": b.entry(residual, b.add(i, ONE)),
    r"X_{i,:}": b.row(X, i),
    r"\mathbf{1}^\top X \mathbf{1}": total(X),
    r"X + \mathbf{1}": b.add(X, ONE),
    r"\mathbf{1}_m \mathbf{1}_n^\top": b.ones((m, n)),
    r"A + \lambda I": b.add(A, b.mul(lam, b.identity(n))),
    r"2 I_n": b.mul(TWO, b.identity(n)),
    r"\left( \sum_{i=1}^{n} w_i \right) w": b.mul(b.over("sum", b.entry(w, i), i, ONE, n), w),
    r"\left( \sum_{i=1}^{n} w_i \right) + w_i": b.add(b.over("sum", b.entry(w, i), i, ONE, n), b.entry(w, i)),
    r"\sigma \cdot (x + p)": b.mul(b.sym(r"\sigma"), b.add(x, p)),
    r"\log(x) \log p": b.mul(apply("log", x), apply("log", p)),
    r"0.9 x": b.mul(b.num(Fraction(9, 10)), x),
    r"2.5 \times 10^{-8}": b.num(Fraction(25, 10**9)),
    r"x^{1/p}": b.power(x, b.div(ONE, p)),
    r"A = A^\top": b.has_property(A, "symmetric"),
    r"y \in \{0, 1\}^m": b.has_property(y, "binary"),
    r"0 < x \le p": b.logic("and", b.rel(x, ">", ZERO), b.rel(x, r"\le", p)),
}


@pytest.mark.parametrize("latex", PRINTED)
def test_a_term_is_printed_as_a_textbook_writes_it(latex):
    assert to_latex(PRINTED[latex]) == latex


def test_one_side_of_an_equation_takes_its_size_from_the_other():
    assert equation_latex(A, b.identity(n)) == "A = I"


def test_an_opaque_definition_keeps_its_body_to_itself():
    assert definition_latex(Definition(J, b.power(x, TWO))) == "J = x^2"
    assert definition_latex(Definition(J, b.call("f", x), opaque=True)) == "J"


def random_term(rng, shape, depth):
    rows, cols = shape
    if depth == 0:
        leaves = [x, p, TWO, HALF, MINUS_ONE] if shape == SCALAR else [b.ones(shape)]
        arrays = [each for array in (X, A, w, y) for each in (array, b.transpose(array)) if each.shape == shape]
        return rng.choice(leaves + arrays * 3)

    def part(shape=shape):
        return random_term(rng, shape, rng.randrange(depth))

    def positive(shape=shape):
        return b.add(b.power(part(shape), TWO), ONE)

    inner = rng.choice([m, n])
    makers = [
        lambda: b.add(part(), part()),
        lambda: b.sub(part(), part()),
        lambda: b.mul(part(SCALAR), part()),
        lambda: b.mul(part(), part()),
        lambda: b.div(part(), positive(rng.choice([shape, SCALAR]))),
        lambda: b.matmul(part((rows, inner)), part((inner, cols))),
        lambda: b.transpose(part((cols, rows))),
        lambda: apply(rng.choice(["tanh", "abs", "sigmoid"]), part()),
        lambda: apply("log", positive()),
        lambda: b.sqrt(positive()),
        lambda: b.mul(apply("norm", part((inner, ONE)), rng.choice([ONE, TWO])), part()),
        lambda: b.mul(b.over("sum", b.entry(part((inner, ONE)), i), i, ONE, inner), part()),
    ]
    return rng.choice(makers)()


@pytest.mark.parametrize("seed", range(150))
def test_what_is_printed_reads_back_to_the_same_value(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    term = random_term(rng, rng.choice([SCALAR, (n, ONE), (m, n), (n, n)]), 4)
    scope = Scope()
    scope.let(r"X \in \mathbb{R}^{m \times n}, A \in \mathbb{R}^{n \times n}, w \in \mathbb{R}^n, y \in \mathbb{R}^m")
    scope.let(r"x \in \mathbb{R}, p \in \mathbb{R}")
    sizes = {X: (3, 2), A: (2, 2), w: (2,), y: (3,), x: (), p: ()}
    values = {name: numbers.normal(size=size) for name, size in sizes.items()}
    posed = scope.pose(to_latex(term))
    assert posed.terms[0].shape == term.shape, to_latex(term)
    expected = evaluate(term, Context(), values)
    assert evaluate(posed.terms[0], posed.context, values) == pytest.approx(expected), to_latex(term)
