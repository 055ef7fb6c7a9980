"""Laws, densities and arrays of many axes: how they are printed, and that nothing false is made of them."""

import pytest

from derive.algebra.simplifier import simplify
from derive.core import build as b
from derive.core.context import Context, Definition, names_in
from derive.core.laws import law
from derive.core.operators import apply, total
from derive.core.term import IMAGINARY, ONE, TWO, ZERO, Density
from derive.notation.latex.printer import to_latex
from derive.proof.prove import prove

m, n, p, i, j, k, x, y, z, a, s, mu = map(b.sym, [*"mnpijkxyzas", r"\mu"])
theta = b.sym(r"\theta", shape=(n, ONE))
A = b.sym("A", shape=(m, m))
T, S = (b.sym(name, shape=(m, n, p)) for name in "TS")
policy = b.density(Density(r"\pi_{@}(@ \mid @)", r"\pi", ("a",), ("s",)), theta, a, s)
normal = law("normal", mu, ONE)
cell = b.entry(T, i, j, k)

PRINTED = {
    r"h_\theta(x)": b.call("h_{@}", theta, x),
    r"\pi_\theta": b.call(r"\pi_{@}", theta),
    r"\log \pi_\theta(a \mid s)": apply("log", policy),
    r"\mathbb{E}_{a \sim \pi_\theta(a \mid s)}[a^2]": b.average(b.power(a, TWO), a, b.masses(policy, a)),
    r"\mathcal{N}(x; \mu, 1)": b.pdf(x, normal),
    r"D_{\mathrm{KL}}(\mathcal{N}(\mu, 1) \,\|\, \mathcal{N}(0, 1))": b.divergence(normal, law("normal", ZERO, ONE)),
    r"k \sim \operatorname{Uniform}\{1, \dots, n\}": b.follows(k, law("integers", ONE, n)),
    r"\mathbb{E}[x \mid y, z > 0]": b.expect(x, y, b.rel(z, ">", ZERO)),
    r"x \perp y \mid z": b.apart(x, y, given=(z,)),
    r"\sum_a \pi_\theta(a \mid s)": b.total_over(policy, a),
    r"T_{ijk}": cell,
    r"[T_{ijk}^2]_{i,j,k=1}^{m,n,p}": b.tabulate(b.power(cell, TWO), (i, m), (j, n), (k, p)),
    r"\|T \times_1 A^\top - S\|_F": apply("norm", b.sub(apply("mode_product", T, b.transpose(A), ONE), S), TWO),
    r"\operatorname{tr}(\operatorname{expm}(A)) + \|A^+\|_*": b.add(
        apply("trace", apply("expm", A)), apply("nuclear", apply("pinv", A))
    ),
    r"\operatorname{clip}(\operatorname{sg}(x), 0, 1)": apply("clip", apply("sg", x), ZERO, ONE),
    r"f(x) \text{ is } \text{convex}": b.has_property(b.call("f", x), "convex"),
}


@pytest.mark.parametrize("latex", PRINTED)
def test_it_is_printed_as_a_paper_writes_it(latex):
    assert to_latex(PRINTED[latex]) == latex


def test_a_density_has_a_name():
    assert set(names_in(policy)) == {policy.name, r"\theta", "a", "s"}
    assert b.spell(policy) == r"\pi_{\theta}(a \mid s)"


RANDOM = Context(facts=(b.follows(x, normal),), random=frozenset("xy"))
COMPLEX = Context(facts=(b.has_property(z, "complex"),)).extended([Definition(a, b.mul(IMAGINARY, x))])


@pytest.mark.parametrize(
    ("left", "right", "context"),
    [
        (b.expect(x, y), b.expect(x), RANDOM),
        (b.expect(b.mul(x, b.expect(x, y))), b.mul(b.expect(x), b.expect(x, y)), RANDOM),
        (b.diff(b.expect(x), mu), ZERO, RANDOM),
        (b.at(b.expect(x, y), mu, ZERO), b.expect(x, y), RANDOM),
        (b.diff(b.mul(x, apply("sg", x)), x), b.mul(TWO, x), Context()),
        (b.diff(apply("log", policy), theta), b.zeros(theta.shape), Context()),
        (b.diff(b.average(x, x, normal), mu), ZERO, Context()),
        (b.power(apply("abs", z), TWO), b.power(z, TWO), COMPLEX),
        (b.power(apply("abs", a), TWO), b.power(a, TWO), COMPLEX),
        (b.entry(T, i, j, ONE), b.entry(T, i, j, TWO), Context()),
        (T, S, Context()),
    ],
)
def test_what_is_false_is_neither_proved_nor_simplified_to(left, right, context):
    assert prove(left, "=", right, context) is None
    assert simplify(left, context) != right


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (apply("sg", x), x),
        (b.power(apply("norm", T, TWO), TWO), total(b.power(T, TWO))),
        (b.mul(b.add(T, S), T), b.add(b.power(T, TWO), b.mul(S, T))),
        (apply("mode_product", T, b.identity(m), ONE), T),
        (total(apply("softmax", T)), b.mul(m, n)),
        (apply("gelu", x), b.add(x, apply("gelu", b.neg(x)))),
    ],
)
def test_what_is_true_is_proved(left, right):
    assert prove(left, "=", right, Context())
