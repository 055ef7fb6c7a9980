"""Equations that a text solves, though it never wrote them down as equations."""

from collections.abc import Sequence
from dataclasses import replace

from derive.meaning import conventions, vocabulary
from derive.meaning.knowledge.heads import head_of, is_bare
from derive.meaning.knowledge.records import Head, Premise
from derive.meaning.names import Name, letter, lone_name, names_in
from derive.meaning.outline.steps import Side, Step
from derive.meaning.trees import ZERO, bracketed, core, factors, joined, relation, scripted
from derive.syntax.tree import Node

NO_UNKNOWNS = frozenset(map(Name, ("T", "e", *conventions.IDENTITY, *conventions.ZEROS, *conventions.ONES)))


def unknowns_in(node: Node) -> set[Name]:
    return {name for name in names_in(node) - NO_UNKNOWNS if not vocabulary.is_function(letter(name.stem))}


def fixed_point(rule: Sequence[Side], step: Step) -> Premise | None:
    """`v = r + Pv` looks like an update until it is solved."""
    name, value = rule[0], rule[-1]
    if name.node != step.left.node or not unknowns_in(step.right.node) <= names_in(value.node):
        return None
    node, latex = relation(name.node, "=", value.node), f"{name.latex} = {value.latex}"
    return Premise(node, latex, step.knowledge.place, "equation", details=(name.node,))


def objective_in(node: Node) -> Node | None:
    r"""What follows `\min_w`, or the formula of a loss."""
    sides = node.children[::2] if node.kind == "chain" else (node,)
    first, *rest = factors(sides[-1])
    if rest and core(first).kind == "word" and core(first).text.removeprefix("arg") in ("min", "max"):
        return joined("product", rest)
    head = head_of(sides[0]) if len(sides) > 1 and node.children[1].text in ("=", ":=") else None
    is_a_cost = head is not None and letter(head.name.stem) in conventions.LOSS | {"f", "F"}
    return sides[-1] if is_a_cost and not is_bare(sides[-1]) else None


def stationary_point(objective: Side, head: Head, step: Step) -> Premise | None:
    """Words such as "setting the gradient to zero" may follow the objective itself."""
    own = names_in(objective.node)
    names = (node for node in objective.node.walk() if node.kind == "name" and lone_name(node) in own)
    variable = next((node for node in names if letter(node.text) == letter(head.name.stem)), None)
    if variable is None or not unknowns_in(step.right.node) <= own:
        return None
    slope = _slope(objective.node, variable)
    latex = rf"\nabla_{{{variable.text}}} \left( {objective.latex} \right) = 0"
    return Premise(relation(slope, "=", ZERO), latex, step.knowledge.place, "equation", details=(variable,))


def _slope(node: Node, variable: Node) -> Node:
    slope = joined("product", [scripted(Node("symbol", r"\nabla"), variable), bracketed(node, "()")])
    return replace(slope, start=node.start, end=node.end)


def gradient_of(side: Side) -> Side | None:
    """By its one parameter."""
    names = {node for node in side.node.walk() if letter(node.text) in conventions.PARAMETER | conventions.WEIGHTS}
    return replace(side, node=_slope(side.node, names.pop())) if len(names) == 1 else None
