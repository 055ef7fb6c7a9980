r"""A formula with its grammar settled and its types still open.

op            data                   args
------------  ---------------------  ---------------------------------------------------------------------------
term          a scalar `Term`        none
name          a `Mention`            none
bound, index  its letter             none. An `index` is a free one, or a size
filler        ones, zeros, identity  its sizes, if they are written. `basis` has the place of its 1
product       the sign before each   factors side by side; `hadamard`, `kron` and `mode` (with its axis) likewise
power, root   whether by entry       base, exponent; `entry_power` always is
function      a `Function`           arguments
call          a `Callee`             arguments, those in its subscript first
derived       a `Derivative`         a call or function, which is differentiated by some of its arguments
diff          a `Derivative`         body, variable
at            none                   body, variable, value; `between` has two values, and may have no variable
pick          none                   array, then an index or `all` for each axis
over          an `Over`              body, low, high, condition: each but the body may be `all`
integral      its letter             body, low, high; `limit` has its letter and side, and a body and a point
optimum       min, argmax, ...       body, variable, constraints
bars, norm    a `Bars`               what is inside; and the order of a norm, or `all`
matrix        row lengths, brackets  cells; a `list` is a column, and a `run` has a body and counts for its letters
moment        a `Moment`             operands, then what is given
law           its name               parameters. `masses`, `pdf`, `average`, `divergence`, `total`: as in a `Term`
density       a `Density`, a Name    indices, then arguments
sketch        a form and a label     as in `core.sketches`. Only a lenient drafter makes one

The rest are as their names say.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from derive.core.term import Op, Term
from derive.errors import Span
from derive.meaning.names import Name, Parts
from derive.meaning.survey import Survey

DraftOp = Literal[
    "term", "name", "bound", "index", "all", "filler", "basis", "add", "neg", "product", "hadamard", "kron", "mode",
    "divide", "power", "entry_power", "root", "transpose", "primed", "factorial", "binomial", "function", "call",
    "derived", "diff", "differential", "at", "between", "pick", "over", "integral", "volume", "limit", "optimum",
    "bars", "norm",
    "inner", "matrix", "list", "run", "cases", "indicator", "rel", "logic", "moment", "entropy", "law", "masses", "pdf",
    "average", "divergence", "density", "total", "sketch",
]  # fmt: skip
ARITHMETIC = ("add", "neg", "product", "divide", "power", "root")


@dataclass(eq=False, slots=True)
class Draft:
    op: DraftOp
    args: tuple["Draft", ...] = ()
    data: Any = None
    span: Span | None = None


ALL = Draft("all")


def constant(term: Term) -> Draft:
    return Draft("term", (), term)


@dataclass(eq=False, slots=True)
class Mention:
    """A name where it stands. `bound` are the letters that are indices there."""

    parts: Parts
    name: Name
    indices: tuple[Draft, ...]
    bound: frozenset[str]
    survey: Survey = field(repr=False)
    is_whole: bool = False  # it is no entry of another name


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    by_entry: bool = False  # it stands in something that works entry by entry
    is_under_trace: bool = False  # or under a determinant
    of_a_matrix: str = ""  # what the same mark stands for on a matrix


@dataclass(frozen=True, slots=True)
class Callee:
    mention: Mention
    brackets: str = ""
    has_formula: bool = False  # for these arguments
    is_a_link: bool = False  # the x of `x(t)` is a variable of a chain rule too


@dataclass(frozen=True, slots=True)
class Derivative:
    style: Literal["fraction", "gradient", "plain", "row", "prime"]
    places: tuple[int | None, ...] = ()  # of `derived`: the argument for each order, or None for all of them
    names_its_body: bool = False  # the body is a lone name, which is thereby some function of the variable


@dataclass(frozen=True, slots=True)
class Over:
    op: Op
    index: str
    is_value: bool = False  # it runs over the members of a set, and not over their places
    is_written: bool = False  # its index is in its body


@dataclass(frozen=True, slots=True)
class Bars:
    kind: str = ""  # of a norm: "frobenius", "nuclear", "spectral", "mixed" or "weighted"
    by_entry: bool = False
    has_entrywise_company: bool = False
    is_written_out: bool = False  # the statement sums the squares of entries, or the text has named that norm
    has_a_dual: bool = False  # the statement has a starred norm


@dataclass(frozen=True, slots=True)
class Moment:
    name: str
    operands: int = 1
    named: frozenset[str] = frozenset()  # the stems that its subscript says are random


@dataclass(frozen=True, slots=True)
class Run:
    """Cells that are given by a general term, one letter for each axis; with none, one value over and over."""

    letters: tuple[str, ...] = ()
    is_across: bool = False
    is_listed: bool = False  # written with commas, so neither plainly a row nor a column
    has_columns: bool = False  # if its cells turn out to be vectors
    is_turned: bool = False  # those are then its rows
    is_stacked: bool = False  # its cells may be vectors, one below the other
