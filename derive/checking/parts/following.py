"""A relation that follows from earlier ones by arithmetic alone, whatever their other parts stand for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from derive.checking.parts.linking import Facts, in_reach, links_for, of_constants, signs_for
from derive.checking.parts.qualities import by_minimisers, by_projections, by_qualities
from derive.core import build
from derive.core.sketches import Link, Names, form_of
from derive.core.term import ZERO, Term
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.knowledge.indexing import STEPS
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.outline.steps import Step
from derive.meaning.sketching.terms import Sketcher
from derive.meaning.survey import Survey
from derive.proof.chaining import chain
from derive.proof.combining import combine

MAX_TRIES = 12  # to do without some of the facts
COUNTERS = conventions.INDEX | {*STEPS}
Given = TypeVar("Given")
Prover = Callable[[Term, Sequence[Link], Sequence[Term], Names], tuple[Link, ...] | None]


@dataclass(frozen=True, slots=True)
class Followed:
    stated: tuple[str, ...]
    defined: tuple[str, ...]
    signs: tuple[str, ...]
    positive: tuple[str, ...]  # the names that were taken to be so
    is_combined: bool  # and not chained


def follow(step: Step, knowledge: Knowledge, may_combine: bool = False) -> Followed | None:
    sides = step.left.node, step.right.node
    if knowledge.has_a_set(Survey(sides).values):
        return None  # sets do not add as numbers do
    sketcher = Sketcher(knowledge, sides, step.relation != "=")
    try:
        left, right = sketcher.sketch(*sides, is_bound=step.relation != "=")
    except DeriveError:
        return None
    goal = build.rel(left, step.relation, right)
    said = in_reach(step, knowledge)
    links = links_for(sketcher, step, knowledge, goal, said)
    if not _may_cancel(goal, links):
        return None
    signs = signs_for(sketcher, goal, links, said)
    attempts = [partial(_by_chaining, sketcher, step, goal, links, signs)]
    if may_combine and _may_be_a_combination(step, goal):
        attempts.insert(not _has_squares(goal), partial(_by_combining, sketcher, step, knowledge, goal, links, signs))
    return next(filter(None, (attempt() for attempt in attempts)), None)


def _by_chaining(sketcher: Sketcher, step: Step, goal: Term, links: list[Link], signs: Facts) -> Followed | None:
    return _proved(chain, goal, links, signs, _scales(sketcher, step, signs, goal, links), sketcher.names)


def _by_combining(
    sketcher: Sketcher, step: Step, knowledge: Knowledge, goal: Term, links: list[Link], signs: Facts
) -> Followed | None:
    if goal.relation != "=":
        sources = (by_qualities, by_minimisers, by_projections)
        links = [*links, *(link for source in sources for link in source(sketcher, step, knowledge))]
    facts = signs | of_constants(sketcher, step, knowledge, goal, links)
    factors = sketcher.names.factors
    links = [
        link
        for link in links
        if link.relation not in facts or any(one.name not in factors for one in link.relation.free)
    ]
    positive = _scales(sketcher, step, facts, goal, [*links, *(Link(fact, "") for fact in facts)], _has_squares(goal))
    return _proved(combine, goal, links, facts, positive, sketcher.names)


def _proved(
    prover: Prover, goal: Term, links: list[Link], signs: Facts, positive: list[Term], names: Names
) -> Followed | None:
    used = prover(goal, links, [*signs, *positive], names)
    if used is None or _says_nothing(goal, used, [*signs, *positive], names):
        return None
    if prover is combine:  # it puts in every equation that it can
        used = tuple(
            _fewest(lambda some: combine(goal, some, [*signs, *positive], names), list(used))
            if any(one.relation.relation == "=" for one in used)
            else used
        )
    facts = _touching([*positive, *signs], [goal, *(link.relation for link in used)])
    needed = _fewest(lambda some: prover(goal, used, some, names), facts)
    return Followed(
        tuple(dict.fromkeys(link.latex for link in used if not link.is_definition)),
        tuple(link.latex for link in used if link.is_definition),
        tuple(signs[fact] for fact in needed if fact in signs),
        tuple(build.spell(fact.args[1]) for fact in needed if fact not in signs),
        prover is combine,
    )


def _touching(facts: Sequence[Term], terms: Sequence[Term]) -> list[Term]:
    """Those that share a name with the terms, or with another such fact."""
    names, count = {name.name for term in terms for name in term.free}, -1
    while count < len(names):
        own = [fact for fact in facts if any(name.name in names for name in fact.free)]
        count, names = len(names), names | {name.name for fact in own for name in fact.free}
    return own


def _may_be_a_combination(step: Step, goal: Term) -> bool:
    is_worked = step.is_later or step.follows or step.formula.display or step.formula.block is not None
    return is_worked and step.size > 4 and (goal.relation == r"\le" or (goal.relation == "=" and _has_squares(goal)))


def _has_squares(goal: Term) -> bool:
    return any(node.op == "pow" and form_of(node.args[0]) == "size" for node in goal.walk())


def _scales(
    sketcher: Sketcher,
    step: Step,
    signs: dict[Term, str],
    goal: Term,
    links: Sequence[Link],
    of_any_letter: bool = False,
) -> list[Term]:
    """In the course of a proof, a name such as n or η that scales something is positive. The pass says so."""
    if step.is_required or not (step.is_later or step.follows or step.formula.block or step.formula.display):
        return []
    if len(goal.free) < 2:
        return []  # `σ^2 > 0` is how that is said
    terms = (goal, *(link.relation for link in links))
    factors = {arg for term in terms for node in term.walk() if node.op in ("mul", "pow", "log") for arg in node.args}
    factors |= {name for node in goal.walk() if node.op == "sum" for name in node.args[3].free}
    bounded = {fact.args[0] for fact in signs if fact.args[1] == ZERO} | {
        one.args[1] for one in signs if one.relation == "<"
    }
    zeros = (term.args[0] for term in terms[1:] if term.relation == goal.relation == "=" and term.args[1] == ZERO)
    vanishing = {factor for zero in zeros if zero.op == "mul" for factor in zero.args}  # the c of `X c = 0` may be 0
    indices = {one.name for name in goal.free for index in name.args for one in index.free}
    counters = indices & COUNTERS | {"t", "k"}
    usual = sketcher.names.steady | counters if of_any_letter else frozenset()
    names = (name for name in factors - bounded - vanishing if name.op == "sym")
    names = (name for name in names if sketcher.is_scale(name.name) or name.name in usual)
    return [build.rel(ZERO, "<", name) for name in sorted(names, key=build.spell)]


def _may_cancel(goal: Term, links: Sequence[Link]) -> bool:
    """A name that stands once in an equation, and in no link, cannot."""
    if goal.relation != "=":
        return True
    known = {name.name for link in links for name in link.relation.free}
    left, right = ({name.name for name in side.free} for side in goal.args)
    lone = (left ^ right) - known - conventions.INDEX
    return all(repr(goal).count(name) > 1 for name in lone)


def _says_nothing(goal: Term, used: Sequence[Link], signs: list[Term], names: Names) -> bool:
    """Where the links make a side zero, as a slip in one of them may, much follows that the author never meant."""
    if ZERO in goal.args or all(link.relation.relation != "=" for link in used):
        return False
    return (
        chain(build.rel(goal.args[0], "=", ZERO), used, [one for one in signs if one.relation != "="], names)
        is not None
    )


def _fewest(prove: Callable[[list[Given]], object], facts: list[Given]) -> list[Given]:
    """Halves are tried first, since most are not needed. What there is no time to try stays."""
    tries = iter(range(MAX_TRIES))

    def needed(kept: list[Given], doubtful: list[Given], may_do_without: bool) -> list[Given]:
        if not doubtful or (may_do_without and next(tries, None) is not None and prove(kept) is not None):
            return []
        if len(doubtful) == 1:
            return doubtful
        first, second = doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]
        later = needed([*kept, *second], first, True)
        return [*later, *needed([*kept, *later], second, bool(later))]

    return needed([], facts, True)
