"""The bounds that go with what is said of a function: convex, smooth, least somewhere; and with a projection."""

import re
from collections.abc import Iterator
from contextlib import suppress

from derive.core import build
from derive.core.sketches import Link
from derive.errors import DeriveError
from derive.meaning.knowledge.records import Premise, Reach
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import parts_of
from derive.meaning.outline.steps import Step
from derive.meaning.sketching.terms import Sketcher
from derive.meaning.survey import Survey, key_of
from derive.meaning.trees import bracketed, factors, joined, spell, stems, swap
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
_SPELLS_OUT = re.compile(r"\b(?:if|iff|i\.?e|that is|namely|mean(?:s|ing))\b")  # what a quality is, which is no claim


def by_qualities(sketcher: Sketcher, step: Step, knowledge: Knowledge) -> Iterator[Link]:
    if knowledge.setting("vector norm") not in ("", "2"):
        return  # a gradient would be measured in the dual norm
    sides = Survey((step.left.node, step.right.node))
    said = [one for one in knowledge.premises_on(key.removesuffix("_") for key in sides.applied) if one.quality]
    if not step.is_later and _SPELLS_OUT.search(step.sentence):
        said = [one for one in said if knowledge.distance(one) > Reach.SENTENCE]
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


def by_minimisers(sketcher: Sketcher, step: Step, knowledge: Knowledge) -> Iterator[Link]:
    sides = Survey((step.left.node, step.right.node))
    anywhere = Node("name", _POINTS["u"])
    for one in knowledge.premises_on(key.removesuffix("_") for key in sides.applied):
        if one.quality == "least" and len(row := factors(one.node)) == 2 and _is_applied(row[0], sides):
            with suppress(DeriveError):
                elsewhere = joined("product", [row[0], bracketed(anywhere, "()")])
                low, high = sketcher.sketch(one.node, elsewhere, is_bound=True)
                yield Link(build.rel(low, r"\le", high), one.latex, general=frozenset([build.sym(anywhere.text)]))


def by_projections(sketcher: Sketcher, step: Step, knowledge: Knowledge) -> Iterator[Link]:
    """A projection onto a convex set is nearer to each point of the set, by Pythagoras, and moves no two apart."""
    u, v = _POINTS.values()
    for whole in sketcher.convex_sets:
        own = rf"\Pi_{{{spell(whole)}}}({u})"
        bounds = [(rf"\|{own} - \Pi_{{{spell(whole)}}}({v})\|", rf"\|{u} - {v}\|", f"{spell(whole)} is convex")]
        said = knowledge.premises_on(stem for side in (step.left, step.right) for stem in stems(side.node))
        for one in (one for one in said if one.quality == "inside" and one.details == (whole,)):
            point = spell(one.node)
            bounds.append((rf"\|{own} - {point}\|^2 + \|{u} - {own}\|^2", rf"\|{u} - {point}\|^2", one.latex))
        for low, high, latex in bounds:
            with suppress(DeriveError):
                left, right = sketcher.sketch(parse_expression(low), parse_expression(high), is_bound=True)
                yield Link(build.rel(left, r"\le", right), latex, general=frozenset(map(build.sym, (u, v))))


def _is_applied(function: Node, sides: Survey) -> bool:
    parts = parts_of(function) if len(factors(function)) == 1 else None
    return parts is not None and key_of(parts) in sides.applied


def _written(side: str, premise: Premise) -> Node:
    """The constant goes in last, since it may be called anything."""
    node = parse_expression(side)
    for old, new in (*_POINTS.items(), ("K", r"\mathfrak{K}")):
        node = swap(node, Node("name", old), Node("name", new))
    node = swap(node, Node("name", "f"), premise.node)
    return swap(node, Node("name", r"\mathfrak{K}"), bracketed(premise.details[0], "()")) if premise.details else node
