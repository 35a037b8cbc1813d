"""Lays a snapshot out in a scratch folder, for the program to run in.

The scratch folder mirrors the disk from its root. All that the snapshot lacks, in the program's
folder or beside it, is a link to the real thing, so that a path such as `../weights` still works.
"""

import atexit
import contextlib
import os
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.identity import stamp_of
from luxkit.arena.evaluation.snapshot import Snapshot, entries_of
from luxkit.arena.files import write_atomically
from luxkit.arena.match.bots import Bot
from luxkit.arena.programs.environment import scratch_folder

_lock = threading.Lock()
_copies: dict[str, "WorkingCopy"] = {}


class WorkingCopy:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._root = snapshot, scratch_folder().resolve()
        paths = map(Path, [*snapshot.folders, *snapshot.links.values()])
        self._folders = {*map(Path, snapshot.folders), *(up for p in paths for up in p.parents)}
        for folder in self._folders:
            self._mirror(folder).mkdir(parents=True, exist_ok=True)
        for name, file in snapshot.files.items():
            self._mirror(name).write_bytes(file.content)
            self._mirror(name).chmod(file.mode)
        self._stamps = {name: stamp_of(self._mirror(name)) for name in snapshot.files}
        for path in (entry for folder in self._folders for entry in entries_of(folder)):
            if path.as_posix() not in snapshot.links and path != self._root:
                _link(self._mirror(path), path)
        for name, target in snapshot.links.items():
            _link(self._mirror(name), self._mirror(target))

    def moved(self, found: Bot) -> Bot:
        """The same bot, played from this copy."""
        home = self._mirror(self._snapshot.home)
        return replace(found, path=home / found.path.name if found.kind == "program" else home)

    def was_written(self, name: str) -> bool:
        """Whether the program itself has written to this file of the snapshot."""
        return name in self._stamps and stamp_of(self._mirror(name)) != self._stamps[name]

    def with_real_paths(self, text: str) -> str:
        """Make a traceback name the user's files in place of their copies."""
        anchor = Path(self._snapshot.home).anchor
        return text.replace(os.path.join(self._mirror(anchor), ""), anchor)

    def close(self) -> None:
        """Put what the program wrote where it would have written it, and delete the copy."""
        for anchor in {Path(folder.anchor) for folder in self._folders}:
            for file in _plain_files(self._mirror(anchor)):
                with contextlib.suppress(OSError, LuxkitError):
                    self._hand_back(file, anchor / file.relative_to(self._mirror(anchor)))
        shutil.rmtree(self._root, ignore_errors=True)

    def _hand_back(self, file: Path, real: Path) -> None:
        """Copy a file that the program wrote to its real place.

        A real file that has changed since the snapshot is the user's work, and stays.
        """
        before, content = self._snapshot.files.get(real.as_posix()), file.read_bytes()
        if before is None:
            is_wanted = not os.path.lexists(real)
        else:
            is_wanted = content != before.content and real.read_bytes() == before.content
        if is_wanted:
            write_atomically(real, content)
            shutil.copymode(file, real)

    def _mirror(self, real: str | Path) -> Path:
        path = Path(real)
        return self._root.joinpath(path.drive.strip("\\:"), *path.parts[1:])


def working_copy(snapshot: Snapshot) -> WorkingCopy:
    """This process's one copy of the snapshot, which lasts until `close_copy` or the exit."""
    with _lock:
        if snapshot.key not in _copies:
            _copies[snapshot.key] = WorkingCopy(snapshot)
            atexit.register(close_copy, snapshot.key)
        return _copies[snapshot.key]


def existing_copy(snapshot: Snapshot | None) -> WorkingCopy | None:
    return _copies.get(snapshot.key) if snapshot else None


def close_copy(key: str) -> None:
    with _lock:
        if copy := _copies.pop(key, None):
            copy.close()


def _link(link: Path, target: Path) -> None:
    """Link to `target`, unless the name is taken."""
    if os.path.lexists(link):
        return
    with contextlib.suppress(OSError):
        if sys.platform != "win32":
            link.symlink_to(target)
        elif target.is_dir():  # Windows keeps symbolic links for administrators.
            import _winapi

            _winapi.CreateJunction(str(target), str(link))
        else:
            link.hardlink_to(target)


def _plain_files(folder: Path) -> list[Path]:
    """List the files under a resolved folder that no link leads to, less Python's caches."""
    inside = [p for p in entries_of(folder) if os.path.realpath(p) == str(p)]
    below = (_plain_files(path) for path in inside if path.name != "__pycache__")
    return [*filter(Path.is_file, inside), *(file for files in below for file in files)]
