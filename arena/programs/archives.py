"""Unpacks submission archives, which may come from anyone."""

import lzma
import os
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO, Literal, NamedTuple

from luxkit.arena.errors import LuxkitError

MAX_ARCHIVE_BYTES = 100 * 2**20
"""Kaggle's usual limit."""
MAX_UNPACKED_BYTES = 2**30
MAX_MEMBERS = 20_000
DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError, KeyError),
)
"""What reading a damaged archive raises."""

_SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar")
_SIGNATURE = re.compile(rb"PK\x03\x04|\x1f\x8b|BZh\d|\xfd7zXZ|.{257}ustar *\0", re.DOTALL)
"""How zip, gzip, bzip2, xz and tar files begin."""
_MAX_LINK_LENGTH = 4096
_MAX_LINKS_FOLLOWED = 40

_Links = dict[tuple[str, ...], PureWindowsPath]
"""Each link's target, by the parts of its name. Such a path reads both slashes, and drives."""


class _Member(NamedTuple):
    name: str
    kind: Literal["file", "folder", "link", "device"]
    size: int = 0
    mode: int = 0
    content: IO[bytes] | None = None
    target: str = ""


def is_archive(path: Path) -> bool:
    """Whether it is a file with the name or the first bytes of an archive."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.name.lower().endswith(_SUFFIXES) or bool(_SIGNATURE.match(file.read(512)))


def check_archive_size(archive: Path) -> None:
    """Refuse what is not a file, or is too large to submit."""
    if not archive.is_file():
        raise LuxkitError(f"{archive} is not a file; name a .zip or .tar.gz, as luxkit pack makes")
    if archive.stat().st_size > MAX_ARCHIVE_BYTES:
        raise LuxkitError(
            f"{archive} is over Kaggle's {MAX_ARCHIVE_BYTES >> 20} MB; leave files out"
        )


def unpack(archive: Path, folder: Path) -> None:
    """Unpack into an empty folder as `tar x` would, but refuse whatever leads out of it."""
    check_archive_size(archive)
    try:
        # Links are made last, so that nothing is ever written through one.
        _make_links(archive, _write_files(archive, folder), folder)
    except DAMAGE as error:
        raise LuxkitError(
            f"{archive} is damaged, or not a .zip or .tar.gz; pack it again"
        ) from error


def _write_files(archive: Path, folder: Path) -> _Links:
    """Write the files and every folder, and return the links."""
    total, links = 0, _Links()
    members = _tar_members(archive) if tarfile.is_tarfile(archive) else _zip_members(archive)
    for count, member in enumerate(members):
        total += member.size
        if total > MAX_UNPACKED_BYTES or count >= MAX_MEMBERS:
            raise LuxkitError(f"{archive} unpacks to over 1 GB or {MAX_MEMBERS} files; trim it")
        if member.kind == "device":
            raise LuxkitError(f"{archive} holds a device or pipe, {member.name!r}; leave it out")
        parts = _parts_inside(archive, member.name)
        path = folder.joinpath(*parts)
        (path if member.kind == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
        links.pop(parts, None)  # Of two members with one name, the later counts.
        if member.kind == "link":
            path.unlink(missing_ok=True)
            links[parts] = PureWindowsPath(member.target)
        elif member.content:
            with member.content, path.open("wb") as file:
                shutil.copyfileobj(member.content, file)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
    return links


def _zip_members(archive: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as zipped:
        for entry in zipped.infolist():
            name, mode = entry.filename, entry.external_attr >> 16
            if name.endswith(("/", "\\")):
                yield _Member(name.rstrip("/\\"), "folder")
            elif stat.S_ISLNK(mode):
                target = zipped.open(entry).read(_MAX_LINK_LENGTH)
                yield _Member(name, "link", target=os.fsdecode(target))
            else:
                yield _Member(name, "file", entry.file_size, mode, zipped.open(entry))


def _tar_members(archive: Path) -> Iterator[_Member]:
    """Yield a tar file's members. A hard link comes as a copy of the member that it names."""
    with tarfile.open(archive) as tarred:
        earlier: dict[str, tarfile.TarInfo] = {}
        for entry in tarred:
            item = earlier.get(entry.linkname, entry) if entry.islnk() else entry
            earlier[entry.name] = item
            if item.isdir():
                yield _Member(entry.name, "folder")
            elif item.isfile():
                yield _Member(entry.name, "file", item.size, item.mode, tarred.extractfile(item))
            elif item.issym():
                yield _Member(entry.name, "link", target=item.linkname[:_MAX_LINK_LENGTH])
            elif item.islnk():
                raise _link_outside(archive, entry.name)
            else:
                yield _Member(entry.name, "device")


def _parts_inside(archive: Path, name: str) -> tuple[str, ...]:
    parts = PureWindowsPath(name).parts
    if PureWindowsPath(name).anchor or ".." in parts or _has_drive(parts):
        raise LuxkitError(f"{archive} has a path outside itself, {name!r}; pack it again")
    return parts


def _has_drive(parts: tuple[str, ...]) -> bool:
    """Whether this system would take one of the parts for a drive, and start again from it."""
    return any(Path(part).drive for part in parts)


def _make_links(archive: Path, links: _Links, folder: Path) -> None:
    """Point each link straight at where it ends, once all are known to end inside."""
    ends = {name: _follow(archive, name, links) for name in links}
    for name, end in ends.items():
        if end is not None:
            _make_link(folder.joinpath(*name), folder.joinpath(*end))


def _follow(archive: Path, name: tuple[str, ...], links: _Links) -> list[str] | None:
    """Return the parts of the path where a link ends, or None if it goes round in a circle."""
    walked, ahead, followed = list[str](), list(name), 0
    while ahead:
        part = ahead.pop(0)
        if part == ".." and walked:
            walked.pop()
        elif part == ".." or PureWindowsPath(part).root or _has_drive((part,)):
            raise _link_outside(archive, "/".join(name))
        elif (target := links.get((*walked, part))) is None:
            walked.append(part)
        elif (followed := followed + 1) > _MAX_LINKS_FOLLOWED:
            return None
        else:
            ahead[:0] = target.parts
    return walked


def _make_link(link: Path, target: Path) -> None:
    try:
        link.symlink_to(os.path.relpath(target, link.parent), target.is_dir())
    except FileExistsError:
        raise
    except OSError:  # Windows lets only some users make one.
        if target.is_file():
            link.hardlink_to(target)


def _link_outside(archive: Path, name: str) -> LuxkitError:
    return LuxkitError(f"{archive} has a link that leads outside it, {name!r}; pack the real file")
