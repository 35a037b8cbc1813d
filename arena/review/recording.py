"""A game as the viewer knows it so far. It only ever grows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from luxkit.arena.engine.result import Failures, Result
from luxkit.arena.match.summary import verdict
from luxkit.arena.replay import Replay
from luxkit.arena.replay.privacy import public_name
from luxkit.arena.replay.record import Remark
from luxkit.arena.replay.rejections import Command, Rejection, by_turn, reasons_for
from luxkit.arena.review.events import FELL_BACK, Event, board_events, bot_events
from luxkit.arena.review.facts import hour, team_names
from luxkit.arena.review.history import stack
from luxkit.arena.review.mistakes import Diagnosis, diagnose
from luxkit.bot.game.constants import TURNS
from luxkit.bot.game.record import to_plain
from luxkit.bot.game.state import Game

SERIES = ("tiles", "units", "fuel", "research")
_QUIET_TURNS = 5
"""A bot's fault is listed again only after it has stopped for this long."""


@dataclass
class RecordedTurn:
    """What the bots did in answer to one state."""

    commands: Sequence[Command] = ()
    rejections: Sequence[Rejection] = ()
    remarks: Sequence[Remark] = ()

    @property
    def reasons(self) -> list[str]:
        """Why each command had no effect, or "" if it had one."""
        return reasons_for(self.commands, self.rejections)


@dataclass
class Recording:
    names: tuple[str, str]
    seed: int | None
    states: list[np.ndarray] = field(default_factory=list)
    """Each a batch of one."""
    turns: list[RecordedTurn] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    totals: list[np.ndarray] = field(default_factory=list)
    """[series, team] for each state."""
    failures: Failures = (None, None)
    result: Result | None = None
    """None while the game is being played."""
    _last_heard: dict[tuple[int, str], int] = field(default_factory=dict)
    _plain: Game | None = None

    @classmethod
    def of(cls, replay: Replay) -> Self:
        recording, states = cls(replay.names, replay.seed), replay.states()
        rejections, remarks = by_turn(replay.rejections), defaultdict(list)
        for remark in replay.remarks:
            remarks[remark.turn].append(remark)
        recording.start(states[:1])
        for turn in range(len(states) - 1):
            played = RecordedTurn(replay.commands[turn], rejections[turn], remarks[turn])
            recording.extend(played, states[turn + 1 : turn + 2], replay.failures)
        recording.failures, recording.result = replay.failures, replay.result
        return recording

    def until(self, turn: int, names: tuple[str, str]) -> "Recording":
        """Return the game as far as that state, for others to play on. No bot has failed yet."""
        earlier = Recording(names, self.seed)
        earlier.start(self.states[0])
        for played, state in zip(self.turns[:turn], self.states[1:], strict=False):
            earlier.extend(played, state, (None, None))
        return earlier

    def without_stderr(self) -> "Recording":
        """Return the same game, less all that the bots wrote to stderr."""
        turns = [RecordedTurn(played.commands, played.rejections) for played in self.turns]
        events = [event for event in self.events if not event.text.startswith(FELL_BACK)]
        return replace(self, turns=turns, events=events)

    @property
    def last_turn(self) -> int:
        return len(self.states) - 1

    @property
    def span(self) -> int:
        """The turns that a chart should cover: those that were played, or that may yet be."""
        return max(self.last_turn, 1 if self.result else TURNS)

    @cached_property
    def team_names(self) -> tuple[str, str]:
        return team_names(self.names)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """What cost each team most, once the game has its result."""
        assert self.result
        rejections = [rejection for played in self.turns for rejection in played.rejections]
        return diagnose(stack(self.states), rejections, self.failures)

    def is_over_at(self, turn: int) -> bool:
        """Whether no night will follow this state."""
        return self.result is not None and turn == self.last_turn

    def hour(self, turn: int) -> str:
        """Say how far off dusk or dawn is, or how the game ended."""
        if not (self.result and self.is_over_at(turn)):
            return hour(turn)
        ending = "Game over" if self.result.finished else "The recording ends"
        return f"{ending}: {verdict(self.result, list(map(public_name, self.names)))}"

    def game(self, turn: int) -> Game:
        """Return a state as plain values. The last one is kept, as every panel wants the same."""
        plain = self._plain
        if plain is None or plain.turn != turn:
            plain = self._plain = to_plain(Game, self.states[turn][0])
        return plain

    def played(self, turn: int) -> RecordedTurn:
        return self.turns[turn] if turn < len(self.turns) else RecordedTurn()

    def start(self, state: np.ndarray) -> None:
        self.totals.append(_totals(state[0]))
        self.states.append(state)

    def extend(self, played: RecordedTurn, state: np.ndarray, failures: Failures) -> None:
        """Add a turn. Its state goes in last, so a thread that sees it sees all that led to it."""
        turn = self.last_turn
        for team, failure in enumerate(failures):
            if failure and (failure.turn or 0) == turn:
                self.events.append(Event(turn, team, f"failed: {failure.reason}"))
        for event in bot_events(played.rejections, played.remarks):
            topic = event.team, event.text.rpartition(": ")[2]
            if turn - self._last_heard.get(topic, -_QUIET_TURNS) >= _QUIET_TURNS:
                self.events.append(event)
            self._last_heard[topic] = turn
        self.events += board_events(self.states[turn][0], state[0])
        self.failures = failures
        self.turns.append(played)
        self.start(state)

    def as_replay(self) -> Replay:
        """Return the turns so far, for a game that our own referee is playing."""
        first, turns = self.game(0), self.turns[: self.last_turn]
        commands = [list(turn.commands) for turn in turns]
        remarks = [remark for turn in turns for remark in turn.remarks]
        shape = int(first.width), int(first.height)
        return Replay(
            self.names, self.seed, *shape, commands, failures=self.failures, remarks=remarks
        )


def _totals(game: Game) -> np.ndarray:
    cities = slice(game.n_cities)
    fuel = np.bincount(game.city_team[cities], game.city_fuel[cities], minlength=2)
    return np.array([game.tile_count, game.unit_count, fuel, game.research])
