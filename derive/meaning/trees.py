"""Ways to take a syntax tree apart, and to put one together."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from derive.syntax.tree import EMPTY, Node

SEPARATORS = (",", ";", "|", "‖")
OPPOSITE = {"<": ">", ">": "<", r"\le": r"\ge", r"\ge": r"\le"}
COMPARISONS = frozenset({"=", r"\ne", "<", ">", r"\le", r"\ge"})
ZERO, ONE = Node("number", "0"), Node("number", "1")


def items(node: Node, separators: Container[str] = (",",)) -> tuple[Node, ...]:
    if node.kind == "list" and node.text in separators:
        return tuple(item for child in node.children for item in items(child, separators))
    return () if node.kind == "empty" else (node,)


def factors(node: Node) -> tuple[Node, ...]:
    return node.children if node.kind == "product" else (node,)


def neighbours(nodes: Iterable[Node]) -> Iterator[tuple[Node, Node]]:
    """Each factor with the next, in those nodes that are products."""
    return (pair for node in nodes if node.kind == "product" for pair in pairwise(node.children))


def joined(kind: str, nodes: Sequence[Node], text: str = "") -> Node:
    """One node of several; of one, itself."""
    if len(nodes) < 2:
        return nodes[0] if nodes else EMPTY
    return Node(kind, text, tuple(nodes), nodes[0].start, nodes[-1].end)


def unscripted(node: Node) -> tuple[Node, Node, Node]:
    if node.kind == "script":
        base, below, above = node.children
        return base, EMPTY if below.kind == "empty" else below, EMPTY if above.kind == "empty" else above
    return node, EMPTY, EMPTY


def core(node: Node) -> Node:
    """What the scripts, primes and postfix signs hang on."""
    while node.kind in ("script", "prime", "postfix"):
        node = node.children[0]
    return node


def unbracketed(node: Node) -> Node:
    while node.kind == "group" and node.text in ("()", "[]", "{}") and node.children[0].kind != "list":
        node = node.children[0]
    return node


def word_stem(node: Node) -> str:
    return node.text if node.kind == "name" else rf"\mathrm{{{node.text}}}"


def stems(node: Node) -> Iterator[str]:
    return (word_stem(inner) for inner in node.walk() if inner.kind in ("name", "word"))


def mentions(node: Node, stem: str) -> bool:
    return any(inner.kind == "name" and inner.text == stem for inner in node.walk())


def swap(node: Node, old: Node, new: Node) -> Node:
    if node == old:
        return new
    return replace(node, children=tuple(swap(child, old, new) for child in node.children)) if node.children else node


def spell(node: Node) -> str:
    """Canonical LaTeX for a label or a phrase, so that two spellings of one name agree."""
    if node.spelled is None:
        node.spelled = _spell(node)
    return node.spelled


def _spell(node: Node) -> str:
    inner = [spell(child) for child in node.children]
    match node.kind:
        case "word" | "text":
            return rf"\text{{{node.text}}}"
        case "script":
            return inner[0] + "".join(f"{sign}{{{text}}}" for sign, text in zip("_^", inner[1:], strict=True) if text)
        case "prime" | "postfix":
            return inner[0] + node.text
        case "signed":
            return f"{node.text} {inner[0]}" if len(node.text) > 1 else node.text + inner[0]
        case "sum":
            return "+".join(inner).replace("+-", "-")
        case "group":
            return node.text[0] + inner[0] + node.text[1]
        case "list":
            return {"‖": r" \| ", "|": r" \mid ", "and": ","}.get(node.text, node.text).join(inner)
        case "product" | "chain":
            return "".join(text + " " * text.startswith("\\") for text in inner).strip()
        case "fraction":
            return rf"\frac{{{inner[0]}}}{{{inner[1]}}}"
    return node.text + "".join(f"{{{text}}}" for text in inner)


def terms_of(node: Node) -> tuple[Node, ...]:
    return node.children if node.kind == "sum" else (node,)


def unsigned(node: Node) -> Node:
    return node.children[0] if node.kind == "signed" else node


def steps(chain: Node) -> list[tuple[Node, str, Node]]:
    parts = chain.children
    return [(parts[place], parts[place + 1].text, parts[place + 2]) for place in range(0, len(parts) - 2, 2)]


def first_side(node: Node) -> Node:
    """The X of `X = x`, and of `X` alone."""
    return node.children[0] if node.kind == "chain" else node


def relation(left: Node, sign: str, right: Node) -> Node:
    return Node("chain", "", (left, Node("relation", sign), right), left.start, right.end)


def bracketed(node: Node, brackets: str = "[]") -> Node:
    return Node("group", brackets, (node,), node.start, node.end)


def scripted(base: Node, below: Node = EMPTY, above: Node = EMPTY) -> Node:
    """The base itself, if it has no script."""
    return base if below is EMPTY and above is EMPTY else Node("script", "", (base, below, above), base.start, base.end)


def is_argument(node: Node) -> bool:
    bracket = core(node)
    return bracket.kind == "group" and bracket.text == "()"


def is_dots(node: Node) -> bool:
    return unsigned(node).kind == "symbol" and unsigned(node).text == r"\dots"


def is_data(node: Node) -> bool:
    r"""An argument that only says what a function rests on: dots, or a set such as `\{x_n\}_{n=1}^N`."""
    return is_dots(node) or (core(node).kind == "group" and core(node).text == "{}")


def is_differential(node: Node) -> bool:
    r"""`d`, `\partial` or a power of one."""
    base, below, _ = unscripted(node)
    return base.text in ("d", r"\partial") and base.kind in ("name", "symbol") and below is EMPTY
