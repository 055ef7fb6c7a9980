"""What a hint can refer to in the document above it."""

import re
from dataclasses import dataclass, field

from derive.documents.model import Formula
from derive.errors import DeriveError
from derive.meaning.names import lone_name
from derive.meaning.scope import Scope
from derive.meaning.trees import steps
from derive.reporting.derivations import Derivations
from derive.reporting.figures.script import Expression, Relation
from derive.reporting.figures.states import State
from derive.syntax.tree import Node

UPDATING = (r"\leftarrow", ":=", "=")


@dataclass(slots=True)
class Earlier:
    """One for each document. Its reader adds each formula once it has been read."""

    formulas: list[Formula] = field(default_factory=list)
    states: list[State] | None = None  # what the common lines of the last hint came to
    derivations: Derivations = field(default_factory=Derivations)

    def labelled(self, label: str, scope: Scope) -> tuple[Relation, ...]:
        """The updates in the display that has this label."""
        for formula in reversed(self.formulas):
            if label in re.findall(r"\\label\s*\{([^{}]*)\}", formula.latex):
                if found := updates_in(formula.latex, scope):
                    return found
                raise DeriveError(rf"the formula labelled {label} has no update rule, such as w \leftarrow w - g")
        raise DeriveError(rf"no formula above this hint has \label{{{label}}}")

    def latest_update(self, name: Expression, scope: Scope) -> tuple[Relation, ...]:
        """The updates in the last formula that updates this name."""
        for formula in reversed(self.formulas):
            found = updates_in(formula.latex, scope)
            if any(rule.left.node == name.node and _is_update(rule) for rule in found):
                return tuple(filter(_is_update, found))
        raise DeriveError(
            rf"no formula above this hint updates ${name.latex}$; write the rule, as in ${name.latex} \leftarrow …$"
        )


def updates_in(latex: str, scope: Scope) -> tuple[Relation, ...]:
    """The first step of each statement that gives a name a value."""
    chains = (clause.node for clause in scope.parse(latex) if clause.node.kind == "chain")
    firsts = (step for chain in chains for step in steps(chain)[:1])
    return tuple(
        Relation(Expression(left, latex), sign, Expression(right, latex))
        for left, sign, right in firsts
        if sign in UPDATING and lone_name(left) and not _is_hole(right)
    )


def _is_hole(side: Node) -> bool:
    return side.kind == "symbol" and side.text == "?"


def _is_update(rule: Relation) -> bool:
    return rule.sign == r"\leftarrow" or rule.left.node in rule.right.node.walk()
