"""Explains why a relay, a main.py that passes each turn to another program, cannot start it."""

import re
from pathlib import Path

_START_ERROR = re.compile(
    r"""
      in\ _execute_child\n (?:[ \t].*\n)* (.+)
    | ^(/bin/sh:\ .*) (?= (?s:.*) BrokenPipeError )
    | ^(.* (?: load\ main\ class | access\ jarfile | Cannot\ find\ module\ '.*\.js' ) .*)
    """,
    re.VERBOSE | re.MULTILINE,
)
"""The line in which `subprocess`, a shell, Java or Node says so."""
_FIXES = (
    (r"Permission denied", "make the file executable, and pack it as a .tar.gz"),
    (r"Exec format error|WinError 193", "build the program for Linux on x86-64, and play it there"),
    (
        r"No such file.*: '[^/']+'|: [^/:]+: (command )?not found",
        "install that command on this machine",
    ),
)
_BUILD_IT = "Kaggle compiles nothing: build the program that main.py starts, in the bot's folder"


def may_be_relay(file: Path) -> bool:
    return file.suffix.lower() == ".py" and b"Popen" in file.read_bytes()


def start_fault(stderr: str) -> tuple[str, str] | None:
    """Return the cause and the fix, if a bot's stderr shows that its program did not start."""
    if not (found := _START_ERROR.search(stderr)):
        return None
    line = next(filter(None, found.groups())).strip()[:300]
    fix = next((fix for symptom, fix in _FIXES if re.search(symptom, line)), _BUILD_IT)
    return f"cannot start its program ({line})", fix
