r"""`d(X^{-1}) = -X^{-1} (dX) X^{-1}`: the change in a formula, to first order, as each X moves by its own dX."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from derive.core import build
from derive.core.term import ZERO, Term
from derive.meaning import derivatives, products
from derive.meaning.choices import Trait
from derive.meaning.knowledge import Knowledge
from derive.meaning.names import Name, core, lone_name
from derive.meaning.reader import Reader
from derive.syntax.tree import Node

STEP = build.sym(r"\xi'''")


def _is_d(node: Node) -> bool:
    return node.kind == "name" and node.text == "d"


def operands(knowledge: Knowledge, sides: Sequence[Node]) -> tuple[Node, ...]:
    """What follows each `d`, if the relation is one between differentials."""
    if "d" not in knowledge.taken or knowledge.definition(Name("d")) or knowledge.declaration(Name("d")):
        return ()
    nodes = [list(side.walk()) for side in sides]
    rows = [[node.children for node in own if node.kind == "product"] for own in nodes]
    found = [[node for row in own for before, node in pairwise(row) if _is_d(before)] for own in rows]
    everything = [node for own in nodes for node in own]
    if not all(found) or sum(map(_is_d, everything)) > sum(map(len, found)):
        return ()
    if any(node.text == r"\int" or derivatives.split_fraction(node) for node in everything):
        return ()
    following = [node for own in found for node in own]
    return (
        ()
        if any(core(node).text == "()" and core(node).children[0].kind == "list" for node in following)
        else tuple(following)
    )


def read_differential(reader: Reader, row: Sequence[Node], place: int) -> tuple[Term, int] | None:
    if not reader.moving or reader.reading or not _is_d(row[place]) or place + 1 == len(row):
        return None
    reader.traits.add(Trait.DERIVATIVE)
    body, end = products.read_unit(reader, row, place + 1)
    written = (node if lone_name(node) else core(node) for node in reader.moving)
    names = [reader.read(node) for node in dict.fromkeys(written) if lone_name(node)]
    names = _free(reader, names) or _free(reader, reader.seen)
    changes = {name: _change(reader, name) for name in names}
    is_free = body.op == "sym" and reader.body_of(body) is None
    if is_free or (body.op == "transpose" and body.args[0] in changes):
        return _change(reader, body) if is_free else build.transpose(changes[body.args[0]]), end
    for name, change in changes.items():
        body = build.at(body, name, build.add(name, build.mul(STEP, change)))
    return build.at(build.diff(body, STEP), STEP, ZERO), end


def _free(reader: Reader, names: Iterable[Term]) -> list[Term]:
    sizes = {size for name in reader.seen for size in name.shape}
    return [name for name in names if name.op == "sym" and reader.body_of(name) is None and name not in sizes]


def _change(reader: Reader, name: Term) -> Term:
    """It has its name's shape, and a use of it as an array makes that name one."""
    change = build.sym(rf"\mathrm{{d}}{name.data}", *name.args, shape=name.shape)
    if name in reader.shapes.keys:
        reader.shapes.keys[change] = reader.shapes.keys[name]
    return change
