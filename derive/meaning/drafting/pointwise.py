r"""A function as the vector of its values: `\|\pi(\cdot \mid s) - \mu(\cdot \mid s)\|_1`, `\|V\|_\infty`."""

from collections.abc import Iterator
from dataclasses import replace

from derive.meaning.choices import Trait
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.names import lone_name, parts_of
from derive.meaning.survey import Survey, key_of
from derive.meaning.trees import (
    SEPARATORS,
    bracketed,
    is_argument,
    items,
    joined,
    neighbours,
    scripted,
    swap,
    terms_of,
    unsigned,
)
from derive.syntax.tree import Node

DOT = Node("symbol", r"\cdot")
ANY_VALUE = Node("name", r"\varsigma")  # what is run over, where the author names nothing
SUM, GREATEST = Node("symbol", r"\sum"), Node("word", "max")


def drafted(drafter: Drafter, node: Node) -> Draft:
    drafter.reading.traits.add(Trait.FOREIGN_WORD)  # it is not said what the values run over
    with drafter.elsewhere(Survey((*drafter.survey.nodes, node)), drafter.bound, drafter.within):
        return drafter.draft(node)


def _calls(node: Node) -> Iterator[tuple[Node, Node]]:
    pairs = neighbours(node.walk())
    return ((head, after.children[0]) for head, after in pairs if after.kind == "group" and is_argument(after))


def _open_variable(drafter: Drafter, node: Node) -> Node | None:
    """For the dot of a conditional density, what the statement has in that place."""
    for head, inside in _calls(node):
        if inside.text == "|" and inside.children[0] == DOT:
            others = (own for side in drafter.survey.nodes for other, own in _calls(side) if other == head)
            return next(
                (own.children[0] for own in others if own.text == "|" and lone_name(own.children[0])), ANY_VALUE
            )
    return None


def _over(sign: Node, variable: Node, body: Node) -> Node:
    return joined("product", [scripted(sign, variable), swap(body, DOT, variable)])


def _with_a_dot(drafter: Drafter, node: Node) -> Node | None:
    """`V - U` as `V(·) - U(·)`, if each is applied to one argument elsewhere."""
    names = [unsigned(term) for term in terms_of(node)]
    written = [drafter.survey.arguments(key_of(parts)) if (parts := parts_of(name)) else [] for name in names]
    if not all(own and all(len(items(one, SEPARATORS)) == 1 for one in own) for own in written):
        return None
    calls = (joined("product", [name, bracketed(DOT, "()")]) for name in names)
    terms = zip(terms_of(node), calls, strict=True)
    return joined("sum", [replace(term, children=(call,)) if term.kind == "signed" else call for term, call in terms])


def norm_by_values(drafter: Drafter, inside: Node, order: Node) -> Node | None:
    if drafter.reading.is_asked or order.text not in ("1", r"\infty"):
        return None
    if variable := _open_variable(drafter, inside):
        return _over(SUM if order.text == "1" else GREATEST, variable, bracketed(inside, "||"))
    dotted = _with_a_dot(drafter, inside) if order.text != "1" else None
    return dotted and _over(GREATEST, ANY_VALUE, bracketed(dotted, "||"))


def product_by_values(drafter: Drafter, first: Node, second: Node) -> Node | None:
    both = joined("product", [bracketed(first), bracketed(second)])
    variable = _open_variable(drafter, both) if all(DOT in side.walk() for side in (first, second)) else None
    return variable and _over(SUM, variable, bracketed(both))
