"""What a trained result depends on, beside its settings."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from luxkit import arena, bot, trainer
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import checksum, expand_path


def _digest(root: Path, files: Iterable[Path]) -> str:
    sums = sorted((file.relative_to(root).as_posix(), checksum(file)) for file in files)
    return hashlib.sha256(ascii(sums).encode()).hexdigest()


def input_digest(name: str) -> str:
    """Of the file or folder that `init` or `demos` names."""
    if not name:
        return ""
    if not (path := expand_path(name)).exists():
        raise LuxkitError(f"{name} does not exist; paths in a study start from the working folder")
    return _digest(path, filter(Path.is_file, [path, *path.rglob("*")]))


_PACKAGES = [Path(package.__path__[0]) for package in (bot, arena, trainer)]
CODE = _digest(_PACKAGES[0].parent, (file for p in _PACKAGES for file in p.rglob("[!.]*.py")))
"""Taken as the code is imported, so that an edit during a study does not count for it."""
