"""Turns scores into one action for each actor, so that team-mates do not get in each other's way.

Actors choose one after another. A cell that one has taken is masked for the rest, and so are new
units once the team's cap is reached.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..game.actions import ACTIONS, STAY, TILE, builds_unit, cell_of, is_move, target_of
from ..game.record import ints
from ..game.state import MAX_CELLS, Game, cell_count, is_city

_BITS = 1 << np.arange(ACTIONS, dtype=np.int32)
_CONTESTED = np.array([is_move(action) or builds_unit(action) for action in range(ACTIONS)])
_GUMBEL = np.random.RandomState(0).gumbel(size=4093).astype(np.float32)


@dataclass
class Claims:
    taken: list[int] = ints(MAX_CELLS)
    units_left: int = ints()


def legal_mask(legal: np.ndarray) -> np.ndarray:
    """[actor] bits -> [actor, action] booleans."""
    return legal[:, None] & _BITS != 0


def score_table(legal: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """One score a row -> [actor, action], with minus infinity for illegal actions."""
    table = np.full((len(legal), ACTIONS), -np.inf, np.float32)
    table[legal_mask(legal)] = scores
    return table


def with_gumbel_noise(
    table: np.ndarray, turn: np.ndarray | int, actor: np.ndarray, temperature: float
) -> np.ndarray:
    """Scores whose best is a softmax sample, drawn from the turn and actor so that games repeat.

    Putting a job off for one turn costs almost nothing, so the hard max can put it off for ever.
    """
    start = (actor.astype(np.int64) * 2053 + turn) * 40503 % len(_GUMBEL)
    return (
        table
        + np.float32(temperature) * _GUMBEL[(start[:, None] + np.arange(ACTIONS)) % len(_GUMBEL)]
    )


def precedence(table: np.ndarray) -> np.ndarray:
    """Sort keys: first the actors that want nothing contested, then those with most to gain."""
    by_action = table.T.copy()
    gain = by_action[_CONTESTED].max(axis=0) - by_action[~_CONTESTED].max(axis=0)
    return np.where(gain > 0, -gain, -np.inf)


def start_claims(game: Game, team: int, claims: Claims) -> None:
    for cell in range(cell_count(game)):
        claims.taken[cell] = 0
    claims.units_left = game.tile_count[team] - game.unit_count[team]


def still_open(game: Game, claims: Claims, actor: int, legal: int) -> int:
    """`legal` without the actions that team-mates have spoken for."""
    here = cell_of(game, actor)
    for action in range(ACTIONS):
        if builds_unit(action) and claims.units_left <= 0:
            legal &= ~(1 << action)
        if is_move(action) and claims.taken[target_of(here, action)]:
            legal &= ~(1 << action)
    return legal


def claim(game: Game, claims: Claims, actor: int, action: int) -> None:
    if actor >= TILE:
        claims.units_left -= builds_unit(action)
        return
    cell = game.unit_cell[actor]
    if is_move(action):
        cell = target_of(cell, action)
    claims.taken[cell] = not is_city(game, cell)


def best_action(table: np.ndarray, index: int, legal: int) -> int:
    best = STAY
    for action in range(ACTIONS):
        if legal >> action & 1 and table[index, action] > table[index, best]:
            best = action
    return best
