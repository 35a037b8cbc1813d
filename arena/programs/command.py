"""Works out how to start a bot program, from its file or folder."""

import ast
import functools
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.errors import LuxkitError
from luxkit.arena.programs.compilers import BUILDERS, compiled, find_tool
from luxkit.arena.programs.environment import scratch_folder
from luxkit.arena.programs.host import is_in_kaggle_folder
from luxkit.arena.programs.kaggle_folder import copy_for_kaggle, mentions_kaggle

HOST_SCRIPT = Path(__file__).with_name("host.py")
_INTERPRETERS = {".js": "node", ".mjs": "node", ".cjs": "node", ".php": "php"}
_ENTRY_NAMES = (
    *("main.py", "main.js", "agent.py", "main", "main.exe", "main.out", "main.sh", "main.php"),
    *("main.cpp", "main.c", "main.go", "Bot.java", "Main.java", "main.ts"),
)
_SPEAKS_THE_PIPE = re.compile(rb"\binput\(|\bsys\.stdin\b|\A(?=.*D_FINISH).*__main__", re.DOTALL)
_BINDINGS = (ast.FunctionDef, ast.Assign, ast.AnnAssign, ast.ImportFrom)
_RUN_SAVED_CODE = (
    "import time; launched = time.monotonic(); import pathlib, bot.hosts; "
    "bot.hosts.run_as_program(pathlib.Path('policy.onnx'), launched)"
)


class _Kit(NamedTuple):
    """An official kit whose main.py only relays to a program in another language."""

    source: str
    started: str
    """What main.py calls that program."""
    built: str
    """The file that main.py needs for it."""
    for_cli: str


_KITS = (
    _Kit("main.js", "main.js", "main.js", "main.js"),
    _Kit("main.cpp", "main.out", "main.out", "main.out"),
    _Kit("Bot.java", "Bot", "Bot.class", "Bot.java"),
    _Kit("main.ts", "dist/main.js", "dist/main.js", "dist/main.js"),
)


class Launch(NamedTuple):
    commands: list[list[str]]
    """The likeliest first. The next is tried if one exits without answering the first turn."""
    folder: Path


def entry_point(path: Path) -> Path:
    if not path.is_dir():
        return path
    if (kit := _kit_in(path)) and (kit.built == kit.source or not (path / kit.built).exists()):
        return path / kit.source
    for name in _ENTRY_NAMES:
        if (path / name).is_file():
            return path / name
    raise LuxkitError(f"{path} has no main.py, main.js or policy.onnx; name the bot's own file")


def cli_entry_point(folder: Path) -> Path:
    """The file of a submission that one would give to the official CLI."""
    if kit := _kit_in(folder):
        return folder / (kit.for_cli if (folder / kit.for_cli).is_file() else kit.source)
    return folder / ("main.js" if (folder / "main.js").is_file() else "main.py")


def launch_program(file: Path) -> Launch:
    file = file.absolute()
    if file.suffix.lower() == ".py":
        return Launch(_python_commands(file), file.parent)
    if file.suffix in _INTERPRETERS:
        return Launch([[find_tool(_INTERPRETERS[file.suffix], file), str(file)]], file.parent)
    if file.suffix in BUILDERS:
        return Launch([compiled(file)], file.parent)
    if not os.access(file, os.X_OK):
        kinds = " ".join([".py", ".js", ".php", *BUILDERS, ".onnx"])
        raise LuxkitError(
            f"{file} is not an archive or one of {kinds}; build it, or if it is a program, chmod +x"
        )
    return Launch([[str(file)]], file.parent)


def launch_saved_run(folder: Path) -> Launch:
    """Plays a run's policy with the copy of `bot/` that the run kept."""
    return Launch([[sys.executable, "-c", _RUN_SAVED_CODE]], folder)


def _kit_in(folder: Path) -> _Kit | None:
    main = folder / "main.py"
    text = main.read_bytes() if main.is_file() else b""
    kits = (k for k in _KITS if k.started.encode() in text and (folder / k.source).is_file())
    return next(kits, None) if b"subprocess" in text else None


def _python_commands(file: Path) -> list[list[str]]:
    """List the ways to start a Python file, the likeliest first.

    A Python file may be a program for the CLI, a function for Kaggle, or both.
    """
    source, program = file.read_bytes(), [sys.executable, str(file)]
    way = "agent" if _is_agent_function(source) else "spare"
    host = [sys.executable, str(HOST_SCRIPT), way]
    function = [*host, str(file)]
    if is_in_kaggle_folder(file):
        return [function, program]
    as_submitted = [[*host, str(_alone_on_kaggle(source))]] if mentions_kaggle(source) else []
    return ([function, program] if way == "agent" else [program, function]) + as_submitted


@functools.cache
def _alone_on_kaggle(source: bytes) -> Path:
    """Return the main.py that Kaggle would make of one submitted file."""
    folder = scratch_folder()
    (folder / "main.py").write_bytes(source)
    return copy_for_kaggle(folder, scratch_folder()) / "main.py"


def _is_agent_function(source: bytes) -> bool:
    """Whether the file seems only to offer a function, with no loop of its own."""
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False  # Running it will show the error.
    if not body or _SPEAKS_THE_PIPE.search(source):
        return False
    return isinstance(body[-1], _BINDINGS) or any(map(_binds_agent, body))


def _binds_agent(node: ast.stmt) -> bool:
    if isinstance(node, ast.FunctionDef):
        return "agent" in node.name or any(arg.arg.startswith("obs") for arg in node.args.args[:1])
    if isinstance(node, ast.ImportFrom):
        return any("agent" in (alias.asname or alias.name) for alias in node.names)
    return False
