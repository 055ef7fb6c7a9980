"""Named distributions: one entry each, for reading, sampling, differentiating and printing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from derive.core import build
from derive.core.build import add, div, mul, neg, power, sub
from derive.core.operators import apply
from derive.core.term import HALF, INFINITY, ONE, PI, SCALAR, TWO, ZERO, Term


@dataclass(frozen=True)
class Law:
    """Each formula takes the parameters, in the order in which they are written; `log_density` takes a value first."""

    name: str
    spellings: tuple[str, ...]  # in lower case, and with no font
    latex: str
    arity: int
    kind: Literal["continuous", "discrete"]
    support: Callable[..., tuple[Term, Term]]
    log_density: Callable[..., Term]
    mean: Callable[..., Term]
    variance: Callable[..., Term]
    requires: Callable[..., tuple[Term, ...]]  # of its parameters
    step: int = 1  # between the values of a discrete one


def law(name: str, *parameters: Term) -> Term:
    return Term("law", parameters, name, parameters[0].shape if name == "normal" else SCALAR)


def _log(x: Term) -> Term:
    return apply("log", x)


def _log_gamma(x: Term) -> Term:
    return _log(apply("gamma", x))


def _square(x: Term) -> Term:
    return power(x, TWO)


def _positive(*terms: Term) -> tuple[Term, ...]:
    return tuple(build.rel(ZERO, "<", term) for term in terms)


def _chance(p: Term) -> tuple[Term, ...]:
    return build.rel(ZERO, "<", p), build.rel(p, "<", ONE)


def _normal(x: Term, mean: Term, variance: Term) -> Term:
    offset, spread = sub(x, mean), mul(TWO, PI, variance)
    if variance.is_scalar:
        return sub(neg(mul(HALF, _log(spread))), div(_square(offset), mul(TWO, variance)))
    distance = build.matmul(build.transpose(offset), build.inverse(variance), offset)
    return sub(neg(mul(HALF, _log(apply("det", spread)))), mul(HALF, distance))


def _trials(k: Term, n: Term, p: Term) -> Term:
    return add(mul(k, _log(p)), mul(sub(n, k), _log(sub(ONE, p))))


def _moment(p: Term, order: int) -> Term:
    k = build.fresh_index(p.free | p.rows.free)
    return build.over("sum", mul(power(k, build.num(order)), build.entry(p, k)), k, ONE, p.rows)


_LINE = (neg(INFINITY), INFINITY)
_ENTRIES = (
    # Of a vector, the variance is a matrix.
    Law(
        "normal", ("n", "normal", "gaussian"), r"\mathcal{N}", 2, "continuous",
        lambda m, v: _LINE, _normal, lambda m, v: m, lambda m, v: v,
        lambda m, v: _positive(v) if v.is_scalar else (build.has_property(v, "positive definite"),),
    ),
    Law(
        "uniform", ("u", "uniform", "unif"), r"\mathcal{U}", 2, "continuous",
        lambda a, b: (a, b), lambda x, a, b: neg(_log(sub(b, a))),
        lambda a, b: div(add(a, b), TWO), lambda a, b: div(_square(sub(b, a)), build.num(12)),
        lambda a, b: (build.rel(a, "<", b),),
    ),
    Law(
        "exponential", ("exp", "exponential", "expo"), r"\operatorname{Exponential}", 1, "continuous",
        lambda r: (ZERO, INFINITY), lambda x, r: sub(_log(r), mul(r, x)),
        lambda r: div(ONE, r), lambda r: div(ONE, _square(r)), _positive,
    ),
    Law(
        "laplace", ("laplace", "lap"), r"\operatorname{Laplace}", 2, "continuous",
        lambda m, b: _LINE, lambda x, m, b: sub(neg(_log(mul(TWO, b))), div(apply("abs", sub(x, m)), b)),
        lambda m, b: m, lambda m, b: mul(TWO, _square(b)), lambda m, b: _positive(b),
    ),
    # By shape and rate.
    Law(
        "gamma", ("gamma", "gam", "ga"), r"\operatorname{Gamma}", 2, "continuous",
        lambda a, b: (ZERO, INFINITY),
        lambda x, a, b: add(mul(a, _log(b)), neg(_log_gamma(a)), mul(sub(a, ONE), _log(x)), neg(mul(b, x))),
        div, lambda a, b: div(a, _square(b)), _positive,
    ),
    Law(
        "beta", ("beta", "bet"), r"\operatorname{Beta}", 2, "continuous",
        lambda a, b: (ZERO, ONE),
        lambda x, a, b: add(
            _log_gamma(add(a, b)), neg(_log_gamma(a)), neg(_log_gamma(b)),
            mul(sub(a, ONE), _log(x)), mul(sub(b, ONE), _log(sub(ONE, x))),
        ),
        lambda a, b: div(a, add(a, b)), lambda a, b: div(mul(a, b), mul(_square(add(a, b)), add(a, b, ONE))),
        _positive,
    ),
    Law(
        "bernoulli", ("bernoulli", "bern", "ber"), r"\operatorname{Bernoulli}", 1, "discrete",
        lambda p: (ZERO, ONE), lambda k, p: _trials(k, ONE, p), lambda p: p, lambda p: mul(p, sub(ONE, p)), _chance,
    ),
    Law(
        "binomial", ("binomial", "bin", "binom"), r"\operatorname{Binomial}", 2, "discrete",
        lambda n, p: (ZERO, n),
        lambda k, n, p: add(
            _log_gamma(add(n, ONE)), neg(_log_gamma(add(k, ONE))), neg(_log_gamma(add(sub(n, k), ONE))),
            _trials(k, n, p),
        ),
        mul, lambda n, p: mul(n, p, sub(ONE, p)),
        lambda n, p: (build.has_property(n, "integer"), *_positive(n), *_chance(p)),
    ),
    Law(
        "poisson", ("poisson", "poiss", "pois", "poi"), r"\operatorname{Poisson}", 1, "discrete",
        lambda r: (ZERO, INFINITY), lambda k, r: add(mul(k, _log(r)), neg(r), neg(_log_gamma(add(k, ONE)))),
        lambda r: r, lambda r: r, _positive,
    ),
    # 1 with that chance, or else -1.
    Law(
        "rademacher", ("rademacher",), r"\operatorname{Rademacher}", 1, "discrete",
        lambda p: (neg(ONE), ONE), lambda k, p: _trials(mul(HALF, add(k, ONE)), ONE, p),
        lambda p: sub(mul(TWO, p), ONE), lambda p: mul(build.num(4), p, sub(ONE, p)), _chance, step=2,
    ),
    # Over 1 to K, from a vector of K probabilities.
    Law(
        "categorical", ("categorical", "cat"), r"\operatorname{Categorical}", 1, "discrete",
        lambda p: (ONE, p.rows), lambda k, p: _log(build.entry(p, k)),
        lambda p: _moment(p, 1), lambda p: sub(_moment(p, 2), _square(_moment(p, 1))),
        lambda p: (build.rel(ZERO, "<", p), build.rel(build.dot(build.ones(p.shape), p), "=", ONE)),
    ),
    # Uniform over the whole numbers from one end to the other.
    Law(
        "integers", (), r"\operatorname{Uniform}", 2, "discrete",
        lambda a, b: (a, b), lambda k, a, b: neg(_log(add(sub(b, a), ONE))),
        lambda a, b: div(add(a, b), TWO), lambda a, b: div(sub(_square(add(sub(b, a), ONE)), ONE), build.num(12)),
        lambda a, b: (),
    ),
)  # fmt: skip
LAWS = {entry.name: entry for entry in _ENTRIES}
LAW_SPELLINGS = {spelling: entry for entry in _ENTRIES for spelling in entry.spellings}
