"""Statements in words, as premises about the names that they speak of."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from derive.documents.model import Formula
from derive.meaning.knowledge.heads import is_bare
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.knowledge.records import Declared, Premise, Reach
from derive.meaning.names import lone_name
from derive.meaning.trees import items, stems
from derive.meaning.words import cues
from derive.meaning.words.facts import Fact
from derive.meaning.words.qualities import DENIED_WITH, QUALITIES, are_rivals
from derive.meaning.words.recording import Recording
from derive.meaning.words.sections import Section
from derive.meaning.words.statements import Saying, Statement, Unread, Withdrawal
from derive.meaning.words.subjects import Subject, subjects_in
from derive.meaning.words.wording import is_worded
from derive.syntax.tree import Clause, Node

MOST_KEPT = 100  # of the facts that words gave, so many can still be taken back
_PLAN, _TAKEN, _SHAPES = ("words", "plan"), ("words", "taken"), ("words", "shapes")


@dataclass(frozen=True, slots=True)
class Plan:
    """What the prose of a section says, by the formula from which it holds."""

    formulas: Sequence[Formula]
    positions: range
    said: Mapping[int, Sequence[Saying]]


@dataclass(frozen=True, slots=True)
class Taken:
    quality: str
    nodes: tuple[Node, ...]  # its subjects
    names: frozenset[str]
    premises: tuple[Premise, ...]
    statement: Statement


def take_words(recorder: Recorder, formulas: Sequence[Formula], position: int, clauses: Sequence[Clause]) -> None:
    """Take in what the prose says of a formula, before its own statements are read."""
    formula = formulas[position]
    if not formula.display and len(clauses) == 1 and cues.find("universal", cues.last_words(formula, 5)):
        node = clauses[0].node
        if node.kind != "chain" and is_bare(node):
            for name in filter(None, map(lone_name, items(node))):
                recorder.release(name)
    passing = (one for one in _taken(recorder) if one.statement.end is not None)
    _retire(recorder, (one for one in passing if (one.statement.end or 0) <= position))
    _restore_shapes(recorder, position)
    for said in _plan(recorder, formulas, position).said.get(position, ()):
        if isinstance(said, Withdrawal):
            _withdraw(recorder, said)
        elif isinstance(said, Unread):
            recorder.note_unread(_names(subjects_in(said.subject)))
        elif said.end is None or said.end > position:
            with _at(recorder, said, formulas):
                _take(recorder, said, formulas)


def _plan(recorder: Recorder, formulas: Sequence[Formula], position: int) -> Plan:
    plan: Plan | None = recorder.history.get(_PLAN, recorder.history.now)
    if plan is None or plan.formulas is not formulas or position not in plan.positions:
        section = formulas[position].section
        later = range(position + 1, len(formulas))
        ends = (place for place in later if formulas[place].section != section or "reset" in formulas[place].directives)
        positions = range(position, next(ends, len(formulas)))
        said: dict[int, list[Saying]] = defaultdict(list)
        if plan and plan.formulas is formulas:  # what was said after the last formula of a section
            said[position] += [one for one in plan.said.get(plan.positions.stop, ()) if _carries_on(one)]
        for one in Section(formulas, positions).said:
            # A clause that follows a formula is taken before it, and again once that has defined its names.
            readable = (place for place in range(one.start, positions.stop) if not formulas[place].problem)
            said[next(readable, positions.stop)].append(one)
            if isinstance(one, Statement) and one.position > one.start:
                said[one.position].append(one)
        plan = Plan(formulas, positions, dict(said))
        recorder.history.put(_PLAN, plan)
    return plan


def _carries_on(said: Saying) -> bool:
    return isinstance(said, Withdrawal) or (isinstance(said, Statement) and said.reach is Reach.DOCUMENT)


def _taken(recorder: Recorder) -> tuple[Taken, ...]:
    return recorder.history.get(_TAKEN, recorder.history.now) or ()


def _shapes(recorder: Recorder) -> tuple[tuple[int, Declared, Declared | None], ...]:
    """Each that is only supposed, with the position where it ends, and the one before it."""
    return recorder.history.get(_SHAPES, recorder.history.now) or ()


def _restore_shapes(recorder: Recorder, position: int) -> None:
    if ended := [one for one in _shapes(recorder) if one[0] <= position]:
        for _, passing, old in reversed(ended):
            name = passing.name
            if recorder.known.declared(name.template, name.member) is passing:
                recorder.history.put(("declared", name.template, name.member), old)
        recorder.history.put(_SHAPES, tuple(one for one in _shapes(recorder) if one[0] > position))


def _retire(recorder: Recorder, gone: Iterable[Taken]) -> None:
    if gone := list(gone):
        recorder.retire(premise for one in gone for premise in one.premises)
        recorder.history.put(_TAKEN, tuple(one for one in _taken(recorder) if all(one is not other for other in gone)))


def _names(subjects: Iterable[Subject]) -> frozenset[str]:
    return frozenset(subject.stem for subject in subjects if subject.stem)


def _in_force(recorder: Recorder, names: frozenset[str], beyond: Reach | None = None) -> Iterator[Taken]:
    """What words gave about any of those names, or about any at all."""
    known = recorder.known
    for one in _taken(recorder):
        first = one.premises[0]
        if (not names or one.names & names) and first in known.premises_on(stems(first.node)):
            if beyond is None or known.distance(first) > beyond:
                yield one


def _withdraw(recorder: Recorder, withdrawal: Withdrawal) -> None:
    names = _names(subject for latex in withdrawal.names for subject in subjects_in(latex))
    if withdrawal.beyond is not None and not names:
        return
    denied = set(withdrawal.qualities).union(*(DENIED_WITH.get(name, ()) for name in withdrawal.qualities))
    said = list(_in_force(recorder, names, withdrawal.beyond))
    if denied:
        _retire(recorder, (one for one in said if one.quality in denied))
    else:
        _retire(recorder, (one for one in said if one.statement.mood in ("suppose", "if", "case")))


@contextmanager
def _at(recorder: Recorder, statement: Statement, formulas: Sequence[Formula]) -> Iterator[None]:
    """As if the text were at the words, which are no part of the formula that is being read."""
    saved = recorder.place, recorder.reach, recorder.is_goal, recorder.labels, recorder.line
    formula = formulas[min(statement.position, len(formulas) - 1)]
    recorder.place = replace(recorder.place, block=formula.block)
    recorder.is_goal, recorder.labels, recorder.line = False, (), (formula.path, statement.line)
    try:
        yield
    finally:
        recorder.place, recorder.reach, recorder.is_goal, recorder.labels, recorder.line = saved


def _take(recorder: Recorder, statement: Statement, formulas: Sequence[Formula]) -> None:
    recording = Recording(recorder, statement, formulas)
    if statement.renews is not None and (names := _names(recording.phrases.subjects)):
        _retire(recorder, _in_force(recorder, names, statement.renews))
    recorder.reach = Reach.DOCUMENT
    here = recorder.place
    if statement.start > statement.position:  # its names were new where it began, so what was said since then stands
        recorder.place = replace(here, paragraph=formulas[statement.position].paragraph)
    recording.introduce()
    recorder.place = here
    if statement.end is not None:
        for name, old in recording.replaced:
            passing = recorder.known.declared(name.template, name.member)
            recorder.history.put(_SHAPES, (*_shapes(recorder), (statement.end, passing, old)))
    for fact in recording.phrases.facts():
        _take_fact(recorder, recording, statement, fact)


def _take_fact(recorder: Recorder, recording: Recording, statement: Statement, fact: Fact) -> None:
    names = _names(fact.subjects)
    earlier = [one for one in _in_force(recorder, names) if one.statement is not statement] if names else []
    nodes = tuple(subject.node for subject in fact.subjects)
    rivals = (one for one in earlier if one.nodes == nodes and are_rivals(one.quality, fact.quality))
    _retire(recorder, (one for one in rivals if one.quality != fact.quality or fact.details))
    written = (one for one in recorder.known.premises_on(names) if one.node in nodes and not is_worded(one.latex))
    others = (one for one in written if one.quality in QUALITIES.keys() - {fact.quality})
    recorder.retire(one for one in others if are_rivals(one.quality, fact.quality))  # as `A = A^\top` is
    recorder.reach = statement.reach if statement.end is None else Reach.NEARBY
    before = set(recorder.known.premises_on(names))
    recording.record(fact)
    if new := tuple(premise for premise in recorder.known.premises_on(names) if premise not in before):
        taken = Taken(fact.quality, nodes, names, new, statement)
        recorder.history.put(_TAKEN, (*_taken(recorder)[-MOST_KEPT:], taken))
