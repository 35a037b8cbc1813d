"""The panels beside the board. Each draws itself from the playhead, and only while it is shown."""

import time
from dataclasses import dataclass

import numpy as np
from rich.console import Group, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.message import Message
from textual.widgets import OptionList

from luxkit.arena.review import palette
from luxkit.arena.review.events import Event
from luxkit.arena.review.insight import Insight
from luxkit.arena.review.recording import SERIES
from luxkit.arena.review.scene import labels_of, rejection_note, shortened, side_notes, stderr_lines
from luxkit.arena.text import one_line
from luxkit.bot.game.actions import TILE
from luxkit.bot.policy.reading import PolicyError
from luxkit.tui.output.chart import AXIS_WIDTH, Line, chart
from luxkit.tui.watch import readouts
from luxkit.tui.watch.canvas import Canvas, Rows
from luxkit.tui.watch.playhead import Playhead

_MESSAGE_SECONDS = 4


class Panel(Canvas):
    def __init__(self, playhead: Playhead) -> None:
        super().__init__()
        self.playhead = playhead

    def content(self) -> RenderableType:
        raise NotImplementedError

    def draw(self) -> Rows:
        return self.rows_of(self.content())


class StatusBar(Panel):
    _message, _until = "", 0.0

    def say(self, message: str) -> None:
        """Show a message for a few seconds, in place of all but the turn."""
        self._message, self._until = message, time.monotonic() + _MESSAGE_SECONDS
        self.set_timer(_MESSAGE_SECONDS + 0.1, self.redraw)
        self.redraw()

    def content(self) -> Text:
        head = self.playhead
        if time.monotonic() < self._until:
            return Text.assemble(
                (f"Turn {head.turn}  ", "bold"), (self._message, palette.NOTE), no_wrap=True
            )
        playback = f"{'▶' if head.playing else '❚❚'} {head.speed}/s"
        return readouts.status_line(head.recording, head.turn, playback)


class Score(Panel):
    def content(self) -> Text:
        head = self.playhead
        return readouts.score(head.recording, head.turn, min(self.size.width, 66), head.chance)


class Inspector(Panel):
    BORDER_TITLE = "Inspect"
    insight: Insight | None = None
    placeholder = "Loading the policy..."
    """Shown while there is no insight."""

    def content(self) -> RenderableType:
        head, actor = self.playhead, self.playhead.actor
        labels = labels_of(head.game, head.recording.played(head.turn))
        report = Group(
            readouts.cell_report(head),
            *readouts.labels_report(labels, head.cursor),
        )
        if actor is None:
            return Group(
                report, Text("\nClick a unit or a city tile, or press u, for its Q-values.", "dim")
            )
        return Group(report, *self._q_values(actor))

    def _q_values(self, actor: int) -> list[Text]:
        if self.insight is None:
            return [Text(one_line(self.placeholder), "dim")]
        team, is_tile = self.playhead.team, actor >= TILE
        try:
            opinion = self.insight.opinion(self.playhead.turn, team, actor)
        except PolicyError as error:
            return [Text(f"The policy {error}.", "dim")]
        if opinion is None:
            return [Text("Nothing to decide this turn.", "dim")]
        heading = readouts.q_heading(self.insight.advisers[team])
        table = readouts.q_table(opinion, is_tile, self.size.width)
        return [heading, table, readouts.masked_line(opinion, is_tile)]


class Charts(Panel):
    """The curves are drawn once for a size and a length of game; only their markers move."""

    BORDER_TITLE = "Charts"
    _drawn_for: object = None
    _curves: list[Rows]

    def draw(self) -> Rows:
        (width, height), head = self.size, self.playhead
        across = 1 if height >= 24 and width < 70 else 2
        columns, last = width // across, head.recording.span
        if self._drawn_for != (now := (self.size, head.recording.last_turn, last)):
            rows = max(height * across // len(SERIES) - 2, 2)
            self._drawn_for = now
            self._curves = [self._curve(at, columns, rows, last) for at in range(len(SERIES))]
        marked = AXIS_WIDTH + round(head.turn / last * (columns - AXIS_WIDTH - 1))
        marker = [Segment(f"{'':{marked}}▴".ljust(columns), Style(dim=True))]
        blocks = [[*curve, marker] for curve in self._curves]
        return [
            [segment for part in parts for segment in part]
            for start in range(0, len(blocks), across)
            for parts in zip(*blocks[start : start + across], strict=False)
        ]

    def _curve(self, series: int, columns: int, rows: int, last: int) -> Rows:
        values, plain = np.array(self.playhead.recording.totals)[:, series], self.app.no_color
        lines = [Line("", np.arange(len(values)), values[:, t], plain and t == 1) for t in range(2)]
        title, top = f"{'':{AXIS_WIDTH}}{SERIES[series]}", max(values.max(), 1)
        drawn = chart(title, lines, columns, rows, x_range=(0, last), y_range=(0, top))
        return [Segment.adjust_line_length(row, columns) for row in self.rows_of(drawn)]


class LogPanel(Panel):
    """This turn's notes, labels and rejections, under the latest of the bots' stderr."""

    BORDER_TITLE = "Stderr, notes and rejections"

    def content(self) -> Text:
        head, (width, height) = self.playhead, self.size
        played = head.recording.played(head.turn)
        notes = [*map(rejection_note, played.rejections), *side_notes(played)]
        notes += [(team, f"({x}, {y}) {text}") for x, y, team, text in labels_of(head.game, played)]
        said = [(head.turn, *note) for note in notes[:height]]
        for turn in range(head.turn, -1, -1):
            if len(said) >= height:
                break
            for _, team, text in reversed(head.recording.played(turn).remarks):
                said[:0] = [(turn, team, line) for line in stderr_lines(text)[-height:]]
        lines = [
            part
            for turn, team, line in said[-height:]
            for part in _entry(turn, team, shortened(line, 500)).wrap(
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
