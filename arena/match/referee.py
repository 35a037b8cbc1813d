"""Plays games between two players, a turn at a time, and keeps the record."""

import time
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from luxkit.arena.engine import step, still_playing
from luxkit.arena.engine.result import Failure, Result
from luxkit.arena.env.decisions import join_moves
from luxkit.arena.maps import new_games
from luxkit.arena.match.players import Answer, BotFailed, Player
from luxkit.arena.replay.record import Remark, Replay
from luxkit.arena.replay.rejections import Command
from luxkit.bot.engine.orders import ACCEPTED, COLLIDED
from luxkit.bot.game.commands import TEAM, format_command

GAMES_PER_BATCH = 32
"""Enough to hide Python's share of a turn, and few enough to stay in the cache."""


class Fixture(NamedTuple):
    seed: int
    size: int | None
    swapped: bool = False
    """Whether the first player is team 1."""


def both_seats(seeds: Sequence[int], sizes: Sequence[int]) -> list[Fixture]:
    """Two games on each map. The maps take the sizes in rotation."""
    maps = [(seed, sizes[index % len(sizes)]) for index, seed in enumerate(seeds)]
    return [Fixture(seed, size, swapped) for seed, size in maps for swapped in (False, True)]


class Referee:
    """Use as a context manager, which closes the players. Arrays are [game, team]."""

    def __init__(self, players: Sequence[Player], fixtures: Sequence[Fixture]) -> None:
        self.players, self.fixtures = players, fixtures
        self.games = new_games([f.seed for f in fixtures], [f.size for f in fixtures])
        shape = len(fixtures), 2
        self.seconds, self.worst_turn = np.zeros(shape), np.zeros(shape)
        self.rejected = np.zeros(shape, int)
        self._swapped = np.array([fixture.swapped for fixture in fixtures], int)
        self._failures: dict[int, Failure] = {}
        self._remarks: list[list[Remark]] = [[] for _ in fixtures]
        self._answers: list[list[Answer]] = []
        for player in players:
            player.tell_seed(fixtures[0].seed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for player in self.players:
            player.close()

    def play(self) -> list[Result]:
        while self.play_turn():
            pass
        return [self.result(index) for index in range(len(self.fixtures))]

    def play_turn(self) -> bool:
        """Play one turn of every unfinished game. Return False if there was none."""
        live = np.flatnonzero(still_playing(self.games))
        if len(live) == 0:
            return False
        answers = [
            answer
            for side, player in enumerate(self.players)
            for answer in self._ask(player, 2 * live + (self._swapped[live] ^ side))
        ]
        commands, game_of = join_moves([answer.moves for answer in answers])
        verdicts = step(self.games, commands, game_of)
        refused = (verdicts != ACCEPTED) & (verdicts != COLLIDED)
        np.add.at(self.rejected, (game_of[refused], commands[refused, TEAM]), 1)
        self._answers.append(answers)
        return True

    def result(self, index: int) -> Result:
        failures = self._failures.get(2 * index), self._failures.get(2 * index + 1)
        return Result.of(self.games[index], self.fixtures[index].seed, failures)

    def commands(self, index: int, turn: int) -> list[Command]:
        found: list[Command] = []
        for answer in self._answers[turn]:
            for at in np.flatnonzero(answer.moves.game_of == index).tolist():
                row = answer.moves.commands[at].tolist()
                found.append((row[TEAM], answer.texts[at] if answer.texts else format_command(row)))
        return sorted(found, key=lambda command: command[0])

    def remarks(self, index: int) -> list[Remark]:
        return self._remarks[index]

    def replay(self, index: int, names: Sequence[str]) -> Replay:
        """The game so far. `names` are in the order of the players."""
        result, swapped = self.result(index), int(self._swapped[index])
        return Replay(
            names=(names[swapped], names[1 - swapped]),
            seed=result.seed,
            width=result.size,
            height=result.height,
            commands=[self.commands(index, turn) for turn in range(result.turns)],
            failures=result.failures,
            remarks=list(self._remarks[index]),
        )

    def _ask(self, player: Player, seats: np.ndarray) -> list[Answer]:
        """Get the player's commands. Its time is shared equally among the games it answers."""
        seats = (
            seats[np.isin(seats, list(self._failures), invert=True)] if self._failures else seats
        )
        if len(seats) == 0:
            return [Player().act(self.games, seats)]
        turn, started = len(self._answers), time.perf_counter()
        answers = self._answers_or_forfeits(player, seats)
        spent = (time.perf_counter() - started) / len(seats)
        self.seconds.flat[seats] += spent
        self.worst_turn.flat[seats] = np.maximum(self.worst_turn.flat[seats], spent)
        if text := player.take_stderr():
            self._remarks[seats[0] // 2].append(Remark(turn, int(seats[0] % 2), text))
        return answers

    def _answers_or_forfeits(self, player: Player, seats: np.ndarray) -> list[Answer]:
        """Ask for all seats at once, and after a failure for each alone: only its game is lost."""
        try:
            return [player.act(self.games, seats)]
        except BotFailed as failed:
            failure = Failure(failed.status, len(self._answers), str(failed))
        if len(seats) > 1:
            return [a for seat in seats[:, None] for a in self._answers_or_forfeits(player, seat)]
        self._failures[int(seats[0])] = failure
        if len(self.fixtures) == 1:
            player.close()
        return [Player().act(self.games, seats)]


class Standing(NamedTuple):
    """How games ended for their first player, on average."""

    score: float
    tiles: float
    lead: float

    @classmethod
    def of(cls, results: Sequence[Result], fixtures: Sequence[Fixture]) -> Self:
        sides = [(result, int(f.swapped)) for result, f in zip(results, fixtures, strict=True)]
        each = [(r.score(us), r.tiles[us], r.tiles[us] - r.tiles[1 - us]) for r, us in sides]
        return cls(*np.mean(each, axis=0).tolist())


def mean_outcome(player: Player, opponent: Player, fixtures: Sequence[Fixture]) -> Standing:
    """Average the games of two players, which must both run in this process."""
    return Standing.of(play_in_batches(player, opponent, fixtures), fixtures)


def play_in_batches(player: Player, opponent: Player, fixtures: Sequence[Fixture]) -> list[Result]:
    results = []
    for start in range(0, len(fixtures), GAMES_PER_BATCH):
        results += Referee([player, opponent], fixtures[start : start + GAMES_PER_BATCH]).play()
    return results
