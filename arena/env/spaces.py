"""What the environments observe and take as actions."""

import numpy as np
from gymnasium import spaces

from luxkit.arena.errors import LuxkitError
from luxkit.bot.features.cells import PLANES, TILE_ACTIONS, UNIT_ACTIONS

NO_GAME = "the game is over, or has not begun; call reset() before step()"


def observation_space(size: int) -> spaces.Box:
    return spaces.Box(-1.1, 1.1, (len(PLANES), size, size), np.float32)


def action_space(size: int) -> spaces.MultiDiscrete:
    """Two actions for each cell: its units' and its tile's."""
    return spaces.MultiDiscrete([len(UNIT_ACTIONS), len(TILE_ACTIONS)] * size**2)


def checked_actions(actions: object, limits: np.ndarray, games: int = 1) -> np.ndarray:
    """The actions as [game, slot] whole numbers, each of which must be below its slot's limit."""
    given = np.asarray(actions)
    if given.dtype.kind not in "biuf" or given.size != games * len(limits):
        raise LuxkitError(
            f"the action has {given.size} values of type {given.dtype}; "
            f"give {games * len(limits)} whole numbers, as action_space.sample() does"
        )
    given = given.reshape(games, len(limits))
    wrong = (given < 0) | (given >= limits)
    if given.dtype.kind == "f":
        wrong |= given != given.round()
    if wrong.any():
        game, slot = np.argwhere(wrong)[0]
        raise LuxkitError(
            f"action {given[game, slot]} at index {slot} is outside the action space; "
            f"give a whole number from 0 to {limits[slot] - 1} there"
        )
    return given.astype(np.int64, copy=False)
