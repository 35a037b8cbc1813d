"""The map: whole and as large as its space allows, or zoomed in around the cursor."""

from dataclasses import dataclass

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.message import Message

from luxkit.arena.review.scene import CellContents, Label
from luxkit.bot.game.state import Game, cell_at, is_night, x_of, y_of
from luxkit.tui.watch.canvas import Canvas, Rows
from luxkit.tui.watch.paint import Look, Window, extent, largest_scale, paint, write_labels

_ZOOM_LEVELS = 3


class BoardView(Canvas):
    @dataclass
    class Picked(Message):
        cells: tuple[int, ...]
        """The cell under the pointer, or in the compact form the two."""

    def __init__(self) -> None:
        super().__init__()
        self._spots: dict[int, CellContents] = {}
        self._labels: list[Label] = []
        self._shape, self._night, self._cursor, self._zoom = (1, 1), False, -1, 0

    def show(
        self, game: Game, spots: dict[int, CellContents], labels: list[Label], cursor: int
    ) -> None:
        self._shape, self._night = (int(game.width), int(game.height)), bool(is_night(game.turn))
        self._spots, self._labels, self._cursor = spots, labels, cursor
        self.redraw()

    def zoom(self) -> None:
        """Make the cells a size larger or, after the largest, show the whole map again."""
        self._zoom = (self._zoom + 1) % _ZOOM_LEVELS
        self.redraw()

    @property
    def scale(self) -> int:
        return largest_scale(*self._shape, *self.size) + self._zoom

    @property
    def window(self) -> Window:
        """The cells in view, which have the cursor as near their middle as the map allows."""
        (width, height), scale = self._shape, self.scale
        if not scale:
            return Window(range(width), range(height))
        return Window(
            _around(x_of(self._cursor), self.size.width // (2 * scale), width),
            _around(y_of(self._cursor), self.size.height // scale, height),
        )

    def draw(self) -> Rows:
        (left, top), window = self._corner(), self.window
        look = Look(self.scale, self._night, self.app.no_color)
        rows = paint(self._spots, window, look, self._cursor)
        write_labels(rows, self._labels, window, look)
        if not self.scale:
            rows.append(
                [Segment("z zooms in on the cursor".center(len(window.xs)), Style(dim=True))]
            )
        return [[]] * top + [[Segment(" " * left), *row] for row in rows]

    def on_click(self, click: events.Click) -> None:
        (left, top), (xs, ys), scale = self._corner(), self.window, self.scale
        column, row = click.x - left, click.y - top
        x = xs.start + (column // (2 * scale) if scale else column)
        under = [ys.start + row // scale] if scale else [2 * row, 2 * row + 1]
        if cells := tuple(cell_at(x, y) for y in under if x in xs and y in ys):
            self.post_message(self.Picked(cells))

    def _corner(self) -> tuple[int, int]:
        xs, ys = self.window
        columns, rows = extent(len(xs), len(ys), self.scale)
        return max(self.size.width - columns, 0) // 2, max(self.size.height - rows, 0) // 2


def _around(centre: int, count: int, length: int) -> range:
    """Return up to `count` coordinates around `centre`, on a side of this length."""
    count = min(max(count, 1), length)
    first = min(max(centre - count // 2, 0), length - count)
    return range(first, first + count)
