"""A Dask cluster, which says in one line when it can no longer work."""

import concurrent.futures as futures
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TypeVar

from luxkit.arena.errors import LuxkitError

R = TypeVar("R")

_SCHEDULER_SECONDS, _WORKER_SECONDS = 10, 20
"""How long to wait for a connection, and for a worker to join when there is none."""
_ANSWER_SECONDS = 60
_JOBS_PER_THREAD = 2


class Cluster(ExitStack):
    def __init__(self, address: str) -> None:
        super().__init__()
        try:
            import distributed
        except ImportError as error:
            raise LuxkitError('--scheduler needs Dask; run pip install -e ".[cluster]"') from error
        self._address, self._killed_worker = address, distributed.KilledWorker
        try:
            client = distributed.Client(address, timeout=_SCHEDULER_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LuxkitError(
                f"no Dask scheduler answers at {address}; check the address"
            ) from error
        self._silence("distributed.client")
        self._client, self._pool = client, client.get_executor(pure=False)
        self._had_workers_at = time.monotonic()
        self.callback(self._disconnect)

    def slots(self) -> int:
        """How many jobs to keep submitted. Raises LuxkitError if none can be done."""
        if threads := self._count_threads():
            self._had_workers_at = time.monotonic()
        elif time.monotonic() - self._had_workers_at > _WORKER_SECONDS:
            raise LuxkitError(
                f"the Dask scheduler at {self._address} has had no workers for {_WORKER_SECONDS} s;"
                f" run dask worker {self._address}, and repeat the command"
            )
        return _JOBS_PER_THREAD * max(threads, 1)

    def submit(self, function: Callable[..., R], job: object) -> futures.Future[R]:
        try:
            return self._pool.submit(function, job)
        except Exception:
            self._count_threads()
            raise

    def result(self, future: futures.Future[R]) -> R:
        try:
            return future.result()
        except futures.CancelledError as error:
            raise self._lost() from error
        except self._killed_worker as error:
            raise LuxkitError(
                "one job has killed several Dask workers; see their logs, and give them more memory"
            ) from error
        except Exception:
            self._count_threads()
            raise

    def _count_threads(self) -> int:
        """Ask the scheduler how many threads its workers have. Raises LuxkitError if it is gone."""
        try:
            by_worker = self._client.nthreads(callback_timeout=_ANSWER_SECONDS)
        except Exception as error:  # What Dask raises depends on how far it has shut down.
            raise self._lost() from error
        return sum(by_worker.values())

    def _lost(self) -> LuxkitError:
        return LuxkitError(
            f"the Dask scheduler at {self._address} has stopped answering; start it again, and "
            "repeat the command"
        )

    def _silence(self, name: str) -> None:
        """Keep Dask from logging a traceback for each job of a lost scheduler."""
        logger = logging.getLogger(name)
        self.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL + 1)

    def _disconnect(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=_SCHEDULER_SECONDS)
