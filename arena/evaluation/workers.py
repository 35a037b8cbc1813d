"""Runs jobs on this machine's cores, or on a Dask cluster."""

import concurrent.futures as futures
import itertools
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from luxkit.arena.cores import core_count
from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.cluster import Cluster
from luxkit.arena.programs.environment import child_environment, scratch_folder
from luxkit.arena.programs.reaper import join_group, kill_marked, new_group, new_mark

J = TypeVar("J")
R = TypeVar("R")

_MAX_THREADS, _POLL_SECONDS = 1024, 0.5


class _Threads(ExitStack):
    """Jobs get a second argument: an event that is set when their result is not wanted."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self._count, self._stop, self._group = count, threading.Event(), new_group()
        pool = futures.ThreadPoolExecutor(count, initializer=join_group, initargs=(self._group,))
        self._pool = self.enter_context(pool)
        self._running: set[futures.Future[Any]] = set()
        self.callback(self._abandon)

    def slots(self) -> int:
        return self._count

    def submit(self, function: Callable[..., R], job: object) -> futures.Future[R]:
        self._running.add(future := self._pool.submit(function, job, self._stop))
        return future

    def result(self, future: futures.Future[R]) -> R:
        self._running.discard(future)
        return future.result()

    def _abandon(self) -> None:
        """Stop the jobs, and kill the programs that they, and only they, started."""
        self._stop.set()
        while self._running:  # A job may start another program before it sees the event.
            kill_marked(self._group)
            self._running = futures.wait(self._running, _POLL_SECONDS).not_done


class _Processes(ExitStack):
    """For jobs that spend their time in Python, where threads would only take turns."""

    def __init__(self, count: int) -> None:
        super().__init__()
        import loky  # Unlike multiprocessing, it does not run the user's script again.

        variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch_folder()))
        marked = child_environment(new_mark(), variables)  # The workers end if we are killed.
        self._count = count
        self._pool = loky.ProcessPoolExecutor(count, initializer=_ignore_ctrl_c, env=marked)
        self.push(lambda error, *_: self._pool.shutdown(kill_workers=error is not None))

    def slots(self) -> int:
        return self._count + 1  # One job is on its way while the others run.

    def submit(self, function: Callable[..., R], job: object) -> futures.Future[R]:
        with _naming_a_lost_worker():
            return self._pool.submit(function, job)

    def result(self, future: futures.Future[R]) -> R:
        with _naming_a_lost_worker():
            return future.result()


def _ignore_ctrl_c() -> None:
    """Leave Ctrl-C to the parent. SIG_IGN would not do, as bots would inherit it."""
    signal.signal(signal.SIGINT, lambda *_: None)


@contextmanager
def _naming_a_lost_worker() -> Iterator[None]:
    try:
        yield
    except futures.BrokenExecutor as error:
        raise LuxkitError(
            "a worker was killed, perhaps for lack of memory; repeat the command with fewer --jobs"
        ) from error


class Workers(ExitStack):
    """With a scheduler's address, Dask's workers; otherwise `count` local ones, or one a core."""

    def __init__(
        self, scheduler: str | None = None, count: int = 0, processes: bool = False
    ) -> None:
        super().__init__()
        if not 0 <= count <= _MAX_THREADS:
            raise LuxkitError(f"give --jobs from 0 to {_MAX_THREADS:,}")
        self.is_remote = scheduler is not None
        local = _Processes if processes else _Threads
        pool = local(count or core_count()) if scheduler is None else Cluster(scheduler)
        self._pool = pool
        self.push(pool)

    def run(self, function: Callable[..., R], jobs: Iterable[J]) -> Generator[R, None, None]:
        """Yield results as they finish. Jobs are drawn only as workers come free."""
        waiting, running = iter(jobs), set[futures.Future[R]]()
        while True:
            for job in itertools.islice(waiting, max(self._pool.slots() - len(running), 0)):
                running.add(self._pool.submit(function, job))
            if not running:
                return
            finished, running = futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED)
            yield from map(self._pool.result, finished)
