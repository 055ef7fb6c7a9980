"""Attempts at showing that a relation holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from derive.algebra.normal.facts import lowering_under, relevant_facts
from derive.algebra.normal.forms import Form, NoFormError, OutOfWorkError
from derive.algebra.normal.frames import Derivative, Strategy
from derive.algebra.normal.lowering import Lowering
from derive.algebra.normal.signs import NONZERO, NOUGHT, SIGNS_OF, within
from derive.algebra.normal.solver import PIECEWISE, always_has
from derive.algebra.normal.zero import is_zero, summand
from derive.core import build
from derive.core.context import Context, names_in
from derive.core.term import Term
from derive.errors import DeriveError

NORMAL_FORM, SOLVER = "normal form", "z3"
MAX_FACTS_MINIMISED = 12
SHALLOW_DEPTHS = 3
MAX_INVERSES_CLEARED = 2
MAX_NAMES_SEARCHED = 2
QUICK_WORK = 1500


@dataclass(frozen=True, slots=True)
class Proof:
    method: str  # "normal form" or "z3"
    used: tuple[Term, ...] = ()  # the facts that it needed


def decide(
    left: Term, relation: str, right: Term, context: Context, derivative: Derivative | None = None
) -> Proof | None:
    """A proof that the relation holds at every entry, wherever both sides are defined and the facts hold."""
    try:
        shape = build.common_shape(left, right)
        if relation not in SIGNS_OF or (relation == r"\ne" and not (left.is_scalar and right.is_scalar)):
            return None
        gap = build.sub(build.broadcast(right, shape), build.broadcast(left, shape))
        return _search(gap, SIGNS_OF[relation], context, Strategy(derivative=derivative, wants_signs=relation != "="))
    except (DeriveError, RecursionError):
        return None


def vanishes(term: Term, context: Context, unfolded: frozenset[str]) -> bool:
    """Whether its normal form is zero, with those definitions put in and no facts. It takes little work to give up."""
    attempt = _Attempt(term, NOUGHT, context, Strategy(work=QUICK_WORK, expand=False, unfolded=unfolded))
    return attempt.run((), solver=False) is not None


def _search(gap: Term, signs: int, context: Context, first: Strategy) -> Proof | None:
    facts = relevant_facts(context, gap)
    pending = [_Attempt(gap, signs, context, first)]
    for attempt in pending:
        if method := attempt.run(facts):
            return attempt.with_fewest(facts, method)
        if attempt is pending[0]:
            pending += [_Attempt(gap, signs, context, strategy) for strategy in attempt.alternatives()]
            if attempt.exhausted and facts and (method := attempt.run(())):
                return Proof(method)
            if signs == NOUGHT and not attempt.exhausted:
                pending += [_Attempt(product, signs, context, first) for product in _without_inverses(gap, context)]
    return None


def _without_inverses(gap: Term, context: Context) -> list[Term]:
    """The gap times sums that it inverts, which is zero only if the gap is. That proves Woodbury's identity."""
    inverted = list(dict.fromkeys(_inverted_sums(gap, context, MAX_NAMES_SEARCHED)))[:MAX_INVERSES_CLEARED]
    lefts = [matrix for matrix in inverted if matrix.cols == gap.rows and not gap.is_tensor]
    rights = [matrix for matrix in inverted if matrix.rows == gap.cols and not gap.is_tensor]
    return [
        *(build.matmul(left, gap) for left in lefts),
        *(build.matmul(gap, right) for right in rights),
        *(build.matmul(left, gap, right) for left in lefts for right in rights if left != right),
    ]


def _inverted_sums(term: Term, context: Context, depth: int) -> Iterator[Term]:
    """Only those that must be invertible for the term to be defined."""
    if term.op == "inverse" and term.args[0].op == "add":
        yield term.args[0]
    elif term.op in ("add", "mul", "matmul", "transpose") and not term.is_scalar:
        for part in dict.fromkeys(term.args):
            yield from _inverted_sums(part, context, depth)
    elif term.op == "sym" and depth and not term.args and (body := context.unfold(term)):
        yield from _inverted_sums(body, context, depth - 1)


class _Attempt:
    def __init__(self, gap: Term, signs: int, context: Context, strategy: Strategy) -> None:
        self.gap, self.signs, self.context, self.strategy = gap, signs, context, strategy
        self.lowering: Lowering | None = None
        self.exhausted = False

    def run(self, facts: tuple[Term, ...], solver: bool = True) -> str | None:
        try:
            lowering = self.lowering = lowering_under(facts, self.context, self.strategy)
            ring = lowering.ring
            open_ = self._unsettled(lowering)
            # What the right side taught, such as that an index is in range, may be what the left side needed.
            if open_ and ring.undecided and (ring.lessons or ring.ranges):
                lowering.frame.done.clear()
                ring.forget()
                open_ = self._unsettled(lowering)
            if not open_:
                ring.digest()
                return NORMAL_FORM
            if solver and all(self._solves(lowering, form) for form in open_):
                return SOLVER
            if self.signs != NOUGHT and all(within(ring.signs(form), self.signs) for form in open_):
                return NORMAL_FORM  # too large for the solver, but its factors tell
        except (OutOfWorkError, RecursionError):
            self.exhausted = True
        except NoFormError:
            pass
        return None

    def _unsettled(self, lowering: Lowering) -> list[Form]:
        ring = lowering.ring
        return [
            form
            for form in list(lowering.entries(self.gap))
            if not (self.signs & NOUGHT and is_zero(ring, form))
            and (self.signs == NOUGHT or not within(ring.signs(form, thorough=False), self.signs))
        ]

    def _solves(self, lowering: Lowering, form: Form) -> bool:
        ring = lowering.ring
        suits = self.signs != NOUGHT or ring.has_equations or any(atom.kind in PIECEWISE for atom in form.walk())
        if not suits or form.value is not None:
            return False
        # What holds of each term of a sum holds of the sum.
        each = summand(ring, form, 0) if self.gap.is_scalar and self.signs != NONZERO else None
        return any(always_has(ring, goal, self.signs) for goal in (each, form) if goal is not None)

    def with_fewest(self, facts: tuple[Term, ...], method: str) -> Proof:
        solver = method == SOLVER
        if facts and (found := self.run((), solver)):
            return Proof(found)
        if 1 < len(facts) <= MAX_FACTS_MINIMISED:
            for fact in reversed(facts):
                fewer = tuple(other for other in facts if other is not fact)
                if fewer and (found := self.run(fewer, solver)):
                    facts, method = fewer, found
        return Proof(method, facts)

    def alternatives(self) -> Iterator[Strategy]:
        """Other readings that may succeed where this one failed."""
        if self.lowering and self.lowering.expanded:
            yield replace(self.strategy, expand=False)
        if self.lowering and self.lowering.met_recurrence:
            offsets = [_offset(index) for node in self.gap.walk() if node.op == "sym" for index in node.args] or [0]
            low, high = min(offsets), max(offsets)
            if low < high:
                yield replace(self.strategy, window=(low + 1, high))
                yield replace(self.strategy, window=(max(low, 0), high - 1))
            if low >= 0:
                yield replace(self.strategy, window=(low, high))
        if self.exhausted and self.context.definitions:
            yield from self._shallow()

    def _shallow(self) -> Iterator[Strategy]:
        """Put definitions in from the top, a layer at a time, each name everywhere or nowhere."""
        unfolded: frozenset[str] = frozenset()
        names = set(names_in(self.gap)) & self.context.definitions.keys()
        for _ in range(SHALLOW_DEPTHS + 1):
            yield replace(self.strategy, unfolded=unfolded, work=self.strategy.work // 3)
            top = names - self.context.below(*names)
            if not top:
                return
            unfolded |= top
            names = (names | {used for name in top for used in self.context.uses(name)}) - unfolded


def _offset(index: Term) -> int:
    return int(sum(part.value for part in index.args if part.op == "num")) if index.op == "add" else 0
