"""Plays a batch of an evaluation's games, here or on a worker."""

import threading
from dataclasses import dataclass, field

from luxkit.arena.engine.result import Result
from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.contender import Contender, Entrant
from luxkit.arena.evaluation.identity import CODE, running_code
from luxkit.arena.match.bots import POLICIES, Bot, find_bot
from luxkit.arena.match.provenance import signed
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.replay.cli_format import write_cli
from luxkit.arena.replay.record import Remark

_STDERR_KEPT = 2000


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
    code: str = ""
    """The digest of the luxkit code that played the game, if that is certain."""
    replay_content: bytes | None = field(default=None, repr=False)

    @property
    def fixture(self) -> Fixture:
        assert self.result.seed is not None
        return Fixture(self.result.seed, self.result.size, self.swapped)

    @property
    def score(self) -> float:
        """The score of `a`."""
        return self.result.score(self.swapped)


@dataclass(frozen=True)
class Job:
    a: Contender
    b: Contender
    clock: TimeControl
    fixtures: tuple[Fixture, ...]
    loser_to_save: str | None
    """The name of the bot whose lost games are kept as replays."""
    code: str
    """The digest of the luxkit code that is to play."""

    def by_team(self, index: int) -> tuple[Contender, Contender]:
        return (self.b, self.a) if self.fixtures[index].swapped else (self.a, self.b)


def play_job(job: Job, stop: threading.Event | None = None) -> list[GameRecord]:
    """Play the job's games, and return their records.

    Nothing is returned once `stop` is set: a bot that was killed then has not really failed.
    """
    check_code(job)
    referee = _play_as_fixed(job, stop)
    if stop and stop.is_set():
        return []
    indices = range(len(job.fixtures))
    return [record_of(job, referee, index, _remarks(job, referee, index)) for index in indices]


def check_code(job: Job) -> None:
    if job.code != CODE:
        raise LuxkitError("a worker has other luxkit code; give it the same, and restart it")


def _play_as_fixed(job: Job, stop: threading.Event | None) -> Referee:
    """Play each program in its own folder, or in a copy of the old one once that is edited.

    A game during which the edit came is played again.
    """
    sides = job.a, job.b
    copied = [side.is_edited() for side in sides]
    while True:
        bots = [s.copied() if is_copy else s.bot for s, is_copy in zip(sides, copied, strict=True)]
        outcome: Referee | Exception
        try:
            outcome = _play(bots, job, stop)
        except (LuxkitError, OSError) as error:  # The edit may have left nothing to start.
            outcome = error
        edited = [is_copy or side.is_edited() for side, is_copy in zip(sides, copied, strict=True)]
        if edited != copied:
            copied = edited
        elif isinstance(outcome, Exception):
            raise outcome
        else:
            return outcome


def _play(bots: list[Bot], job: Job, stop: threading.Event | None) -> Referee:
    with Referee([found.player(job.clock) for found in bots], job.fixtures) as referee:
        while not (stop and stop.is_set()) and referee.play_turn():
            pass
    return referee


def same_bots(record: GameRecord) -> list[Bot]:
    """`a` and `b`, if both are built in or unchanged policies. Raises LuxkitError if not."""
    return [_same_bot(record.a), _same_bot(record.b)]


def bots_to_repeat(record: GameRecord) -> list[Bot]:
    """By team, the bots that will play a stored game again. Raises LuxkitError if they may not."""
    bots = same_bots(record)[:: -1 if record.swapped else 1]
    if record.code != CODE:
        players = [found.player(record.clock) for found in bots]
        if Referee(players, [record.fixture._replace(swapped=False)]).play() != [record.result]:
            raise _not_saved("this luxkit plays it differently")
    return bots


def _same_bot(entrant: Entrant) -> Bot:
    """Find the bot that played as this entrant. A shipped policy may have another name now."""
    for found in map(find_bot, [entrant.source, *(POLICIES if entrant.source in POLICIES else ())]):
        if found.kind == "baseline" or (found.kind == "policy" and found.digest == entrant.digest):
            return found
    raise _not_saved(f"{entrant.name} may not play it the same way again")


def _not_saved(problem: str) -> LuxkitError:
    return LuxkitError(f"this game was not saved, and {problem}; evaluate with --save-losses")


def record_of(job: Job, referee: Referee, index: int, remarks: list[Remark]) -> GameRecord:
    """Return one of the job's games, with `remarks` as what its bots wrote to stderr."""
    result, swapped, sides = referee.result(index), job.fixtures[index].swapped, job.by_team(index)
    answered = [result.turns if f is None else (f.turn or 0) + 1 for f in result.failures]
    first, second = ("".join(r.text for r in remarks if r.team == team) for team in range(2))
    lost = result.winner is not None and sides[1 - result.winner].bot.name == job.loser_to_save
    return GameRecord(
        job.a.entrant,
        job.b.entrant,
        job.clock,
        swapped,
        result,
        mean_turn=tuple((referee.seconds[index] / answered).round(6).tolist()),
        worst_turn=tuple(referee.worst_turn[index].round(6).tolist()),
        rejected=tuple(referee.rejected[index].tolist()),
        stderr=(first[-_STDERR_KEPT:], second[-_STDERR_KEPT:]),
        code=running_code(),
        replay_content=_replay(job, referee, index) if lost else None,
    )


def _remarks(job: Job, referee: Referee, index: int) -> list[Remark]:
    sides = job.by_team(index)
    return [r._replace(text=sides[r.team].with_real_paths(r.text)) for r in referee.remarks(index)]


def _replay(job: Job, referee: Referee, index: int) -> bytes:
    replay = referee.replay(index, (job.a.bot.name, job.b.bot.name))
    replay.remarks = _remarks(job, referee, index)
    return write_cli(signed(replay, [side.bot for side in job.by_team(index)]))
