"""A formula that spells out what a word would say of a function: smooth, Lipschitz, convex or strongly convex."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import permutations, product

from derive.meaning import conventions
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.knowledge.records import Reach
from derive.meaning.names import lone_name, parts_of
from derive.meaning.trees import core, is_argument, neighbours, relation, scripted, steps, unscripted
from derive.syntax.parser import parse_formula
from derive.syntax.tree import EMPTY, Node

TURNED = {r"\ge": r"\le", r"\succeq": r"\preceq"}
TANGENTS = (r"\langle \nabla f(x), y - x \rangle", r"\langle y - x, \nabla f(x) \rangle", r"\nabla f(x)^T (y - x)")
GAPS = (r"\|y - x\|", r"\|x - y\|", "|x - y|")
# Of a function f, its points x and y, and a constant L.
FORMS = {
    "smooth": (
        r"\|\nabla f(x) - \nabla f(y)\| \le L {gap}",
        r"\|\nabla f(x) - \nabla f(y)\|^2 \le L^2 {gap}^2",
        r"|f'(x) - f'(y)| \le L {gap}",
        r"\|\nabla^2 f(x)\| \le L",
        r"|f''(x)| \le L",
    ),
    "lipschitz": (r"|f(x) - f(y)| \le L {gap}", r"|f'(x)| \le L", r"\|\nabla f(x)\| \le L"),
    "convex": (r"f(x) + {tangent} \le f(y)", r"0 \preceq \nabla^2 f(x)", r"0 \le f''(x)"),
    "strongly convex": (
        r"f(x) + {tangent} + \frac{L}{2} {gap}^2 \le f(y)",
        r"L I \preceq \nabla^2 f(x)",
    ),
}
CEILING = r"\nabla^2 f(x) \preceq L I"  # of a convex function, this is smoothness
MAX_NODES = 70


@cache
def _qualities() -> dict[Node, str]:
    found = {parse_formula(CEILING)[0].node: CEILING}
    for quality, forms in FORMS.items():
        for form, gap, tangent in product(forms, GAPS, TANGENTS):
            found[parse_formula(form.replace("{gap}", gap).replace("{tangent}", tangent))[0].node] = quality
    return found


def take_regularity(recorder: Recorder, chain: Node, latex: str) -> None:
    """Of a chain that is said of all points."""
    if chain.children[1].text == "=" or sum(1 for _ in chain.walk()) > MAX_NODES:
        return
    said = [one for step in steps(chain) for one in _said_by(*step, recorder.quantified)]
    for quality, function, constants in said:
        earlier = (one.quality for one in recorder.known.premises_on([core(function).text]) if one.node == function)
        known = {*earlier, *(one for one, _, _ in said)}
        if quality == CEILING and known.isdisjoint(("convex", "strongly convex")):
            continue
        if quality == "lipschitz" and "strongly convex" in known:
            continue  # no function is both on the whole space, so it is meant on a part
        saved, block = recorder.reach, recorder.place.block
        recorder.reach = saved if block and block.kind == "assumption" else min(saved, Reach.SECTION)
        recorder.add(function, latex, quality="smooth" if quality == CEILING else quality, details=constants)
        recorder.reach = saved


def _is_any_point(node: Node, quantified: frozenset[str]) -> bool:
    parts = parts_of(node)
    if parts is None or parts.mark or parts.upper is not EMPTY or parts.stem.startswith(conventions.ESTIMATE):
        return False
    return all(one.text in ("1", "2") for one in parts.subscripts) and (not quantified or parts.stem in quantified)


def _said_by(
    left: Node, sign: str, right: Node, quantified: frozenset[str]
) -> Iterator[tuple[str, Node, tuple[Node, ...]]]:
    step = _plain(relation(right, TURNED[sign], left) if sign in TURNED else relation(left, sign, right))
    calls = [(head, core(after).children[0]) for head, after in neighbours(step.walk()) if is_argument(after)]
    calls = [(head.children[0] if head.kind == "prime" else head, point) for head, point in calls if lone_name(point)]
    functions, points = {head for head, _ in calls}, list(dict.fromkeys(point for _, point in calls))
    if len(functions) != 1 or len(points) > 2 or not lone_name(function := functions.pop()):
        return
    if not all(_is_any_point(point, quantified) for point in points):
        return
    for order in permutations(points):
        letters = dict(zip((function, *order), "fxy", strict=False))
        constants = tuple(dict.fromkeys(_other_names(step, letters)))
        if quality := _qualities().get(_lettered(step, letters | dict.fromkeys(constants[:1], "L"))):
            yield quality, function, constants
            return


def _plain(node: Node) -> Node:
    """Without the labels that change nothing here."""
    base, below, above = unscripted(node)
    if base.text in conventions.IDENTITY:
        return Node("name", "I")
    if base is node:
        return replace(node, children=tuple(map(_plain, node.children))) if node.children else node
    is_idle = base.text == r"\nabla" or (base.text == "‖‖" and below.text == "2")
    above = Node("name", "T") if above.text in conventions.TRANSPOSE else above
    return scripted(_plain(base), EMPTY if is_idle else below, above)


def _other_names(node: Node, known: Mapping[Node, str]) -> Iterator[Node]:
    base, below, above = unscripted(node)
    if node in known or node.text in ("I", "T"):
        return
    if base.kind == "name":
        yield scripted(base, below) if above.text == "2" else node
    else:
        yield from (name for child in node.children for name in _other_names(child, known))


def _lettered(node: Node, letters: Mapping[Node, str]) -> Node:
    base, below, above = unscripted(node)
    if node in letters:
        return Node("name", letters[node])
    if above.text == "2" and scripted(base, below) in letters:
        return scripted(Node("name", letters[scripted(base, below)]), EMPTY, above)
    return replace(node, children=tuple(_lettered(child, letters) for child in node.children))
