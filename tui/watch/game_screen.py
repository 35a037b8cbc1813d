"""One game: the board, the panels, and the keys that move through it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from textual import events, on, work
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer, Tab, Tabs
from textual.worker import get_current_worker

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import BUILT_IN_NAMES, Bot, name_of
from luxkit.arena.review.advisers import Adviser
from luxkit.arena.review.events import Event
from luxkit.arena.review.findings import ReviewItem, outline
from luxkit.arena.review.insight import Dispute, Insight
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review
from luxkit.arena.review.scene import contents_of, labels_of
from luxkit.arena.text import one_line
from luxkit.bot.policy.reading import PolicyError
from luxkit.tui.watch import keys
from luxkit.tui.watch.board import BoardView
from luxkit.tui.watch.dialogs import Ask, AskBots, ChooseFinding
from luxkit.tui.watch.live import LiveGame
from luxkit.tui.watch.paint import extent, largest_scale
from luxkit.tui.watch.panels import Charts, Events, Inspector, LogPanel, Panel, Score, StatusBar
from luxkit.tui.watch.playhead import Playhead
from luxkit.tui.watch.review_panel import ReviewPanel
from luxkit.tui.watch.timeline import Timeline

_TABS = dict(zip(keys.PANELS, (Inspector, Charts, Events, LogPanel, ReviewPanel), strict=True))
_FRAMES_PER_SECOND = 60
_SIDE_COLUMNS, _OTHER_ROWS = 42, 3


class GameScreen(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS = keys.BINDINGS

    @dataclass
    class HandedOver(Message):
        """The user wants these bots to play on from the playhead."""

        playhead: Playhead
        bots: list[str]

    def __init__(
        self,
        recording: Recording,
        find_advisers: Callable[[], list[Adviser]],
        reviewer: Bot | None,
        live: LiveGame | None = None,
    ) -> None:
        """It opens at the start or, for a live game that has a past, at the end of that."""
        super().__init__()
        self.playhead = Playhead(recording, playing=live is not None)
        self.playhead.seek(recording.last_turn if live else 0)
        self._find_advisers, self._reviewer, self._live = find_advisers, reviewer, live
        self._annotated, self._territory, self._ticked = True, False, time.monotonic()
        self._shown: tuple[object, ...] = ()
        self._filled: object = None
        self._disputes: dict[tuple[int, int], list[Dispute]] = {}
        self._dispute_rank = -1

    def compose(self) -> ComposeResult:
        yield StatusBar(self.playhead)
        with Horizontal():
            yield BoardView()
            with Vertical(id="side"):
                yield Score(self.playhead)
                yield Tabs(*(Tab(f"{n} {name}", id=name) for n, name in enumerate(_TABS, start=1)))
                with Container(id="panels"):
                    yield from (kind(self.playhead) for kind in _TABS.values())
        yield Timeline()
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.query_one(Tabs).can_focus = False
        self.set_interval(1 / _FRAMES_PER_SECOND, self._tick)
        self.redraw()
        self.call_after_refresh(self._think)
        if self._live:
            self._live.start()

    def on_unmount(self) -> None:
        if self._live:
            self._live.stop()

    def on_resize(self, resize: events.Resize) -> None:
        """Give the board the largest cells that leave room for the panels."""
        (columns, rows), game = resize.size, self.playhead.game
        shape = int(game.width), int(game.height)
        scale = largest_scale(*shape, columns - _SIDE_COLUMNS - 2, rows - _OTHER_ROWS)
        board = max(extent(*shape, scale)[0] + 2, min(columns - _SIDE_COLUMNS - 4, 34))
        self.query_one(BoardView).styles.width = board = max(board, columns - 120)
        self.set_class(rows >= 56 or (rows >= 40 and columns - board >= 84), "-roomy")
        self.set_class(columns - board >= 84, "-wide")
        self.call_after_refresh(self.redraw)

    def redraw(self) -> None:
        head, self._shown = self.playhead, self._clock()
        played = head.recording.played(head.turn)
        spots = contents_of(head.recording, head.turn, self._annotated, self._outlook())
        labels = labels_of(head.game, played) if self._annotated else []
        self.query_one(BoardView).show(head.game, spots, labels, head.cursor)
        self.query_one(Timeline).show(head.turn, head.recording.last_turn, head.recording.span)
        for panel in self.query(Panel):
            panel.redraw()
        if (listed := self.query_one(Events)).display and head.playing:
            listed.catch_up()
        elif listed.display:
            self.call_after_refresh(listed.catch_up)  # After a seek, the board comes first.

    def action_play(self) -> None:
        head = self.playhead
        if head.recording.result and head.turn == head.recording.last_turn:
            head.seek(0)
        head.playing = not head.playing
        self.redraw()

    def action_step(self, turns: int) -> None:
        self._pause_at(self.playhead.turn + turns)

    def action_speed(self, step: int) -> None:
        self.playhead.change_speed(step)
        self.redraw()

    def action_night(self, direction: int) -> None:
        self.playhead.seek_night(direction)
        self._pause_at(self.playhead.turn)

    def action_event(self, direction: int) -> None:
        if event := self.playhead.next_event(direction):
            self._show_event(event)
            self._say(f"{self.playhead.recording.names[event.team]}: {event.text}")

    def action_moment(self, direction: int) -> None:
        if moment := self.playhead.next_moment(direction):
            self._show_finding(moment)
        elif self.playhead.review and self.playhead.review.is_whole:
            self._say(f"There is no {'later' if direction > 0 else 'earlier'} mistake or swing")
        self.action_panel("Review")

    @work
    async def action_review(self) -> None:
        head = self.playhead
        if not (head.review and head.review.diagnosis):
            self._say("The review comes when the game is over")
            return
        self._pause_at(head.turn)
        dialog = ChooseFinding(outline(head.recording, head.review.swings))
        if finding := await self.app.push_screen_wait(dialog):
            self._show_finding(finding)
            self._say(finding.text)

    def action_zoom(self) -> None:
        self.query_one(BoardView).zoom()

    def action_territory(self) -> None:
        self._territory = not self._territory
        self._say(
            "Who is expected to hold each cell at the end" if self._territory else "The board"
        )
        self.redraw()

    @work
    async def action_play_on(self) -> None:
        head = self.playhead
        self._pause_at(head.turn)
        ask = AskBots(f"Play on from turn {head.turn}", head.recording.names, self._players())
        if bots := await self.app.push_screen_wait(ask):
            self.post_message(self.HandedOver(head, bots))

    def action_cursor(self, dx: int, dy: int) -> None:
        self.playhead.move_cursor(dx, dy)
        self.redraw()

    def action_unit(self, direction: int) -> None:
        self.playhead.select_next_unit(direction)
        self.action_panel("Inspect")

    def action_follow(self) -> None:
        self.playhead.toggle_following()
        self.redraw()

    def action_annotations(self) -> None:
        self._annotated = not self._annotated
        self.redraw()

    def action_panel(self, name: str) -> None:
        self.query_one(Tabs).active = name
        for other, kind in _TABS.items():
            self.query_one(kind).set_class(other == name, "-chosen")
        self.set_focus(self.query_one(Events) if name == "Events" else None)
        self.redraw()

    @work
    async def action_go(self) -> None:
        question = f"Go to turn (0 to {self.playhead.recording.last_turn})"
        if answer := await self.app.push_screen_wait(Ask(question)):
            if answer.isdecimal() and len(answer) < 10:
                self._pause_at(int(answer))
            else:
                self._say(f"{answer} is not a turn")

    @work
    async def action_save(self) -> None:
        recording = self.playhead.recording
        if not self._live:
            self._say("This game is already in a file")
        elif name := await self.app.push_screen_wait(Ask("Save as", f"game-{recording.seed}.json")):
            self._say(self._live.save(name))

    @work(thread=True, exclusive=True, group="disputes")
    def action_dispute(self, direction: int) -> None:
        insight, head = self.query_one(Inspector).insight, self.playhead
        key = head.team, head.recording.last_turn
        if insight and key not in self._disputes:
            try:
                self._disputes, self._dispute_rank = {key: insight.disputes(head.team)}, -1
            except PolicyError:
                return
        if insight:
            self.app.call_from_thread(self._show_dispute, self._disputes[key], direction)

    @on(Tabs.TabActivated)
    def _choose_panel(self, activated: Tabs.TabActivated) -> None:
        self.action_panel(str(activated.tabs.active))

    @on(Timeline.Sought)
    def _seek(self, sought: Timeline.Sought) -> None:
        self._pause_at(sought.turn)

    @on(Events.Chosen)
    def _choose_event(self, chosen: Events.Chosen) -> None:
        self._show_event(chosen.event)

    @on(BoardView.Picked)
    def _pick(self, picked: BoardView.Picked) -> None:
        """Where one character holds two cells, a second click takes the other."""
        others = [cell for cell in picked.cells if cell != self.playhead.cursor]
        self.playhead.point_at((others or picked.cells)[0])
        self.action_panel("Inspect")

    @work(thread=True)
    def _think(self) -> None:
        inspector = self.query_one(Inspector)
        try:
            insight = Insight(self.playhead.recording, self._find_advisers())
            insight.opinion(0, 0, 0)  # Loads the kernels now, and not under a key press.
            inspector.insight = insight
        except (LuxkitError, PolicyError) as error:
            inspector.placeholder = f"No Q-values: {error}"
        self.app.call_from_thread(inspector.redraw)
        self._fill_review()

    def _fill_review(self) -> None:
        """Fill the review until the game is over or the screen is closed. Ticks show it."""
        worker, panel = get_current_worker(), self.query_one(ReviewPanel)
        try:
            review = Review(self.playhead.recording, self._reviewer)
            while not (review.is_whole or worker.is_cancelled):
                for _ in review.fill():
                    self.playhead.review = review
                    if worker.is_cancelled:
                        return
                time.sleep(0.1)
        except (LuxkitError, PolicyError) as error:
            self.playhead.review, panel.placeholder = None, f"No review: {error}"
            self.app.call_from_thread(panel.redraw)

    def _players(self) -> list[str]:
        """Name the bots that played, where certain. A name in a file is never run as a path."""
        if self._live:
            return [found.name for found in self._live.bots]
        names = [
            name if name in BUILT_IN_NAMES else "dqn" for name in self.playhead.recording.names
        ]
        if insight := self.query_one(Inspector).insight:
            for team, (policy, caveat) in enumerate(insight.advisers):
                names[team] = names[team] if caveat else name_of(policy.path)
        return names

    def _outlook(self) -> np.ndarray | None:
        return self.playhead.outlook if self._territory else None

    def _tick(self) -> None:
        head, now = self.playhead, time.monotonic()
        if head.playing and self.is_current:
            head.advance(min(now - self._ticked, 0.25))
        self._ticked = now
        filled = head.review and head.review.progress
        if self._clock() != self._shown:
            self.redraw()
        elif filled != self._filled:
            self._filled = filled
            self.query_one(ReviewPanel).redraw()
            self.query_one(Score).redraw()

    def _clock(self) -> tuple[object, ...]:
        """Return all that changes without a key being pressed."""
        head, recording = self.playhead, self.playhead.recording
        return (
            head.turn,
            head.playing,
            recording.last_turn,
            recording.result,
            self._outlook() is None,
        )

    def _pause_at(self, turn: int) -> None:
        self.playhead.playing, self.playhead.awaited = False, None
        self.playhead.seek(turn)
        self.redraw()

    def _show_event(self, event: Event | ReviewItem) -> None:
        if event.cell is not None:
            self.playhead.point_at(event.cell)
        self._pause_at(event.turn)

    def _show_finding(self, finding: ReviewItem) -> None:
        self.playhead.finding = finding
        self._show_event(finding)

    def _show_dispute(self, disputes: list[Dispute], direction: int) -> None:
        name = self.playhead.recording.names[self.playhead.team]
        if not disputes:
            self._say(f"The policy agrees with every move of {name}")
            return
        self._dispute_rank = min(max(self._dispute_rank + direction, 0), len(disputes) - 1)
        regret, turn, actor = disputes[self._dispute_rank]
        self.playhead.following = False
        self._pause_at(turn)
        self.playhead.select(actor)
        self.action_panel("Inspect")
        insight, rank = self.query_one(Inspector).insight, self._dispute_rank + 1
        unit = "tiles" if insight and insight.advisers[self.playhead.team].in_tiles else "in score"
        self._say(f"Disagreement {rank} of {len(disputes)}: {name} gave up {regret:.2f} {unit}")

    def _say(self, text: str) -> None:
        self.query_one(StatusBar).say(one_line(text))
