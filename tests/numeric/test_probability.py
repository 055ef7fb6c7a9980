"""Identities of probability hold exactly, and fail with one slip, or without a premise that they need."""

from random import Random

import pytest
from terms import (
    GE,
    LE,
    check_pair,
    det,
    exp,
    f,
    given,
    i,
    j,
    k,
    log,
    member,
    n,
    norm,
    part,
    size,
    square,
    t,
    tanh,
    total,
    trace,
    variance,
)

from derive.core import build as b
from derive.core.build import (
    add,
    alike,
    apart,
    average,
    diff,
    div,
    expect,
    follows,
    matmul,
    mul,
    neg,
    num,
    pdf,
    power,
    rel,
    sub,
    sym,
    total_over,
)
from derive.core.context import Definition
from derive.core.laws import LAWS, law
from derive.core.operators import apply
from derive.core.term import HALF, ONE, PI, TWO, ZERO, Density, Term
from derive.errors import DeriveError
from derive.numeric.compare import compare
from derive.numeric.evaluate import evaluate

X, Y, Z, A, B, mu, s, c, a, p, theta, x, y, z, d, K = map(sym, [*"XYZAB", "mu", *"scap", "theta", *"xyzdK"])
VECTOR = (d, ONE)
V, W, u, v, w = (sym(name, shape=VECTOR) for name in "VWuvw")
C, D = (sym(name, shape=(d, d)) for name in "CD")
Xs, Ys, alpha, noise, state = member("X"), member("Y"), member("alpha"), member("E", VECTOR), member("S", VECTOR)
RANDOM = ("X", "Y", "Z", "A", "B", "V", "W", "X_{#}", "Y_{#}", "E_{#}", "S_{#}", "g")
EYE = b.identity(d)


def normal(mean, spread):
    return law("normal", mean, spread)


def mass(*terms):
    return Term("mass", terms, None, ONE.shape)


def entropy(*terms):
    return neg(expect(log(mass(*terms))))


def chance(event, *conditions):
    return expect(b.indicator(event), *conditions)


def equal(left, right):
    return rel(left, "=", right)


def both(*terms):
    return b.logic("and", *terms)


MEAN = div(total(Xs(i)), n)
IID = (apart(Xs(i)), alike(Xs(i)))
EVENTS = (b.has_property(A, "binary"), b.has_property(B, "binary"))
IS_A, IS_B = equal(A, ONE), equal(B, ONE)
FIT = b.call("g", x)
BEFORE, EARLIER = sub(t, ONE), sub(t, TWO)
DIFFUSION = (
    Definition(
        state(t), add(mul(b.sqrt(alpha(t)), state(BEFORE)), mul(b.sqrt(sub(ONE, alpha(t))), noise(t))), frozenset({t})
    ),
    follows(noise(t), normal(b.zeros(VECTOR), EYE)),
    apart(noise(t), state(ZERO)),
    rel(ZERO, "<", alpha(t)),
    rel(alpha(t), "<", ONE),
)
KEPT = mul(alpha(t), alpha(BEFORE))
PAIR = (follows(X, normal(ZERO, ONE)), follows(Y, normal(ZERO, square(s))), apart(X, Y))

RANDOM_NAMES = {
    "tower": (expect(mul(X, Y)), "=", expect(mul(X, expect(Y, X))), expect(mul(Y, expect(Y, X)))),
    "total variance": (variance(Y), "=", add(expect(variance(Y, X)), variance(expect(Y, X))), expect(variance(Y, X))),
    "independent": (expect(mul(X, Y)), "=", mul(expect(X), expect(Y)), expect(X), apart(X, Y)),
    "one pair only": (expect(mul(X, Z)), "=", None, mul(expect(X), expect(Z)), apart(X, Y), apart(Y, Z)),
    "groups": (
        expect(mul(X, Y, Z)), "=", mul(expect(mul(X, Y)), expect(Z)), mul(expect(X), expect(Y), expect(Z)),
        apart(both(X, Y), Z),
    ),
    "given": (
        expect(mul(X, Y), Z), "=", mul(expect(X, Z), expect(Y, Z)), mul(expect(X), expect(Y)), apart(X, Y, given=(Z,)),
    ),
    "given is not outright": (expect(mul(X, Y)), "=", None, mul(expect(X), expect(Y)), apart(X, Y, given=(Z,))),
    "outright is not given": (expect(X, Y, Z), "=", None, expect(X, Z), apart(X, Y)),
    "alike": (expect(f(X)), "=", expect(f(Y)), f(expect(Y)), alike(X, Y)),
    "alike is not apart": (expect(mul(X, Y)), "=", None, square(expect(X)), alike(X, Y)),
    "apart is not alike": (expect(MEAN), "=", None, expect(Xs(ONE)), apart(Xs(i))),
    "a law is not apart": (
        variance(add(X, Y)), "=", None, TWO, follows(X, normal(ZERO, ONE)), follows(Y, normal(mu, ONE)),
    ),
    "dependent members": (
        variance(MEAN), "=", expect(square(sub(MEAN, mu))), div(square(s), n), follows(Xs(i), normal(mu, square(s))),
    ),
    "mean of n": (variance(MEAN), "=", div(variance(Xs(ONE)), n), div(variance(Xs(ONE)), square(n)), *IID),
    "plug-in variance": (
        expect(div(total(square(sub(Xs(j), MEAN)), j), n)), "=", mul(div(sub(n, ONE), n), square(s)), square(s),
        *IID, equal(variance(Xs(i)), square(s)),
    ),
    "a hundred": (
        variance(div(total(Xs(i), high=num(100)), num(100))), "=", div(square(s), num(100)), square(s),
        *IID, equal(variance(Xs(i)), square(s)),
    ),
    "fan-in": (
        variance(total(mul(Xs(j), Ys(j)), j)), "=", mul(n, square(s), add(square(c), square(mu))),
        mul(n, square(s), square(c)), apart(Xs(j), Ys(j)), equal(expect(Xs(j)), ZERO),
        equal(variance(Xs(j)), square(s)), equal(expect(Ys(j)), mu), equal(variance(Ys(j)), square(c)),
        rel(ZERO, "<", mu),
    ),
    "bias and variance": (
        expect(square(sub(add(f(x), X), FIT))), "=",
        add(square(sub(expect(FIT), f(x))), variance(FIT), square(s)), add(square(sub(expect(FIT), f(x))), square(s)),
        equal(expect(X), ZERO), equal(variance(X), square(s)), apart(FIT, X),
    ),
    "mean zero given": (expect(mul(X, f(Y))), "=", ZERO, expect(Y), equal(expect(X, Y), ZERO)),
    "mean zero is not apart": (expect(mul(X, Y)), "=", None, ZERO, equal(expect(X), ZERO)),
    "second moment": (variance(X), "=", sub(c, square(mu)), c, equal(expect(X), mu), equal(expect(square(X)), c)),
    "covariance matrix": (
        expect(square(norm(V))), "=", add(trace(C), square(norm(u))), trace(C), equal(expect(V), u),
        equal(variance(V), C),
    ),
    "bounded noise": (
        expect(square(norm(V))), LE, add(square(norm(u)), square(s)), add(square(norm(u)), mul(HALF, square(s))),
        equal(expect(V), u), rel(expect(square(norm(sub(V, u)))), LE, square(s)),
    ),
    "given covariance": (
        variance(add(X, Y)), "=", add(TWO, mul(TWO, c)), add(TWO, c), equal(variance(X), ONE), equal(variance(Y), ONE),
        equal(expect(mul(sub(X, expect(X)), sub(Y, expect(Y)))), c),
    ),
    "bayes": (
        chance(IS_A, IS_B), "=", div(mul(chance(IS_B, IS_A), chance(IS_A)), chance(IS_B)), chance(IS_B, IS_A), *EVENTS,
    ),
    "union": (
        chance(b.logic("or", IS_A, IS_B)), LE, add(chance(IS_A), chance(IS_B)),
        apply("max", chance(IS_A), chance(IS_B)), *EVENTS,
    ),
    "markov": (
        chance(rel(X, GE, a)), LE, div(expect(X), a), div(expect(X), mul(TWO, a)), rel(ZERO, LE, X), rel(ZERO, "<", a),
    ),
    "jensen": (expect(log(X)), LE, log(expect(X)), sub(log(expect(X)), part(1, 1000)), rel(ZERO, "<", X)),
    "heavy tail": (expect(power(sub(X, expect(X)), num(4))), LE, None, mul(num(50), square(variance(X)))),
    "entropy": (entropy(X, Y), LE, add(entropy(X), entropy(Y)), num(3)),
    "fourth moment": (
        expect(power(X, num(4))), "=",
        add(power(mu, num(4)), mul(num(6), square(mul(mu, s))), mul(num(3), power(s, num(4)))),
        add(power(mu, num(4)), mul(num(6), square(mul(mu, s))), power(s, num(4))), follows(X, normal(mu, square(s))),
    ),
    "dropout": (
        variance(div(mul(X, c), p)), "=", mul(div(sub(ONE, p), p), square(c)), mul(div(p, sub(ONE, p)), square(c)),
        follows(X, law("bernoulli", p)),
    ),
    "a mask": (expect(mul(V, u)), "=", mul(p, u), u, follows(V, law("bernoulli", p))),
    "lognormal": (expect(exp(X)), "=", exp(add(mu, mul(HALF, square(s)))), exp(mu), follows(X, normal(mu, square(s)))),
    "rectified": (
        expect(square(apply("relu", X))), "=", mul(HALF, square(s)), square(s), follows(X, normal(ZERO, square(s))),
    ),
    "a tail": (
        chance(rel(X, ">", a)), "=", exp(neg(mul(c, a))), exp(neg(a)), follows(X, law("exponential", c)),
        rel(ZERO, "<", a),
    ),
    "the larger of two": (
        expect(apply("max", X, Y)), "=", part(2, 3), HALF, *(follows(own, law("uniform", ZERO, ONE)) for own in (X, Y)),
        apart(X, Y),
    ),
    "half a normal": (
        expect(X, rel(X, ">", ZERO)), "=", b.sqrt(div(TWO, PI)), b.sqrt(div(ONE, PI)), follows(X, normal(ZERO, ONE)),
    ),
    "a moving mean": (diff(expect(square(X)), mu), "=", mul(TWO, mu), ZERO, follows(X, normal(mu, ONE))),
    "the score has mean zero": (
        expect(diff(log(pdf(X, normal(mu, ONE))), mu)), "=", ZERO, mu, follows(X, normal(mu, ONE)),
    ),
    "a random mean": (
        variance(Y), "=", add(ONE, square(s)), square(s), follows(X, normal(mu, ONE)), follows(Y, normal(X, square(s))),
    ),
    "a posterior": (expect(X, Y), "=", div(Y, TWO), Y, follows(X, normal(ZERO, ONE)), follows(Y, normal(X, ONE))),
    "a beta posterior": (
        expect(X, Y), "=", div(add(Y, TWO), num(6)), div(add(Y, TWO), num(5)), follows(X, law("beta", TWO, num(3))),
        follows(Y, law("bernoulli", X)),
    ),
    "given a sum": (expect(X, add(X, Y)), "=", div(add(X, Y), add(ONE, square(s))), div(add(X, Y), TWO), *PAIR),
    "what a sum leaves": (variance(X, add(X, Y)), "=", div(square(s), add(ONE, square(s))), ONE, *PAIR),
    "a quadratic form": (
        expect(b.dot(V, matmul(D, V))), "=", add(trace(matmul(D, C)), b.dot(u, matmul(D, u))), trace(matmul(D, C)),
        follows(V, normal(u, C)),
    ),
    "two steps, mean": (
        expect(state(t), state(EARLIER)), "=", mul(b.sqrt(KEPT), state(EARLIER)), mul(KEPT, state(EARLIER)), *DIFFUSION,
    ),
    "a step back": (
        expect(state(ONE), state(TWO), state(ZERO)), "=",
        div(add(mul(b.sqrt(alpha(TWO)), sub(ONE, alpha(ONE)), state(TWO)),
            mul(b.sqrt(alpha(ONE)), sub(ONE, alpha(TWO)), state(ZERO))), sub(ONE, mul(alpha(ONE), alpha(TWO)))),
        mul(b.sqrt(alpha(ONE)), state(ZERO)), *DIFFUSION,
    ),
    "two steps, spread": (
        variance(state(t), state(EARLIER)), "=", mul(sub(ONE, KEPT), EYE), mul(b.sqrt(sub(ONE, KEPT)), EYE), *DIFFUSION,
    ),
}  # fmt: skip


def density(family, over, conditions=(), parameters=()):
    name = family + "_{@}" * len(parameters) + "(" + " ".join("@" * (len(over) + len(conditions))) + ")"
    labels = [tuple(own[0] if isinstance(own, tuple) else own.name for own in group) for group in (over, conditions)]
    values = [own[1] if isinstance(own, tuple) else own for own in (*over, *conditions)]
    return b.density(Density(name, family, *labels), *parameters, *values)


def P(*over, given=(), at=()):
    return density("p", over, given, at)


def Q(*over, given=(), at=()):
    return density("q", over, given, at)


def mean(body, name, masses):
    return average(body, name, b.masses(masses, name))


def kl(first, second, name):
    return b.divergence(b.masses(first, name), b.masses(second, name))


POLICY, ENCODER, DECODER = P(a, given=[s], at=[theta]), Q(w, given=[v], at=[c]), P(v, given=[w], at=[theta])
REWARD = b.call("r", x, y)
TILTED = equal(P(y, given=[x]), div(mul(Q(y, given=[x]), exp(div(REWARD, c))), b.call("Z", x)))
WINS, LOSES = (mul(c, log(div(P(("y", own), given=[x]), Q(("y", own), given=[x])))) for own in (a, z))
GAUSSIAN_KL = add(
    trace(matmul(b.inverse(D), C)), b.dot(sub(u, v), matmul(b.inverse(D), sub(u, v))), log(div(det(D), det(C)))
)

DENSITIES = {
    "chain rule": (
        P(x, y, z), "=", mul(P(x, given=[y, z]), P(y, given=[z]), P(z)), mul(P(x, given=[y]), P(y, given=[z]), P(z)),
    ),
    "marginal": (
        P(y, given=[x]), "=", total_over(mul(P(y, given=[x, z]), P(z, given=[x])), z),
        total_over(mul(P(y, given=[x, z]), P(z)), z),
    ),
    "mixture": (P(x), "=", total(mul(P(("z", k)), P(x, given=[("z", k)])), k, K), total(P(x, given=[("z", k)]), k, K)),
    "two classes": (add(P(("y", ONE)), P(("y", ZERO))), "=", ONE, HALF, b.has_property(y, "binary")),
    "more classes": (add(P(("y", ONE)), P(("y", ZERO))), "=", None, ONE),
    "a markov chain": (
        P(z, given=[x, y]), "=", P(z, given=[y]), P(z), equal(P(x, y, z), mul(P(x), P(y, given=[x]), P(z, given=[y]))),
    ),
    "a stated independence": (
        P(x, y, given=[z]), "=", mul(P(x, given=[z]), P(y, given=[z])), mul(P(x), P(y)),
        equal(P(x, given=[y, z]), P(x, given=[z])),
    ),
    "importance": (
        mean(f(s, a), a, POLICY), "=", mean(mul(div(POLICY, Q(a, given=[s])), f(s, a)), a, Q(a, given=[s])),
        mean(mul(div(Q(a, given=[s]), POLICY), f(s, a)), a, Q(a, given=[s])),
    ),
    "baseline": (mean(mul(f(s), diff(log(POLICY), theta)), a, POLICY), "=", ZERO, f(s)),
    "policy gradient": (
        diff(mean(f(a), a, POLICY), theta), "=", mean(mul(f(a), diff(log(POLICY), theta)), a, POLICY),
        mean(mul(f(a), diff(POLICY, theta)), a, POLICY),
    ),
    "by a vector": (
        diff(mean(f(a), a, P(a, at=[u])), u), "=", mean(mul(f(a), diff(log(P(a, at=[u])), u)), a, P(a, at=[u])),
        b.zeros(VECTOR),
    ),
    "elbo": (
        mean(sub(log(P(v, w, at=[theta])), log(ENCODER)), w, ENCODER), "=",
        sub(mean(log(DECODER), w, ENCODER), kl(ENCODER, P(w), w)),
        add(mean(log(DECODER), w, ENCODER), kl(ENCODER, P(w), w)), equal(P(v, w, at=[theta]), mul(DECODER, P(w))),
    ),
    "evidence gap": (
        sub(log(P(x)), mean(log(div(P(x, z), Q(z))), z, Q(z))), "=", kl(Q(z), P(z, given=[x]), z), kl(Q(z), P(z), z),
    ),
    "gibbs": (kl(Q(z), P(z), z), GE, ZERO, kl(P(z), Q(z), z)),
    "a score": (
        diff(log(P(x, given=[y])), x), "=", add(diff(log(P(x)), x), diff(log(P(y, given=[x])), x)), diff(log(P(x)), x),
    ),
    "reward gap": (
        sub(b.call("r", x, a), b.call("r", x, z)), "=", sub(WINS, LOSES), add(WINS, LOSES), TILTED, rel(ZERO, "<", c),
    ),
    "stein": (average(mul(x, f(x)), x, normal(ZERO, ONE)), "=", average(diff(f(x), x), x, normal(ZERO, ONE)), ZERO),
    "reparameterised": (
        average(f(x), x, normal(mu, square(s))), "=", average(f(add(mu, mul(s, z))), z, normal(ZERO, ONE)), f(mu),
    ),
    "a far tail": (
        diff(average(tanh(z), z, normal(mul(num(25), mu), square(mul(num(9), s)))), s), "=",
        average(mul(num(9), x, sub(ONE, square(tanh(add(mul(num(25), mu), mul(num(9), s, x)))))), x, normal(ZERO, ONE)),
        ZERO,
    ),
    "a total of one": (total_over(pdf(w, normal(u, C)), w), "=", ONE, det(C)),
    "a convolution": (
        total_over(mul(pdf(y, normal(x, ONE)), pdf(x, normal(mu, square(s)))), x), "=",
        pdf(y, normal(mu, add(ONE, square(s)))), pdf(y, normal(mu, square(s))),
    ),
    "gaussian kl": (
        b.divergence(normal(u, C), normal(v, D)), "=", mul(HALF, sub(GAUSSIAN_KL, d)), mul(HALF, GAUSSIAN_KL),
    ),
    "exponential kl": (
        b.divergence(law("exponential", a), law("exponential", c)), "=", add(log(div(a, c)), div(c, a), neg(ONE)),
        add(log(div(a, c)), div(a, c), neg(ONE)),
    ),
    "mean log": (average(log(x), x, law("gamma", a, c)), "=", sub(apply("digamma", a), log(c)), log(div(a, c))),
    "mean size": (average(size(x), x, law("laplace", ZERO, c)), "=", c, mul(TWO, c)),
    "a mass": (pdf(x, law("bernoulli", p)), "=", add(mul(x, p), mul(sub(ONE, x), sub(ONE, p))), p),
    "by a covariance": (diff(log(pdf(u, normal(u, C))), C), "=", mul(part(-1, 2), b.inverse(C)), b.inverse(C)),
}  # fmt: skip


@pytest.mark.parametrize("name", RANDOM_NAMES)
def test_random_names(name):
    check_pair(RANDOM_NAMES[name], RANDOM)


@pytest.mark.parametrize("name", DENSITIES)
def test_densities(name):
    check_pair(DENSITIES[name])


@pytest.mark.parametrize("name", LAWS)
def test_each_law_has_the_moments_of_its_entry(name):
    entry = LAWS[name]
    parameters = {"categorical": (u,), "integers": (TWO, num(7))}.get(name, (a, c)[: entry.arity])
    fact = follows(X, law(name, *parameters))
    check_pair((expect(X), "=", entry.mean(*parameters), None, fact), RANDOM)
    check_pair((variance(X), "=", entry.variance(*parameters), mul(TWO, entry.variance(*parameters)), fact), RANDOM)


def test_what_a_finite_table_cannot_show_is_undecided():
    score = mean(diff(log(P(x)), x), x, P(x))
    shifted = total_over(P(("x", sub(x, mu))), x)
    for term, value in ((score, ZERO), (shifted, ONE)):
        result = compare(term, "=", value, given())
        assert result.status == "undecided"
        assert "continuous density" in result.reason


def test_a_mean_over_a_named_law_has_a_value():
    assert evaluate(average(square(x), x, normal(mu, ONE)), given(), {mu: 2}) == pytest.approx(5)
    context = given(follows(X, law("poisson", c)), random="XY")
    assert evaluate(expect(square(X)), context, {c: 3}) == pytest.approx(12)
    with pytest.raises(DeriveError, match="without a distribution"):
        evaluate(expect(Y), context, {})


@pytest.mark.parametrize("seed", range(12))
def test_a_random_factorisation_holds_until_a_condition_is_dropped(seed):
    random = Random(seed)
    names = random.sample([x, y, z, a], random.randint(2, 4))
    factors = [P(name, given=names[:place]) for place, name in enumerate(names)]
    place = random.randrange(1, len(names))
    slipped = [*factors[:place], P(names[place], given=names[1:place]), *factors[place + 1 :]]
    check_pair((P(*random.sample(names, len(names))), "=", mul(*factors), mul(*slipped)))


@pytest.mark.parametrize("seed", range(12))
def test_a_random_product_splits_only_where_it_is_apart(seed):
    random = Random(seed)
    first, second, third = (random.choice((exp, tanh, square, f))(own) for own in random.sample([X, Y, Z], 3))
    case = (expect(mul(first, second, third)), "=", mul(expect(mul(first, second)), expect(third)))
    check_pair((*case, mul(expect(first), expect(second), expect(third)), apart(both(first, second), third)), RANDOM)
    check_pair((*case[:2], None, case[2], apart(second, third)), RANDOM)
