"""A false relation, and the near miss that it may be."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from derive.checking.claim import Claim, Side
from derive.checking.misses import Miss, Search, find_miss
from derive.checking.trial import Trial
from derive.checking.unstated import free_names
from derive.core import build
from derive.core.context import names_in
from derive.core.term import Term
from derive.errors import DeriveError
from derive.meaning.choices import Trait
from derive.meaning.interpret import Meaning
from derive.meaning.knowledge import Knowledge
from derive.meaning.names import stem_of, stems
from derive.meaning.statements import is_bare, is_numeric
from derive.numeric.compare import Comparison, compare

VAGUE = (Trait.NO_FORMULA, Trait.PROBABILITY, Trait.FOREIGN_WORD, Trait.PRIMED_VARIABLE, Trait.KNOWN_DISTRIBUTION)
PLAIN_SLIPS = frozenset({"sign", "factor", "power", "transpose"})
# With this many names and numbers, a relation is not one edit from an identity by chance.
LONG = 12
SHORT = 7


@dataclass(frozen=True)
class Failure:
    """A claim that is false under every reading."""

    claim: Claim
    trial: Trial
    meaning: Meaning
    comparison: Comparison
    knowledge: Knowledge

    def has(self, *traits: Trait) -> bool:
        return not self.meaning.traits.isdisjoint(traits)

    def _symbols(self, term: Term) -> set[str]:
        context = self.meaning.context
        return context.reach(term) - set(context.definitions)

    @cached_property
    def symbols(self) -> tuple[set[str], set[str]]:
        left, right = self.meaning.terms
        return self._symbols(left), self._symbols(right)

    @cached_property
    def new_symbols(self) -> set[str]:
        """What the right side has and the left does not, sizes apart."""
        names = free_names(self.meaning.terms[:1], self.meaning.context)
        sizes = {size.data for name in names for dimension in name.shape for size in dimension.free}
        return self.symbols[1] - self.symbols[0] - sizes

    @cached_property
    def counts(self) -> set[str]:
        """The names that only say how many terms a sum has."""
        bodies = [found.body for members in self.meaning.context.definitions.values() for found in members]
        nodes = [node for term in (*self.meaning.terms, *bodies) for node in term.walk()]
        return {name.data for node in nodes if node.op in ("sum", "prod", "stack") for name in node.args[3].free}

    @cached_property
    def is_bound(self) -> bool:
        """An inequality with a number or a lone name on one side, which is a constraint."""
        return not self.claim.is_equation and any(is_bare(side.node) for side in (self.claim.left, self.claim.right))

    @cached_property
    def miss(self) -> Miss | None:
        """The edit to suggest, once the claim is known to be wrong."""
        return self.slip or find_miss(self.claim, self.trial, self.knowledge)

    @property
    def slip(self) -> Miss | None:
        """A near miss that shows that the claim was meant to hold."""
        return self._slip[0]

    @property
    def as_meant(self) -> Trial:
        """Under the reading that its slip shows to be the author's."""
        return self._slip[1]

    @cached_property
    def _slip(self) -> tuple[Miss | None, Trial]:
        for failure, search in self._searches():
            found = search and find_miss(self.claim, failure.trial, self.knowledge, search)
            if found and not found.repeats and not self._only_cancels(found):
                return found, failure.trial
        return None, self.trial

    def _only_cancels(self, miss: Miss) -> bool:
        """Where one side is zero, swapping a name for its neighbour makes the other so by no merit."""
        example = self.comparison.counterexample
        if example is None or miss.edit.kind != "symbol":
            return False
        return not np.any(example.left if miss.side is self.claim.right else example.right)

    def _searches(self) -> Iterator[tuple["Failure", Search | None]]:
        """As it reads; as it may read; and as a step from the equations before it."""
        claim, search = self.claim, self._search()
        yield self, search
        for trial in self.trial.others:
            assert trial.general and trial.comparison
            other = Failure(claim, trial, trial.general, trial.comparison, self.knowledge)
            own = other._search()
            yield other, own and replace(own, kinds=self.plain_kinds, work=1500)
        is_narrowed = self.trial.equations and self.trial.context is not self.meaning.context
        if (
            is_narrowed
            and claim.is_equation
            and (claim.follows or self.is_worked)
            and claim.size >= (LONG // 2 if claim.follows else LONG)
        ):
            yield self, Search(self.plain_kinds, work=1500, in_section=True)

    @property
    def plain_kinds(self) -> frozenset[str]:
        return PLAIN_SLIPS | ({"index"} if self.claim.size >= LONG else set())

    @property
    def is_worked(self) -> bool:
        return self.claim.is_later or self.meaning.terms[0].op in ("diff", "expect")

    @property
    def slip_kind(self) -> str | None:
        return self.slip.edit.kind if self.slip else None

    @property
    def is_plain_slip(self) -> bool:
        """A near miss that no condition given in words is likely to explain. A term may be zero, though."""
        is_long = self.claim.size >= (SHORT if self.slip_kind in ("sign", "factor", "transpose") else LONG)
        return self.slip_kind not in (None, "term") and is_long

    def _search(self) -> Search | None:
        claim = self.claim
        left, right = ({stem_of(name) for name in names - self.counts} for names in self.symbols)
        lost, new = left - right, right - left
        if new and len(new) < 3 and all(_may_cancel(claim.right, stem) for stem in new) and not lost:
            return Search(PLAIN_SLIPS, work=1500) if claim.is_equation and not self.has(*VAGUE) else None
        is_vague = self.has(*VAGUE)
        if (self.is_bound and not claim.is_later) or len(new) > 1 or self.has(Trait.FOREIGN_WORD):
            return None
        is_stale = self.has(Trait.OLD_FUNCTION) and not self.has(Trait.DERIVATIVE) and claim.size < LONG
        if is_stale or is_by_an_absent_name(self):
            return None
        if not claim.is_equation and (is_vague or self.has(Trait.UNKNOWN_FUNCTION)):
            return None
        if not claim.is_equation and self.has(Trait.DEFINED_NAME) and not claim.is_later and claim.size < LONG:
            return Search(frozenset())  # some change of sign makes almost any short inequality true
        if claim.is_second_equation and (new or len(lost) > 1 or self.has(Trait.OLD_DEFINITION)):
            return None
        is_worked = self.has(Trait.DERIVATIVE, Trait.DEFINED_NAME, Trait.MOMENT)
        if (len(lost) > 1 and not is_worked) or sets_a_condition(self):
            return None
        stray = min(new, default="")
        missing = min(lost) if lost and not is_worked and not new and not _may_cancel(claim.left, min(lost)) else ""
        if is_vague:
            return None if new else Search(self.plain_kinds, work=4000)
        return Search(None, stray, missing, work=15_000 if is_worked and left == right and claim.size >= LONG else 6000)

    @property
    def is_slip(self) -> bool:
        return self.slip is not None

    @cached_property
    def is_left_constant(self) -> bool:
        """Whether the left side has one value, though it is written with names."""
        example = self.comparison.counterexample
        if example is None or np.size(example.left) != 1 or not np.isfinite(example.left).all():
            return False
        value = build.num(Fraction(float(np.ravel(example.left)[0])))
        try:
            return (
                compare(self.meaning.terms[0], "=", value, self.meaning.context, tolerance=1e-7, quick=True).status
                == "holds"
            )
        except DeriveError:
            return False


def sets_a_condition(failure: Failure) -> bool:
    """An expression set equal to a number is an equation to solve, unless it cannot vary."""
    left, right = failure.symbols
    if not failure.claim.is_equation or bool(left) == bool(right):
        return False
    if not left:
        return is_numeric(failure.claim.left.node) and failure.claim.left.node.kind == "number"
    is_worked_out = failure.meaning.terms[0].op == "diff" and not failure.has(Trait.DEFINED_NAME)
    if failure.is_left_constant or (
        is_worked_out and failure.meaning.terms[1].op != "zeros" and failure.claim.right.node.text != "0"
    ):
        return False
    return is_bare(failure.claim.right.node) or not failure.has(Trait.DERIVATIVE)


def _may_cancel(side: Side, stem: str) -> bool:
    return list(stems(side.node)).count(stem) != 1


def is_by_an_absent_name(failure: Failure) -> bool:
    """A derivative by a name that the formula in scope lacks shows that another formula is meant."""
    context = failure.meaning.context
    derivatives = (node for term in failure.meaning.terms for node in term.walk() if node.op == "diff")
    return any(
        node.args[0].op in ("sym", "call") and not context.reach(node.args[0]) >= {*names_in(node.args[1], top=True)}
        for node in derivatives
    )
