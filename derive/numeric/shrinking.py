"""A claim about large matrices, restated for any size."""

from dataclasses import replace

from derive.core.build import sym
from derive.core.context import Context, Definition
from derive.core.term import ONE, Term
from derive.numeric.program import Program
from derive.numeric.roles import sizes_in

MAX_LITERAL_SIZE = 8


def large_sizes(program: Program) -> dict[Term, Term]:
    """A name for each large numeral that is the size of an array, or that such a size is said to equal."""
    sizes = {size for node in program.nodes if not node.is_scalar for size in sizes_in(node)}
    for node in program.nodes:
        if node.op == "rel" and node.data == "=" and not sizes.isdisjoint(node.args):
            sizes.update(node.args)
    sizes.update(definition.body for definition in program.definitions if definition.target in sizes)
    return {size: sym(f"size {size.data}") for size in sizes if size.op == "num" and size.data > MAX_LITERAL_SIZE}


def renamed(term: Term, names: dict[Term, Term]) -> Term:
    """Like `substitute`, which leaves numerals alone."""
    done = {ONE: ONE, **names}

    def visit(node: Term) -> Term:
        if node not in done:
            shape = node.shape if node.is_scalar else (visit(node.rows), visit(node.cols))
            done[node] = Term(node.op, tuple(map(visit, node.args)), node.data, shape)
        return done[node]

    return visit(term)


def restated(program: Program, facts: tuple[Term, ...], names: dict[Term, Term]) -> Context:
    definitions: dict[str, tuple[Definition, ...]] = {}
    for old in program.definitions:
        new = replace(old, target=renamed(old.target, names), body=renamed(old.body, names))
        definitions[old.name] = (*definitions.get(old.name, ()), new)
    return replace(program.context, definitions=definitions, facts=tuple(renamed(fact, names) for fact in facts))


def may_count_entries(program: Program, names: dict[Term, Term]) -> bool:
    """Whether a numeral in the claim may have been worked out from a size, as the 10 in ‖1‖ = 10 is from 100."""
    numerals = [node.data for node in program.nodes if node.op == "num" and node not in names]
    return any(max(abs(value.numerator), value.denominator) > 2 for value in numerals)
