r"""Under `\frac{d}{dt}`, the t of `x_t` is a time and no index: `x_t` is `x(t)`, and `\dot x_t` is `x'(t)`."""

from dataclasses import replace

from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import unmarked
from derive.meaning.names import Name, Parts
from derive.meaning.survey import Survey
from derive.meaning.trees import bracketed, joined, scripted, unscripted
from derive.syntax.tree import EMPTY, Node

TIME = Node("name", "t")


def has_paths(statement: Survey) -> bool:
    if not statement.texts.issuperset(("d", "t")) and not statement.texts.issuperset((r"\partial", "t")):
        return False
    fractions = statement.derivatives
    return any(TIME in found.variables for found in fractions) and "t" not in statement.summed


def as_paths(node: Node, knowledge: Knowledge) -> Node:
    return joined("product", _factors(node, knowledge))


def _factors(node: Node, knowledge: Knowledge) -> list[Node]:
    base, below, above = unscripted(node)
    bare, order = unmarked(Parts(base.text))
    if base.kind == "name" and below == TIME and not _has_a_formula(bare.stem, knowledge):
        name = replace(base, text=bare.stem)
        head = Node("prime", "'" * order, (name,), *base.span) if order else name
        return [head, scripted(bracketed(TIME, "()"), EMPTY, above)]
    if node.kind == "product":
        return [one for child in node.children for one in _factors(child, knowledge)]
    return [
        replace(node, children=tuple(as_paths(child, knowledge) for child in node.children)) if node.children else node
    ]


def _has_a_formula(stem: str, knowledge: Knowledge) -> bool:
    return any(map(knowledge.definition, (Name(f"{stem}_{{t}}"), Name(f"{stem}_{{#}}", (TIME,)), Name(stem))))
