"""The words that name functions, moments and divergences."""

from collections.abc import Callable

from derive.core import build
from derive.core.operators import SPELLINGS, apply, total
from derive.core.term import HALF, IMAGINARY, MINUS_ONE, ONE, TWO, Term
from derive.meaning import conventions
from derive.meaning.names import letter


def _log(x: Term) -> Term:
    return apply("log", x)


def _reciprocal_of(name: str) -> Callable[[Term], Term]:
    return lambda x: build.power(apply(name, x), MINUS_ONE)


def _artanh(x: Term) -> Term:
    return build.mul(HALF, _log(build.div(build.add(ONE, x), build.sub(ONE, x))))


# Words that only abbreviate a formula in the operators of the table. One that the table has is taken from there.
COMPOSITES: dict[str, Callable[[Term], Term]] = {
    "sqrt": build.sqrt,
    "cot": _reciprocal_of("tan"),
    "sec": _reciprocal_of("cos"),
    "csc": _reciprocal_of("sin"),
    "coth": _reciprocal_of("tanh"),
    "sech": _reciprocal_of("cosh"),
    "lg": lambda x: build.div(_log(x), _log(TWO)),
    "logit": lambda x: _log(build.div(x, build.sub(ONE, x))),
    "log1p": lambda x: _log(build.add(ONE, x)),
    "log1m": lambda x: _log(build.sub(ONE, x)),
    "expm1": lambda x: build.sub(apply("exp", x), ONE),
    "logdet": lambda x: _log(apply("det", x)),
    "artanh": _artanh,
    "arctanh": _artanh,
    "silu": lambda x: build.mul(x, apply("sigmoid", x)),
    "re": lambda x: build.mul(HALF, build.add(x, apply("conjugate", x))),
    "im": lambda x: build.div(build.sub(x, apply("conjugate", x)), build.mul(TWO, IMAGINARY)),
    "sum": total,
    "mean": lambda x: build.div(total(x), build.mul(*x.shape)),
}
INVERSES = {"sin": "arcsin", "cos": "arccos", "tan": "arctan", "tanh": "artanh", "logit": "sigmoid", "sigmoid": "logit"}
INVERTIBLE = frozenset({"exp", "sinh", "cosh", "cot", "sec", "csc", "softplus", "softmax", "erf"})  # with none here
CIRCULAR = frozenset({"sin", "cos", "tan", "cot", "sec", "csc"})
OF_SQUARE_MATRICES = frozenset({"trace", "det", "logdet", "inverse", "expm", "logm", "eigenvalues"})
MATRIX_FUNCTIONS = {"exp": "expm", "log": "logm", "sqrt": "sqrt"}
INITIALS = frozenset({"LN", "RE", "IM", "re", "im"})  # layer norm, and others that only look like a function
BINDING = frozenset({"lim", "argmin", "argmax"})
# Functions that authors define for themselves as often as they take them as known.
DEFINABLE = frozenset("sigmoid softmax relu softplus logit logsumexp lse silu mean sum sign clip gelu".split())
MOMENTS = {"var": "variance", "cov": "covariance", "corr": "correlation", "std": "deviation", "sd": "deviation"}
DIVERGENCES = frozenset({r"\mathrm{KL}", "KL", "D", r"\mathrm{CE}", "CE", "H", r"\mathbb{KL}", r"\mathcal{D}"})


def is_function(word: str) -> bool:
    is_known = word.lower() in SPELLINGS or word.lower() in COMPOSITES or word in BINDING
    return is_known and word not in INITIALS


def function_name(word: str) -> str:
    """That of its entry in the operator table, or in `COMPOSITES`."""
    return SPELLINGS[word.lower()].name if word.lower() in SPELLINGS else word.lower()


def moment_of(stem: str) -> str | None:
    if stem in conventions.EXPECTATION:
        return "mean"
    if stem.startswith(conventions.ESTIMATE):
        return None
    return "variance" if stem == r"\mathbb{V}" else MOMENTS.get(letter(stem).lower())
