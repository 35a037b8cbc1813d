"""Plays a game in the background, into a recording."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from luxkit.arena.engine import step
from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import expand_path
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.provenance import signed
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.takeover import Takeover
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.replay import write_replay
from luxkit.arena.replay.rejections import rejections_in
from luxkit.arena.review.recording import RecordedTurn, Recording
from luxkit.bot.game.state import is_over


class LiveGame:
    """`bots` are in the order of their teams. They play on from the end of `past`, if given."""

    def __init__(
        self,
        bots: Sequence[Bot],
        seed: int,
        size: int | None,
        clock: TimeControl,
        past: Recording | None = None,
    ) -> None:
        self.bots, self._has_past = bots, past is not None
        players = [entry.player(clock) for entry in bots]
        if past:
            commands = [turn.commands for turn in past.turns]
            players = [Takeover(player, commands) for player in players]
        self._referee = Referee(players, [Fixture(seed, size)])
        self.recording = past or Recording((bots[0].name, bots[1].name), seed)
        if not past:
            self.recording.start(self._referee.games.copy())
        self._saved_as: set[Path] = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)

    @classmethod
    def from_turn(
        cls, recording: Recording, turn: int, bots: Sequence[Bot], clock: TimeControl
    ) -> Self:
        """Let the bots play on from a turn. Raises LuxkitError if our engine cannot reach it."""
        first, second = (
            old if old == new.name else f"{old}, then {new.name}"
            for old, new in zip(recording.names, bots, strict=True)
        )
        past, state = recording.until(turn, (first, second)), recording.states[turn]
        if is_over(state[0]):
            raise LuxkitError("the game is over here; go back some turns first")
        again = replace(past.as_replay(), height=int(state[0].width))
        if past.seed is None or format_state(again.states([turn])) != format_state(state):
            raise LuxkitError("only a square game of rules 3.1 with its seed can be played on")
        for found in bots:
            found.check_plays([int(state[0].width)])
        return cls(bots, past.seed, again.width, clock, past)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Ends the bots' processes, even in the middle of a turn."""
        self._stopping.set()
        for player in self._referee.players:
            player.close()
        self._thread.join(2)

    def save(self, name: str) -> str:
        """Returns what to tell the user. Only an earlier save of this same game is replaced."""
        try:
            path = expand_path(name)
            if os.path.lexists(path) and path not in self._saved_as:
                return f"Not saved: {path} exists; press s and choose another name"
            replay = signed(self.recording.as_replay(), self.bots)
            write_replay(path, replace(replay, policies=None) if self._has_past else replay)
        except OSError as error:
            return f"Not saved: {error.strerror}; press s and choose another name"
        except (LuxkitError, UnicodeError) as error:
            return f"Not saved: {error}"
        self._saved_as.add(path)
        return f"Saved {path}"

    def _play(self) -> None:
        with self._referee as referee:
            while referee.play_turn():
                if self._stopping.is_set():
                    return
                if referee.games[0].turn > self.recording.last_turn:
                    failures = referee.result(0).failures
                    self.recording.extend(self._last_turn(), referee.games.copy(), failures)
        self.recording.result = referee.result(0)

    def _last_turn(self) -> RecordedTurn:
        turn = self.recording.last_turn
        commands = self._referee.commands(0, turn)
        verdicts = step(self.recording.states[turn].copy(), parse_commands(commands))
        rejections = rejections_in(turn, commands, verdicts)
        return RecordedTurn(
            commands, rejections, [r for r in self._referee.remarks(0) if r.turn == turn]
        )
