"""Writing definitions out, so that an expression stands by itself."""

from derive.core import build
from derive.core.context import Context, Definition, names_in
from derive.core.term import Term

MAX_WRITTEN_OUT = 3_000  # nodes. Past this the names stay, since each layer of a network can double the size
MAX_UNROLLED = 11  # steps of a recurrence
_MOVES_A_VARIABLE = frozenset({"diff", "at", "argmin", "argmax"})


def inline(term: Term, context: Context) -> Term:
    """A recurrence is written out only at a small given index. A name stays if it has no formula, or is a variable."""
    if not context.definitions and "at" not in term.ops:
        return term
    reached = context.reach(term) & context.definitions.keys()
    moving = (node.args[1] for body in context.formulas(term) for node in body.walk() if node.op in _MOVES_A_VARIABLE)
    kept = {name for variable in moving for name in names_in(variable)}
    recurrent = {name for name in reached if name in context.below(name)}
    done: dict[Term, Term] = {}

    def opens(definition: Definition, indices: dict[Term, Term]) -> bool:
        is_near = all(index.op == "num" and 0 < index.data < MAX_UNROLLED for index in indices.values())
        return not definition.opaque and definition.name not in kept and (definition.name not in recurrent or is_near)

    def visit(node: Term) -> Term:
        if node not in done:
            found = context.lookup(node)
            body = _body(node, context) if found and opens(*found) else None
            done[node] = _tidy(node, tuple(map(visit, node.args)), context) if body is None else visit(body)
        return done[node]

    try:
        written_out = visit(term)
        return written_out if _size(written_out, {}) <= MAX_WRITTEN_OUT else term
    except RecursionError:
        return term


def _body(name: Term, context: Context) -> Term | None:
    if name.op != "entrywise" or not name.is_scalar:
        return context.unfold(name)
    *indices, argument = name.args
    point = argument if argument.op == "sym" and not context.lookup(argument) else build.sym("t'")
    slope = build.call(name.data[0], *indices, point)
    if any(point in each.body.free - set(each.parameters) for each in context.definitions[name.data[0]]):
        return None
    for _ in range(name.data[1]):
        slope = build.diff(slope, point)
    return build.at(slope, point, argument)


def _tidy(node: Term, args: tuple[Term, ...], context: Context) -> Term:
    if node.op in ("add", "mul"):
        return build.add(*args) if node.op == "add" else build.mul(*args)
    if node.op == "at" and not moves(args[0], args[1]) and not context.reach(*args[:2]) & context.definitions.keys():
        return build.substitute(args[0], {args[1]: args[2]}) if args[1].op == "sym" else node.with_args(args)
    return node.with_args(args)


def moves(term: Term, name: Term) -> bool:
    """Whether the name is a variable of something in the term, so that a value cannot take its place."""
    return any(node.op in _MOVES_A_VARIABLE and name in node.args[1].free for node in term.walk())


def _size(term: Term, known: dict[Term, int]) -> int:
    if term not in known:
        known[term] = 1 + sum(_size(arg, known) for arg in term.args)
    return known[term]
