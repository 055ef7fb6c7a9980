r"""A statement about a sequence of variables, written out for a short one: `p(x_{1:T})` as `p(x_1, x_2, x_3)`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.ranges import has_free, ranges_of
from derive.meaning.survey import Survey
from derive.meaning.trees import (
    ONE,
    SEPARATORS,
    bracketed,
    core,
    is_argument,
    is_dots,
    items,
    joined,
    scripted,
    stems,
    terms_of,
    unbracketed,
    unscripted,
    unsigned,
)
from derive.syntax.tree import EMPTY, Node

Counts = Mapping[str, int]
STEPS = frozenset("t i j k".split())  # any other letter is a length
MAX_MEMBERS = 7
_FOLDS = {r"\sum": "sum", r"\prod": "product"}
_DENSITIES = conventions.DENSITY | {r"\pi", "H", "I"}


def counts_for(statement: Survey) -> Counts | None:
    """A length, and a step within it, with room for two more members on each side than any offset reaches."""
    ends = [end for inside in _arguments(statement) for end in _ends_in(items(inside, SEPARATORS))]
    letters = {stem for end in ends for stem in stems(end)}
    if not letters and not _has_a_step_back(statement):
        return None
    heads = (node for node in statement.everything if node.kind == "script" and core(node).text in _FOLDS)
    letters |= {stem for head in heads for stem in stems(unscripted(head)[2])}
    steps = {text for text in STEPS if any(has_free(side, text) for side in statement.nodes)}
    lengths = letters - STEPS
    if len(steps) > 1 or len(lengths) > 1:
        return None
    if lengths and not steps and (shown := _whole_steps_shown(statement)):
        return dict.fromkeys(lengths, shown)
    offsets = (unsigned(term).text for node in statement.everything for term in terms_of(_place_of(node))[1:])
    reach = 1 + max((int(text) for text in offsets if text.isdigit()), default=1)
    return dict.fromkeys(steps, 1 + reach) | dict.fromkeys(lengths, 1 + reach + reach * bool(steps)) or None


def _whole_steps_shown(statement: Survey) -> int:
    """Of a product that trails off in dots: the last step of which all the variables are written."""
    rows = (side.children for side in statement.nodes if side.kind == "product" and is_dots(side.children[-1]))
    last: dict[Node, int] = {}
    for node in (node for row in rows for factor in row for node in factor.walk()):
        if (place := _whole(_place_of(node), {})) is not None:
            last[core(node)] = max(place, last.get(core(node), 0))
    return min(last.values(), default=0) * (min(last.values(), default=0) > 1)


def _has_a_step_back(statement: Survey) -> bool:
    """Whether a sum or a product runs over densities of `x_{t-1}`."""
    places = (_place_of(node) for inside in _arguments(statement) for node in items(inside, SEPARATORS))
    return any(place.kind == "sum" and not statement.summed.isdisjoint(stems(place)) for place in places)


def _arguments(statement: Survey) -> Iterator[Node]:
    return (inside for key, own in statement.applied.items() if key.rstrip("_") in _DENSITIES for inside in own)


def _place_of(node: Node) -> Node:
    """The index of a member, above or below."""
    base, below, above = unscripted(node)
    if node.kind == "chain":
        return _place_of(node.children[0])
    is_raised = above.text == ":" or (is_argument(above) and below is EMPTY)
    return (
        EMPTY
        if base.kind != "name"
        else above.children[0]
        if is_argument(above) and is_raised
        else (above if is_raised else below)
    )


def _at(node: Node, place: Node) -> Node:
    base, below, above = unscripted(node)
    if node.kind == "chain":
        return replace(
            node, children=tuple(one if _place_of(one) is EMPTY else _at(one, place) for one in node.children)
        )
    if _place_of(node) is below:
        return scripted(base, place, above)
    return scripted(base, below, bracketed(place, "()"))


def _ends(node: Node) -> tuple[Node, Node] | None:
    r"""Of `x_{a:b}`, `x_{<t}` or `x_{\le t}`."""
    place = _place_of(node)
    if place.kind == "list" and place.text == ":" and len(place.children) == 2:
        return place.children[0], place.children[1]
    if place.kind == "chain" and place.children[0].kind == "empty" and place.children[1].text in ("<", r"\le"):
        less = [Node("signed", "-", (ONE,))] * (place.children[1].text == "<")
        return ONE, joined("sum", [*terms_of(place.children[2]), *less])
    return None


def _ends_in(row: Sequence[Node]) -> Iterator[Node]:
    for place, node in enumerate(row):
        yield from _ends(node) or ()
        if is_dots(node) and 0 < place < len(row) - 1:
            yield from (_place_of(row[place - 1]), _place_of(row[place + 1]))


def _whole(node: Node, counts: Counts) -> int | None:
    total = 0
    for term in terms_of(unbracketed(node)):
        text = unsigned(term).text
        if not (text in counts or (text.isdigit() and len(text) < 3)) or (term.kind == "signed" and term.text != "-"):
            return None
        total += (counts[text] if text in counts else int(text)) * (-1 if term.kind == "signed" else 1)
    return total


def _between(low: Node, high: Node, counts: Counts) -> range | None:
    first, last = _whole(low, counts), _whole(high, counts)
    return None if first is None or last is None or first < 0 or last - first >= MAX_MEMBERS else range(first, last + 1)


def _run(first: Node, last: Node, counts: Counts) -> range | None:
    r"""`x_{t-1}, \dots, x_1` goes down, and `x_1, \dots, x_{t-1}` may be empty."""
    ends = [_whole(end, counts) or 0 for end in (first, last)]
    goes_down = first.kind != "number" and (last.kind == "number" or ends[0] > ends[1] + 1)
    places = _between(last, first, counts) if goes_down else _between(first, last, counts)
    return places[::-1] if goes_down and places else places


def _members(node: Node, places: range) -> list[Node]:
    return [_at(node, Node("number", str(place))) for place in places]


def unrolled(node: Node, counts: Counts) -> Node:
    if node.kind == "name" and node.text in counts:
        return Node("number", str(counts[node.text]), (), *node.span)
    if node.kind != "chain" and (ends := _ends(node)) and (places := _between(*ends, counts)) is not None:
        return joined("list", _members(node, places), ",")
    if node.kind != "chain" and (place := _whole(_place_of(node), counts)) is not None and place >= 0:
        return _members(node, range(place, place + 1))[0]
    if node.kind == "product":
        return joined("product", list(_factors(node.children, counts)))
    if node.kind == "list" and node.text == ",":
        return joined("list", [one for item in _without_dots(node.children, counts) for one in items(item)], ",")
    parts = [child if _is_a_transpose(node, child) else unrolled(child, counts) for child in node.children]
    if node.kind == "list":
        return joined("list", [part for part in parts if part is not EMPTY], node.text)
    return replace(node, children=tuple(parts)) if parts else node


def _is_a_transpose(node: Node, child: Node) -> bool:
    return child.text == "T" and child is unscripted(node)[2] and core(node).text not in _FOLDS


def _without_dots(row: Sequence[Node], counts: Counts) -> list[Node]:
    for place in (place for place, node in enumerate(row[1:-1], 1) if is_dots(node)):
        before, after = row[place - 1], row[place + 1]
        places = _run(_place_of(before), _place_of(after), counts)
        if places is not None and _at(before, ONE) == _at(after, ONE):
            earlier = [unrolled(node, counts) for node in row[: place - 1]]
            return [*earlier, *_members(before, places), *_without_dots(row[place + 2 :], counts)]
    return [unrolled(node, counts) for node in row]


def _factors(row: Sequence[Node], counts: Counts) -> Iterator[Node]:
    for place, node in enumerate(row):
        found = (ranges_of(node) or ()) if node.kind == "script" and core(node).text in _FOLDS else ()
        if len(found) == 1 and found[0].condition is EMPTY and (own := _between(found[0].low, found[0].high, counts)):
            index, rest = found[0].index, row[place + 1 :]
            end = len(rest) if core(node).text == r"\sum" else _end_of_product(rest, index)
            terms = [bracketed(unrolled(joined("product", rest[:end]), {**counts, index: value})) for value in own]
            yield bracketed(joined(_FOLDS[core(node).text], terms))
            yield from _factors(rest[end:], counts)
            return
        if is_dots(node) and place:
            continue  # right if two factors are shown before the last, and otherwise the claim only fails
        new = unrolled(node, counts)
        is_differential = place and row[place - 1].text == "d" and _ends(node)
        yield from [one for member in items(new) for one in (row[place - 1], member)][1:] if is_differential else [new]


def _end_of_product(row: Sequence[Node], index: str) -> int:
    """After the last factor with its index, short of another product."""
    end = next((place for place, node in enumerate(row) if place and core(node).text in _FOLDS), len(row))
    return max((place + 1 for place, node in enumerate(row[:end]) if has_free(node, index)), default=end)
