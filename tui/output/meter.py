"""A progress bar on stderr, or a line every few seconds when that is not a terminal."""

import time
from contextlib import ExitStack

from rich.console import Console
from rich.progress import BarColumn, Progress

from luxkit.tui.output.text import clock_time, note

_SECONDS_PER_LINE = 10


class Meter(ExitStack):
    """The time left comes from the pace since the first count, which may include stored work."""

    def __init__(self, things: str) -> None:
        super().__init__()
        self._things, self._printed = things, time.monotonic()
        self._first: tuple[int, float] | None = None
        console = Console(stderr=True)
        columns = BarColumn(), "{task.description}"
        bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self._bar = self.enter_context(bar) if console.is_terminal else None
        self._task = bar.add_task("", total=None)

    def show(self, done: int, total: int) -> None:
        now, text = time.monotonic(), f"{done} of {total} {self._things}"
        stored, started = self._first = self._first or (done, now)
        if done > stored:
            text += f", {clock_time((now - started) * (total - done) / (done - stored))} left"
        if self._bar:
            self._bar.update(self._task, completed=done, total=total, description=text)
        elif now - self._printed > _SECONDS_PER_LINE:
            self._printed = now
            note(text)
