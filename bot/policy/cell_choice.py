"""Plays a user's model as the Gymnasium environment does.

Each cell picks one action for its units and one for its tile. An actor that cannot take its cell's
pick, because it is illegal or a team-mate got there first, does nothing.
"""

from __future__ import annotations

import numpy as np

from ..features.cells import FIRST_CHANNEL
from ..game.actions import ACTIONS, STAY


def sampled(scores: np.ndarray, temperature: float, seed: int) -> np.ndarray:
    """Scores with Gumbel noise, so that the best of them is a sample of their softmax."""
    if temperature == 0:
        return scores
    return scores + temperature * np.random.RandomState(seed).gumbel(size=scores.shape)


def picked_rows(
    scores: np.ndarray, channel: np.ndarray, place: np.ndarray, masked: bool
) -> np.ndarray:
    """[row] whether it is the action that its actor tries. `scores` are [channel, place].

    The rows are the legal actions, by actor. With masks, a cell picks only among its actors' rows.
    """
    if masked:
        legal = np.full(scores.shape, -np.inf)
        legal[channel, place] = scores[channel, place]
        scores = legal
    picks = [part.argmax(0) for part in np.split(scores, FIRST_CHANNEL[1:])]
    kind, stays = (channel >= FIRST_CHANNEL[1]).astype(np.int64), np.isin(channel, FIRST_CHANNEL)
    picked = channel == np.array(picks)[kind, place] + FIRST_CHANNEL[kind]
    picked[stays] |= ~np.logical_or.reduceat(picked, np.flatnonzero(stays))
    return picked


def picks_on_top(scores: np.ndarray, channel: np.ndarray, picked: np.ndarray) -> np.ndarray:
    """[row] finite scores, with each actor's pick raised above its others where it is not."""
    lowest = np.min(scores, initial=0, where=np.isfinite(scores))
    scores = np.where(np.isfinite(scores), scores, np.float32(lowest - 1))
    firsts = np.flatnonzero(np.isin(channel, FIRST_CHANNEL))
    others = np.maximum.reduceat(np.where(picked, scores.min(), scores), firsts)
    scores[picked] = np.maximum(scores[picked], np.nextafter(others, np.float32(np.inf)))
    return scores


def wanted_or_stay(wanted: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """A score table by which actors take the wanted action if they can, and otherwise stay.

    Both arguments are [actor, action] booleans.
    """
    table = np.where(legal, np.where(wanted, 1, -1), -np.inf).astype(np.float32)
    table[:, STAY] = 0
    return table


def best_or_stay(table: np.ndarray) -> np.ndarray:
    """A score table with no second choices."""
    return wanted_or_stay(table.argmax(1)[:, None] == np.arange(ACTIONS), np.isfinite(table))
