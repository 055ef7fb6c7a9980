"""Checking many files: here, on every core, or on any executor, with the same results in the same order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive.checking.result import Outcome, Question, Result
from derive.documents.discovery import load_documents
from derive.documents.model import Document, Formula
from derive.running.cache import Cache

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from derive.running.steps import Outline, Place
    from derive.running.written import Sources

# Characters of LaTeX, in formulas that state something, that take about as long to check as a process takes to start.
WORK_FOR_A_PROCESS = 6_000
STEPS_IN_A_TASK = 40  # of a document that is shared out
LET_PATH = "<let>"


@dataclass(slots=True)
class Checked:
    """A document with the verdicts found so far. One that could not be read or checked has only `document.errors`."""

    document: Document
    results: list[Result] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)  # for each result, the index of its formula
    holes: list[tuple[int, Question]] = field(default_factory=list)  # only where it was checked in this process
    done: int = 0  # formulas
    has_failed: bool = False  # so that some formulas were never checked

    @property
    def is_done(self) -> bool:
        return self.done == len(self.document.formulas)


def check_files(paths: Iterable[str | os.PathLike[str]], executor: Executor | None = None) -> list[Result]:
    """The verdicts on files and folders, in order. Workers are sent the formulas, so they need no access to the files.

    A file that cannot be read, or whose worker dies, gives one `unchecked` result that names it and that `fails()`.
    """
    names = [paths] if isinstance(paths, str | os.PathLike) else paths
    results: list[Result] = []
    for checked in check_documents(load_documents([os.fspath(name) for name in names]), executor):
        path = checked.document.path
        results += [Result(path, 1, 1, 1, 1, "", "unchecked", why, required=True) for why in checked.document.errors]
        results += checked.results
    return results


def check_documents(
    documents: Sequence[Document], executor: Executor | None = None, jobs: int | None = None, cache: Cache | None = None
) -> list[Checked]:
    run = Run(documents, cache or Cache(None))
    run.check(executor, jobs)
    return run.checked


def with_statements(documents: list[Document], let: Sequence[str]) -> list[Document]:
    """The documents as if each began with a hint that holds `let`. Raises DeriveError for a bad statement."""
    if not let or not any(document.formulas for document in documents):
        return documents
    from derive.meaning.scope import Scope

    scope = Scope()
    for statement in let:
        scope.let(statement)
    given = tuple(Formula(statement, LET_PATH, hidden=True) for statement in let)
    return [
        replace(
            each,
            formulas=given + each.formulas,
            flow=tuple(piece._replace(number=piece.number + len(given)) for piece in each.flow),
        )
        if each.formulas
        else each
        for each in documents
    ]


class Run:
    """`checked` always has what has been found, so that a run that is interrupted can still be reported."""

    def __init__(
        self, documents: Sequence[Document], cache: Cache, remembered: Mapping[str, Sequence[Result]] | None = None
    ) -> None:
        self.cache = cache
        self.checked = [Checked(document) for document in documents]
        self.on_progress: Callable[[int], None] = lambda formulas: None  # told of so many more that are done
        self._sources: dict[int, Sources] = {}
        for checked in self.checked:
            if not checked.document.formulas and checked.document.path in (remembered or {}):
                results = (remembered or {})[checked.document.path]
                checked.results = [result for result in results if checked.document.wants(result.path)]

    def check(self, executor: Executor | None = None, jobs: int | None = None) -> None:
        """With no executor, `jobs` processes are used; by default as many as there is work for."""
        waiting = {number: _work(each.document) for number, each in enumerate(self.checked) if not each.is_done}
        cores = jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
        outlines: dict[int, Outline] = {}
        left: dict[int, list[Place]] = {}
        try:
            long = max(2 * WORK_FOR_A_PROCESS, sum(waiting.values()) / (2 * cores))
            for number in [number for number, work in waiting.items() if work > long and executor is None]:
                if found := self._attempt(number, partial(_outline, self.checked[number].document, self.cache)):
                    outlines[number], left[number] = found
                    waiting[number] = waiting[number] * len(left[number]) // max(1, sum(map(len, found[0].steps)))
            count = jobs or min(cores, 1 + sum(waiting.values()) // (2 * WORK_FOR_A_PROCESS))
            tasks = self._tasks(waiting, left, None if executor else self.cache.file) if count > 1 or executor else {}
            count = min(len(tasks), count)
            if count > 1 or (tasks and executor):
                self._share_out(tasks, outlines, count, executor)
            for number in waiting:
                if not self.checked[number].is_done:
                    self._attempt(number, partial(self._check_here, number, outlines.pop(number, None)))
        finally:
            self.cache.write()

    def check_outline(self, outline: Outline) -> None:
        """Of a run with one document, whose outline the caller has made."""
        outline.look_up()
        self._attempt(0, partial(self._check_here, 0, outline))

    def _tasks(
        self, waiting: Iterable[int], left: Mapping[int, list[Place]], cache: Path | None
    ) -> dict[tuple[int, int], Callable[[], Any]]:
        """A long document is shared out by steps, and any other is a task by itself."""
        import pickle

        tasks: dict[tuple[int, int], Callable[[], Any]] = {}
        for number in (number for number in waiting if not self.checked[number].is_done):
            document = replace(self.checked[number].document, texts={}, flow=())
            if number not in left:
                tasks[number, 0] = partial(_check_whole, document, cache)
            elif places := left[number]:
                packed = pickle.dumps(document)
                for start in range(0, len(places), STEPS_IN_A_TASK):
                    tasks[number, start] = partial(_check_steps, packed, places[start : start + STEPS_IN_A_TASK], cache)
        return tasks

    def _share_out(
        self,
        tasks: Mapping[tuple[int, int], Callable[[], Any]],
        outlines: Mapping[int, Outline],
        count: int,
        executor: Executor | None,
    ) -> None:
        from derive.running.workers import Pool

        outcomes = {number: outline.outcomes() for number, outline in outlines.items()}
        pool: Pool[tuple[int, int], Any] = Pool(count, executor)
        with closing(pool):
            for (number, _), answer in pool.run(tasks):
                checked = self.checked[number]
                if checked.is_done:
                    continue
                if isinstance(answer, str):
                    self._fail(number, answer)
                elif number in outlines:
                    outlines[number].findings |= answer
                    while not checked.is_done and outlines[number].is_found(checked.done):
                        self._attempt(number, partial(self._add_next, number, outcomes[number]))
                else:
                    for results in answer:
                        self._add(number, results)

    def _check_here(self, number: int, outline: Outline | None) -> None:
        outline = outline or _outline(self.checked[number].document, self.cache)[0]
        outcomes = outline.outcomes()
        while not self.checked[number].is_done:
            self._add_next(number, outcomes)

    def _add_next(self, number: int, outcomes: Iterator[Outcome]) -> None:
        checked, outcome = self.checked[number], next(outcomes)
        checked.holes += [(checked.done, hole) for hole in outcome.holes]
        self._add(number, outcome.results)

    def _attempt(self, number: int, work: Callable[[], Any]) -> Any:
        answer = _guarded(work)
        return self._fail(number, answer) if isinstance(answer, str) else answer

    def _fail(self, number: int, why: str) -> None:
        checked = self.checked[number]
        document, done = checked.document, checked.done
        checked.document = replace(document, errors=(*document.errors, f"{document.path}: not checked: {why}"))
        checked.done, checked.has_failed = len(document.formulas), True
        self.on_progress(checked.done - done)

    def _add(self, number: int, results: Sequence[Result]) -> None:
        """The results of the document's next formula."""
        from derive.checking.waivers import needless, waived
        from derive.running.written import Sources

        checked = self.checked[number]
        document, index = checked.document, checked.done
        formula = document.formulas[index]
        if formula.path != LET_PATH and document.wants(formula.path):
            if stale := [
                f'{hint.place}: this "skip" hint is not needed, as {why}; remove it'
                for hint, why in needless(formula, results)
            ]:
                checked.document = replace(document, warnings=(*document.warnings, *stale))
            if number not in self._sources:
                self._sources[number] = Sources(document)
            checked.results += [self._sources[number].as_written(result, index) for result in waived(formula, results)]
            checked.owners += [index] * len(results)
        checked.done += 1
        if checked.is_done:
            self._sources.pop(number, None)
        self.on_progress(1)


def _guarded(work: Callable[[], Any]) -> Any:
    """What `work` gives, or why it gives nothing: one file must not stop the rest."""
    try:
        return work()
    except MemoryError:
        return "it ran out of memory"
    except OSError:  # from whoever is told of the progress, such as a closed pipe
        raise
    except Exception as error:
        return f"this is a bug in derive: {type(error).__name__}: {error}"


def _outline(document: Document, cache: Cache) -> tuple[Outline, list[Place]]:
    from derive.running.steps import Outline

    outline = Outline(document, cache)
    return outline, outline.look_up()


def _check_whole(document: Document, file: Path | None) -> Any:
    """On a worker."""
    with closing(Cache(file)) as cache:
        return _guarded(lambda: [outcome.results for outcome in _outline(document, cache)[0].outcomes()])


def _check_steps(packed: bytes, places: Sequence[Place], file: Path | None) -> Any:
    """On a worker."""

    def work() -> Any:
        outline = _shared_outline(packed, file)
        with closing(outline.cache):
            return {place: outline.finding(place) for place in places}

    return _guarded(work)


@lru_cache(maxsize=1)
def _shared_outline(packed: bytes, file: Path | None) -> Outline:
    """A worker outlines a document once, for all of its tasks."""
    import pickle

    from derive.running.steps import Outline

    return Outline(pickle.loads(packed), Cache(file))


def _work(document: Document) -> int:
    stating = (formula for formula in document.formulas if formula.display or "=" in formula.latex)
    return sum(len(formula.latex) for formula in stating if document.wants(formula.path))
