"""Processes that check for us, and how tasks are given out so that one that kills its worker costs only itself."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

from derive.process import tune_process

Key = TypeVar("Key")
Answer = TypeVar("Answer")


class Pool(Generic[Key, Answer]):
    """Runs tasks on `executor`; or if there is none, or it breaks, on `count` processes of our own."""

    def __init__(self, count: int, executor: Executor | None = None) -> None:
        self.count = count
        self.given = executor
        self._own: Executor | None = None
        self._lifeline: Connection | None = None

    def run(self, tasks: Mapping[Key, Callable[[], Answer]]) -> Iterator[tuple[Key, Answer | str]]:
        """Each task's answer as it comes, or why there is none."""
        waiting = deque(tasks)
        while waiting:
            failed: dict[Key, str] = {}
            yield from self._until_broken(tasks, waiting, failed)
            for key in failed:  # a pool gives up on the tasks beside the fatal one too, so each is tried alone
                again: dict[Key, str] = {}
                alone = deque([key])
                while alone:
                    yield from self._until_broken({key: partial(_once_more, tasks[key])}, alone, again)
                yield from again.items()

    def close(self) -> None:
        """Stops at once: whoever wanted an answer has waited for it."""
        if self._own and self._lifeline:
            self._own.shutdown(kill_workers=True)  # type: ignore[call-arg]
            self._lifeline.close()
        self._own = None

    def _until_broken(
        self, tasks: Mapping[Key, Callable[[], Answer]], waiting: deque[Key], failed: dict[Key, str]
    ) -> Iterator[tuple[Key, Answer]]:
        running: dict[Future[Answer], Key] = {}
        is_broken = False
        try:
            while running or (waiting and not is_broken):
                try:
                    while waiting and not is_broken and (self.given or len(running) < 2 * self.count):
                        running[self._submit(tasks[waiting[0]])] = waiting[0]
                        waiting.popleft()
                except BrokenExecutor:
                    is_broken = True
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    key = running.pop(future)
                    if (error := future.exception()) is None:
                        yield key, future.result()
                    elif isinstance(error, BrokenExecutor) and self.given:
                        is_broken = True
                        waiting.appendleft(key)
                    else:  # each executor has its own word for a worker's death
                        is_broken |= isinstance(error, BrokenExecutor)
                        failed[key] = "its worker died" + f" ({str(error) or type(error).__name__})" * bool(self.given)
        finally:
            for future in running if self.given else ():
                future.cancel()
        if is_broken:
            self.given = None
            self.close()

    def _submit(self, task: Callable[[], Answer]) -> Future[Answer]:
        if executor := self.given or self._own:
            return executor.submit(task)
        from loky import ProcessPoolExecutor

        watched, self._lifeline = Pipe(duplex=False)
        with _safe_imports():
            # `env` is for a worker that loky starts later, in place of one that has grown too large.
            self._own = executor = ProcessPoolExecutor(
                self.count, initializer=_serve, initargs=(watched,), env={"PYTHONSAFEPATH": "1"}
            )
            with _interruption_held():
                return executor.submit(task)  # type: ignore[no-any-return]


def _once_more(task: Callable[[], Answer]) -> Answer:
    """Under another name, or Dask would answer with the failure that it remembers."""
    return task()


@contextmanager
def _safe_imports() -> Iterator[None]:
    """A process that starts now imports nothing from the working folder, which is the one being checked."""
    was_set = "PYTHONSAFEPATH" in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        yield
    finally:
        if not was_set:
            del os.environ["PYTHONSAFEPATH"]


@contextmanager
def _interruption_held() -> Iterator[None]:
    """A process that starts now never hears Ctrl-C, even while it is starting. We hear it afterwards."""
    heard: list[int] = []
    with ExitStack() as stack:
        stack.callback(lambda: signal.raise_signal(signal.SIGINT) if heard else None)
        if threading.current_thread() is threading.main_thread():  # the mask binds no other thread
            usual = signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
            stack.callback(signal.signal, signal.SIGINT, usual)
        if sys.platform != "win32":
            stack.callback(
                signal.pthread_sigmask, signal.SIG_SETMASK, signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            )
        yield


def _serve(lifeline: Connection) -> None:
    """A worker ends with its caller, even one that was killed."""
    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
