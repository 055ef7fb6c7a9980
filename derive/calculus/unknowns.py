"""The chain rule at a function or a density that has no formula, whose derivative stays as a term."""

from collections.abc import Iterator

from derive.calculus.dependence import Dependence, Kind
from derive.calculus.naming import FOR_SLOTS, Names
from derive.core import build
from derive.core.build import matmul, mul, transpose
from derive.core.operators import apply, total
from derive.core.term import ONE, Term


def is_unknown(node: Term, dependence: Dependence) -> bool:
    if node.op == "sym":
        return dependence.kind(node) is Kind.OPAQUE
    return node.op in ("call", "density", "diff", "at") or (node.op == "log" and node.args[0].op == "density")


def through_unknown(node: Term, g: Term, dependence: Dependence, names: Names) -> Iterator[tuple[Term, Term]]:
    """To its arguments, or straight to the variables if it depends on them in a way that is not given."""
    if node.op == "density" and any(part.op == "pow" and part.args[0].op == "density" for part in g.walk()):
        node, g = apply("log", node), mul(g, node)  # a ratio of densities, which papers write with the score
    function = node.args[0] if node.op == "log" else node
    context, (index,) = dependence.context, names.indices(1, node, g, *dependence.variables)
    is_hidden = any(dependence.kind(name) is Kind.OPAQUE for name in node.free) or context.lookup(function)
    if function.op not in ("call", "density") or is_hidden or node.is_matrix:
        reached = context.reach(node)
        for variable in dependence.variables:
            if variable.name in reached or len(dependence.variables) == 1:
                yield variable, with_derivative(node, g, variable, index)
        return
    for place, argument in enumerate(function.args):
        if not dependence.live(argument):
            continue
        whole = argument.args[0] if argument.op in ("entry", "row", "column") else argument
        before, after = function.args[:place], function.args[place + 1 :]
        if whole.op == "sym" and whole.name not in context.reach(*before, *after):
            yield argument, with_derivative(node, g, argument, index)
            continue
        slot = build.sym(names.spare(FOR_SLOTS), shape=argument.shape)
        general = with_derivative(
            build.substitute(node, {function: function.with_args((*before, slot, *after))}), g, slot, index
        )
        slopes = (part for part in general.walk() if part.op == "diff" and part.args[1] == slot)
        yield argument, build.substitute(general, {slope: build.at(slope, slot, argument) for slope in slopes})


def with_derivative(node: Term, g: Term, variable: Term, index: Term) -> Term:
    """What the adjoint `g` of a node gives the variable, with the node's own derivative left as a term.

    `index` is a name that is free to run over the node's entries, where its derivative is no matrix.
    """
    if node.is_scalar:
        return mul(g, build.diff(node, variable))
    if variable.is_scalar:
        return total(mul(g, build.diff(node, variable)))
    if node.is_vector and variable.is_vector:
        return matmul(transpose(build.diff(node, variable)), g)
    if node.rows == ONE or node.is_tensor:
        return with_derivative(transpose(node), transpose(g), variable, index)
    inner = build.sym(index.name + "'")
    part = with_derivative(build.row(node, index), build.row(g, index), variable, inner)
    return build.over("sum", part, index, ONE, node.rows)
