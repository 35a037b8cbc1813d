"""Unpacks submission archives, which may come from anyone."""

import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from luxkit.arena.errors import LuxkitError

ARCHIVE_SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar")
MAX_ARCHIVE_BYTES = 100 * 2**20
"""Kaggle's usual limit."""
MAX_UNPACKED_BYTES = 2**30
MAX_MEMBERS = 20_000


class _Member(NamedTuple):
    name: str
    size: int
    mode: int
    content: IO[bytes] | None
    """None for a link or a device."""


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(ARCHIVE_SUFFIXES)


def unpack(archive: Path, folder: Path) -> None:
    """Write the archive's plain files under `folder`, refusing any that would land outside it."""
    if not archive.is_file():
        raise LuxkitError(f"{archive} is not a file; name a .zip or .tar.gz, as luxkit pack makes")
    if archive.stat().st_size > MAX_ARCHIVE_BYTES:
        raise LuxkitError(
            f"{archive} is over Kaggle's {MAX_ARCHIVE_BYTES >> 20} MB; leave files out"
        )
    total = 0
    try:
        for count, member in enumerate(_members(archive)):
            total += member.size
            if total > MAX_UNPACKED_BYTES or count >= MAX_MEMBERS:
                raise LuxkitError(f"{archive} unpacks to over 1 GB or {MAX_MEMBERS} files; trim it")
            _write(archive, member, folder)
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
    ) as error:
        raise LuxkitError(
            f"{archive} is damaged, or not a .zip or .tar.gz; pack it again"
        ) from error


def _members(archive: Path) -> Iterator[_Member]:
    if not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                mode = entry.external_attr >> 16
                if not entry.filename.endswith(("/", "\\")):
                    content = None if stat.S_ISLNK(mode) else zipped.open(entry)
                    yield _Member(entry.filename, entry.file_size, mode, content)
        return
    with tarfile.open(archive) as tarred:
        for item in tarred:
            if not item.isdir():
                data = tarred.extractfile(item) if item.isfile() else None
                yield _Member(item.name, item.size, item.mode, data)


def _write(archive: Path, member: _Member, folder: Path) -> None:
    name = PureWindowsPath(member.name)  # Reads both kinds of slash, and drives.
    if member.content is None:
        raise LuxkitError(f"{archive} holds a link or device, {member.name!r}; pack the real file")
    if name.anchor or ".." in name.parts:
        raise LuxkitError(f"{archive} has a path outside itself, {member.name!r}; pack it again")
    target = folder.joinpath(*name.parts)
    target.parent.mkdir(parents=True, exist_ok=True)
    with member.content, target.open("wb") as file:
        shutil.copyfileobj(member.content, file)
    target.chmod(0o755 if member.mode & 0o100 else 0o644)
