"""A document's derivations, each worked out once: a figure often asks for what a hole has just been filled with."""

from dataclasses import replace

from derive.calculus.derivation import Derivation
from derive.calculus.holes import fill, fill_hole
from derive.checking.result import Question
from derive.core.context import Context
from derive.core.term import Term
from derive.render.derivations import reading_note


def answer(question: Question) -> Derivation:
    found = fill_hole(
        question.term, question.context, question.updated, question.unknown, question.relation, question.order
    )
    return replace(found, notes=(*found.notes, *map(reading_note, question.remarks)))


class Derivations:
    def __init__(self) -> None:
        self._known: dict[object, Derivation] = {}

    def answer(self, question: Question) -> Derivation:
        """It may have several values, which only a hole can show."""
        derivation = answer(question)
        if not getattr(derivation, "others", ()) and question.unknown is None and question.relation == "=":
            self._keep(question.term, question.context, question.updated, derivation)
        return derivation

    def fill(self, term: Term, context: Context, updated: Term | None = None) -> Derivation:
        derivation = self._known.get((term, updated, _bearing_on(term, context))) or fill(term, context, updated)
        self._keep(term, context, updated, derivation)
        return derivation

    def _keep(self, term: Term, context: Context, updated: Term | None, derivation: Derivation) -> None:
        if not derivation.where and not any(step.defines for step in derivation.steps):
            self._known[term, updated, _bearing_on(term, context)] = derivation  # a new name may be taken by then


def _bearing_on(term: Term, context: Context) -> object:
    """The definitions and facts that are linked to the term by any chain of shared names."""
    names = context.reach(term) | {size.data for node in term.walk() for part in node.shape for size in part.free}
    apart = {fact: context.reach(fact) for fact in context.facts}
    while linked := [fact for fact, own in apart.items() if own & names]:
        names = names.union(*map(apart.pop, linked))
    definitions = tuple(context.definitions.get(name) for name in sorted(names))
    return definitions, frozenset(context.facts).difference(apart), context.random.intersection(names)
