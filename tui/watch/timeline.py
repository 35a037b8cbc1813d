"""The whole game in one row: days, nights, and where we are."""

import itertools
from dataclasses import dataclass

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.message import Message

from luxkit.arena.review import palette
from luxkit.bot.game.constants import TURNS
from luxkit.bot.game.state import is_night
from luxkit.tui.watch.canvas import Canvas, Rows


class Timeline(Canvas):
    @dataclass
    class Sought(Message):
        turn: int

    def __init__(self) -> None:
        super().__init__()
        self._turn, self._known, self._span = 0, 0, TURNS

    def show(self, turn: int, known: int, span: int) -> None:
        """Mark `turn` on a row of `span` turns, of which those up to `known` have been played."""
        self._turn, self._known, self._span = turn, known, span
        self.redraw()

    def draw(self) -> Rows:
        runs = itertools.groupby(map(self._mark, range(self.size.width)))
        return [[Segment(glyph * len(list(run)), Style.parse(ink)) for (glyph, ink), run in runs]]

    def _mark(self, column: int) -> tuple[str, str]:
        turn, head = (
            round(column * self._turns_per_column),
            round(self._turn / self._turns_per_column),
        )
        night = is_night(min(turn, TURNS - 1))
        if column == head:
            return "◉", "bold #ffffff"
        if turn > self._known:
            return "▪" if night else "·", "#50545c"
        colour = palette.NIGHT if night else palette.DAY
        return "█" if night else "━", colour if column < head else palette.mix(
            colour, "#121212", 0.5
        )

    def on_mouse_down(self, mouse: events.MouseEvent) -> None:
        if place := mouse.get_content_offset(self):
            self.post_message(self.Sought(round(place.x * self._turns_per_column)))

    def on_mouse_move(self, mouse: events.MouseMove) -> None:
        if mouse.button:
            self.on_mouse_down(mouse)

    @property
    def _turns_per_column(self) -> float:
        return self._span / max(self.size.width - 1, 1)
