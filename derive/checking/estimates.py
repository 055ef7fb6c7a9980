"""A sample mean stands for the expectation that it estimates."""

from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.outline.steps import Step
from derive.meaning.ranges import Range, ranges_of
from derive.meaning.trees import (
    bracketed,
    core,
    factors,
    items,
    joined,
    mentions,
    relation,
    scripted,
    spell,
    stems,
    swap,
    unscripted,
)
from derive.syntax.tree import EMPTY, Node


def as_expectations(step: Step) -> tuple[Node, Node] | None:
    """The sides, with the sum over samples as that many times the mean that the other side takes."""
    for exact, estimate in ((step.left.node, step.right.node), (step.right.node, step.left.node)):
        heads = [node for node in exact.walk() if core(node).text in conventions.EXPECTATION]
        if heads and not set(stems(estimate)) & conventions.EXPECTATION:
            capitals = {stem.lower(): stem for stem in stems(exact) if stem in conventions.RANDOM_CAPITAL}
            expected = _expected(estimate, heads[0], capitals)
            if expected != estimate:
                return (exact, expected) if exact is step.left.node else (expected, exact)
    return None


def _expected(node: Node, head: Node, capitals: dict[str, str]) -> Node:
    row = factors(node)
    for place, sign in enumerate(row[:-1]):
        ranges = ranges_of(sign) if core(sign).text == r"\sum" else None
        if ranges and (count := _count(ranges[0])):
            body = joined("product", row[place + 1 :])
            body = body if ranges[0].among is not EMPTY and len(ranges) > 1 else _unindexed(body, ranges[0], capitals)
            times = Node("operator", r"\cdot")
            return replace(joined("product", [*row[:place], count, times, head, bracketed(body)]), end=node.end)
    if node.kind not in ("sum", "signed", "fraction", "group", "product"):
        return node
    return replace(node, children=tuple(_expected(child, head, capitals) for child in node.children))


def _count(samples: Range) -> Node | None:
    if samples.among is not EMPTY:
        return bracketed(samples.among, "||")
    return samples.high if samples.low.text == "1" and samples.high.kind == "name" else None


def _unindexed(body: Node, samples: Range, capitals: dict[str, str]) -> Node:
    """`x^{(i)}`, `x^i` and `x_i` as `x`."""
    if samples.among is not EMPTY and samples.index not in conventions.INDEX:
        return body
    for node in [node for node in body.walk() if node.kind == "script" and mentions(node, samples.index)]:
        base, below, above = unscripted(node)
        if base.kind == "name":
            kept = joined("list", [one for one in items(below) if one.text != samples.index], ",")
            is_raised = (above.children[0] if above.kind == "group" else above).text == samples.index
            own = replace(base, text=capitals.get(base.text, base.text))
            body = swap(body, node, scripted(own, kept, EMPTY if is_raised else above))
    return body


def as_means(step: Step) -> tuple[Node, Node]:
    """The mean of the left side, and that of the law on the right."""
    sign, drawn = Node("name", r"\mathbb{E}"), Node("name", r"\varsigma")
    under = scripted(sign, relation(drawn, r"\sim", step.right.node))
    return joined("product", [sign, bracketed(step.left.node)]), joined("product", [under, bracketed(drawn)])


def at_its_estimates(equation: Node, solution: Node) -> Node:
    r"""A formula for `\hat\sigma` that has `\hat\mu` solves its equation at that μ."""
    own = {node for node in solution.walk() if node.kind == "name"}
    for estimate in sorted(own - set(equation.walk()), key=spell):
        name = replace(estimate, text=estimate.text.removeprefix(r"\hat{").removesuffix("}"))
        if estimate.text.startswith(r"\hat{") and name not in own:
            equation = swap(equation, name, estimate)
    return equation
