"""Speaks the CLI referee's protocol on stdin and stdout."""

from __future__ import annotations

import os
import sys
import time
from typing import Callable, Sequence

from .game.protocol import END_OF_COMMANDS, END_OF_STATE

Answerer = Callable[[Sequence[str], "tuple[int, int]", int, int, float], "list[str]"]
"""Like `Agent.answer`: lines, map size, team, turn and starting time -> commands."""

_WAITED = 0.05


def serve(answer: Answerer, launched: float) -> None:
    """Play one game, and return when the referee hangs up.

    The first turn's clock runs from `launched`, unless the referee made us wait for that turn.
    """
    lines: list[str] = []
    team, size, turn = 0, (0, 0), 0
    listening = time.monotonic()
    for raw in sys.stdin.buffer:
        line = raw.decode("utf-8-sig", "replace").strip()
        if line:
            lines.append(line)
        if line != END_OF_STATE:
            continue
        started = time.monotonic()
        if turn == 0:
            team, size = _read_greeting(lines)
            started = launched if started - listening < _WAITED else started
        if not _send(answer(lines, size, team, turn, started)):
            return
        lines, turn = [], turn + 1


def _read_greeting(lines: list[str]) -> tuple[int, tuple[int, int]]:
    try:
        width, height = map(int, lines[1].split())
        return ("0", "1").index(lines[0]), (width, height)
    except (ValueError, IndexError):
        print("luxkit: the input must start with the team, then the map's size", file=sys.stderr)
        return 0, (0, 0)


def _send(commands: list[str]) -> bool:
    """Write a turn's answer, and return whether the referee is still there.

    It is unbuffered, so that nothing is left to fail at exit.
    """
    unsent = f"{','.join(commands)}\n{END_OF_COMMANDS}\n".encode()
    try:
        while unsent:
            unsent = unsent[os.write(sys.stdout.fileno(), unsent) :]
    except OSError:
        return False
    return True
