"""The operator table: shape, value, reverse-mode rule, notation and generated code, one entry an operator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from derive.core import build
from derive.core.build import add, div, indicator, inverse, matmul, mul, neg, power, rel, sqrt, sub, transpose
from derive.core.term import HALF, MINUS_ONE, ONE, PI, SCALAR, TWO, ZERO, Op, Shape, Term
from derive.errors import ShapeError

# A back end has NumPy's names for its functions, and takes scalars and two-dimensional arrays.
Backend = Any
Pullback = Callable[..., tuple[Term | None, ...]]


@dataclass(frozen=True)
class Operator:
    """`latex`, `numpy` and `torch` are format strings over the arguments. `spellings` are the words that users type."""

    name: str
    spellings: tuple[str, ...]
    latex: str
    shape: Callable[..., Shape]
    evaluate: Callable[..., Any]  # (back end, *values)
    pullback: Pullback | None  # (adjoint, result, *arguments) -> each argument's adjoint, or None for no rule
    numpy: str
    torch: str
    arity: int = 1
    slope: Callable[[Term, Term], Term] | None = None  # of an entrywise function of one argument: (x, f(x)) -> f'(x)
    entrywise: bool = False
    kink: Callable[..., Term] | None = None  # (*arguments) -> what is zero where there is no derivative


def apply(name: str, *arguments: Term) -> Term:
    return Term(cast(Op, name), arguments, None, OPERATORS[name].shape(*arguments))


def total(array: Term) -> Term:
    """The sum of all entries."""
    return matmul(build.ones((ONE, array.rows)), array, build.ones((array.cols, ONE)))


def _function(
    name: str,
    evaluate: Callable[..., Any] | None,
    slope: Callable[[Term, Term], Term] | None,
    spellings: tuple[str, ...] = (),
    latex: str = "",
    numpy: str = "",
    torch: str = "",
    kink: Callable[..., Term] | None = None,
) -> Operator:
    return Operator(
        name,
        spellings or (name,),
        latex or rf"\{name}({{0}})",
        lambda x: x.shape,
        evaluate or (lambda backend, x: getattr(backend, name)(x)),
        slope and (lambda g, y, x: (mul(g, slope(x, y)),)),
        numpy or f"np.{name}({{0}})",
        torch or f"torch.{name}({{0}})",
        slope=slope,
        entrywise=True,
        kink=kink,
    )


def _word(name: str, arguments: str = "{0}") -> str:
    return rf"\operatorname{{{{{name}}}}}({arguments})"


def _square(x: Term) -> Term:
    return power(x, TWO)


def _reciprocal(x: Term) -> Term:
    return power(x, MINUS_ONE)


def _itself(x: Term) -> Term:
    return x


def _flat(x: Term, y: Term) -> Term:
    return build.zeros(x.shape)


def _softplus(b: Backend, x: Any) -> Any:
    return b.maximum(x, 0) + b.log1p(b.exp(-abs(x)))


def _to_shape_of(adjoint: Term, argument: Term) -> Term:
    return total(adjoint) if argument.is_scalar else adjoint


def _pick(relation: str, opposite: str) -> Pullback:
    """At a tie, the first argument takes the whole adjoint."""
    return lambda g, y, a, b: (
        _to_shape_of(mul(g, indicator(rel(a, relation, b))), a),
        _to_shape_of(mul(g, indicator(rel(a, opposite, b))), b),
    )


def _scalar_of_square(what: str) -> Callable[[Term], Shape]:
    return lambda x: build.require_square(x, what) and SCALAR


def _diag_shape(x: Term) -> Shape:
    if x.is_matrix:
        return build.require_square(x, "diag")[0], ONE
    size = x.cols if x.rows == ONE else x.rows
    return size, size


def _thin(x: Term) -> Term:
    return x.rows if x.rows == x.cols else apply("min", x.rows, x.cols)


def _norm_shape(x: Term, p: Term) -> Shape:
    if not p.is_scalar:
        raise ShapeError("the order of a norm must be a scalar")
    return SCALAR


def _norm_pullback(g: Term, y: Term, x: Term, p: Term) -> tuple[Term | None, ...]:
    """An order that is a constant needs no adjoint."""
    if p == ONE:
        return mul(g, apply("sign", x)), None
    if p == TWO:
        return mul(g, div(x, y)), None
    if p.op == "const":
        return mul(g, apply("sign", x), indicator(rel(apply("abs", x), "=", y))), None
    lower = sub(p, ONE)
    mean_log = total(mul(power(apply("abs", x), p), apply("log", apply("abs", x)), power(y, neg(p))))
    return (
        mul(g, apply("sign", x), power(apply("abs", x), lower), power(y, neg(lower))),
        mul(g, div(y, p), sub(mean_log, apply("log", y))),
    )


def _of_matrix(name: str, shape: Callable[[Term], Shape], latex: str, *spellings: str) -> Operator:
    """An operator that can be evaluated, and has no rule of calculus or of code."""
    return Operator(name, spellings, latex, shape, lambda b, x: getattr(b, name)(x), None, "", "")


def _spread(sums: Term, like: Term) -> Term:
    """Each row's sum (the whole sum, for a vector), repeated to the shape of `like`."""
    return build.broadcast(matmul(sums, build.ones((like.cols, ONE))) if like.is_matrix else total(sums), like.shape)


_ENTRIES = (
    _function("exp", None, lambda x, y: y),
    _function("log", None, lambda x, y: _reciprocal(x), ("log", "ln")),
    _function("sin", None, lambda x, y: apply("cos", x)),
    _function("cos", None, lambda x, y: neg(apply("sin", x))),
    _function("tan", None, lambda x, y: add(ONE, _square(y))),
    _function("sinh", None, lambda x, y: apply("cosh", x)),
    _function("cosh", None, lambda x, y: apply("sinh", x)),
    _function("tanh", None, lambda x, y: sub(ONE, _square(y))),
    _function("arcsin", None, lambda x, y: _reciprocal(sqrt(sub(ONE, _square(x))))),
    _function("arccos", None, lambda x, y: neg(_reciprocal(sqrt(sub(ONE, _square(x)))))),
    _function("arctan", None, lambda x, y: _reciprocal(add(ONE, _square(x)))),
    _function("abs", lambda b, x: abs(x), lambda x, y: apply("sign", x), latex="|{0}|", kink=_itself),
    _function("sign", None, _flat, ("sign", "sgn"), _word("sign"), kink=_itself),
    _function("floor", None, _flat, latex=r"\lfloor {0} \rfloor"),
    _function("ceil", None, _flat, latex=r"\lceil {0} \rceil"),
    _function(
        "sigmoid",
        lambda b, x: b.exp(-_softplus(b, -x)),
        lambda x, y: mul(y, sub(ONE, y)),
        ("sigmoid", "logistic", "expit"),
        r"\sigma({0})",
        "np.exp(-np.logaddexp(0, -({0})))",
    ),
    _function(
        "softplus",
        _softplus,
        lambda x, y: apply("sigmoid", x),
        latex=_word("softplus"),
        numpy="np.logaddexp(0, {0})",
        torch="torch.nn.functional.softplus({0})",
    ),
    _function(
        "relu",
        lambda b, x: b.maximum(x, 0),
        lambda x, y: indicator(rel(x, ">", ZERO)),
        latex=_word("ReLU"),
        numpy="np.maximum({0}, 0)",
        kink=_itself,
    ),
    _function(
        "erf",
        None,
        lambda x, y: mul(TWO, power(PI, neg(HALF)), apply("exp", neg(_square(x)))),
        latex=_word("erf"),
        numpy="np.vectorize(math.erf)({0})",
    ),
    _function(
        "gamma", None, None, ("Gamma",), r"\Gamma({0})", "np.vectorize(math.gamma)({0})", "torch.lgamma({0}).exp()"
    ),
    Operator(
        "max",
        ("max",),
        r"\max({0}, {1})",
        build.common_shape,
        lambda b, x, y: b.maximum(x, y),
        _pick(r"\ge", "<"),
        "np.maximum({0}, {1})",
        "torch.maximum(torch.as_tensor({0}), torch.as_tensor({1}))",
        2,
        entrywise=True,
        kink=sub,
    ),
    Operator(
        "min",
        ("min",),
        r"\min({0}, {1})",
        build.common_shape,
        lambda b, x, y: b.minimum(x, y),
        _pick(r"\le", ">"),
        "np.minimum({0}, {1})",
        "torch.minimum(torch.as_tensor({0}), torch.as_tensor({1}))",
        2,
        entrywise=True,
        kink=sub,
    ),
    Operator(
        "transpose",
        (),
        r"{0}^\top",
        lambda x: (x.cols, x.rows),
        lambda b, x: x.T,
        lambda g, y, x: (transpose(g),),
        "{0}.T",
        "{0}.T",
    ),
    Operator(
        "inverse",
        ("inv",),
        "{0}^{{-1}}",
        lambda x: build.require_square(x, "an inverse"),
        lambda b, x: b.inv(x),
        lambda g, y, x: (neg(matmul(transpose(y), g, transpose(y))),),
        "np.linalg.inv({0})",
        "torch.linalg.inv({0})",
    ),
    Operator(
        "trace",
        ("tr", "trace"),
        _word("tr"),
        _scalar_of_square("a trace"),
        lambda b, x: b.trace(x),
        lambda g, y, x: (mul(g, build.identity(x.rows)),),
        "np.trace({0})",
        "torch.trace({0})",
    ),
    Operator(
        "det",
        ("det",),
        r"\det({0})",
        _scalar_of_square("a determinant"),
        lambda b, x: b.det(x),
        lambda g, y, x: (mul(g, y, transpose(inverse(x))),),
        "np.linalg.det({0})",
        "torch.linalg.det({0})",
    ),
    Operator(
        "rank",
        ("rank",),
        _word("rank"),
        lambda x: SCALAR,
        lambda b, x: b.matrix_rank(x),
        None,
        "np.linalg.matrix_rank({0})",
        "torch.linalg.matrix_rank({0})",
    ),
    Operator(
        "diag",
        ("diag",),
        _word("diag"),
        _diag_shape,
        lambda b, x: b.diag(x),
        lambda g, y, x: (transpose(apply("diag", g)) if x.rows == ONE else apply("diag", g),),
        "np.diag({0})",
        "torch.diag({0})",
    ),
    # Taken over all entries, so that order 2 is the Frobenius norm of a matrix.
    Operator(
        "norm",
        (),
        r"\|{0}\|_{{{1}}}",
        _norm_shape,
        lambda b, x, p: b.norm(x, p),
        _norm_pullback,
        "np.linalg.norm(np.ravel({0}), {1})",
        "torch.linalg.vector_norm({0}, {1})",
        2,
    ),
    Operator(
        "spectral",
        (),
        r"\|{0}\|_2",
        lambda x: SCALAR,
        lambda b, x: b.spectral_norm(x),
        None,
        "np.linalg.norm({0}, 2)",
        "torch.linalg.matrix_norm({0}, 2)",
    ),
    # Of a matrix, row by row.
    Operator(
        "softmax",
        ("softmax",),
        _word("softmax"),
        lambda x: x.shape,
        lambda b, x: b.softmax(x),
        lambda g, y, x: (mul(y, sub(g, _spread(mul(g, y), x))),),
        "softmax({0})",
        "torch.softmax({0}, dim=-1)",
    ),
    Operator(
        "logsumexp",
        ("logsumexp", "lse"),
        _word("logsumexp"),
        lambda x: SCALAR,
        lambda b, x: b.logsumexp(x),
        lambda g, y, x: (mul(g, apply("softmax", x) if x.is_vector else apply("exp", sub(x, y))),),
        "np.logaddexp.reduce({0}, axis=None)",
        "torch.logsumexp({0}.flatten(), 0)",
    ),
    Operator(
        "kron",
        ("kron",),
        r"{0} \otimes {1}",
        lambda x, y: (mul(x.rows, y.rows), mul(x.cols, y.cols)),
        lambda b, x, y: b.kron(x, y),
        None,
        "np.kron({0}, {1})",
        "torch.kron({0}, {1})",
        2,
    ),
    _of_matrix("expm", lambda x: build.require_square(x, "an exponential"), "e^{{{0}}}", "expm"),
    _of_matrix("logm", lambda x: build.require_square(x, "a logarithm"), _word("logm"), "logm"),
    _of_matrix("pinv", lambda x: (x.cols, x.rows), "{0}^{{+}}", "pinv"),
    _of_matrix("vec", lambda x: (mul(x.rows, x.cols), ONE), _word("vec"), "vec"),
    _of_matrix("tril", lambda x: x.shape, _word("tril"), "tril"),
    _of_matrix("triu", lambda x: x.shape, _word("triu"), "triu"),
    _of_matrix("nuclear", lambda x: SCALAR, r"\|{0}\|_*"),
    # Eigenvalues and singular values come largest first, and the decomposition is the thin one.
    _of_matrix("eigenvalues", lambda x: (build.require_square(x, "an eigenvalue")[0], ONE), _word("eig"), "eig"),
    _of_matrix("singular_values", lambda x: (_thin(x), ONE), _word("svals"), "svals"),
    _of_matrix("left_vectors", lambda x: (x.rows, _thin(x)), _word("lsv"), "lsv"),
    _of_matrix("right_vectors", lambda x: (x.cols, _thin(x)), _word("rsv"), "rsv"),
    _function("sg", lambda b, x: x, _flat, ("sg", "stopgrad", "stop_gradient", "detach"), _word("sg"), "{0}"),
    _function("digamma", None, None, latex=r"\psi({0})"),
)

OPERATORS = {operator.name: operator for operator in _ENTRIES}
SPELLINGS = {spelling.lower(): operator for operator in _ENTRIES for spelling in operator.spellings}
