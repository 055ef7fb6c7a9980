r"""A point mass, `\delta(x - a)` or `\delta(x, a)`, under the sum or the integral that it collapses."""

from collections.abc import Sequence
from dataclasses import replace

from derive.meaning import choices
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.names import Name, parts_of
from derive.meaning.trees import ONE, bracketed, factors, is_argument, items, joined, terms_of, unsigned
from derive.syntax.tree import Node

DELTA = r"\delta"


def sifted(drafter: Drafter, row: Sequence[Node], variable: Node) -> Node | None:
    """The other factors at the point. It is taken to be among the values that the variable runs over."""
    if len(row) == 1 and row[0].kind == "group" and row[0].text in ("()", "[]", "{}"):
        terms = [_sifted_term(drafter, term, variable) for term in terms_of(row[0].children[0])]
        found = [term for term in terms if term]
        return bracketed(joined("sum", found)) if len(found) == len(terms) else None
    places = [place for place, node in enumerate(row[:-1]) if node.text == DELTA and is_argument(row[place + 1])]
    if len(places) != 1 or drafter.definition(Name(DELTA)) or drafter.survey.is_bare(DELTA):
        return None
    before, (_, bracket, *after) = row[: places[0]], row[places[0] :]
    point = _point(bracket.children[0], variable)
    if point is None or any(node.kind in ("word", "operator") or node.text == r"\prod" for node in _heads(before)):
        return None  # only a factor of the whole is sifted
    if not drafter.choose(choices.POINT_MASS):
        return None
    rest = joined("product", [*before, *(after or [bracketed(ONE)])])
    return bracketed(
        _at(rest, variable, point if point.kind in ("name", "script", "number") else bracketed(point, "()"))
    )


def _sifted_term(drafter: Drafter, term: Node, variable: Node) -> Node | None:
    found = sifted(drafter, factors(unsigned(term)), variable)
    return replace(term, children=(found,)) if found and term.kind == "signed" else found


def _at(node: Node, variable: Node, point: Node) -> Node:
    if node == variable or _is_a_member(node):
        return point if node == variable else node
    return replace(node, children=tuple(_at(child, variable, point) for child in node.children))


def _heads(row: Sequence[Node]) -> list[Node]:
    return [node.children[0] if node.kind == "script" else node for node in row]


def _point(inside: Node, variable: Node) -> Node | None:
    terms = terms_of(inside)
    is_a_difference = len(terms) == 2 and terms[0].kind != "signed" and terms[1].text == "-"
    pair = (terms[0], unsigned(terms[1])) if is_a_difference else items(inside)
    others = [node for node in pair if node != variable]
    is_apart = len(pair) == 2 and len(others) == 1 and _at(others[0], variable, ONE) == others[0]
    return others[0] if is_apart else None


def _is_a_member(node: Node) -> bool:
    """`x_i` and `x'` are no uses of x."""
    parts = parts_of(node)
    return parts is not None and not parts.is_plain
