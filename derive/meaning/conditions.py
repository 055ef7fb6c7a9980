"""Relations as conditions: in `cases`, indicators, the range of a sum, and assumptions."""

from derive.core import build
from derive.core.term import Term
from derive.errors import UnsupportedError
from derive.meaning import arithmetic
from derive.meaning.names import items
from derive.meaning.reader import Reader
from derive.syntax.tree import Node

COMPARISONS = frozenset({"=", r"\ne", "<", ">", r"\le", r"\ge"})


def steps(chain: Node) -> list[tuple[Node, str, Node]]:
    parts = chain.children
    return [(parts[place], parts[place + 1].text, parts[place + 2]) for place in range(0, len(parts) - 2, 2)]


def read_condition(reader: Reader, node: Node) -> Term:
    if node.kind == "list" and node.text in (",", "and", "or"):
        return build.logic(
            "or" if node.text == "or" else "and", *(read_condition(reader, part) for part in node.children)
        )
    if node.kind == "group" and node.text in ("()", "[]", "{}"):
        return read_condition(reader, node.children[0])
    if node.kind != "chain":
        raise UnsupportedError("this condition is not a relation that derive can read", node.span)
    found = [
        _read_step(reader, first, relation, second)
        for left, relation, right in steps(node)
        for first in items(left)
        for second in items(right)
    ]
    return build.logic("and", *found)


def _read_step(reader: Reader, left: Node, relation: str, right: Node) -> Term:
    if relation in (r"\in", r"\notin") and right.kind == "group":
        inside = _read_membership(reader, reader.read(left), right)
        return inside if relation == r"\in" else build.logic("not", inside)
    if relation not in COMPARISONS:
        raise UnsupportedError(f"cannot read {relation} as a condition", (left.start, right.end))
    with reader.by_entry():
        first, second = reader.read(left), reader.read(right)
    if relation == "=" or not (first.is_scalar or second.is_scalar):
        first, second = arithmetic.conform(reader, [first, second])
    return build.rel(first, relation, second)


def _read_membership(reader: Reader, term: Term, among: Node) -> Term:
    members = [reader.scalar(node, "a member of a set") for node in items(among.children[0])]
    if among.text == "{}" and members:
        return build.logic("or", *(build.rel(term, "=", member) for member in members))
    if len(members) != 2 or among.text[0] not in "[(]":
        raise UnsupportedError("cannot read this set", among.span)
    low = build.rel(members[0], r"\le" if among.text[0] == "[" else "<", term)
    high = build.rel(term, r"\le" if among.text[1] == "]" else "<", members[1])
    return build.logic("and", *(bound for bound in (low, high) if all(part.data != "inf" for part in bound.walk())))
