"""The facts that are met as values are drawn: bounds, patterns of entries, and the shapes of unknown functions."""

from collections import defaultdict
from dataclasses import dataclass, field

from derive.core.term import ZERO, Term
from derive.numeric.arithmetic.conditions import PROPERTIES
from derive.numeric.evaluation.compiler import name_of
from derive.numeric.facts.construction import Construction
from derive.numeric.probability.dependence import FACTS
from derive.numeric.roles import indexed

DRAWN = frozenset(
    {"symmetric", "skew-symmetric", "diagonal", "lower triangular", "upper triangular"}
    | {"binary", "sign", "integer", "one-hot"}
)
OF_FUNCTIONS = frozenset({"convex", "concave", "linear", "smooth", "strongly convex", "lipschitz", "least"})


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
    shapes: dict[str, Term] = field(default_factory=dict)  # of a function: the fact that gives it each property


class Facts:
    """`domains` are met as values are drawn. What is `open` is checked at each point, and solved for if need be.

    What is `left_out` cannot even be checked, so a point that breaks the claim may break it too.
    """

    def __init__(self, work: Construction) -> None:
        self._context, self._constructed = work.context, work.names
        self.domains: dict[str, Domain] = defaultdict(Domain)
        self.left_out: list[Term] = []
        self.all = {fact: work.general(fact) for fact in work.facts if fact.op not in FACTS}
        shaped = (fact.args[0] for fact in self.all if fact.op == "property" and fact.name in DRAWN)
        self._patterned = {own.name for own in shaped if own.op == "sym" and own.is_matrix}
        self.open = [fact for fact in self.all if not self._absorb(fact)]
        self._chain_bounds()

    def _subject(self, term: Term, general: list[str]) -> str | None:
        """The free name of which the term is any entry of any member, or any value if it is a function."""
        indices: list[Term] = []
        while term.op in ("entry", "row", "column"):
            indices.extend(index for index, size in indexed(term) if index != size or index.op != "num")
            term = term.args[0]
        name = name_of(term)
        if name is None or (term.op == "entrywise" and term.data[1]) or name in self._context.laws:
            return None
        if name in self._context.definitions and name not in self._constructed:
            return None
        indices.extend(index for index, _ in indexed(term))
        is_general = len(set(indices)) == len(indices) and all(index.data in general for index in indices)
        return name if is_general and all(part.op == "sym" for part in term.args) else None

    def _absorb(self, fact: Term) -> bool:
        """Record what a fact says of single names. True if that leaves nothing to check."""
        if fact.op == "property":
            return self._absorb_property(fact)
        if fact.op != "rel" or fact.data in ("=", r"\ne"):
            return False
        general = self.all[fact]
        for is_upper, (own, other) in ((True, fact.args), (False, fact.args[::-1])):
            name = self._subject(own, general)
            if name is None:
                continue
            other = other.args[0] if other.op == "mul" and other.args[1:] and other.args[1].op == "ones" else other
            other = ZERO if other.op == "zeros" else other
            shared = {free.data for free in other.free if free.data in general}
            indices = tuple(index.data for index in own.args) if shared and own.op == "sym" else ()
            reached = self._context.reach(other)
            if (
                other.is_scalar
                and shared <= set(indices)
                and name not in reached
                and self._context.random.isdisjoint(reached)
            ):
                self.domains[name].bounds.append(Bound(other, is_upper, fact.data == "<", indices))
                if not reached:
                    # The pattern of a matrix may override what is drawn.
                    return name not in self._constructed and name not in self._patterned
        return False

    def _absorb_property(self, fact: Term) -> bool:
        subject = fact.args[0]
        if fact.name in OF_FUNCTIONS:
            name = subject.name if subject.op in ("call", "entrywise") else ""
            is_circular = fact.name == "least" and name in self._context.reach(*subject.arguments) if name else False
            if not name or name in self._context.definitions:
                self.left_out.append(fact)
            elif not is_circular:
                self.domains[name].shapes.setdefault(fact.name, fact)
            return True
        if fact.name not in PROPERTIES:
            self.left_out.append(fact)
            return True
        own = self._subject(subject, self.all[fact]) if subject.op in ("sym", "entry") else None
        if own:
            self.domains[own].properties.add(fact.name)
        return bool(own) and fact.name in DRAWN and own not in self._constructed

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
