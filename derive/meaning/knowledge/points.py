r"""`f(x^*) = m` gives the value of f at one point. Taken for a definition, it would make f constant."""

from derive.meaning import conventions
from derive.meaning.knowledge.heads import depends_on, head_of, is_numeric
from derive.meaning.knowledge.records import Head
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import is_capital, letter, lone_name, parameter_name, parts_of
from derive.meaning.trees import core, stems, unscripted
from derive.syntax.tree import Node

CONSTANTS = ("a", "b", "c")


def is_at_a_point(knowledge: Knowledge, head: Head, body: Node) -> bool:
    if not head.parameters or head.written is None:
        return False
    letters = {letter(stem) for stem in stems(body)}
    unused = [
        node
        for node in head.parameters
        if letter(core(node).text) not in letters
        and not ((name := parameter_name(node)) and depends_on(knowledge, body, name))
    ]
    if any(map(_is_singled_out, unused)):
        return True
    is_coordinates = len({core(node) for node in unused}) < len(unused)  # `J(\theta_0, \theta_1)`
    return (
        len(unused) == len(head.parameters) and not is_coordinates and any(_is_a_point(head, node) for node in unused)
    )


def gives_one_value(head: Head, body: Node, is_found: bool) -> bool:
    """`k(x, x_1) = 0.9` is about one point. So are `T(x^*) = x^*`, and `g(x_t) = f(x_t)` where two curves touch.

    `is_found` says that the words speak of finding the point.
    """
    own = head.parameters
    if is_numeric(body):
        is_numbered = any(unscripted(node)[1].kind == "number" for node in own[-1:])
        return is_numbered and len({core(node) for node in own}) < len(own) + (len(own) == 1)
    if len(own) != 1 or (parts := parts_of(own[0])) is None:
        return False
    if body == own[0]:
        return is_found or bool(parts.mark)
    is_special = bool(parts.mark) or own[0].text in CONSTANTS
    is_special |= any(node.text not in conventions.INDEX - {"t", "k"} for node in parts.subscripts)
    other = head_of(body)
    is_met = other is not None and other.parameters == own and letter(head.name.stem) in conventions.ANY_FUNCTION
    return (is_special and is_met) or (is_found and (is_special or parts.stem.startswith(conventions.ESTIMATE)))


def _is_singled_out(node: Node) -> bool:
    parts = parts_of(node)
    return bool(parts and parts.mark)


def _is_a_point(head: Head, node: Node) -> bool:
    parts = parts_of(node)
    if parts is None:
        return False
    is_a_constant = parts.stem in CONSTANTS and letter(head.name.stem) in conventions.ANY_FUNCTION
    is_an_object = is_capital(parts.stem) or letter(parts.stem) in conventions.ANY_FUNCTION | {"p", "q"}
    return not parts.is_plain or parts.stem.startswith(conventions.ESTIMATE) or is_a_constant or is_an_object


def is_a_member_case(head: Head, body: Node) -> bool:
    """`y_i = 0` is true of some members."""
    return is_numeric(body) and bool(head.name.patterns) and not _is_a_layer(head) and not head.parameters


def _is_a_layer(head: Head) -> bool:
    """Or an iterate. `x^{(n)}` and `y^{(i)}` are examples."""
    is_an_example = letter(head.name.stem) in ("x", "y") and head.name.patterns <= {"i", "n"}
    return "^" in head.name.template and not is_an_example


def is_to_be_met(head: Head, body: Node) -> bool:
    """`h(x) = 0` and `f(x) = y` ask something of x, unless words make the function a constant one."""
    is_a_start = bool(head.name.indices) and not head.name.patterns and len(head.parameters) == 1  # `f_0(x) = 0`
    if not head.parameters or is_a_start or any(core(body).text == core(node).text for node in head.parameters):
        return False
    return body.text in conventions.ZEROS | {"0"} or (lone_name(body) is not None and letter(core(body).text) == "y")
