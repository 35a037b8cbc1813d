"""A widget that is redrawn many times a second, and repaints only the rows that changed."""

from rich.console import RenderableType
from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

Rows = list[list[Segment]]


class Canvas(Widget):
    ALLOW_SELECT = False
    auto_links = False

    def __init__(self) -> None:
        super().__init__()
        self._rows: Rows = []

    def draw(self) -> Rows:
        """Return the rows to show, which may be fewer or shorter than the widget."""
        raise NotImplementedError

    def redraw(self) -> None:
        if not (self.display and self.size.area):
            return
        old, self._rows = self._rows, self.draw()
        changed = [y for y in range(self.size.height) if old[y : y + 1] != self._rows[y : y + 1]]
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def rows_of(self, renderable: RenderableType) -> Rows:
        console = self.app.console
        return console.render_lines(
            renderable, console.options.update_width(self.size.width), pad=False
        )

    def on_resize(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        row, base = self._rows[y] if y < len(self._rows) else [], self.rich_style
        fitted = Segment.adjust_line_length(row, self.size.width)
        styled = [
            part if part.style and part.style.bgcolor else Segment(part.text, base + part.style)
            for part in fitted
        ]
        return Strip(styled, self.size.width)
