r"""A run of like terms in which one index is out of step: `a_1 x_1 + a_2 x_2 + \dots + a_n x_2`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from derive.errors import NotationError
from derive.meaning.names import letter, split_subscripts
from derive.meaning.trees import is_dots, items, spell, unscripted, unsigned
from derive.syntax.tree import Node


@dataclass(frozen=True, slots=True)
class _Member:
    shape: tuple[str, ...]  # all of it but its indices
    indices: tuple[Node, ...]
    is_past_dots: bool


def out_of_step(side: Node, latex: str) -> NotationError | None:
    slices = {
        part for node in side.walk() if node.text == "[]" for part in items(node.children[0]) if _is_a_slice(part)
    }
    for run in (run for node in side.walk() if node not in slices for run in _runs(node) if len(run) > 2):
        for _, group in groupby(_members(run), lambda member: member.shape):
            if found := _odd_index(list(group)):
                index, due = found
                if not due:
                    return NotationError("these dots stand for no term, between 1 and 2", index.span)
                fix = (index.span, due) if latex[slice(*index.span)] == index.text and len(due) == 1 else None
                message = f"the terms beside it call for {due} here, and not {spell(index)}"
                return NotationError(message, index.span, fix=fix)
    return None


def _is_a_slice(node: Node) -> bool:
    r"""The `l_1 \dots l_2` of `a[l_1 \dots l_2]` runs from one to the other."""
    return node.kind == "product" and len(node.children) == 3 and is_dots(node.children[1])


def _runs(node: Node) -> Iterator[Sequence[Node]]:
    if node.kind in ("sum", "product") and not any(map(is_dots, node.children)):
        return  # the factors of a path, or a few chosen terms, need not count up
    if node.kind in ("sum", "row") or (node.kind, node.text) == ("list", ","):
        yield node.children
    elif node.kind == "product":
        yield [factor for factor in node.children if factor.kind != "operator"]
    elif node.kind == "matrix" and len({len(row.children) for row in node.children}) == 1:
        yield from zip(*(row.children for row in node.children), strict=True)


def _members(run: Sequence[Node]) -> Iterator[_Member]:
    for place, node in enumerate(run):
        if not is_dots(node):
            shape: list[str] = []
            indices = tuple(_indices(unsigned(node), shape))
            yield _Member(tuple(shape), indices, place > 0 and is_dots(run[place - 1]))


def _indices(node: Node, shape: list[str]) -> Iterator[Node]:
    """Fills in the shape as it goes."""
    shape.append(letter(node.text) if node.kind == "name" else node.kind + node.text)
    if node.kind != "script":
        for child in node.children:
            yield from _indices(child, shape)
        return
    base, below, above = unscripted(node)
    yield from _indices(base, shape)
    own = [digit for index in split_subscripts(items(below)) for digit in _digits(index)]
    if above.kind == "group" and above.text == "()" and not own:  # beside a subscript, it is a stage
        own += items(above.children[0])
    else:
        yield from _indices(above, shape)
    shape.append(str(len(own)))
    yield from own


def _digits(index: Node) -> list[Node]:
    if index.kind != "number" or len(index.text) != 2:
        return [index]
    return [Node("number", digit, (), index.start + at, index.start + at + 1) for at, digit in enumerate(index.text)]


def _odd_index(members: Sequence[_Member]) -> tuple[Node, str] | None:
    """The one index that breaks its column, with what is due there if the others show it."""
    gaps = [place for place, member in enumerate(members) if member.is_past_dots and place]
    if len(gaps) > 1 or len(members) < 2:
        return None
    gap = gaps[0] if gaps else len(members)
    columns = list(zip(*(member.indices for member in members), strict=True))
    texts = [[spell(index) for index in column] for column in columns]
    odd = [place for place, column in enumerate(texts) if not _is_regular(column, gap)]
    if len(odd) != 1:
        return None
    column = texts[odd[0]]
    moving = [other for other in texts if other is not column and len(set(other)) > 1]
    for pattern in _patterns(column, moving, gap, is_alone=len(texts) == 1):
        if len(edits := [place for place, due in enumerate(pattern) if due != column[place]]) == 1:
            return columns[odd[0]][edits[0]], pattern[edits[0]]
    return (columns[odd[0]][-1], "") if gaps and column == ["1", "2"] else None


def _is_regular(column: list[str], gap: int) -> bool:
    """It stays, or it moves on and leaves something for its dots to stand for."""
    return len(set(column)) in (1, len(column)) and column[gap - 1 : gap + 1] != ["1", "2"]


def _patterns(column: list[str], moving: Sequence[list[str]], gap: int, is_alone: bool) -> Iterator[list[str]]:
    """What a column may have been meant as. Where an end alone differs from a fixed index, that is often the point."""
    if gap < len(column) and moving:
        may_go_over_a_grid = gap > 1 and len(set(column[:gap])) == 1 and not column[-1].isdigit()
        yield from () if may_go_over_a_grid and column[0] == moving[0][0] else moving
        is_numbered = all(map(str.isdigit, column)) and not moving[0][-1].isdigit()
        if len(column) > 2 and (column[0] == column[-1] or is_numbered):
            yield [column[0]] * len(column)
    if gap > 2 and len(column) > 2 + is_alone and column[0] in ("0", "1") and len(set(column)) == len(column) - 1:
        counted = [str(int(column[0]) + place) for place in range(gap)]
        if counted[-1] == column[gap - 1]:
            yield counted + column[gap:]
