"""The places where notation can be read in two ways, and what each reading may be trusted with."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal


@dataclass(frozen=True, slots=True)
class Choice:
    """The less usual of two readings. Those of least `cost` are tried first.

    A claim that holds only this way passes if the reading is
    - `fair`: authors do mean it. An inequality passes only if the choice is one of `grammar`;
    - a `convention`: the same, in a file that keeps to it;
    - a `fallback`, or `forced`, and the usual reading makes no sense.
    Otherwise it is `unchecked`; but a reading that is `forced` excuses nothing.
    """

    description: str
    standing: Literal["fair", "convention", "fallback", "forced", "possible"]
    cost: int = 2
    advice: str = "add brackets to say which is meant"
    grammar: bool = False  # it is about what the signs reach over, and not about what they stand for
    usual: str = ""  # the usual reading, where both are so common that a result must say which it took
    renames: bool = False  # it changes what the names stand for, so that a slip may show only under it


ONE_LAYOUT, ONE_BASE = "keep to one layout", r"write \ln, or give the base"
ROW_LAYOUT = Choice("the derivative of a scalar in row (numerator) layout", "convention", 1, ONE_LAYOUT)
TRANSPOSED_JACOBIAN = Choice("the Jacobian in denominator layout", "convention", 1, ONE_LAYOUT)
LOG_BASE_2 = Choice("log to base 2", "convention", 2, ONE_BASE)
LOG_BASE_10 = Choice("log to base 10", "convention", 3, ONE_BASE)
CONVENTIONS = (ROW_LAYOUT, TRANSPOSED_JACOBIAN, LOG_BASE_2, LOG_BASE_10)
LOG_BASES = frozenset({LOG_BASE_2, LOG_BASE_10})

_FROBENIUS = "the 2-norm of a matrix as the Frobenius norm"
NAMED_FROBENIUS = Choice(_FROBENIUS, "fair", 1, r"write \|A\|_F for that", renames=True)
FROBENIUS = Choice(_FROBENIUS, "possible", 2, r"write \|A\|_F for that", usual="the spectral norm")
PLAIN_SPECTRAL = Choice("a plain norm of a matrix as the spectral norm", "fair", 2, r"write \|A\|_2 for that")
PLAIN_FROBENIUS = Choice("a plain norm of a matrix as the Frobenius norm", "possible", 2, r"write \|A\|_F for that")
EUCLIDEAN = Choice("a plain norm as the Euclidean one", "possible", 2, r"write \|x\|_2 for that")
INDUCED_NORM = Choice("the induced norm of a matrix", "fair", 1, "say which", usual="the norm of a matrix's entries")
NORM_OF_ENTRIES = Choice("the norm of a matrix's entries", "possible", 2, "say which")
BARS = Choice("single bars on an array read the other way: entry by entry, or as a norm", "fair")
ABSOLUTE_ENTRIES = Choice("bars round a square matrix taken entry by entry", "forced")
DETERMINANT = Choice("bars round an undeclared capital as a determinant", "fair", grammar=True)
OTHER_MATRIX_FUNCTION = Choice(
    "exp, log or a root of a square matrix read the other way: entry by entry, or as a function of the matrix",
    "fallback", 2, r"write \operatorname{expm}, or the entries, to say which is meant",
)  # fmt: skip
ENTRYWISE_POWER = Choice("a power of a matrix taken entry by entry", "possible", 3, r"write ^{\odot 2} for that")
DOT_BY_ENTRY = Choice("a product of two vectors taken entry by entry", "fair")
STAR_AS_DOT = Choice("a star between vectors as their inner product", "fair", usual="a star as an entrywise product")
STAR_BY_ENTRY = Choice("a star between matrices as their entrywise product", "fair")
DOT_OF_ROWS = Choice("a dot between rows as their inner product", "fair", 1)
DOT_OF_MATRICES = Choice("a dot between matrices as their inner product", "forced")
PAIR_AS_PRODUCT = Choice("a pair in round brackets as an inner product", "fair", 1, grammar=True, renames=True)
CAPITAL_VECTORS = Choice("undeclared capitals as vectors", "possible", 2, r"declare them, as in A \in \mathbb{R}^n")
ONE_AS_IDENTITY = Choice("a 1 beside a square matrix as the identity", "possible", 3, "write I for that")

SHORT_SUM = Choice("a sum that reaches over its first term only", "fair", grammar=True)
SHORT_PRODUCT = Choice("a product that ends before an exponential which lacks its index", "fair", grammar=True)
LONG_PRODUCT = Choice("a big operator that reaches over the factors that lack its index", "fair", grammar=True)
SHORT_FUNCTION = Choice("a function that reaches over one factor only", "possible", 3)
LONG_FUNCTION = Choice("a function that reaches over the whole product", "possible", 3)
POWER_INSIDE = Choice("a power after a function's bracket on its argument, or the reverse", "possible")
MEAN_OF_A_POWER = Choice("a power after the bracket of a mean as inside that mean", "fair", 1, "", True, "", True)
POWER_OF_A_MEAN = Choice("a power after the bracket of a mean as outside that mean", "fair", 1, "", True, "", True)
OTHER_REACH = Choice("another reach of a derivative, as in the product rule", "fair", grammar=True)
SHORT_DERIVATIVE = Choice("a derivative that reaches over its bracket only", "possible")
LONG_DERIVATIVE = Choice("a derivative or limit that reaches over the whole sum", "fair", grammar=True)
SLASH = Choice("more or fewer factors under its slash", "possible")
MIXED_NUMBER = Choice("a mixed number", "fair", grammar=True)
ITEM_NUMBER = Choice("its first bracket as the number of an item", "possible", 1, "move that out of the formula")
BRACKETED_POWER = Choice("a bracketed superscript as a power", "fair", grammar=True)
IMPLIED_SUMS = Choice("a sum over each repeated index", "fair", 3, r"write \sum", renames=True)
BINARY = Choice("the digits before a power of 2 as binary", "fair", 1, renames=True)
DEGREES = Choice("angles in degrees", "possible", 2, r"write ^\circ after an angle in degrees")

AS_PRODUCT = Choice("a name before a bracket as a factor", "fallback", 3, r"write \cdot for a product")
AS_CALL = Choice("a name before a bracket as a function", "possible", 2, "declare the function")
AS_FACTOR = Choice("a name before a bracketed sum as a factor", "fair", grammar=True, renames=True)
PARTIAL = Choice("a derivative by one argument of a function, with its others held fixed", "fair", renames=True)
DIRECTLY = Choice("a name with no formula as depending on each variable directly too", "fair", renames=True)
LINK_BY_LINK = Choice("each name with no formula as depending only on the next in its chain", "fair", 1)
ONE_PATH = Choice("the other names of its formula held fixed", "possible", 3, "say what is held fixed")
MARK_AS_SLOPE = Choice("a prime or dot on a defined name as its derivative", "fair", renames=True)
PRIME_AS_TRANSPOSE = Choice("a prime as a transpose", "fair", 1, grammar=True, renames=True)
ENTRY_OF_TRANSPOSE = Choice("an entry with a transpose as one of the transposed matrix", "fair", 1, grammar=True)
STAR_AS_TRANSPOSE = Choice("a star on a matrix as a transpose", "fair", 1, grammar=True, renames=True)
D_AS_FACTOR = Choice("d as a factor, and no differential", "possible", 2, r"declare it, as in d \in \mathbb{R}")
AS_DIFFERENTIAL = Choice("δ or D as a differential", "fair", renames=True)
AS_DATA = Choice("the left side of a model with noise held fixed, as data", "fair", renames=True)
SPECIAL_FUNCTION = Choice("Φ as the normal distribution function, ψ as digamma and B as beta", "fair", 1, renames=True)
NORMALISER = Choice("Z as the constant that makes its density sum to one", "fair", 1, "", True, "", True)
OUTCOMES = Choice("the values that a sum weighs by their probabilities as all the outcomes", "fair", 1, grammar=True)
MOMENTS_BY_LETTER = Choice("μ as the mean, and σ as the deviation", "possible", 1, "define them", renames=True)
INVERSE_WEIGHT = Choice("a norm weighted by the inverse of its matrix", "possible", 1, r"write \|x\|_{A^{-1}} for that")
IMAGINARY = Choice("i or j as the imaginary unit", "fair")

NAMED_SIZE = Choice(
    "the size letter in the formula as the size of its undeclared arrays", "fair", 1, "", True, "", True
)
WRITTEN_SIZE = Choice("an array or a sum as having only the terms that are written", "fair", 2, "", True, "", True)
OTHER_MEMBER = Choice("the second of two subscripts as the member, and the first as its entry", "fair", grammar=True)
COLUMN_OF_A_MATRIX = Choice("one subscript of a matrix as its column", "fair", 1, "write X_{:,j}", True, "", True)
ROWS_OF_A_MATRIX = Choice("a letter with an index as that row of its capital", "fair", 1, renames=True)
COLUMNS_OF_A_MATRIX = Choice("a letter with an index as that column of its capital", "fair", renames=True)
FROM_ZERO = Choice("the entries of an array counted from 0", "fair", 1, grammar=True)
SHORT_SEQUENCE = Choice("a sequence of variables written out, for a few of them", "fair", 1, grammar=True)
BY_ITS_DEVIATION = Choice("the σ of a Gaussian as its deviation", "fair", 1, renames=True)
BY_ITS_LAW = Choice("a density as that of the law that its variable was given", "fair", 1, renames=True)
WITHOUT_HATS = Choice("the formula for an estimate as that of its name with no hat too", "fair")
ABBREVIATED = Choice("a function with its parameters left off, or its arguments as one vector", "fair")
POINT_MASS = Choice("δ as a point mass", "fair")
C_AS_BINOMIAL = Choice("C with two scripts as a binomial coefficient", "fair", 1, grammar=True)
AT_EXAMPLE = Choice("a prediction with the index of an example as its formula at that example", "fair", renames=True)
OLD_ENTRIES = Choice("an indexed name as an entry of an earlier section's array", "fair", 1, grammar=True, renames=True)
BOLD_ENTRIES = Choice("an indexed bold name as an entry", "fair", grammar=True, renames=True)
SAME_LETTER = Choice("a capital and its bold form as one name", "fair", grammar=True, renames=True)
MEMBERS = Choice("an indexed name as a member of a family, not an entry", "fallback", 3, "declare it", renames=True)
CAPITAL_MEMBERS = Choice("a bold capital with an index as a vector", "fallback", 1, "declare it")
RANDOM_VECTORS = Choice("X, Y and Z as random vectors", "fallback", 2, "declare their shapes")
SCALARS = Choice("undeclared capitals as scalars", "fallback", 1, r"declare them, as in A, B \in \mathbb{R}")
NEW_SHAPES = Choice("without the shapes declared in earlier sections", "fallback", 1, "declare them", renames=True)
NEW_NAMES = Choice("without the definitions of earlier sections", "fallback", 1, "add a `reset` hint", renames=True)
BY_ITS_QUALITIES = Choice("a function as any one that has its stated qualities", "fair", 1, grammar=True)
WHOLE_RUN = Choice("an update rule followed back to its start", "fair", 1, grammar=True)
LAPSED_STEP = Choice("the update rule of an earlier section", "fair", 1, "state it again, or cite it")
EARLIER_FORMULA = Choice("the earlier of two formulas for a name", "fair", 1, grammar=True)
LAST_FORM = Choice("a name as the last form that its own chain gave it", "fair", 2, grammar=True)


class Trait(Enum):
    """What a statement was found to rest on."""

    DERIVATIVE = auto()  # or a limit or an integral: something is worked out
    DEFINED_NAME = auto()
    UNKNOWN_FUNCTION = auto()
    NO_FORMULA = auto()  # a name that may depend on the variable, in a way that is not given
    FOREIGN_WORD = auto()  # a named operator that may have laws of its own
    PROBABILITY = auto()  # of an event, or a density with no formula
    MOMENT = auto()
    UNKNOWN_LAW = auto()  # a random name has a distribution that could not be read
    CONVENTION = auto()  # a usual meaning that the document did not state
    OLD_DEFINITION = auto()
    OLD_FUNCTION = auto()  # an `f` or `g` of an earlier section, which may now stand for any function
    OLD_DECLARATION = auto()
    GUESSED_ARRAY = auto()
    DECLARED_ARRAY = auto()
    UNREAD_PREMISE = auto()
    PRIMED_VARIABLE = auto()


@dataclass
class Reading:
    """One reading as it is made. It notes each choice that it meets, since only those can matter."""

    choices: frozenset[Choice] = frozenset()
    is_asked: bool = False  # a result will be derived from it, so no guess can be tested against another side
    offered: dict[Choice, None] = field(default_factory=dict)
    traits: set[Trait] = field(default_factory=set)
    remarks: dict[str, None] = field(default_factory=dict)  # the meanings that were taken, of those in common use

    def choose(self, choice: Choice) -> bool:
        """Whether this is the less usual reading."""
        self.offered[choice] = None
        if choice.usual and choice not in self.choices:
            self.remarks[choice.usual] = None
        return choice in self.choices
