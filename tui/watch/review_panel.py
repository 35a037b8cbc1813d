"""The review: a graph of the chance to win, and below it the swings from the playhead's on."""

import functools
import itertools

import numpy as np
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.table import Table
from rich.text import Text
from textual import events

from luxkit.arena.review import palette
from luxkit.arena.review.review import Review
from luxkit.arena.review.swings import Swing
from luxkit.arena.text import one_line
from luxkit.bot.game.constants import TURNS
from luxkit.tui.watch.canvas import Rows
from luxkit.tui.watch.panels import Panel
from luxkit.tui.watch.timeline import Timeline

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AREA = Style(color=palette.CITY[0], bgcolor=palette.CITY[1])
_PLAYHEAD = Style(color=palette.UNIT[0], bgcolor=palette.UNIT[1])


class ReviewPanel(Panel):
    """Team 0's chance fills the graph from below, and team 1's from above."""

    BORDER_TITLE = "Review"
    excuse = "Loading the critic..."
    """Shown while there is no review."""
    _graph_for: object = None
    _graph: list[str]

    def draw(self) -> Rows:
        if not (review := self.playhead.review):
            return self.rows_of(Text(one_line(self.excuse), "dim"))
        if self._graph_for != (now := (self.size, len(review.chances), review.is_whole)):
            self._graph_for, self._graph = now, self._areas(review)
        graph = map(self._with_playhead, self._graph)
        return [*graph, self._markers(review), *self._swings(review)]

    def on_click(self, click: events.Click) -> None:
        if (place := click.get_content_offset(self)) and place.y <= self._graph_rows:
            self.post_message(Timeline.Sought(round(place.x * self._turns_a_column)))

    @property
    def _graph_rows(self) -> int:
        return min(max(self.size.height // 3, 2), 10)

    @property
    def _turns_a_column(self) -> float:
        return max(self.playhead.recording.last_turn, TURNS) / max(self.size.width - 1, 1)

    def _column(self, turn: int) -> int:
        return round(turn / self._turns_a_column)

    def _areas(self, review: Review) -> list[str]:
        chances, rows = np.array(review.chances), self._graph_rows
        turns = np.rint(np.arange(self._column(len(chances) - 1) + 1) * self._turns_a_column)
        heights = np.rint(8 * rows * chances[turns.clip(0, len(chances) - 1).astype(int)])
        return [
            "".join(_EIGHTHS[part] for part in (heights - 8 * row).clip(0, 8).astype(int))
            for row in reversed(range(rows))
        ]

    def _with_playhead(self, row: str) -> list[Segment]:
        at = self._column(self.playhead.turn)
        if self.app.no_color:
            return [Segment(f"{row[:at]:{at}}│{row[at + 1 :]}")]
        parts = row[:at], row[at : at + 1], row[at + 1 :]
        return list(map(Segment, parts, (_AREA, _PLAYHEAD, _AREA)))

    def _markers(self, review: Review) -> list[Segment]:
        marks = [(" ", "")] * self.size.width
        for swing in review.swings:
            marks[self._column(swing.turn)] = (
                palette.UNIT_GLYPH[swing.team][0],
                palette.TEAM[swing.team],
            )
        marks[self._column(self.playhead.turn)] = "▴", "bold #ffffff"
        return [
            Segment(glyph * len(list(run)), Style.parse(ink))
            for (glyph, ink), run in itertools.groupby(marks)
        ]

    def _swings(self, review: Review) -> Rows:
        """From the last one before the playhead on, and earlier ones as far as there is room."""
        if not review.swings:
            waiting = "Swings are listed when the game is over."
            return self.rows_of(
                Text("The chance never swung." if review.is_whole else waiting, "dim")
            )
        first = max(sum(swing.turn <= self.playhead.turn for swing in review.swings) - 1, 0)
        entries = [
            _entry(swing, at == first, self.app.console, self.size.width)
            for at, swing in enumerate(review.swings)
        ]
        room = self.size.height - self._graph_rows - 1
        while first and sum(map(len, entries[first - 1 :])) <= room:
            first -= 1
        return [row for entry in entries[first:] for row in entry]


@functools.lru_cache(maxsize=64)
def _entry(swing: Swing, is_current: bool, console: Console, width: int) -> Rows:
    grid, weight = Table.grid(padding=(0, 1)), "bold" if is_current else ""
    mark = f"{palette.UNIT_GLYPH[swing.team][0]} {swing.odds} ", palette.TEAM[swing.team]
    about = Text.assemble(mark, (swing.what, weight), (f"\n{swing.advice}", "dim"))
    grid.add_row(Text(f"{swing.turn:3}", weight or "dim"), about)
    return console.render_lines(grid, console.options.update_width(width), pad=False)
