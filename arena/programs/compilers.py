"""Compiles the source files that the official CLI compiles, but never into the bot's folder."""

import functools
import itertools
import os
import shutil
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.programs.environment import child_environment, scratch_folder
from luxkit.arena.programs.reaper import kill_marked, new_mark

MAX_COMPILE_SECONDS = 300
_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".go", ".java", ".ts", ".json")
_FOLDERS_WATCHED = 1000
_lock = threading.Lock()


def compiled(file: Path) -> list[str]:
    """The command that runs `file`. It is compiled again only after an edit."""
    with _lock:
        return _build(file, _edits(file.parent))


def find_tool(name: str, file: Path) -> str:
    if not (tool := shutil.which(name)):
        raise LuxkitError(f"{file.name} needs {name}; install it, or put it on the PATH")
    return tool


@functools.cache
def _build(file: Path, _edits: int) -> list[str]:
    return BUILDERS[file.suffix](file, scratch_folder())


def _edits(home: Path) -> int:
    """A number that changes with any source in the folder."""
    folders = itertools.islice(os.walk(home), _FOLDERS_WATCHED)
    files = (Path(folder, name) for folder, _, names in folders for name in names)
    sources = (file for file in files if file.suffix in _SOURCES and file.is_file())
    return hash(frozenset((file, file.stat().st_ctime_ns, file.stat().st_size) for file in sources))


def _cpp(file: Path, out: Path) -> list[str]:
    _compile(file, "g++", "-std=c++11", "-O3", "-o", out / "bot.exe", file)
    return [str(out / "bot.exe")]


def _c(file: Path, out: Path) -> list[str]:
    _compile(file, "gcc", "-O3", "-o", out / "bot.exe", file, "-lm")
    return [str(out / "bot.exe")]


def _go(file: Path, out: Path) -> list[str]:
    _compile(file, "go", "build", "-o", out / "bot.exe", file)
    return [str(out / "bot.exe")]


def _java(file: Path, out: Path) -> list[str]:
    _compile(file, "javac", "-d", out, file)
    classes = os.pathsep.join([str(out), os.environ.get("CLASSPATH", ".")])
    return [find_tool("java", file), "-cp", classes, file.stem]


def _typescript(file: Path, out: Path) -> list[str]:
    alone = [] if file.with_name("tsconfig.json").is_file() else [file]
    _compile(file, "tsc", "--outDir", out, *alone)
    scripts = sorted(out.rglob(f"{file.stem}.js"), key=lambda script: len(script.parts))
    if not scripts:
        raise LuxkitError(f"tsc made nothing of {file.name}; include it in tsconfig.json")
    if (modules := file.with_name("node_modules")).is_dir():
        (out / modules.name).symlink_to(modules)
    return [find_tool("node", file), str(scripts[0])]


BUILDERS: dict[str, Callable[[Path, Path], list[str]]] = {
    ".cpp": _cpp,
    ".c": _c,
    ".go": _go,
    ".java": _java,
    ".ts": _typescript,
}
"""By suffix: a source file and an empty folder -> the command that runs what was built there."""


def _compile(file: Path, compiler: str, *arguments: str | Path) -> None:
    mark = new_mark()
    try:
        done = subprocess.run(
            [find_tool(compiler, file), *arguments],
            cwd=file.parent,
            env=child_environment(mark),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=MAX_COMPILE_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise LuxkitError(
            f"{file.name} took over {MAX_COMPILE_SECONDS} s to compile; name the built program"
        ) from error
    finally:
        kill_marked(mark)
    if done.returncode:
        lines = (done.stdout + done.stderr).decode(errors="replace").splitlines() or ["no message"]
        first = next((line for line in lines if "error" in line), lines[-1])
        raise LuxkitError(
            f"{compiler} cannot compile {file.name} ({first[:300]}); fix that compiler error"
        )
