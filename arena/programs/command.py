"""Works out how to start a bot program, from its file or folder."""

import ast
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.errors import LuxkitError

LAUNCHER = Path(__file__).with_name("host.py")
_ENTRY_NAMES = ("main.js", "main.py", "agent.py", "main", "main.exe", "main.out", "main.sh")
"""The JavaScript kit has a main.py too, but that only starts main.js."""
_RUN_SAVED_CODE = (
    "import time; launched = time.monotonic(); import pathlib, bot.hosts; "
    "bot.hosts.run_as_program(pathlib.Path('policy.onnx'), launched)"
)


class Launch(NamedTuple):
    command: list[str]
    folder: Path


def entry_point(path: Path) -> Path:
    if not path.is_dir():
        return path
    for name in _ENTRY_NAMES:
        if (path / name).is_file():
            return path / name
    raise LuxkitError(f"{path} has no main.py, main.js or policy.onnx; name the bot's own file")


def launch_program(file: Path) -> Launch:
    if file.suffix == ".py":
        hosted = [str(LAUNCHER), "agent"] if _is_agent_function(file) else []
        return Launch([sys.executable, *hosted, str(file)], file.parent)
    if file.suffix in (".js", ".mjs", ".cjs"):
        if not (node := shutil.which("node")):
            raise LuxkitError(f"{file.name} needs Node.js; install it, or put node on the PATH")
        return Launch([node, str(file)], file.parent)
    if not os.access(file, os.X_OK):
        raise LuxkitError(
            f"{file} is not a .py, .js, .onnx or archive; if it is a program, chmod +x"
        )
    return Launch([str(file)], file.parent)


def launch_saved_run(folder: Path) -> Launch:
    """Plays a run's policy with the copy of `bot/` that the run kept."""
    return Launch([sys.executable, "-c", _RUN_SAVED_CODE], folder)


def _is_agent_function(file: Path) -> bool:
    """Whether the file only offers a function for Kaggle to call, and has no loop of its own."""
    source = file.read_bytes()
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return False  # Running it will show the error.
    guarded = any(
        isinstance(node, ast.If) and "__main__" in ast.unparse(node.test) for node in body
    )
    if b"D_FINISH" in source or (guarded and file.name == "main.py"):
        return False
    return any(map(_binds_agent, body))


def _binds_agent(node: ast.stmt) -> bool:
    if isinstance(node, ast.FunctionDef):
        return "agent" in node.name or any(arg.arg.startswith("obs") for arg in node.args.args[:1])
    if isinstance(node, ast.ImportFrom):
        return any("agent" in (alias.asname or alias.name) for alias in node.names)
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "agent"
