"""Finds every game at a path, through folders, archives and compression, without unpacking any."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import PathLike, expand_path
from luxkit.arena.replay.documents import NotAReplay, documents_in, interpret
from luxkit.arena.replay.record import Replay

MAX_REPLAY_BYTES = 256 * 2**20
SUFFIXES = (
    *(".json", ".html", ".htm", ".ipynb"),
    *(".zip", ".luxr", ".tar", ".tgz", ".tbz2", ".txz", ".gz", ".bz2", ".xz"),
)
"""What is looked at in a folder or an archive. How it is read depends on its content alone."""
_MAX_WASTE, _WASTE_PER_FILE = 2**30, 4096
_MAX_LAYERS = 5
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zX": lzma.open}
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)
_TOO_LARGE = f"over the {MAX_REPLAY_BYTES >> 20} MB limit; no real replay is so large"


class Found(NamedTuple):
    name: str
    """The file's path, followed by the path inside it if it is an archive."""
    game: Replay | LuxkitError
    """The error does not repeat the name."""


def find_replays(where: PathLike) -> Iterator[Found]:
    """Yield each game at a path, or its error, and at least one. Other files are passed over."""
    path = expand_path(where)
    found = _only_replays(_in_folder(path, set())) if os.path.isdir(path) else _in_file(path)
    yield next(found, Found(str(path), NotAReplay("it holds no Lux replays; name another")))
    yield from found


def find_all_replays(paths: Sequence[Path]) -> Iterator[Found]:
    """Yield the games at several paths, less the info files that a shell's `*.json` also names."""
    among_games = not all(is_sidecar(path.name) for path in paths)
    for found in chain.from_iterable(map(find_replays, paths)):
        if not (among_games and isinstance(found.game, NotAReplay) and is_sidecar(found.name)):
            yield found


def is_sidecar(name: str) -> bool:
    """Whether it is the info file that episode downloaders save beside each game."""
    return name.lower().endswith("_info.json")


def _only_replays(found: Iterator[Found]) -> Iterator[Found]:
    return (each for each in found if not isinstance(each.game, NotAReplay))


def _in_folder(folder: Path, seen: set[Path]) -> Iterator[Found]:
    seen.add(folder.resolve())
    try:
        paths = sorted(path for path in folder.iterdir() if not _is_hidden(path.name))
    except OSError as error:
        yield _unreadable(folder, error)
        return
    for path in paths:
        if os.path.isdir(path) and path.resolve() not in seen:
            yield from _in_folder(path, seen)
        elif path.suffix.lower() in SUFFIXES and os.path.isfile(path):
            yield from _in_file(path)


def _is_hidden(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name in ("__MACOSX", "node_modules")


def _in_file(path: Path) -> Iterator[Found]:
    try:
        with path.open("rb") as file:
            stream = file if file.seekable() else io.BytesIO(file.read(MAX_REPLAY_BYTES + 1))
            yield from _Unpacker().games(str(path), stream, _MAX_LAYERS)
    except OSError as error:
        yield _unreadable(path, error)
    except _ArchiveBomb:
        problem = "it unpacks to over 1 GB that is not games; unpack the replays, and name those"
        yield Found(str(path), LuxkitError(problem))


def _unreadable(path: Path, error: OSError) -> Found:
    return Found(str(path), LuxkitError(f"cannot be read ({error.strerror}); name a replay file"))


class _ArchiveEntry(NamedTuple):
    name: str
    skip: int
    """Bytes that must be unpacked to reach the next member, even if this one is not wanted."""
    stream: IO[bytes] | None


class _ArchiveBomb(Exception):
    pass


class _Unpacker:
    """Reads one file on disk. It may hold any amount of games, but only so much of the rest."""

    def __init__(self) -> None:
        self._waste = 0

    def games(self, name: str, stream: IO[bytes], layers: int) -> Iterator[Found]:
        try:
            yield from self._unpack_layer(name, stream, layers)
        except LuxkitError as error:
            yield Found(name, error)
        except _DAMAGE as error:
            problem = f"it is cut short, damaged or locked ({str(error)[:80]}); get it again"
            yield Found(name, LuxkitError(problem))

    def _unpack_layer(self, name: str, stream: IO[bytes], layers: int) -> Iterator[Found]:
        if layers < 0:
            raise LuxkitError(f"it is packed over {_MAX_LAYERS} times; unpack it first")
        head = stream.read(512)
        stream.seek(0)
        for magic, decompress in _DECOMPRESSORS.items():
            if head.startswith(magic):
                yield from self._unpack_layer(name, decompress(stream), layers - 1)
                return
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from self._in_archive(name, _zip_members(stream), layers)
        elif head[257:263] in (b"ustar\0", b"ustar "):
            yield from self._in_archive(name, _tar_members(stream), layers)
        else:
            yield from self._in_stream(name, stream)

    def _in_archive(
        self, name: str, members: Iterator[_ArchiveEntry], layers: int
    ) -> Iterator[Found]:
        for inner, skip, stream in members:
            path = PurePosixPath(inner.replace("\\", "/"))
            self._waste += _WASTE_PER_FILE
            if stream and path.suffix.lower() in SUFFIXES and not any(map(_is_hidden, path.parts)):
                yield from _only_replays(self.games(f"{name}/{path}", stream, layers - 1))
                skip = max(skip - stream.tell(), 0)
            self._waste += skip
            if self._waste > _MAX_WASTE:
                raise _ArchiveBomb

    def _in_stream(self, name: str, stream: IO[bytes]) -> Iterator[Found]:
        """Yield the games in an unpacked stream.

        All that is read counts as waste, until it turns out to hold a game.
        """
        content, waste = io.BytesIO(), self._waste
        while block := stream.read(2**22):
            self._waste += content.write(block)
            if content.tell() > MAX_REPLAY_BYTES:
                raise LuxkitError(_TOO_LARGE)
        for found in _in_content(name, content.getvalue()):
            if isinstance(found.game, Replay):
                self._waste = waste - _WASTE_PER_FILE
            yield found


def _zip_members(stream: IO[bytes]) -> Iterator[_ArchiveEntry]:
    with zipfile.ZipFile(stream) as archive:
        for entry in archive.infolist():
            # zipfile unpacks the other methods with no bound on the memory that it takes.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise LuxkitError("this zip has an unusual compression; unpack it first")
            with archive.open(entry) as member:
                yield _ArchiveEntry(entry.filename, 0, member)


def _tar_members(stream: IO[bytes]) -> Iterator[_ArchiveEntry]:
    with tarfile.open(fileobj=_ShortReads(stream), mode="r:") as archive:  # type: ignore[call-overload]
        for entry in archive:
            content = archive.extractfile(entry) if entry.isfile() else None
            yield _ArchiveEntry(entry.name, entry.size, content)


class _ShortReads:
    """tarfile reads a header whole, however long it claims to be."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MAX_REPLAY_BYTES:
            raise LuxkitError(_TOO_LARGE)
        return self._stream.read(size)


def _in_content(name: str, content: bytes) -> Iterator[Found]:
    documents = documents_in(content)
    for number, document in enumerate(documents, start=1):
        numbered = f"{name}#{number}" if len(documents) > 1 else name
        try:
            yield Found(numbered, interpret(document))
        except LuxkitError as error:
            yield Found(numbered, error)
