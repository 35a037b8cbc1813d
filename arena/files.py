"""Writes users' files without ever losing one."""

import contextlib
import hashlib
import os
import stat
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from luxkit.arena.errors import LuxkitError

PathLike = str | os.PathLike[str]

_RETRY_SECONDS = (0.05, 0.2, 0.5, 1, 2, 4)
_RECEIPT_HEADING = b"luxkit receipt 1\n"


def expand_path(text: PathLike) -> Path:
    """A path as a user typed it, with `~` read as a shell would."""
    if "\0" in os.fspath(text):
        raise LuxkitError("a path cannot hold a null character; type it again")
    try:
        return Path(text).expanduser()
    except RuntimeError as error:
        user = Path(text).parts[0]
        raise LuxkitError(f"{user} names no home folder; give the path in full") from error


def check_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """Refuse a path that cannot be written, or that holds anything but a plain file of ours."""
    check_folder(path.parent)
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return
    if stat.S_ISDIR(mode):
        raise LuxkitError(f"{path} is a folder; give a file name")
    if not (stat.S_ISREG(mode) and is_ours(path)):
        raise LuxkitError(
            f"{path} exists, and is not as luxkit wrote it; move it, or choose another name"
        )


def check_folder(folder: Path) -> None:
    """Refuse a folder that can be neither written in nor made."""
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise LuxkitError(f"{nearest} is not a folder; move it, or choose another name")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise LuxkitError(f"{nearest.absolute()} cannot be written in; choose another folder")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step, so that a kill never leaves half a file."""
    if path.exists() and not path.is_file():
        raise LuxkitError(f"{path} is not a plain file; choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Rename `draft` to `path`, trying for some seconds.

    Windows refuses while another program, such as a virus scanner, has either file open.
    """
    for seconds in _RETRY_SECONDS:
        with contextlib.suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(seconds)
    draft.replace(path)


def write_with_receipt(path: Path, content: bytes) -> None:
    """Write a file that cannot say who made it, and keep its checksum in a hidden receipt.

    The receipt is written first and covers the old content too, so that after a kill either is
    known as ours.
    """
    check_replaceable(path, has_receipt)
    check_replaceable(_receipt(path), lambda file: file.read_bytes().startswith(_RECEIPT_HEADING))
    sums = [hashlib.sha256(content).hexdigest(), *([checksum(path)] if path.exists() else [])]
    write_atomically(_receipt(path), _RECEIPT_HEADING + "\n".join(sums).encode())
    write_atomically(path, content)


def has_receipt(path: Path) -> bool:
    """Whether `write_with_receipt` wrote the file, and nobody has edited it since."""
    receipt = _receipt(path)
    return receipt.is_file() and checksum(path).encode() in receipt.read_bytes().split()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _receipt(path: Path) -> Path:
    return path.with_name(f".{path.name}.luxkit")
