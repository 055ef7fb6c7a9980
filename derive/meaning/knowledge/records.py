"""The kinds of thing that a document can say about its names."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from derive.documents.model import Block
from derive.meaning.names import Name
from derive.syntax.tree import Node

NEARBY_PARAGRAPHS = 2  # a displayed formula is a paragraph of its own
SAMPLE = "size of"  # with a stem, the setting of how many of it were drawn
OF_FUNCTIONS = frozenset({"convex", "concave", "linear", "smooth", "strongly convex", "lipschitz"})  # qualities
OWN = "own"  # the setting of a letter that does not have its usual meaning


class Reach(IntEnum):
    """How far a statement carries; also how far apart two places are."""

    NOWHERE = -1
    SENTENCE = 0
    PARAGRAPH = 1
    NEARBY = 2
    SECTION = 3
    DOCUMENT = 4


@dataclass(frozen=True, slots=True)
class Place:
    section: int = 0
    paragraph: int = 0
    sentence: int = 0
    block: Block | None = None
    serial: int = 0  # counts statements
    within: tuple[int, ...] = ()  # the sections that its own is a part of

    def distance(self, earlier: "Place") -> Reach:
        if self.section != earlier.section:
            return Reach.NEARBY if self.proves(earlier) else Reach.DOCUMENT
        if self.sentence == earlier.sentence:
            return Reach.SENTENCE
        if self.paragraph == earlier.paragraph:
            return Reach.PARAGRAPH
        is_near = self.paragraph - earlier.paragraph <= NEARBY_PARAGRAPHS
        return Reach.NEARBY if is_near else Reach.SECTION

    def proves(self, earlier: "Place") -> bool:
        """Whether this is in the proof of the theorem that the other is in."""
        return bool(self.block and earlier.block and self.block.proves == earlier.block.number)

    def shares_block(self, earlier: "Place") -> bool:
        return earlier.block is not None and (self.block == earlier.block or self.proves(earlier))


@dataclass(frozen=True, slots=True, eq=False)
class Declared:
    name: Name
    dimensions: tuple[Node, ...]  # one for each axis; an empty node is a size that was not given
    latex: str
    place: Place = field(repr=False)
    domain: tuple[Node, ...] | None = None  # of a function, whose `dimensions` are those of its value


@dataclass(frozen=True, slots=True)
class Head:
    """A left side that could be defined: a name, or a function on its parameters, those in its subscript first."""

    name: Name
    parameters: tuple[Node, ...] = ()
    brackets: str = ""  # as `core.term` writes them, where more than commas part the arguments: `(@ \mid @)`
    written: Node | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True, eq=False)
class Defined:
    head: Head
    body: Node
    latex: str
    place: Place = field(repr=False)
    reach: Reach = Reach.DOCUMENT
    is_example: bool = False  # a value in numbers, which is put in only where a claim needs it
    is_goal: bool = False  # it is what a theorem asserts
    labels: tuple[str, ...] = ()
    earlier: "Defined | None" = None  # the formula that it says again in another form, or replaces
    worked: "Defined | None" = None  # the last form that its own chain gave it
    domain: tuple[Node, ...] = ()  # the bounds on its parameters, within which it was given

    @property
    def name(self) -> Name:
        return self.head.name

    @property
    def parameters(self) -> tuple[Node, ...]:
        return self.head.parameters


PremiseKind = Literal[
    "property",  # a sign, a range, symmetry, a law: always in force, within its reach
    "case",  # `i = j`, `y_i = 0`: for what it says, and no more
    "equation",  # any other relation that was stated, an inequality too
    "goal",  # what a theorem asserts: for what cites it, and never for its own proof
]


@dataclass(frozen=True, slots=True, eq=False)
class Premise:
    node: Node  # a relation; or with a `quality`, what has it
    latex: str  # or the words that gave it
    place: Place = field(repr=False)
    kind: PremiseKind = "property"
    reach: Reach = Reach.DOCUMENT
    quality: str = ""  # one of `core.term.PROPERTIES`, "random", "independent" or "identical"
    details: tuple[Node, ...] = ()  # the L of "L-smooth"; what independent names are given
    labels: tuple[str, ...] = ()
    is_universal: bool = False  # it was said to hold for all values of its arguments
    is_derived: bool = False  # it is what some steps came to, and no hypothesis
    is_by_chance: bool = False  # it holds only on some event, so it says nothing of a mean
    fixed: frozenset[str] = frozenset()  # the stems that its "for all" leaves out
    general: frozenset[str] = frozenset()  # and those that it takes in, indices apart
    members: tuple[Node, ...] = ()  # it is about these alone, of their families
    domain: tuple[Node, ...] = ()  # the bounds on its names, within which it was said to hold


@dataclass(frozen=True, slots=True, eq=False)
class Use:
    """How a stem has been used in the present section."""

    place: Place = field(repr=False)
    is_scalar: bool = False  # it divides, counts, or stands in an exponent
    is_matrix: bool = False
    is_called_a_matrix: bool = False
    has_unread_words: bool = False
    arguments: Node | None = None  # what it was last applied to, where it was plainly a function
    summed: frozenset[str] = frozenset()  # the letters that its definition sums over, at any depth
