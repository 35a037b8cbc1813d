"""A progress bar on stderr, or a line every few seconds when that is not a terminal."""

import time
from contextlib import ExitStack

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from luxkit.tui.output.text import note

_SECONDS_A_LINE = 10


class Meter(ExitStack):
    def __init__(self, things: str) -> None:
        super().__init__()
        self._things, self._printed = things, time.monotonic()
        console = Console(stderr=True)
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self._bar = self.enter_context(bar) if console.is_terminal else None
        self._task = bar.add_task(things, total=None)

    def show(self, done: int, total: int) -> None:
        if self._bar:
            self._bar.update(self._task, completed=done, total=total)
        elif time.monotonic() - self._printed > _SECONDS_A_LINE:
            self._printed = time.monotonic()
            note(f"{done} of {total} {self._things}")
