"""The operator table. An entry is all that any stage knows of an operator, but for the identities of matrices."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, factorial, floor
from typing import Any, Literal, cast

from derive.core import build
from derive.core.build import add, div, indicator, inverse, matmul, mul, neg, power, rel, sqrt, sub, transpose
from derive.core.term import HALF, MINUS_ONE, ONE, PI, SCALAR, TWO, ZERO, Op, Shape, Term
from derive.errors import ShapeError

# A back end has NumPy's names for its functions.
Backend = Any
Pullback = Callable[..., tuple[Term | None, ...]]
LARGEST_FACTORIAL = 200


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
    title: str = ""  # what a step calls its rule, if not by its name
    sympy: str = ""  # the name of SymPy's function of scalars. Without one, SymPy is given `formula`
    formula: Callable[..., Term] | None = None  # the same in simpler operators, which is how the prover sees it
    entrywise: bool = False
    slope: Callable[[Term, Term], Term] | None = None  # of an entrywise function of one argument: (x, f(x)) -> f'(x)
    kink: Callable[..., Term] | None = None  # (*arguments) -> what is zero where there is no derivative
    sign: Literal["", "positive", "never negative"] = ""  # of every entry of its value
    exact: Callable[..., Fraction | int | None] | None = None  # (*fractions) -> its value, where that is one too
    helpers: tuple[str, str] = ("", "")  # the source of a function that `numpy`, and `torch`, call


def apply(name: str, *arguments: Term) -> Term:
    return Term(cast(Op, name), arguments, None, OPERATORS[name].shape(*arguments))


def total(array: Term) -> Term:
    """The sum of all entries."""
    if array.is_tensor:
        axes = build.fresh_axes(array.shape, array)
        return build.sum_over(build.entry(array, *(index for index, _ in axes)), *axes)
    return matmul(build.ones((ONE, array.rows)), array, build.ones((array.cols, ONE)))


def _operator(
    name: str,
    shape: Callable[..., Shape],
    pullback: Pullback | None,
    numpy: str = "",
    torch: str = "",
    *,
    spellings: tuple[str, ...] | None = None,
    latex: str = "",
    evaluate: Callable[..., Any] | None = None,
    **rest: Any,
) -> Operator:
    """What is left out goes by the operator's name."""
    return Operator(
        name,
        (name,) if spellings is None else spellings,
        latex or _word(spellings[0] if spellings else name),
        shape,
        evaluate or (lambda backend, *values: getattr(backend, name)(*values)),
        pullback,
        numpy or f"np.{name}({{0}})",
        torch or f"torch.{name}({{0}})",
        **rest,
    )


def _function(name: str, slope: Callable[[Term, Term], Term] | None, *code: str, **rest: Any) -> Operator:
    """An entrywise function of one argument."""
    pullback: Pullback | None = (lambda g, y, x: (mul(g, slope(x, y)),)) if slope else None
    return _operator(name, _same, pullback, *code, slope=slope, entrywise=True, **rest)


def _elementary(name: str, slope: Callable[[Term, Term], Term], at_zero: int | None, **rest: Any) -> Operator:
    """A function that TeX, the back ends and SymPy all have a name for."""
    known = {"latex": rf"\{name}({{0}})", "sympy": name.replace("arc", "a"), "exact": {Fraction(0): at_zero}.get}
    return _function(name, slope, **known | rest)


def _word(name: str, arguments: str = "{0}") -> str:
    return rf"\operatorname{{{{{name}}}}}({arguments})"


def _same(x: Term) -> Shape:
    return x.shape


def _scalar(x: Term) -> Shape:
    return SCALAR


def _of_square(what: str, shape: Callable[[Term], Shape] = _same) -> Callable[[Term], Shape]:
    return lambda x: build.require_square(x, what) and shape(x)


def _square(x: Term) -> Term:
    return power(x, TWO)


def _reciprocal(x: Term) -> Term:
    return power(x, MINUS_ONE)


def _exp(x: Term) -> Term:
    return apply("exp", x)


def _itself(x: Term) -> Term:
    return x


def _flat(x: Term, y: Term) -> Term:
    return build.zeros(x.shape)


def _softplus(b: Backend, x: Any) -> Any:
    return b.maximum(x, 0) + b.log1p(b.exp(-abs(x)))


def _normal_cdf(b: Backend, x: Any) -> Any:
    return (1 + b.erf(x / b.number(2) ** b.number(Fraction(1, 2)))) / 2


def _bell(x: Term) -> Term:
    return div(_exp(neg(mul(HALF, _square(x)))), sqrt(mul(TWO, PI)))


def _factorial(x: Fraction) -> int | None:
    return factorial(x.numerator - 1) if x.denominator == 1 and 0 < x <= LARGEST_FACTORIAL else None


def fitted(adjoint: Term, argument: Term) -> Term:
    """A scalar that met an array entry by entry collects from every entry."""
    return total(adjoint) if argument.is_scalar else adjoint


def _where(g: Term, argument: Term, *conditions: Term) -> Term:
    return fitted(mul(g, indicator(build.logic("and", *conditions))), argument)


def _extreme(name: str, wins: str, loses: str, **rest: Any) -> Operator:
    """At a tie, the first argument takes the whole adjoint."""
    return _operator(
        name,
        build.common_shape,
        lambda g, y, a, b: (_where(g, a, rel(a, wins, b)), _where(g, b, rel(a, loses, b))),
        f"np.{name}imum({{0}}, {{1}})",
        f"torch.{name}imum({{0}}, {{1}})",
        latex=rf"\{name}({{0}}, {{1}})",
        evaluate=lambda b, x, y: getattr(b, f"{name}imum")(x, y),
        arity=2,
        title=f"{name}imum",
        sympy=name.title(),
        entrywise=True,
        kink=sub,
        **rest,
    )


def _clip_pullback(g: Term, y: Term, x: Term, low: Term, high: Term) -> tuple[Term, ...]:
    return (
        _where(g, x, rel(low, "<", x), rel(x, "<", high)),
        _where(g, low, rel(x, r"\le", low), rel(low, "<", high)),
        _where(g, high, rel(apply("max", x, low), r"\ge", high)),
    )


def _diag_shape(x: Term) -> Shape:
    if x.is_matrix or x.is_tensor:
        return build.require_square(x, "diag")[0], ONE
    size = x.cols if x.rows == ONE else x.rows
    return size, size


def _count(*sizes: Term) -> Term:
    """A product of sizes in one order, so that equal ones compare equal."""
    product = mul(*sizes)
    return mul(*sorted(product.args, key=repr)) if product.op == "mul" else product


def _thin(x: Term) -> Term:
    return x.rows if x.rows == x.cols else apply("min", x.rows, x.cols)


def _norm_shape(x: Term, p: Term) -> Shape:
    if not p.is_scalar:
        raise ShapeError("the order of a norm must be a scalar")
    return SCALAR


def _norm_pullback(g: Term, y: Term, x: Term, p: Term) -> tuple[Term | None, ...]:
    """An order that is a constant needs no adjoint. Entries that tie for the largest share alike."""
    if p == ONE:
        return mul(g, apply("sign", x)), None
    if p == TWO:
        return mul(g, div(x, y)), None
    if p.op == "const":
        largest = indicator(rel(apply("abs", x), "=", y))
        return div(mul(g, apply("sign", x), largest), total(largest)), None
    lower = sub(p, ONE)
    mean_log = total(mul(power(apply("abs", x), p), apply("log", apply("abs", x)), power(y, neg(p))))
    return (
        mul(g, apply("sign", x), power(apply("abs", x), lower), power(y, neg(lower))),
        mul(g, div(y, p), sub(mean_log, apply("log", y))),
    )


def _spread(array: Term) -> Term:
    """The sums along the last axis (the whole sum, for a vector), repeated to the array's shape."""
    if array.is_tensor:
        *axes, last = build.fresh_axes(array.shape, array)
        sums = build.sum_over(build.entry(array, *(index for index, _ in (*axes, last))), last)
        return build.tabulate(sums, *axes, last)
    sums = matmul(array, build.ones((array.cols, ONE))) if array.is_matrix else total(array)
    return build.broadcast(sums, array.shape)


def _left(x: Term) -> Term:
    return apply("left_vectors", x)


def _right(x: Term) -> Term:
    return apply("right_vectors", x)


def _by_eigenvalues(g: Term, y: Term, x: Term) -> tuple[Term]:
    vectors = apply("eigenvectors", x)
    return (matmul(transpose(inverse(vectors)), apply("diag", g), transpose(vectors)),)


def _commutes(g: Term) -> bool:
    return all(part.is_scalar or part.op == "identity" for part in (g.args if g.op == "mul" else (g,)))


def _along_a_path(g: Term, x: Term, sides: Callable[[Term], tuple[Term, Term]]) -> Term:
    """The derivative of a function of a matrix, where the adjoint does not commute with the matrix."""
    s = build.fresh_index(g.free | x.free | x.rows.free, "stur")
    before, after = sides(s)
    return build.over("integral", matmul(before, g, after), s, ZERO, ONE)


def _expm_pullback(g: Term, y: Term, x: Term) -> tuple[Term]:
    def sides(s: Term) -> tuple[Term, Term]:
        return apply("expm", mul(s, transpose(x))), apply("expm", mul(sub(ONE, s), transpose(x)))

    return (matmul(g, transpose(y)) if _commutes(g) else _along_a_path(g, x, sides),)


def _logm_pullback(g: Term, y: Term, x: Term) -> tuple[Term]:
    def sides(s: Term) -> tuple[Term, Term]:
        side = inverse(add(mul(s, transpose(x)), mul(sub(ONE, s), build.identity(x.rows))))
        return side, side

    return (matmul(g, transpose(inverse(x))) if _commutes(g) else _along_a_path(g, x, sides),)


def _pinv_pullback(g: Term, y: Term, x: Term) -> tuple[Term]:
    """Where the rank does not change (Golub and Pereyra, 1973)."""
    off_columns, off_rows = sub(build.identity(x.rows), matmul(x, y)), sub(build.identity(x.cols), matmul(y, x))
    turned, flipped = transpose(y), transpose(g)
    outside = matmul(off_columns, flipped, y, turned), matmul(turned, y, flipped, off_rows)
    return (add(neg(matmul(turned, g, turned)), *outside),)


def _in_block(outer: Term, inner: Term, size: Term) -> Term:
    """The place of an entry, from that of its block and its own within the block."""
    return add(mul(sub(outer, ONE), size), inner)


def _kron_pullback(g: Term, y: Term, a: Term, b: Term) -> tuple[Term, Term]:
    axes = build.fresh_axes((*a.shape, *b.shape), g, a, b)
    i, j, k, r = (ONE if size == ONE else index for index, size in axes)
    own = build.entry(g, _in_block(i, k, b.rows), _in_block(j, r, b.cols))
    return (
        build.tabulate(build.sum_over(mul(own, build.entry(b, k, r)), *axes[2:]), *axes[:2]),
        build.tabulate(build.sum_over(mul(own, build.entry(a, i, j)), *axes[:2]), *axes[2:]),
    )


def _vec_pullback(g: Term, y: Term, x: Term) -> tuple[Term]:
    if not x.is_matrix:
        return (g if x.cols == ONE else transpose(g),)
    (i, rows), (j, cols) = build.fresh_axes(x.shape, g)
    return (build.tabulate(build.entry(g, _in_block(j, i, rows)), (i, rows), (j, cols)),)


def _mode_shape(x: Term, matrix: Term, mode: Term) -> Shape:
    if mode.op != "num" or mode.value not in range(1, len(x.shape) + 1):
        raise ShapeError(f"{build.describe(x.shape)} has no axis {build.spell(mode)}")
    axis = int(mode.value) - 1
    if matrix.is_tensor or matrix.cols != x.shape[axis]:
        raise ShapeError(f"{build.describe(matrix.shape)} cannot multiply axis {axis + 1} of {build.describe(x.shape)}")
    return (*x.shape[:axis], matrix.rows, *x.shape[axis + 1 :])


def _beside(x: Term, other: Term, mode: Term) -> tuple[list[build.Axis], int, build.Axis, Term]:
    """The axes of x, the place of the mode, an axis for the other's rows, and the entry of x."""
    *axes, extra = build.fresh_axes((*x.shape, other.rows), x, other)
    return axes, int(mode.value) - 1, extra, build.entry(x, *(index for index, _ in axes))


def _mode_product(x: Term, matrix: Term, mode: Term) -> Term:
    axes, place, extra, own = _beside(x, matrix, mode)
    body = build.sum_over(mul(build.entry(matrix, extra[0], axes[place][0]), own), axes[place])
    return build.tabulate(body, *axes[:place], extra, *axes[place + 1 :])


def _mode_pullback(g: Term, y: Term, x: Term, matrix: Term, mode: Term) -> tuple[Term, Term, None]:
    axes, place, (row, _), own = _beside(x, g, mode)
    adjoint = build.entry(g, *(row if axis == place else index for axis, (index, _) in enumerate(axes)))
    body = build.sum_over(mul(adjoint, own), *axes[:place], *axes[place + 1 :])
    turned = apply("mode_product", g, transpose(matrix), mode)
    return turned, build.tabulate(body, (row, matrix.rows), axes[place]), None


def _linalg(call: str) -> tuple[str, str]:
    return f"np.linalg.{call}", f"torch.linalg.{call}"


def _special(call: str) -> tuple[str, str]:
    return f"scipy.special.{call}", f"torch.special.{call}"


def _descending(name: str, part: str) -> tuple[str, str]:
    return (
        f"def {name}(a):\n    values, vectors = np.linalg.eig(a)\n    return {part}np.argsort(-values.real)].real",
        f"def {name}(a):\n    values, vectors = torch.linalg.eig(a)\n    return {part}(-values.real).argsort()].real",
    )


_SVD = "svd({0}, full_matrices=False)"
_SIGMOID = "def sigmoid(z):\n    return np.exp(-np.logaddexp(0, -z))"
_SOFTMAX = """def softmax(z):
    e = np.exp(z - z.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)"""
_GAMMA = """def gamma_function(x):
    return x.lgamma().exp() * torch.where(x > 0, 1, (math.pi * x).sin().sign())"""
_LOGM = """def logm(a):
    values, vectors = torch.linalg.eig(a)
    return torch.linalg.solve(vectors, vectors * values.log(), left=False).real"""

_ENTRIES = (
    _elementary("exp", lambda x, y: y, 1, title="exponential", sign="positive"),
    _elementary(
        "log", lambda x, y: _reciprocal(x), None, spellings=("log", "ln"), title="logarithm", exact={Fraction(1): 0}.get
    ),
    _elementary("sin", lambda x, y: apply("cos", x), 0, title="sine"),
    _elementary("cos", lambda x, y: neg(apply("sin", x)), 1, title="cosine"),
    _elementary(
        "tan", lambda x, y: add(ONE, _square(y)), 0, title="tangent",
        formula=lambda x: div(apply("sin", x), apply("cos", x)),
    ),
    _elementary("sinh", lambda x, y: apply("cosh", x), 0, formula=lambda x: mul(HALF, sub(_exp(x), _exp(neg(x))))),
    _elementary(
        "cosh", lambda x, y: apply("sinh", x), 1, sign="positive",
        formula=lambda x: mul(HALF, add(_exp(x), _exp(neg(x)))),
    ),
    _elementary(
        "tanh", lambda x, y: sub(ONE, _square(y)), 0,
        formula=lambda x: sub(mul(TWO, apply("sigmoid", mul(TWO, x))), ONE),
    ),
    _elementary("arcsin", lambda x, y: _reciprocal(sqrt(sub(ONE, _square(x)))), 0),
    _elementary("arccos", lambda x, y: neg(_reciprocal(sqrt(sub(ONE, _square(x))))), None),
    _elementary("arctan", lambda x, y: _reciprocal(add(ONE, _square(x))), 0),
    _function(
        "abs", lambda x, y: apply("sign", x), latex="|{0}|", evaluate=lambda b, x: abs(x),
        title="absolute value", sympy="Abs", kink=_itself, sign="never negative", exact=abs,
    ),
    _function(
        "conjugate", lambda x, y: ONE, "xp.conj({0})", spellings=("conj",), latex=r"\overline{{{0}}}",
        evaluate=lambda b, x: x.conjugate(), sympy="conjugate", exact=lambda x: x,
    ),
    _function("sign", _flat, spellings=("sign", "sgn"), sympy="sign", kink=_itself, exact=lambda x: (x > 0) - (x < 0)),
    _function("floor", _flat, latex=r"\lfloor {0} \rfloor", sympy="floor", exact=floor),
    _function("ceil", _flat, latex=r"\lceil {0} \rceil", sympy="ceiling", exact=ceil),
    _function(
        "sigmoid", lambda x, y: mul(y, sub(ONE, y)), "sigmoid({0})", helpers=(_SIGMOID, ""),
        spellings=("sigmoid", "logistic", "expit"), latex=r"\sigma({0})", sign="positive",
        evaluate=lambda b, x: b.exp(-_softplus(b, -x)), formula=lambda x: _reciprocal(add(ONE, _exp(neg(x)))),
        exact={Fraction(0): HALF.value}.get,
    ),
    _function(
        "softplus", lambda x, y: apply("sigmoid", x), "np.logaddexp(0, {0})", "torch.nn.functional.softplus({0})",
        evaluate=_softplus, formula=lambda x: apply("log", add(ONE, _exp(x))), sign="positive",
    ),
    _function(
        "relu", lambda x, y: indicator(rel(x, ">", ZERO)), "np.maximum({0}, 0)", latex=_word("ReLU"), title="ReLU",
        evaluate=lambda b, x: b.maximum(x, 0), formula=lambda x: apply("max", x, ZERO), kink=_itself,
        sign="never negative", exact=lambda x: max(x, 0),
    ),
    _function(
        "erf", lambda x, y: mul(TWO, power(PI, neg(HALF)), _exp(neg(_square(x)))), "np.vectorize(math.erf)({0})",
        sympy="erf", exact={Fraction(0): 0}.get,
    ),
    _function(
        "normal_cdf", lambda x, y: _bell(x), *_special("ndtr({0})"), spellings=("ndtr",), latex=r"\Phi({0})",
        title="normal distribution function", evaluate=_normal_cdf, sign="positive",
        formula=lambda x: mul(HALF, add(ONE, apply("erf", div(x, sqrt(TWO))))),
    ),
    _function(
        "gelu", lambda x, y: add(apply("normal_cdf", x), mul(x, _bell(x))),
        "{0:4} * scipy.special.ndtr({0})", "torch.nn.functional.gelu({0})", latex=_word("GELU"), title="GELU",
        evaluate=lambda b, x: x * _normal_cdf(b, x), formula=lambda x: mul(x, apply("normal_cdf", x)),
    ),
    _function(
        "gamma", lambda x, y: mul(y, apply("digamma", x)), "scipy.special.gamma({0})", "gamma_function({0})",
        helpers=("", _GAMMA),
        spellings=("Gamma",), latex=r"\Gamma({0})", title="gamma function", sympy="gamma", exact=_factorial,
    ),
    _function(
        "digamma", lambda x, y: apply("trigamma", x), *_special("digamma({0})"), latex=r"\psi({0})", sympy="digamma"
    ),
    _function("trigamma", None, *_special("polygamma(1, {0})"), latex=r"\psi'({0})", sympy="trigamma"),
    # The identity, held still under a derivative.
    _function(
        "sg", _flat, "{0:7}", "{0}.detach()", spellings=("sg", "stopgrad", "stop_gradient", "detach"),
        evaluate=lambda b, x: x, title="stop gradient", formula=_itself,
    ),
    _extreme("max", r"\ge", "<", exact=max),
    _extreme("min", r"\le", ">", exact=min, formula=lambda a, b: neg(apply("max", neg(a), neg(b)))),
    _operator(
        "clip", build.common_shape, _clip_pullback, "np.clip({0}, {1}, {2})", "torch.clamp({0}, {1}, {2})",
        spellings=("clip", "clamp"), latex=_word("clip", "{0}, {1}, {2}"), arity=3, entrywise=True,
        evaluate=lambda b, x, low, high: b.minimum(b.maximum(x, low), high),
        formula=lambda x, low, high: apply("min", apply("max", x, low), high),
        kink=lambda x, low, high: mul(sub(x, low), sub(high, x)), exact=lambda x, low, high: min(max(x, low), high),
    ),
    _operator(
        "transpose", lambda x: transpose(x).shape, lambda g, y, x: (transpose(g),), "{0}.T", "{0}.T",
        spellings=(), latex=r"{0}^\top", evaluate=lambda b, x: x.T,
    ),
    _operator(
        "inverse", _of_square("an inverse"), lambda g, y, x: (neg(matmul(transpose(y), g, transpose(y))),),
        *_linalg("inv({0})"), spellings=("inv",), latex="{0}^{{-1}}", evaluate=lambda b, x: b.inv(x),
    ),
    _operator(
        "trace", _of_square("a trace", _scalar), lambda g, y, x: (mul(g, build.identity(x.rows)),),
        spellings=("tr", "trace"),
    ),
    _operator(
        "det", _of_square("a determinant", _scalar), lambda g, y, x: (mul(g, y, transpose(inverse(x))),),
        *_linalg("det({0})"), latex=r"\det({0})", title="determinant",
    ),
    _operator("rank", _scalar, None, *_linalg("matrix_rank({0})"), evaluate=lambda b, x: b.matrix_rank(x)),
    _operator(
        "diag", _diag_shape, lambda g, y, x: (transpose(apply("diag", g)) if x.rows == ONE else apply("diag", g),),
        title="diagonal",
    ),
    # Taken over all entries, so that order 2 is the Frobenius norm of a matrix.
    _operator(
        "norm", _norm_shape, _norm_pullback, "np.linalg.norm(np.ravel({0}), {1})", "torch.linalg.vector_norm({0}, {1})",
        spellings=(), latex=r"\|{0}\|_{{{1}}}", arity=2, sign="never negative",
    ),
    _operator(
        "spectral", _scalar,
        lambda g, y, x: (matmul(g, build.column(_left(x), ONE), transpose(build.column(_right(x), ONE))),),
        *_linalg("norm({0}, 2)"), spellings=(), latex=r"\|{0}\|_2", title="spectral norm", sign="never negative",
        evaluate=lambda b, x: b.spectral_norm(x),
    ),
    _operator(
        "nuclear", _scalar, lambda g, y, x: (matmul(g, _left(x), transpose(_right(x))),), *_linalg("norm({0}, 'nuc')"),
        spellings=(), latex=r"\|{0}\|_*", title="nuclear norm", sign="never negative",
    ),
    # Along the last axis, so of a matrix row by row.
    _operator(
        "softmax", _same, lambda g, y, x: (mul(y, sub(g, _spread(mul(g, y)))),),
        "softmax({0})", "torch.softmax({0}, dim=-1)", helpers=(_SOFTMAX, ""), sign="positive",
        formula=lambda x: div(_exp(x), _spread(_exp(x))),
    ),
    _operator(
        "logsumexp", _scalar, lambda g, y, x: (mul(g, apply("softmax", x) if x.is_vector else _exp(sub(x, y))),),
        "np.logaddexp.reduce({0}, axis=None)", "torch.logsumexp({0}.flatten(), 0)", spellings=("logsumexp", "lse"),
        formula=lambda x: apply("log", total(_exp(x))),
    ),
    _operator(
        "kron", lambda x, y: (_count(x.rows, y.rows), _count(x.cols, y.cols)), _kron_pullback,
        "np.kron({0}, {1})", "torch.kron({0}.contiguous(), {1}.contiguous())",
        latex=r"{0} \otimes {1}", arity=2, title="Kronecker product",
    ),
    # Column by column.
    _operator("vec", lambda x: (_count(x.rows, x.cols), ONE), _vec_pullback, "{0}.T.reshape(-1)", "{0}.T.reshape(-1)"),
    # (array, matrix, axis counted from 1): the matrix is applied along that axis.
    _operator(
        "mode_product", _mode_shape, _mode_pullback, spellings=(), latex=r"{0} \times_{{{2}}} {1}", arity=3,
        title="mode product", formula=_mode_product,
    ),
    _operator(
        "expm", _of_square("an exponential"), _expm_pullback, "scipy.linalg.expm({0})", "torch.linalg.matrix_exp({0})",
        title="matrix exponential",
    ),
    _operator(
        "logm", _of_square("a logarithm"), _logm_pullback, "scipy.linalg.logm({0})", "logm({0})", helpers=("", _LOGM),
        title="matrix logarithm",
    ),
    _operator(
        "pinv", lambda x: (x.cols, x.rows), _pinv_pullback, *_linalg("pinv({0})"), latex="{0}^{{+}}",
        title="pseudo-inverse",
    ),
    _operator("tril", _same, lambda g, y, x: (apply("tril", g),), title="lower triangle"),
    _operator("triu", _same, lambda g, y, x: (apply("triu", g),), title="upper triangle"),
    # Eigenvalues and singular values come largest first, vectors have length 1, and the decomposition is the thin one.
    _operator(
        "eigenvalues", _of_square("an eigenvalue", lambda x: (x.rows, ONE)), _by_eigenvalues,
        *["eigenvalues({0})"] * 2, helpers=_descending("eigenvalues", "values["), spellings=("eig",),
    ),
    _operator(
        "eigenvectors", _of_square("an eigenvector"), None, *["eigenvectors({0})"] * 2,
        helpers=_descending("eigenvectors", "vectors[:, "), spellings=("eigvecs",),
    ),
    _operator(
        "singular_values", lambda x: (_thin(x), ONE),
        lambda g, y, x: (matmul(_left(x), apply("diag", g), transpose(_right(x))),), *_linalg("svdvals({0})"),
        spellings=("svals",), title="singular values", sign="never negative",
    ),
    _operator(
        "left_vectors", lambda x: (x.rows, _thin(x)), None, *_linalg(_SVD + "[0]"), spellings=("lsv",),
        title="singular vectors",
    ),
    _operator(
        "right_vectors", lambda x: (x.cols, _thin(x)), None, *_linalg(_SVD + "[2].T"), spellings=("rsv",),
        title="singular vectors",
    ),
)  # fmt: skip

OPERATORS = {operator.name: operator for operator in _ENTRIES}
SPELLINGS = {spelling.lower(): operator for operator in _ENTRIES for spelling in operator.spellings}
