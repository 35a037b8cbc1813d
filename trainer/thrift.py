"""A leaning towards sparing forests, which a run can start from.

Sparing a forest for one turn gains nothing if a team-mate fells it the next. So Q-learning, which
judges one move at a time, is slow to leave that habit. With the whole team starting the other way,
it can learn what a standing forest is worth. Only the first weights hold the leaning.
"""

import numpy as np

from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.policy.decider import Scorer

_FELLING, _SEALING, _NARROWING, _CROWDING = 0.2, 1.0, 0.15, 0.06
"""In city tiles, at a strength of 1."""
_SAFE_RISK = 0.08
"""`forest_at_risk` beside a forest that is nearly full."""
_CROWDED = 0.45, 0.55
"""The range of `crowd` over which one more worker comes to only burn wood at night."""
_AFTER_OPENING = 0.17, 0.23, 0.88, 0.92
"""Shares of the game, between which the leaning against walls comes in and goes."""
_AFTER_GROWTH = 0.27, 0.33, 0.93, 0.96
"""Likewise against more workers."""


def waste(rows: np.ndarray) -> np.ndarray:
    """[row] costs of mining a poor forest, of walling one in, and of a worker too many.

    Early on a wall is defence, and at the end nothing has time to grow back.
    """

    def feature(name: str) -> np.ndarray:
        return rows[:, FEATURE_NAMES.index(name)]

    turn, mines = feature("turn"), 1 - feature("full") - feature("is_tile")
    felling = _FELLING * mines * np.maximum(feature("forest_at_risk") - _SAFE_RISK, 0)
    narrowing = feature("build") * feature("outlet_share")
    walling = _SEALING * feature("build_seals") + _NARROWING * narrowing
    crowding = _CROWDING * feature("make_worker") * np.interp(feature("crowd"), _CROWDED, (0, 1))
    return (
        felling * np.interp(turn, _AFTER_OPENING, (1, 1, 1, 0))
        + walling * np.interp(turn, _AFTER_OPENING, (0, 1, 1, 0))
        + crowding * np.interp(turn, _AFTER_GROWTH, (0, 1, 1, 0))
    ).astype(np.float32)


def thrifty(score: Scorer, strength: float) -> Scorer:
    if not strength:
        return score
    return lambda rows: score(rows) - np.float32(strength) * waste(rows)
