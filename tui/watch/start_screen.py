"""Picks what to watch: two bots, a replay file, or a game of an evaluation."""

from dataclasses import dataclass
from pathlib import Path

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Button, Footer, Input, Label, Select, Static

from luxkit.arena.maps import seed_or_random
from luxkit.arena.match.bots import BUILT_IN_NAMES
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.tui.watch.browser import Browser
from luxkit.tui.watch.dialogs import bot_suggester


class StartScreen(Screen[None]):
    AUTO_FOCUS = ""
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

    def __init__(self, place: Path | None) -> None:
        """With a place to browse, Enter opens what is highlighted there."""
        super().__init__()
        self._place = place

    def compose(self) -> ComposeResult:
        suggester = bot_suggester()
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
            yield Browser(self._place or Path())
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.query_one(Browser if self._place else Button).focus()

    def on_screen_resume(self) -> None:
        self.query_one(Browser).look_again()

    @on(Button.Pressed)
    @on(Input.Submitted)
    def _play(self) -> None:
        first, second, seed = (field.value.strip() for field in self.query(Input))
        size = self.query_one(Select).selection
        self.post_message(
            self.MatchChosen((first, second), seed_or_random(int(seed) if seed else None), size)
        )
