"""Runs jobs on this machine's cores, or on a Dask cluster."""

import concurrent.futures as futures
import itertools
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from typing import Any, TypeVar

from luxkit.arena.cores import core_count
from luxkit.arena.errors import LuxkitError
from luxkit.arena.programs.reaper import kill_marked

J = TypeVar("J")
R = TypeVar("R")

_MOST_THREADS = 1024


class Workers(ExitStack):
    """With a scheduler's address, Dask's workers; otherwise `count` threads, or one a core."""

    def __init__(self, scheduler: str | None = None, count: int = 0) -> None:
        super().__init__()
        if not 0 <= count <= _MOST_THREADS:
            raise LuxkitError(f"give --jobs from 0 to {_MOST_THREADS:,}")
        self.is_remote = scheduler is not None
        self._stop, self._is_busy = threading.Event(), False
        if scheduler is None:
            self._slots = count or core_count()
            self._pool: Any = self.enter_context(futures.ThreadPoolExecutor(self._slots))
        else:
            client = self.enter_context(_connect(scheduler))
            self._slots = 2 * max(sum(client.nthreads().values()), 1)
            self._pool = client.get_executor(pure=False)
        self.callback(self._abandon)

    def run(self, function: Callable[..., R], jobs: Iterable[J]) -> Generator[R, None, None]:
        """Results as they finish. Jobs are drawn only as workers come free.

        Local jobs get a second argument: an event that is set when their result is not wanted.
        """
        waiting, running = iter(jobs), set[futures.Future[R]]()
        extra = () if self.is_remote else (self._stop,)
        while True:
            for job in itertools.islice(waiting, self._slots - len(running)):
                running.add(self._pool.submit(function, job, *extra))
            self._is_busy = bool(running)
            if not running:
                return
            finished, running = futures.wait(running, 0.5, futures.FIRST_COMPLETED)
            yield from (future.result() for future in finished)

    def _abandon(self) -> None:
        self._stop.set()
        if self._is_busy and not self.is_remote:  # Other bots of this process go with them.
            kill_marked()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise LuxkitError('--scheduler needs Dask; run pip install -e ".[cluster]"') from error
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LuxkitError(f"no Dask scheduler answers at {address}; check the address") from error
