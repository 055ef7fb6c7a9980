"""Relations as conditions: in `cases`, indicators, the range of a sum, events and premises."""

from collections.abc import Sequence
from functools import reduce

from derive.errors import UnsupportedError
from derive.meaning.choices import Trait
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.names import is_index, parts_of
from derive.meaning.trees import (
    COMPARISONS,
    ZERO,
    bracketed,
    core,
    factors,
    is_argument,
    items,
    joined,
    relation,
    scripted,
    spell,
    steps,
    swap,
    unbracketed,
    unscripted,
    unsigned,
)
from derive.syntax.tree import EMPTY, Node


def is_condition(node: Node) -> bool:
    return node.kind == "chain" or (node.kind in ("group", "list") and is_condition(node.children[0]))


def logic(op: str, *parts: Draft) -> Draft:
    return Draft("logic", parts, op)


def condition(drafter: Drafter, node: Node) -> Draft:
    if node.kind == "list" and node.text in (",", "and", "or"):
        return logic("or" if node.text == "or" else "and", *(condition(drafter, part) for part in node.children))
    if node.kind == "group" and node.text in ("()", "[]", "{}"):
        return condition(drafter, node.children[0])
    if node.kind != "chain":
        raise UnsupportedError("this condition is not a relation that derive can read", node.span)
    found = (
        _step(drafter, first, sign, second)
        for left, sign, right in steps(node)
        for first in items(left)
        for second in items(right)
    )
    return logic("and", *found)


def _step(drafter: Drafter, left: Node, sign: str, right: Node) -> Draft:
    if sign in (r"\in", r"\notin") and right.kind == "group":
        inside = _membership(drafter, drafter.draft(left), right)
        return inside if sign == r"\in" else logic("not", inside)
    if sign in (r"\in", r"\notin") and is_any_set(drafter, right):
        drafter.reading.traits.add(Trait.FOREIGN_WORD)  # what the set is was not read
        inside = condition(drafter, belonging([left], right))
        return inside if sign == r"\in" else logic("not", inside)
    if sign not in COMPARISONS:
        raise UnsupportedError(f"cannot read {sign} as a condition", (left.start, right.end))
    with drafter.by_entry(sign != "="):
        return Draft("rel", (drafter.draft(left), drafter.draft(right)), sign)


def _membership(drafter: Drafter, subject: Draft, among: Node) -> Draft:
    members = items(among.children[0])
    if among.text == "{}" and members:
        return logic("or", *(Draft("rel", (subject, drafter.draft(member)), "=") for member in members))
    if len(members) != 2 or among.text[0] not in "[(]":
        raise UnsupportedError("cannot read this set", among.span)
    signs = (r"\ge" if among.text[0] == "[" else ">", r"\le" if among.text[1] == "]" else "<")
    ends = ((sign, end) for sign, end in zip(signs, members, strict=True) if unsigned(end).text != r"\infty")
    return logic("and", *(Draft("rel", (subject, drafter.draft(end)), sign) for sign, end in ends))


def is_any_set(drafter: Drafter, node: Node) -> bool:
    """`S`, `S_t` or `N(i)`."""
    head, *rest = factors(node)
    parts = parts_of(head)
    is_named = parts is not None and parts.exponent is EMPTY and r"\mathbb" not in parts.stem
    return is_named and len(rest) < 2 and all(map(is_argument, rest)) and not drafter.reading.is_asked


def belonging(members: Sequence[Node], among: Node) -> Node:
    """What holds of any set holds of the one where some function is positive."""
    head, *rest = factors(among)
    rest = rest if all(map(is_argument, rest)) else []
    own = [*unscripted(head)[1:], *(core(bracket).children[0] for bracket in rest)]
    moving = [node for part in own for node in items(unbracketed(part)) if is_index(node) or rest]
    family = reduce(lambda node, one: swap(node, one, ZERO), moving, among)
    test = scripted(Node("name", r"\phi"), Node("word", f"in {spell(family)}"))
    return relation(joined("product", [test, bracketed(joined("list", [*members, *moving], ","), "()")]), ">", ZERO)
