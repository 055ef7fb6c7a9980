"""A line on standard error that shows a long run to be alive. A short run shows nothing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

TERMINAL_SECONDS = 1.0  # between updates
LOG_SECONDS = 5.0


class Progress:
    def __init__(self, total: int) -> None:
        self.total = total
        self.done = 0  # formulas
        self._line = ""  # that stands on the terminal
        self._lock = threading.Lock()
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> "Progress":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._thread.join()
        self._clear()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """While something else is printed."""
        with self._lock:
            self._clear()
            yield

    def _clear(self) -> None:
        if self._line:
            print(" " * len(self._line), end="\r", file=sys.stderr, flush=True)
            self._line = ""

    def _show(self) -> None:
        on_terminal, started = sys.stderr.isatty(), time.monotonic()
        while not self._finished.wait(TERMINAL_SECONDS if on_terminal else LOG_SECONDS):
            line = f"checking: {self.done:,} of {self.total:,} formulas done, {time.monotonic() - started:.0f} s"
            with self._lock, suppress(OSError):
                print(line, end="\r" if on_terminal else "\n", file=sys.stderr, flush=True)
                self._line = line * on_terminal
