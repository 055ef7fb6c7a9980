r"""`\Pi_C(x)`, the projection onto a convex set of which nothing more is known. The set is drawn as a ball."""

from derive.meaning.choices import Trait
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.names import Parts, is_capital, letter, parts_of
from derive.meaning.trees import ONE, bracketed, core, joined, relation, spell
from derive.syntax.tree import Node

AS_A_BALL = "a convex set as any ball"


def _set_of(parts: Parts) -> Node | None:
    is_named = parts.stem in (r"\Pi", r"\mathcal{P}") or letter(parts.stem).lower() in ("proj", "project")
    if not is_named or len(parts.subscripts) != 1 or parts.mark or parts.primes:
        return None
    (whole,) = parts.subscripts
    return whole if whole.kind == "name" and is_capital(whole.text) else None


def _ball(whole: Node) -> tuple[Node, Node]:
    centre, radius = (Node("name", rf"\mathrm{{{part} of {letter(spell(whole))}}}") for part in ("centre", "radius"))
    return centre, bracketed(radius, "||")


def _distance(point: Node, centre: Node) -> Node:
    return joined("sum", [bracketed(point), Node("signed", "-", (centre,))])


def projected_onto(drafter: Drafter, parts: Parts, point: Node) -> Node | None:
    """The convex set, if this call is a projection."""
    whole = _set_of(parts)
    if whole is None or point.kind == "list" or not drafter.knowledge.has_said("convex"):
        return None
    defined = drafter.definition(drafter.name(parts))
    if drafter.reading.is_asked or (defined and not any(core(one).text == "argmin" for one in defined.body.walk())):
        return None
    return whole


def draft_projection(drafter: Drafter, parts: Parts, point: Node) -> Draft | None:
    if (whole := projected_onto(drafter, parts, point)) is None:
        return None
    drafter.reading.traits.add(Trait.UNKNOWN_FUNCTION)
    drafter.reading.remarks[AS_A_BALL] = None
    drafter.balls.add(whole)
    centre, radius = _ball(whole)
    gap = _distance(point, centre)
    share = Node("fraction", "", (radius, bracketed(gap, "‖‖")))
    least = joined("product", [Node("word", "min"), bracketed(joined("list", [ONE, share], ","), "()")])
    return drafter.draft(
        joined("sum", [centre, joined("product", [least, Node("operator", r"\cdot"), bracketed(gap)])])
    )


def inside(drafter: Drafter, point: Node, whole: Node) -> Node | None:
    """That a point is in a set, if something has been projected onto it."""
    if whole not in drafter.balls or parts_of(point) is None:
        return None
    centre, radius = _ball(whole)
    return relation(bracketed(_distance(point, centre), "‖‖"), r"\le", radius)
