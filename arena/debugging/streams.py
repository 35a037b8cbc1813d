"""Stands in for the standard streams of a bot that runs in this process."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any, BinaryIO, TextIO

from luxkit.arena.debugging.turn_log import TurnLog
from luxkit.arena.match.program_player import FINISH, split_reply


class StopBot(SystemExit):
    """Raised inside the bot, where it reads a turn that will not come."""


class TurnFeed(io.RawIOBase):
    """Gives a bot each turn's lines. A turn ends when it reads on, having written `replies`."""

    def __init__(self, states: Sequence[str], replies: BinaryIO, log: TurnLog) -> None:
        self._states, self._replies, self._log = states, replies, log
        self._unread, self._written = self._lines(), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            if not self.take_answer() or self._log.is_complete:
                raise StopBot
            self._unread = self._lines()
            self._log.start_turn()
        block, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        buffer[: len(block)] = block
        return len(block)

    def take_answer(self) -> bool:
        """End the turn if the bot has answered it, and return whether it has."""
        self._written += self._replies.read()
        if self._log.is_complete or not (finish := FINISH.search(self._written)):
            return False
        reply, self._written = self._written[: finish.start()], self._written[finish.end() :]
        self._log.end_turn(split_reply(reply))
        return True

    def _lines(self) -> bytes:
        return f"{self._states[len(self._log.answers)]}\n".encode()


class SharedStream:
    """Is the terminal's stream to a debugger, and to anyone else whichever `for_bot` returns."""

    def __init__(self, terminal: TextIO, for_bot: Callable[[], TextIO]) -> None:
        self._terminal, self._for_bot = terminal, for_bot

    def __getattr__(self, name: str) -> object:
        return getattr(self._terminal if _debugger_is_waiting() else self._for_bot(), name)

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        return next(self._for_bot())


def _debugger_is_waiting() -> bool:
    """Whether the caller is pdb, or one of its kind, stopped at a line."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_name != "trace_dispatch":
        frame = frame.f_back
    return frame is not None
