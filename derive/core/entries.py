"""Arrays, one entry at a time."""

from collections.abc import Iterable, Sequence

from derive.core import build
from derive.core.operators import OPERATORS
from derive.core.term import ONE, ZERO, Term

BY_ENTRY = frozenset(
    {"add", "mul", "pow", "rel", "and", "or", "not", "indicator", "cases", "entrywise"}
    | {name for name, operator in OPERATORS.items() if operator.entrywise}
)


def by_entry(node: Term, args: Iterable[Term]) -> Term:
    """An operation that works entry by entry, on arguments of another shape."""
    args = tuple(args)
    if node.op == "add":
        return build.add(*args)
    return Term(node.op, args, node.data, build.common_shape(*args))


def entry_inside(array: Term, indices: Sequence[Term]) -> Term | None:
    """An entry of an array, from the entries of its arguments, if that can be."""
    if array.op in ("ones", "zeros"):
        return ONE if array.op == "ones" else ZERO
    if array.op in BY_ENTRY:
        return by_entry(array, (build.entry(arg, *indices) for arg in array.args))
    if array.op == "stack":
        rest = indices[1:] if array.is_tensor else (ONE, indices[1])
        return build.entry(build.substitute(array.args[0], {array.args[1]: indices[0]}), *rest)
    if array.op == "sum":
        body, index, low, high = array.args
        taken = frozenset().union(*(each.free for each in indices))
        own = build.primed(index, taken | body.free) if index in taken else index
        return build.over("sum", build.entry(build.substitute(body, {index: own}), *indices), own, low, high)
    formula = OPERATORS[array.op].formula if array.op in OPERATORS else None
    return None if formula is None else build.entry(formula(*array.args), *indices)


def tabulated(term: Term) -> tuple[Term, list[build.Axis]]:
    """The opposite of `build.tabulate`: the body and the axes of a `stack`, and of the stacks within it."""
    axes: list[build.Axis] = []
    while True:
        inner = term.args[0] if axes and term.op == "transpose" and term.rows == ONE else term
        if inner.op != "stack" or (axes and inner is term and term.is_vector):
            return term, axes
        term = inner.args[0]
        axes.append((inner.args[1], inner.args[3]))
