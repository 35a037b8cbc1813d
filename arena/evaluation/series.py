"""Plays the pairings of some bots, resuming from the results file."""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from luxkit.arena.evaluation.contender import Contender
from luxkit.arena.evaluation.games import GameRecord, Job, play_job
from luxkit.arena.evaluation.identity import CODE, edited_since, stamps
from luxkit.arena.evaluation.pairing import Pairing
from luxkit.arena.evaluation.results_file import ResultsFile, losses_folder
from luxkit.arena.evaluation.statistics import Sprt, bradley_terry
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.files import check_folder
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.referee import GAMES_PER_BATCH, Fixture
from luxkit.arena.match.time_control import TimeControl


@dataclass
class Series:
    bots: Sequence[Bot]
    fixtures: list[Fixture]
    clock: TimeControl
    sprt: Sprt | None = None
    save_losses: bool = False
    """Keep the replays of the games that the first bot loses."""
    gauntlet: bool = False
    """Only the first bot plays each of the others."""

    def __post_init__(self) -> None:
        self.bots = list(_named_apart(self.bots))
        duels = itertools.combinations(self.bots, 2)
        kept = itertools.islice(duels, len(self.bots) - 1 if self.gauntlet else None)
        self.pairings = [Pairing(a, b, self.fixtures, self.sprt) for a, b in kept]
        self._by_digests: dict[tuple[str, str], list[Pairing]] = defaultdict(list)
        for pairing in self.pairings:
            self._by_digests[pairing.a.digest, pairing.b.digest].append(pairing)
        self.edited: list[Path] = []
        """Files that changed during the games, and that a snapshot had no room for."""
        self._wanted = set(self.fixtures)

    def default_results_path(self) -> Path:
        """The same for the same bots, so that repeating a command resumes it."""
        words = [re.sub(r"\W+", "_", Path(entry.name).name)[:20] for entry in self.bots[:3]]
        keys = [entry.digest if entry.in_process else entry.source for entry in self.bots]
        digest = hashlib.sha256(repr(keys).encode()).hexdigest()
        return Path("evals", f"{'-'.join(words)}-{digest[:6]}.jsonl")

    def play(self, path: Path, workers: Workers, report: Callable[[int, int], None]) -> None:
        """Play the missing games, and close `workers`.

        `report` is told the games played so far, and the most there can be.
        """
        if self.save_losses:
            check_folder(losses_folder(path))
        with ExitStack() as stack:
            results = stack.enter_context(ResultsFile(path))
            fixed = {entry.name: self._contender(entry, path, workers) for entry in self.bots}
            for contender in fixed.values():
                stack.callback(contender.close)
            stack.push(workers)  # Its games must end before the programs' copies go.
            snapshots = filter(None, (contender.snapshot for contender in fixed.values()))
            before = stamps(Path(name) for snapshot in snapshots for name in snapshot.left_out)
            self._reuse(results)
            report(*self._progress())
            for records in self._run(self._jobs(fixed), path, workers):
                results.append(records)
                self._file(records)
                report(*self._progress())
                if all(pairing.verdict() for pairing in self.pairings):
                    break
        self.edited = edited_since(before)

    def warning(self) -> str | None:
        """Say which files a program may have read in two versions, if there are any."""
        files = ", ".join(map(str, self.edited[:3]))
        problem = "These files were too large to copy, and changed during the games"
        return f"{problem}, so the score may mix two versions of a bot: {files}" if files else None

    def summaries(self) -> list[dict[str, Any]]:
        """Return each pairing's summary, with its bots' ratings."""
        summaries = [pairing.summary() for pairing in self.pairings]
        rated = ratings(summaries)
        return [each | {"ratings": [rated[each["a"]], rated[each["b"]]]} for each in summaries]

    def _contender(self, entry: Bot, results: Path, workers: Workers) -> Contender:
        portable = entry.portable() if workers.is_remote else entry
        return Contender.of(portable, [results, losses_folder(results)])

    def _run(
        self, jobs: Iterator[Job], results: Path, workers: Workers
    ) -> Iterator[list[GameRecord]]:
        return workers.run(play_job, jobs)

    def _reuse(self, results: ResultsFile) -> None:
        """Take over the stored games of the same bots, code and clock.

        A program's games never match, as its digest is new each time.
        """
        stored = (r for r in results.records if r.code == CODE and r.clock == self.clock)
        self._file([record for record in stored if not self._lacks_replay(record, results.path)])
        for pairing in self.pairings:
            pairing.reused = set(pairing.played)

    def _lacks_replay(self, record: GameRecord, results: Path) -> bool:
        wanted = self.save_losses and record.a.digest == self.bots[0].digest and record.score == 0
        return wanted and not (record.replay and (results.parent / record.replay).is_file())

    def _file(self, records: list[GameRecord]) -> None:
        for record in records:
            if record.fixture in self._wanted:
                for pairing in self._by_digests[record.a.digest, record.b.digest]:
                    pairing.played.setdefault(record.fixture, record)

    def _progress(self) -> tuple[int, int]:
        played = sum(len(pairing.played) for pairing in self.pairings)
        return played, len(self.fixtures) * len(self.pairings)

    def _jobs(self, fixed: dict[str, Contender]) -> Iterator[Job]:
        loser = self.bots[0].name if self.save_losses else None
        for pairing in self.pairings:
            a, b = fixed[pairing.a.name], fixed[pairing.b.name]
            size = GAMES_PER_BATCH if a.bot.in_process and b.bot.in_process else 1
            for start in range(0, len(self.fixtures), size):
                missing = [
                    f for f in self.fixtures[start : start + size] if f not in pairing.played
                ]
                if missing and not pairing.verdict():
                    yield Job(a, b, self.clock, tuple(missing), loser, CODE)


def _named_apart(bots: Sequence[Bot]) -> Iterator[Bot]:
    taken: set[str] = set()
    for entry in bots:
        numbered = (f"{entry.name}#{number}" for number in itertools.count(2))
        name = next(name for name in itertools.chain([entry.name], numbered) if name not in taken)
        taken.add(name)
        yield replace(entry, name=name)


def ratings(summaries: list[dict[str, Any]]) -> dict[str, float]:
    """Bradley-Terry ratings in Elo points, best first."""
    names, points = points_taken(summaries)
    rated = zip(names, bradley_terry(points).tolist(), strict=True)
    return dict(sorted(rated, key=lambda item: -item[1]))


def points_taken(summaries: list[dict[str, Any]]) -> tuple[list[str], np.ndarray]:
    """Return the bots' names, and the [i, j] points that i took from j."""
    names = list(dict.fromkeys(summary[side] for summary in summaries for side in "ab"))
    points = np.zeros((len(names), len(names)))
    for summary in summaries:
        a, b = names.index(summary["a"]), names.index(summary["b"])
        points[a, b] = summary["score"] * summary["games"]
        points[b, a] = summary["games"] - points[a, b]
    return names, points
