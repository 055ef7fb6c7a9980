"""Operators that bind a name: sums, products, extremes, integrals and limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from derive.core import build
from derive.core.term import INFINITY, ONE, TRUE, Term
from derive.errors import UnsupportedError
from derive.meaning import choices, conditions, symbols
from derive.meaning.choices import Trait
from derive.meaning.names import (
    INDEX_LETTERS,
    core,
    factors,
    items,
    joined,
    lone_name,
    mentions,
    name_of,
    parts_of,
    spell,
    split_subscripts,
    swap,
    unscripted,
)
from derive.meaning.reader import Reader
from derive.meaning.survey import is_differential
from derive.syntax.tree import EMPTY, Node

OVER = {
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


def _index_text(node: Node) -> str | None:
    if node.kind == "prime" and node.children[0].kind == "name":
        return node.children[0].text + node.text
    return node.text if node.kind == "name" else None


def _shift(node: Node, by: int) -> Node:
    one = Node("number", "1")
    return Node("sum", "", (node, one if by > 0 else Node("signed", "-", (one,))), node.start, node.end)


def _ranges(head: Node) -> list[Range] | None:
    _, below, above = unscripted(head)
    found: list[Range] = []
    for item in items(below, (",", ";", ":", "and")):
        if item.kind == "chain":
            new = _ranges_of_chain(item, above, {known.index for known in found})
            if new is None and found:
                found[-1] = replace(found[-1], condition=joined("list", [*items(found[-1].condition), item], ","))
                continue
        else:
            texts = [_index_text(node) for node in split_subscripts((item,))]
            new = None if None in texts else [Range(str(text), high=above) for text in texts]
        if new is None:
            return None
        found += new
    return found


def _ranges_of_chain(chain: Node, above: Node, known: set[str]) -> list[Range] | None:
    sides, relations = chain.children[::2], [relation.text for relation in chain.children[1::2]]
    if len(sides) >= 3 and set(relations) <= {"<", r"\le"}:
        inner = [[_index_text(node) for node in items(side)] for side in sides[1:-1]]
        high = _shift(sides[-1], -1) if relations[-1] == "<" else sides[-1]
        lows = [_shift(side, 1) if relation == "<" else side for side, relation in zip(sides, relations, strict=False)]
        pairs = [(text, low) for texts, low in zip(inner, lows, strict=False) for text in texts]
        return None if any(text is None for text, _ in pairs) else [Range(str(text), low, high) for text, low in pairs]
    texts = [_index_text(node) for node in items(sides[0])]
    if None in texts or known.intersection(texts):
        return None
    indices = [str(text) for text in texts]
    if relations[0] == "=" and len(sides) == 2:
        low, *rest = items(sides[1], (",", ":"))
        if rest and rest[-1].kind == "chain":
            return None
        return [Range(index, low, rest[-1] if rest else above) for index in indices]
    if relations == [r"\in"]:
        return [Range(index, among=sides[1]) for index in indices]
    if len(sides) == 2 and relations[0] in conditions.COMPARISONS and len(indices) == 1:
        return [Range(indices[0], high=above, condition=chain)]
    return None


def indices_of(head: Node) -> list[str]:
    return [found.index for found in _ranges(head) or ()]


def has_free(node: Node, index: str) -> bool:
    """Whether an index stands in a node outside the reach of an operator that binds it."""
    if node.kind == "product":
        for factor in node.children:
            if core(factor).text in OVER and index in indices_of(factor):
                return False
            if has_free(factor, index):
                return True
        return False
    return _index_text(node) == index or any(has_free(child, index) for child in node.children)


def set_size(node: Node) -> Term:
    return build.sym(f"|{spell(node)}|")


def read_big_operator(reader: Reader, row: Sequence[Node], place: int) -> tuple[Term, int] | None:
    head = row[place]
    base, below, _ = unscripted(head)
    if base.kind not in ("symbol", "word") or (base.kind == "word" and below is EMPTY):
        return None
    if base.text == r"\int":
        return _read_integral(reader, row, place)
    if base.text == "lim":
        return _read_limit(reader, below, joined("product", row[place + 1 :])), len(row)
    if base.text not in OVER:
        return None
    rest = row[place + 1 :]
    if base.kind == "word" and is_optimum(head, joined("product", rest)):
        return _read_optimum(reader, base.text, below, joined("product", rest)), len(row)
    found = _ranges(head) if below is not EMPTY else _implied_range(reader, joined("product", rest))
    if not found or not rest:
        raise UnsupportedError("cannot tell what this runs over", head.span)
    end = _end_of_body(reader, rest, found, base.text)
    return _read_over(reader, OVER[base.text], found, joined("product", rest[:end])), place + 1 + end


def is_optimum(head: Node, body: Node) -> bool:
    r"""`\min_w` is over a name, where `\min_i` is over an index."""
    return unscripted(head)[1] is not EMPTY and not _is_over_indices(head, body)


def _is_over_indices(head: Node, body: Node) -> bool:
    return bool(indices := indices_of(head)) and all(_is_subscript(body, index) for index in indices)


def _is_subscript(body: Node, index: str) -> bool:
    for node in body.walk():
        if node.kind == "script":
            _, below, above = unscripted(node)
            if mentions(below, index.rstrip("'")) or (above.kind == "group" and mentions(above, index)):
                return True
    return False


def _implied_range(reader: Reader, body: Node) -> list[Range]:
    """A bare `\\sum` runs over the one index that is not yet bound."""
    free = [text for text in sorted(INDEX_LETTERS) if _is_subscript(body, text) and has_free(body, text)]
    free = [text for text in free if text not in reader.bound]
    return [Range(free[0])] if len(free) == 1 else []


def _end_of_body(reader: Reader, rest: Sequence[Node], found: list[Range], sign: str) -> int:
    r"""Where it matters, as for `\prod_i x_i \cdot c`, the body ends at a sign after which the index is not used."""
    for place, node in enumerate(rest):
        starts_another = (
            place and sign != r"\sum" and core(node).text == sign and unscripted(rest[place - 1])[0].text not in OVER
        )
        if (place and node.kind == "operator" and node.text in (r"\cdot", r"\times", "/")) or starts_another:
            tail = joined("product", rest[place:])
            if sign != r"\sum" and not any(has_free(tail, item.index) for item in found):
                return len(rest) if reader.choose(choices.LONG_PRODUCT) else place
    return len(rest)


def _read_over(reader: Reader, op: str, found: list[Range], body: Node) -> Term:
    first, rest = found[0], found[1:]
    if first.among.kind == "group" and first.among.text == "{}":
        members = items(first.among.children[0])
        if any(member.text == r"\dots" for member in members):
            first = Range(first.index, members[0], members[-1])
        elif op in ("sum", "prod") and not rest and all(member.kind in ("number", "signed") for member in members):
            return _over_members(reader, op, first.index, members, body)
    if not rest and (separate := _separate_members(reader, first, body)) and op in ("sum", "prod"):
        return _over_members(reader, op, first.index, separate, body)
    index = build.sym(first.index)
    low, high = _limits(reader, first, body)
    # A name that runs over the members of a set is a number like any other, and not its place in the set.
    is_value = first.low is EMPTY and first.index not in INDEX_LETTERS and not _is_subscript(body, first.index)
    names = {first.index: build.sym(f"{{{first.index}}}_{{#}}", index) if is_value else index}
    with reader.binding(names, high if low == ONE else None), reader.by_entry(False):
        term = _read_over(reader, op, rest, body) if rest else reader.read(body)
        if first.condition is not EMPTY:
            term = _only_where(op, term, conditions.read_condition(reader, first.condition))
    if index in {name for size in term.shape for name in size.free}:
        reader.shapes.match(term, build.substitute(term, {index: build.add(index, ONE)}))
        term = reader.shapes.resolve(term)
    if index in {name for size in term.shape for name in size.free}:
        raise UnsupportedError("the terms of this sum differ in shape")
    return build.over(op, term, index, low, reader.shapes.size(high))  # type: ignore[arg-type]


def _separate_members(reader: Reader, found: Range, body: Node) -> list[Node]:
    """A short range over members that were given shapes one by one is written out."""
    if not (found.low.text.isdigit() and found.high.text.isdigit()) or found.condition is not EMPTY:
        return []
    names = (name_of(parts) for node in body.walk() if (parts := parts_of(node)))
    tables = [reader.knowledge.declared.get(name.template, {}) for name in names if name.patterns]
    if all("*" in table or len({member.dimensions for member in table.values()}) < 2 for table in tables):
        return []
    values = range(int(found.low.text), int(found.high.text) + 1)
    return [Node("number", str(value)) for value in values] if len(values) <= max(map(len, tables)) else []


def _over_members(reader: Reader, op: str, index: str, members: Sequence[Node], body: Node) -> Term:
    terms = []
    for member in members:
        with reader.binding({index: reader.read(member)}):
            terms.append(reader.read(_at_member(body, index, member)))
    return build.add(*terms) if op == "sum" else build.mul(*terms)


def _at_member(node: Node, index: str, member: Node) -> Node:
    """With a numeral for the index where it picks a member, so that `w^{[l]}` is the `w^{[2]}` that was declared."""
    if node.kind == "script" and parts_of(node) and member.kind == "number":
        base, below, above = node.children
        above = swap(above, Node("name", index), member) if above.kind == "group" else above
        return replace(node, children=(base, member if below.text == index else below, above))
    return replace(node, children=tuple(_at_member(child, index, member) for child in node.children))


def _limits(reader: Reader, found: Range, body: Node) -> tuple[Term, Term]:
    if found.among is not EMPTY:
        among = found.among
        if among.kind == "group" and among.text == "[]" and among.children[0].kind == "name":
            return ONE, symbols.read_index(reader, among.children[0])
        if (
            any(mentions(among, index) for index in reader.bound)
            or lone_name(among) is None
            or r"\mathbb" in spell(among)
        ):
            raise UnsupportedError("cannot read the set that this runs over", among.span)
        return ONE, set_size(among)
    low = ONE if found.low is EMPTY else symbols.read_index(reader, found.low)
    if found.high is not EMPTY:
        return low, symbols.read_index(reader, found.high)
    if found.low is not EMPTY and low != ONE:
        raise UnsupportedError("this range has no upper limit")
    return low, reader.shapes.unknown(f"range of {found.index}")


def _only_where(op: str, term: Term, condition: Term) -> Term:
    if op == "sum":
        return build.mul(build.indicator(condition), term)
    if op == "prod":
        return build.cases(term, condition, ONE, TRUE)
    raise UnsupportedError("an extreme under a condition is not known to derive")


def _read_optimum(reader: Reader, word: str, below: Node, body: Node) -> Term:
    over = (
        below.children[0]
        if below.kind == "chain" and below.children[1].text == r"\in" and r"\mathbb{R}" in spell(below)
        else below
    )
    if lone_name(over) is None:
        raise UnsupportedError(f"{word} is known over one name with no constraint", below.span)
    objective = reader.scalar(body, "what is optimised")
    variable = reader.read(over)
    best = Term(word if word.startswith("arg") else "arg" + word, (objective, variable), None, variable.shape)  # type: ignore[arg-type]
    return best if word.startswith("arg") else build.at(objective, variable, best)


def differential_in(row: Sequence[Node]) -> int | None:
    """Where the last `dx` of a row starts, counted from 1."""
    found = [place + 1 for place, node in enumerate(row[:-1]) if node.text == "d" and is_differential(node)]
    return found[-1] if found else None


def _read_integral(reader: Reader, row: Sequence[Node], place: int) -> tuple[Term, int]:
    _, below, above = unscripted(row[place])
    if below.text == r"\mathbb{R}" and above is EMPTY:
        above = Node("symbol", r"\infty")
        below = Node("signed", "-", (above,))
    rest = list(row[place + 1 :])
    if len(rest) == 1 and rest[0].kind == "group" and rest[0].children[0].kind == "sum":
        *terms, last = rest[0].children[0].children
        tail = list(factors(last.children[0] if last.kind == "signed" else last))
        kept = joined("product", tail[:-2]) if tail[:-2] else Node("number", "1")
        kept = replace(last, children=(kept,)) if last.kind == "signed" else kept
        rest = [replace(rest[0], children=(joined("sum", [*terms, kept]),)), *tail[-2:]]
    end = _own_differential(rest)
    if EMPTY in (below, above) or end is None or rest[end + 1].kind != "name" or below.kind == "chain":
        raise UnsupportedError("only an integral over one name, between two limits, can be checked", row[place].span)
    name = build.sym(rest[end + 1].text)
    low, high = (reader.scalar(limit, "a limit") for limit in (below, above))
    inner = rest[: end - (end > 0 and rest[end - 1].kind == "operator")]
    with reader.binding({name.data: name}):
        body = reader.read(joined("product", inner)) if inner else ONE
    reader.traits.add(Trait.DERIVATIVE)
    return build.over("integral", body, name, low, high), place + end + 3


def _own_differential(rest: Sequence[Node]) -> int | None:
    depth = 1
    for place, node in enumerate(rest[:-1]):
        depth += (core(node).text == r"\int") - (node.text == "d" and node.kind == "name")
        if depth == 0:
            return place
    return None


def _read_limit(reader: Reader, below: Node, body: Node) -> Term:
    if below.kind != "chain" or below.children[1].text != r"\to" or below.children[0].kind != "name":
        raise UnsupportedError(r"a limit needs a name and a point, as in \lim_{x \to 0}", below.span)
    name, (point, _, side) = build.sym(below.children[0].text), unscripted(below.children[2])
    if side.text not in ("+", "-"):
        point, side = below.children[2], EMPTY
    target = reader.scalar(point, "the point of a limit")
    if target == INFINITY and name.data in INDEX_LETTERS | {"N", "T"} and _is_subscript(body, name.data):
        raise UnsupportedError("the limit of a sequence is not known to derive")
    with reader.binding({name.data: name}):
        term = reader.read(body)
    reader.traits.add(Trait.DERIVATIVE)
    return build.limit(term, name, target, side.text)
