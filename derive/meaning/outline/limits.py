r"""A limit that is written with an arrow: `a_n \to a` as `n \to \infty`."""

from collections.abc import Sequence
from contextlib import suppress

from derive.errors import DeriveError
from derive.meaning.knowledge.heads import is_bare
from derive.meaning.trees import bracketed, joined, mentions, relation, scripted, stems
from derive.syntax.parser import parse_expression
from derive.syntax.tree import Node

GROWING = frozenset("n N T t k m".split())


def approach_of(left: Node, arrow: Node, conditions: Sequence[Node]) -> Node | None:
    """What stands over the arrow or after "as"; or else the one count that it has grows."""
    if arrow.text != r"\to" or is_bare(left):
        return None
    said = list(conditions)
    with suppress(DeriveError):
        said += [parse_expression(arrow.note)] if arrow.note else []
    if said or arrow.note:
        arrows = (one for one in said if one.kind == "chain" and one.children[1].text == r"\to")
        return next((one for one in arrows if mentions(left, one.children[0].text)), None)
    counts = GROWING.intersection(stems(left))
    return relation(Node("name", min(counts)), r"\to", Node("symbol", r"\infty")) if len(counts) == 1 else None


def as_a_limit(side: Node, approach: Node) -> Node:
    return joined("product", [scripted(Node("word", "lim", (), *side.span), approach), bracketed(side)])
