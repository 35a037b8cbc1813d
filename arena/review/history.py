"""A whole game as tables over its turns, for questions that need more than one state."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from luxkit.bot.game.constants import WORKER
from luxkit.bot.game.state import cell_count

ABSENT = -1
"""The cell of a unit that is not on the board."""


@dataclass
class UnitHistory:
    """Tables over [state, unit], with units in order of their ids. The first three are [unit]."""

    id: np.ndarray
    team: np.ndarray
    kind: np.ndarray
    cell: np.ndarray
    cooldown: np.ndarray
    cargo: np.ndarray
    """[state, unit, resource]"""

    @cached_property
    def alive(self) -> np.ndarray:
        return self.cell != ABSENT

    @property
    def is_worker(self) -> np.ndarray:
        return self.kind == WORKER


def stack(states: Sequence[np.ndarray]) -> np.ndarray:
    """Join batches of states into one."""
    return np.concatenate(states, dtype=states[0].dtype)


def entries(states: np.ndarray, count: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the state and the index of every entry in use. `count` is a field such as n_units."""
    state, index = np.nonzero(np.arange(states[count].max()) < states[count][:, None])
    return state, index


def cell_history(states: np.ndarray, field: str) -> np.ndarray:
    """Return [state, cell] a field of the cells, less those past the map, which hold zeros."""
    return states[field][:, : cell_count(states[0])]


def unit_history(states: np.ndarray) -> UnitHistory:
    """Follow each unit through consecutive states."""
    turn, index = listed = entries(states, "n_units")
    ids, first, unit = np.unique(states["unit_id"][listed], return_index=True, return_inverse=True)
    shape = len(states), len(ids)
    cell, cooldown, cargo = np.full(shape, ABSENT), np.zeros(shape), np.zeros((*shape, 3), np.int32)
    cell[turn, unit] = states["unit_cell"][listed]
    cooldown[turn, unit] = states["unit_cooldown"][listed]
    cargo[turn, unit] = states["cargo"][turn, :, index]
    team, kind = (states[field][listed][first] for field in ("unit_team", "unit_kind"))
    return UnitHistory(ids, team, kind, cell, cooldown, cargo)


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the column, first turn and end of each unbroken run in a [turn, column] mask."""
    edges = np.diff(mask.T.astype(np.int8), prepend=0, append=0)
    column, start = np.nonzero(edges > 0)
    return column, start, np.nonzero(edges < 0)[1]
