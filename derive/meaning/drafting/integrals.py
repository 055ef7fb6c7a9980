"""Integrals: between two limits, over all of space, or over the values of a random quantity."""

from collections.abc import Sequence
from dataclasses import replace

from derive.errors import UnsupportedError
from derive.meaning import conventions
from derive.meaning.choices import Trait
from derive.meaning.drafting.conditions import belonging
from derive.meaning.drafting.densities import draft_total, speaks_of_densities
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.impulses import sifted
from derive.meaning.integrands import Integrand, integrand_in
from derive.meaning.leibniz import split_fraction
from derive.meaning.names import Name, letter, lone_name
from derive.meaning.ranges import index_text
from derive.meaning.survey import Survey
from derive.meaning.trees import (
    ONE,
    bracketed,
    core,
    factors,
    items,
    joined,
    mentions,
    scripted,
    stems,
    unscripted,
    unsigned,
)
from derive.syntax.tree import EMPTY, Node

INFINITY = Node("symbol", r"\infty")
LINE = Node("signed", "-", (INFINITY,)), INFINITY
TIMES = Node("operator", r"\cdot")
MEASURE = scripted(Node("name", r"\phi"), Node("word", "measure"))
SPACES = frozenset({r"\Omega", r"\Theta", r"\Delta", r"\Xi"})


def draft_integral(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int]:
    _, below, above = unscripted(row[place])
    found = integrand_in(_with_differential_outside(_with_differential_below(row[place + 1 :])))
    body, following = joined("product", found.body or [ONE]), min(place + 1 + found.length, len(row))
    if above is not EMPTY and len(found.variables) == 1:
        below, above = (_without_its_variable(end, found.variables[0]) for end in (below, above))
    variables = found.variables or items(below)
    if (above is EMPTY or (below, above) == LINE) and variables and all(map(lone_name, variables)):
        is_plain = len(variables) == 1 and not found.measures and (above is not EMPTY or _is_all(below, variables))
        if is_plain and (collapsed := sifted(drafter, found.body, variables[0])):
            with drafter.elsewhere(Survey((*drafter.survey.nodes, collapsed)), drafter.bound, drafter.within):
                return drafter.draft(collapsed), following
        if speaks_of_densities(drafter, written=above is not EMPTY) or found.measures:
            region = EMPTY if above is not EMPTY or _is_all(below, variables) else below
            return draft_total(drafter, variables, _weighed(drafter, body, found, region)), following
    variable = found.variables[0] if len(found.variables) == 1 and not found.measures else EMPTY
    space = below.children[2] if below.kind == "chain" and below.children[1].text == r"\in" else below
    is_everywhere = above is EMPTY and (below is EMPTY or core(space).text == r"\mathbb{R}")
    if is_everywhere and variable.kind == "name" and _is_a_vector_in(body, variable):
        drafter.reading.traits.add(Trait.DERIVATIVE)
        return Draft("volume", (drafter.draft(body), drafter.draft(variable))), following
    is_gaussian = is_everywhere and any(node.text == r"\mathcal{N}" for node in body.walk())
    if (space.text == r"\mathbb{R}" and above is EMPTY) or is_gaussian:
        below, above = LINE
    if above is EMPTY and found.variables and _is_of_any_function(drafter, body, found.variables):
        region = EMPTY if _is_all(below, variables) else below
        weights = tuple(joined("product", [MEASURE, bracketed(name, "()")]) for name in variables)
        return draft_total(
            drafter, variables, _weighed(drafter, body, replace(found, measures=weights), region)
        ), following
    bound = None if variable is EMPTY else index_text(variable)
    if EMPTY in (below, above) or bound is None or "chain" in (below.kind, above.kind):
        raise UnsupportedError("only an integral over one name, between two limits, can be checked", row[place].span)
    drafter.reading.traits.add(Trait.DERIVATIVE)
    ends = drafter.draft(below), drafter.draft(above)
    with drafter.binding([bound]):
        return Draft("integral", (drafter.draft(body), *ends), bound), following


def _without_its_variable(end: Node, variable: Node) -> Node:
    r"""The 0 of `\int_{x=0}`."""
    is_named = end.kind == "chain" and len(end.children) == 3 and end.children[1].text == "="
    return end.children[2] if is_named and end.children[0] == variable else end


def _is_of_any_function(drafter: Drafter, body: Node, variables: Sequence[Node]) -> bool:
    """Then nothing is to be worked out, and what holds under any measure holds under that of `dx`."""
    applied = Survey((body,)).applied.items()
    unknown = [inside for key, own in applied if not drafter.definition(Name(key)) for inside in own]
    has_them = all(lone_name(name) and any(name in inside.walk() for inside in unknown) for name in variables)
    return has_them and not drafter.reading.is_asked


def _is_all(region: Node, variables: Sequence[Node]) -> bool:
    """Whether it only names the variables, or the space that they live in."""
    own = {letter(stem).lower() for node in variables for stem in stems(node)}
    if region.kind == "chain":
        return region.children[1].text == r"\in" and _is_all(region.children[2], variables)
    parts = (core(node).text for item in items(region) for node in factors(item) if node.kind != "operator")
    return all(
        letter(text).lower() in own or text in SPACES or text.startswith((r"\mathcal", r"\mathbb")) for text in parts
    )


def _weighed(drafter: Drafter, body: Node, found: Integrand, region: Node) -> Node:
    """A measure is a weight that is not negative, and a region some of the values."""
    are_densities = [letter(core(factors(node)[0]).text) in conventions.DENSITY for node in found.measures]
    weights = [
        node if is_so else bracketed(node, "||") for node, is_so in zip(found.measures, are_densities, strict=True)
    ]
    if region is not EMPTY:
        if drafter.bound.intersection(stems(region)) or not found.variables:
            raise UnsupportedError("cannot read the set that this runs over", region.span)
        weights.append(bracketed(belonging(found.variables, region)))
    if region is not EMPTY or not all(are_densities):
        drafter.reading.traits.add(Trait.FOREIGN_WORD)  # sets and measures have laws of their own
    return (
        joined("product", [*(node for weight in weights for node in (weight, TIMES)), bracketed(body)])
        if weights
        else body
    )


def _is_a_vector_in(body: Node, name: Node) -> bool:
    scripts = (unscripted(node) for node in body.walk())
    arrays = (base for base, _, above in scripts if above.text in conventions.TRANSPOSE or base.text == "‖‖")
    return any(mentions(array, name.text) for array in arrays)


def _with_differential_below(rest: Sequence[Node]) -> list[Node]:
    r"""`\frac{dx}{x}` as `\frac{1}{x} dx`."""
    top = factors(rest[0].children[0]) if len(rest) == 1 and rest[0].kind == "fraction" else ()
    if len(top) < 2 or top[-2].text != "d" or not lone_name(top[-1]) or split_fraction(rest[0]):
        return list(rest)
    return [replace(rest[0], children=(joined("product", top[:-2] or [ONE]), rest[0].children[1])), *top[-2:]]


def _with_differential_outside(rest: list[Node]) -> list[Node]:
    r"""The `dx` of `\int a + b \, dx` ends the whole sum."""
    if len(rest) != 1 or rest[0].kind != "group" or rest[0].children[0].kind != "sum":
        return rest
    *terms, last = rest[0].children[0].children
    tail = list(factors(unsigned(last)))
    kept = joined("product", tail[:-2]) if tail[:-2] else ONE
    kept = replace(last, children=(kept,)) if last.kind == "signed" else kept
    return [replace(rest[0], children=(joined("sum", [*terms, kept]),)), *tail[-2:]]
