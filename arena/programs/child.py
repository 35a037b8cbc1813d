"""A bot's process, which can neither block the referee nor fill its memory."""

import contextlib
import io
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import cast

import psutil

from luxkit.arena.programs.reaper import MARK_VARIABLE, kill_marked, new_mark

_STDERR_KEPT = 8192
"""Bytes of each turn's stderr: the last ones, where a traceback would be."""
_BLOCK = 1 << 16
_BLOCKS_AHEAD = 64


class Child:
    """Each pipe has a thread, so that every wait can have a time limit on every platform."""

    def __init__(self, command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> None:
        self._mark, pipe = new_mark(), subprocess.PIPE
        environment = {**os.environ, **variables, MARK_VARIABLE: self._mark}
        self._process = subprocess.Popen(
            command, 0, None, pipe, pipe, pipe, cwd=folder, env=environment, start_new_session=True
        )
        self._input: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._room = threading.Semaphore(_BLOCKS_AHEAD)
        self._stderr, self._stderr_lock = b"", threading.Lock()
        self._killed, self._kill_lock = False, threading.Lock()
        self._pump(self._feed, self._process.stdin)
        self._pump(self._drain_stdout, self._process.stdout)
        self._stderr_pump = self._pump(self._drain_stderr, self._process.stderr)

    def send(self, content: bytes) -> None:
        self._input.put(content)

    def receive(self, seconds: float) -> bytes | None:
        """The next output: empty once there will be no more, or None if none came in time."""
        try:
            block = self._output.get(timeout=max(seconds, 0))
        except queue.Empty:
            return None
        self._room.release()
        return block

    def exit_code(self, wait: float = 0.0) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(wait)
        return None

    def take_stderr(self) -> str:
        with self._stderr_lock:
            taken, self._stderr = self._stderr, b""
        return taken.decode(errors="replace")

    def memory(self) -> int:
        """Resident bytes of the process and its descendants."""
        return sum(_resident(process) for process in self._family())

    def kill(self) -> None:
        with self._kill_lock:
            if self._killed:
                return
            self._killed = True
            for process in self._family():
                with contextlib.suppress(psutil.Error):
                    process.kill()
            if os.name == "posix":
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            kill_marked(self._mark)
            self._process.wait()
            self._input.put(b"")
            self._output.put(b"")
            self._room.release()
            self._stderr_pump.join(1)

    def _family(self) -> list[psutil.Process]:
        if self._process.poll() is None:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(self._process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def _pump(self, job: Callable[[io.FileIO], None], pipe: object) -> threading.Thread:
        def run() -> None:
            with contextlib.suppress(OSError), cast(io.FileIO, pipe) as file:
                job(file)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _feed(self, pipe: io.FileIO) -> None:
        while content := self._input.get():
            while content:
                content = content[pipe.write(content) :]

    def _drain_stdout(self, pipe: io.FileIO) -> None:
        while self._room.acquire() and not self._killed and (block := pipe.read(_BLOCK)):
            self._output.put(block)
        self._output.put(b"")

    def _drain_stderr(self, pipe: io.FileIO) -> None:
        while block := pipe.read(_BLOCK):
            with self._stderr_lock:
                self._stderr = (self._stderr + block)[-_STDERR_KEPT:]


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
