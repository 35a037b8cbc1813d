"""The files and bots that a run's settings name, fixed so that every worker uses the same."""

import hashlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.contender import Contender
from luxkit.arena.files import checksum, expand_path
from luxkit.arena.match.bots import BUILT_IN_NAMES, POLICIES, find_bot
from luxkit.trainer.settings import Changes, Settings

_FILES, _BOTS = ("init", "demos"), ("opponent", "teacher")
"""The settings that name one file or folder, and one BOT. `rivals` names several."""


class StudyInputs:
    """Made where the study is started, so relative paths start from that working folder."""

    def __init__(self, variants: Collection[Settings], out: Path) -> None:
        files = {name for settings in variants for name in _files_of(settings)}
        bots = {name for settings in variants for name in _bots_of(settings)}
        self._paths = {name: _absolute(name) for name in files}
        self._checksums = {name: _checksum(path) for name, path in self._paths.items()}
        self._bots = {name: Contender.of(find_bot(name), [out]) for name in bots}

    def digests(self, settings: Settings) -> list[str]:
        """List what tells these settings' inputs from any others."""
        bots = [_version(self._bots[name]) for name in _bots_of(settings)]
        return [*bots, *(self._checksums[name] for name in _files_of(settings))]

    def located(self, settings: Settings) -> Settings:
        """Return the settings with paths that hold in this process, whatever its working folder.

        A program is played from a copy. Raises LuxkitError if anything else is not as it was.
        """
        changes: Changes = {"rivals": tuple(map(self._locate_bot, settings.rivals))}
        for keys, locate in ((_FILES, self._locate_file), (_BOTS, self._locate_bot)):
            changes |= {key: locate(name) for key in keys if (name := getattr(settings, key))}
        return replace(settings, **changes)

    def close(self) -> None:
        for contender in self._bots.values():
            contender.close()

    def _locate_file(self, name: str) -> str:
        if _checksum(path := self._paths[name]) != self._checksums[name]:
            raise _differs(path)
        return path

    def _locate_bot(self, name: str) -> str:
        contender = self._bots[name]
        place = contender.copied().source
        if contender.snapshot:
            return place
        is_there = place in BUILT_IN_NAMES or contender.bot.path.exists()
        if not is_there or _version(Contender.of(find_bot(place))) != _version(contender):
            raise _differs(place)
        return place


def with_paths_of(other: Settings, settings: Settings) -> Settings:
    """Return `settings`, with its files and bots named as `other` names them."""
    return replace(settings, **{key: getattr(other, key) for key in (*_FILES, *_BOTS, "rivals")})


def _files_of(settings: Settings) -> list[str]:
    return [name for key in _FILES if (name := getattr(settings, key))]


def _bots_of(settings: Settings) -> list[str]:
    return [*(name for key in _BOTS if (name := getattr(settings, key))), *settings.rivals]


def _version(contender: Contender) -> str:
    return contender.version or contender.bot.digest


def _absolute(name: str) -> str:
    """Return a built-in policy's name, or else a path as text, which any system can unpickle."""
    if name in POLICIES:
        return name
    if not expand_path(name).exists():
        raise LuxkitError(f"{name} does not exist; paths in a study start from the working folder")
    return expand_path(name).absolute().as_posix()


def _checksum(name: str) -> str:
    """Digest a file, or all the files of a folder."""
    path = POLICIES.get(name, Path(name))
    files = filter(Path.is_file, [path, *path.rglob("*")])
    sums = sorted((file.relative_to(path).as_posix(), checksum(file)) for file in files)
    return hashlib.sha256(ascii(sums).encode()).hexdigest()


def _differs(path: str) -> LuxkitError:
    return LuxkitError(
        f"{path} has changed since the study began, or is not the same on a worker; give every "
        "worker the same file at that path, and repeat the command"
    )
