"""A formula for the inverse of a known function is judged by putting it into that function."""

from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.knowledge.heads import undoes_a_known_function
from derive.meaning.names import as_inverse, lone_name, parts_of
from derive.meaning.outline.steps import Step
from derive.meaning.trees import bracketed, factors, joined, scripted, unscripted
from derive.syntax.tree import Node


def redone(step: Step) -> tuple[Node, Node] | None:
    """`f^{-1}(y) = g(y)` as `y = f(g(y))`."""
    if step.relation == "=" and step.follows and (solved := _solved_by_an_inverse(step)):
        return solved
    if step.relation != "=" or not undoes_a_known_function(step.knowledge, step.left.node):
        return None
    inverse, argument = factors(step.left.node)
    right = joined("product", [scripted(*unscripted(inverse)[:2]), bracketed(step.right.node, "()")])
    return argument.children[0], replace(right, start=step.right.node.start)


def _solved_by_an_inverse(step: Step) -> tuple[Node, Node] | None:
    """`x = f^{-1}(y)` as `f(x) = y`."""
    inverse, *rest = factors(step.right.node)
    parts = parts_of(inverse)
    if parts is None or as_inverse(parts) is parts or parts.stem not in conventions.ACTIVATION or len(rest) != 1:
        return None
    if rest[0].kind != "group" or not lone_name(step.left.node):
        return None
    left = joined("product", [scripted(*unscripted(inverse)[:2]), bracketed(step.left.node, "()")])
    return replace(left, start=step.left.node.start), rest[0].children[0]
