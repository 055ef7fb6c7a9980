r"""The one typed representation that every stage shares.

Every term is an array with symbolic dimensions and at least two axes: a scalar is 1 × 1 and a vector is n × 1. Indices
count from 1. Make terms with `derive.core.build`, which checks shapes.

op         data             args                      meaning
---------  ---------------  ------------------------  --------------------------------------------------------------
num        a Fraction       none                      an exact number
const      pi, e, i or inf  none                      `i` is the imaginary unit
sym        name             indices                   a name as LaTeX, with `#` for each index: `W^{[#]}`, `x_{#}`
call       name             indices, then arguments   a defined or unknown function of whole arguments. Each `@` in the
                                                      name is the place of the next argument, as in `h_{@}` and
                                                      `\pi_{@}(@ \mid @)`; any left over follow in brackets
entrywise  (name, order)    indices, then argument    a derivative (order 0: itself) of a scalar function, by entry
add        none             terms of one shape
mul        none             factors                   entry by entry; each is a scalar or has the result's shape
pow        none             base, exponent            entry by entry; either may be a scalar
matmul     none             factors, none a scalar
matpow     none             matrix, exponent          inverses are `inverse`
ones       none             none                      `zeros` and `identity` likewise; the shape says it all
entry      none             array, an index an axis   of a vector, the column is 1
row        none             matrix, index             1 × n; `column` likewise, m × 1
blocks     row lengths      cells, row by row         a literal or block matrix
stack      none             body, index, 1, count     bodies (scalars or 1 × n rows), one below the other; of bodies
                                                      with two real axes or more, an array with a new first axis
sum        none             body, index, low, high    `prod`, `maxover`, `minover`, `argmaxover` and `argminover`
                                                      likewise; high may be inf
integral   none             body, name, low, high
limit      "", + or -       body, name, point
order      "", + or -       body, name, point         the k for which the body's size goes as h^k, where h is the
                                                      distance to the point, or 1/name at infinity; inf if it is zero
argmin     none             body, variable, ...       `argmax` likewise. Any further arguments are constraints
diff       none             body, variable            shape: of the variable if the body is a scalar, of the body if
                                                      the variable is, else the Jacobian. The variable is a `sym` or
                                                      an entry, row or column of one. It may be a defined name: then
                                                      its value is moved, and what is defined from it follows
at         none             body, variable, value     the body, and all that it is defined from, at that value
cases      none             value, condition, ...     the first that holds; TRUE stands for "otherwise"
indicator  none             condition                 1 or 0, by entry; a Kronecker delta is one
rel        = \ne < \le      left, right               a condition; either side may be a scalar
and, or    none             conditions                `not` likewise
property   see PROPERTIES   term, ...                 a condition

Probability is written in two ways. With random names (`Context.random`), which share one sample space:

expect     none             body, ...                 the mean, given the further arguments: a condition is an event,
                                                      and any other term is given the value that it now has
mass       none             random terms              the probability that they all have the values they now have
follows    none             random name, law          a fact. The parameters of the law may be random themselves
apart      how many given   groups, then given terms  a fact: the groups (a random name, or `and` of several) are
                                                      mutually independent. A free index stands for every member
alike      none             random names              a fact: they, or the members of a family, have one distribution

And with densities, where a name is a value that a binder runs over:

law        see `laws`       parameters                a named distribution. Its shape is that of its values
masses     none             body, name                the law that gives each value of the name that mass
pdf        none             value, law                its density or mass there
average    none             body, name, law           the mean of the body, with the name drawn from the law
divergence none             law, law                  KL, of the first from the second
density    a `Density`      indices, then arguments   a mass function with no formula. The arguments are those of its
                                                      name's `@`s: parameters, then one for each of `over` and `given`
total      none             body, name                the sum, or integral, over all values of a name with no range

The rest are in `derive.core.operators`.
"""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from typing import Any, Literal, NamedTuple
from zlib import crc32

Shape = tuple["Term", ...]

# An operator of the table is listed only if other code asks for it by name.
Op = Literal[
    "num", "const", "sym", "call", "entrywise", "add", "mul", "pow", "matmul", "matpow", "ones", "zeros", "identity",
    "entry", "row", "column", "blocks", "stack", "sum", "prod", "maxover", "minover", "argmaxover", "argminover",
    "integral", "limit", "order", "argmin", "argmax", "diff", "at", "cases", "indicator", "rel", "and", "or", "not",
    "property", "expect", "mass", "follows", "apart", "alike", "law", "masses", "pdf", "average", "divergence",
    "density", "total",
    "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan", "abs", "sign", "floor",
    "ceil", "sigmoid", "softplus", "relu", "erf", "gamma", "max", "min", "transpose", "inverse", "trace", "det", "rank",
    "diag", "norm", "spectral", "softmax", "logsumexp", "kron", "expm", "logm", "sg", "clip", "vec", "nuclear", "pinv",
    "tril", "triu", "mode_product", "eigenvalues", "eigenvectors", "singular_values", "left_vectors", "right_vectors",
    "normal_cdf",
]  # fmt: skip


class Density(NamedTuple):
    r"""`p(y \mid x)`. Densities of one `family` are the marginals and conditionals of one joint table.

    Each slot has a label, such as `x` or `z_{t-1}`, which says which variable of the table it is.
    """

    name: str  # as for a call: `p_{@}(@ \mid @)`
    family: str
    over: tuple[str, ...]
    given: tuple[str, ...] = ()


PROPERTIES = frozenset(
    {"symmetric", "positive definite", "positive semidefinite", "orthogonal", "diagonal", "binary", "sign", "integer"}
    | {"skew-symmetric", "idempotent", "invertible", "lower triangular", "upper triangular", "one-hot", "complex"}
    | {"orthonormal"}  # of the members of a family of vectors
    # Of a function, given as a call on its parameter. A constant may follow: the L of "L-smooth".
    | {"convex", "concave", "linear", "smooth", "strongly convex", "lipschitz"}
    | {"least"}  # of a call: its argument is where the function is least
)
# args[1] is bound within args[0].
BINDERS = frozenset(
    {"sum", "prod", "maxover", "minover", "argmaxover", "argminover", "stack", "integral", "limit", "order"}
    | {"masses", "average", "total"}
)


@lru_cache(maxsize=4096)
def _label(op: str, data: object) -> int:
    """Python's hash of a string, and of None, differs between runs. So would the order of every set of terms."""
    return crc32(ascii((op, data)).encode())


class Term:
    """An immutable node. Nothing is evaluated or reordered when one is made."""

    __slots__ = ("_below", "_free", "_hash", "_ops", "args", "data", "is_scalar", "op", "printed_size", "shape")

    def __init__(self, op: Op, args: tuple["Term", ...], data: Any, shape: Shape) -> None:
        self.op = op
        self.args = args
        self.data: Any = data
        self.shape = shape
        self.is_scalar: bool = shape is SCALAR or (shape[0] is ONE and shape == SCALAR)
        # A Fraction is slow to hash.
        self._hash = hash(data.as_integer_ratio() if op == "num" else (_label(op, data), args))
        self._free: frozenset[Term] | None = None
        self._ops: frozenset[Op] | None = None
        self._below: tuple[Term, ...] | None = None if args else ()
        self.printed_size: int | None = None  # kept here by `algebra.size`

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Term)
            and self._hash == other._hash
            and self.op == other.op
            and self.data == other.data
            and self.args == other.args
            and (self.shape is other.shape or self.shape == other.shape)
        )

    def __repr__(self) -> str:
        if not self.args:
            return self.op if self.data is None else str(self.data)
        head = self.op if self.data is None else f"{self.op}[{self.data}]"
        return f"{head}({', '.join(map(repr, self.args))})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        # ONE is part of its own shape.
        return "ONE" if self is ONE else (Term, (self.op, self.args, self.data, self.shape))

    @property
    def value(self) -> Fraction:
        """Of a `num`."""
        value: Fraction = self.data
        return value

    @property
    def name(self) -> str:
        """Of a `sym`, `call`, `entrywise`, `density`, `law`, `const` or `property`."""
        name: str = self.data[0] if isinstance(self.data, tuple) else self.data
        return name

    @property
    def relation(self) -> str:
        """Of a `rel`, and otherwise empty."""
        return self.data if self.op == "rel" else ""

    @property
    def indices(self) -> tuple["Term", ...]:
        """Those of a `sym`, `call`, `entrywise` or `density`, which come before its arguments."""
        return self.args[: self.name.count("#")]

    @property
    def arguments(self) -> tuple["Term", ...]:
        """Those of a `call`, `entrywise` or `density`."""
        return self.args[self.name.count("#") :]

    @property
    def rows(self) -> "Term":
        return self.shape[0]

    @property
    def cols(self) -> "Term":
        return self.shape[1]

    @property
    def is_vector(self) -> bool:
        """A column with more than one row."""
        return self.shape[1] is ONE and not self.is_scalar and len(self.shape) == 2

    @property
    def is_matrix(self) -> bool:
        return len(self.shape) == 2 and self.shape[0] is not ONE and self.shape[1] is not ONE

    @property
    def is_tensor(self) -> bool:
        """With three axes or more."""
        return len(self.shape) > 2

    @property
    def free(self) -> frozenset["Term"]:
        """The `sym` terms in it, less the bound indices. Definitions and shapes are not looked into."""
        if self._free is None:
            parts = [arg.free for arg in self.args]
            if self.op in BINDERS:
                parts[:2] = [parts[0] - {self.args[1]}]
            elif self.op == "sym":
                parts.append(frozenset((self,)))
            self._free = parts[0] if len(parts) == 1 else frozenset().union(*parts)
        return self._free

    @property
    def ops(self) -> frozenset[Op]:
        """Those of all its subterms."""
        if self._ops is None:
            self._ops = frozenset([node.op for node in self.walk()])
        return self._ops

    def walk(self) -> Iterator["Term"]:
        """Each distinct subterm once, parents first."""
        if self._below is None:
            found, seen, pending = [], {self}, [self]
            while pending:
                found.append(pending.pop())
                for arg in reversed(found[-1].args):
                    if arg not in seen:
                        seen.add(arg)
                        pending.append(arg)
            self._below = tuple(found[1:])
        return chain((self,), self._below)

    def with_args(self, args: tuple["Term", ...]) -> "Term":
        """The same node over other arguments of the same shapes."""
        return self if args == self.args else Term(self.op, args, self.data, self.shape)


ONE = Term.__new__(Term)  # it is part of its own shape, and `build.num` makes no other
SCALAR: Shape = (ONE, ONE)
Term.__init__(ONE, "num", (), Fraction(1), SCALAR)
ZERO = Term("num", (), Fraction(0), SCALAR)
MINUS_ONE = Term("num", (), Fraction(-1), SCALAR)
TWO = Term("num", (), Fraction(2), SCALAR)
HALF = Term("num", (), Fraction(1, 2), SCALAR)
PI = Term("const", (), "pi", SCALAR)
E = Term("const", (), "e", SCALAR)
IMAGINARY = Term("const", (), "i", SCALAR)
INFINITY = Term("const", (), "inf", SCALAR)
TRUE = Term("and", (), None, SCALAR)

Replacements = Mapping[Term, Term]
