"""Goes through games' moves, playing them again if need be, and keeps what a report needs."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.contender import Entrant
from luxkit.arena.evaluation.games import GameRecord, same_bots
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.referee import GAMES_PER_BATCH, Referee
from luxkit.arena.replay import Replay, read_replay
from luxkit.arena.replay.cache import ReplayCache
from luxkit.arena.review.calibration import Forecasts
from luxkit.arena.review.critic import find_critic, forecast
from luxkit.arena.review.habits import Habits, habits_of
from luxkit.arena.review.mistakes import Cause, diagnose
from luxkit.arena.text import counted
from luxkit.tui.output.text import note
from luxkit.tui.report.sample import sample
from luxkit.tui.report.sources import GAMES_PER_NOTE, ListedGame, Recorded

TURNS_PER_FORECAST = 10
_NOT_REPEATABLE = (
    "they were not saved, and games of a program or a changed policy cannot be played again; "
    "luxkit eval --save-losses keeps the losses"
)
_WENT_OTHERWISE = "they were not saved, and this luxkit plays them differently"


class Surveyed(NamedTuple):
    habits: list[Habits]
    """By team."""
    causes: list[list[Cause]]
    """By team."""
    forecasts: Forecasts
    watch: str
    """The arguments that make `luxkit watch` open it, if any do."""
    moves: Recorded

    def replay(self) -> Replay:
        return self.moves.cache.take(self.moves.cached)

    def watch_command(self, turn: int) -> str:
        return self.watch and f"luxkit watch {self.watch} --turn {turn}"


class Side(NamedTuple):
    """A bot's side of a game that was examined."""

    game: ListedGame
    team: int
    surveyed: Surveyed

    @property
    def chances(self) -> np.ndarray:
        return abs(self.team - self.surveyed.forecasts.chance)


class Survey:
    """Examines every replay, and all or a sample of the evaluations' games."""

    def __init__(self, games: Sequence[ListedGame], identity: str | None, whole: bool) -> None:
        """Examine the games. `identity` is as in `sample`."""
        self.of: dict[ListedGame, Surveyed] = {}
        self._left_out: Counter[str] = Counter()
        self._bots: dict[tuple[Entrant, Entrant], list[Bot]] = {}
        self._cache, self._critic = ReplayCache(), find_critic()
        recorded = [game for game in games if isinstance(game.origin, Recorded)]
        evaluated = [g for g in games if not isinstance(g.origin, Recorded) and self._has_moves(g)]
        chosen = evaluated if whole else sample(evaluated, identity)
        self._sampled = len(chosen), len(evaluated)
        for game, replay, watch in self._with_moves([*recorded, *chosen]):
            self.of[game] = self._examine(game, replay, watch)
            if len(self.of) % GAMES_PER_NOTE == 0:
                note(f"Examined {len(self.of):,} of {len(recorded) + len(chosen):,} games...")

    def remarks(self) -> Iterator[str]:
        """Say which games were not examined, and why."""
        for why, count in self._left_out.items():
            yield f"{counted(count, 'game')} counted, but not examined: {why}."
        chosen, evaluated = self._sampled
        if chosen < evaluated:
            yield (
                f"The first table counts every game. The rest is from a random {chosen:,} of "
                f"{evaluated:,}; --all examines them all."
            )

    def _has_moves(self, game: ListedGame) -> bool:
        found = bool(game.file or self._bots_of(game))
        self._left_out.update([] if found else [_NOT_REPEATABLE])
        return found

    def _bots_of(self, game: ListedGame) -> list[Bot]:
        """Find the bots that will play an evaluation's game again, if they are still there."""
        record = _record_of(game)
        if (record.a, record.b) not in self._bots:
            try:
                self._bots[record.a, record.b] = same_bots(record)
            except LuxkitError:
                self._bots[record.a, record.b] = []
        return self._bots[record.a, record.b]

    def _with_moves(self, games: Sequence[ListedGame]) -> Iterator[tuple[ListedGame, Replay, str]]:
        unsaved = defaultdict(list)
        for game in games:
            watch = shlex.quote(game.file) if game.file else ""
            if isinstance(game.origin, Recorded):
                yield game, game.origin.cache.take(game.origin.cached), watch
            elif game.file:
                yield game, read_replay(game.file), watch
            else:
                unsaved[game.origin.a, game.origin.b].append(game)
        for alike in unsaved.values():
            for start in range(0, len(alike), GAMES_PER_BATCH):
                yield from self._played_again(alike[start : start + GAMES_PER_BATCH])

    def _played_again(
        self, games: Sequence[ListedGame]
    ) -> Iterator[tuple[ListedGame, Replay, str]]:
        bots, records = self._bots_of(games[0]), list(map(_record_of, games))
        players = [found.player(records[0].clock) for found in bots]
        referee = Referee(players, [record.fixture for record in records])
        for index, (game, result) in enumerate(zip(games, referee.play(), strict=True)):
            if result != game.result:
                self._left_out[_WENT_OTHERWISE] += 1
                continue
            names = [found.name for found in bots][:: -1 if game.first else 1]
            watch = f"{shlex.join(names)} --seed {result.seed} --size {result.size}"
            yield game, referee.replay(index, [team.name for team in game.teams]), watch

    def _examine(self, game: ListedGame, replay: Replay, watch: str) -> Surveyed:
        states, result = replay.states(), replay.result
        some = states[: max(result.turns, 1) : TURNS_PER_FORECAST].copy()
        lead, won = some["tile_count"] @ [1, -1], np.full(len(some), result.score(0))
        forecasts = Forecasts(some["turn"].copy(), lead, forecast(self._critic, some)[0], won)
        moves = game.origin
        if not isinstance(moves, Recorded):
            moves = Recorded(self._cache, self._cache.put(replay))
        causes = diagnose(states, replay.rejections, replay.failures).causes
        return Surveyed(habits_of(states, replay.mistakes), causes, forecasts, watch, moves)


def _record_of(game: ListedGame) -> GameRecord:
    assert isinstance(game.origin, GameRecord)
    return game.origin
