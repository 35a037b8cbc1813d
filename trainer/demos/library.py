"""The recorded games to learn from. They are read as they are needed, so memory is bounded."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay import Replay, read_replay
from luxkit.arena.replay.record import has_current_rules

_HELD_OUT_ONE_IN = 20

logger = logging.getLogger(__name__)


class Demonstration(NamedTuple):
    replay: Replay
    teams: list[int]


class Library:
    """The replay files under a folder, and the teams to imitate in them."""

    def __init__(self, folder: Path, teams: Sequence[str]) -> None:
        self._folder, self._teams = folder, {team.casefold() for team in teams}
        files = sorted(folder.rglob("*.json")) if folder.is_dir() else []
        if not files:
            raise LuxkitError(
                f"no .json replays in {folder}; give --demos a folder of unpacked ones"
            )
        by_hash = sorted(files, key=lambda file: zlib.crc32(file.name.encode()))
        held = max(len(files) // _HELD_OUT_ONE_IN, min(len(files) - 1, 1))
        self._held_out, self._training = by_hash[:held], by_hash[held:]
        self._useless: set[Path] = set()
        self._names_seen: set[str] = set()

    def draw(self, rng: np.random.Generator) -> Demonstration:
        """A random training game."""
        while not self._useless.issuperset(self._training):
            if found := self._read(self._training[rng.integers(len(self._training))]):
                return found
        names = ", ".join(map(repr, sorted(self._names_seen)[:8])) or "none"
        raise LuxkitError(f"no game in {self._folder} has a team to learn from; its teams: {names}")

    def held_out(self) -> Iterator[Demonstration]:
        """The games that are never trained on."""
        return filter(None, map(self._read, self._held_out))

    def _read(self, file: Path) -> Demonstration | None:
        if file in self._useless:
            return None
        try:
            replay = read_replay(file)
        except LuxkitError as error:
            logger.warning("Skipping %s", error)
        else:
            self._names_seen.update(replay.names)
            named = [team for team in range(2) if replay.names[team].casefold() in self._teams]
            winner = [] if replay.result.winner is None else [replay.result.winner]
            teams = [t for t in (named if self._teams else winner) if not replay.failures[t]]
            if teams and has_current_rules(replay.rules) and replay.result.turns:
                return Demonstration(replay, teams)
        self._useless.add(file)
        return None
