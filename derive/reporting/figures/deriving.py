"""Puts what a hole would be filled with in the place of each derivative and each arg min of a hint."""

from collections.abc import Sequence
from dataclasses import replace

from derive.core.context import Context
from derive.core.term import Term
from derive.reporting.derivations import Derivations

ORDERINGS = ("<", r"\le")


class Deriver:
    """`given` holds the names that the hint gives values to. What the document says of them may no longer be true.

    So their definitions are dropped, and a derivative is taken without their bounds. A minimum needs those, as in
    λ > 0, and the ones that it was found under are kept in `relied_on`.
    """

    def __init__(self, context: Context, given: Sequence[Term], derivations: Derivations) -> None:
        self._derivations = derivations
        self._names = {name.data for name in given}
        definitions = {
            name: kept
            for name, own in context.definitions.items()
            if (kept := tuple(one for one in own if one.target not in given))
        }
        self._bounds = [fact for fact in context.facts if fact.op == "rel" and context.reach(fact) & self._names]
        others = tuple(fact for fact in context.facts if fact not in self._bounds)
        self._context = replace(context, definitions=definitions, facts=others)
        self._results: dict[Term, Term] = {}
        self.relied_on: list[Term] = []

    def worked(self, term: Term) -> Term:
        if term not in self._results:
            if term.op in ("diff", "argmin", "argmax"):
                bounds = [] if term.op == "diff" else self._bounds_within(term)
                derivation = self._derivations.fill(term, self._context.assuming(*bounds))
                self.relied_on += bounds
                self._context = self._context.extended(derivation.where)
                self._results[term] = derivation.result
            else:
                self._results[term] = term.with_args(tuple(map(self.worked, term.args)))
        return self._results[term]

    def _bounds_within(self, term: Term) -> list[Term]:
        """Those that bear on a minimum, and can be checked from the given values alone."""
        names = (self._context.reach(term) - {term.args[1].data}) & self._names
        return [fact for fact in self._bounds if fact.data in ORDERINGS and {name.data for name in fact.free} <= names]

    def context_for(self, terms: Sequence[Term]) -> Context:
        """The context, with the same done in the definitions that those terms use."""
        definitions = self._context.definitions
        reworked = [
            replace(one, body=self.worked(one.body))
            for name in sorted(self._context.reach(*terms))
            for one in definitions.get(name, ())
        ]
        return self._context.extended(reworked)
