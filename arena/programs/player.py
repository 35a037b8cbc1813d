"""A bot in its own process, spoken to over the CLI protocol under the competition's clock."""

import math
import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.decisions import Moves
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.players import Answer, Player
from luxkit.arena.match.results import BotFailed
from luxkit.arena.programs.child import Child

MAX_TURN_OUTPUT = 256 * 2**10
MAX_GAME_OUTPUT = 16 * 2**20
_FINISH = re.compile(rb"^[ \t]*D_FINISH[ \t\r]*\n", re.MULTILINE)
_POLL_SECONDS = 0.1
_DEFAULTS = {
    "PYTHONUNBUFFERED": "1",
    "PYTHONIOENCODING": "utf-8",
    # Games run side by side, a core each.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}


@dataclass(frozen=True)
class TimeControl:
    turn_seconds: float = 3.0
    overage: float = 60.0
    """A pool for the whole game, drawn on by turns that take longer. Start-up counts."""

    def __post_init__(self) -> None:
        if not (0 < self.turn_seconds < math.inf and 0 <= self.overage < math.inf):
            raise LuxkitError("give --turn-seconds above 0, and --overage of 0 or more")


class ProgramPlayer(Player):
    """Plays one game. The process starts with the first turn, on whose clock it loads."""

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        clock: TimeControl,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._command, self._folder, self._clock = command, folder, clock
        told = {
            "LUXKIT_TURN_SECONDS": str(clock.turn_seconds),
            "LUXKIT_OVERAGE": str(clock.overage),
        }
        self._variables = {**_DEFAULTS, **told, **(variables or {})}
        self.child: Child | None = None
        self._pool, self._unread, self._total_output = clock.overage, b"", 0
        self._closed, self._lock = False, threading.Lock()

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        ((index, team),) = [divmod(seat, 2) for seat in seats.tolist()]
        message, started = format_state(games, index) + "\n", time.monotonic()
        if self.child is None:
            message = f"{team}\n{games[index].width} {games[index].height}\n{message}"
        child = self.child or self._start()
        child.send(message.encode())
        reply = self._await_reply(child, started + self._clock.turn_seconds + self._pool)
        self._pool -= max(time.monotonic() - started - self._clock.turn_seconds, 0)
        texts = [text for text in re.split(r"[,\r\n]", reply.decode(errors="replace")) if text]
        commands = parse_commands((team, text) for text in texts)
        return Answer(Moves(commands, np.full(len(texts), index)), texts)

    def take_stderr(self) -> str:
        return self.child.take_stderr() if self.child else ""

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self.child:
            self.child.kill()

    def _start(self) -> Child:
        with self._lock:
            if self._closed:
                raise BotFailed("error", "was stopped")
            try:
                self.child = Child(self._command, self._folder, self._variables)
            except OSError as error:
                raise BotFailed("error", f"could not start ({error.strerror})") from error
            return self.child

    def _await_reply(self, child: Child, deadline: float) -> bytes:
        while not (finish := _FINISH.search(self._unread)):
            if len(self._unread) > MAX_TURN_OUTPUT or self._total_output > MAX_GAME_OUTPUT:
                raise BotFailed("error", "flooded stdout")
            left = deadline - time.monotonic()
            if left <= 0:
                raise BotFailed("timeout", "ran out of time")
            gone = child.exit_code() is not None  # Its children may be holding the pipe open.
            block = child.receive(min(left, _POLL_SECONDS))
            if block == b"" or (block is None and gone):
                code = child.exit_code(wait=1.0)
                raise BotFailed(
                    "error", "closed stdout" if code is None else f"exited with code {code}"
                )
            self._unread += block or b""
            self._total_output += len(block or b"")
        reply, self._unread = self._unread[: finish.start()], self._unread[finish.end() :]
        return reply
