"""A clock for a run's budget, which stands still while kernels are compiled."""

import threading
import time

from numba.core import event


class _Compiling(event.Listener):
    """Adds up the time for which any thread has been in numba's compiler, or waiting for it."""

    def __init__(self) -> None:
        self.seconds, self._depth, self._since, self._lock = 0.0, 0, 0.0, threading.Lock()

    def on_start(self, _: event.Event) -> None:
        with self._lock:
            self._since = self._since if self._depth else time.perf_counter()
            self._depth += 1

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            if self._depth == 1:
                self.seconds += time.perf_counter() - self._since
            self._depth = max(self._depth - 1, 0)


_compiling = _Compiling()
event.register("numba:compiler_lock", _compiling)


def training_clock() -> float:
    """Seconds since some fixed moment."""
    return time.perf_counter() - _compiling.seconds
