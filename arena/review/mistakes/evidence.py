"""The tables of a game in which mistakes are looked for, and what a worker's time is worth."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from luxkit.arena.review.history import cell_history, unit_history
from luxkit.bot.game.constants import (
    CYCLE_TURNS,
    DAY_TURNS,
    FUEL_VALUE,
    NIGHT_TURNS,
    RESEARCH_NEEDED,
    TILE_COOLDOWN,
)
from luxkit.bot.game.state import NOBODY, STRIDE, reach

_PACE_TURNS, _SLOWEST_PACE = 80, 0.01
_BEST_PACE, _CELLS_FOR_HALF = 8, 3
"""A worker with all the room it can use is worth this many average ones, and half of that where
there are this many resource cells for each unit."""
_PACING = 4
"""A worker has got nowhere if it is on the same cell this many turns later."""


class Evidence:
    """Turn t leads from state t to the next, so there is one turn fewer than there are states."""

    def __init__(self, states: np.ndarray) -> None:
        self.states, self.turns, self.units = states, len(states) - 1, unit_history(states)
        self.owner, self.resource = cell_history(states, "owner"), cell_history(states, "resource")

    @cached_property
    def built(self) -> np.ndarray:
        """[turn] how many city tiles went up, of both teams."""
        return ((self.owner[:-1] == NOBODY) & (self.owner[1:] != NOBODY)).sum(axis=1)

    @cached_property
    def fuel_on_map(self) -> np.ndarray:
        """[turn, resource]"""
        amount = cell_history(self.states, "amount")[:-1]
        pieces = [amount.sum(axis=1, where=self.resource[:-1] == each) for each in range(3)]
        return np.transpose(pieces) * FUEL_VALUE

    @cached_property
    def worker_value(self) -> np.ndarray:
        """[turn, team] what one more worker's turn is worth, in tiles.

        The average is what both teams built in the next 80 turns, shared among those turns and
        the workers that they have now. So an early worker, with many successors, is worth most.
        One more is worth nothing to a team that has nothing left to mine.
        """
        so_far = np.append(0, self.built.cumsum())
        ahead = np.minimum(np.arange(self.turns) + _PACE_TURNS, self.turns)
        workers = (self.units.alive & self.units.is_worker)[:-1].sum(axis=1)
        pace = (so_far[ahead] - so_far[:-1]) / _PACE_TURNS / np.maximum(workers, 1)
        known = self.states["research"][:-1, :, None] >= RESEARCH_NEEDED
        cells = np.transpose([(self.resource[:-1] == each).sum(axis=1) for each in range(3)])
        room = (known * cells[:, None]).sum(axis=2) / np.maximum(self.states["unit_count"][:-1], 1)
        return (
            np.maximum(pace, _SLOWEST_PACE)[:, None] * _BEST_PACE * room / (room + _CELLS_FOR_HALF)
        )

    @cached_property
    def idle(self) -> np.ndarray:
        """[turn, unit] whether by day a worker stands, paces, or mines for a well-fuelled city."""
        units, states, turns = self.units, self.states, np.arange(self.turns)
        cell, later = units.cell[:-1], units.cell[np.minimum(turns + _PACING, self.turns)]
        idle = (cell == later) & (units.cargo[:-1] == units.cargo[1:]).all(axis=2)
        idle &= units.alive[:-1] & units.is_worker & (turns % CYCLE_TURNS < DAY_TURNS)[:, None]
        turn, unit = np.nonzero(idle & (self.owner[turns[:, None], cell] < NOBODY))
        home = cell[turn, unit]
        needed = np.append(RESEARCH_NEEDED, np.inf)[
            self.resource[turn, np.add.outer(reach(0), home)]
        ]
        mining = (needed <= states["research"][turn, units.team[unit]]).any(axis=0)
        fuel, upkeep = (
            states[f][turn, states["city_at"][turn, home]] for f in ("city_fuel", "city_upkeep")
        )
        idle[turn, unit] = ~(mining & (fuel < NIGHT_TURNS * upkeep))
        return idle

    @cached_property
    def free_slots(self) -> np.ndarray:
        """[turn, team] how many more units have been allowed for a city tile's whole cooldown."""
        free = np.maximum(self.states["tile_count"] - self.states["unit_count"], 0)[:-1]
        earlier = np.pad(free, ((TILE_COOLDOWN, 0), (0, 0)))
        return np.min([earlier[at : at + self.turns] for at in range(TILE_COOLDOWN + 1)], axis=0)

    @cached_property
    def overdue(self) -> np.ndarray:
        """[turn, team, resource] whether idle city tiles could have unlocked a fuel by now."""
        ready = cell_history(self.states, "tile_cooldown") < 1
        idle = np.where(ready[:-1] & ready[1:], self.owner[:-1], NOBODY)
        wasted = np.transpose([(idle == team).sum(axis=1).cumsum() for team in range(2)])
        missing = RESEARCH_NEEDED - self.states["research"][:-1, :, None]
        in_reach = (missing > 0) & (missing <= wasted[..., None] // TILE_COOLDOWN)
        return in_reach & (self.fuel_on_map[:, None] > 0)


def steps_to(cells: np.ndarray, targets: Sequence[int] | np.ndarray) -> np.ndarray:
    """Return how far each of `cells` is from the nearest of `targets`, and 99 if there is none."""
    row, column = np.divmod(cells[:, None], STRIDE)
    rows, columns = np.divmod(targets, STRIDE)
    return (abs(row - rows) + abs(column - columns)).min(axis=1, initial=99)
