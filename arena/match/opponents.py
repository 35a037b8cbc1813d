"""Any BOT as somebody to train against. One that fails stops the training: beating it is no win."""

from collections.abc import Sequence

import numpy as np

from luxkit.arena.engine import still_playing
from luxkit.arena.engine.result import Result
from luxkit.arena.env.decisions import Moves, join_moves
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.players import BotFailed, Player
from luxkit.arena.match.referee import Fixture, Referee, Standing, play_in_batches
from luxkit.arena.match.time_control import TimeControl

MAX_PROGRAMS = 64


class Opponent:
    """Plays some seats of a batch whose games restart. A program gets a process for each game."""

    def __init__(self, found: Bot, seats: np.ndarray) -> None:
        if not found.in_process and len(seats) > MAX_PROGRAMS:
            raise LuxkitError(
                f"{found.name} is a program, and would need {len(seats)} processes; "
                f"give it at most {MAX_PROGRAMS} games at once"
            )
        self.bot, self.seats = found, seats
        self._parts = [seats] if found.in_process else list(seats[:, None])
        self._players = [found.player(TimeControl()) for _ in self._parts]

    def moves(self, games: np.ndarray) -> Moves:
        return join_moves([self._ask(at, games) for at in range(len(self._parts))])

    def close(self) -> None:
        for player in self._players:
            player.close()

    def _ask(self, at: int, games: np.ndarray) -> Moves:
        seats = self._parts[at]
        if not self.bot.in_process and not still_playing(games)[seats[0] // 2]:
            return Player().act(games, seats).moves
        if not self.bot.in_process and games["turn"][seats[0] // 2] == 0:
            self._players[at].close()
            self._players[at] = self.bot.player(TimeControl())
        try:
            moves = self._players[at].act(games, seats).moves
        except BotFailed as failure:
            raise _failed(self.bot, str(failure), self._players[at].take_stderr()) from failure
        self._players[at].take_stderr()
        return moves


def check_has_not_failed(found: Bot, referee: Referee) -> None:
    """Raise LuxkitError if `found`, the second player of the referee's only game, has failed."""
    team = 1 - referee.fixtures[0].swapped
    if failure := referee.result(0).failures[team]:
        raise _failed(found, str(failure), "".join(remark.text for remark in referee.remarks(0)))


def outcome_against(player: Player, found: Bot, fixtures: Sequence[Fixture]) -> Standing:
    """Play the fixtures against any bot, and return the player's mean result."""
    return Standing.of(results_against(player, found, fixtures), fixtures)


def results_against(player: Player, found: Bot, fixtures: Sequence[Fixture]) -> list[Result]:
    """Play the fixtures against any bot, and return each result."""
    if found.in_process:
        return play_in_batches(player, found.player(TimeControl()), fixtures)
    results = []
    for fixture in fixtures:
        with Referee([player, found.player(TimeControl())], [fixture]) as referee:
            results += referee.play()
        check_has_not_failed(found, referee)
    return results


def _failed(found: Bot, reason: str, stderr: str) -> LuxkitError:
    last_line = "".join(f" ({line[:200]!r})" for line in stderr.strip().splitlines()[-1:])
    return LuxkitError(
        f"{found.name} {reason}{last_line}; play it with luxkit match to see its stderr"
    )
