"""Small screens that open over the others."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Input, Label, OptionList, Static
from textual.widgets.option_list import Option

from luxkit.arena.match.bots import BUILT_IN_NAMES
from luxkit.arena.review import palette
from luxkit.arena.review.findings import ReviewItem
from luxkit.arena.text import one_line
from luxkit.tui.watch.keys import HELP
from luxkit.tui.watch.readouts import finding_entry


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


class AskBots(ModalScreen[list[str] | None]):
    """A BOT for each team. Escape gives None."""

    BINDINGS = [("escape", "dismiss", "Cancel")]

    def __init__(self, question: str, names: Sequence[str], answers: Sequence[str]) -> None:
        super().__init__()
        self._question, self._names, self._answers = question, names, answers

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title, box.border_subtitle = self._question, "tab changes team, ⏎ plays"
            for team, name in enumerate(self._names):
                about = f"{palette.UNIT_GLYPH[team][0]} In place of {one_line(name[:30])}"
                yield Label(Text(about, palette.TEAM[team]))
                yield Input(self._answers[team], suggester=bot_suggester())

    def on_input_submitted(self) -> None:
        self.dismiss([field.value.strip() for field in self.query(Input)])


class ChooseFinding(ModalScreen[ReviewItem | None]):
    """The whole review, as a list to choose from. Escape gives None."""

    BINDINGS = [("escape,r", "dismiss", "Close"), ("q", "app.quit", "Quit")]

    def __init__(self, outline: Mapping[str, Sequence[ReviewItem]]) -> None:
        super().__init__()
        self._lines: list[str | ReviewItem] = []
        for heading, findings in outline.items():
            self._lines += [heading, *findings]

    def compose(self) -> ComposeResult:
        options = [
            Option(Text(line, "bold underline"), disabled=True)
            if isinstance(line, str)
            else Option(finding_entry(line))
            for line in self._lines or ["The review found no mistakes"]
        ]
        listed = OptionList(*options)
        listed.border_title = "Review: the turn to watch, and the estimated cost"
        listed.border_subtitle = "⏎ shows it, esc closes"
        yield listed

    def on_mount(self) -> None:
        self.query_one(OptionList).action_first()

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        line = self._lines[selected.option_index]
        self.dismiss(None if isinstance(line, str) else line)


def bot_suggester() -> SuggestFromList:
    runs = sorted(str(policy.parent) for policy in Path().glob("runs/*/policy.onnx"))
    return SuggestFromList([*BUILT_IN_NAMES, *runs])


class Help(ModalScreen[None]):
    BINDINGS = [("escape,question_mark,enter", "dismiss", "Close"), ("q", "app.quit", "Quit")]

    def compose(self) -> ComposeResult:
        keys = Table.grid(padding=(0, 2))
        for style in ("bold #f0a020", "") * 2:
            keys.add_column(style=style)
        for row in HELP:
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
        'Q-values: ▶ is the policy\'s choice, and "taken" went to a team-mate first.', "dim"
    )
