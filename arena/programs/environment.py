"""What surrounds a process that we start: its variables, and folders that it may write in."""

import atexit
import functools
import os
import shlex
import shutil
import site
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from luxkit.arena.programs.reaper import MARK_VARIABLE


def child_environment(
    mark: str, variables: Mapping[str, str] | None = None, python: str = sys.executable
) -> dict[str, str]:
    """Return our environment, without telemetry, and with `python` first on the PATH."""
    path = os.pathsep.join([str(_python_names(python)), *os.get_exec_path()])
    ours = {"PATH": path, "ORT_DISABLE_TELEMETRY": "1", MARK_VARIABLE: mark}
    return {**os.environ, **(variables or {}), **ours}


def scratch_folder() -> Path:
    """Make a temporary folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="luxkit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def private_folders(root: Path) -> dict[str, str]:
    """Make a home and a temporary folder under `root`, and return the variables that name them."""
    for name in ("home", "tmp"):
        (root / name).mkdir()
    home = dict.fromkeys(("HOME", "USERPROFILE"), str(root / "home"))
    xdg = {f"XDG_{kind}_HOME": str(root / "home") for kind in ("CACHE", "CONFIG", "DATA", "STATE")}
    temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(root / "tmp"))
    return home | xdg | temporary | {"PYTHONUSERBASE": site.getuserbase()}


@functools.cache
def _python_names(python: str) -> Path:
    """A folder of scripts. Links would not do: through one, Python loses its virtualenv."""
    folder, python = scratch_folder(), shutil.which(python) or python
    for name in ("python", "python3"):
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n', "utf-8")
        (folder / name).chmod(0o755)
    return folder
