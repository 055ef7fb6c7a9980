r"""After a formula for `p(x_1, \dots, x_n; \theta)`, authors go on with `p(x)`."""

from dataclasses import replace
from itertools import pairwise

from derive.meaning.knowledge.heads import head_of
from derive.meaning.knowledge.records import Defined
from derive.meaning.survey import Survey
from derive.meaning.trees import ONE, SEPARATORS, core, factors, is_argument, is_dots, items, joined, unscripted
from derive.syntax.tree import Node


def may_be_abbreviated(defined: Defined) -> bool:
    written = defined.head.written
    return written is not None and (";" in defined.head.brackets or any(map(is_dots, written.walk())))


def abbreviated(defined: Defined, statement: Survey) -> Defined | None:
    """The definition with as few arguments as the statement always gives it, if that is fewer."""
    row = factors(defined.head.written or ONE)
    if len(row) != 2 or row[0].kind != "name":
        return None
    counts = {_count(inside) for inside in statement.arguments(row[0].text)}
    full = row[1].children[0]
    forms = (_as_vectors(full), _without_parameters(full), _as_vectors(_without_parameters(full)))
    short = next((form for form in forms if counts == {_count(form)} != {_count(full)}), None)
    if short is None:
        return None
    alike = {key for key, own in statement.applied.items() if all(_count(one) == _count(short) for one in own)}
    body = _shortened(defined.body, full, short, alike)
    head = head_of(joined("product", [row[0], replace(row[1], children=(short,))]), body)
    if head is None:
        return None
    return replace(defined, head=replace(head, name=defined.name), body=body, earlier=None, worked=None)


def _count(inside: Node) -> int:
    return len(items(inside, SEPARATORS))


def _without_parameters(inside: Node) -> Node:
    return inside.children[0] if inside.kind == "list" and inside.text == ";" else inside


def _as_vectors(node: Node) -> Node:
    r"""Each `x_1, \dots, x_n` as x."""
    row = node.children
    if node.kind == "list" and len(row) > 2 and is_dots(row[-2]) and unscripted(row[0])[1] == ONE:
        if len({core(member) for member in row if not is_dots(member)}) == 1:
            return core(row[0])
    return replace(node, children=tuple(map(_as_vectors, row))) if row else node


def _shortened(node: Node, full: Node, short: Node, alike: set[str]) -> Node:
    """A function keeps its parameters unless the statement leaves them off that one too."""
    row = list(node.children)
    for place, (name, bracket) in enumerate(pairwise(row) if node.kind == "product" else (), 1):
        if name.text in alike and is_argument(bracket) and bracket.children == (full,):
            row[place] = replace(bracket, children=(short,))
    if not row:
        return node
    return _as_vectors(replace(node, children=tuple(_shortened(child, full, short, alike) for child in row)))
