"""The plain form of the game for other people's models: planes in, and actions for each cell out.

A cell has one action for its units and one for its city tile, as both may act in the same turn.
"""

from __future__ import annotations

import numpy as np

from ..game.actions import ACTION_NAMES, DO_RESEARCH, MAKE_CART, STAY
from .planes import PLANE_NAMES, PLANE_SCALE, SHARED_PLANES, TEAM_PLANES

PLANES = (*(f"{side}_{name}" for side in ("our", "their") for name in TEAM_PLANES), *SHARED_PLANES)
"""As one team sees them."""

_OF_TILES = [STAY, *range(DO_RESEARCH, MAKE_CART + 1)]
_OF_UNITS = [action for action in range(len(ACTION_NAMES)) if action not in _OF_TILES[1:]]
UNIT_ACTIONS = tuple(ACTION_NAMES[action] for action in _OF_UNITS)
TILE_ACTIONS = tuple(ACTION_NAMES[action] for action in _OF_TILES)
CHANNELS = len(UNIT_ACTIONS) + len(TILE_ACTIONS)
"""The scores of a cell: its units' actions, and then its tile's."""
FIRST_CHANNEL = np.array([0, len(UNIT_ACTIONS)])
"""[is a tile] the channel of doing nothing."""

CHANNEL_OF = np.zeros((2, len(ACTION_NAMES)), np.int64)
"""[is a tile, action]"""
CHANNEL_OF[0, _OF_UNITS], CHANNEL_OF[1, _OF_TILES] = np.split(np.arange(CHANNELS), [len(_OF_UNITS)])

PLANE_OF = np.tile(np.arange(len(PLANE_NAMES)), (2, 1))
"""[team, plane as it sees them]"""
PLANE_OF[1, : 2 * len(TEAM_PLANES)] = np.roll(np.arange(2 * len(TEAM_PLANES)), len(TEAM_PLANES))


def team_view(planes: np.ndarray, team: int) -> np.ndarray:
    """[game, y, x, plane] bytes -> [game, plane, y, x] floats, with the team's own planes first."""
    ordered = planes.transpose(0, 3, 1, 2)[:, PLANE_OF[team]]
    return np.multiply(ordered, np.float32(1 / PLANE_SCALE), dtype=np.float32, order="C")
