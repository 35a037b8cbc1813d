"""The viewer's application: it opens games, one screen each, over the start screen."""

from collections.abc import Callable, Sequence
from pathlib import Path

from textual import on
from textual.app import App

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot, find_bot
from luxkit.arena.match.players import NetworkPlayer
from luxkit.arena.programs.player import TimeControl
from luxkit.arena.replay import read_replay
from luxkit.tui.output.text import one_line
from luxkit.tui.watch.dialogs import Help
from luxkit.tui.watch.game_screen import GameScreen
from luxkit.tui.watch.insight import Insight
from luxkit.tui.watch.live import LiveGame
from luxkit.tui.watch.recording import Recording
from luxkit.tui.watch.start_screen import Browser, StartScreen


class Viewer(App[None]):
    """`policy` gives the Q-values; by default each side's own, or else the shipped one."""

    CSS_PATH = "viewer.tcss"
    TITLE = "luxkit"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [("ctrl+c", "quit", "")]

    def __init__(
        self, place: Path | None = None, policy: Bot | None = None, clock: TimeControl | None = None
    ) -> None:
        super().__init__()
        self._place, self._policy, self._clock = place or Path(), policy, clock or TimeControl()
        self.first_game: GameScreen | None = None

    def get_default_screen(self) -> StartScreen:
        return StartScreen(self._place)

    def on_mount(self) -> None:
        if self.first_game:
            self.push_screen(self.first_game)

    def replay_screen(self, path: Path) -> GameScreen:
        recording = Recording.of(read_replay(path))
        return GameScreen(recording, lambda: self._insight(recording, []))

    def live_screen(self, bots: Sequence[Bot], seed: int, size: int | None) -> GameScreen:
        live = LiveGame(bots, seed, size, self._clock)
        return GameScreen(live.recording, lambda: self._insight(live.recording, bots), live)

    def action_help(self) -> None:
        self.push_screen(Help())

    @on(StartScreen.MatchChosen)
    def _open_match(self, chosen: StartScreen.MatchChosen) -> None:
        self._open(
            lambda: self.live_screen(list(map(find_bot, chosen.bots)), chosen.seed, chosen.size)
        )

    @on(Browser.FileChosen)
    def _open_file(self, chosen: Browser.FileChosen) -> None:
        self._open(lambda: self.replay_screen(chosen.path))

    @on(Browser.GameChosen)
    def _open_game(self, chosen: Browser.GameChosen) -> None:
        self._open(lambda: self._evaluation_screen(chosen))

    def _evaluation_screen(self, chosen: Browser.GameChosen) -> GameScreen:
        """A game that was not saved is played again, if both bots are still what they were."""
        record = chosen.record
        if record.replay:
            return self.replay_screen(chosen.results.parent / record.replay)
        entrants = (record.b, record.a) if record.swapped else (record.a, record.b)
        bots = [find_bot(entrant.source) for entrant in entrants]
        for found, entrant in zip(bots, entrants, strict=True):
            if not found.in_process or found.digest != entrant.digest:
                raise LuxkitError(
                    f"this game was not saved, and {entrant.name} may not play it the same way "
                    "again; evaluate with --save-losses"
                )
        return self.live_screen(bots, record.fixture.seed, record.fixture.size)

    def _open(self, make: Callable[[], GameScreen]) -> None:
        try:
            self.push_screen(make())
        except (LuxkitError, OSError) as error:
            self.notify(one_line(str(error)), severity="error", markup=False)

    def _insight(self, recording: Recording, bots: Sequence[Bot]) -> Insight:
        own = [found if found.kind == "policy" else None for found in bots] or [None, None]
        judges = [self._policy or ours or own[0] or own[1] or find_bot("dqn") for ours in own]
        return Insight(
            recording,
            [NetworkPlayer.of(judge.policy()) for judge in judges],
            [judge.name for judge in judges],
        )
