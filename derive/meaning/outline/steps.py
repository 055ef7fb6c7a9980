"""One step of a document, with all that its verdict may depend on."""

from dataclasses import dataclass, field
from typing import Literal

from derive.documents.model import Formula
from derive.errors import DeriveError, Span
from derive.meaning.knowledge.indexing import Indexing
from derive.meaning.knowledge.records import Premise
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.outline.witnesses import Witness
from derive.syntax.tree import Node

Role = Literal[
    "declaration",  # nothing to check: it is `defined`
    "assumption",  # nor here: it is `assumed`
    "definition",  # only its notation can be at fault; likewise an update, a value, and an expression by itself
    "update",
    "value",
    "expression",
    "relation",  # a claim, if it holds or seems meant to; otherwise an assumption
    "restatement",  # a second equation for a name: a claim, or else a new definition
    "solution",  # a definition that may be the equation before it, solved
    "hole",
    "unreadable",
]


@dataclass(frozen=True, slots=True)
class Side:
    node: Node
    formula: Formula = field(repr=False)  # that the node's offsets point into

    @property
    def latex(self) -> str:
        return self.formula.latex[self.node.start : self.node.end]


@dataclass(frozen=True, slots=True)
class Step:
    role: Role
    left: Side
    relation: str
    right: Side
    knowledge: Knowledge = field(repr=False)
    relation_span: Span = (0, 0)
    earlier: tuple[Side, ...] = ()  # sides before the left one that were said to equal it, nearest first
    chain: int = field(default=0, repr=False)  # the serial of its chain's first statement
    is_later: bool = False  # it goes on from a step that is no mere bound or value
    is_required: bool = False  # the user says that it is a claim
    follows: bool = False  # it is said to follow from the statement before it
    remark: str = ""
    sentence: str = ""  # its words, up to the formula
    otherwise: Role = "assumption"  # what it is, if it turns out to be no claim
    again: Side | None = None  # an earlier formula, of which its right side may be another form
    approach: Node | None = None  # the `n \to \infty` under which its left side tends to its right
    updated: Side | None = None  # the left of the update rule that it goes on from
    unknown: Side | None = None  # of a hole that asks for an equation to be solved
    equation: Premise | None = None  # that a solution may solve; its one detail is its unknown
    witness: Witness | None = None  # it is said to hold only at some value of this
    density_of: Node | None = None  # the variable over which its right side should integrate to one
    error: DeriveError | None = None
    indexing: Indexing = field(default=Indexing(), repr=False)  # to read an edit of it as it was read itself
    is_a_case: bool = False  # its sentence supposes a value, as in "if y = 1"
    has_a_rival: bool = False  # its left side is a derivative, which gets another formula nearby
    has_busy_names: bool = False  # so much is said of them in its document that a condition may have been missed
    after_proof: Knowledge | None = field(default=None, repr=False)  # of what a theorem asserts

    @property
    def latex(self) -> str:
        return f"{self.left.latex} {self.relation} {self.right.latex}" if self.relation else self.right.latex

    @property
    def formula(self) -> Formula:
        return self.right.formula

    @property
    def size(self) -> int:
        """How many names and numbers it has."""
        return sum(node.kind in ("name", "number") for side in (self.left, self.right) for node in side.node.walk())
