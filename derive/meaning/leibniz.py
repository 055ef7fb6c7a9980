r"""The ways of writing a derivative: `\frac{\partial f}{\partial x}`, `df/dx`, `\partial_x`, `\nabla`, primes, dots."""

from dataclasses import dataclass, replace

from derive.meaning.names import Parts, lone_name
from derive.meaning.trees import core, factors, is_argument, is_differential, joined, scripted, unscripted
from derive.syntax.tree import EMPTY, Node

_PARTIAL = Node("symbol", r"\partial")


@dataclass(frozen=True, slots=True)
class Leibniz:
    body: Node  # empty where it follows the fraction
    variables: tuple[Node, ...]  # one for each order


def split_fraction(node: Node) -> Leibniz | None:
    if node.kind != "fraction":
        return None
    (top, *body), below = factors(node.children[0]), factors(node.children[1])
    if top.text == below[0].text == r"\delta" and len(below) == 2:  # nobody leaves a factor to cancel so
        top, below = _PARTIAL, (_PARTIAL, below[1])
    if not (is_differential(top) and len(below) >= 2 and is_differential(below[0])):
        return None
    variables: list[Node] = []
    starts = [place for place, factor in enumerate(below) if is_differential(factor) and place + 1 < len(below)]
    for start, end in zip(starts, [*starts[1:], len(below)], strict=True):
        variable = joined("product", below[start + 1 : end])
        base, subscript, above = unscripted(variable)
        count = unscripted(below[start])[2]
        if above.kind == "number" and unscripted(top)[2] is not EMPTY:
            variable, count = scripted(base, subscript), above
        variables += [variable] * (int(count.text) if count.text.isdigit() and len(count.text) == 1 else 1)
    order = unscripted(top)[2]
    if (order.text or "1") != str(len(variables)) or order.kind not in ("empty", "number"):
        return Leibniz(Node("error", "a derivative of unknown or unmatched order cannot be checked"), ())
    return Leibniz(joined("product", body), tuple(variables))


def as_fractions(row: list[Node]) -> list[Node]:
    """`dy/dx` as the fraction that it is."""
    for slash, node in enumerate(row):
        if node.text == "/" and slash + 2 < len(row) and is_differential(row[slash + 1]):
            starts = [
                place
                for place in range(slash)
                if is_differential(row[place]) and row[place].text == row[slash + 1].text
            ]
            if starts:
                parts = (joined("product", row[starts[-1] : slash]), joined("product", row[slash + 1 : slash + 3]))
                fraction = Node("fraction", "", parts, row[starts[-1]].start, row[slash + 2].end)
                return [*row[: starts[-1]], fraction, *as_fractions(row[slash + 3 :])]
    return row


def is_subscripted_operator(node: Node) -> bool:
    return core(node).text == r"\nabla" or (core(node).text == r"\partial" and unscripted(node)[1] is not EMPTY)


def variable_of_operator(node: Node) -> str | None:
    """The stem of the variable of a derivative or limit whose operand follows it."""
    fraction, below = split_fraction(node), unscripted(node)[1]
    if fraction and fraction.variables and fraction.body is EMPTY:
        return core(fraction.variables[0]).text
    if core(node).text == "lim" and below.kind == "chain":
        return below.children[0].text
    return core(below).text if is_subscripted_operator(node) and below is not EMPTY else None


def variable_of_derivative(side: Node) -> Node | None:
    """What a side is the first derivative by, if it is one."""
    head = as_fractions(list(factors(side)))[0]
    if fraction := split_fraction(head):
        return fraction.variables[0] if len(fraction.variables) == 1 else None
    row = factors(side)
    if len(row) == 2 and head.kind == "prime" and head.text == "'" and row[1].text == "()":
        return row[1].children[0] if lone_name(row[1].children[0]) else None
    _, below, above = unscripted(head)
    if not is_subscripted_operator(head) or above is not EMPTY:
        return None
    last = factors(side)[-1]
    found = below if below is not EMPTY else last.children[0] if is_argument(last) else EMPTY
    return found if lone_name(found) else None


def has_derivative(node: Node) -> bool:
    return any(inner.text in (r"\nabla", r"\partial", "lim") or split_fraction(inner) for inner in node.walk())


def unmarked(parts: Parts) -> tuple[Parts, int]:
    r"""The `y` of `y''` or `\dot y`, and the order that the marks show."""
    accent, _, rest = parts.stem.partition("{")
    dots = {r"\dot": 1, r"\ddot": 2}.get(accent, 0)
    return replace(parts, stem=rest[:-1] if dots else parts.stem, primes=0, exponent=EMPTY), dots + parts.primes
