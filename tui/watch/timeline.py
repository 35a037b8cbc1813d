"""The whole game in one row: days, nights, and where we are."""

from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from bot.constants import TURNS
from bot.state import is_night
from tui.watch import palette


class Timeline(Widget):
    @dataclass
    class Sought(Message):
        turn: int

    def __init__(self) -> None:
        super().__init__()
        self._turn = self._known = 0

    def show(self, turn: int, known: int) -> None:
        """`known` is the last turn that can be shown."""
        self._turn, self._known = turn, known
        self.refresh()

    def render(self) -> Text:
        text, head = Text(), round(self._turn / self._turns_a_column)
        for column in range(self.size.width):
            turn = round(column * self._turns_a_column)
            night = is_night(min(turn, TURNS - 1))
            colour = palette.NIGHT if night else palette.DAY
            if column == head:
                text.append("◉", "bold #ffffff")
            elif turn > self._known:
                text.append("▪" if night else "·", "#50545c")
            else:
                shade = colour if column < head else palette.mix(colour, "#121212", 0.5)
                text.append("█" if night else "━", shade)
        return text

    def on_mouse_down(self, mouse: events.MouseEvent) -> None:
        if place := mouse.get_content_offset(self):
            self.post_message(self.Sought(round(place.x * self._turns_a_column)))

    def on_mouse_move(self, mouse: events.MouseMove) -> None:
        if mouse.button:
            self.on_mouse_down(mouse)

    @property
    def _turns_a_column(self) -> float:
        return max(self._known, TURNS) / max(self.size.width - 1, 1)
