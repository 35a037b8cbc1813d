"""The map, as large as its space allows."""

from dataclasses import dataclass

from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from bot.state import Game, cell_at, is_night
from tui.watch.paint import Look, extent, largest_scale, paint
from tui.watch.scene import Spot


class Board(Widget):
    @dataclass
    class Picked(Message):
        cells: tuple[int, ...]
        """The cell under the pointer, or in the compact form the two."""

    def __init__(self) -> None:
        super().__init__()
        self._spots: dict[int, Spot] = {}
        self._shape, self._night, self._cursor = (1, 1), False, -1
        self._rows: list[list[Segment]] | None = None

    def show(self, game: Game, spots: dict[int, Spot], cursor: int) -> None:
        self._shape, self._night = (int(game.width), int(game.height)), bool(is_night(game.turn))
        self._spots, self._cursor, self._rows = spots, cursor, None
        self.refresh()

    @property
    def scale(self) -> int:
        return largest_scale(*self._shape, *self.size)

    def on_resize(self) -> None:
        self._rows = None

    def render_line(self, y: int) -> Strip:
        if self._rows is None:
            look = Look(self.scale, self._night, self.app.no_color)
            self._rows = paint(self._spots, *self._shape, look, self._cursor)
        (left, top), style = self._corner(), self.rich_style
        if not 0 <= y - top < len(self._rows):
            return Strip.blank(self.size.width, style)
        columns = extent(*self._shape, self.scale)[0]
        right = max(self.size.width - left - columns, 0)
        segments = [Segment(" " * left, style), *self._rows[y - top], Segment(" " * right, style)]
        return Strip(segments, left + columns + right).crop(0, self.size.width)

    def on_click(self, click: events.Click) -> None:
        (left, top), (width, height), scale = self._corner(), self._shape, self.scale
        column, row = click.x - left, click.y - top
        x, ys = (
            (column // (2 * scale), [row // scale]) if scale else (column, [2 * row, 2 * row + 1])
        )
        if cells := tuple(cell_at(x, y) for y in ys if 0 <= x < width and 0 <= y < height):
            self.post_message(self.Picked(cells))

    def _corner(self) -> tuple[int, int]:
        columns, rows = extent(*self._shape, self.scale)
        return max(self.size.width - columns, 0) // 2, max(self.size.height - rows, 0) // 2
