"""Which facts bear on a claim, and which of them can be met as values are drawn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from derive.core.build import NEGATED, has_property, identity, matmul, neg, rel, transpose
from derive.core.context import Context
from derive.core.term import ZERO, Term
from derive.numeric.names import split_offset
from derive.numeric.program import Program, name_of
from derive.numeric.roles import counted_names, indexed, sizes_in

SCALAR_PROPERTIES = {"positive definite": "<", "positive semidefinite": r"\le"}


@dataclass(frozen=True)
class Bound:
    limit: Term
    is_upper: bool
    is_strict: bool
    indices: tuple[str, ...] = ()  # that stand in `limit` for those of the member


@dataclass
class Domain:
    """What holds for every entry of every member of one name."""

    bounds: list[Bound] = field(default_factory=list)
    properties: set[str] = field(default_factory=set)
    equals: Term | None = None


def _names(program: Program) -> set[str]:
    return {name for node in program.nodes if (name := name_of(node))}


def connected(context: Context, claim: Program) -> tuple[Term, ...]:
    """The facts that share a name with the claim, or with such a fact. A shared size or index is not enough."""
    if not context.facts:
        return ()
    reached = _names(claim)
    waiting = {}
    for fact in context.facts:
        program = Program(context, [fact])
        counters = [part for node in program.nodes for part in (*sizes_in(node), *(own for own, _ in indexed(node)))]
        names = _names(program)
        waiting[fact] = (names - {name for term in counters for name in counted_names(term)} or names, names)
    while joined := [fact for fact, (links, _) in waiting.items() if links & reached]:
        for fact in joined:
            reached |= waiting.pop(fact)[1]
    return tuple(fact for fact in dict.fromkeys(context.facts) if fact not in waiting)


def conjuncts(fact: Term) -> Iterator[Term]:
    """A fact as simple ones, in the forms that can be met by construction or by solving."""
    inner = fact.args[0] if fact.args else fact
    if fact.op == "and":
        for part in fact.args:
            yield from conjuncts(part)
    elif fact.op == "not" and inner.op == "rel" and inner.is_scalar:
        yield from conjuncts(rel(inner.args[0], NEGATED[inner.data], inner.args[1]))
    elif fact.op == "property" and inner.is_scalar and fact.data in SCALAR_PROPERTIES:
        yield rel(ZERO, SCALAR_PROPERTIES[fact.data], inner)
    elif fact.op == "property" and fact.data == "orthogonal":
        yield rel(matmul(transpose(inner), inner), "=", identity(inner.cols))
    elif fact.op == "rel" and fact.data == "=" and inner.is_matrix and _are_transposes(*fact.args):
        yield has_property(fact.args[inner.op == "transpose"], "symmetric")
    elif fact.op == "rel" and fact.data in ("<", r"\le") and inner.op == "abs":
        yield rel(inner.args[0], fact.data, fact.args[1])
        yield rel(neg(fact.args[1]), fact.data, inner.args[0])
    else:
        yield fact


def _are_transposes(left: Term, right: Term) -> bool:
    return left == transpose(right) or right == transpose(left)


def general_indices(fact: Term, dimensions: Sequence[str]) -> list[str]:
    """The free indices of a fact: it holds for each value of them."""
    standing = {split_offset(index)[0] for node in fact.walk() for index, _ in indexed(node)}
    sizes = {name for node in fact.walk() for size in sizes_in(node) for name in counted_names(size)}
    return sorted(
        name.data
        for name in standing & fact.free
        if not name.args and not (name.data in sizes and name.data in dimensions)
    )


class Facts:
    """`domains` are met as values are drawn. What is `open` is checked at each point, and solved for if need be."""

    def __init__(self, facts: Sequence[Term], context: Context, dimensions: Sequence[str]) -> None:
        self._context = context
        self.domains: dict[str, Domain] = defaultdict(Domain)
        self.all = {fact: general_indices(fact, dimensions) for fact in facts}
        self.open = [fact for fact in self.all if not self._absorb(fact)]
        self._chain_bounds()

    def _subject(self, term: Term, general: list[str]) -> str | None:
        """The free name of which the term is any entry of any member, or any value if it is a function."""
        indices: list[Term] = []
        while term.op in ("entry", "row", "column"):
            indices.extend(index for index, size in indexed(term) if index != size or index.op != "num")
            term = term.args[0]
        name = name_of(term)
        if name is None or name in self._context.definitions or (term.op == "entrywise" and term.data[1]):
            return None
        indices.extend(index for index, _ in indexed(term))
        is_general = len(set(indices)) == len(indices) and all(index.data in general for index in indices)
        return name if is_general and all(part.op == "sym" for part in term.args) else None

    def _absorb(self, fact: Term) -> bool:
        """Record what a fact says of single names. True if drawing from their domains is sure to meet it."""
        general = self.all[fact]
        if fact.op == "property" and fact.args[0].op in ("sym", "entry"):
            if name := self._subject(fact.args[0], general):
                self.domains[name].properties.add(fact.data)
            return bool(name) and fact.data in ("symmetric", "diagonal", "binary", "sign", "integer")
        if fact.op != "rel" or fact.data == r"\ne":
            return False
        for is_upper, (own, other) in ((True, fact.args), (False, fact.args[::-1])):
            name = self._subject(own, general)
            shared = {free.data for free in other.free if free.data in general}
            indices = tuple(index.data for index in own.args) if shared and own.op == "sym" else ()
            if name is None or not shared <= set(indices) or name in self._context.reach(other):
                continue
            domain = self.domains[name]
            if fact.data == "=":
                if own.op == "sym" and not shared and domain.equals is None and not self._leads_to(other, name):
                    domain.equals = other
                    return False
            elif other.is_scalar:
                domain.bounds.append(Bound(other, is_upper, fact.data == "<", indices))
                if not self._context.reach(other):
                    return own.op in ("call", "entrywise")
        return False

    def _leads_to(self, term: Term, name: str) -> bool:
        """Whether working out the term needs that name, through the equations taken so far."""
        reached = self._context.reach(term)
        values = [self.domains[other].equals for other in reached if other in self.domains]
        return name in reached or any(self._leads_to(value, name) for value in values if value is not None)

    def _chain_bounds(self) -> None:
        """From 0 < δ ≤ ε, ε is positive too: it must leave δ some room when it is drawn first."""
        for domain in list(self.domains.values()):
            for bound in domain.bounds:  # grows as it is read
                if bound.limit.op == "sym" and bound.limit.data in self.domains:
                    further = self.domains[bound.limit.data].bounds
                    for other in [other for other in further if other.is_upper == bound.is_upper and not other.indices]:
                        chained = Bound(other.limit, bound.is_upper, bound.is_strict or other.is_strict)
                        if chained not in domain.bounds:
                            domain.bounds.append(chained)
