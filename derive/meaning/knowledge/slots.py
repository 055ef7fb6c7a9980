r"""`p(\theta)` and `p(y \mid \theta)` share a letter, and each has a formula of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from derive.meaning import conventions
from derive.meaning.knowledge.records import Defined, Head
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import Name, Parts, letter, lone_name, parts_of, without_square
from derive.meaning.trees import core, factors, is_argument, items, joined, neighbours, relation, spell
from derive.syntax.tree import EMPTY, Node

MAX_DENSITIES = 8  # with one letter
UNSEEN = "{}"  # after a letter, it makes another name that prints alike


def label_of(node: Node) -> str:
    """Which variable an argument is: `x_i` and `x'` are values of x, while `x_{t-1}` and `x_t` are two variables."""
    parts = parts_of(without_square(node))
    if parts is None or parts.exponent is not EMPTY:
        return ""
    places = (*parts.subscripts, *([parts.upper] if parts.upper is not EMPTY else []))
    is_step = any(one.kind == "number" or one.text in conventions.TIME for place in places for one in place.walk())
    return spell(node) if is_step else parts.stem


def with_variables(parts: Parts, inside: Node) -> Node | None:
    r"""The arguments of `f_{X \mid Y}(x \mid y)`, as `X = x \mid Y = y`."""
    if parts.stem not in ("f", "p", "P") or not parts.subscripts or parts.exponent is not EMPTY or parts.primes:
        return None
    listed = items(joined("list", parts.subscripts, ","), ("|",))
    named = [[one for item in items(side) for one in factors(item)] for side in listed]
    values = [items(side) for side in items(inside, ("|",))]
    is_named = all(letter(core(node).text).isupper() and lone_name(node) for side in named for node in side)
    if not is_named or list(map(len, named)) != list(map(len, values)):
        return None
    sides = (
        [relation(name, "=", value) for name, value in zip(*pair, strict=True)]
        for pair in zip(named, values, strict=True)
    )
    return joined("list", [joined("list", side, ",") for side in sides], "|")


def has_joint_density(nodes: Iterable[Node], stem: str) -> bool:
    """Whether one with that letter names several variables in its subscript."""
    pairs = neighbours(nodes)
    calls = (
        (parts, core(after).children[0]) for head, after in pairs if is_argument(after) and (parts := parts_of(head))
    )
    return any(
        parts.stem == stem and inside.kind == "list" and with_variables(parts, inside) for parts, inside in calls
    )


def variant(name: Name, number: int) -> Name:
    return Name(name.template + UNSEEN * number, name.indices)


def is_over(defined: Defined, arguments: Sequence[Node], brackets: str) -> bool:
    own = defined.name.template.count("@")
    if len(arguments) != len(defined.parameters) or brackets != defined.head.brackets:
        return False
    pairs = zip(arguments[own:], defined.parameters[own:], strict=True)
    return all(label_of(given) in ("", label_of(parameter)) for given, parameter in pairs)


def placed(knowledge: Knowledge, head: Head) -> Head:
    """The head of a density, under the name that it has had, or else under one that is free."""
    if head.name.stem not in conventions.DENSITY or not head.parameters or head.name.template.endswith(UNSEEN):
        return head
    for number in range(MAX_DENSITIES):
        old = knowledge.definition(variant(head.name, number))
        if old is None or not old.parameters or is_over(old, head.parameters, head.brackets):
            return replace(head, name=variant(head.name, number))
    return head
