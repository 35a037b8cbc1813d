"""Notices when the code behind a game is not what it was."""

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from luxkit import arena, bot
from luxkit.arena.match.bots import Bot

Stamps = dict[Path, tuple[int, int] | None]

_NOT_THE_BOT = {"node_modules", "venv", "__pycache__", "runs", "evals", "replays", "errorlogs"}
_MOST_WATCHED = 2000


def stamps(files: Iterable[Path]) -> Stamps:
    return {file: _stamp(file) for file in files}


def edited_since(before: Stamps) -> list[Path]:
    return [file for file, stamp in before.items() if _stamp(file) != stamp]


def program_files(found: Bot) -> Iterator[Path]:
    """What a program is likely to read each time it starts. Other bots are read only once."""
    if found.kind in ("program", "saved run"):
        home = found.path.parent if found.kind == "program" else found.path
        yield from itertools.islice(_files_under(home), _MOST_WATCHED)


def running_code() -> str:
    """`CODE`, or nothing once a file has changed: a kernel may have been compiled from either."""
    return "" if edited_since(_SOURCES) else CODE


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _files_under(home: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(home):
        deep = len(Path(folder).relative_to(home).parts) >= 2
        below[:] = [name for name in below if not (deep or name[0] == "." or name in _NOT_THE_BOT)]
        yield from (Path(folder, n) for n in names if n[0] != "." and not n.endswith(".log"))


def _digest(files: Iterable[Path]) -> str:
    sums = (hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(sums)).hexdigest()[:16]


_SOURCES = stamps(
    file for package in (bot, arena) for file in sorted(Path(package.__path__[0]).rglob("[!.]*.py"))
)
CODE = _digest(_SOURCES)
"""A digest of the engine, maps, features and built-in bots, as they were when they were loaded."""
