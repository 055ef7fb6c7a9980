"""Checking many files: here, on every core, or on any executor, with the same results in the same order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from derive.checking.result import Result
from derive.documents.discovery import load_documents
from derive.documents.model import Document, Formula

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Characters of LaTeX, in formulas that state something, that take about as long to check as a process takes to start.
WORK_FOR_A_PROCESS = 6_000
LET_PATH = "<let>"

Answer = tuple[Result, ...] | str  # the verdicts, or why there are none
Progress = Callable[[int], None]  # told how many documents are done


@dataclass(frozen=True, slots=True)
class Checked:
    """A document with its verdicts. One that could not be read or checked has only `document.errors`."""

    document: Document
    results: tuple[Result, ...] = ()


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


def with_statements(documents: list[Document], let: Sequence[str]) -> list[Document]:
    """The documents as if each began with a hint that holds `let`. Raises DeriveError for a bad statement."""
    if not let or not any(document.formulas for document in documents):
        return documents
    from derive.meaning.scope import Scope

    scope = Scope()
    for statement in let:
        scope.let(statement)
    given = tuple(Formula(statement, LET_PATH, hidden=True) for statement in let)
    return [replace(each, formulas=given + each.formulas) if each.formulas else each for each in documents]


def check_documents(
    documents: Sequence[Document],
    executor: Executor | None = None,
    jobs: int | None = None,
    progress: Progress = lambda done: None,
) -> list[Checked]:
    """With no executor, `jobs` processes are used; by default as many as there is work for."""
    waiting = {index: document for index, document in enumerate(documents) if document.formulas}
    answers: dict[int, Answer] = {}

    def record(index: int, answer: Answer) -> None:
        answers[index] = answer
        del waiting[index]
        progress(len(documents) - len(waiting))

    if executor is not None:
        _distribute(waiting, executor, record)
    # What a broken executor left undone may hold the file that broke it, so is kept out of this process.
    count = min(len(waiting), jobs or _processes_worth_starting(waiting.values()))
    if count > 1 or (waiting and executor is not None):
        from derive.running.workers import Workers

        with Workers(count) as workers:
            _distribute(waiting, workers, record)
    for index, document in list(waiting.items()):
        record(index, _check(document))
    return [_checked(document, answers.get(index, ())) for index, document in enumerate(documents)]


def _checked(document: Document, answer: Answer) -> Checked:
    if isinstance(answer, str):
        return Checked(replace(document, errors=(*document.errors, f"{document.path}: not checked: {answer}")))
    wanted = (result for result in answer if document.only is None or result.path in document.only)
    return Checked(document, tuple(result for result in wanted if result.path != LET_PATH))


def _check(document: Document) -> Answer:
    """This is what runs on a worker."""
    from derive.checking.session import check_document

    try:
        return tuple(check_document(document))
    except MemoryError:
        return "it ran out of memory"
    except Exception as error:  # one file must not stop the rest
        return f"this is a bug in derive: {type(error).__name__}: {error}"


def _check_again(document: Document) -> Answer:
    """Under another name, or Dask would answer with the failure that it remembers."""
    return _check(document)


def _distribute(
    waiting: dict[int, Document],
    executor: Executor,
    record: Callable[[int, Answer], None],
    task: Callable[[Document], Answer] = _check,
) -> None:
    """Largest first, so that no core is left with a large file at the end. If the executor breaks, some still wait."""
    from concurrent.futures import BrokenExecutor, as_completed
    from contextlib import suppress

    futures = {}
    deaths: dict[int, str] = {}
    try:
        with suppress(BrokenExecutor):
            for index in sorted(waiting, key=lambda index: -_work(waiting[index])):
                futures[executor.submit(task, replace(waiting[index], texts={}))] = index
        for future in as_completed(futures):
            try:
                record(futures[future], future.result())
            except BrokenExecutor:
                continue
            except Exception as error:  # each executor has its own word for a worker's death
                deaths[futures[future]] = f"its worker died ({str(error) or type(error).__name__})"
    finally:
        for future in futures:
            future.cancel()
    for index, why in sorted(deaths.items()):
        if len(deaths) == 1:
            record(index, why)
        else:  # Dask also gives up on the tasks that were queued beside the one at fault, so each is tried alone
            _distribute({index: waiting[index]}, executor, record, _check_again)


def _work(document: Document) -> int:
    return sum(len(formula.latex) for formula in document.formulas if formula.display or "=" in formula.latex)


def _processes_worth_starting(documents: Iterable[Document]) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    works = [_work(document) for document in documents]
    beside_the_largest = sum(works) - max(works, default=0)
    return min(cores, 1 + beside_the_largest // WORK_FOR_A_PROCESS)
