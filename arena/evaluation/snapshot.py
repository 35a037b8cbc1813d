"""A program's files as they were at one moment, so that a later edit cannot reach its games."""

import hashlib
import itertools
import os
import re
import tempfile
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.evaluation.identity import Stamp, stamp_of
from luxkit.arena.match.bots import Bot

MAX_SNAPSHOT_BYTES = 100 * 2**20
_MAX_FILES, _MAX_LISTED = 5000, 50_000
_LIBRARIES = {"node_modules", "venv", "__pycache__"}
_OUTPUTS = {"evals", "ablations", "replays", "errorlogs"}
_OUR_GAMES = re.compile(rb'{"format": \d+, "a": {"name": "|{"seed":\d+,"allCommands":')
"""How a results file starts, and a replay."""
_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".php", ".sh", ".c", ".cpp", ".h", ".hpp", ".go"}


class File(NamedTuple):
    content: bytes
    mode: int
    stamp: Stamp


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """Paths are absolute, and are text so that a worker on any system can unpickle them."""

    key: str
    """Tells it from every other snapshot."""
    home: str
    """The program's folder, with links resolved."""
    folders: list[str] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    """Where each symbolic link leads."""
    left_out: list[str] = field(default_factory=list)
    """Files that did not fit."""

    def changed(self) -> list[str]:
        """List the files and links that are no longer on the disk as they were."""
        files = (name for name, file in self.files.items() if stamp_of(Path(name)) != file.stamp)
        return [*files, *(name for name, target in self.links.items() if _target(name) != target)]

    @property
    def version(self) -> str:
        """A digest of the files, which is the same wherever the folder is."""
        sums = sorted(
            (os.path.relpath(path, self.home), hashlib.sha256(file.content).hexdigest())
            for path, file in self.files.items()
            if Path(path).anchor == Path(self.home).anchor
        )
        return hashlib.sha256(ascii(sums).encode()).hexdigest()[:16]


def take_snapshot(found: Bot, ignore: Collection[Path] = ()) -> Snapshot | None:
    """Read a program's folder: its code first, and then the smallest files, as many as fit.

    None for other bots, which are read only once. `ignore` is what luxkit is about to write.
    """
    if found.kind not in ("program", "saved run"):
        return None
    home = (found.path.parent if found.kind == "program" else found.path).resolve()
    snapshot, sizes = Snapshot(found.digest, home.as_posix()), {}
    for path in itertools.islice(_walk(home, {path.resolve() for path in ignore}), _MAX_LISTED):
        if path.is_symlink():
            snapshot.links[path.as_posix()] = _target(path)
        elif path.is_file():
            sizes[path] = path.stat().st_size
        elif path.is_dir():
            snapshot.folders.append(path.as_posix())
    room = MAX_SNAPSHOT_BYTES
    for path in sorted(sizes, key=lambda path: (path.suffix not in _CODE, sizes[path])):
        if sizes[path] > room or len(snapshot.files) == _MAX_FILES:
            snapshot.left_out.append(path.as_posix())
        elif file := _read_input(path):
            snapshot.files[path.as_posix()] = file
            room -= sizes[path]
    return snapshot


def _walk(home: Path, ignore: set[Path]) -> Iterator[Path]:
    """Yield what is under `home`, and wherever its links lead, shallowest first."""
    waiting, seen = deque([home]), {home, *ignore}
    while waiting:
        yield (path := waiting.popleft())
        if path.is_symlink():
            below = [Path(_target(path))]
        else:
            below = [inner for inner in entries_of(path) if not _is_skipped(inner)]
        waiting += (inner for inner in below if inner not in seen)
        seen.update(below)


def _target(link: str | Path) -> str:
    return Path(os.path.realpath(link)).as_posix()


def entries_of(folder: Path) -> list[Path]:
    """List a folder. Anything else, or one that cannot be read, has no entries."""
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _is_skipped(path: Path) -> bool:
    """Whether it is hidden, an installed library, a log, or something that luxkit wrote."""
    if path.name[0] == "." or path.name in _LIBRARIES | _OUTPUTS or path.suffix == ".log":
        return True
    if path.name.startswith("luxkit-") and path.parent.samefile(tempfile.gettempdir()):
        return True
    marks = path / "pyvenv.cfg", path.with_name(f".{path.name}.luxkit")
    return any(map(os.path.exists, marks)) or not os.access(path, os.R_OK)


def _read_input(path: Path) -> File | None:
    """Read a file for the snapshot. Return None for a record of games, or a file that has gone."""
    stamp = stamp_of(path)
    try:
        content, mode = path.read_bytes(), path.stat().st_mode & 0o777
    except OSError:
        return None
    return None if _OUR_GAMES.match(content) else File(content, mode, stamp)
