"""Does a relation hold? The answer of sample points alone, with no rule of calculus or algebra."""

from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from derive.core.build import diff, rel, sub, zeros
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import LimitError
from derive.numeric.guard import guarded
from derive.numeric.sampling import Sampler
from derive.numeric.search import sizes
from derive.numeric.search.results import Comparison, Counterexample
from derive.numeric.search.trial import MIN_POINTS, Trial

__all__ = ["MAX_STEPS", "Comparison", "Counterexample", "compare"]

SAMPLES = 8
MAX_STEPS = 1_000_000
ORDER_STEPS = 400_000  # most are tried in vain, on approximations that are not Taylor's
QUICK_STEPS = 16_000
# More for each node; 100 for any that is not listed.
QUICK_STEPS_BY_OP = {"argmin": 120_000, "argmax": 120_000, "expect": 4000, "integral": 12_000, "limit": 15_000}
MAX_TOUCHING = 3  # names


def compare(
    left: Term,
    relation: str,
    right: Term,
    context: Context,
    *,
    seed: str = "",
    samples: int = SAMPLES,
    tolerance: float = 0.0,
    quick: bool = False,
) -> Comparison:
    r"""`relation` is one of = \ne < \le > \ge, and `tolerance` an absolute allowance for rounded numerals.

    Branches, indices and inequalities add to the `samples`. `quick` uses floats alone and stops at the first mismatch,
    so its answer is only a hint. Raises UnsupportedError, or LimitError, for what cannot be worked out.
    """
    with guarded():
        return _answer(_Question(left, relation, right, context, seed, samples, tolerance, quick))


@lru_cache(maxsize=8)  # the search for a slip, and that for the fewest premises, come back to what they have tried
def _answer(question: "_Question") -> Comparison:
    with closing(question.sampler()) as sampler:
        if large := sizes.large_sizes(sampler.stated):
            return replace(question.at_large_sizes(sampler, large), used=sampler.used)
        return question.answer(sampler)


@dataclass(frozen=True)
class _Question:
    left: Term
    relation: str
    right: Term
    context: Context
    seed: str
    samples: int
    tolerance: float
    quick: bool

    def __hash__(self) -> int:
        """With the order of the definitions, which equal contexts need not share."""
        return hash((self.left, self.right, self.context.facts, *self.context.definitions))

    def sampler(self) -> Sampler:
        sampler = Sampler([self.left, self.right], self.context, self.seed, MAX_STEPS)
        budget = sampler.space.budget
        if "order" in sampler.program.ops:
            budget.total = budget.ceiling = ORDER_STEPS
        if self.quick:
            steps = QUICK_STEPS + sum(QUICK_STEPS_BY_OP.get(node.op, 100) for node in sampler.program.nodes)
            budget.total = budget.ceiling = min(steps, MAX_STEPS)
        return sampler

    def answer(self, sampler: Sampler) -> Comparison:
        trial = Trial(sampler, self.relation, self.tolerance, self.quick)
        result = trial.run(self.samples)
        if result.status != "holds" or self.quick or sampler.is_constant:
            return result
        for facts in self._ties(trial):
            context = replace(self.context, facts=(*sampler.used, *facts))
            tied = Sampler([self.left, self.right], context, self.seed, MAX_STEPS // 8)
            with closing(tied), suppress(LimitError):
                if (met := Trial(tied, self.relation, self.tolerance, self.quick).run(2, is_brief=True)).failed:
                    return replace(result, failed=1, counterexample=met.counterexample)
        return result

    def _ties(self, trial: Trial) -> list[list[Term]]:
        """Two sides that can be equal almost never are by chance, so that is solved for.

        Those of a strict inequality that come very close may touch, where their difference has no slope.
        """
        if self.relation == r"\ne":
            return [[rel(self.left, "=", self.right)]]
        if self.relation not in ("<", ">") or trial.least_slack > 1e-5 or not trial.claim.is_scalar:
            return []
        moved = {cell[0][0] for cell in trial.held[0].settler.point.rooms}
        names = [node for node in trial.program.nodes if node.op == "sym" and not node.args and node.name in moved]
        if len(names) < len(moved) or len(names) > MAX_TOUCHING or trial.program.constructed:
            return []
        return [[rel(diff(sub(self.left, self.right), name), "=", zeros(name.shape)) for name in names]]

    def _reduced(self, sampler: Sampler, large: list[Term], start: int = 0) -> Comparison:
        small = sizes.smaller(sampler.stated, large, start)
        left, right = (sizes.renamed(side, small) for side in (self.left, self.right))
        question = replace(self, left=left, right=right, context=sizes.restated(sampler.stated, sampler.used, small))
        with closing(question.sampler()) as reduced:
            return question.answer(reduced)

    def at_large_sizes(self, sampler: Sampler, large: list[Term]) -> Comparison:
        """Small sizes get the full search and many digits. The declared ones decide, if floats can afford them."""
        may_count = sizes.may_count_entries(sampler.stated, large)
        reduced = Comparison(reason="too large")
        with suppress(LimitError):
            reduced = self._reduced(sampler, large)
        if self.quick and not may_count and reduced.status != "undecided":
            return reduced
        exact = None
        if sizes.is_affordable(sampler.stated, large):
            with suppress(LimitError):
                exact = Trial(sampler, self.relation, self.tolerance, self.quick).run(
                    min(self.samples, MIN_POINTS), is_large=True
                )
        if exact and exact.status != "undecided":
            # The smaller counterexample is easier to check, and is confirmed with many digits.
            shown = reduced if exact.status == reduced.status and not (exact.failed and may_count) else exact
            return replace(shown, steps=reduced.steps + exact.steps)
        is_general = not may_count or (
            self.relation == "=" and reduced.status == "holds" and "rank" not in sampler.stated.ops
        )
        if is_general and reduced.status != "undecided":
            with suppress(LimitError):
                if (other := self._reduced(sampler, large, start=3)).status == reduced.status:
                    return reduced
                if other.failed and not may_count:
                    return other
        if exact or (reduced.status == "undecided" and reduced.reason != "too large"):
            return exact or reduced
        raise LimitError("this depends on sizes that are too large to work out; state it for a general size, such as n")
