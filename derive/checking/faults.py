"""Notation that cannot be right, whatever the role of the formula."""

from dataclasses import dataclass

from derive.checking.mending.edits import near_misses
from derive.checking.mending.misses import Miss, mend
from derive.errors import ShapeError
from derive.meaning.interpret import Attempt, Meaning, Options, interpret
from derive.meaning.leibniz import split_fraction
from derive.meaning.names import names_in
from derive.meaning.outline.steps import Step
from derive.meaning.readings import readings
from derive.meaning.trees import core, factors
from derive.syntax.tree import Node

SHALLOW = Options(depth=2)  # so that a chain of definitions costs no more at its end than at its start


@dataclass(frozen=True)
class Misfit:
    error: ShapeError
    attempt: Attempt
    miss: Miss | None


def misfit(step: Step) -> Misfit | None:
    """Shapes on the right side that fit under no reading."""
    side, knowledge = step.right, step.knowledge
    names = names_in(side.node)
    known = sum(bool(knowledge.definition(name) or knowledge.declaration(name)) for name in names)
    if known + sum(node.kind == "matrix" for node in side.node.walk()) < min(2, len(names) or 1) or is_loosely_shaped(
        side.node
    ):
        return None
    attempts = readings(knowledge, [side.node], SHALLOW)
    first = next(attempts)
    if not isinstance(first.outcome, ShapeError):
        return None
    if any(isinstance(one.outcome, Meaning) and all(c.standing != "fallback" for c in one.choices) for one in attempts):
        return None
    for edit in near_misses(side.node, side.formula.latex, side.node):
        if edit.kind in ("transpose", "order") and (new := mend(side, edit, step)):
            if isinstance(interpret(knowledge, [new.node], SHALLOW).outcome, Meaning):
                return Misfit(first.outcome, first, Miss(side, edit, new.latex))
    return Misfit(first.outcome, first, None)


def is_loosely_shaped(node: Node) -> bool:
    """Derivatives are multiplied in the order of the chain rule, or set in a row, whatever their shapes."""
    is_a_row = node.kind == "matrix" and len(node.children) == 1 and has_fraction_derivative(node)
    return is_a_row or any(
        sum(bool(split_fraction(core(factor))) for factor in factors(inner)) > 1 for inner in node.walk()
    )


def has_fraction_derivative(node: Node) -> bool:
    return any(map(split_fraction, node.walk()))
