"""The panels beside the board. Each draws itself from the playhead, and only while it is shown."""

import time
from dataclasses import dataclass

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text
from textual.message import Message
from textual.widget import Widget
from textual.widgets import OptionList

from bot.actions import TILE
from bot.constants import TURNS
from bot.policy import PolicyError
from tui.chart import Line, chart
from tui.text import one_line, printable
from tui.watch import palette, readouts
from tui.watch.events import Event
from tui.watch.insight import Insight
from tui.watch.playhead import Playhead
from tui.watch.recording import SERIES
from tui.watch.scene import side_notes

_MESSAGE_SECONDS = 4


class Panel(Widget):
    def __init__(self, playhead: Playhead) -> None:
        super().__init__()
        self.playhead = playhead


class Status(Panel):
    _message, _until = "", 0.0

    def say(self, message: str) -> None:
        """Show a message for a few seconds, in place of all but the turn."""
        self._message, self._until = message, time.monotonic() + _MESSAGE_SECONDS
        self.set_timer(_MESSAGE_SECONDS + 0.1, self.refresh)
        self.refresh()

    def render(self) -> Text:
        head = self.playhead
        if time.monotonic() < self._until:
            return Text.assemble(
                (f"Turn {head.turn}  ", "bold"), (self._message, palette.NOTE), no_wrap=True
            )
        playback = f"{'▶' if head.playing else '❚❚'} {head.speed}/s"
        return readouts.status_line(head.recording, head.turn, playback)


class Score(Panel):
    def render(self) -> Text:
        return readouts.score(self.playhead.recording, self.playhead.turn, min(self.size.width, 60))


class Inspector(Panel):
    BORDER_TITLE = "Inspect"
    insight: Insight | None = None
    excuse = "Loading the policy..."
    """Shown while there is no insight."""

    def render(self) -> RenderableType:
        head, actor = self.playhead, self.playhead.actor
        report = readouts.cell_report(head.game, head.cursor, actor, head.following)
        if actor is None:
            return Group(
                report, Text("\nClick a unit or a city tile, or press u, for its Q-values.", "dim")
            )
        return Group(report, *self._q_values(actor))

    def _q_values(self, actor: int) -> list[Text]:
        if self.insight is None:
            return [Text(one_line(self.excuse), "dim")]
        team, is_tile = self.playhead.team, actor >= TILE
        try:
            opinion = self.insight.opinion(self.playhead.turn, team, actor)
        except PolicyError as error:
            return [Text(f"The policy {error}.", "dim")]
        if opinion is None:
            return [Text("Nothing to decide this turn.", "dim")]
        table = readouts.q_table(opinion, is_tile, self.insight.names[team], self.size.width)
        return [table, readouts.masked_line(opinion, is_tile)]


class Charts(Panel):
    BORDER_TITLE = "Charts"

    def render(self) -> Text:
        totals, (width, height) = np.array(self.playhead.recording.totals), self.size
        across = 1 if height >= 24 and width < 70 else 2
        rows = max(height * across // len(SERIES) - 1, 2)
        blocks = [
            self._chart(name, totals[:, at], width // across, rows)
            for at, name in enumerate(SERIES)
        ]
        lines = [
            Text().join(parts)
            for start in range(0, len(blocks), across)
            for parts in zip(*blocks[start : start + across], strict=True)
        ]
        return Text("\n", no_wrap=True).join(lines)

    def _chart(self, name: str, values: np.ndarray, width: int, rows: int) -> list[Text]:
        turns, plain = np.arange(len(values)), self.app.no_color
        lines = [Line("", turns, values[:, team], dotted=plain and team == 1) for team in range(2)]
        spans = {"x_range": (0, max(len(values) - 1, TURNS)), "y_range": (0, max(values.max(), 1))}
        drawn = chart(f"{'':7}{name}", lines, width, rows, cursor=self.playhead.turn, **spans)  # type: ignore[arg-type]
        parts = list(drawn.split("\n"))
        for part in parts:
            part.truncate(width, pad=True)
        return parts


class Log(Panel):
    """This turn's side notes and rejections, under the latest of what the bots wrote to stderr."""

    BORDER_TITLE = "Stderr, notes and rejections"

    def render(self) -> Text:
        head, (width, height) = self.playhead, self.size
        said = [(head.turn, *note) for note in side_notes(head.recording.played(head.turn))][
            :height
        ]
        for turn in range(head.turn, -1, -1):
            if len(said) >= height:
                break
            for _, team, text in reversed(head.recording.played(turn).remarks):
                said[:0] = [(turn, team, line) for line in printable(text).splitlines()[-height:]]
        lines = [
            part
            for turn, team, line in said[-height:]
            for part in _entry(turn, team, line[:500]).wrap(
                self.app.console, max(width, 1), overflow="fold"
            )
        ]
        return Text("\n").join(lines[-height:]) or Text("The bots have said nothing so far.", "dim")


class Events(OptionList):
    BORDER_TITLE = "Events"

    @dataclass
    class Chosen(Message):
        event: Event

    def __init__(self, playhead: Playhead) -> None:
        super().__init__(compact=True)
        self._playhead = playhead

    def catch_up(self) -> None:
        """List any new events and, unless the user is choosing one, track the playhead."""
        events = self._playhead.recording.events[:]
        if fresh := events[self.option_count :]:
            self.add_options(_entry(*event[:3]) for event in fresh)
        if events and (self._playhead.playing or not self.has_focus or self.highlighted is None):
            self.highlighted = max(
                sum(event.turn <= self._playhead.turn for event in events) - 1, 0
            )

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        self.post_message(self.Chosen(self._playhead.recording.events[selected.option_index]))


def _entry(turn: int, team: int, text: str) -> Text:
    mark = f" {palette.UNIT_GLYPH[team][0]} ", palette.TEAM[team]
    return Text.assemble((f"{turn:3}", "dim"), mark, one_line(text))
