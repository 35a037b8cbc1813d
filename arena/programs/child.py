"""A bot's process, which can neither block the referee nor fill its memory."""

import contextlib
import io
import os
import queue
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import cast

import psutil

from luxkit.arena.programs.environment import child_environment
from luxkit.arena.programs.reaper import kill_marked, new_mark

_STDERR_KEPT = 8192
"""Bytes of each turn's stderr: the last ones, where a traceback would be."""
_CUT = uuid.uuid4().bytes
"""Written into the bot's stderr pipe by us. All that it wrote earlier comes out before this."""
_BLOCK = 1 << 16
_BLOCKS_AHEAD = 64


class Child:
    """Each pipe has a thread, so that every wait can have a time limit on every platform."""

    def __init__(
        self, command: Sequence[str], folder: Path, variables: Mapping[str, str], python: str
    ) -> None:
        self._mark = new_mark()
        errors, self._errors_in = map(io.FileIO, os.pipe(), "rw")
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors_in,
            cwd=folder,
            env=child_environment(self._mark, variables, python),
            start_new_session=True,
        )
        self._input: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._output: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._room = threading.Semaphore(_BLOCKS_AHEAD)
        self._stderr: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._killed, self._kill_lock = False, threading.Lock()
        self._pump(self._feed, self._process.stdin)
        self._pump(self._drain_stdout, self._process.stdout)
        self._pump(self._drain_stderr, errors)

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
            return self._process.wait(wait) if wait else self._process.poll()
        return None

    def take_stderr(self) -> str:
        """What was written between the last call and this one, however late the thread runs."""
        with self._kill_lock:
            if not self._killed:
                self._cut_stderr()
            elif self._stderr.empty():
                return ""
            return self._stderr.get().decode(errors="replace")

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
            if sys.platform != "win32":
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            kill_marked(self._mark)
            self._process.wait()
            self._input.put(b"")
            self._output.put(b"")
            self._room.release()
            self._cut_stderr()
            self._errors_in.close()
            self._stderr.put(self._stderr.get())  # Wait for the end of its stderr.

    def _cut_stderr(self) -> None:
        while not self._errors_in.write(_CUT):
            pass  # The bot made the pipe non-blocking, and it is full.

    def _family(self) -> list[psutil.Process]:
        if self._process.poll() is None:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(self._process.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def _pump(self, job: Callable[[io.FileIO], None], pipe: object) -> None:
        def run() -> None:
            with contextlib.suppress(OSError), cast(io.FileIO, pipe) as file:
                job(file)

        threading.Thread(target=run, daemon=True).start()

    def _feed(self, pipe: io.FileIO) -> None:
        while content := self._input.get():
            while content:
                content = content[pipe.write(content) :]

    def _drain_stdout(self, pipe: io.FileIO) -> None:
        while self._room.acquire() and not self._killed and (block := pipe.read(_BLOCK)):
            self._output.put(block)
        self._output.put(b"")

    def _drain_stderr(self, pipe: io.FileIO) -> None:
        kept = b""
        while block := pipe.read(_BLOCK):
            *finished, kept = (kept + block).split(_CUT)
            for text in finished:
                self._stderr.put(text[-_STDERR_KEPT:])
            kept = kept[-_STDERR_KEPT - len(_CUT) :]


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
