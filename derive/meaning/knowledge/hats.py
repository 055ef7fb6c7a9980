r"""After `\hat p = \sigma(\hat\beta^\top x)`, authors go on with p and β."""

from dataclasses import replace

from derive.meaning.knowledge.records import Defined
from derive.meaning.names import Name
from derive.syntax.tree import Node

HAT = r"\hat{"


def with_a_hat(name: Name) -> Name:
    return Name(name.template.replace(name.stem, f"{HAT}{name.stem}}}", 1), name.indices)


def hatless(stem: str) -> str:
    return stem[len(HAT) : -1] if stem.startswith(HAT) else stem


def _stripped(node: Node) -> Node:
    if node.kind == "name":
        return replace(node, text=hatless(node.text))
    return replace(node, children=tuple(map(_stripped, node.children))) if node.children else node


def without_hats(defined: Defined) -> Defined:
    name = Name(defined.name.template.replace(defined.name.stem, hatless(defined.name.stem), 1), defined.name.indices)
    head = replace(defined.head, name=name, parameters=tuple(map(_stripped, defined.parameters)), written=None)
    return replace(defined, head=head, body=_stripped(defined.body), earlier=None, worked=None)
