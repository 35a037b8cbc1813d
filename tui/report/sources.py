"""The games behind the paths that a report is given: replays, and those of evaluations."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.games import GameRecord, same_bots
from luxkit.arena.evaluation.results_file import is_results_file, read_results, starts_like_ours
from luxkit.arena.match.referee import GAMES_A_BATCH, Referee
from luxkit.arena.replay import Replay, read_replay
from luxkit.arena.replay.search import find_all_replays
from luxkit.tui.output.text import complain

_NOT_REPEATABLE = "not saved, and of programs or changed policies (eval --save-losses keeps losses)"
_WENT_OTHERWISE = "not saved, and this luxkit plays them differently"


class Source(NamedTuple):
    name: str
    replay: Replay
    watch: str
    """The arguments that make `luxkit watch` open it, if any do."""
    first: int = 0
    """The team of the bot that was named first."""


class Games:
    """Iterate over it once. Then `left_out` says why some could not be had."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.left_out: Counter[str] = Counter()
        self.some_unread = False
        self._results: list[Path] = []
        self._replays: list[Path] = []
        for path in paths:
            inside = sorted(filter(starts_like_ours, path.glob("*.jsonl")))
            results = [path] if is_results_file(path) else inside
            self._results += results
            self._replays += [] if results else [path]

    def __iter__(self) -> Iterator[Source]:
        for path in self._results:
            yield from self._evaluated(path)
        for name, game in find_all_replays(self._replays):
            if isinstance(game, Replay):
                yield Source(name, game, shlex.quote(name) if Path(name).is_file() else "")
            else:
                complain(f"{name}: {game}")
                self.left_out["unreadable"] += 1
                self.some_unread = True

    def _evaluated(self, path: Path) -> Iterator[Source]:
        unsaved = defaultdict(list)
        latest = {(record.a, record.b, record.fixture): record for record in read_results(path)}
        for record in latest.values():
            if record.replay and (file := path.parent / record.replay).is_file():
                yield Source(str(file), read_replay(file), shlex.quote(str(file)), record.swapped)
            else:
                unsaved[record.a, record.b].append(record)
        for records in unsaved.values():
            for start in range(0, len(records), GAMES_A_BATCH):
                yield from self._played_again(records[start : start + GAMES_A_BATCH])

    def _played_again(self, records: Sequence[GameRecord]) -> Iterator[Source]:
        try:
            bots = same_bots(records[0])
        except LuxkitError:
            self.left_out[_NOT_REPEATABLE] += len(records)
            return
        players = [found.player(records[0].clock) for found in bots]
        referee = Referee(players, [record.fixture for record in records])
        for index, (record, result) in enumerate(zip(records, referee.play(), strict=True)):
            if result != record.result:
                self.left_out[_WENT_OTHERWISE] += 1
                continue
            replay = referee.replay(index, (record.a.name, record.b.name))
            teams = [found.name for found in bots][:: -1 if record.swapped else 1]
            watch = f"{shlex.join(teams)} --seed {result.seed} --size {result.size}"
            name = f"{' v '.join(replay.names)}, seed {result.seed}"
            yield Source(name, replay, watch, record.swapped)
