"""A claim about large arrays, restated at small sizes that have the same order and parity."""

from dataclasses import replace
from math import prod

from derive.core.build import num
from derive.core.context import Context, Definition
from derive.core.term import ONE, Term
from derive.numeric.evaluation.compiler import Compiler
from derive.numeric.roles import sizes_in
from derive.numeric.rules.folds import FOLDS

MAX_LITERAL_SIZE = 8
MAX_EXACT_ENTRIES = 300_000  # of one array that is drawn at its declared size
MAX_EXACT_MEMBERS = 5_000


def large_sizes(program: Compiler) -> list[Term]:
    """Each large numeral that is the size of an array or a family, or that such a size is said to equal."""
    if not any(node.op == "num" and node.value.numerator > MAX_LITERAL_SIZE for node in program.nodes):
        return []
    sizes = {size for node in program.nodes if not node.is_scalar for size in sizes_in(node)}
    sizes.update(node.args[3] for node in program.nodes if node.op in FOLDS and _has_members(node))
    for node in program.nodes:
        if node.op == "rel" and node.data == "=" and not sizes.isdisjoint(node.args):
            sizes.update(node.args)
    sizes.update(definition.body for definition in program.definitions if definition.target in sizes)
    large = (
        size for size in sizes if size.op == "num" and size.value > MAX_LITERAL_SIZE and size.value.denominator == 1
    )
    return sorted(large, key=lambda size: size.value)


def _has_members(fold: Term) -> bool:
    return any(node.op == "sym" and fold.args[1] in node.args for node in fold.args[0].walk())


def smaller(program: Compiler, sizes: list[Term], start: int = 0) -> dict[Term, Term]:
    """A small numeral for each, above those that the claim has as sizes or places."""
    counts = [
        own
        for node in program.nodes
        for own in (*sizes_in(node), *(node.args[1:] if node.op in ("entry", "row", "column") else ()))
    ]
    last = max([1 + start, *(int(own.value) for own in counts if own.op == "num" and own.value <= MAX_LITERAL_SIZE)])
    small = {}
    for size in sizes:
        last += 1 + (last + 1 - int(size.value)) % 2
        small[size] = num(min(last, int(size.value)))
    return small


def is_affordable(program: Compiler, sizes: list[Term]) -> bool:
    most = int(sizes[-1].value)

    def entries(node: Term) -> int:
        return prod(int(size.value) if size.op == "num" else most if size in named else 4 for size in node.shape)

    named = {
        own for node in program.nodes if node.op == "rel" and not set(sizes).isdisjoint(node.args) for own in node.args
    }
    named.update(own.target for own in program.definitions if own.body in sizes)
    has_members = any(
        node.op in FOLDS and _has_members(node) and node.args[3] in {*sizes[-1:], *named} for node in program.nodes
    )
    return max(map(entries, program.nodes)) <= MAX_EXACT_ENTRIES and not (has_members and most > MAX_EXACT_MEMBERS)


def renamed(term: Term, names: dict[Term, Term]) -> Term:
    """Like `substitute`, which leaves numerals alone. `x / 100` follows 100."""
    done = {
        ONE: ONE,
        **{num(sign / old.value): num(sign / new.value) for old, new in names.items() for sign in (1, -1)},
    }
    done |= {num(-old.value): num(-new.value) for old, new in names.items()} | names

    def visit(node: Term) -> Term:
        if node not in done:
            shape = node.shape if node.is_scalar else tuple(map(visit, node.shape))
            done[node] = Term(node.op, tuple(map(visit, node.args)), node.data, shape)
        return done[node]

    return visit(term)


def restated(program: Compiler, facts: tuple[Term, ...], names: dict[Term, Term]) -> Context:
    definitions: dict[str, tuple[Definition, ...]] = {}
    for old in program.definitions:
        new = replace(old, target=renamed(old.target, names), body=renamed(old.body, names))
        definitions[old.name] = (*definitions.get(old.name, ()), new)
    return replace(program.context, definitions=definitions, facts=tuple(renamed(fact, names) for fact in facts))


def may_count_entries(program: Compiler, sizes: list[Term]) -> bool:
    """Whether a numeral in the claim may have been worked out from a size, as the 10 in ‖1‖ = 10 is from 100."""
    own = {size.value for size in sizes}
    numerals = [abs(node.value) for node in program.nodes if node.op == "num" and node.value]
    return any(
        max(value.numerator, value.denominator) > 2 and value not in own and 1 / value not in own for value in numerals
    )
