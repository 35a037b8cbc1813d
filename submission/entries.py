"""Finds the submissions in a folder, as a class hands them in."""

import re
import unicodedata
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.programs.archives import is_archive
from luxkit.arena.text import one_line

_DOCUMENTS = {".txt", ".md", ".pdf", ".csv", ".html", ".docx", ".xlsx", ".ini", ".db", ".log"}
_LITTER = {"__MACOSX", "__pycache__"}
_SUFFIX = re.compile(r"(?<=.)\.(tar\.\w+|zip|tgz|tar|gz|py)$", re.IGNORECASE)


def find_entries(folder: Path, ignore: Path | None = None) -> dict[str, Path]:
    """Return each submission by its name, in order. Hidden files and documents are none."""
    if not folder.is_dir():
        raise LuxkitError(f"{folder} is not a folder; name one that holds the submissions")
    if (folder / "main.py").exists():
        raise LuxkitError(f"{folder} has a main.py; name the folder that holds the submissions")
    ignored = [ignore.resolve(), *ignore.resolve().parents] if ignore else []
    paths = [path for path in _handed_in(folder) if path.resolve() not in ignored]
    if not paths:
        raise LuxkitError(f"{folder} holds no submissions; put archives or bots' folders in it")
    stems = [_shown(path.name if path.is_dir() else _SUFFIX.sub("", path.name)) for path in paths]
    entries: dict[str, Path] = {}
    for path, stem in zip(paths, stems, strict=True):
        name = stem if stems.count(stem) == 1 else _shown(path.name)
        while name in entries:
            name += "'"
        entries[name] = _unwrapped(path)
    return entries


def _handed_in(folder: Path) -> list[Path]:
    visible = (p for p in sorted(folder.iterdir()) if p.name[0] != "." and p.name not in _LITTER)
    return [p for p in visible if p.is_dir() or p.suffix.lower() not in _DOCUMENTS]


def _shown(name: str) -> str:
    return one_line(unicodedata.normalize("NFC", name))


def _unwrapped(path: Path) -> Path:
    """Return the archive in a folder that holds only that, as course websites hand them over."""
    try:
        inside = _handed_in(path) if path.is_dir() else []
        return inside[0] if len(inside) == 1 and is_archive(inside[0]) else path
    except OSError:  # Reading the entry will give the reason.
        return path
