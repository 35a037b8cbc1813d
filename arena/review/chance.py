"""Turns the critic's win probability into one that holds for players of any strength.

The critic assumes that both teams play on as it would. Weak bots throw away such leads, so a
logistic regression weighs its opinion against what is already on the board.
"""

import numpy as np
from scipy.special import expit, logit

from luxkit.arena.review.history import entries
from luxkit.bot.game.constants import TURNS
from luxkit.bot.game.state import dark_turns_left

WEIGHTS = (
    (0.98, -0.93, 1.26, -0.68, 1.18),
    (0.27, -1.37, 0.34, -0.19, -1.77),
    (0.58, -0.87, 0.56, 0.86, -1.29),
    (0.27, 0.53, 0.87, 0.3, 3.57),
)
"""[lead][context], as in `regression_inputs`. They were fitted to the critic of `dqn`."""
_EPSILON = 1e-6


def calibrated(states: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """Return [state] team 0's chance to win, given the critic's `raw` one."""
    return expit(regression_inputs(states, raw) @ np.ravel(WEIGHTS))


def regression_inputs(states: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """Return [state, input] each of team 0's leads, times each measure of the context.

    The leads are the critic's logit, and the log ratios of tiles, units and fuelled tiles. The
    context is the same for both teams, so swapping them gives the opposite chance.
    """
    tiles, fuelled, elapsed = states["tile_count"], _fuelled_tiles(states), states["turn"] / TURNS
    critic_logit = np.arcsinh(logit(raw.astype(float).clip(_EPSILON, 1 - _EPSILON)))
    leads = [
        critic_logit,
        *(np.log1p(each) @ [1, -1] for each in (tiles, states["unit_count"], fuelled)),
    ]
    size, fuelled_share = (
        np.log1p(tiles.sum(axis=1)) / 4,
        fuelled.sum(axis=1) / (tiles.sum(axis=1) + 1),
    )
    context = np.ones(len(states)), elapsed, elapsed**4, size, fuelled_share
    return np.transpose([lead * measure for lead in leads for measure in context])


def _fuelled_tiles(states: np.ndarray) -> np.ndarray:
    """[state, team] city tiles, each counted by the share of the nights left that it can pay."""
    at, _ = cities = entries(states, "n_cities")
    nights = np.array([dark_turns_left(turn) for turn in states["turn"].tolist()])
    paid = states["city_fuel"][cities] / np.maximum(states["city_upkeep"][cities] * nights[at], 1)
    tiles = states["city_size"][cities] * paid.clip(0, 1)
    seats = 2 * at + states["city_team"][cities]
    return np.bincount(seats, tiles, 2 * len(states)).reshape(-1, 2)
