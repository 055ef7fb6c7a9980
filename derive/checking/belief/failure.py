"""A false relation, and what can be found out about it. Each thing is worked out only if it is asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from derive.checking.claims import Claim
from derive.checking.mending.conditions import Condition, find_condition, free_names
from derive.checking.mending.misses import Miss, Search, find_miss, miss_by_arithmetic
from derive.checking.mending.namesakes import find_namesake
from derive.checking.premises.selection import Stated, is_close
from derive.checking.trial import Trial, holds
from derive.core import build
from derive.core.context import names_in
from derive.core.term import Term
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.choices import Trait
from derive.meaning.interpret import Meaning
from derive.meaning.knowledge.heads import is_bare, is_numeric
from derive.meaning.knowledge.records import Reach
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import stem_of
from derive.meaning.outline.steps import Side, Step
from derive.meaning.trees import core, factors, stems
from derive.meaning.words import cues
from derive.meaning.words.wording import is_worded
from derive.numeric.compare import Counterexample, compare

VAGUE = (Trait.FOREIGN_WORD, Trait.PRIMED_VARIABLE, Trait.UNKNOWN_LAW)
PLAIN_SLIPS = frozenset({"sign", "factor", "power", "transpose"})
# With this many names and numbers, a relation is not one edit from an identity by chance.
LONG = 12
SHORT = 7
UNSURE = (Trait.UNKNOWN_FUNCTION, Trait.NO_FORMULA, Trait.PROBABILITY, Trait.OLD_DEFINITION)
UNREAD = (Trait.NO_FORMULA, Trait.UNREAD_PREMISE, Trait.OLD_DEFINITION, Trait.OLD_DECLARATION, Trait.OLD_FUNCTION)
STAND_INS = ("u", "v", r"\xi")  # what a gradient is taken by, before its point is put in
FEW_EDITS, MANY_EDITS = 40, 1000


@dataclass(frozen=True)
class Failure:
    claim: Claim
    trial: Trial
    knowledge: Knowledge

    @property
    def step(self) -> Step:
        return self.claim.step

    @property
    def meaning(self) -> Meaning:
        """With no earlier equation, since those bring in names of their own."""
        meaning = (self.trial.general or self.trial).meaning
        assert meaning is not None
        return meaning

    @property
    def example(self) -> Counterexample | None:
        return self.trial.comparison.counterexample if self.trial.comparison else None

    @property
    def is_restatement(self) -> bool:
        return self.step.role == "restatement" and not self.is_solved_back

    @property
    def is_solved_back(self) -> bool:
        """`x = y - b`, after `y = x + b`."""
        left = self.meaning.terms[0]
        is_free = left.op == "sym" and left.data not in self.meaning.context.definitions
        return self.step.role == "restatement" and is_free and left.data in self.symbols[1]

    @property
    def is_a_general_inequation(self) -> bool:
        return self.step.relation == r"\ne" and any(self.symbols)

    def has(self, *traits: Trait) -> bool:
        return not self.meaning.traits.isdisjoint(traits)

    def nodes(self, side: int | None = None) -> Iterator[Term]:
        terms = self.meaning.terms[:2] if side is None else [self.meaning.terms[side]]
        return (node for term in terms for node in term.walk())

    @cached_property
    def symbols(self) -> tuple[set[str], set[str]]:
        context = self.meaning.context
        terms = self.meaning.terms[:2]
        places = (node for term in (*terms, *context.formulas(*terms)) for node in term.walk() if node.op == "at")
        written = {stem for side in self.claim.nodes for stem in stems(side)}
        hidden = {
            name.data for node in places for name in node.args[1].free if stem_of(name.data) in STAND_INS
        } - written
        left, right = (context.reach(term) - set(context.definitions) - hidden for term in terms)
        return left, right

    @cached_property
    def new_symbols(self) -> set[str]:
        """What the right side has and the left does not, sizes and the parameters of laws apart."""
        context = self.meaning.context
        names = free_names(self.meaning.terms[:1], context)
        sizes = {size.data for name in names for dimension in name.shape for size in dimension.free}
        laws = [fact for fact in context.facts if any(node.op in ("follows", "expect") for node in fact.walk())]
        return self.symbols[1] - self.symbols[0] - sizes - context.reach(*laws)

    @cached_property
    def has_words_in_force(self) -> bool:
        """Whether a condition that the prose beside it gives was understood, and is met by the counterexample."""
        said = (*self.meaning.sources.values(), *(premise for _, premise in self.trial.stated))
        here = self.knowledge.place
        near = (one for one in said if here.distance(one.place) <= Reach.NEARBY or here.shares_block(one.place))
        return not self.trial.unmet and any(is_worded(one.latex) and one.quality != "random" for one in near)

    @cached_property
    def is_asserted(self) -> bool:
        """Whether the words give it as a result, or as a rule."""
        step, block = self.step, self.step.formula.block
        is_said = any(cues.find(cue, step.sentence) for cue in ("asserting", "any", "solving"))
        return step.follows or step.is_later or is_said or (block is not None and block.kind == "theorem")

    @property
    def is_shown(self) -> bool:
        return self.step.formula.display or self.step.is_later

    @cached_property
    def is_in_a_read_passage(self) -> bool:
        """Whether little is said of its names, its section is short so far, and all the words were understood."""
        step, knowledge = self.step, self.knowledge
        is_shown = (step.formula.display or step.formula.block is not None) and knowledge.is_at_an_opening()
        is_vague = self.has(Trait.FOREIGN_WORD, Trait.UNKNOWN_LAW, *UNREAD) or self.is_by_an_absent_name
        if (
            not is_shown
            or step.has_busy_names
            or is_vague
            or self.trial.unmet
            or (self.has(*VAGUE) and not self.has(Trait.PROBABILITY))
        ):
            return False
        used = self.trial.given.used if self.trial.given else ()
        is_differentiated = self.has(Trait.UNKNOWN_FUNCTION) and self.has(Trait.DERIVATIVE)
        if any(one.latex not in used or (is_differentiated and fact.data == "=") for fact, one in self.trial.stated):
            return False
        if is_numeric(step.right.node) and any(map(_is_set_to_a_number, self.trial.stated)):
            return False  # it may be one more of a system
        if not step.follows and cues.find("supposing", cues.after_last("conclusion", step.sentence)):
            return False
        names = {stem for side in (step.left, step.right) for stem in stems(side.node)}
        return not any(knowledge.use(stem).has_unread_words for stem in names)

    @cached_property
    def is_bound(self) -> bool:
        """An inequality with a number, a lone name or a multiple of I on one side, which is a constraint."""
        sides = (self.step.left.node, self.step.right.node)
        is_a_multiple = any(core(factors(side)[-1]).text in conventions.IDENTITY for side in sides)
        return not self.claim.is_equation and (is_a_multiple or any(map(is_bare, sides)))

    @cached_property
    def condition(self) -> Condition | None:
        """A label or a sum to one that the prose never speaks of is no likelier than a slip."""
        found = find_condition(self.claim, self.as_meant)
        is_far_fetched = found and found.kind in ("label", "simplex") and not self.knowledge.has_said(found.kind)
        return None if is_far_fetched and self.slip else found

    @cached_property
    def miss(self) -> Miss | None:
        """The edit to suggest, once the claim is known to be wrong. None is better than one that nobody would type."""
        found = self.slip or find_miss(self.claim, self.trial, self.knowledge, Search(with_premises=True))
        return None if found is None or found.is_trivial or self._is_by_chance(found) else found

    @property
    def slip(self) -> Miss | None:
        """A near miss that shows that the claim was meant to hold."""
        return self._slip[0]

    @property
    def as_meant(self) -> Trial:
        """Under the reading that its slip shows to be the author's."""
        return self._slip[1]

    @property
    def slip_kind(self) -> str | None:
        return self.slip.edit.kind if self.slip else None

    @cached_property
    def _slip(self) -> tuple[Miss | None, Trial]:
        for trial, search in self._searches():
            found = search and find_miss(self.claim, trial, self.knowledge, replace(search, edits=self._edits(trial)))
            if found and not (
                found.repeats or found.is_trivial or self._only_cancels(found) or self._is_by_chance(found)
            ):
                return found, trial
        step = self.step
        if self.new_symbols and self.is_shown and (found := find_namesake(self.claim, self.knowledge)):
            return found, self.trial
        is_cited = step.relation == "=" and step.follows and step.size >= LONG and bool(self.knowledge.cited)
        return miss_by_arithmetic(step, self.knowledge) if is_cited else None, self.trial

    def _edits(self, trial: Trial) -> int:
        """How many are worth trying. Where little is known of the names, only a likely slip would be believed."""
        step = self.step
        if self.is_in_a_read_passage and trial is self.trial:
            return MANY_EDITS if self.claim.is_exact else FEW_EDITS
        if not self.claim.is_exact and step.equation is None and self.has(*UNSURE):
            return FEW_EDITS // (1 if self.is_shown and step.size >= LONG else 4)
        is_open = self.has(*UNSURE) or trial is not self.trial
        if is_open and not step.is_required:
            return FEW_EDITS * (1 + (self.is_shown and step.size >= LONG) + step.is_later)
        return MANY_EDITS

    def _is_by_chance(self, miss: Miss) -> bool:
        """Among numbers, a transpose mends a step only by breaking how it is read."""
        return miss.edit.kind == "transpose" and all(node.is_scalar for node in self.nodes())

    def _only_cancels(self, miss: Miss) -> bool:
        """Where one side is zero, swapping a name for its neighbour makes the other so too, and shows nothing."""
        if self.example is None or miss.edit.kind != "symbol":
            return False
        return not np.any(self.example.left if miss.side is self.step.right else self.example.right)

    def _searches(self) -> Iterator[tuple[Trial, Search | None]]:
        """As it reads; as it may read; and as a step from the equations before it."""
        step, trial = self.step, self.trial
        if self.is_a_general_inequation:
            return  # almost any edit makes two sides differ
        left = self.meaning.terms[0]
        if left.op == "diff" and len(left.args[1].args) > 2 and self.has(Trait.NO_FORMULA):
            yield trial, Search(frozenset({"index"}), work=4000)  # by one entry of an array with many axes
        yield trial, self._search()
        for other in trial.others:
            own = Failure(self.claim, other, self.knowledge)._search()
            yield other, own and replace(own, kinds=self._plain_kinds, work=1500)
        is_of_chance = self.has(Trait.PROBABILITY) and not self.claim.is_equation
        follows = step.follows or self.is_in_a_read_passage
        least = LONG // 2 - self.is_in_a_read_passage
        if is_of_chance and (step.is_later or follows) and not self.is_bound:
            yield trial, Search(frozenset())  # the other way round, it may hold of all distributions
        if trial.stated and trial.given and not is_of_chance and step.size >= (least if follows else LONG):
            is_at_hand = any(is_close(premise, self.knowledge) for _, premise in trial.stated)
            is_worked = step.is_later or self.meaning.terms[0].op in ("diff", "expect")
            if follows or is_worked or (is_at_hand and step.formula.display):
                kinds = None if follows and step.size >= LONG else self._plain_kinds
                yield (
                    trial,
                    Search(
                        kinds,
                        work=4000 * (1 + (follows and self.is_shown)),
                        with_premises=True,
                        is_tight=not self.claim.is_equation,
                    ),
                )

    @property
    def _plain_kinds(self) -> frozenset[str]:
        return PLAIN_SLIPS | ({"index"} if self.step.size >= LONG else set())

    def _search(self) -> Search | None:
        step, is_equation = self.step, self.claim.is_equation
        if step.equation:
            return None if self.has(*VAGUE) else Search(None if self.is_asserted else PLAIN_SLIPS, work=4000)
        if self.is_solved_back and self.is_in_a_read_passage:
            return Search(PLAIN_SLIPS, work=6000)
        counts = {
            name.data for node in self.nodes() if node.op in ("sum", "prod", "stack") for name in node.args[3].free
        }
        left, right = ({stem_of(name) for name in names - counts} for names in (self.symbols[0], self.symbols[1]))
        lost, new = left - right, {stem_of(name) for name in self.new_symbols - counts} - left
        lost -= {stem_of(name) for name in self.meaning.context.reach(*self._equalities)}
        is_vague = self.has(*VAGUE)
        if (
            new
            and len(new) < 3 + step.formula.display
            and all(_may_cancel(step.right, stem) for stem in new)
            and not lost
        ):
            return (
                Search(PLAIN_SLIPS, work=4000 if step.formula.display else 1500)
                if is_equation and not is_vague
                else None
            )
        if (self.is_bound and not step.is_later) or len(new) > 1 or self.has(Trait.FOREIGN_WORD):
            return None
        if (
            self.has(Trait.OLD_FUNCTION) and not self.has(Trait.DERIVATIVE) and step.size < LONG
        ) or self.is_by_an_absent_name:
            return None
        if not is_equation:
            has_qualities = any(
                fact.op == "property" and fact.args[0].op in ("call", "entrywise")
                for fact in self.meaning.context.facts
            )
            if (
                is_vague
                or self.has(Trait.NO_FORMULA, Trait.PROBABILITY)
                or (self.has(Trait.UNKNOWN_FUNCTION) and not has_qualities)
            ):
                return None
            if has_qualities:
                return Search(PLAIN_SLIPS, work=6000, is_tight=True)
            if self.has(Trait.DEFINED_NAME) and not step.is_later and step.size < LONG:
                return Search(frozenset())  # some change of sign makes almost any short inequality true
        if self.is_restatement and (new or len(lost) > 1 or self.has(Trait.OLD_DEFINITION)):
            return None
        is_worked = (
            self.has(Trait.DERIVATIVE, Trait.DEFINED_NAME, Trait.MOMENT, Trait.PROBABILITY)
            or not self.claim.is_exact
            or self.meaning.terms[0].op in ("argmin", "argmax")
        )
        if self.sets_a_condition and self.has_words_in_force and self.is_in_a_read_passage and step.size >= LONG:
            return Search(None, work=6000)
        if (len(lost) > 1 and not is_worked) or self.sets_a_condition:
            return Search(frozenset()) if step.is_later and not is_equation else None
        if is_vague or self.has(Trait.NO_FORMULA):
            return None if new else Search(self._plain_kinds, work=4000)
        missing = min(lost) if lost and not is_worked and not new and not _may_cancel(step.left, min(lost)) else ""
        is_promising = is_worked and left == right and step.size >= LONG
        return Search(None, min(new, default=""), missing, work=15_000 if is_promising else 6000)

    @property
    def _equalities(self) -> list[Term]:
        """The facts by which a name may drop out, as an orthogonal matrix does."""
        return [fact for fact in self.meaning.context.facts if fact.op == "property" or fact.relation == "="]

    @cached_property
    def sets_a_condition(self) -> bool:
        """An expression set equal to a number is an equation to solve, unless it cannot vary."""
        (left, right), step = self.symbols, self.step
        if not self.claim.is_equation or bool(left) == bool(right):
            return False
        if not left:
            return step.left.node.kind == "number"
        is_worked_out = self.meaning.terms[0].op == "diff" and not self.has(Trait.DEFINED_NAME)
        is_a_limit = self.meaning.terms[0].op == "limit" and not self.has(Trait.UNKNOWN_FUNCTION)
        if is_a_limit or self.is_left_constant or (is_worked_out and not is_zero(step.right)):
            return False
        return is_bare(step.right.node) or not self.has(Trait.DERIVATIVE)

    def holds_assuming(self, *facts: Term) -> bool:
        test = self.trial.test
        return test is not None and holds(self.claim, replace(test, context=test.context.assuming(*facts)))

    @cached_property
    def is_left_constant(self) -> bool:
        """Whether the left side has one value, though it is written with names."""
        comparison = (self.trial.general or self.trial).comparison
        example = comparison.counterexample if comparison else None
        if (
            example is None
            or np.size(example.left) != 1
            or not np.isfinite(example.left).all()
            or not self.claim.is_exact
        ):
            return False
        try:
            value = build.num(Fraction(float(np.real(np.ravel(example.left)[0]))))
            return (
                compare(self.meaning.terms[0], "=", value, self.meaning.context, tolerance=1e-7, quick=True).status
                == "holds"
            )
        except DeriveError:
            return False

    @cached_property
    def is_by_an_absent_name(self) -> bool:
        """A derivative by a name that the formula in scope lacks shows that another formula is meant."""
        reach = self.meaning.context.reach
        return any(
            node.args[0].op in ("sym", "call") and not reach(node.args[0]) >= {*names_in(node.args[1], top=True)}
            for node in self.nodes()
            if node.op == "diff"
        )


def _is_set_to_a_number(stated: Stated) -> bool:
    return stated[0].op == "rel" and stated[0].args[1].op == "num" and not is_worded(stated[1].latex)


def is_zero(side: Side) -> bool:
    return is_numeric(side.node) and side.node.text in ("0", r"\mathbf{0}")


def _may_cancel(side: Side, stem: str) -> bool:
    return list(stems(side.node)).count(stem) != 1
