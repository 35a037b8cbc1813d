"""The bot's own clock. It keeps to the CLI's hard limit, and so never needs Kaggle's pool."""

from __future__ import annotations

import threading
import time
from typing import Any, Callable, TypeVar

T = TypeVar("T")

TURN_SECONDS = 3.0
_THINKING_SHARE = 2 / 3
"""The rest of a turn is kept for the rule bot, the interpreter's start-up and the pipe."""


class OutOfTime(Exception):
    pass


class Clock:
    """Runs one job at a time in the background, and gives up waiting for it at a deadline."""

    def __init__(self, turn_seconds: float = TURN_SECONDS) -> None:
        self._allowed = _THINKING_SHARE * turn_seconds
        self._thread: threading.Thread | None = None

    def within_turn(self, started: float, job: Callable[[], T]) -> T:
        """`job()`, for a turn that began at `started` by `time.monotonic`.

        A job that ran late must finish first. It gets this turn's time for that, since the official
        CLI suspends a bot between turns.
        """
        deadline = started + self._allowed
        if self._thread:
            self._thread.join(deadline - time.monotonic())
        if self.is_busy or time.monotonic() >= deadline:
            raise OutOfTime
        outcome: dict[str, Any] = {}

        def run() -> None:
            try:
                outcome["value"] = job()
            except Exception as error:
                outcome["error"] = error

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()
        self._thread.join(deadline - time.monotonic())
        if "error" in outcome:
            raise outcome["error"]
        if "value" not in outcome:
            raise OutOfTime
        return outcome["value"]

    @property
    def is_busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()
