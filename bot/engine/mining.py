"""How deposits are shared among the workers around them, and how forests regrow."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..game.constants import (
    FOREST_CAP,
    FOREST_GROWTH,
    FUEL_VALUE,
    MINING_RATE,
    NO_RESOURCE,
    URANIUM,
    WOOD,
    WORKER,
)
from ..game.record import ints
from ..game.state import (
    MAX_CELLS,
    MAX_SIZE,
    MAX_UNITS,
    Game,
    can_mine,
    cargo_space,
    in_reach,
    is_city,
    reach,
)

_MAX_ASKED = max(MINING_RATE)


@dataclass
class Requests:
    """Who asks for how much of one resource. Per-cell fields are zero between uses."""

    n_miners: int = ints()
    miner: list[int] = ints(MAX_UNITS)
    asks: list[int] = ints(MAX_UNITS)
    """What each miner asks of every deposit in its reach."""
    sizes_from: list[int] = ints(MAX_CELLS)
    """A bit for each size of request that has come from this city tile."""
    n_worked: int = ints()
    worked: list[int] = ints(MAX_SIZE**2)
    askers: list[int] = ints(MAX_CELLS)
    demand: list[int] = ints(MAX_CELLS)
    ration: list[int] = ints(MAX_CELLS)
    """The most that a worked deposit gives to any one request."""
    by_size: list[int] = ints(_MAX_ASKED + 1)


def mine(game: Game, requests: Requests) -> None:
    for resource in range(URANIUM, -1, -1):
        if can_mine(game, 0, resource) or can_mine(game, 1, resource):
            _collect_requests(game, requests, resource)
            for index in range(requests.n_worked):
                _ration(game, requests, requests.worked[index])
            _deliver(game, requests, resource)


def regrow(game: Game) -> None:
    """Remove exhausted deposits for good, and grow the forests that are below the cap."""
    kept = 0
    for index in range(game.n_deposits):
        cell = game.deposit_cell[index]
        amount = game.amount[cell]
        if amount == 0:
            game.resource[cell] = NO_RESOURCE
            continue
        if game.resource[cell] == WOOD and amount < FOREST_CAP:
            game.amount[cell] = min(math.ceil(amount * FOREST_GROWTH), FOREST_CAP)
        game.deposit_cell[kept] = cell
        kept += 1
    game.n_deposits = kept


def _collect_requests(game: Game, requests: Requests, resource: int) -> None:
    requests.n_miners = requests.n_worked = 0
    for unit in range(game.n_units):
        home = game.unit_cell[unit]
        deposits = 0
        for cell in reach(home):
            deposits += game.resource[cell] == resource
        if deposits == 0 or game.unit_kind[unit] != WORKER:
            continue
        if not can_mine(game, game.unit_team[unit], resource):
            continue
        ask = min((cargo_space(game, unit) + deposits - 1) // deposits, MINING_RATE[resource])
        if is_city(game, home):  # Equal requests from one city tile count once.
            if requests.sizes_from[home] & (1 << ask):
                continue
            requests.sizes_from[home] |= 1 << ask
        _request(game, requests, unit, resource, ask)


def _request(game: Game, requests: Requests, unit: int, resource: int, ask: int) -> None:
    requests.miner[requests.n_miners], requests.asks[requests.n_miners] = unit, ask
    requests.n_miners += 1
    for cell in reach(game.unit_cell[unit]):
        if game.resource[cell] == resource:
            if requests.askers[cell] == 0:
                requests.worked[requests.n_worked] = cell
                requests.n_worked += 1
            requests.askers[cell] += 1
            requests.demand[cell] += ask


def _ration(game: Game, requests: Requests, cell: int) -> None:
    """Settle what the deposit gives each request, and take the total from it."""
    askers, demand = requests.askers[cell], requests.demand[cell]
    requests.askers[cell] = requests.demand[cell] = 0
    if demand == 0 or game.amount[cell] >= demand + askers:
        requests.ration[cell] = _MAX_ASKED
        game.amount[cell] -= demand
    else:
        _tally_sizes(game, requests, cell)
        _share_scarce(game, requests, cell, askers)


def _tally_sizes(game: Game, requests: Requests, cell: int) -> None:
    for size in range(_MAX_ASKED + 1):
        requests.by_size[size] = 0
    for index in range(requests.n_miners):
        if in_reach(game.unit_cell[requests.miner[index]], cell):
            requests.by_size[requests.asks[index]] += 1


def _share_scarce(game: Game, requests: Requests, cell: int, askers: int) -> None:
    """Raise everyone's share together, one size of request at a time.

    Whenever less is left than one piece for each request of that round, the rest is destroyed.
    """
    left, level = game.amount[cell], 0
    for size in range(_MAX_ASKED + 1):
        if requests.by_size[size] > 0 and left > 0:
            rise = min(size - level, left // askers)
            level += rise
            left -= rise * askers
            if left < askers:
                left = 0
            askers -= requests.by_size[size]
    game.amount[cell], requests.ration[cell] = left, level


def _deliver(game: Game, requests: Requests, resource: int) -> None:
    for index in range(requests.n_miners):
        unit = requests.miner[index]
        home = game.unit_cell[unit]
        mined = 0
        for cell in reach(home):
            if game.resource[cell] == resource:
                mined += min(requests.asks[index], requests.ration[cell])
        if is_city(game, home):
            game.city_fuel[game.city_at[home]] += mined * FUEL_VALUE[resource]
            requests.sizes_from[home] = 0
        else:
            game.cargo[resource][unit] += min(mined, cargo_space(game, unit))
