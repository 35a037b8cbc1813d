"""What a person sees of a run: one live screen in a terminal, and plain lines anywhere else."""

import time
from contextlib import ExitStack

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from luxkit.arena.text import one_line
from luxkit.trainer.progress import Progress, StepMetrics
from luxkit.tui.output.chart import Line, chart
from luxkit.tui.output.text import clock_time, note

_SECONDS_PER_LINE = 15
_SMOOTHING = 0.2
_NO_EVALUATION = "The win rate appears after the first test games."
_PHASES = {"cloning": "imitating", "warming up": "fitting the critic", "learning": "Q-learning"}


class TrainingDisplay(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True)
        self._live: Live | None = None
        self._speed = self._printed = 0.0
        self._evaluations_printed: int | None = None

    def show(self, progress: Progress) -> None:
        self._speed += (_SMOOTHING if self._speed else 1) * (
            progress.turns_per_second - self._speed
        )
        if not self._console.is_terminal:
            self._print_lines(progress)
            return
        self._progress = progress
        # Live draws once more as it closes, by when the counters have the run's last evaluation.
        self._live = self._live or self.enter_context(
            Live(console=self._console, auto_refresh=False, get_renderable=self._latest_screen)
        )
        self._live.refresh()

    def _latest_screen(self) -> RenderableType:
        return self.screen(self._progress, *self._console.size)

    def screen(self, progress: Progress, width: int, height: int) -> RenderableType:
        shares = sorted(progress.time_shares.items(), key=lambda item: -item[1])
        history = progress.counters.history
        body = Group(
            Padding(ProgressBar(1.0, progress.done, complete_style="#56b4e9"), 0),
            Text(self._status(progress), no_wrap=True),
            Text("time spent: " + " ".join(f"{part} {share:.0%}" for part, share in shares), "dim"),
            Text(),
            self._curves(progress, (width - 6) // 2, min(max(height - 14, 3), 14)),
            Text(one_line(history[-1].describe(progress.opponent)) if history else _NO_EVALUATION),
        )
        hint = "Ctrl-C stops and saves the run"
        return Panel(body, title=Text(one_line(progress.folder)), subtitle=hint, border_style="dim")

    def _curves(self, progress: Progress, width: int, height: int) -> Table:
        """Draw the training curve beside the win rate.

        The first has a point for every step, and spans only the time so far.
        """
        counters, plays = progress.counters, progress.phase != "cloning"
        steps = np.array(counters.samples()).reshape(-1, len(StepMetrics._fields)).T
        seconds, _, imitation_loss, loss, _, tiles = steps
        title, y = ("TD loss", loss) if plays else ("Imitation loss", imitation_loss)
        if plays and np.isfinite(tiles).any():
            title, y = "City tiles in training games", tiles
        history, end = counters.history, (counters.seconds + progress.seconds_left) / 60
        wins = Line("", [p.seconds / 60 for p in history], [100 * p.win_rate for p in history])
        grid = Table.grid(padding=(0, 2))
        grid.add_row(
            chart(title, [Line("", seconds / 60, y)], width, height, x_label="minutes"),
            chart(
                f"Win rate against {one_line(progress.opponent)}, %",
                [wins],
                width,
                height,
                x_range=(0, max(round(end, 1), 0.1)),
                y_range=(0, 100),
                x_label="minutes",
            ),
        )
        return grid

    def _print_lines(self, progress: Progress) -> None:
        if time.monotonic() - self._printed > _SECONDS_PER_LINE:
            self._printed = time.monotonic()
            note(f"{progress.done:4.0%}  {self._status(progress)}")
        history = progress.counters.history
        if self._evaluations_printed is not None:
            for point in history[self._evaluations_printed :]:
                note(f"      {point.describe(progress.opponent)}")
        self._evaluations_printed = len(history)

    def _status(self, progress: Progress) -> str:
        parts = [
            _PHASES[progress.phase],
            f"{clock_time(progress.seconds_left)} left",
            f"loss {progress.loss:.3f}",
        ]
        if progress.phase != "cloning":
            parts += [f"{self._speed:,.0f} turns/s", f"largest |Q| {progress.largest_q:.1f}"]
        return "  ".join(parts)
