"""Plays a batch of an evaluation's games, here or on a worker."""

import threading
from dataclasses import dataclass, field
from typing import NamedTuple

from luxkit.arena.match.bots import Bot
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.results import Result
from luxkit.arena.programs.player import TimeControl
from luxkit.arena.replay.cli_format import write_cli

_STDERR_KEPT = 2000


class Entrant(NamedTuple):
    name: str
    digest: str
    source: str
    """A BOT that names it from any folder."""


@dataclass
class GameRecord:
    """One line of a results file. Pairs are by team, as in `result`."""

    a: Entrant
    b: Entrant
    clock: TimeControl
    swapped: bool
    """Whether `a` was team 1."""
    result: Result
    mean_turn: tuple[float, float]
    """Seconds."""
    worst_turn: tuple[float, float]
    rejected: tuple[int, int]
    stderr: tuple[str, str]
    """The end of what each bot wrote."""
    replay: str | None = None
    """Where the game is saved, relative to the results file."""
    replay_content: bytes | None = field(default=None, repr=False)

    @property
    def fixture(self) -> Fixture:
        assert self.result.seed is not None
        return Fixture(self.result.seed, self.result.size, self.swapped)

    @property
    def score(self) -> float:
        """Of `a`."""
        return self.result.score(self.swapped)


@dataclass(frozen=True)
class Job:
    a: Bot
    b: Bot
    clock: TimeControl
    fixtures: tuple[Fixture, ...]
    loser_to_save: str | None
    """The name of the bot whose lost games are kept as replays."""


def entrant(found: Bot) -> Entrant:
    built_in = found.kind == "baseline" or found.name.partition("#")[0] == "dqn"
    return Entrant(
        found.name, found.digest, found.name.partition("#")[0] if built_in else str(found.path)
    )


def play_job(job: Job, stop: threading.Event | None = None) -> list[GameRecord]:
    """Nothing is returned once `stop` is set: a bot that was killed then has not really failed."""
    with Referee([job.a.player(job.clock), job.b.player(job.clock)], job.fixtures) as referee:
        while not (stop and stop.is_set()):
            if not referee.play_turn():
                break
    if stop and stop.is_set():
        return []
    return [_record(job, referee, index) for index in range(len(job.fixtures))]


def _record(job: Job, referee: Referee, index: int) -> GameRecord:
    result, swapped = referee.result(index), job.fixtures[index].swapped
    names, teams = (job.a.name, job.b.name), range(2)
    answered = [result.turns if f is None else (f.turn or 0) + 1 for f in result.failures]
    first, second = ("".join(r.text for r in referee.remarks(index) if r.team == t) for t in teams)
    lost = result.winner is not None and names[(1 - result.winner) ^ swapped] == job.loser_to_save
    return GameRecord(
        entrant(job.a),
        entrant(job.b),
        job.clock,
        swapped,
        result,
        mean_turn=tuple((referee.seconds[index] / answered).round(6).tolist()),
        worst_turn=tuple(referee.worst_turn[index].round(6).tolist()),
        rejected=tuple(referee.rejected[index].tolist()),
        stderr=(first[-_STDERR_KEPT:], second[-_STDERR_KEPT:]),
        replay_content=write_cli(referee.replay(index, names)) if lost else None,
    )
