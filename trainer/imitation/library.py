"""The recorded games to learn from. Each is read once and cached on disk, so memory is bounded."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import expand_path
from luxkit.arena.replay import Replay, find_replays
from luxkit.arena.replay.cache import CachedReplay, ReplayCache
from luxkit.arena.replay.record import has_current_rules

_HELD_OUT_ONE_IN = 20
_NOT_NAMED = "without a named team"


class Demonstration(NamedTuple):
    replay: Replay
    teams: list[int]


class _Entry(NamedTuple):
    rank: int
    """Random, but the same in every run. The lowest are held out."""
    cached: CachedReplay
    teams: list[int]


class Library:
    """The games at a path, as `luxkit replay` finds them, and the teams to imitate in them.

    `report` is told how many have been read, after each. Raises LuxkitError if none is of use.
    """

    def __init__(
        self, path: Path, teams: Sequence[str], report: Callable[[int], None] = lambda _: None
    ) -> None:
        self._teams, self._cache = {team.casefold() for team in teams}, ReplayCache()
        self._entries: dict[bytes, _Entry] = {}
        self._left_out: Counter[str] = Counter()
        self._names: Counter[str] = Counter()
        self._first_error = ""
        for count, (name, game) in enumerate(find_replays(expand_path(path)), start=1):
            if reason := self._admit(name, game):
                self._left_out[reason] += 1
            report(count)
        if not self._entries:
            raise LuxkitError(self._why_none(path))
        entries = sorted(self._entries.values(), key=lambda entry: entry.rank)
        held = max(len(entries) // _HELD_OUT_ONE_IN, min(len(entries) - 1, 1))
        self._held_out, self._training = entries[:held], entries[held:]

    @property
    def digest(self) -> str:
        """A digest of the games and the teams that are imitated, wherever the files lie."""
        contents = sorted((key, entry.teams) for key, entry in self._entries.items())
        return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]

    def draw(self, rng: np.random.Generator) -> Demonstration:
        """A random training game."""
        return self._take(self._training[rng.integers(len(self._training))])

    def training(self) -> Iterator[Demonstration]:
        return map(self._take, self._training)

    def held_out(self) -> Iterator[Demonstration]:
        """The games that are never trained on."""
        return map(self._take, self._held_out)

    def summary(self) -> str:
        """A line on the games in use, and another if any were left out."""
        count = len(self._entries)
        used = (
            f"Using {count:,} recorded game{'s' * (count > 1)}: "
            f"{len(self._training):,} to train on, {len(self._held_out):,} held out."
        )
        return f"{used}\nLeft out {self._reasons()}." if self._left_out else used

    def _take(self, entry: _Entry) -> Demonstration:
        return Demonstration(self._cache.take(entry.cached), entry.teams)

    def _admit(self, name: str, game: Replay | LuxkitError) -> str | None:
        """Returns why the game is left out, if it is."""
        if isinstance(game, LuxkitError):
            self._first_error = self._first_error or _printable(f"{name}: {game}")
            return "unreadable"
        self._names.update(game.names)
        if not has_current_rules(game.rules):
            return "played under other rules"
        if not game.result.turns:
            return "with no turns"
        if not (teams := [team for team in self._wanted(game) if not game.failures[team]]):
            return self._why_no_team(game)
        if (key := _fingerprint(game)) in self._entries:
            return "seen before"
        rank = zlib.crc32(Path(name).name.encode(errors="replace"))
        self._entries[key] = _Entry(rank, self._cache.put(_without_text(game)), teams)
        return None

    def _wanted(self, game: Replay) -> list[int]:
        if self._teams:
            return [team for team in range(2) if game.names[team].casefold() in self._teams]
        return [] if game.result.winner is None else [game.result.winner]

    def _why_no_team(self, game: Replay) -> str:
        if self._teams:
            return "in which the named team failed" if self._wanted(game) else _NOT_NAMED
        if all(game.failures):
            return "with no winner (both bots failed)"
        return f"with no winner ({'a tie' if game.result.finished else 'unfinished'})"

    def _reasons(self) -> str:
        reasons = ", ".join(f"{count:,} {why}" for why, count in self._left_out.most_common())
        return reasons + f" (first unreadable: {self._first_error})" * bool(self._first_error)

    def _why_none(self, path: Path) -> str:
        if self._left_out == {"unreadable": 1}:
            return self._first_error
        fix = "give --demos games that were won under rules 3.1"
        if _NOT_NAMED in self._left_out:
            common = ", ".join(repr(name[:40]) for name, _ in self._names.most_common(8))
            fix = f"choose --teams from {common}"
        return f"no game in {path} can be learnt from: {self._reasons()}; {fix}"


def _without_text(game: Replay) -> Replay:
    """Return the game without its commands' text.

    Learning reads only the commands' rows, which are much quicker to take from the cache.
    """
    bare = replace(game, commands=[[] for _ in game.commands], remarks=[])
    bare.command_rows, bare.result = game.command_rows, game.result
    return bare


def _fingerprint(game: Replay) -> bytes:
    """Return a digest of the game's moves and result.

    A download often has the same game twice, which would put a held-out one into training.
    """
    rows, starts = game.command_rows
    about = repr((game.result, game.names)).encode()
    return hashlib.sha256(about + starts.tobytes() + rows.tobytes()).digest()


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
