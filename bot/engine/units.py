"""What units do with their orders, and what keeps them alive."""

from __future__ import annotations

import numpy as np

from ..game.commands import BUILD_CITY, MOVE, TRANSFER
from ..game.constants import (
    CART,
    CART_PAVING,
    FUEL_VALUE,
    MAX_ROAD,
    PILLAGE_DAMAGE,
    UNIT_COOLDOWN,
    UNIT_UPKEEP,
)
from ..game.state import MAX_UNITS, Game, cargo_fuel, cargo_space, is_city, is_night
from .cities import build_tile
from .orders import NO_ORDER, Orders


def spawn_unit(game: Game, team: int, kind: int, cell: int) -> None:
    unit = game.n_units
    if unit == MAX_UNITS:
        raise OverflowError("a game has more units than the state can hold")
    game.n_units += 1
    game.unit_count[team] += 1
    game.last_unit_id += 1
    game.unit_id[unit], game.unit_team[unit], game.unit_kind[unit] = game.last_unit_id, team, kind
    game.unit_cell[unit], game.unit_cooldown[unit] = cell, 0.0
    _empty(game, unit)


def run_units(game: Game, orders: Orders, commands: np.ndarray, older_units: int) -> None:
    """Carry out the units' orders.

    Team 0 acts first, oldest unit first. Units past `older_units` were built this turn.
    """
    effort = 2 if is_night(game.turn) else 1
    for team in range(2):
        for unit in range(older_units):
            if game.unit_team[unit] != team:
                continue
            if orders.verb[unit] != NO_ORDER:
                row = orders.row[unit]
                if _carry_out(game, orders, unit, commands[row, 4], commands[row, 5]):
                    game.unit_cooldown[unit] += effort * UNIT_COOLDOWN[game.unit_kind[unit]]
            if game.unit_kind[unit] == CART:
                cell = game.unit_cell[unit]
                game.road[cell] = min(game.road[cell] + CART_PAVING, MAX_ROAD)


def _carry_out(game: Game, orders: Orders, unit: int, resource: int, amount: int) -> bool:
    """Carry out the unit's order. False when that is nothing, and so costs no cooldown."""
    verb, target, cell = orders.verb[unit], orders.target[unit], game.unit_cell[unit]
    if verb == MOVE:
        game.unit_cell[unit] = target
        return target != cell
    if verb == TRANSFER:
        given = min(amount, game.cargo[resource][unit], cargo_space(game, target))
        game.cargo[resource][unit] -= given
        game.cargo[resource][target] += given
    elif game.unit_kind[unit] == CART:
        return False
    elif verb == BUILD_CITY:
        build_tile(game, game.unit_team[unit], cell)
        _empty(game, unit)
    elif not is_city(game, cell):
        game.road[cell] = max(game.road[cell] - PILLAGE_DAMAGE, 0.0)
    return True


def unload_in_cities(game: Game) -> None:
    for unit in range(game.n_units):
        cell = game.unit_cell[unit]
        if game.owner[cell] == game.unit_team[unit]:
            game.city_fuel[game.city_at[cell]] += cargo_fuel(game, unit)
            _empty(game, unit)


def burn_unit_fuel(game: Game) -> None:
    """One night turn: units outside cities pay from their cargo, or die."""
    survivors = 0
    for unit in range(game.n_units):
        if is_city(game, game.unit_cell[unit]) or _pay_upkeep(game, unit):
            if survivors < unit:
                _copy_unit(game, unit, survivors)
            survivors += 1
        else:
            game.unit_count[game.unit_team[unit]] -= 1
    game.n_units = survivors


def rest_units(game: Game) -> None:
    for unit in range(game.n_units):
        recovery = 1.0 + game.road[game.unit_cell[unit]]
        game.unit_cooldown[unit] = max(game.unit_cooldown[unit] - recovery, 0.0)


def _pay_upkeep(game: Game, unit: int) -> bool:
    """Burn wood, then coal, then uranium, in whole pieces and with no change given."""
    owed = UNIT_UPKEEP[game.unit_kind[unit]]
    for resource in range(3):
        value = FUEL_VALUE[resource]
        burnt = min(game.cargo[resource][unit], (owed + value - 1) // value)
        game.cargo[resource][unit] -= burnt
        owed -= burnt * value
        if owed <= 0:
            return True
    return False


def _empty(game: Game, unit: int) -> None:
    for resource in range(3):
        game.cargo[resource][unit] = 0


def _copy_unit(game: Game, source: int, unit: int) -> None:
    game.unit_id[unit] = game.unit_id[source]
    game.unit_team[unit] = game.unit_team[source]
    game.unit_kind[unit] = game.unit_kind[source]
    game.unit_cell[unit] = game.unit_cell[source]
    game.unit_cooldown[unit] = game.unit_cooldown[source]
    for resource in range(3):
        game.cargo[resource][unit] = game.cargo[resource][source]
