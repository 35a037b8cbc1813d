"""Small screens that open over the others."""

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Label, Static

from luxkit.tui.watch import palette

_KEYS = (
    ("space", "play or pause", "click, h j k l", "move the cursor"),
    ("← →", "step a turn", "u U", "next, previous unit"),
    ("↑ ↓", "step ten turns", "f", "follow the unit"),
    ("home end", "first, last turn", "d D", "most disputed turns"),
    ("+ -", "faster, slower", "1 2 3 4", "choose a panel"),
    ("g", "go to a turn", "a", "bots' annotations"),
    ("n N", "next, previous night", "s", "save a live game"),
    ("e E", "next, previous event", "o, q", "open another, quit"),
)


class Ask(ModalScreen[str | None]):
    """One line of input. Escape gives None."""

    BINDINGS = [("escape", "dismiss", "Cancel")]

    def __init__(self, question: str, answer: str = "") -> None:
        super().__init__()
        self._question, self._answer = question, answer

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Label(self._question, markup=False)
            yield Input(self._answer)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self.dismiss(submitted.value.strip())


class Help(ModalScreen[None]):
    BINDINGS = [("escape,question_mark,enter", "dismiss", "Close"), ("q", "app.quit", "Quit")]

    def compose(self) -> ComposeResult:
        keys = Table.grid(padding=(0, 2))
        for style in ("bold #f0a020", "") * 2:
            keys.add_column(style=style)
        for row in _KEYS:
            keys.add_row(*row)
        with VerticalScroll() as box:
            box.border_title, box.border_subtitle = "Keys", "esc closes"
            yield Static(keys)
            yield Static(_legend())


def _legend() -> Text:
    text = Text()
    for team, (worker, cart) in enumerate(palette.UNIT_GLYPH):
        letter = palette.CITY_LETTER[team]
        text.append(f"\nteam {team}  {worker} worker  {cart} cart  ", palette.TEAM[team])
        text.append(f"{letter} ", f"on {palette.CITY[team]}").append(" city  ")
        text.append(
            f"{palette.HATCH}!", f"{palette.DOOMED_CITY[team]} on {palette.CITY[team]}"
        ).append(" will not last the night")
    text.append("\n")
    for glyph, name, ink in zip(
        palette.RESOURCE_GLYPH, ("wood", "coal", "uranium"), palette.RESOURCE_INK, strict=True
    ):
        text.append(f"{glyph} {name}  ", ink)
    text.append("▁▃▅ amount  = road  2 a stack\n")
    text.append("→ move  ⇢ transfer  + build  × pillage  w c r worker, cart, research\n\n")
    return text.append(
        'Q-values: ▶ is the policy\'s choice, and "taken" is masked by a team-mate.', "dim"
    )
