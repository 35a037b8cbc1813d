"""Turns whatever a user calls a BOT into something that can play."""

import atexit
import difflib
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from luxkit import bot
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match import baselines
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.players import NetworkPlayer, Player
from luxkit.arena.programs.archives import is_archive, unpack
from luxkit.arena.programs.command import Launch, entry_point, launch_program, launch_saved_run
from luxkit.arena.programs.player import ProgramPlayer, TimeControl
from luxkit.bot.policy.file import SHIPPED_POLICY, OtherFeatures, Policy, PolicyError

BUILT_IN_NAMES = ("dqn", *BASELINES)
_CODE_AND_WEIGHTS = {".py", ".js", ".so", ".onnx", ".pth", ".pt", ".npz", ".npy", ".h5", ".zip"}
_NOT_THE_BOT = {"node_modules", "venv", "__pycache__", "runs", "evals", "replays", "errorlogs"}


@dataclass(frozen=True)
class Bot:
    name: str
    kind: Literal["baseline", "policy", "saved run", "archive", "program"]
    path: Path
    """The policy file, run folder, archive or entry file. For a baseline, its name."""
    digest: str
    """Changes whenever the bot's code or weights do."""
    content: bytes | None = field(default=None, repr=False, compare=False)
    """The file itself, for a machine that may not have `path`."""

    @property
    def in_process(self) -> bool:
        """Whether one player can take many games at once."""
        return self.kind in ("baseline", "policy")

    def player(self, clock: TimeControl) -> Player:
        if self.kind == "baseline":
            return BASELINES[self.path.name]
        if self.kind == "policy":
            return NetworkPlayer.of(self.policy())
        return ProgramPlayer(*self.launch(), clock)

    def policy(self) -> Policy:
        return _policy(self)

    def launch(self) -> Launch:
        if self.kind == "archive":
            return launch_program(_unpacked(self))
        if not self.path.exists():
            raise LuxkitError(f"{self.path} is not on this machine; share the folder, or pack it")
        return (
            launch_saved_run(self.path) if self.kind == "saved run" else launch_program(self.path)
        )

    def portable(self) -> Self:
        """A copy that carries its file, if it is a single file."""
        if self.kind not in ("policy", "archive"):
            return self
        return replace(self, content=self.path.read_bytes())


def find_bot(text: str) -> Bot:
    """Raises LuxkitError for anything that could not play."""
    path = SHIPPED_POLICY if text == "dqn" else Path(text).expanduser().absolute()
    if text in BASELINES:
        sources = [Path(baselines.__file__), *sorted(Path(bot.__file__).parent.rglob("*.py"))]
        return Bot(text, "baseline", Path(text), _digest(sources, text))
    if not text or not path.exists():
        close = difflib.get_close_matches(text, BUILT_IN_NAMES, n=1)
        fix = f"did you mean {close[0]}?" if close else f"use a path or {', '.join(BUILT_IN_NAMES)}"
        raise LuxkitError(f"there is no bot {text!r}; {fix}")
    if path.suffix.lower() == ".onnx" or is_run_folder(path):
        return _policy_bot(text, path)
    if is_archive(path) and path.is_file():
        found = Bot(text, "archive", path, _digest([path]))
    else:
        entry = entry_point(path)
        found = Bot(text, "program", entry, _digest([entry, *_neighbours(entry.parent)]))
    found.launch()
    return found


def is_run_folder(path: Path) -> bool:
    has_run_files = (path / "policy.onnx").is_file() or (path / "checkpoint.pt").is_file()
    return has_run_files and not (path / "main.py").exists()


def _policy_bot(name: str, path: Path) -> Bot:
    file = path / "policy.onnx" if path.is_dir() else path
    try:
        found = Bot(name, "policy", file, _digest([file] if file.exists() else []))
        found.policy()
    except OtherFeatures as error:
        if (path / "bot" / "hosts.py").is_file():
            return replace(found, kind="saved run", path=path)
        raise LuxkitError(f"{file} {error}; name its run folder or archive instead") from error
    except PolicyError as error:
        raise LuxkitError(f"{file} {error}; name a policy that luxkit train wrote") from error
    return found


@functools.lru_cache(maxsize=16)
def _policy(found: Bot) -> Policy:
    return Policy(_local_file(found))


@functools.cache
def _unpacked(found: Bot) -> Path:
    folder = _scratch_folder()
    unpack(_local_file(found), folder)
    if not (folder / "main.py").is_file():
        raise LuxkitError(f"{found.name} has no main.py at its top; luxkit check says more")
    return entry_point(folder)


def _local_file(found: Bot) -> Path:
    if found.content is None:
        return found.path
    file = _scratch_folder() / found.path.name
    file.write_bytes(found.content)
    return file


def _scratch_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="luxkit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _neighbours(home: Path) -> Iterator[Path]:
    """A program's code and weights: such files in its folder, and two levels below."""
    for folder, below, names in os.walk(home):
        deep = len(Path(folder).relative_to(home).parts) >= 2
        below[:] = sorted(n for n in below if not (deep or n[0] == "." or n in _NOT_THE_BOT))
        files = (Path(folder, name) for name in sorted(names))
        yield from (file for file in files if file.suffix in _CODE_AND_WEIGHTS and file.is_file())


def _digest(files: list[Path], label: str = "") -> str:
    digest = hashlib.sha256(label.encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
