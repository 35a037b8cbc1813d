"""Keeps games that have been read, out of memory and quick to take up again in any order."""

import marshal
import tempfile
import threading
import weakref
import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from luxkit.arena.engine.result import Result
from luxkit.arena.replay.record import Remark, Replay
from luxkit.bot.game.commands import COLUMNS


class CachedReplay(NamedTuple):
    outline: Replay
    """Without its commands, states and remarks."""
    result: Result
    offset: int
    size: int


class ReplayCache:
    """A nameless temporary file. Any thread may use it."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, replay: Replay) -> CachedReplay:
        rows, starts = replay.command_rows
        remarks = list(map(tuple, replay.remarks))
        plain: Any = replay.commands, replay.recorded, remarks, rows.tobytes(), starts.tolist()
        content = zlib.compress(marshal.dumps(plain), 1)
        with self._lock:
            offset = self._file.seek(0, 2)
            self._file.write(content)
        outline = replace(replay, commands=[], recorded=None, remarks=[])
        return CachedReplay(outline, replay.result, offset, len(content))

    def take(self, cached: CachedReplay) -> Replay:
        with self._lock:
            self._file.seek(cached.offset)
            content = self._file.read(cached.size)
        commands, recorded, remarks, rows, starts = marshal.loads(zlib.decompress(content))
        replay = replace(cached.outline, commands=commands, recorded=recorded)
        replay.remarks, replay.result = list(map(Remark._make, remarks)), cached.result
        table = np.frombuffer(bytearray(rows), np.int32).reshape(-1, COLUMNS)
        replay.command_rows = table, np.array(starts)
        return replay
