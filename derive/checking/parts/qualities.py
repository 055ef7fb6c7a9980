"""The bounds that go with what the words say of a function: convex, smooth or Lipschitz."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from derive.core import build
from derive.core.sketches import Link
from derive.errors import DeriveError
from derive.meaning.knowledge.records import Premise
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import parts_of
from derive.meaning.sketching.terms import Sketcher
from derive.meaning.survey import Survey, key_of
from derive.meaning.trees import factors, swap
from derive.syntax.parser import parse_expression
from derive.syntax.tree import Node

_POINTS = {"u": r"\mathfrak{u}", "v": r"\mathfrak{v}"}  # names that no document has a meaning for
_TANGENT = r"f(u) + \langle \nabla f(u), v - u \rangle"
# A lower and an upper side. K is the constant of the first quality.
BOUNDS: dict[tuple[str, ...], list[tuple[str, str]]] = {
    ("convex",): [(_TANGENT, "f(v)")],
    ("concave",): [("f(v)", _TANGENT)],
    ("strongly convex",): [(rf"{_TANGENT} + \frac{{K}}{{2}} \|v - u\|^2", "f(v)")],
    ("smooth",): [
        ("f(v)", rf"{_TANGENT} + \frac{{K}}{{2}} \|v - u\|^2"),
        (r"\|\nabla f(u) - \nabla f(v)\|", r"K \|u - v\|"),
    ],
    ("smooth", "convex"): [(rf"{_TANGENT} + \frac{{1}}{{2 K}} \|\nabla f(u) - \nabla f(v)\|^2", "f(v)")],
    ("lipschitz",): [("f(u) - f(v)", r"K \|u - v\|"), (r"\|\nabla f(u)\|", "K")],
}
_parsed = cache(parse_expression)


def by_qualities(sketcher: Sketcher, knowledge: Knowledge, sides: Survey) -> Iterator[Link]:
    if knowledge.setting("vector norm") not in ("", "2"):
        return  # a gradient would be measured in the dual norm
    said = [one for one in knowledge.premises_on(key.removesuffix("_") for key in sides.applied) if one.quality]
    of_functions = {(one.node, one.quality): one for one in said if _is_applied(one.node, sides)}
    general = frozenset(map(build.sym, _POINTS.values()))
    for (function, quality), premise in of_functions.items():
        for (first, *others), bounds in BOUNDS.items():
            also = [of_functions.get((function, other)) for other in others]
            for bound in bounds if first == quality and all(also) else ():
                if premise.details or "K" not in "".join(bound):
                    with suppress(DeriveError):
                        low, high = sketcher.sketch(*(_written(side, premise) for side in bound), is_bound=True)
                        latex = " and ".join(one.latex for one in (premise, *also) if one)
                        relation = build.rel(low, r"\le", high)
                        indices = frozenset(name for name in relation.free if name.name in ("i", "j", "t"))
                        yield Link(relation, latex, indices, general)


def _is_applied(function: Node, sides: Survey) -> bool:
    parts = parts_of(function) if len(factors(function)) == 1 else None
    return parts is not None and key_of(parts) in sides.applied


def _written(side: str, premise: Premise) -> Node:
    """The constant goes in last, since it may be called anything."""
    node = _parsed(side)
    for old, new in (*_POINTS.items(), ("K", r"\mathfrak{K}")):
        node = swap(node, Node("name", old), Node("name", new))
    node = swap(node, Node("name", "f"), premise.node)
    return (
        swap(node, Node("name", r"\mathfrak{K}"), Node("group", "{}", premise.details[:1])) if premise.details else node
    )
