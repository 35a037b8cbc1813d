"""Plays every pairing of some bots, resuming from the results file."""

import hashlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from luxkit.arena.evaluation.games import GameRecord, Job, play_job
from luxkit.arena.evaluation.pairing import Pairing
from luxkit.arena.evaluation.results_file import ResultsFile
from luxkit.arena.evaluation.statistics import Sprt
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.referee import GAMES_A_BATCH, Fixture
from luxkit.arena.programs.player import TimeControl


@dataclass
class Tournament:
    bots: Sequence[Bot]
    fixtures: list[Fixture]
    clock: TimeControl
    sprt: Sprt | None = None
    save_losses: bool = False
    """Keep the replays of the games that the first bot loses."""

    def __post_init__(self) -> None:
        names = [entry.name for entry in self.bots]
        repeats = [names[:index].count(name) for index, name in enumerate(names)]
        self.bots = [
            replace(entry, name=f"{entry.name}#{seen + 1}") if seen else entry
            for entry, seen in zip(self.bots, repeats, strict=True)
        ]
        duels = itertools.combinations(self.bots, 2)
        self.pairings = [Pairing(a, b, self.fixtures, self.sprt) for a, b in duels]

    def default_results_path(self) -> Path:
        """The same for the same bots, so that repeating a command resumes it."""
        words = [re.sub(r"\W+", "_", Path(entry.name).name)[:20] for entry in self.bots[:3]]
        digest = hashlib.sha256(repr([entry.digest for entry in self.bots]).encode()).hexdigest()
        return Path("evals", f"{'-'.join(words)}-{digest[:6]}.jsonl")

    def play(self, path: Path, workers: Workers, report: Callable[[int, int], None]) -> None:
        """`report` is told the games played so far, and the most there can be."""
        with ResultsFile(path) as results:
            self._file(results.records)
            report(*self._progress())
            for records in workers.run(play_job, self._jobs(workers.is_remote)):
                results.append(records)
                self._file(records)
                report(*self._progress())
                if all(pairing.verdict() for pairing in self.pairings):
                    break

    def _file(self, records: list[GameRecord]) -> None:
        wanted = set(self.fixtures)
        for pairing, record in itertools.product(self.pairings, records):
            same_bots = (record.a.digest, record.b.digest) == (pairing.a.digest, pairing.b.digest)
            if same_bots and record.clock == self.clock and record.fixture in wanted:
                pairing.played.setdefault(record.fixture, record)

    def _progress(self) -> tuple[int, int]:
        played = sum(len(pairing.played) for pairing in self.pairings)
        return played, len(self.fixtures) * len(self.pairings)

    def _jobs(self, remote: bool) -> Iterator[Job]:
        loser = self.bots[0].name if self.save_losses else None
        for pairing in self.pairings:
            a, b = (entry.portable() if remote else entry for entry in (pairing.a, pairing.b))
            size = GAMES_A_BATCH if a.in_process and b.in_process else 1
            for start in range(0, len(self.fixtures), size):
                missing = [
                    f for f in self.fixtures[start : start + size] if f not in pairing.played
                ]
                if missing and not pairing.verdict():
                    yield Job(a, b, self.clock, tuple(missing), loser)
