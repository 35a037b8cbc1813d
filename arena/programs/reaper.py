"""Ends every process that a bot started, however it detached itself.

A bot's processes inherit a mark in their environment. Run as a script, this waits for its parent
to die and then ends whatever still carries the parent's mark, which covers even `kill -9`.
"""

import contextlib
import contextvars
import os
import subprocess
import sys
import threading
import uuid

import psutil

MARK_VARIABLE = "LUXKIT_BOT"

_family = uuid.uuid4().hex
_group = contextvars.ContextVar("group", default=_family)
_lock = threading.Lock()
_watchers: list[subprocess.Popen[bytes]] = []


def new_mark() -> str:
    """A value for MARK_VARIABLE. Processes that carry it cannot outlive this one."""
    with _lock:
        if not _watchers:
            command = [sys.executable, "-P", __file__, _family]
            quiet = subprocess.DEVNULL
            _watchers.append(
                subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=quiet,
                    stderr=quiet,
                    env={**os.environ, MARK_VARIABLE: ""},  # It must outlive us, if we are marked.
                    start_new_session=True,
                )
            )
    return f"{_group.get()}-{uuid.uuid4().hex}"


def new_group() -> str:
    """A name for `join_group`, by which `kill_marked` ends all of the group's processes."""
    return f"{_family}-{uuid.uuid4().hex}"


def join_group(group: str) -> None:
    """Put the processes that this thread starts in the group."""
    _group.set(group)


def kill_marked(mark: str) -> None:
    """Kill the processes whose mark starts with `mark`."""
    for _ in range(20):  # One may be forking as it is killed.
        marked = [process for process in psutil.process_iter() if _carries(process, mark)]
        if not marked:
            return
        for process in marked:
            with contextlib.suppress(psutil.Error):
                process.kill()


def _carries(process: psutil.Process, mark: str) -> bool:
    try:
        return process.pid != os.getpid() and process.environ().get(MARK_VARIABLE, "").startswith(
            mark
        )
    except (psutil.Error, OSError, SystemError):  # The last is from macOS, for others' processes.
        return False


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill_marked(sys.argv[1])
