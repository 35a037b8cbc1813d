"""A leaning towards sparing forests, which the learner plays by for a while.

Sparing a forest for one turn gains nothing if a team-mate fells it the next. So Q-learning, which
judges one move at a time, is slow to leave that habit. With the whole team leaning the other way,
Q learns what a standing forest is worth.
"""

import numpy as np

from bot.features import FEATURE_NAMES
from bot.plain import Scorer

_FELLING, _SEALING, _NARROWING = 0.15, 1.0, 0.15
"""In city tiles, at a strength of 1."""
_SAFE_RISK = 0.08
"""`forest_at_risk` beside a forest that is nearly full."""
_OPENING, _LAST_HARVEST = 0.2, 0.9
"""As shares of the game. Before the first a wall is defence; after the second nothing regrows."""


def waste(rows: np.ndarray) -> np.ndarray:
    """[row] costs of mining a poor forest, and of walling one in."""

    def feature(name: str) -> np.ndarray:
        return rows[:, FEATURE_NAMES.index(name)]

    turn, mines = feature("turn"), 1 - feature("full") - feature("is_tile")
    felling = mines * np.maximum(feature("forest_at_risk") - _SAFE_RISK, 0)
    narrowing = feature("build") * feature("outlet_share")
    walling = (turn > _OPENING) * (_SEALING * feature("build_seals") + _NARROWING * narrowing)
    return (turn < _LAST_HARVEST) * (_FELLING * felling + walling)


def thrifty(score: Scorer, strength: float) -> Scorer:
    if not strength:
        return score
    return lambda rows: score(rows) - np.float32(strength) * waste(rows)
