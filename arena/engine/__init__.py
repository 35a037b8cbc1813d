"""The compiled engine: exact under rules 3.1.0, and batched over games."""

import numpy as np

from luxkit.arena.jit.kernel import Kernel, scratch
from luxkit.bot.engine.mining import Requests
from luxkit.bot.engine.orders import VERDICTS, Orders
from luxkit.bot.engine.traffic import Traffic
from luxkit.bot.engine.turn import Scratch, play_turn
from luxkit.bot.game.constants import TURNS
from luxkit.bot.game.record import member
from luxkit.bot.game.state import is_over

__all__ = ["VERDICTS", "play_through", "step", "still_playing"]


def step(games: np.ndarray, commands: np.ndarray, game_of: np.ndarray | None = None) -> np.ndarray:
    """Advance every unfinished game by one turn, in place.

    Row i of `commands` is for `games[game_of[i]]`; `game_of` may be left out for a batch of one.
    Returns an index into VERDICTS for each row.
    """
    if game_of is None:
        return _run(games, commands, np.zeros(1, np.int64), np.array([0, len(commands)]))
    order = np.argsort(game_of, kind="stable")
    every_game = np.arange(len(games) + 1)
    starts = np.searchsorted(game_of[order], every_game)
    verdicts = np.empty(len(commands), np.int8)
    verdicts[order] = _run(games, commands[order], every_game[:-1], starts)
    return verdicts


def play_through(games: np.ndarray, commands: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Advance `games[0]` by many turns: turn t has the rows from `starts[t]` to `starts[t + 1]`."""
    return _run(games, commands, np.zeros(len(starts) - 1, np.int64), starts)


def still_playing(games: np.ndarray) -> np.ndarray:
    """[game] booleans."""
    alive = games["unit_count"] + games["tile_count"] > 0
    return (games["turn"] < TURNS) & alive.all(axis=1)


def _run(
    games: np.ndarray, commands: np.ndarray, which: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    verdicts = np.zeros(len(commands), np.int8)
    turns_kernel(games, commands, which, starts, verdicts, *scratch(Orders, Traffic, Requests))
    return verdicts


@Kernel
def turns_kernel(
    games: np.ndarray,
    commands: np.ndarray,
    which: np.ndarray,
    starts: np.ndarray,
    verdicts: np.ndarray,
    orders: np.ndarray,
    traffic: np.ndarray,
    requests: np.ndarray,
) -> None:
    memory = Scratch(member(orders, 0), member(traffic, 0), member(requests, 0))
    for index in range(len(which)):
        game, first, last = member(games, which[index]), starts[index], starts[index + 1]
        if not is_over(game):
            play_turn(game, commands[first:last], verdicts[first:last], memory)
