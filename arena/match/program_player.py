"""A bot in its own process, spoken to over the CLI protocol under the competition's clock."""

import re
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.decisions import Moves
from luxkit.arena.match.players import Answer, BotFailed, Player
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.programs.child import Child

MAX_TURN_OUTPUT = 256 * 2**10
MAX_GAME_OUTPUT = 16 * 2**20
FINISH = re.compile(rb"^[ \t]*D_FINISH[ \t\r]*\n", re.MULTILINE)
_POLL_SECONDS = 0.1
_OTHER_WAY = "luxkit: the file plays as a program or as an agent function, but fails as the other"
_DEFAULTS = {
    "PYTHONUNBUFFERED": "1",
    "PYTHONIOENCODING": "utf-8",
    # Games run side by side, a core each.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}


def split_reply(reply: bytes) -> list[str]:
    """Return the commands in what a program wrote before `D_FINISH`."""
    return [text for text in re.split(r"[,\r\n]", reply.decode(errors="replace")) if text]


class ProgramPlayer(Player):
    """Plays one game. The process starts with the first turn, on whose clock it loads."""

    def __init__(
        self,
        commands: Sequence[Sequence[str]],
        folder: Path,
        clock: TimeControl,
        variables: Mapping[str, str] | None = None,
        python: str = sys.executable,
    ) -> None:
        """`commands` are as in `Launch`. `python` is what the bot gets if it starts one itself."""
        self._commands, self._folder, self._clock, self._python = commands, folder, clock, python
        told = {
            "LUXKIT_TURN_SECONDS": str(clock.turn_seconds),
            "LUXKIT_OVERAGE": str(clock.overage),
        }
        self._variables = {**_DEFAULTS, **told, **(variables or {})}
        self.child: Child | None = None
        self._pool, self._unread, self._total_output = clock.overage, b"", 0
        self._early_stderr = ""
        self._closed, self._lock = False, threading.Lock()

    def tell_seed(self, seed: int) -> None:
        """Pass the seed on in a variable, as Kaggle gives it to an agent and the CLI does not."""
        self._variables["LUXKIT_SEED"] = str(seed)

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        ((index, team),) = [divmod(seat, 2) for seat in seats.tolist()]
        greeting = "" if self.child else f"{team}\n{games[index].width} {games[index].height}\n"
        texts = self.ask(greeting + format_state(games, index))
        commands = parse_commands((team, text) for text in texts)
        return Answer(Moves(commands, np.full(len(texts), index)), texts)

    def ask(self, lines: str) -> list[str]:
        """The commands that answer one turn's lines. Raises BotFailed."""
        reply = self._exchange(self.child, lines) if self.child else self._first_exchange(lines)
        return split_reply(reply)

    def take_stderr(self) -> str:
        early, self._early_stderr = self._early_stderr, ""
        return early + (self.child.take_stderr() if self.child else "")

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self.child:
            self.child.kill()

    def _first_exchange(self, lines: str) -> bytes:
        """Start the program, and return its first reply.

        Each command gets a fresh clock. If none plays, the first that said why is reported.
        """
        failures: list[tuple[BotFailed, str]] = []
        for command in self._commands:
            child = self._start(command)
            try:
                reply = self._exchange(child, lines)
            except BotFailed as failure:
                if failure.status == "timeout":
                    raise
                child.kill()
                failures.append((failure, child.take_stderr()))
                continue
            if failures and (said := failures[0][1].strip().splitlines()):
                self._early_stderr = f"{_OTHER_WAY} ({said[-1][:200]})\n"
            return reply
        reported, self._early_stderr = next((f for f in failures if f[1]), failures[0])
        raise reported

    def _exchange(self, child: Child, lines: str) -> bytes:
        started = time.monotonic()
        child.send(f"{lines}\n".encode())
        reply = self._await_reply(child, started + self._clock.turn_seconds + self._pool)
        self._pool -= max(time.monotonic() - started - self._clock.turn_seconds, 0)
        return reply

    def _start(self, command: Sequence[str]) -> Child:
        with self._lock:
            if self._closed:
                raise BotFailed("error", "was stopped")
            self._unread, self._total_output = b"", 0
            try:
                self.child = Child(command, self._folder, self._variables, self._python)
            except OSError as error:
                raise BotFailed("error", f"could not start ({error.strerror})") from error
            return self.child

    def _await_reply(self, child: Child, deadline: float) -> bytes:
        while not (finish := FINISH.search(self._unread)):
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
