"""What each side did in a game, as a few numbers that can be set beside other games'."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from luxkit.arena.replay.rejections import Rejection
from luxkit.arena.review.events import tiles_lost, units_lost
from luxkit.bot.game.constants import COAL, RESEARCH_NEEDED, URANIUM, WOOD
from luxkit.bot.game.state import Game, cargo_fuel, is_night


class Habits(NamedTuple):
    """What one side did in a game. A turn that never came is NaN."""

    final_tiles: float
    tiles_lost_at_night: float
    units_starved: float
    turn_of_coal: float
    turn_of_uranium: float
    wood_left_standing: float
    """On the whole map, at the end."""
    fuel_left_unused: float
    """In cities and cargo, at the end."""
    rejected_commands: float


def habits_of(states: np.ndarray, mistakes: Sequence[Rejection]) -> list[Habits]:
    """Measure each team's habits. `states` are all of a game's."""
    dark, starved, last = np.zeros(2), np.zeros(2), states[-1]
    for before, after in pairwise(states):
        if is_night(before.turn):
            np.add.at(dark, before.owner[tiles_lost(before, after)], 1)
            np.add.at(starved, before.unit_team[units_lost(before, after)], 1)
    deposits = last.deposit_cell[: last.n_deposits]
    wood = last.amount[deposits][last.resource[deposits] == WOOD].sum()
    return [
        Habits(
            final_tiles=float(last.tile_count[team]),
            tiles_lost_at_night=float(dark[team]),
            units_starved=float(starved[team]),
            turn_of_coal=_turn_of(states["research"][:, team], COAL),
            turn_of_uranium=_turn_of(states["research"][:, team], URANIUM),
            wood_left_standing=float(wood),
            fuel_left_unused=_fuel(last, team),
            rejected_commands=float(sum(mistake.team == team for mistake in mistakes)),
        )
        for team in range(2)
    ]


def _turn_of(research: np.ndarray, resource: int) -> float:
    return float(min(np.flatnonzero(research >= RESEARCH_NEEDED[resource]), default=math.nan))


def _fuel(game: Game, team: int) -> float:
    cities = (game.city_fuel[c] for c in range(game.n_cities) if game.city_team[c] == team)
    cargo = (cargo_fuel(game, u) for u in range(game.n_units) if game.unit_team[u] == team)
    return float(sum(cities) + sum(cargo))
