"""Learning material from replay files. Games are read as they are needed, so memory is bounded."""

import logging
import zlib
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from arena.batch import Moves, observe
from arena.errors import LuxkitError
from arena.imitation import recognise
from arena.replay import Replay, read_replay
from arena.replay.record import has_current_rules
from trainer.experience import Frame
from trainer.network import Advantage

_HELD_OUT_ONE_IN = 20
_HELD_OUT_GAMES = 48
_DECISIONS_A_GAME = 600
"""About how many are drawn from each game, so that large maps do not crowd out small ones."""
_GAMES_A_LOAD = 24
_DECISIONS_A_LESSON = 256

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

    def held_out(self) -> list[Frame]:
        """Decisions from games that are never trained on."""
        rng = np.random.default_rng(0)
        games = filter(None, map(self._read, self._held_out))
        return [_sample(game, rng) for _, game in zip(range(_HELD_OUT_GAMES), games, strict=False)]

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


class Lessons:
    """A rolling pool of demonstrated decisions, shuffled across games and cut into small frames."""

    def __init__(self, library: Library, rng: np.random.Generator, most_bytes: int) -> None:
        self._library, self._rng, self._most_bytes = library, rng, most_bytes
        self._pool: deque[Frame] = deque()
        self._bytes = 0
        self._draws_left = 0

    def draw(self, count: int, reuse: int) -> Frame:
        """`count` lessons as one. Each is drawn `reuse` times on average before it is replaced."""
        while self._draws_left <= 0:
            self._draws_left += reuse * self._load()
        self._draws_left -= count
        picks = self._rng.integers(len(self._pool), size=count)
        return Frame.join([self._pool[pick] for pick in picks])

    def _load(self) -> int:
        games = [_sample(self._library.draw(self._rng), self._rng) for _ in range(_GAMES_A_LOAD)]
        frame = Frame.join(games)
        order = torch.from_numpy(self._rng.permutation(len(frame.action)))
        lessons = frame.split(order.split(_DECISIONS_A_LESSON))
        self._pool.extend(lessons)
        self._bytes += sum(lesson.nbytes for lesson in lessons)
        while self._bytes > self._most_bytes and len(self._pool) > len(lessons):
            self._bytes -= self._pool.popleft().nbytes
        return len(lessons)


def agreement(network: Advantage, frames: Sequence[Frame]) -> float | None:
    """The share of decisions in which the network's best action is the demonstrated one."""
    hits = [frame.table(network.score(frame.rows)).argmax(1) == frame.action for frame in frames]
    return torch.cat(hits).float().mean().item() if hits else None


def recorded_moves(replay: Replay, turns: Sequence[int]) -> Moves:
    """The commands of `turns`, for a batch that holds the state of each."""
    rows, starts = replay.command_rows
    parts = [rows[starts[turn] : starts[turn + 1]] for turn in turns]
    return Moves(np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts))))


def _sample(demonstration: Demonstration, rng: np.random.Generator) -> Frame:
    replay, teams = demonstration
    busy = 3 + 1.3 * len(replay.command_rows[0]) / replay.result.turns
    count = min(round(_DECISIONS_A_GAME / busy) + 1, replay.result.turns)
    turns = sorted(rng.choice(replay.result.turns, count, replace=False).tolist())
    games = replay.states(turns)
    seen = observe(games, (2 * np.arange(count)[:, None] + teams).ravel())
    return Frame.of(seen, *recognise(games, seen, recorded_moves(replay, turns)))
