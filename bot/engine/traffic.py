"""Cancels the moves that collide."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..game.commands import MOVE
from ..game.record import ints
from ..game.state import MAX_CELLS, Game, is_city
from .orders import COLLIDED, NO_ORDER, Orders


@dataclass
class Traffic:
    """Counts for each cell. Only cells that a unit is on or bound for are up to date."""

    present: list[int] = ints(MAX_CELLS)
    leaving: list[int] = ints(MAX_CELLS)
    arriving: list[int] = ints(MAX_CELLS)
    jammed: list[int] = ints(MAX_CELLS)


def cancel_collisions(game: Game, orders: Orders, traffic: Traffic, verdicts: np.ndarray) -> None:
    """Cancel the moves that collide.

    A cancelled move jams the cell it started from, which can cancel others in turn.
    """
    _count(game, orders, traffic)
    settled = False
    while not settled:
        settled = True
        for unit in range(game.n_units):
            if orders.verb[unit] == MOVE and _is_closed(game, traffic, orders.target[unit]):
                orders.verb[unit] = NO_ORDER
                verdicts[orders.row[unit]] = COLLIDED
                traffic.jammed[game.unit_cell[unit]] = 1
                settled = False


def _count(game: Game, orders: Orders, traffic: Traffic) -> None:
    for unit in range(game.n_units):
        _forget(traffic, game.unit_cell[unit])
        if orders.verb[unit] == MOVE:
            _forget(traffic, orders.target[unit])
    for unit in range(game.n_units):
        traffic.present[game.unit_cell[unit]] += 1
        if orders.verb[unit] == MOVE:
            traffic.leaving[game.unit_cell[unit]] += 1
            traffic.arriving[orders.target[unit]] += 1


def _forget(traffic: Traffic, cell: int) -> None:
    traffic.present[cell] = traffic.leaving[cell] = 0
    traffic.arriving[cell] = traffic.jammed[cell] = 0


def _is_closed(game: Game, traffic: Traffic, cell: int) -> bool:
    """Whether a move into the cell collides.

    Cities take any number of units. Elsewhere a lone still unit blocks, but a stack does not.
    """
    if is_city(game, cell):
        return False
    lone_still_unit = traffic.present[cell] == 1 and traffic.leaving[cell] == 0
    return lone_still_unit or traffic.arriving[cell] > 1 or traffic.jammed[cell] == 1
