"""The official engine and referee from npm, where they are installed."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from luxkit.arena.errors import LuxkitError
from luxkit.arena.programs.environment import child_environment
from luxkit.arena.programs.reaper import kill_marked, new_mark
from luxkit.arena.replay import Replay, read_replay

PACKAGE = "@lux-ai/2021-challenge"
INSTALL_HINT = f"install Node.js and run npm install {PACKAGE}@3.1.1"
_COMPLAINT = re.compile(r"^\[ERROR\].*|^\[SYSTEM\].* Reason: agent closed .*", re.MULTILINE)
"""A bot's own stderr is on the console too, but each of its lines starts with `[Agent`."""


class OfficialGame(NamedTuple):
    replay: Replay | None
    complaints: list[str]
    """The referee's own lines about a crash or a timeout. It exits 0 regardless."""
    stderr: tuple[str, str]


def find_modules() -> Path | None:
    """The `node_modules` with the referee: here or above, beside the kit, or installed globally."""
    places = [Path.cwd(), *Path.cwd().parents, Path(__file__).resolve().parents[2]]
    if command := shutil.which("lux-ai-2021"):
        places += Path(command).resolve().parents
    found = (
        place / "node_modules" for place in places if (place / "node_modules" / PACKAGE).is_dir()
    )
    return next(found, None) if shutil.which("node") else None


def ask_engine(jobs: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The official engine's answer to each job; `oracle.js` describes both."""
    command = ["node", str(Path(__file__).with_name("oracle.js")), str(_modules())]
    lines = "".join(json.dumps(job) + "\n" for job in jobs)
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command, input=lines.encode(), capture_output=True, cwd=folder, check=True
        )
    return [json.loads(line) for line in done.stdout.splitlines()]


def count_ladder_games(bots: Sequence[Path], size: int, at_once: int, seconds: float) -> int:
    """Run the official CLI's `--tournament` for that long, and count the replays that it wrote."""
    command = [*_cli(bots, size, sys.executable), "--tournament=true"]
    command += [f"--maxConcurrentMatches={at_once}"]
    with tempfile.TemporaryDirectory() as folder:
        _run_cli(command, folder, {}, sys.executable, seconds)
        return len(list(Path(folder).glob("replays/*")))


def play_officially(
    bots: Sequence[Path],
    seed: int,
    size: int,
    python: str = sys.executable,
    variables: Mapping[str, str] | None = None,
    turn_seconds: float = 3.0,
) -> OfficialGame:
    """One game between two entry files under the official CLI."""
    command = [*_cli(bots, size, python), "--out", "game.json", f"--seed={seed}"]
    command += [f"--maxtime={round(1000 * turn_seconds)}"]
    command += ["--loglevel=4"]  # Below this, it says nothing of a bot that exits.
    with tempfile.TemporaryDirectory() as folder:
        console = _run_cli(command, folder, variables or {}, python, 400 * turn_seconds)
        return _read_game(Path(folder), console)


def _cli(bots: Sequence[Path], size: int, python: str) -> list[str]:
    script = _modules() / PACKAGE / "lib/es5/bin/index.js"
    flags = "--python", python, f"--width={size}", f"--height={size}", "--memory=4000"
    return ["node", str(script), *map(str, bots), *flags]


def _run_cli(
    command: list[str], folder: str, variables: Mapping[str, str], python: str, seconds: float
) -> str:
    """Return what it printed."""
    mark = new_mark()
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env=child_environment(mark, variables, python),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
            check=False,
        ).stdout.decode(errors="replace")
    except subprocess.TimeoutExpired:
        return "[ERROR] the official referee did not finish"
    finally:
        kill_marked(mark)


def _read_game(folder: Path, console: str) -> OfficialGame:
    complaints = [found[0] for found in _COMPLAINT.finditer(re.sub(r"\x1b\[[0-9;]*m", "", console))]
    first, second = (_read_log(folder, team) for team in range(2))
    try:
        replay = read_replay(folder / "game.json")
    except LuxkitError:
        replay = None
    return OfficialGame(replay, complaints, (first, second))


def _read_log(folder: Path, team: int) -> str:
    """A bot's stderr, without the referee's headings."""
    logs = folder.glob(f"errorlogs/*/agent_{team}.log")
    text = "".join(log.read_text("utf-8", "replace") for log in logs)
    return re.sub(r"=== Agent \w+ Log ===\n", "", text).lstrip("\n")


def _modules() -> Path:
    if (modules := find_modules()) is None:
        raise LuxkitError(f"the official referee is not installed; {INSTALL_HINT}")
    return modules
