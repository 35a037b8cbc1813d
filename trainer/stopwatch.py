"""Where each thread's time goes."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

_thread = threading.local()


def seconds_spent() -> dict[str, float]:
    """This thread's running totals, by part."""
    return vars(_thread).setdefault("seconds", defaultdict(float))


@contextmanager
def timed(part: str) -> Iterator[None]:
    """Add the time inside to this thread's total for `part`, unless it is inside another part."""
    is_outermost, _thread.is_timing = not getattr(_thread, "is_timing", False), True
    started = time.perf_counter()
    try:
        yield
    finally:
        if is_outermost:
            seconds_spent()[part] += time.perf_counter() - started
            _thread.is_timing = False
