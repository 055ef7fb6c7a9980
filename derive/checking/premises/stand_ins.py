"""A new name for a part of a premise. It must differ wherever that part may, or much would hold of it that is false."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from derive.core import build
from derive.core.context import Context
from derive.core.term import BINDERS, Shape, Term

COUNTING = frozenset({"sum", "prod", "maxover", "minover", "argmaxover", "argminover", "stack"})


@dataclass(frozen=True, slots=True)
class Running:
    """The names that the sums, integrals, means and optima of a claim run over."""

    counts: frozenset[Term] = frozenset()
    values: frozenset[Term] = frozenset()

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "Running":
        binders = [node for term in terms for node in term.walk() if node.op in BINDERS | {"argmin", "argmax"}]
        counts = frozenset(node.args[1] for node in binders if node.op in COUNTING)
        return cls(
            counts, frozenset(name for node in binders for name in node.args[1].free if name.op == "sym") - counts
        )

    def in_(self, term: Term) -> frozenset[Term]:
        return term.free & (self.counts | self.values)

    def stand_in(self, name: str, part: Term, indices: Sequence[Term], shape: Shape) -> Term:
        """With those indices, and with each running name of the part besides."""
        own = (*indices, *sorted(part.free & self.counts - set(indices), key=repr))
        name, arguments = name + "_{#}" * len(own), sorted(part.free & self.values - set(indices), key=repr)
        return build.call(name, *own, *arguments, shape=shape) if arguments else build.sym(name, *own, shape=shape)


def as_random_as(context: Context, stand_in: Term, part: Term) -> Context:
    return replace(context, random=context.random | {stand_in.name}) if context.varies(part) else context
