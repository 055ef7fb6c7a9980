r"""Constraints that are written after their objective, as in `\min_w f(w) \text{ s.t. } w \ge 0`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from derive.meaning.trees import items, joined, relation, swap, unscripted
from derive.syntax.tree import EMPTY, Clause, Node

_SUBJECT_TO = re.compile(r"s\. ?t\b|subject to|such that")


def with_constraints(clauses: Sequence[Clause]) -> list[Clause]:
    """Each optimum with its constraints in its subscript."""
    found: list[Clause] = []
    place = 0
    while place < len(clauses):
        clause, later = clauses[place], clauses[place + 1 :]
        heads = [node for node in clause.node.walk() if _is_optimum(node)]
        own = list(takewhile(lambda one: one.link == "if" and one.node.kind == "chain", later))
        if len(heads) == 1 and own and _SUBJECT_TO.search(own[0].remark):
            clause, place = _constrained(clause, heads[0], own), place + len(own)
        found.append(clause)
        place += 1
    return found


def _is_optimum(node: Node) -> bool:
    base, below, _ = unscripted(node)
    return base.text in ("min", "max", "argmin", "argmax") and below is not EMPTY


def _constrained(clause: Clause, head: Node, conditions: Sequence[Clause]) -> Clause:
    limits, hole = [one.node for one in conditions], conditions[-1].node.children[-1]
    if hole.text == "?":
        limits[-1] = replace(limits[-1], children=limits[-1].children[:-2])
    below = joined("list", [*items(head.children[1]), *limits], ",")
    node = swap(clause.node, head, replace(head, children=(head.children[0], below, head.children[2])))
    if hole.text == "?":
        node = relation(replace(node, end=limits[-1].children[-1].end), "=", hole)
    return replace(clause, node=node, end=conditions[-1].end)
