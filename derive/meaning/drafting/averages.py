r"""How statistics leaves the index of its sample unwritten: `\overline{xy}`, `\bar X_n`, `\sum (x - \bar x)^2`."""

from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.knowledge.records import SAMPLE
from derive.meaning.names import Name, Parts, letter, parts_of
from derive.meaning.ranges import indices_of
from derive.meaning.trees import ONE, bracketed, core, joined, relation, scripted, unscripted
from derive.syntax.tree import EMPTY, Node

SAMPLED = frozenset("xyXY")
INDEX = Node("name", "i")


def _with_index(node: Node, names: frozenset[str], index: Node) -> Node:
    base, below, above = unscripted(node)
    if base.kind == "name" and base.text in names and below is EMPTY:
        return replace(scripted(base, index, above), start=node.start, end=node.end)
    if parts_of(node) or not node.children or core(node).kind == "accent":
        return node
    return replace(node, children=tuple(_with_index(child, names, index) for child in node.children))


def as_a_mean(drafter: Drafter, accent: Node) -> Node | None:
    """Over the range of a sum in the statement, which has the members of its names."""
    heads = (node for node in drafter.survey.everything if node.kind == "script" and core(node).text == r"\sum")
    head = next((node for node in heads if len(indices_of(node)) == 1), None)
    if accent.text != r"\bar" or drafter.knowledge.has_said("complex") or head is None:
        return None
    index = Node("name", indices_of(head)[0])
    names = frozenset(base.text for base, below, _ in map(unscripted, drafter.survey.everything) if below == index)
    body = _with_index(accent.children[0], names, index)
    if body == accent.children[0] or index.text in drafter.bound:
        return None
    total, count = (joined("product", [head, bracketed(one, "()")]) for one in (body, ONE))
    return Node("fraction", "", (total, count), *accent.span)


def without_its_size(drafter: Drafter, parts: Parts) -> Parts:
    """The subscript of a mean may only say how many it is of."""
    sizes = {*drafter.survey.counts, drafter.knowledge.setting(f"{SAMPLE} {letter(parts.stem)}")}
    is_a_size = len(parts.subscripts) == 1 and parts.subscripts[0].text in sizes - drafter.bound - {""}
    is_alone = sum(node.text == parts.stem for node in drafter.survey.everything) == sum(
        (base.text, (below,)) == (parts.stem, parts.subscripts)
        for base, below, _ in map(unscripted, drafter.survey.everything)
    )
    return replace(parts, subscripts=()) if is_a_size and is_alone else parts


def over_the_sample(drafter: Drafter, body: Node) -> Node | None:
    """A sum with no index, of a formula in x and y."""
    names = frozenset(
        text for text in SAMPLED if not drafter.definition(Name(text)) and not drafter.declaration(Name(text))
    )
    indexed = _with_index(body, names, INDEX)
    if indexed == body or INDEX.text in drafter.survey.texts | drafter.bound or drafter.reading.is_asked:
        return None
    count = next((text for text in conventions.SIZE[:2] if text in drafter.statement.texts), conventions.SIZE[0])
    head = scripted(Node("symbol", r"\sum"), relation(INDEX, "=", ONE), Node("name", count))
    return joined("product", [head, bracketed(indexed, "()")])
