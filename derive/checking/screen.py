"""A cheap first look at each edit of a false claim, which turns away nearly all that do not mend it."""

from typing import Literal

from derive.checking.claim import Claim
from derive.checking.section import narrowed
from derive.core.context import Context
from derive.errors import DeriveError
from derive.meaning.choices import Choice, Trait
from derive.meaning.knowledge import Knowledge
from derive.meaning.reader import Options
from derive.meaning.rereading import Rereader
from derive.meaning.shapes import ReadAgain
from derive.numeric.probe import Probe

# "unlikely": it makes no sense with the shapes that were guessed for the claim, or has no value where the claim has.
Prospect = Literal["hopeless", "unlikely", "open"]


class Screen:
    def __init__(self, claim: Claim, rereader: Rereader, context: Context) -> None:
        self._claim, self._rereader = claim, rereader
        self._probe = Probe(rereader.meaning.terms, context, rereader.terms, rereader.sizes)
        nodes = (node for side in (claim.left, claim.right) for node in side.node.walk())
        self._may_be_rounded = claim.is_rounded or any(
            node.text in ("%", "10") or (node.kind == "number" and not node.text.isdigit()) for node in nodes
        )

    @classmethod
    def of(cls, claim: Claim, knowledge: Knowledge, choices: frozenset[Choice], in_section: bool) -> "Screen | None":
        rereader = Rereader.of(knowledge, (claim.left.node, claim.right.node), Options(choices, equations=in_section))
        if rereader is None:
            return None
        meaning = rereader.meaning
        if not in_section:
            return cls(claim, rereader, meaning.context)
        given = next(narrowed(claim, knowledge, meaning), None)
        return cls(claim, rereader, given.context) if given and given.meaning.terms == meaning.terms else None

    @property
    def steps(self) -> int:
        return self._probe.steps

    def prospect(self, changed: Claim) -> Prospect:
        pairs = ((changed.left, self._claim.left), (changed.right, self._claim.right))
        try:
            terms = self._rereader.read([None if new is old else new.node for new, old in pairs])
        except ReadAgain:
            return "unlikely"
        except DeriveError:
            return "unlikely" if Trait.GUESSED_ARRAY in self._rereader.meaning.traits else "hopeless"
        except RecursionError:
            return "hopeless"
        if terms is None or (self._may_be_rounded and not all(term.free for term in terms)):
            return "open"
        outcome = self._probe.attempt(terms[0], changed.relation, terms[1])
        return "open" if outcome == "open" else "unlikely" if outcome == "undefined" else "hopeless"
