"""What the facts say of names: the one reading of them, for simplifying and for proving."""

from collections.abc import Hashable, Iterable

from derive.core import build
from derive.core.context import Context, conjuncts
from derive.core.term import ONE, Term

IMPLIED = {
    "positive definite": ("positive semidefinite", "symmetric"),
    "positive semidefinite": ("symmetric",),
    "diagonal": ("symmetric",),
    "one-hot": ("binary",),
}
RUNNING_INDICES = frozenset("ijklt")
OF_CHANCE = frozenset({"follows", "apart", "alike"})  # facts that say nothing of any one value


class Properties:
    """`others` are the facts that are no property, with the equations that the properties imply."""

    def __init__(self, facts: Iterable[Term], context: Context) -> None:
        self.known: set[tuple[Hashable, str]] = set()  # of a term, or of a whole family by its name
        self.others: list[Term] = []
        for fact in (part for whole in facts for part in conjuncts(whole) if part.op not in OF_CHANCE):
            fact = _as_property(fact, context)
            if fact.op == "property":
                self.add(fact.args[0], fact.name)
                self.others += _equations(fact.args[0], fact.name)
            else:
                self.others.append(fact)

    def add(self, subject: Term, name: str) -> None:
        self.known |= {(family(subject) or subject, own) for own in (name, *IMPLIED.get(name, ()))}

    def has(self, term: Term, name: str) -> bool:
        return (term, name) in self.known or (term.op == "sym" and (term.name, name) in self.known)

    def families(self, name: str) -> list[str]:
        return sorted(subject for subject, own in self.known if own == name and isinstance(subject, str))


def family(term: Term) -> str | None:
    """The name, if a fact on this term is a fact on all its entries and members."""
    indices: list[Term] = []
    if term.op == "entry":
        term, *places = term.args
        indices = [index for index, size in zip(places, term.shape, strict=True) if size != ONE]
    if term.op != "sym":
        return None
    indices += term.args
    running = all(index.op == "sym" and index.name in RUNNING_INDICES for index in indices)
    return term.name if running and len(set(indices)) == len(indices) else None


def _as_property(fact: Term, context: Context) -> Term:
    for one, other in (fact.args, fact.args[::-1]) if fact.op == "rel" and fact.relation == "=" else ():
        for matrix in (one, *one.args):
            if matrix.op == "sym" and matrix.is_matrix and matrix.rows == matrix.cols and not context.lookup(matrix):
                turned = build.transpose(matrix)
                if (one, other) == (matrix, turned):
                    return build.has_property(matrix, "symmetric")
                squares = (build.matmul(turned, matrix), build.matmul(matrix, turned))
                if (one in squares and other.op == "identity") or (one, other) == (build.inverse(matrix), turned):
                    return build.has_property(matrix, "orthogonal")
    return fact


def _equations(x: Term, name: str) -> list[Term]:
    if name == "one-hot" and x.is_vector:
        return [build.rel(build.dot(build.ones(x.shape), x), "=", ONE)]
    if not x.is_matrix or x.rows != x.cols:
        return []
    turned, unit = build.transpose(x), build.identity(x.rows)
    sides = {
        "orthogonal": [(build.matmul(turned, x), unit), (build.matmul(x, turned), unit)],
        "idempotent": [(build.matmul(x, x), x)],
    }
    return [build.rel(left, "=", right) for left, right in sides.get(name, ())]
