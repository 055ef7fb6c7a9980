"""Notation that cannot be right, whatever the role of the formula."""

from dataclasses import dataclass

from derive.checking.edits import near_misses
from derive.checking.mending.misses import Miss, mend
from derive.errors import NotationError, ShapeError
from derive.meaning import conventions
from derive.meaning.choices import Trait
from derive.meaning.interpret import Meaning, Options, interpret
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import split_fraction
from derive.meaning.names import name_of, names_in, parts_of
from derive.meaning.outline.steps import Step
from derive.meaning.ranges import has_free, indices_of
from derive.meaning.readings import readings
from derive.meaning.trees import core, factors, joined
from derive.syntax.tree import Node

SHALLOW = Options(depth=2)  # so that a chain of definitions costs no more at its end than at its start


@dataclass(frozen=True)
class Misfit:
    error: ShapeError
    traits: frozenset[Trait]
    miss: Miss | None


def misplaced_index(side: Node, knowledge: Knowledge) -> NotationError | None:
    r"""A sum whose terms lack its own index and have another that nothing binds: `\sum_j \exp(z_i)`."""
    binders = [node for node in side.walk() if core(node).text in (r"\sum", r"\prod") and node.kind == "script"]
    bound = {index for node in binders for index in indices_of(node)}
    for product in side.walk():
        for place, head in enumerate(product.children if product.kind == "product" else ()):
            if head not in binders or len(indices := indices_of(head)) != 1 or indices[0] not in conventions.INDEX:
                continue
            body = joined("product", product.children[place + 1 :])
            later = (node for node in side.walk() if node.start >= product.end and node.kind == "name")
            if (
                has_free(body, indices[0])
                or any(node.text == indices[0] for node in later)
                or _is_implicit(body, knowledge)
            ):
                continue
            others = [
                text for text in sorted(conventions.ENTRY_INDEX) if text not in bound and not has_free(head, text)
            ]
            if stray := next((name for text in others for name in _subscripts(body) if name.text == text), None):
                message = f"this runs over {indices[0]}, but its terms have {stray.text} and no {indices[0]}"
                return NotationError(message, stray.span)
    return None


def _subscripts(body: Node) -> list[Node]:
    found: list[Node] = []
    for node in body.walk():
        if node.kind == "script" and (parts := parts_of(node)) and not parts.stem.startswith((r"\bar", r"\mu", "d")):
            found += name_of(parts).indices
    return found


def _is_implicit(body: Node, knowledge: Knowledge) -> bool:
    """Whether a defined name may carry the index inside it."""
    return any(knowledge.definition(name) and not name.indices for name in names_in(body))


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
                return Misfit(first.outcome, first.traits, Miss(side, edit, new.latex))
    return Misfit(first.outcome, first.traits, None)


def is_loosely_shaped(node: Node) -> bool:
    """A product of derivatives is written in the order of the chain rule, whatever their shapes."""
    return any(sum(bool(split_fraction(core(factor))) for factor in factors(inner)) > 1 for inner in node.walk())


def has_fraction_derivative(node: Node) -> bool:
    return any(map(split_fraction, node.walk()))
