"""The viewer's application: it opens games, one screen each, over the start screen."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from textual import on
from textual.app import App

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.games import GameRecord, bots_to_repeat
from luxkit.arena.evaluation.results_file import is_results_file, read_results
from luxkit.arena.match.bots import Bot, find_bot, size_for
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.replay import Replay, SeveralGames, read_replay
from luxkit.arena.review.advisers import live_advisers, replay_advisers
from luxkit.arena.review.recording import Recording
from luxkit.arena.text import one_line
from luxkit.arena.warm_up import warm_up
from luxkit.tui.watch.browser import Browser
from luxkit.tui.watch.dialogs import Help
from luxkit.tui.watch.game_screen import GameScreen
from luxkit.tui.watch.live import LiveGame
from luxkit.tui.watch.playhead import Playhead
from luxkit.tui.watch.start_screen import StartScreen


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
        self._place, self._policy, self._clock = place, policy, clock or TimeControl()
        self.first_game: GameScreen | None = None

    def get_default_screen(self) -> StartScreen:
        return StartScreen(self._place)

    def on_mount(self) -> None:
        if self.first_game:
            self.push_screen(self.first_game)

    def replay_screen(self, replay: Replay, file: Path) -> GameScreen:
        if self._policy:
            self._policy.check_plays([replay.result.size])
        advisers = functools.partial(replay_advisers, replay, file, self._policy)
        return GameScreen(Recording.of(replay), advisers, self._policy)

    def live_screen(self, bots: Sequence[Bot], seed: int, size: int | None) -> GameScreen:
        size = size_for([*bots, *filter(None, [self._policy])], seed, size)
        live = LiveGame(bots, seed, size, self._clock)
        return GameScreen(
            live.recording, lambda: live_advisers(bots, self._policy), self._policy, live
        )

    def _other_ending(self, head: Playhead, names: Sequence[str]) -> GameScreen:
        bots, turn = list(map(find_bot, names)), head.turn
        live = LiveGame.from_turn(head.recording, turn, bots, self._clock)
        advisers = functools.partial(live_advisers, bots, self._policy, turn)
        return GameScreen(live.recording, advisers, self._policy, live)

    def action_help(self) -> None:
        self.push_screen(Help())

    @on(StartScreen.MatchChosen)
    def _open_match(self, chosen: StartScreen.MatchChosen) -> None:
        self._open(
            lambda: self.live_screen(list(map(find_bot, chosen.bots)), chosen.seed, chosen.size)
        )

    @on(GameScreen.HandedOver)
    def _play_on(self, handed: GameScreen.HandedOver) -> None:
        self._open(lambda: self._other_ending(handed.playhead, handed.bots))

    @on(Browser.FileChosen)
    def _open_file(self, chosen: Browser.FileChosen) -> None:
        self._open(lambda: self._file_screen(chosen.path))

    @on(Browser.ReplayChosen)
    def _open_replay(self, chosen: Browser.ReplayChosen) -> None:
        self._open(lambda: self.replay_screen(chosen.replay, chosen.file))

    @on(Browser.GameChosen)
    def _open_game(self, chosen: Browser.GameChosen) -> None:
        self._open(lambda: self._evaluation_screen(chosen.record, chosen.results))

    def _file_screen(self, path: Path) -> GameScreen | None:
        if replay := only_game(path):
            return self.replay_screen(replay, path)
        self.screen.query_one(Browser).visit(path)
        return None

    def _evaluation_screen(self, record: GameRecord, results: Path) -> GameScreen:
        if record.replay:
            file = results.parent / record.replay
            return self.replay_screen(read_replay(file), file)
        return self.live_screen(bots_to_repeat(record), record.fixture.seed, record.fixture.size)

    def _open(self, make: Callable[[], GameScreen | None]) -> None:
        try:
            if screen := make():
                self.push_screen(screen)
        except (LuxkitError, OSError) as error:
            self.notify(one_line(str(error)), severity="error", markup=False)


def viewer_of(path: Path, policy: Bot | None, clock: TimeControl) -> Viewer:
    """Return a viewer that opens on the one game at `path`, or else lists what is there."""
    if is_results_file(path):
        read_results(path)
    warm_up()
    replay = only_game(path)
    viewer = Viewer(None if replay else path, policy, clock)
    if replay:
        viewer.first_game = viewer.replay_screen(replay, path)
    return viewer


def only_game(path: Path) -> Replay | None:
    """Return the one game at `path`, or None for a folder, results or a file of several games."""
    if path.is_dir() or is_results_file(path):
        return None
    try:
        return read_replay(path)
    except SeveralGames:
        return None
