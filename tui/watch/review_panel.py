"""The review: what cost each team most, the chance to win, and the moments worth watching."""

import functools
import itertools

import numpy as np
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events

from luxkit.arena.review import palette
from luxkit.arena.review.findings import ReviewItem, main_causes
from luxkit.arena.review.review import Review
from luxkit.arena.text import one_line
from luxkit.tui.watch.canvas import Rows
from luxkit.tui.watch.panels import Panel
from luxkit.tui.watch.readouts import finding_entry
from luxkit.tui.watch.timeline import Timeline

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AREA = Style(color=palette.CITY[0], bgcolor=palette.CITY[1])
_PLAYHEAD = Style(color=palette.UNIT[0], bgcolor=palette.UNIT[1])


class ReviewPanel(Panel):
    """Team 0's chance fills the graph from below, and team 1's from above."""

    BORDER_TITLE = "Review"
    placeholder = "Loading the critic..."
    """Shown while there is no review."""
    _drawn_for: object = None
    _causes: Rows = []
    _graph: list[str]

    def draw(self) -> Rows:
        if not (review := self.playhead.review):
            return self.rows_of(Text(one_line(self.placeholder), "dim"))
        if self._drawn_for != (now := (self.size, review.progress)):
            self._drawn_for, self._causes, self._graph = (
                now,
                self._summary(review),
                self._areas(review),
            )
        moments = self.playhead.moments
        above = [*self._causes, *map(self._with_playhead, self._graph), self._markers(moments)]
        return [*above, *self._listed(review, moments, self.size.height - len(above))]

    def on_click(self, click: events.Click) -> None:
        place = click.get_content_offset(self)
        if place and 0 <= place.y - len(self._causes) <= self._graph_rows:
            self.post_message(Timeline.Sought(round(place.x * self._turns_per_column)))

    @property
    def _graph_rows(self) -> int:
        return min(max(self.size.height // 5, 2), 10)

    @property
    def _turns_per_column(self) -> float:
        return self.playhead.recording.span / max(self.size.width - 1, 1)

    def _column(self, turn: int) -> int:
        return round(turn / self._turns_per_column)

    def _entry(self, finding: ReviewItem, is_current: bool = False) -> Rows:
        return _entry_rows(finding, is_current, self.app.console, self.size.width)

    def _summary(self, review: Review) -> Rows:
        """Draw each team's costliest cause, and as many more as fit in two fifths of the panel."""
        if not review.diagnosis:
            return []
        causes = main_causes(review.recording).values()
        for count in range(max(*map(len, causes), 1), 0, -1):
            chosen = (cause._replace(advice="") for each in causes for cause in each[:count])
            if (
                len(rows := [row for each in chosen for row in self._entry(each)])
                <= 0.4 * self.size.height
            ):
                break
        return [[Segment("What cost most; r lists it all", Style(dim=True))], *rows]

    def _areas(self, review: Review) -> list[str]:
        chances, rows = np.array(review.chances or [0.5]), self._graph_rows
        turns = np.rint(np.arange(self._column(len(chances) - 1) + 1) * self._turns_per_column)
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

    def _markers(self, moments: list[ReviewItem]) -> list[Segment]:
        marks = {
            self._column(m.turn): (palette.UNIT_GLYPH[m.team][0], palette.TEAM[m.team])
            for m in moments
        }
        marks[self._column(self.playhead.turn)] = "▴", "bold #ffffff"
        runs = itertools.groupby(marks.get(at, (" ", "")) for at in range(self.size.width))
        return [Segment(glyph * len(list(run)), Style.parse(ink)) for (glyph, ink), run in runs]

    def _listed(self, review: Review, moments: list[ReviewItem], room: int) -> Rows:
        """List them from the playhead's on, and earlier ones as far as there is room."""
        if not moments:
            waiting = "Mistakes and swings are listed when the game is over."
            return self.rows_of(Text("Nothing stands out." if review.is_whole else waiting, "dim"))
        first = self.playhead.moment_index
        if first is None:
            first = max(sum(moment.turn <= self.playhead.turn for moment in moments) - 1, 0)
        entries = [self._entry(moment, at == first) for at, moment in enumerate(moments)]
        while first and sum(map(len, entries[first - 1 :])) <= room:
            first -= 1
        return [row for entry in entries[first:] for row in entry]


@functools.lru_cache(maxsize=128)
def _entry_rows(finding: ReviewItem, is_current: bool, console: Console, width: int) -> Rows:
    entry = finding_entry(finding, is_current)
    return console.render_lines(entry, console.options.update_width(width), pad=False)
