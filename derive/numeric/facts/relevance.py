"""Which facts bear on a claim, in their simplest forms, with those that go without saying."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from derive.core.build import NEGATED, has_property, identity, matmul, neg, power, rel, substitute, transpose
from derive.core.context import Context, names_in
from derive.core.laws import LAWS
from derive.core.term import BINDERS, TWO, ZERO, Term
from derive.numeric.evaluation.compiler import Compiler, name_of
from derive.numeric.evaluation.definitions import split_offset
from derive.numeric.probability.dependence import FACTS
from derive.numeric.probability.laws import support_of
from derive.numeric.roles import counted_names, indexed, sizes_in

SCALAR_PROPERTIES = {"positive definite": "<", "positive semidefinite": r"\le"}
WITH_A_CONSTANT = ("smooth", "strongly convex", "lipschitz")


@lru_cache(maxsize=8192)
def _mentions(term: Term) -> tuple[frozenset[str], frozenset[str]]:
    """The names in a term and in its shapes, and those of them that are sizes or indices."""
    names: set[str] = set()
    counters: set[str] = set()
    sizes = {size for node in term.walk() if not node.is_scalar for size in node.shape}
    for node in chain(term.walk(), *(size.walk() for size in sizes)):
        if not node.args and node.op != "sym" and node.is_scalar:
            continue
        if name := name_of(node):
            names.add(name)
        elif node.op == "density":
            names.update((f"{node.data.family}()", *node.data.over, *node.data.given))
        for part in (*sizes_in(node), *(index for index, _ in indexed(node))):
            counters.update(counted_names(part))
    return frozenset(names), frozenset(counters)


def _reached(context: Context, terms: Iterable[Term]) -> tuple[set[str], set[str]]:
    names: set[str] = set()
    counters: set[str] = set()
    pending = list(terms)
    while pending:
        own, counting = _mentions(pending.pop())
        for name in own - names:
            pending += [part for found in context.definitions.get(name, ()) for part in (found.body, *found.indices)]
        names |= own
        counters |= counting
    return names, counters


def connected(context: Context, terms: Sequence[Term]) -> tuple[Term, ...]:
    """The facts that share a name with the terms, or with such a fact. A shared size or index is not enough."""
    if not context.facts:
        return ()
    reached = _reached(context, terms)[0]
    names: dict[Term, set[str]] = {}
    linked: dict[str, list[Term]] = {}
    for fact in context.facts:
        names[fact], counters = _reached(context, [fact])
        for name in names[fact] - counters or names[fact]:
            linked.setdefault(name, []).append(fact)
    joined, pending = set(), list(reached)
    while pending:
        for fact in linked.pop(pending.pop(), ()):
            if fact not in joined:
                joined.add(fact)
                pending += names[fact]
    return tuple(fact for fact in names if fact in joined)


def simplest(fact: Term) -> Iterator[Term]:
    """A fact as simple ones, in the forms that can be met by construction or by solving."""
    inner = fact.args[0] if fact.args else fact
    if fact.op == "and":
        for part in fact.args:
            yield from simplest(part)
    elif fact.op == "not" and inner.op == "rel" and inner.is_scalar:
        yield from simplest(rel(inner.args[0], NEGATED[inner.data], inner.args[1]))
    elif fact.op == "property" and inner.is_scalar and fact.name in SCALAR_PROPERTIES:
        yield rel(ZERO, SCALAR_PROPERTIES[fact.name], inner)
    elif (
        fact.op == "rel" and fact.data == "=" and (found := _as_property(*fact.args) or _as_property(*fact.args[::-1]))
    ):
        yield found
    elif fact.op == "rel" and fact.data in ("<", r"\le") and inner.op == "abs":
        yield rel(inner.args[0], fact.data, fact.args[1])
        yield rel(neg(fact.args[1]), fact.data, inner.args[0])
    elif fact.op == "rel" and "expect" in fact.ops:
        squares = (node for node in fact.walk() if node.op == "mul" and node.args == (node.args[0],) * 2)
        yield substitute(fact, {node: power(node.args[0], TWO) for node in squares})
    else:
        yield fact


def _as_property(left: Term, right: Term) -> Term | None:
    if left.op == "matmul" and right.op == "indicator" and len(left.args) == 2:
        first, second = transposed(left.args[0]), left.args[1]
        is_family = first.op == second.op == "sym" and first.name == second.name and len(first.args) == 1
        if is_family and right.args[0].data == "=" and {*right.args[0].args} == {*first.args, *second.args}:
            return has_property(second, "orthonormal")
    if not left.is_matrix:
        return None
    if right.is_matrix and left.shape == right.shape[::-1] and right.op != "transpose":
        if left == transpose(right):
            return has_property(right, "symmetric")
        if left == neg(transpose(right)):
            return has_property(right, "skew-symmetric")
        if left.op == "transpose" and right == neg(left.args[0]):
            return has_property(left.args[0], "skew-symmetric")
    if (left.args == (right, right) and left.op == "matmul") or (
        left.op == "matpow" and left.args[0] == right and left.args[1].data == 2
    ):
        return has_property(right, "idempotent")
    if (
        left.op == "matmul"
        and len(left.args) == 2
        and right == identity(left.rows)
        and transposed(left.args[0]) == left.args[1]
    ):
        return has_property(
            left.args[0] if left.args[0].rows == left.args[0].cols and left.args[0].op == "sym" else left.args[1],
            "orthogonal",
        )
    return None


def transposed(term: Term) -> Term:
    return term.args[0] if term.op == "transpose" else transpose(term)


def as_equation(fact: Term) -> Term | None:
    """A property of a matrix, in a form that can be solved for."""
    matrix = fact.args[0]
    if fact.name == "orthogonal":
        return rel(matmul(transpose(matrix), matrix), "=", identity(matrix.cols))
    others: dict[str, Callable[[Term], Term]] = {
        "symmetric": transpose,
        "skew-symmetric": lambda own: neg(transpose(own)),
        "idempotent": lambda own: matmul(own, own),
    }
    return rel(matrix, "=", others[fact.name](matrix)) if fact.name in others else None


def general_indices(fact: Term, dimensions: Sequence[str]) -> list[str]:
    """The free indices of a fact: it holds for each value of them."""
    standing = {split_offset(index)[0] for node in fact.walk() for index, _ in indexed(node)}
    if not standing:
        return []
    sizes = {name for node in fact.walk() for size in sizes_in(node) for name in counted_names(size)}
    found = sorted(
        name.name
        for name in standing & fact.free
        if not name.args and not (name.name in sizes and name.name in dimensions)
    )
    if fact.relation in ("<", r"\le") and _differ_only_in_their_letter(*fact.args):
        running = [name for name in found if name not in dimensions]
        return running * (len(running) < len(found))  # of every pair, it would make all the members equal
    return found


def _differ_only_in_their_letter(left: Term, right: Term) -> bool:
    own, other = ({name for name in side.free if not name.args} for side in (left, right))
    changed = dict(zip(own - other, other - own, strict=False))
    return len(changed) == 1 and substitute(left, changed) == right


def implied(program: Compiler, facts: Sequence[Term]) -> Iterator[Term]:
    """What laws ask of their parameters and values, what constants of smoothness are, and what `alike` spreads."""
    if "law" in program.ops:
        yield from _of_laws(program)
    constants = [fact for fact in facts if fact.op == "property" and fact.name in WITH_A_CONSTANT and fact.args[1:]]
    for fact in constants:
        yield rel(ZERO, "<", fact.args[1])
        for other in constants:
            if (fact.name, other.name) == ("strongly convex", "smooth") and fact.args[0].name == other.args[0].name:
                yield rel(fact.args[1], r"\le", other.args[1])
    for members in (fact.args for fact in facts if fact.op == "alike"):
        for fact in facts:
            random = [node for node in fact.walk() if name_of(node) in program.context.random]
            if (
                len(random) == 1
                and fact.op not in FACTS - {"follows"}
                and any(_stands_for(own, random[0]) for own in members)
            ):
                yield from (substitute(fact, {random[0]: own}) for own in members if own.op == "sym")


def _stands_for(member: Term, other: Term) -> bool:
    return member == other or (
        member.op == other.op == "sym" and member.name == other.name and all(index.op == "sym" for index in member.args)
    )


def _bound_names(program: Compiler) -> set[str]:
    bound = {node.args[1].name for node in program.nodes if node.op in BINDERS}
    bound.update(
        name for node in program.nodes if node.op in ("at", "argmin", "argmax") for name in names_in(node.args[1])
    )
    return bound | {name.name for own in program.definitions for name in (*own.parameters, *own.patterns)}


def is_unbound(program: Compiler, term: Term) -> bool:
    """Whether it has one value wherever it stands, but for its indices."""
    context, bound = program.context, program.part(_bound_names)
    if term.op == "sym":
        names = context.reach(term) if term.name in context.definitions else {term.name}
        return names.isdisjoint(bound) and names.isdisjoint(context.random)
    parts = term.args[:1] if term.op in ("entry", "row", "column") else term.args
    return all(is_unbound(program, part) for part in parts)


def _of_laws(program: Compiler) -> Iterator[Term]:
    context = program.context
    for node in program.nodes:
        if node.op == "law":
            conditions = list(LAWS[node.name].requires(*node.args))
        elif node.op == "pdf" and node.args[0].op == "sym" and node.args[1].op == "law":
            conditions = support_of(*node.args)
        else:
            continue
        for condition in conditions:
            is_range = condition.op == "rel" and {own.op for own in condition.args} == {"num", "call"}
            if condition.free and (
                is_unbound(program, condition) or (is_range and not context.reach(condition) & {*context.definitions})
            ):
                yield from simplest(condition)
