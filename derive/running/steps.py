"""A document's steps, each checked once: a finding is kept with all that its check asked about the document."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from derive.checking.check import check
from derive.checking.findings import Finding
from derive.checking.result import Outcome
from derive.checking.session import Session
from derive.documents.model import Document
from derive.meaning.knowledge.store import QUERIES
from derive.meaning.outline import keys
from derive.meaning.outline.steps import Step
from derive.running.cache import Cache, digest

VERSIONS_KEPT = 4  # of one step, which may stand in several places, and under premises that are being edited

Place = tuple[int, int]  # of a step: its formula's index, and its own among that formula's


@dataclass(frozen=True, slots=True)
class _Kept:
    queries: str  # as JSON
    answers: str  # their digest
    finding: Finding


class Outline:
    def __init__(self, document: Document, cache: Cache, start: Session | None = None) -> None:
        """`start` has read what comes before the document's formulas."""
        self.document = document
        self.cache = cache
        self.findings: dict[Place, Finding] = {}
        self._session = start.copy() if start else Session()
        self.steps = self._session.outline(document)
        self._places = {
            id(step): (index, number) for index, steps in enumerate(self.steps) for number, step in enumerate(steps)
        }

    def look_up(self) -> list[Place]:
        """Takes what the cache has, and gives the steps that are left to check."""
        formulas, wants = self.document.formulas, self.document.wants
        theorems = {formula.block.number for formula in formulas if formula.block and wants(formula.path)}
        for index, (formula, steps) in enumerate(zip(formulas, self.steps, strict=True)):
            is_wanted = wants(formula.path) or bool(formula.block and formula.block.proves in theorems)
            for number, step in enumerate(steps):
                if found := self._recall(step) if is_wanted and step.role != "hole" else Finding(None):
                    self.findings[index, number] = found
        return [place for place in self._places.values() if place not in self.findings]

    def finding(self, place: Place) -> Finding:
        if place not in self.findings:
            step = self.steps[place[0]][place[1]]
            self.findings[place] = found = check(step)
            self._keep(step, found)
        return self.findings[place]

    def is_found(self, index: int) -> bool:
        own = [self.findings.get((index, number)) for number in range(len(self.steps[index]))]
        block = self.document.formulas[index].block
        waits = any(one and one.needs_its_proof for one in own)
        proof = self._session.proofs.get(block.number, ()) if block and waits else ()
        return all(own) and all(self._places[id(step)] in self.findings for step in proof)

    def outcomes(self) -> Iterator[Outcome]:
        """Of each formula in turn, with no `skip` hint applied. What has not been found yet is checked now."""
        for formula, steps in zip(self.document.formulas, self.steps, strict=True):
            yield self._session.settle(formula, steps, lambda step: self.finding(self._places[id(step)]))

    def _recall(self, step: Step) -> Finding | None:
        if self.cache.file is None:
            return None
        kept = self.cache.get(digest(keys.key(step)), tuple[_Kept, ...]) or ()
        return next((one.finding for one in kept if _answers(step, one.queries) == one.answers), None)

    def _keep(self, step: Step, finding: Finding) -> None:
        if self.cache.file is not None:
            queries, key = json.dumps(keys.queries(step)), digest(keys.key(step))
            if (answers := _answers(step, queries)) is not None:
                earlier = self.cache.get(key, tuple[_Kept, ...]) or ()
                self.cache.put(key, (_Kept(queries, answers, finding), *earlier[: VERSIONS_KEPT - 1]))


def _answers(step: Step, queries: str) -> str | None:
    """None if the text names anything but the queries that there are."""
    try:
        asked = [(view, (name, _tuples(arguments))) for view, (name, arguments) in json.loads(queries)]
        if not QUERIES.issuperset([name for _, (name, _) in asked]):
            return None
        return digest(*[keys.answer(step, one) for one in asked])
    except (ValueError, TypeError, LookupError, AttributeError):
        return None


def _tuples(arguments: list[Any]) -> tuple[Any, ...]:
    return tuple([tuple(own) if type(own) is list else own for own in arguments])
