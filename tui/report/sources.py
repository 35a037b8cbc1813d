"""Lists the games behind the paths that a report is given, each once."""

import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.engine.result import Result
from luxkit.arena.evaluation.games import GameRecord
from luxkit.arena.evaluation.results_file import is_results_file, read_results, starts_like_ours
from luxkit.arena.replay import Replay
from luxkit.arena.replay.cache import CachedReplay, ReplayCache
from luxkit.arena.replay.privacy import path_shortener
from luxkit.arena.replay.search import find_all_replays
from luxkit.tui.output.text import note, print_error
from luxkit.tui.report.teams import Roster, Teams, evaluated_teams, recorded_teams

GAMES_PER_NOTE = 100


class Recorded(NamedTuple):
    """A game that was read from a replay."""

    cache: ReplayCache
    cached: CachedReplay


@dataclass(frozen=True, eq=False, slots=True)
class ListedGame:
    name: str
    teams: Teams
    first: int
    """The team of the bot that was named first."""
    result: Result
    origin: GameRecord | Recorded
    file: str | None
    """A file that holds its moves, and no other game."""
    written: float
    """When the file that it came from last changed."""

    @property
    def identities(self) -> tuple[str, str]:
        """The bots' identities, by team."""
        return self.teams[self.first].identity, self.teams[1 - self.first].identity


class Games:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.unreadable, self._shortened = 0, path_shortener(paths)
        results = {path: _results_files(path) for path in paths}
        evaluated = self._evaluated([file for files in results.values() for file in files])
        recorded = list(self._recorded([path for path in paths if not results[path]], evaluated))
        self.all = [*evaluated, *recorded]
        by_age = [*sorted(recorded, key=lambda game: game.written), *evaluated]
        self.roster = Roster([game.teams for game in by_age])

    def _evaluated(self, files: list[Path]) -> list[ListedGame]:
        """List the games of results files.

        The same bots on the same map and seats are one game, with its newest result.
        """
        newest: dict[object, ListedGame] = {}
        for file in sorted(files, key=os.path.getmtime):
            for game in self._games_in(file):
                key = game.identities, game.result.seed, game.result.size
                older = newest.pop(key, None)
                is_saved = older and older.file and older.result == game.result
                newest[key] = older if older and is_saved else game
        return list(newest.values())

    def _games_in(self, results: Path) -> Iterator[ListedGame]:
        written, teams_of = os.path.getmtime(results), functools.cache(evaluated_teams)
        for record in read_results(results):
            teams, first = teams_of(record.a, record.b), int(record.swapped)
            name = f"{teams[first].name} v {teams[1 - first].name}, seed {record.result.seed}"
            file = os.path.join(results.parent, record.replay) if record.replay else None
            file = file if file and os.path.isfile(file) else None
            yield ListedGame(name, teams, first, record.result, record, file, written)

    def _recorded(self, paths: list[Path], evaluated: list[ListedGame]) -> Iterator[ListedGame]:
        """Pass over a copy of another replay, and the replay of an evaluation's game."""
        if not paths:
            return
        files = {os.path.realpath(game.file) for game in evaluated if game.file}
        known = {(game.identities, game.result) for game in evaluated}
        cache, seen = ReplayCache(), set[object]()
        for number, (name, replay) in enumerate(self._replays(paths), start=1):
            teams, result = recorded_teams(replay), replay.result
            outcome = tuple(team.identity for team in teams), result
            moves = outcome, hashlib.sha256(replay.command_rows[0].tobytes()).digest()
            if not (outcome in known or moves in seen or os.path.realpath(name) in files):
                seen.add(moves)
                file = name if os.path.isfile(name) else None
                origin = Recorded(cache, cache.put(replay))
                written = os.path.getmtime(file) if file else 0
                yield ListedGame(self._shortened(name), teams, 0, result, origin, file, written)
            if number % GAMES_PER_NOTE == 0:
                note(f"Read {number:,} replays so far...")

    def _replays(self, paths: list[Path]) -> Iterator[tuple[str, Replay]]:
        for name, game in find_all_replays(paths):
            if isinstance(game, Replay):
                yield name, game
            else:
                print_error(f"{name}: {game}")
                self.unreadable += 1


def _results_files(path: Path) -> list[Path]:
    if is_results_file(path):
        return [path]
    return sorted(filter(starts_like_ours, path.glob("*.jsonl")))
