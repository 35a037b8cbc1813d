"""Threads that run the same function in step. Kernels and torch release the GIL."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import chain
from typing import TypeVar, cast

import torch

T = TypeVar("T")
R = TypeVar("R")
_SECONDS_PER_WAIT = 0.1


class Threads:
    def __init__(self, count: int) -> None:
        self.count, self._barrier = count, threading.Barrier(count, self._do_job)
        self._values: list[object] = [None] * count
        self._job: Callable[..., object] = list
        self._result: object = None

    def run(self, function: Callable[[int], None]) -> None:
        """Call `function(index)` in every thread. An error in one ends all, and is raised."""

        def guarded(index: int) -> None:
            try:
                function(index)
            except threading.BrokenBarrierError:
                pass
            except BaseException:
                self._barrier.abort()
                raise

        with thread_pool(self.count) as pool:
            try:
                jobs = [pool.submit(guarded, index) for index in range(self.count)]
                # On Windows, a wait with no timeout never hears Ctrl-C.
                while wait(jobs, _SECONDS_PER_WAIT).not_done:
                    pass
                for job in jobs:
                    job.result()
            finally:
                self._barrier.abort()

    def barrier(self, index: int, job: Callable[[list[T]], R], value: T | None = None) -> R:
        """Wait for the others. `job` runs once, on all of their values, and all get its result."""
        self._values[index], self._job = value, job
        self._barrier.wait()
        return cast(R, self._result)

    def share(self, index: int, turns: int) -> Iterator[int]:
        """Yield once for each turn that this thread plays.

        Half of the turns go to whichever thread is free, so that none waits for another.
        """
        shared = self.barrier(index, lambda _: iter(range(turns // 2 * self.count)))
        return chain(range(turns - turns // 2), shared)

    def _do_job(self) -> None:
        self._result = self._job(self._values)


def thread_pool(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, initializer=_prepare_thread)


def _prepare_thread() -> None:
    """Give torch one thread, and flush the slow denormal numbers that a cold softmax is full of."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
