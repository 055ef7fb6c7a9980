r"""What textbooks write for a formula without defining it: `F_X(x)`, `M_X(t)`, `\bar X`, `f^{-1}(f(x))`."""

from collections.abc import Sequence
from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.choices import Trait
from derive.meaning.drafting import calls
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.scripts import decorate
from derive.meaning.knowledge.hats import HAT, hatless
from derive.meaning.knowledge.heads import is_of_a_variable
from derive.meaning.names import Parts, as_inverse, is_word, letter, parts_of
from derive.meaning.survey import Survey
from derive.meaning.trees import ONE, bracketed, core, factors, is_argument, joined, relation, scripted, unscripted
from derive.syntax.tree import EMPTY, Node


def _called(head: Node, inside: Node, brackets: str = "()") -> Node:
    return joined("product", [head, bracketed(inside, brackets)])


def draft_shorthand(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    following = row[place + 1] if place + 1 < len(row) else EMPTY
    if not is_argument(following) or (inside := core(following).children[0]).kind in ("list", "empty", "chain"):
        return None
    head, parts = row[place], parts_of(row[place])
    meant = (
        (_of_a_variable(drafter, parts, inside) or _undone(parts, inside) or _bias(drafter, parts, inside))
        if parts
        else None
    )
    if (meant := meant or _slope_of_an_inverse(head, inside)) is None:
        return None
    with drafter.elsewhere(Survey((*drafter.survey.nodes, meant)), drafter.bound, drafter.within):
        draft = drafter.draft(meant)
    return decorate(drafter, draft, following), place + 2


def _of_a_variable(drafter: Drafter, parts: Parts, inside: Node) -> Node | None:
    """Its distribution function, or its moment generating function. One that has a formula tells of a law unread."""
    if not is_of_a_variable(parts) or parts.exponent is not EMPTY:
        return None
    kin = filter(None, map(parts_of, drafter.statement.everything))
    formulas = (drafter.definition(calls.function_name(drafter, one)) for one in kin if one.stem == parts.stem)
    if any(one and {node.text for node in one.body.walk()}.isdisjoint(_CHANCE) for one in formulas):
        return None
    has_a_density = "f_" in drafter.statement.applied  # the outcomes of a sample are few, and have none
    if has_a_density or calls.definition_of(drafter, parts, inside):
        return None
    drafter.reading.traits.add(Trait.CONVENTION)
    if parts.stem == "F":
        return _called(Node("name", r"\mathbb{P}"), relation(parts.subscripts[0], r"\le", inside))
    times = [bracketed(inside, "()"), Node("operator", r"\cdot"), bracketed(parts.subscripts[0], "()")]
    return _called(Node("name", r"\mathbb{E}"), _called(Node("word", "exp"), joined("product", times)), "[]")


def _bias(drafter: Drafter, parts: Parts, inside: Node) -> Node | None:
    r"""That of `\hat\theta` is from θ."""
    if (
        letter(parts.stem).lower() != "bias"
        or not inside.text.startswith(HAT)
        or calls.definition_of(drafter, parts, inside)
    ):
        return None
    drafter.reading.traits.add(Trait.CONVENTION)
    true = Node("signed", "-", (replace(inside, text=hatless(inside.text)),))
    gap = bracketed(joined("sum", [_called(Node("name", r"\mathbb{E}"), inside, "[]"), true]), "()")
    return scripted(gap, EMPTY, parts.exponent)


def _may_have_an_inverse(parts: Parts) -> bool:
    return letter(parts.stem) in conventions.ACTIVATION | {"F", "G", "T", r"\Phi"} or is_word(parts.stem)


def _undone(outer: Parts, inside: Node) -> Node | None:
    row = factors(inside)
    inner = parts_of(row[0]) if len(row) == 2 and row[1].kind == "group" and is_argument(row[1]) else None
    if inner is None or not _may_have_an_inverse(outer) or outer.stem[8:-1] in ("sin", "cos", "tan"):
        return None
    pairs = ((outer, inner), (inner, outer))
    is_a_pair = any(as_inverse(one) is not one and replace(one, exponent=EMPTY) == other for one, other in pairs)
    return row[1] if is_a_pair and row[1].children[0].kind != "list" else None


def _slope_of_an_inverse(head: Node, inside: Node) -> Node | None:
    r"""`(f^{-1})'(y)`."""
    bracket = head.children[0] if head.kind == "prime" and head.text == "'" else EMPTY
    inverse = bracket.children[0] if bracket.kind == "group" and bracket.text == "()" else EMPTY
    parts = parts_of(inverse)
    if parts is None or as_inverse(parts) is parts or not _may_have_an_inverse(parts):
        return None
    slope = Node("prime", "'", (scripted(*unscripted(inverse)[:2]),))
    return Node("fraction", "", (ONE, _called(slope, _called(inverse, inside))), head.start, inside.end)


_CHANCE = conventions.EXPECTATION | conventions.DENSITY - {"p", "q"}
