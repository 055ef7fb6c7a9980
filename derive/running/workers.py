"""An executor in which a process that dies costs only the task that it was running.

The standard library's process pool fails every waiting task instead, runs the caller's script again in each worker
where it cannot fork, and leaves its workers behind when the caller is killed.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

from derive.process import tune_process

P = ParamSpec("P")
T = TypeVar("T")

_START = "import sys; sys.path[:] = sys.argv[1:]; from derive.running.workers import serve; serve()"


class WorkerDiedError(Exception):
    """The process ended before it answered."""


class Workers(Executor):
    """Each of `count` threads hands its tasks to a process of its own, and starts another when that one dies."""

    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}  # by thread
        self._lock = threading.Lock()
        self._stopped = False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._threads.submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stops at once: whoever wanted a result has waited for it."""
        with self._lock:
            self._stopped = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            _bury(process)

    def _run(self, task: Callable[[], T]) -> T:
        process = self._process()
        assert process.stdin and process.stdout
        try:
            pickle.dump(task, process.stdin)
            process.stdin.flush()
            answer: T = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = _bury(process)
            raise WorkerDiedError(f"killed by signal {-status}" if status < 0 else f"exit status {status}") from None
        return answer

    def _process(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._stopped:
                raise WorkerDiedError("stopped")
            process = self._processes.get(threading.get_ident())
            if process is None or process.poll() is not None:
                process = self._processes[threading.get_ident()] = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,  # Ctrl-C is for the caller, which then stops us
                )
            return process


def _bury(process: subprocess.Popen[bytes]) -> int:
    with contextlib.suppress(OSError), process:  # leaving the block closes its pipes
        process.kill()
    return process.wait()


def serve() -> None:
    """A worker's life: it answers tasks, and ends with its caller even in the middle of one."""
    tune_process()
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a stray print must not end up among the answers
    tasks: queue.SimpleQueue[Callable[[], Any]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                tasks.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        while True:
            pickle.dump(tasks.get()(), answers)
            answers.flush()
    finally:
        os._exit(1)
