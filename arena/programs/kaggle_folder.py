"""Stands in for the folder where Kaggle is said to unpack a submission."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from luxkit.arena.programs.host import KAGGLE_FOLDER, KAGGLE_VARIABLE

KAGGLE_ROOT = "/" + KAGGLE_FOLDER[0]
_MENTIONS_ROOT = re.compile(rb"(?<![\w.])" + KAGGLE_ROOT.encode())
_TEXT_SUFFIXES = (".py", ".js", ".sh", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")


def copy_for_kaggle(folder: Path, root: Path) -> Path:
    """Copy a submission to Kaggle's folder under `root`, and return the copy.

    We cannot make the real folder, so the copy's text is changed to name this one.
    """
    copy = root.joinpath(*KAGGLE_FOLDER)
    shutil.copytree(folder, copy, symlinks=True)
    ours = bytes(copy.parent).replace(b"\\", b"/")
    for file in _text_files(copy):
        text, count = _MENTIONS_ROOT.subn(lambda _: ours, file.read_bytes())
        if count:
            file.write_bytes(text)
    return copy


def looks_for_kaggle(folder: Path) -> bool:
    """Whether any of a submission's text names Kaggle's folder or variable."""
    return any(mentions_kaggle(file.read_bytes()) for file in _text_files(folder))


def mentions_kaggle(text: bytes) -> bool:
    return KAGGLE_VARIABLE.encode() in text or bool(_MENTIONS_ROOT.search(text))


def _text_files(folder: Path) -> Iterator[Path]:
    return (file for file in folder.rglob("*") if file.suffix in _TEXT_SUFFIXES and file.is_file())
