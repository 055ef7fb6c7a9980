r"""What the members of a set are: `\mathbb{R}^n_+`, `[K]`, `\Delta_n`, `O(n)`, a sphere or a ball."""

from derive.meaning import conventions
from derive.meaning.names import is_capital, letter
from derive.meaning.trees import (
    ONE,
    ZERO,
    bracketed,
    core,
    factors,
    is_dots,
    items,
    joined,
    relation,
    scripted,
    spell,
    unscripted,
)
from derive.syntax.tree import EMPTY, Node

INTEGERS = frozenset({r"\mathbb{Z}", r"\mathbb{N}"})
SYMMETRIC = frozenset({r"\mathbb{S}", r"\mathbf{S}", r"\mathcal{S}", "S"})
SIGNS = {"+": r"\ge", "++": ">"}
TWO_VALUED = {"0,1": "binary", "-1,1": "sign", r"\pm 1": "sign"}
GROUPS = {"O": "orthogonal", "SO": "orthogonal", "GL": "invertible"}
Said = list[tuple[Node, str]]  # relations; or subjects, each with its quality
Members = tuple[tuple[Node, ...], Said]  # their dimensions, and what else is true of them


def dimensions_of(above: Node) -> tuple[Node, ...]:
    if above.kind == "list" and above.text == ",":
        return above.children
    groups: list[list[Node]] = [[]]
    for node in factors(above):
        if node.kind == "operator" and node.text in (r"\times", "*"):
            groups.append([])
        else:
            groups[-1].append(node)
    return () if above is EMPTY else tuple(joined("product", group) for group in groups)


def space(node: Node) -> tuple[Node, ...] | None:
    base, _, above = unscripted(node)
    return dimensions_of(above) if base.text in conventions.REALS else None


def membership(node: Node, among: Node) -> Members | None:
    return _of_matrices(node, among) or _by_its_norm(node, among) or _of_numbers(node, among) or _listed(node, among)


def _of_matrices(node: Node, among: Node) -> Members | None:
    r"""`O(n)`, and `M_{m \times n}(\mathbb{R})`."""
    *head, bracket = factors(among)
    if not head or bracket.kind != "group" or not is_capital(core(node).text):
        return None
    name, inside = "".join(letter(core(one).text) for one in head), items(bracket.children[0])
    sizes = tuple(size for size in items(unscripted(head[-1])[1]) or inside[:1] for size in dimensions_of(size))
    if (
        name in GROUPS
        and len(sizes) == 1
        and not sizes[0].children
        and (name != "O" or letter(core(node).text) in "OQRUVW")
    ):
        return sizes * 2, [(node, GROUPS[name])]
    is_real = [one.text in conventions.REALS for one in inside] == [True]
    return ((*sizes, *sizes)[:2], []) if name == "M" and is_real and head[0].kind == "script" else None


def _by_its_norm(node: Node, among: Node) -> Members | None:
    """`S^{d-1}`, and `B(c, r)`."""
    base, below, above = unscripted(among)
    if is_capital(core(node).text):
        return None
    if base.text in SYMMETRIC and below is EMPTY and spell(above).endswith("-1") and above.kind == "sum":
        return (joined("sum", above.children[:-1]),), [(relation(_norm(node), "=", ONE), "")]
    row = factors(among)
    is_a_ball = len(row) == 2 and letter(row[0].text) == "B" and row[1].kind == "group"
    if is_a_ball and len(pair := items(row[1].children[0])) == 2 and pair[0].text in conventions.ZEROS | {"0"}:
        return (EMPTY,), [(relation(bracketed(node, "‖‖"), r"\le", pair[1]), "")]
    return None


def _norm(node: Node) -> Node:
    return scripted(bracketed(node, "‖‖"), Node("number", "2"))


def sum_of_entries(node: Node) -> Node:
    index = Node("name", "i")
    return Node("product", "", (scripted(Node("symbol", r"\sum"), index), scripted(node, index)))


def _of_numbers(node: Node, among: Node) -> Members | None:
    base, below, above = unscripted(among)
    if above.text in SIGNS:
        below, above = above, EMPTY
    dimensions = dimensions_of(above)
    sign = SIGNS.get(below.text) or (below.children[1].text if below.kind == "chain" else "")
    bounds = [(relation(node, sign, ZERO), "")] if sign else []
    if base.text in SYMMETRIC and len(dimensions) == 1 and (base.text == r"\mathbb{S}" or sign):
        return dimensions * 2, [(node, {"": "symmetric", ">": "positive definite"}.get(sign, "positive semidefinite"))]
    if base.text in conventions.REALS and (base.text != "R" or dimensions):
        return dimensions, bounds
    if base.text == r"\mathbb{C}":
        return dimensions, [(node, "complex")]
    if base.text in INTEGERS:
        natural = [(relation(node, r"\ge", ZERO), "")] * (base.text == r"\mathbb{N}")
        return dimensions, [(node, "integer"), *bounds, *natural]
    if base.text == r"\Delta" and (dimensions or below is not EMPTY):
        # Authors differ on whether the superscript is the length, or one less.
        is_a_length = above.kind == "name" or (above.text.isdigit() and above != ONE)
        size = above if is_a_length else above.children[0] if above.kind == "sum" else EMPTY
        return (size,), [(relation(node, r"\ge", ZERO), ""), (relation(sum_of_entries(node), "=", ONE), "")]
    if base.text == "[]" and base.children[0].kind == "name":
        ends = ((r"\ge", ONE), (r"\le", base.children[0]))
        return (), [(node, "integer"), *((relation(node, *end), "") for end in ends)]
    return None


def _listed(node: Node, among: Node) -> Members | None:
    base, _, above = unscripted(among)
    members, dimensions = items(base.children[0]) if base.kind == "group" else (), dimensions_of(above)
    if base.text == "{}" and len(members) > 1 and any(map(is_dots, members)):
        ends = ((r"\ge", members[0]), (r"\le", members[-1]))
        return dimensions, [(node, "integer"), *((relation(node, *end), "") for end in ends if not is_dots(end[1]))]
    if known := two_valued(base):
        return dimensions, [(node, known)]
    return (dimensions, [(relation(node, r"\in", base), "")]) if len(members) > 1 else None


def two_valued(among: Node) -> str | None:
    return TWO_VALUED.get(",".join(sorted(map(spell, items(among.children[0]))))) if among.text == "{}" else None


def bounds_of(value: Node, among: Node) -> list[Node]:
    """What is true of each value of a function into that set."""
    square = scripted(bracketed(value, "()"), EMPTY, Node("number", "2"))
    if known := two_valued(among):
        return [relation(square, "=", ONE if known == "sign" else value)]
    base, below, above = unscripted(among)
    if base.text in conventions.REALS and {below.text, above.text} - {""} <= SIGNS.keys() and among is not base:
        return [relation(value, r"\ge", ZERO)]
    ends = items(among.children[0]) if among.text in ("[]", "[)", "(]", "()") else ()
    pairs = zip((r"\ge", r"\le"), ends if len(ends) == 2 else (), strict=False)
    return [relation(value, sign, end) for sign, end in pairs if r"\infty" not in spell(end)]
