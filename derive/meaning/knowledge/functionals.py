r"""Definitions that do not use a parameter as a value: `R(f) = E[\ell(f(x), y)]`, `R(\tau) = \sum_t r_t`.

Read as ordinary functions, they would be constant.
"""

from collections.abc import Sequence
from dataclasses import replace

from derive.meaning import conventions, vocabulary
from derive.meaning.knowledge.heads import depends_on, is_numeric
from derive.meaning.knowledge.records import Defined
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import is_greek, is_index, letter, lone_name, name_nodes, name_of, parameter_name, parts_of
from derive.meaning.ranges import is_a_law
from derive.meaning.survey import Survey, key_of
from derive.meaning.trees import bracketed, core, joined, mentions, stems, swap, unscripted
from derive.syntax.tree import EMPTY, Node

_FUNCTIONS = conventions.ANY_FUNCTION | {"F", "G", r"\ell", r"\psi"}


def _is_applied(defined: Defined, parameter: Node) -> bool:
    survey = Survey((defined.body,))
    is_drawn_from = r"\sim" in survey.texts and is_a_law(defined.body, parameter.text)
    is_a_function = parameter.text in survey.applied or is_drawn_from
    return parameter.kind == "name" and is_a_function and not survey.is_bare(parameter.text)


def _is_a_distribution(defined: Defined, parameter: Node) -> bool:
    r"""The q of `\mathbb{E}_q` or of a divergence is no value that another could be put for."""
    survey = Survey((defined.body,))
    sides = (side for node in survey.everything if node.text == "‖" for side in node.children)
    return not survey.is_bare(parameter.text) and (is_a_law(defined.body, parameter.text) or parameter in sides)


def with_functions(defined: Defined, arguments: Sequence[Node]) -> Node | None:
    """The formula at other functions than its own."""
    changed = [pair for pair in zip(defined.parameters, arguments, strict=True) if pair[0] != pair[1]]
    if not changed or defined.name.indices:
        return None
    if not all(_is_applied(defined, old) and lone_name(new) for old, new in changed):
        return None
    if any(mentions(new, old.text) for old, _ in changed for own, new in changed if own != old):
        return None
    body = defined.body
    for old, new in changed:
        body = swap(body, old, new)
    return body


def is_hidden(knowledge: Knowledge, defined: Defined, parameter: Node) -> bool:
    """Whether a formula depends on a parameter in a way that it does not show."""
    body, name = defined.body, parameter_name(parameter)
    letters = set(map(letter, stems(body)))
    is_constant = is_numeric(body) or (body.kind == "name" and body.text in conventions.CONSTANT)
    if is_constant or not name or letters <= {letter(core(node).text) for node in defined.parameters}:
        return False
    if _is_a_label(knowledge, body, parameter) or _is_a_distribution(defined, parameter):
        return True
    own = letter(core(parameter).text).lower()
    alike = [one for one in map(parts_of, name_nodes(body)) if one and letter(one.stem).lower() == own]
    is_only_marked = bool(alike) and all(one.mark for one in alike) and not unscripted(parameter)[2].text
    is_used = own in {one.lower() for one in letters} and not is_only_marked
    return not (is_used or depends_on(knowledge, body, name))


def _is_a_label(knowledge: Knowledge, body: Node, parameter: Node) -> bool:
    r"""In `g(\alpha) = R_\alpha + 1`, R would keep its subscript whatever g is given."""
    if parameter.kind != "name" or not is_greek(parameter.text) or is_index(parameter):
        return False
    survey = Survey((body,))
    labelled = (parts for parts in map(parts_of, name_nodes(body)) if parts and parameter in parts.subscripts)
    values = (parts for parts in labelled if not (survey.arguments(key_of(parts)) or vocabulary.moment_of(parts.stem)))
    return any(not knowledge.definition(name_of(replace(parts, exponent=EMPTY))) for parts in values)


def cannot_follow(knowledge: Knowledge, defined: Defined, arguments: Sequence[Node], drawn: frozenset[str]) -> bool:
    """Whether an argument changes, or is summed over, where the formula would stay as it is."""
    return any(
        _is_applied(defined, old) or is_hidden(knowledge, defined, old)
        for old, new in zip(defined.parameters, arguments, strict=True)
        if old != new or core(new).text in drawn
    )


def pointwise(defined: Defined, arguments: Node) -> Node | None:
    r"""After `F = f + h`, `F(x)` is `f(x) + h(x)`; and after `F = f \circ h`, it is `f(h(x))`."""
    if defined.parameters or defined.name.indices or letter(defined.name.stem) not in _FUNCTIONS:
        return None
    survey = Survey((defined.body,))
    others = {stem for stem in survey.values if letter(stem) not in _FUNCTIONS}
    if survey.applied or others == survey.values or not others <= conventions.CONSTANT | conventions.COUNT:
        return None

    def applied(node: Node) -> list[Node]:
        if (parts := parts_of(node)) or core(node).kind == "symbol":
            is_a_function = parts is not None and letter(parts.stem) in _FUNCTIONS
            return [node, bracketed(arguments, "()")] if is_a_function else [node]
        if node.kind == "product" and len(node.children) > 2 and node.children[1].text == r"\circ":
            argument = joined("product", applied(joined("product", node.children[2:])))
            return [node.children[0], bracketed(argument, "()")]
        inner = [applied(child) for child in node.children]
        rows = (
            [one for row in inner for one in row]
            if node.kind == "product"
            else [joined("product", row) for row in inner]
        )
        return [replace(node, children=tuple(rows))]

    return joined("product", applied(defined.body))
