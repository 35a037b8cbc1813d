"""One turn of one game, phase by phase."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..game.commands import BUILD_WORKER, RESEARCH
from ..game.constants import CART, TILE_COOLDOWN, WORKER
from ..game.state import Game, is_night
from .cities import burn_city_fuel
from .mining import Requests, mine, regrow
from .orders import NO_ORDER, Orders, file_orders
from .traffic import Traffic, cancel_collisions
from .units import (
    burn_unit_fuel,
    rest_units,
    run_units,
    spawn_unit,
    unload_in_cities,
)


class Scratch(NamedTuple):
    """Working memory, so that a turn allocates nothing. One serves any number of games in turn."""

    orders: Orders
    traffic: Traffic
    requests: Requests


def play_turn(game: Game, commands: np.ndarray, verdicts: np.ndarray, scratch: Scratch) -> None:
    file_orders(game, commands, scratch.orders, verdicts)
    cancel_collisions(game, scratch.orders, scratch.traffic, verdicts)
    older_units = game.n_units
    _run_tiles(game, scratch.orders)
    run_units(game, scratch.orders, commands, older_units)
    mine(game, scratch.requests)
    unload_in_cities(game)
    if is_night(game.turn):
        burn_city_fuel(game)
        burn_unit_fuel(game)
    regrow(game)
    rest_units(game)
    game.turn += 1


def _run_tiles(game: Game, orders: Orders) -> None:
    for tile in range(game.n_tiles):
        cell = game.tile_cell[tile]
        verb, team = orders.tile_verb[cell], game.owner[cell]
        if verb != NO_ORDER:
            orders.tile_verb[cell] = NO_ORDER
            game.tile_cooldown[cell] = TILE_COOLDOWN
            if verb == RESEARCH:
                game.research[team] += 1
            else:
                spawn_unit(game, team, WORKER if verb == BUILD_WORKER else CART, cell)
        game.tile_cooldown[cell] = max(game.tile_cooldown[cell] - 1.0, 0.0)
