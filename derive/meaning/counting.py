r"""Entries that are counted from 0, as in `\sum_{j=0}^n \theta_j x_j = \theta^\top x`, renumbered from 1."""

from dataclasses import replace

from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import letter, names_in
from derive.meaning.ranges import OVER
from derive.meaning.survey import Survey
from derive.meaning.trees import ONE, ZERO, bracketed, core, joined, relation, scripted, terms_of, unscripted
from derive.syntax.tree import EMPTY, Node

LESS_ONE = Node("signed", "-", (ONE,))


def counted_from_zero(statement: Survey, knowledge: Knowledge) -> frozenset[str]:
    """The letters of the arrays that it has both whole and by such entries, unless a definition numbers them too."""
    if "0" not in statement.texts:
        return frozenset()
    scripts = [unscripted(node) for node in statement.everything if node.kind == "script"]
    starts = {ZERO, *(below.children[0] for base, below, _ in scripts if base.text in OVER and _starts_at_zero(below))}
    own = {base.text for base, below, _ in scripts if base.kind == "name" and not starts.isdisjoint(terms_of(below))}
    whole = {letter(stem) for stem in statement.values if statement.is_bare(stem)}
    letters = frozenset(map(letter, own)) & whole
    names = {name for node in statement.nodes for name in names_in(node)} if letters else set()
    defined = [one for name in names for one in knowledge.definitions(name.template) if one.name.member != "0"]
    numbered = (name for one in defined for name in (one.name, *names_in(one.body)) if name.indices)
    return frozenset() if any(letter(name.stem) in letters for name in numbered) else letters


def _starts_at_zero(below: Node) -> bool:
    return below.kind == "chain" and below.children[1].text == "=" and below.children[2] == ZERO


def from_one(node: Node, letters: frozenset[str], shifted: frozenset[Node] = frozenset()) -> Node:
    """`shifted` are the indices that now start at 1."""
    base, below, above = unscripted(node)
    if node in shifted:
        return bracketed(joined("sum", [node, LESS_ONE]), "()")
    if base.text in OVER and _starts_at_zero(below) and below.children[0] in shifted:
        return scripted(base, relation(below.children[0], "=", ONE), _next(above))
    if base.kind == "name" and below is not EMPTY and letter(base.text) in letters:
        place = below if below in shifted else _next(from_one(below, letters, shifted))
        return scripted(base, place, from_one(above, letters, shifted))
    if node.kind == "product":
        limits = (unscripted(one)[1] for one in node.children if core(one).text in OVER)
        shifted |= {one.children[0] for one in limits if _starts_at_zero(one)}
    parts = tuple(from_one(child, letters, shifted) for child in node.children)
    return replace(node, children=parts) if parts else node


def _next(index: Node) -> Node:
    if index.kind == "number" and index.text.isdigit():
        return replace(index, text=str(int(index.text) + 1))
    *rest, last = terms_of(index)
    return joined("sum", rest if rest and last == LESS_ONE else [*rest, last, ONE])
