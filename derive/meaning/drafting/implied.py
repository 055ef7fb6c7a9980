"""What a formula may leave unwritten: a sum over an index that stands twice, and that a letter is a differential."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import split_fraction
from derive.meaning.names import Name, split_subscripts
from derive.meaning.ranges import OVER
from derive.meaning.trees import factors, items, joined, neighbours, swap, terms_of, unbracketed, unscripted
from derive.meaning.vocabulary import moment_of
from derive.syntax.tree import EMPTY, Node

VARIATIONS = (r"\delta", "D")


def _indices(node: Node) -> list[str]:
    """The free indices of a term, once for each time that they stand in it."""
    if node.kind == "script":
        base, below, _ = unscripted(node)
        if moment_of(base.text):
            return []
        return _indices(base) + [index.text for index in split_subscripts(items(below)) if index.kind == "name"]
    if node.kind == "sum":
        return [index for index, count in Counter(_indices(node.children[0])).items() if count == 1]
    return [index for child in node.children for index in _indices(child)]


def _repeated(node: Node) -> list[str]:
    return [index for index, count in Counter(_indices(node)).items() if count == 2 and index in "ijkl"]


def has_repeated_index(sides: Sequence[Node]) -> bool:
    if any(inner.text in OVER for side in sides for inner in side.walk()):
        return False
    terms = (_differentiated(term) for side in sides for term in terms_of(side))
    return any(_repeated(term) for term in terms if term.kind in ("product", "signed", "group"))


def _differentiated(term: Node) -> Node:
    fraction = split_fraction(term)
    return fraction.body if fraction else term


def with_differentials(sides: Sequence[Node], of: Sequence[Node] = ()) -> list[Node] | None:
    r"""`\delta(xy) = x \delta y + y \delta x` and `D(fg)` with a `d`, if the letter acts on a bracket."""
    nodes = [node for side in sides for node in side.walk()]
    if any(is_nudged(node, r"\delta") for node in nodes):
        acting = {first for first, _ in neighbours(nodes) if first.text == r"\delta"}
    else:
        acting = {first for first, second in neighbours(nodes) if first.text in VARIATIONS and _is_a_formula(second)}
    if len(acting) != 1:
        return None
    letter = acting.pop()
    return [swap(side, letter, Node("name", "d", (), letter.start, letter.start + 1)) for side in of or sides]


def is_nudged(node: Node, letter: str) -> bool:
    """`x + dx`, or `I + dA`."""
    if node.kind != "sum" or len(node.children) != 2:
        return False
    base, row = node.children[0], factors(node.children[1])
    is_a_change = len(row) == 2 and row[0].text == letter and row[1].kind == "name"
    return is_a_change and (base == row[1] or base.text in conventions.IDENTITY)


def varies_an_inverse(sides: Sequence[Node], knowledge: Knowledge) -> bool:
    r"""A factor δ would need no bracket in `\delta [A^{-1}]`."""
    pairs = neighbours(node for side in sides for node in side.walk())
    brackets = (second for first, second in pairs if first.text == r"\delta" and second.kind == "group")
    is_so = any(unscripted(unbracketed(bracket))[2].kind == "signed" for bracket in brackets)
    return is_so and not knowledge.definition(Name(r"\delta")) and not knowledge.premises_on([r"\delta"])


def _is_a_formula(bracket: Node) -> bool:
    """A product, or a power such as an inverse."""
    inside = unbracketed(bracket)
    return len(factors(inside)) > 1 or (inside is not bracket and unscripted(inside)[2] is not EMPTY)


def with_sums(node: Node) -> Node:
    if node.kind in ("sum", "signed"):
        return replace(node, children=tuple(map(with_sums, node.children)))
    row = list(factors(node))
    start = int(len(row) > 1 and (fraction := split_fraction(row[0])) is not None and fraction.body is EMPTY)
    body = joined("product", row[start:])
    heads = [Node("script", "", (Node("symbol", r"\sum"), Node("name", index), EMPTY)) for index in _repeated(body)]
    return Node("product", "", (*row[:start], *heads, *row[start:]), node.start, node.end) if heads else node
