r"""What stands under a `\sum`: its indices, and what each runs over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from derive.core.term import Op
from derive.meaning import conventions
from derive.meaning.names import letter, split_subscripts
from derive.meaning.trees import (
    COMPARISONS,
    bracketed,
    core,
    factors,
    is_differential,
    items,
    joined,
    mentions,
    relation,
    scripted,
    unscripted,
)
from derive.syntax.tree import EMPTY, Node

OVER: dict[str, Op] = {
    r"\sum": "sum",
    r"\prod": "prod",
    "max": "maxover",
    "min": "minover",
    "argmax": "argmaxover",
    "argmin": "argminover",
}


@dataclass(frozen=True, slots=True)
class Range:
    index: str
    low: Node = EMPTY
    high: Node = EMPTY
    among: Node = EMPTY
    condition: Node = EMPTY


def index_text(node: Node) -> str | None:
    if node.kind == "prime" and node.children[0].kind == "name":
        return node.children[0].text + node.text
    return node.text if node.kind == "name" else None


def _shift(node: Node, by: int) -> Node:
    one = Node("number", "1")
    return Node("sum", "", (node, one if by > 0 else Node("signed", "-", (one,))), node.start, node.end)


def ranges_of(head: Node) -> list[Range] | None:
    _, below, above = unscripted(head)
    found: list[Range] = []
    for item in items(_with_examples_paired(below), (",", ";", ":", "and")):
        if item.kind == "chain":
            new = _ranges_of_chain(item, above, {known.index for known in found})
            if new is None and found:
                found[-1] = replace(found[-1], condition=joined("list", [*items(found[-1].condition), item], ","))
                continue
        else:
            texts = [index_text(node) for node in split_subscripts((item,))]
            new = None if None in texts else [Range(str(text), high=above) for text in texts]
        if new is None:
            return None
        found += new
    return found


def _with_examples_paired(below: Node) -> Node:
    r"""`x, y \in D` is one example of a dataset."""
    row = items(below)
    if len(row) != 2 or row[1].kind != "chain" or row[1].children[1].text != r"\in":
        return below
    second, _, among = row[1].children[:3]
    is_an_example = [letter(row[0].text), letter(second.text)] == ["x", "y"] and among.text in conventions.DATA
    return relation(bracketed(joined("list", [row[0], second], ","), "()"), r"\in", among) if is_an_example else below


def _ranges_of_chain(chain: Node, above: Node, known: set[str]) -> list[Range] | None:
    sides, relations = chain.children[::2], [sign.text for sign in chain.children[1::2]]
    if len(sides) >= 3 and set(relations) <= {"<", r"\le"}:
        inner = [[index_text(node) for node in items(side)] for side in sides[1:-1]]
        high = _shift(sides[-1], -1) if relations[-1] == "<" else sides[-1]
        lows = [_shift(side, 1) if sign == "<" else side for side, sign in zip(sides, relations, strict=False)]
        pairs = [(text, low) for texts, low in zip(inner, lows, strict=False) for text in texts]
        return None if any(text is None for text, _ in pairs) else [Range(str(text), low, high) for text, low in pairs]
    texts = [index_text(node) for node in items(sides[0].children[0] if sides[0].text == "()" else sides[0])]
    if None in texts or known.intersection(texts):
        return None
    indices = [str(text) for text in texts]
    if relations[0] == "=" and len(sides) == 2:
        low, *rest = items(sides[1], (",", ":"))
        if rest and rest[-1].kind == "chain":
            return None
        return [Range(index, low, rest[-1] if rest else above) for index in indices]
    if relations == [r"\in"] and unscripted(sides[1])[2].text == str(len(indices)) != "1":  # `(i, j) \in [d]^2`
        return [Range(index, among=sides[1].children[0]) for index in indices]
    if relations == [r"\in"] and len(sets := _crossed(sides[1])) == len(indices) > 1:
        return [Range(index, among=own) for index, own in zip(indices, sets, strict=True)]
    if relations == [r"\in"] and len(indices) == 1 and (left_out := _left_out(sides[0], sides[1])):
        return [Range(indices[0], among=left_out[0], condition=left_out[1])]
    if relations == [r"\notin"] and len(indices) == 1:
        return [Range(indices[0], condition=chain)]
    if relations == [r"\in"]:
        return [Range(index, among=sides[1]) for index in indices]
    if relations == [r"\ge"] and len(indices) == 1 and sides[1].kind == "number" and above is EMPTY:
        return [Range(indices[0], sides[1], Node("symbol", r"\infty"))]
    if len(sides) == 2 and relations[0] in COMPARISONS and len(indices) == 1:
        return [Range(indices[0], high=above, condition=chain)]
    return None


def _crossed(sets: Node) -> tuple[Node, ...]:
    row = factors(sets)
    return row[::2] if all(sign.text == r"\times" for sign in row[1::2]) else ()


def _left_out(index: Node, among: Node) -> tuple[Node, Node] | None:
    r"""`S^c` and `[n] \setminus \{i\}`, as all that they are among and a condition."""
    base, below, above = unscripted(among)
    if above.text in ("c", r"\complement"):
        return EMPTY, relation(index, r"\notin", scripted(base, below))
    row = factors(among)
    is_a_difference = len(row) == 3 and row[1].text == r"\setminus" and row[0].text == "[]"
    return (row[0], relation(index, r"\notin", row[2])) if is_a_difference else None


def indices_of(head: Node) -> list[str]:
    return [found.index for found in ranges_of(head) or ()]


def has_free(node: Node, index: str) -> bool:
    """Whether an index stands in a node outside the reach of an operator that binds it."""
    if node.kind == "product":
        for factor in node.children:
            if core(factor).text in OVER and index in indices_of(factor):
                return False
            if has_free(factor, index):
                return True
        return False
    return index_text(node) == index or any(has_free(child, index) for child in node.children)


def is_subscript(body: Node, index: str) -> bool:
    scripts = (unscripted(node) for node in body.walk() if node.kind == "script")
    return any(
        mentions(below, index.rstrip("'")) or (above.kind == "group" and mentions(above, index))
        for _, below, above in scripts
    )


def as_a_tail(found: Range, body: Node) -> Range:
    r"""`\sum_{i > T} \rho^i` has no end."""
    _, sign, low = found.condition.children if len(found.condition.children) == 3 else (EMPTY,) * 3
    powers = (above for _, _, above in map(unscripted, body.walk()) if above.kind != "group")
    if (
        sign.text not in (">", r"\ge")
        or found.high is not EMPTY
        or not any(mentions(one, found.index) for one in powers)
    ):
        return found
    return Range(found.index, _shift(low, 1) if sign.text == ">" else low, Node("symbol", r"\infty"))


def is_optimum(head: Node, body: Node) -> bool:
    r"""`\min_w` is over a name, where `\min_i` is over an index."""
    indices = indices_of(head)
    counts = indices and all(is_subscript(body, index) and not is_a_law(body, index) for index in indices)
    return unscripted(head)[1] is not EMPTY and not counts


def is_a_law(body: Node, name: str) -> bool:
    r"""The π of `\mathbb{E}_{y \sim \pi}` or `\mathbb{E}_\pi`."""
    if name in conventions.INDEX:
        return False
    scripts = (unscripted(node) for node in body.walk() if node.kind == "script")
    means = (
        below
        for base, below, _ in scripts
        if base.text in conventions.EXPECTATION and (base.text != "E" or below.children)
    )
    under = [item for below in means for item in items(below)]  # a plain `E_p` may be an error or an event
    laws = (factors(item.children[-1] if item.kind == "chain" else item)[0] for item in under)
    return any(law.text == name for law in laws)


def differential_in(row: Sequence[Node]) -> int | None:
    """Where the last `dx` of a row starts, counted from 1."""
    found = [place + 1 for place, node in enumerate(row[:-1]) if node.text == "d" and is_differential(node)]
    return found[-1] if found else None
