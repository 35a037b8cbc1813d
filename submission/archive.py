"""Turns files into the bytes of an archive, always the same ones, and knows such archives again."""

import calendar
import gzip
import io
import stat
import tarfile
import zipfile
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import check_replaceable, write_atomically
from luxkit.arena.programs.archives import DAMAGE, check_archive_size, is_archive
from luxkit.submission.contents import Files, read_folder

_SUFFIXES = (".zip", ".tar.gz", ".tgz")
_DATE = (2021, 1, 1, 0, 0, 0)
"""Of every file, in every release. It is how we tell our archives from other people's."""


def archive_bytes(files: Files, name: str) -> bytes:
    """Return the files as an archive. `name` is the archive's file name, which picks the format."""
    _check_suffix(name)
    files = dict(sorted(files.items()))
    return _zip(files) if name.lower().endswith(".zip") else _tar(files)


def as_archive(submission: Path) -> bytes:
    """Return an archive's bytes, or pack a folder as `luxkit pack` does, or one Python file."""
    if submission.is_dir():
        return archive_bytes(read_folder(submission).files, ".tar.gz")
    check_archive_size(submission)
    if submission.suffix.lower() == ".py" and not is_archive(submission):
        return archive_bytes({"main.py": submission.read_bytes()}, ".tar.gz")
    return submission.read_bytes()


def check_destination(path: Path) -> None:
    _check_suffix(path.name)
    check_replaceable(path, _is_ours)


def write_archive(path: Path, content: bytes) -> None:
    check_destination(path)
    write_atomically(path, content)


def _check_suffix(name: str) -> None:
    if not name.lower().endswith(_SUFFIXES):
        raise LuxkitError(
            f"cannot pack into {name}; give --out a name that ends in .zip or .tar.gz"
        )


def _is_ours(path: Path) -> bool:
    """Whether luxkit packed the archive, and nothing has been added to it since."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                dated = all(entry.date_time == _DATE for entry in zipped.infolist())
                return dated and "main.py" in zipped.namelist()
        with tarfile.open(path) as tarred:
            dated = all(item.mtime == calendar.timegm(_DATE) for item in tarred)
            plain = all(item.isfile() or item.isdir() for item in tarred)
            return dated and plain and "main.py" in tarred.getnames()
    except DAMAGE:
        return False


def _mode(name: str, content: bytes) -> int:
    if name.endswith("/"):
        return stat.S_IFDIR | 0o755
    return stat.S_IFREG | (0o755 if content.startswith((b"#!", b"\x7fELF")) else 0o644)


def _zip(files: Files) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, date_time=_DATE)
            entry.create_system, entry.external_attr = 3, _mode(name, content) << 16
            zipped.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def _tar(files: Files) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tarred:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), stat.S_IMODE(_mode(name, content))
            entry.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            entry.mtime = calendar.timegm(_DATE)
            tarred.addfile(entry, io.BytesIO(content))
    return gzip.compress(archive.getvalue(), mtime=0)
