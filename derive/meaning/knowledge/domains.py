r"""Whether a statement stays where a formula holds: one for `f(x)` "for x > 0" says nothing of `f(-1)`."""

import math
from collections.abc import Iterator, Sequence

from derive.meaning import conventions
from derive.meaning.knowledge.heads import head_of
from derive.meaning.knowledge.records import Premise
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import lone_name, name_nodes, names_in
from derive.meaning.ranges import ranges_of
from derive.meaning.survey import Survey
from derive.meaning.trees import (
    OPPOSITE,
    core,
    is_argument,
    items,
    mentions,
    neighbours,
    relation,
    spell,
    stems,
    steps,
    swap,
    unbracketed,
    unscripted,
)
from derive.syntax.tree import EMPTY, Node

Interval = tuple[float, float]
ANY: Interval = (-math.inf, math.inf)
POSITIVE: Interval = (0.0, math.inf)
CONTRARY = {"<": (">", r"\ge"), r"\le": (">",), ">": ("<", r"\le"), r"\ge": ("<",)}
SIZES = conventions.LAST_INDEX | frozenset("nmd")


def is_beside_the_point(premise: Premise, statement: Survey, knowledge: Knowledge) -> bool:
    if _has_other_members(premise, statement) or _is_taken_under_a_mean(premise, statement):
        return True
    if _is_met_at_one_point(premise, statement):
        return True
    if not premise.domain:
        return False
    points = set(_points(Survey((premise.node,)), statement)) if premise.is_universal else set()
    is_inside = all(_is_met(bound, points, knowledge) for bound in premise.domain)
    members = _members(premise, statement)
    return not is_inside or any(_is_outside(*pair, premise.domain, statement, knowledge) for pair in members)


def _has_other_members(premise: Premise, statement: Survey) -> bool:
    if not premise.members:
        return False
    own = {name for node in premise.members for name in names_in(node) if name.indices}
    families = {name.stem for name in own}
    written = (name for node in statement.nodes for name in names_in(node) if name.stem in families)
    return any(name not in own or name.patterns & statement.drawn for name in written)


def _is_met_at_one_point(premise: Premise, statement: Survey) -> bool:
    """`f(x) = 0` says nothing of the other x that an optimum or an integral runs over."""
    left, sign, right = (*premise.node.children, EMPTY, EMPTY, EMPTY)[:3]
    head = head_of(left) if sign.text == "=" and right.text == "0" and not premise.is_universal else None
    if head is None or not head.parameters:
        return False
    moved = statement.drawn | {after.text for before, after in neighbours(statement.everything) if before.text == "d"}
    is_bound = not statement.texts.isdisjoint((r"\int", "min", "max", "argmin", "argmax"))
    return is_bound and any(node.text in moved for node in head.parameters)


def _is_taken_under_a_mean(premise: Premise, statement: Survey) -> bool:
    is_of_a_mean = premise.is_by_chance and not statement.texts.isdisjoint(conventions.EXPECTATION)
    return is_of_a_mean and all(node.text not in conventions.EXPECTATION for node in premise.node.walk())


def outside_its_domain(statement: Survey, knowledge: Knowledge) -> str | None:
    """A function or a sequence that is taken, summed or integrated where its formula was not given."""
    calls = [(head, items(core(one).children[0])) for head, one in neighbours(statement.everything) if is_argument(one)]
    for node, arguments in (*calls, *((node, ()) for side in statement.nodes for node in name_nodes(side))):
        defined = (name := lone_name(node)) and knowledge.definition(name)
        if not (name and defined and defined.domain) or name.template in _templates(defined.body):
            continue
        own, taken = (*defined.name.indices, *defined.parameters), (*name.indices, *arguments)
        pairs = zip(own, taken, strict=True) if len(own) == len(taken) else ()
        if any(_is_outside(*pair, defined.domain, statement, knowledge) for pair in pairs):
            bounds = " and ".join(map(spell, defined.domain))
            return f"{defined.name} has a formula only for {bounds}; give it one here too"
    return None


def _templates(body: Node) -> set[str]:
    return {name.template for name in names_in(body)}


def _points(premise: Survey, statement: Survey) -> Iterator[tuple[Node, Node]]:
    """Each plain argument of a premise, with each that a statement has in its place."""
    for key, arguments in premise.applied.items():
        for own, other in ((own, other) for own in arguments for other in statement.arguments(key)):
            yield from (pair for pair in zip(items(own), items(other), strict=False) if pair[0].kind == "name")


def _members(premise: Premise, statement: Survey) -> Iterator[tuple[Node, Node]]:
    """Likewise of indices, where the premise has one member of a family."""
    own = [name for name in names_in(premise.node) if len(name.indices) == 1]
    for name in (name for node in statement.nodes for name in names_in(node)):
        alike = [one.indices[0] for one in own if one.template == name.template]
        yield from [(alike[0], name.indices[0])] if len(alike) == 1 else ()


def _is_outside(variable: Node, point: Node, domain: Sequence[Node], statement: Survey, knowledge: Knowledge) -> bool:
    """A point that is past a bound or is said to be, or a name that a sum or an integral takes there."""
    denials = [denial for bound in domain for denial in denials_of(swap(bound, variable, point))]
    if denials and point.text not in statement.drawn and not {*denials}.isdisjoint(_bounds_on(point, knowledge)):
        return True
    ends = _ends(point, statement)
    return any(_is_past(bound, variable, end, end is not point) for end in (point, *ends) for bound in domain)


def _is_past(bound: Node, variable: Node, point: Node, is_an_end: bool) -> bool:
    left, sign, right = bound.children
    if sign.text not in OPPOSITE:
        return left == variable and (point == right or point is EMPTY)
    if (value := _number(point)) is not None:
        low, high = allowed_by(bound, variable)
        return not low <= value <= high
    if not is_an_end or variable != (left if sign.text in ("<", r"\le") else right):
        return False
    (size, more), (most, shift) = _shifted(point), _shifted(right if variable == left else left)
    return more > shift if size == most else size.text in SIZES and most.kind != "number"


def _shifted(node: Node) -> tuple[Node, float]:
    shift = _number(node.children[1]) if node.kind == "sum" and len(node.children) == 2 else None
    return (node, 0) if shift is None else (node.children[0], shift)


def _ends(name: Node, statement: Survey) -> Iterator[Node]:
    heads = [node for node in statement.everything if node.kind == "script" and name.kind == "name"]
    for found in (found for head in heads if core(head).text in (r"\sum", r"\prod") for found in ranges_of(head) or ()):
        if found.index == name.text and found.among is found.condition is EMPTY:
            yield from (found.low, found.high)
    variables = {after for before, after in neighbours(statement.everything) if before.text == "d"}
    for head in (head for head in heads if core(head).text == r"\int" and variables == {name}):
        yield from (end for end in unscripted(head)[1:] if not any(node.text == r"\infty" for node in end.walk()))


def _is_met(bound: Node, points: set[tuple[Node, Node]], knowledge: Knowledge) -> bool:
    """`x_t` is taken to be one of the x."""
    bounded = {old for old, _ in points if mentions(bound, old.text)}
    moved = [(old, new) for old, new in points if old in bounded and not (lone_name(new) and core(new) == old)]
    if len(bounded) > 1:  # of `x \le y`, it is not known which way round a step will take them
        return not moved
    return all(_is_shown(bound, old, new, knowledge) for old, new in moved)


def _is_shown(bound: Node, old: Node, new: Node, knowledge: Knowledge) -> bool:
    said = _bounds_on(new, knowledge)
    left, sign, right = swap(bound, old, new).children
    if relation(left, sign.text, right) in said or relation(right, OPPOSITE[sign.text], left) in said:
        return True
    (low, high), allowed = _range(new, knowledge), allowed_by(bound, old)
    return allowed != ANY and allowed[0] <= low and high <= allowed[1]


def _bounds_on(node: Node, knowledge: Knowledge) -> list[Node]:
    said = (one.node for one in knowledge.premises_on(stems(node)) if not one.quality and one.node.kind == "chain")
    return [one for one in said if one.children[1].text in OPPOSITE]


def allowed_by(bound: Node, subject: Node) -> Interval:
    left, sign, right = bound.children[:3]
    if subject not in (left, right) or (value := _number(right if left == subject else left)) is None:
        return ANY
    is_upper = (sign.text in ("<", r"\le")) == (left == subject)
    return (-math.inf, value) if is_upper else (value, math.inf)


def _number(node: Node) -> float | None:
    if node.kind == "signed" and node.text == "-":
        return None if (size := _number(node.children[0])) is None else -size
    return float(node.text) if node.kind == "number" else None


def _range(node: Node, knowledge: Knowledge) -> Interval:
    """As far as its form and the stated bounds show it."""
    node = unbracketed(node)
    if (value := _number(node)) is not None:
        return value, value
    if lone_name(node):
        if bounds := {allowed_by(one, node) for one in _bounds_on(node, knowledge)} - {ANY}:
            return max(low for low, _ in bounds), min(high for _, high in bounds)
        return POSITIVE if core(node).text in conventions.SCALE | conventions.COUNT else ANY
    base, _, above = unscripted(node)
    if base.text in ("‖‖", "||", "e") or above.text == "2" or node.kind == "root":
        return POSITIVE
    parts = [part for part in node.children if part.kind != "operator"]
    keeps_signs = node.kind in ("sum", "product", "fraction") and all(_range(one, knowledge)[0] >= 0 for one in parts)
    return POSITIVE if keeps_signs else ANY


def denials_of(node: Node) -> list[Node]:
    """The orders of the same two names that cannot hold beside this one."""
    left, sign, right = steps(node)[0] if node.kind == "chain" else (EMPTY, "", EMPTY)
    if sign not in CONTRARY or not (lone_name(left) and lone_name(right)):
        return []
    return [
        one
        for other in CONTRARY[sign]
        for one in (relation(left, other, right), relation(right, OPPOSITE[other], left))
    ]
