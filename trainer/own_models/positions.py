"""Positions from whole games, on which an export is compared with its model."""

import functools
from typing import NamedTuple

import numpy as np

from luxkit.arena.engine import still_playing
from luxkit.arena.env.cells import CellView
from luxkit.arena.env.copies import copy_of
from luxkit.arena.env.decisions import observe
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.bot.game.constants import CART, RESEARCH_NEEDED, URANIUM

_SEEDS = range(3)
_TURNS = (0, 17, 33, 70, 111, 146, 198, 243, 275, 301, 330, 357)
"""Half by day and half by night."""


class Position(NamedTuple):
    turn: int
    planes: np.ndarray
    """[1, plane, y, x]"""
    game: np.ndarray
    """A batch of one."""

    def __str__(self) -> str:
        return f"turn {self.turn} of a {self.planes.shape[2]}x{self.planes.shape[3]} game"


@functools.cache
def positions(size: int) -> list[Position]:
    """Turns from all through the rule bot's games against itself, seen by each team in turn."""
    referee = Referee([BASELINES["rules"]] * 2, [Fixture(seed, size) for seed in _SEEDS])
    found: list[Position] = []
    for turn in range(_TURNS[-1] + 1):
        if turn in _TURNS:
            busiest = np.argmax(still_playing(referee.games) * referee.games["n_units"])
            game = copy_of(referee.games[busiest : busiest + 1])
            if len(found) % 3 == 2:
                _add_rare_things(game)
            found.append(Position(turn, CellView.of(game, len(found) % 2).planes(), game))
        referee.play_turn()
    return found


@functools.cache
def rows_by_position() -> list[np.ndarray]:
    """Return both teams' [row, feature] rows, for each 16x16 position that has some."""
    each = (observe(position.game, np.arange(2)).rows for position in positions(16))
    return [rows for rows in each if len(rows)]


def _add_rare_things(games: np.ndarray) -> None:
    """Adds carts, roads and all research, which the rule bot's games may lack."""
    games["unit_kind"][:, ::3] = CART
    games["road"][:, ::5] = np.maximum(games["road"][:, ::5], 3)
    games["research"] = RESEARCH_NEEDED[URANIUM]
