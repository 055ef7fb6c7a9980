"""An equation between indefinite integrals is one between their derivatives."""

from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.outline.steps import Step
from derive.meaning.ranges import differential_in
from derive.meaning.survey import Survey
from derive.meaning.trees import ZERO, factors, joined, mentions, terms_of
from derive.syntax.tree import Node


def differentiated(step: Step) -> tuple[Node, Node] | None:
    r"""None unless the right side still has the variable: `\int p(x) dx = 1` is over all values."""
    terms = [term for side in (step.left, step.right) for term in terms_of(side.node)]
    integrals = [parts for term in terms if (parts := _split(term))]
    count = sum(node.text == r"\int" for term in terms for node in term.walk())
    variables = {variable for _, variable in integrals}
    if step.relation != "=" or not integrals or count > len(integrals) or len(variables) != 1:
        return None
    variable = variables.pop()
    is_marginal = any(node.kind == "list" for integrand, _ in integrals for node in integrand.walk())
    has_a_point_mass = any(r"\delta" in Survey((integrand,)).applied for integrand, _ in integrals)
    if (
        is_marginal
        or has_a_point_mass
        or not any(
            mentions(term, variable.text) and conventions.EXPECTATION.isdisjoint(node.text for node in term.walk())
            for term in terms
            if not _split(term)
        )
    ):
        return None
    return _slope(step.left.node, variable), _slope(step.right.node, variable)


def _split(term: Node) -> tuple[Node, Node] | None:
    r"""`c \int f dx` as `c f` and `x`."""
    if term.kind == "signed":
        found = _split(term.children[0])
        return found and (replace(term, children=(found[0],)), found[1])
    row = factors(term)
    start = next((place for place, node in enumerate(row) if node.text == r"\int"), None)
    if start is None or differential_in(row) != len(row) - 1 or row[-1].kind != "name":
        return None
    if any(mentions(node, row[-1].text) for node in row[:start]):
        return None
    inside = row[start + 1 : -3 if row[-3].kind == "operator" else -2]
    integrand = Node("group", "[]", (joined("product", inside or [Node("number", "1")]),))
    return joined("product", [*row[:start], Node("operator", r"\cdot"), integrand][not start :]), row[-1]


def _slope(side: Node, variable: Node) -> Node:
    d = Node("name", "d")
    operator = Node("fraction", "", (d, Node("product", "", (d, variable))))
    terms = [
        found[0] if (found := _split(term)) else Node("product", "", (operator, Node("group", "[]", (term,))))
        for term in terms_of(side)
        if term.text not in ("C", "const", "constant")
    ]
    return replace(joined("sum", terms or [ZERO]), start=side.start, end=side.end)
