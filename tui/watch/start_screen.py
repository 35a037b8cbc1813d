"""Picks what to watch: two bots, a replay file, or a game of an evaluation."""

import random
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen
from textual.suggester import SuggestFromList
from textual.widgets import Button, Footer, Input, Label, OptionList, Select, Static

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.games import GameRecord
from luxkit.arena.evaluation.results_file import read_results
from luxkit.arena.match.bots import BUILT_IN_NAMES
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.tui.output.text import one_line

_MOST_LISTED = 5000


class Browser(OptionList):
    """Folders, replays and results files; inside a results file, its games."""

    BORDER_TITLE = "Replays and evaluations"

    @dataclass
    class FileChosen(Message):
        path: Path

    @dataclass
    class GameChosen(Message):
        record: GameRecord
        results: Path

    def __init__(self, place: Path) -> None:
        super().__init__()
        self._place = place.resolve()
        self._entries: list[Path | GameRecord] = []

    def on_mount(self) -> None:
        self.visit(self._place)

    def visit(self, place: Path | None = None) -> None:
        place = place or self._place
        try:
            found = _files_in(place) if place.is_dir() else _games_in(place)
        except (LuxkitError, OSError) as error:
            self.notify(one_line(str(error)), severity="error", markup=False)
            return
        self._place, self._entries = place, [place.parent, *found[:_MOST_LISTED]]
        self.border_subtitle = Text(one_line(place.name))
        self.set_options([Text("../"), *map(_label, self._entries[1:])])
        self.highlighted = min(len(found), 1)

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        entry = self._entries[selected.option_index]
        if isinstance(entry, GameRecord):
            self.post_message(self.GameChosen(entry, self._place))
        elif entry.is_dir() or entry.suffix == ".jsonl":
            self.visit(entry)
        else:
            self.post_message(self.FileChosen(entry))


class StartScreen(Screen[None]):
    AUTO_FOCUS = "Button"
    BINDINGS = [
        ("tab", "app.focus_next", "Next field"),
        ("question_mark", "app.help", "Keys"),
        ("q", "app.quit", "Quit"),
    ]

    @dataclass
    class MatchChosen(Message):
        bots: tuple[str, str]
        seed: int
        size: int | None

    def __init__(self, place: Path) -> None:
        super().__init__()
        self._place = place

    def compose(self) -> ComposeResult:
        runs = sorted(str(policy.parent) for policy in Path().glob("runs/*/policy.onnx"))
        suggester = SuggestFromList([*BUILT_IN_NAMES, *runs])
        yield Static("[b]luxkit[/]  [dim]Lux AI Season 1[/]", id="title")
        with Horizontal():
            with Vertical(id="match") as form:
                form.border_title = "New game"
                yield Label("[#f0a020]● Team 0[/]")
                yield Input("dqn", id="first", suggester=suggester, compact=True)
                yield Label("[#56b4e9]◆ Team 1[/]")
                yield Input("rules", id="second", suggester=suggester, compact=True)
                yield Label("Seed")
                yield Input(placeholder="random", id="seed", restrict=r"\d{0,15}", compact=True)
                yield Label("Map size")
                yield Select([(f"{s}x{s}", s) for s in MAP_SIZES], prompt="by seed", compact=True)
                yield Button("Play  ⏎", variant="primary", compact=True)
                yield Static(f"A bot is {', '.join(BUILT_IN_NAMES)}, or a path.", classes="hint")
            yield Browser(self._place)
        yield Footer(compact=True, show_command_palette=False)

    def on_screen_resume(self) -> None:
        browser = self.query_one(Browser)
        highlighted = browser.highlighted
        browser.visit()
        browser.highlighted = highlighted

    @on(Button.Pressed)
    @on(Input.Submitted)
    def _play(self) -> None:
        first, second, seed = (field.value.strip() for field in self.query(Input))
        size = self.query_one(Select).selection
        self.post_message(
            self.MatchChosen((first, second), int(seed or random.randrange(10**9)), size)
        )


def _files_in(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if path.name[0] not in "._")
    wanted = [
        path for path in visible if path.is_dir() or path.suffix.lower() in (".json", ".jsonl")
    ]
    return sorted(wanted, key=lambda path: (path.is_dir(), path.name.casefold()))


def _games_in(results: Path) -> list[GameRecord]:
    """Losses first, since they are what there is to learn from."""
    return sorted(read_results(results), key=lambda record: (record.score, record.fixture))


def _label(entry: Path | GameRecord) -> Text:
    if isinstance(entry, Path):
        return Text(one_line(entry.name) + "/" * entry.is_dir(), "dim" if entry.is_dir() else "")
    result, outcome = entry.result, {0: "lost", 0.5: "tied", 1: "won "}[entry.score]
    tiles = f"{result.tiles[entry.swapped]}-{result.tiles[not entry.swapped]}"
    bots = one_line(f" {Path(entry.a.name).name} v {Path(entry.b.name).name}")
    return Text.assemble(
        f"{outcome} {tiles:>7} {result.size}x{result.size} #{result.seed}", (bots, "dim")
    )
