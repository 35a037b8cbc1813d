"""Takes this machine's folders out of a replay, as people share those."""

import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

_COMMON_NAMES = ("main", "agent", "policy")


def public_name(name: str) -> str:
    """A bot's name. One that is an absolute path keeps only what tells it from other bots."""
    path = Path(name)
    if not path.is_absolute():
        return name
    for folder, short in ((Path.cwd(), ""), (_home(), "~")):
        if folder.name and path.is_relative_to(folder):
            return Path(short, path.relative_to(folder)).as_posix()
    return Path(path.parent.name, path.name).as_posix() if path.stem in _COMMON_NAMES else path.name


def shortest_name(name: str) -> str:
    """The last part of a bot's path that says anything: for a run's policy, the run's folder."""
    path = Path(name)
    return (path.name in ("policy.onnx", "main.py") and path.parent.name) or path.name


def path_shortener(named: Sequence[Path]) -> Callable[[str], str]:
    """Make a function that takes this machine's folders off a path at or under one of `named`.

    An absolute path becomes relative to the working folder, or else to the folder that all such
    paths share, so that files of the same name stay apart.
    """
    here = Path.cwd()
    outside = [path.parent for path in named if path.is_absolute() and here not in path.parents]
    drives = {folder.anchor for folder in outside}
    shared = [Path(os.path.commonpath([f for f in outside if f.anchor == d])) for d in drives]

    def shortened(name: str) -> str:
        path = Path(name)
        base = next((folder for folder in (here, *shared) if folder in path.parents), None)
        return path.relative_to(base).as_posix() if base else name

    return shortened


def without_folders(document: str) -> str:
    """JSON text, less the folders that a traceback or a log line is likely to name."""
    short = {Path.cwd(): ".", Path(sys.prefix): "<python>", _home(): "~"}
    for folder in sorted(short, key=lambda path: -len(path.parts)):
        if folder.name:
            pattern = re.escape(json.dumps(str(folder))[1:-1]) + r"(?![\w.-])"
            document = re.sub(pattern, short[folder], document)
    return document


def _home() -> Path:
    """The root, where there is no home."""
    home = Path(os.path.expanduser("~"))
    return home if home.is_absolute() else Path("/")
