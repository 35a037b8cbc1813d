"""The map, as large as its space allows."""

from dataclasses import dataclass

from rich.segment import Segment
from textual import events
from textual.message import Message

from luxkit.arena.review.scene import Label, Spot
from luxkit.bot.game.state import Game, cell_at, is_night
from luxkit.tui.watch.canvas import Canvas, Rows
from luxkit.tui.watch.paint import Look, extent, largest_scale, paint, write_labels


class Board(Canvas):
    @dataclass
    class Picked(Message):
        cells: tuple[int, ...]
        """The cell under the pointer, or in the compact form the two."""

    def __init__(self) -> None:
        super().__init__()
        self._spots: dict[int, Spot] = {}
        self._labels: list[Label] = []
        self._shape, self._night, self._cursor = (1, 1), False, -1

    def show(self, game: Game, spots: dict[int, Spot], labels: list[Label], cursor: int) -> None:
        self._shape, self._night = (int(game.width), int(game.height)), bool(is_night(game.turn))
        self._spots, self._labels, self._cursor = spots, labels, cursor
        self.redraw()

    @property
    def scale(self) -> int:
        return largest_scale(*self._shape, *self.size)

    def draw(self) -> Rows:
        (left, top), look = self._corner(), Look(self.scale, self._night, self.app.no_color)
        rows = paint(self._spots, *self._shape, look, self._cursor)
        write_labels(rows, self._labels, look)
        return [[]] * top + [[Segment(" " * left), *row] for row in rows]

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
