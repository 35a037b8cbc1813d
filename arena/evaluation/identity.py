"""Notices when the code behind a game is not what it was."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from luxkit import arena, bot

Stamp = tuple[int, int, int] | None
Stamps = dict[Path, Stamp]

_NOT_PLAYING = (
    *("arena/review/", "arena/replay/", "arena/debugging/", "arena/match/summary.py"),
    *(f"arena/env/{name}.py" for name in ("gym", "parallel", "spaces")),
    *(f"arena/evaluation/{name}.py" for name in ("pairing", "results_file", "statistics")),
)
"""Code that only records, shows, sums up or wraps games. Any other file, a new one too, counts."""


def stamps(files: Iterable[Path]) -> Stamps:
    return {file: stamp_of(file) for file in files}


def edited_since(before: Stamps) -> list[Path]:
    return [file for file, stamp in before.items() if stamp_of(file) != stamp]


def running_code() -> str:
    """`CODE`, or nothing once a file has changed: a kernel may have been compiled from either."""
    return "" if edited_since(_SOURCES) else CODE


def stamp_of(file: Path) -> Stamp:
    """Return what changes when the file is edited or replaced; None if it is missing."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _digest(files: Iterable[Path]) -> str:
    sums = (hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(sums)).hexdigest()[:16]


def can_change_a_game(name: str) -> bool:
    """Whether a source file, named as in `arena/maps/arc4.py`, bears on how games are played."""
    return not name.startswith(_NOT_PLAYING)


_SOURCES = stamps(
    file
    for folder in (Path(package.__path__[0]) for package in (bot, arena))
    for file in sorted(folder.rglob("[!.]*.py"))
    if can_change_a_game(file.relative_to(folder.parent).as_posix())
)
CODE = _digest(_SOURCES)
"""A digest of all code that can change a game, as it was when it was loaded."""
