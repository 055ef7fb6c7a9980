"""`w(t + 1) = w(t) - g` shows that w is a sequence, whose step is written in brackets. It is then read as `w^{(t)}`."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.names import letter
from derive.meaning.trees import ONE, core, is_argument, joined, neighbours, terms_of, unscripted, unsigned
from derive.syntax.tree import EMPTY, Node

CLOCKS = frozenset("tkn")
STEPS = conventions.INDEX | conventions.LAST_INDEX | {"s", r"\tau"}
FUNCTIONS = conventions.ANY_FUNCTION | conventions.DENSITY | conventions.INDEX | {r"\Gamma", r"\psi", r"\zeta"}


def sequences_in(nodes: Sequence[Node]) -> set[str]:
    """The stems that one relation has both at a step and at the next."""
    found: set[str] = set()
    for chain in (node for node in nodes if node.kind == "chain"):
        taken: dict[Node, list[Node]] = defaultdict(list)
        for head, bracket in neighbours(chain.walk()):
            if _is_a_call(head, bracket) and letter(core(head).text) not in FUNCTIONS:
                taken[head].append(core(bracket).children[0])
        for head, own in taken.items():
            moved = (one.children[0] for one in own if one.kind == "sum" and one.children[1:] in _ONE_STEP)
            if all(map(_is_a_step, own)) and any(one.text in CLOCKS and one in own for one in moved):
                found.add(core(head).text)
    return found


_ONE_STEP = ((ONE,), (Node("signed", "-", (ONE,)),))


def with_steps_raised(product: Node, sequences: Container[str]) -> Node:
    row: list[Node] = []
    for node in product.children:
        if row and core(row[-1]).text in sequences and _is_a_call(row[-1], node) and _is_a_step(core(node).children[0]):
            head = row.pop()
            member = Node("script", "", (*unscripted(head)[:2], core(node)), head.start, core(node).end)
            node = (
                replace(node, children=(member, *node.children[1:]), start=head.start)
                if node.kind != "group"
                else member
            )
        row.append(node)
    return product if len(row) == len(product.children) else joined("product", row)


def _is_a_call(head: Node, bracket: Node) -> bool:
    base, _, above = unscripted(head)
    return base.kind == "name" and above is EMPTY and is_argument(bracket) and unscripted(bracket)[0].kind == "group"


def _is_a_step(node: Node) -> bool:
    return all(unsigned(term).text in STEPS or unsigned(term).text.isdigit() for term in terms_of(node))
