"""Plays a game in the background, into a recording."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path

from luxkit.arena.engine import step
from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import expand_path
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.programs.player import TimeControl
from luxkit.arena.replay import write_replay
from luxkit.arena.replay.provenance import signed
from luxkit.arena.replay.record import rejections_in
from luxkit.tui.watch.recording import Recording, Turn


class LiveGame:
    """`bots` are in the order of their teams."""

    def __init__(
        self, bots: Sequence[Bot], seed: int, size: int | None, clock: TimeControl
    ) -> None:
        self.bots = bots
        self._referee = Referee([entry.player(clock) for entry in bots], [Fixture(seed, size)])
        self.recording = Recording((bots[0].name, bots[1].name), seed)
        self.recording.start(self._referee.games.copy())
        self._saved_as: set[Path] = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)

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
            write_replay(path, signed(self.recording.as_replay(), self.bots))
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
                self.recording.extend(
                    self._last_turn(), referee.games.copy(), referee.result(0).failures
                )
        self.recording.result = referee.result(0)

    def _last_turn(self) -> Turn:
        turn = self.recording.last_turn
        commands = self._referee.commands(0, turn)
        verdicts = step(self.recording.states[turn].copy(), parse_commands(commands))
        rejections = rejections_in(turn, commands, verdicts)
        return Turn(commands, rejections, [r for r in self._referee.remarks(0) if r.turn == turn])
