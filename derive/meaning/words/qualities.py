"""What words can say of a name, in no language: one row for each quality that the tables in `languages/` name."""

from dataclasses import dataclass

SORTS = frozenset("matrix vector number function random event weights data labels variable".split())


@dataclass(frozen=True, slots=True)
class Quality:
    r"""`shown` is what a pass lists. In it and in `says`, `a` and `b` are the formulas in the phrase.

    `says` is LaTeX about the subject `X`, in which `:=` defines it. Of laws, the first is taken whose letters are all
    given by the phrases beside it: see `PARAMETERS`.
    """

    shown: str = ""
    fits: frozenset[str] = SORTS  # the nouns that it can describe: no "positive example" is above zero
    sort: str = ""  # of a noun
    says: tuple[str, ...] = ()
    has: str = ""  # a `Premise.quality`
    implies: tuple[str, ...] = ()
    is_shape: bool = False  # it says no more than what kind of array its subject is
    rivals: str = ""  # those that share this exclude one another
    is_equation: bool = False  # it is put in only where a step needs it
    usual: str = ""  # the names that stand for this with no word said

    @property
    def is_definition(self) -> bool:
        return any(":=" in template for template in self.says)


def _sorts(text: str) -> frozenset[str]:
    return frozenset(text.split())


MATRICES, FUNCTIONS = _sorts("matrix weights"), _sorts("function")
VECTORS = _sorts("vector weights data variable")
CHANGING = _sorts("function number")
SIGNED = _sorts("number weights vector function random variable")
DRAWN = _sorts("random vector weights data labels number")
LABELS = _sorts("labels vector matrix random variable weights data")


def _noun(sort: str, shown: str = "", *says: str, implies: str = "", has: str = "") -> Quality:
    implied = tuple(filter(None, implies.split(", ")))
    return Quality(shown, SORTS, sort, says, has, implied, is_shape=not (says or has or implies))


def _square(name: str, rivals: str = "") -> Quality:
    return Quality(f"is {name}", MATRICES, has=name, implies=("square",), rivals=rivals)


def _array(shown: str, says: str, fits: frozenset[str] = MATRICES) -> Quality:
    return Quality(shown, fits, says=(says,), has="array")


def _range(shown: str, *says: str, rivals: str = "") -> Quality:
    return Quality(shown, SIGNED, says=says, rivals=rivals)


def _function(shown: str, has: str, rivals: str = "") -> Quality:
    return Quality(shown, FUNCTIONS, has=has, rivals=rivals)


def _known(shown: str, formula: str, usual: str = "") -> Quality:
    return Quality(f"is {shown}", sort="variable", says=(formula,), usual=usual)


def _equation(shown: str, formula: str, implies: tuple[str, ...] = ()) -> Quality:
    return Quality(shown, sort="variable", says=(formula,), implies=implies, is_equation=True)


def _bound(shown: str, says: str, fits: frozenset[str] = MATRICES) -> Quality:
    return Quality(shown, fits, says=(says,), is_equation=True)


def _moment(shown: str, *says: str, rivals: str = "", sort: str = "") -> Quality:
    return Quality(shown, DRAWN, sort, says, "moment", rivals=rivals)


def _law(name: str, *laws: str) -> Quality:
    says = tuple(rf"X \sim {law}" for law in laws)
    return Quality(f"is {name}", DRAWN | {"variable"}, says=says, has="law", rivals="law")


QUALITIES = {
    # Nouns, and shapes.
    **{name: _noun(name) for name in ("matrix", "number", "function", "event", "weights", "labels", "variable")},
    **{name: _noun("data") for name in ("inputs", "samples")},
    **{name: _noun("vector") for name in ("columns", "rows")},
    "noise": _noun("random"),
    "entries": _noun("number"),
    "vector": _noun("vector", "is a vector"),
    "row vector": _noun("vector", "is a row vector"),
    "scalar": _noun("number", "is a scalar"),
    "square matrix": _noun("matrix", implies="square"),
    "square": Quality("is square", _sorts("matrix"), is_shape=True),
    "size": Quality(is_shape=True),
    "unread": Quality(),  # there is more to it than samples have
    "order": Quality(implies=("square",), is_shape=True),
    # Signs and ranges.
    "positive": _range("is positive", "X > 0", rivals="sign"),
    "negative": _range("is negative", "X < 0", rivals="sign"),
    "non-negative": _range("is non-negative", r"X \ge 0", rivals="sign"),
    "non-positive": _range("is non-positive", r"X \le 0", rivals="sign"),
    "non-zero": _range("is not zero", r"X \ne 0"),
    "non-zero array": _range("is not zero", r"\|X\| > 0"),
    "fraction": _range("is between 0 and 1", r"X \ge 0", r"X \le 1"),
    "proper fraction": _range("is strictly between 0 and 1", "X > 0", "X < 1"),
    "greater than": _range("is greater than {a}", "X > a", rivals="bound"),
    "less than": _range("is less than {a}", "X < a", rivals="bound"),
    "at least": _range("is at least {a}", r"X \ge a", rivals="bound"),
    "at most": _range("is at most {a}", r"X \le a", rivals="bound"),
    "upper bound on": _equation("is an upper bound on {a}", r"a \le X"),
    "probability": _noun("number", "is a probability", r"X \ge 0", r"X \le 1"),
    "whole": Quality("is an integer", SIGNED, has="integer"),
    "even": Quality("is even", _sorts("number"), says=("(-1)^{X} > 0",), implies=("whole",), rivals="parity"),
    "odd": Quality("is odd", _sorts("number"), says=("(-1)^{X} < 0",), implies=("whole",), rivals="parity"),
    "complex": Quality("is complex", SIGNED, has="complex"),
    "integer": _noun("number", implies="whole"),
    "natural number": _noun("number", implies="whole, non-negative"),
    "binary": Quality("is 0 or 1", LABELS, has="binary", rivals="two values"),
    "sign": Quality("is 1 or -1", LABELS, has="sign", rivals="two values"),
    "member": Quality("takes values in {a}", has="member"),
    "two-valued": Quality(fits=LABELS),
    # Matrices.
    "symmetric": _square("symmetric", "symmetry"),
    "skew-symmetric": _square("skew-symmetric", "symmetry"),
    "positive definite": _square("positive definite", "definiteness"),
    "positive semidefinite": _square("positive semidefinite", "definiteness"),
    "negative definite": _square("negative definite", "definiteness"),
    "negative semidefinite": _square("negative semidefinite", "definiteness"),
    "lower triangular": _square("lower triangular", "triangle"),
    "upper triangular": _square("upper triangular", "triangle"),
    "diagonal": _square("diagonal"),
    "invertible": _square("invertible"),
    "idempotent": _square("idempotent"),
    "orthogonal matrix": Quality("is orthogonal", MATRICES, has="orthogonal", implies=("square",)),
    "orthogonal": Quality(fits=MATRICES | VECTORS),
    "orthonormal": Quality(fits=MATRICES | VECTORS),
    "orthonormal columns": _array("has orthonormal columns", r"X^\top X = I"),
    "orthonormal rows": _array("has orthonormal rows", r"X X^\top = I"),
    # A sample has full rank, all but surely. This matters where singular ones are sought.
    "full column rank": _array("has full column rank", r"\det(X^\top X) \ne 0"),
    "full row rank": _array("has full row rank", r"\det(X X^\top) \ne 0"),
    "full rank": Quality(fits=MATRICES),
    "commuting": Quality("commutes with {a}", MATRICES, says=("X a = a X",), is_equation=True),
    "rotation matrix": _noun("matrix", "is a rotation", r"\det(X) > 0", implies="orthogonal matrix"),
    "permutation matrix": _noun("matrix", implies="orthogonal matrix, unread"),
    **dict.fromkeys(("projection", "orthogonal projection"), Quality(sort="matrix")),
    "covariance matrix": _noun("matrix", "is a covariance matrix", implies="square", has="positive semidefinite"),
    "hessian": _noun("matrix", "is a Hessian", implies="square", has="symmetric"),
    "stochastic rows": _array("has rows that sum to 1", r"X \mathbf{1} = \mathbf{1}"),
    "columns of one": _array("has columns that sum to 1", r"X^\top \mathbf{1} = \mathbf{1}"),
    "stochastic columns": _noun("matrix", implies="non-negative, columns of one, square"),
    "stochastic matrix": _noun("matrix", implies="non-negative, stochastic rows, square"),
    "doubly stochastic": _noun("matrix", implies="non-negative, stochastic rows, columns of one, square"),
    "centred columns": _array("has centred columns", r"X^\top \mathbf{1} = \mathbf{0}"),
    "centred rows": _array("has centred rows", r"X \mathbf{1} = \mathbf{0}"),
    **dict.fromkeys(("singular values", "spectrum"), Quality(is_shape=True)),  # of the factors in a formula
    # Vectors.
    "unit length": Quality("has unit length", VECTORS, says=(r"\|X\|_2 = 1",), has="array", implies=("vector",)),
    "norm at most": _bound("has norm at most {a}", r"\|X\| \le a", VECTORS),
    "spectral norm at most": _bound("has spectral norm at most {a}", r"\|X\|_{op} \le a"),
    "eigenvalues at most": _bound("has no eigenvalue above {a}", r"\lambda_{\max}(X) \le a"),
    "eigenvalues at least": _bound("has no eigenvalue below {a}", r"\lambda_{\min}(X) \ge a"),
    "normalised in": Quality(fits=VECTORS),
    "unit vector": _noun("vector", implies="unit length"),
    "one-hot": Quality("is one-hot", LABELS - MATRICES, has="one-hot"),
    "sum of one": Quality("sums to 1", says=(r"\sum_i X = 1",), rivals="sum"),
    "sum of zero": Quality("sums to 0", says=(r"\sum_i X = 0",), rivals="sum"),
    "distribution": Quality("is a distribution", sort="vector", says=(r"X \ge 0", r"\sum_i X = 1")),
    "distribution vector": Quality("is a distribution", says=(r"X \ge 0", r"\mathbf{1}^\top X = 1"), has="array"),
    "centred": Quality("is centred", DRAWN | MATRICES, says=(r"\sum_i X = 0",), rivals="sum"),
    "perpendicular": Quality(fits=VECTORS),
    "orthogonal to": _array("is orthogonal to {a}", r"X^\top a = 0", VECTORS),
    "orthonormal family": Quality("are orthonormal", VECTORS, has="orthonormal"),
    "eigenvector of": _equation("is an eigenvector of {a} with eigenvalue {l}", "a X = l X", ("vector",)),
    "eigenvalue": Quality(),
    # Chance.
    "chance": Quality("is random", DRAWN | MATRICES, has="random"),
    "random": _noun("random", "is random", has="random"),
    "random vector": _noun("random", implies="chance, vector"),
    "mean": _moment("has mean {a}", r"\mathbb{E}[X] = a", rivals="mean"),
    "variance": _moment("has variance {a}", r"\operatorname{Var}(X) = a", rivals="spread"),
    "variance at most": _moment("has variance at most {a}", r"\operatorname{Var}(X) \le a", rivals="spread"),
    "deviation": _moment("has standard deviation {a}", r"\operatorname{Var}(X) = a^2", r"a \ge 0", rivals="spread"),
    "covariance": _moment("has covariance {a}", r"\operatorname{Cov}(X) = a", rivals="spread"),
    "identity covariance": _moment("has identity covariance", r"\operatorname{Cov}(X) = I", rivals="spread"),
    "conditional mean": _moment("has mean {a} given {b}", r"\mathbb{E}[X \mid b] = a"),
    "unbiased": _moment("is an unbiased estimate of {a}", r"\mathbb{E}[X] = a", rivals="mean", sort="random"),
    "uncorrelated with": _moment("is uncorrelated with {a}", r"\operatorname{Cov}(X, a) = 0"),
    "uncorrelated": Quality(fits=DRAWN),
    "disjoint from": _moment("is disjoint from {a}", r"\mathbb{P}(X \cap a) = 0", rivals="dependence"),
    "disjoint": Quality(fits=_sorts("event")),
    "independent": Quality("are independent", DRAWN - {"number"} | {"event"}, has="independent", rivals="dependence"),
    "identical": Quality("are identically distributed", DRAWN, has="identical"),
    "iid": Quality(fits=DRAWN | {"variable"}, implies=("independent", "identical")),
    "independent of": Quality("is independent of {a}", has="independent"),
    "copy of": Quality("has the distribution of {a}", has="identical"),
    "independent copy of": Quality(sort="random", implies=("independent of", "copy of")),
    "independent of all": Quality(implies=("independent", "independent of")),
    **dict.fromkeys(("pairwise independent", "given", "parameter", "parameters"), Quality()),
    **dict.fromkeys(("conditionally independent", "conditionally independent of"), Quality()),
    **{name: _noun("number") for name in ("mean of", "variance of", "deviation of")},
    "covariance of": _noun("matrix", implies="covariance matrix"),
    "gaussian": _law("Gaussian", r"\mathcal{N}(m, v)", r"\mathcal{N}(m, s^2)"),
    "standard normal": _law("standard normal", r"\mathcal{N}(0, 1)"),
    "rademacher": _law("Rademacher", r"\operatorname{Rademacher}(1 / 2)"),
    "drawn from": _law("drawn from {a}", "a"),
    "bernoulli": _law("Bernoulli", r"\operatorname{Bernoulli}(r)", r"\operatorname{Bernoulli}(m)"),
    "binomial": _law("binomial", r"\operatorname{Binomial}(r, q)"),
    "beta": _law("Beta", r"\operatorname{Beta}(r, q)"),
    "gamma": _law("Gamma", r"\operatorname{Gamma}(r, q)"),
    "poisson": _law("Poisson", r"\operatorname{Poisson}(r)", r"\operatorname{Poisson}(m)"),
    "exponential": _law("exponential", r"\operatorname{Exponential}(r)", r"\operatorname{Exponential}(1 / m)"),
    "uniform": _law("uniform", r"\operatorname{Uniform}(a, b)"),
    "uniform whole": _law("uniform", r"\operatorname{Uniform}\{a, \dots, b\}"),
    "constant": Quality("is a constant", sort="number", has="constant"),
    "deterministic": Quality("is not random", has="constant"),
    "constant in": Quality("does not depend on {a}", has="constant"),
    "held fixed": Quality("is held fixed", has="constant"),
    # Functions.
    "convex": _function("is convex", "convex", "curvature"),
    "concave": _function("is concave", "concave", "curvature"),
    "strictly convex": _function("is strictly convex", "strongly convex", "curvature"),
    "strongly convex": _function("is {a}-strongly convex", "strongly convex", "curvature"),
    "smooth": _function("is {a}-smooth", "smooth", "smoothness"),
    "lipschitz": _function("is {a}-Lipschitz", "lipschitz", "steepness"),
    "linear": _function("is linear", "linear", "curvature"),
    "increasing": Quality("never decreases", CHANGING, says=(r"(X(x) - X(y)) (x - y) \ge 0",), rivals="direction"),
    "decreasing": Quality("never increases", CHANGING, says=(r"(X(x) - X(y)) (x - y) \le 0",), rivals="direction"),
    "increasing sequence": _equation("never decreases", r"a \ge X"),
    "decreasing sequence": _equation("never increases", r"a \le X"),
    "minimiser": Quality("minimises {a}", sort="variable", says=("a(X)",), has="least", implies=("stationary",)),
    "stationary": _equation("is a stationary point of {a}", r"\nabla a(X) = 0"),
    "least at": Quality(fits=FUNCTIONS),
    "named minimiser": Quality(fits=frozenset()),
    # Names for known things.
    "identity": _known("the identity", "X := I", r"I \mathbf{I}"),
    "ones": _known("the vector of ones", r"X := \mathbf{1}"),
    "zeros": _known("the zero vector", r"X := \mathbf{0}"),
    "basis vector": _known("basis vector {a}", r"X := \mathbf{e}_a", r"e \mathbf{e}"),
    "row": _known("row {a} of {b}", r"X := b_{a,:}^\top"),
    "column": _known("column {a} of {b}", "X := b_{:,a}"),
    "transpose of": _known("the transpose of {a}", r"X := a^\top"),
    "inverse of": _known("the inverse of {a}", "X := a^{-1}"),
    "sample mean": _noun("variable"),
    "sample mean of": _known("the mean of {a}", r"X := \frac{1}{b} \sum_{i=1}^b a"),
    "gradient at": _known("the gradient of {a} at {b}", r"X := \nabla a(b)"),
    "hessian at": _equation("is the Hessian of {a} at {b}", r"X = \nabla^2 a(b)", ("hessian",)),
    "gradient by": _known("the derivative of {a} by {b}", r"X := \frac{\partial a}{\partial b}"),
    "gradient of": _equation("is the gradient of {a}", r"X = \nabla a"),
    "hessian of": _equation("is the Hessian of {a}", r"X = \nabla^2 a", ("hessian",)),
    "largest eigenvalue": _equation("is the largest eigenvalue of {a}", r"X = \lambda_{\max}(a)"),
    "smallest eigenvalue": _equation("is the smallest eigenvalue of {a}", r"X = \lambda_{\min}(a)"),
    "eigenvalues of": _known("the eigenvalues of {a}", r"X := (\operatorname{eig}(a))_i"),
    "singular values of": _known("the singular values of {a}", r"X := (\operatorname{svals}(a))_i"),
    **dict.fromkeys(("with largest eigenvalue", "with smallest eigenvalue"), Quality(fits=MATRICES)),
    **dict.fromkeys(("with eigenvalues", "with singular values"), Quality(fits=MATRICES)),
    "normaliser": _equation("is the normalising constant", r"X = \sum_b a"),
    "sigmoid": _known("the sigmoid", r"X(z) := \operatorname{sigmoid}(z)", r"\sigma"),
    "softplus": _known("the softplus", r"X(z) := \operatorname{softplus}(z)"),
    "relu": _known("the ReLU", r"X(z) := \operatorname{ReLU}(z)"),
    "tanh": _known("tanh", r"X(z) := \tanh(z)"),
    "softmax": _known("the softmax", r"X(\mathbf{z}) := \operatorname{softmax}(\mathbf{z})"),
    "normal cdf": _known("the standard normal distribution function", r"X(z) := \operatorname{ndtr}(z)"),
    "normal pdf": _known("the standard normal density", r"X(z) := \exp(-z^2 / 2) / \sqrt{2 \pi}"),
}  # fmt: skip

# The letters that a phrase lends to the others of its statement.
PARAMETERS = {
    "mean": "m", "variance": "v", "covariance": "v", "deviation": "s", "parameter": "r", "parameters": "rq",
    "eigenvalue": "l",
}  # fmt: skip
# "μ is the mean of X" says that X has mean μ.
CONVERSES = {
    "mean of": "mean", "variance of": "variance", "deviation of": "deviation", "covariance of": "covariance",
    "least at": "minimiser", "with eigenvalues": "eigenvalues of", "with singular values": "singular values of",
    "with largest eigenvalue": "largest eigenvalue", "with smallest eigenvalue": "smallest eigenvalue",
}  # fmt: skip
# These name their own subject, as "with covariance Σ" does.
NAMING = {"covariance": "covariance matrix", "named minimiser": "minimiser"}
# "The columns of Q are orthonormal" says that Q has orthonormal columns.
_BY_ENTRY = "positive negative non-negative non-positive fraction probability binary two-valued sign integer".split()
OF_PARTS = {
    "entries": {name: name for name in (*_BY_ENTRY, "sum of one", "sum of zero")},
    "columns": {"orthonormal": "orthonormal columns", "centred": "centred columns", "sum of one": "columns of one"},
    "rows": {"orthonormal": "orthonormal rows", "sum of one": "stochastic rows", "distribution": "stochastic matrix"},
    "gradient of": {"lipschitz": "smooth"},
    "hessian of": {"positive semidefinite": "convex", "positive definite": "strictly convex"},
}
# Where one follows from the other, two qualities are no rivals.
AGREEING = [
    {"positive", "non-negative"}, {"negative", "non-positive"}, {"positive definite", "positive semidefinite"},
    {"convex", "strictly convex", "strongly convex"}, {"convex", "linear"}, {"centred", "sum of zero"},
    {"gaussian", "standard normal"}, {"greater than", "at least"}, {"less than", "at most"}, {"mean", "unbiased"},
]  # fmt: skip
# What falls when a quality is denied, besides itself.
DENIED_WITH = {
    "symmetric": ("positive definite", "positive semidefinite", "diagonal"),
    "orthogonal": ("orthogonal matrix", "orthogonal to", "orthonormal columns", "orthonormal family"),
    "orthonormal": ("orthogonal matrix", "orthonormal columns", "orthonormal family"),
    "invertible": ("positive definite", "orthogonal matrix"),
    "convex": ("strictly convex", "strongly convex", "linear"),
    "independent": ("independent of", "uncorrelated with"),
    "uncorrelated": ("uncorrelated with", "independent", "independent of"),
    "iid": ("independent", "identical"),
    "square": tuple(name for name, quality in QUALITIES.items() if "square" in quality.implies),
}
# The letters that "the weights" may be, where no sentence has said.
USUAL_LETTERS = {
    "weights": r"w W \alpha \theta",
    "inputs": "x X",
    "samples": "x X z Z",
    "labels": "y Y",
    "noise": r"\epsilon \varepsilon \xi",
}


def are_rivals(first: str, second: str) -> bool:
    """A quality is its own rival, since it may come with another constant."""
    rivals = QUALITIES[first].rivals
    is_agreed = first != second and any({first, second} <= group for group in AGREEING)
    return bool(rivals) and rivals == QUALITIES[second].rivals and not is_agreed
