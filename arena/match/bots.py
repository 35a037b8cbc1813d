"""Turns whatever a user calls a BOT into something that can play."""

import contextlib
import difflib
import functools
import hashlib
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import expand_path
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.bot_settings import BotSettings, split_settings, with_settings
from luxkit.arena.match.players import NetworkPlayer, Player
from luxkit.arena.match.program_player import ProgramPlayer
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.programs.archives import is_archive, unpack
from luxkit.arena.programs.command import (
    Launch,
    entry_point,
    launch_program,
    launch_saved_run,
)
from luxkit.arena.programs.environment import scratch_folder
from luxkit.arena.programs.kaggle_folder import copy_for_kaggle, looks_for_kaggle
from luxkit.arena.programs.relays import may_be_relay, start_fault
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.reading import (
    MAX_POLICY_BYTES,
    OTHER_SIZE,
    SHIPPED_POLICY,
    OtherFeatures,
    PolicyError,
)

POLICIES = {
    "dqn": SHIPPED_POLICY,
    "dqn-small": Path(__file__).resolve().with_name("small.onnx"),
}
BUILT_IN_NAMES = (*POLICIES, *BASELINES)


@dataclass(frozen=True)
class Bot:
    name: str
    kind: Literal["baseline", "policy", "saved run", "archive", "program"]
    path: Path
    """The policy file, run folder, archive or entry file. For a baseline, its name."""
    digest: str
    """Of a policy's file, or a baseline's name. Any other bot may depend on anything on the
    machine, so its digest is random, and it is never taken for one that was seen before."""
    content: bytes | None = field(default=None, repr=False, compare=False)
    """The file itself, as `path` may be replaced, or missing on another machine."""
    settings: BotSettings = ()
    """What a program gets as environment variables."""

    @property
    def source(self) -> str:
        """A BOT that names it from any folder."""
        return with_settings(name_of(self.path), self.settings)

    @property
    def in_process(self) -> bool:
        """Whether one player can take many games at once."""
        return self.kind in ("baseline", "policy")

    @property
    def has_values(self) -> bool:
        """Whether it is a policy that luxkit trained, and not a user's model or a program."""
        return self.kind == "policy" and "settings" in self.policy().card

    def player(self, clock: TimeControl) -> Player:
        if self.kind == "baseline":
            return BASELINES[self.path.name]
        if self.kind == "policy":
            return NetworkPlayer.of(self.policy())
        _check_relay_starts(self, clock)
        return ProgramPlayer(*self.launch(), clock, dict(self.settings))

    def policy(self) -> Policy:
        return _policy(self)

    def can_play(self, size: int) -> bool:
        """Whether it plays maps of this size.

        Only an exported model may be tied to some map sizes.
        """
        return self.kind != "policy" or size in (self.policy().sizes or [size])

    def check_plays(self, sizes: Iterable[int]) -> None:
        if not all(map(self.can_play, sizes)):
            listed = ", ".join(map(str, self.policy().sizes))
            raise LuxkitError(f"{self.name} {OTHER_SIZE} {listed}; choose such a size")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle its path as text, as a Dask worker may be on another kind of system."""
        path = self.path.as_posix()
        return _rebuilt, (self.name, self.kind, path, self.digest, self.content, self.settings)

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
        return replace(self, content=self.path.read_bytes()) if self.kind == "archive" else self


def _rebuilt(name: str, kind: Any, path: str, *others: Any) -> Bot:
    return Bot(name, kind, Path(path), *others)


def find_bot(text: str) -> Bot:
    """Raises LuxkitError for anything that could not play."""
    place, settings = split_settings(text)
    found = _find_plain_bot(place)
    if settings and found.in_process:
        raise LuxkitError(f"only a program takes settings, and {place} is not one; leave them out")
    return replace(found, name=text, settings=settings)


def _find_plain_bot(text: str) -> Bot:
    path = POLICIES.get(text) or expand_path(text).absolute()
    if text in BASELINES:
        return Bot(text, "baseline", Path(text), _digest(text.encode()))
    if not text or not path.exists():
        close = difflib.get_close_matches(text, BUILT_IN_NAMES, n=1)
        fix = f"did you mean {close[0]}?" if close else f"use a path or {', '.join(BUILT_IN_NAMES)}"
        if "@" in Path(text).name:
            fix = "use a path, and write any settings as mybot@RISK=2,DEPTH=3"
        raise LuxkitError(f"there is no bot {text!r}; {fix}")
    if is_archive(path):
        found = Bot(text, "archive", path, _unique())
    elif path.suffix.lower() == ".onnx" or is_run_folder(path):
        return _policy_bot(text, path)
    else:
        found = Bot(text, "program", entry_point(path), _unique())
    found.launch()
    return found


def name_of(path: Path) -> str:
    """A BOT that names it from any folder."""
    return next((name for name, file in POLICIES.items() if file == path), str(path))


def sizes_for(bots: Sequence[Bot], size: int | None) -> tuple[int, ...]:
    """The map size that is asked for, or else those that all the bots can play."""
    shared = tuple(each for each in MAP_SIZES if all(found.can_play(each) for found in bots))
    sizes = (size,) if size else shared or MAP_SIZES
    for found in bots:
        found.check_plays(sizes)
    return sizes


def size_for(bots: Sequence[Bot], seed: int, size: int | None) -> int | None:
    """Return the map size of one game between these bots, or None to let the seed pick it."""
    sizes = sizes_for(bots, size)
    return None if sizes == MAP_SIZES else sizes[seed % len(sizes)]


def is_run_folder(path: Path) -> bool:
    has_run_files = (path / "policy.onnx").is_file() or (path / "checkpoint.pt").is_file()
    return has_run_files and not (path / "main.py").exists()


def policy_digest(file: Path) -> str | None:
    """The digest that the file would have as a bot."""
    content = _read_policy(file)
    return _digest(content) if content else None


def _policy_bot(name: str, path: Path) -> Bot:
    file = path / "policy.onnx" if path.is_dir() else path
    content = _read_policy(file)
    found = Bot(name, "policy", file, _digest(content or b""), content)
    try:
        found.policy()
    except OtherFeatures as error:
        if (path / "bot" / "hosts.py").is_file():
            return Bot(name, "saved run", path, _unique())
        raise LuxkitError(f"{file} {error}; name its run folder or archive instead") from error
    except PolicyError as error:
        raise LuxkitError(f"{file} {error}; name a policy that luxkit train wrote") from error
    return found


@functools.lru_cache(maxsize=16)
def _policy(found: Bot) -> Policy:
    with _local_file(found) as file:
        return Policy(file)


@functools.cache
def _unpacked(found: Bot) -> Path:
    return unpack_bot(found, scratch_folder())


def unpack_bot(found: Bot, root: Path) -> Path:
    """Unpack an archive in a new folder under `root`, and return the file that starts it."""
    (folder := root / "bot").mkdir()
    with _local_file(found) as file:
        unpack(file, folder)
    if not (folder / "main.py").is_file():
        raise LuxkitError(f"{found.name} has no main.py at its top; luxkit check says more")
    return entry_point(copy_for_kaggle(folder, root) if looks_for_kaggle(folder) else folder)


@functools.cache
def _check_relay_starts(found: Bot, clock: TimeControl) -> None:
    """Refuse a kit that is not built, which would otherwise lose every game."""
    launch = found.launch()
    if not may_be_relay(_unpacked(found) if found.kind == "archive" else found.path):
        return
    program = ProgramPlayer(*launch, clock, dict(found.settings))
    with Referee([program, BASELINES["idle"]], [Fixture(0, 12)]) as referee:
        for _ in range(2):  # A relay may notice only when it writes to the program again.
            referee.play_turn()
    stderr = "".join(remark.text for remark in referee.remarks(0))
    if referee.result(0).failures[0] and (fault := start_fault(stderr)):
        cause, fix = fault
        raise LuxkitError(f"{found.name} {cause}; {fix}")


@contextlib.contextmanager
def _local_file(found: Bot) -> Iterator[Path]:
    if found.content is None:
        yield found.path
        return
    with tempfile.TemporaryDirectory(prefix="luxkit-") as folder:
        file = Path(folder, found.path.name)
        file.write_bytes(found.content)
        yield file


def _read_policy(file: Path) -> bytes | None:
    """Return the file's bytes, or None for one that `open_policy` will refuse unread."""
    readable = file.is_file() and file.stat().st_size <= MAX_POLICY_BYTES
    return file.read_bytes() if readable else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(hashlib.sha256(content).digest()).hexdigest()[:16]


def _unique() -> str:
    return secrets.token_hex(8)
