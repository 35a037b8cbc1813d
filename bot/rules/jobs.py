"""What the rule bot thinks a worker could earn on a cell. Every function here is a kernel.

A worker can mine, build, or fuel a city. Each job's value is roughly in city tiles.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..features.view import steps_in_time
from ..game.census import (
    MAX_CLUSTERS,
    Census,
    added_upkeep,
    fuel_yield,
    is_worth_reaching,
    shortfall_to_end,
    shortfall_tonight,
)
from ..game.constants import (
    COAL,
    CYCLE_TURNS,
    FOREST_CAP,
    TILE_COST,
    TILE_UPKEEP,
    TURNS,
    URANIUM,
    WOOD,
)
from ..game.record import ints
from ..game.state import (
    MAX_CELLS,
    MAX_TILES,
    Game,
    can_mine,
    cargo_fuel,
    cargo_space,
    cargo_total,
    dark_turns_left,
    dark_turns_tonight,
    is_vacant,
    neighbours,
    turns_to_night,
)


class Weights(NamedTuple):
    """Found by an evolution strategy against a cloned policy, on maps that no result uses."""

    patience: float = 1.0
    """A job is worth its value divided by this plus the steps to it."""
    mining: float = 1.1
    mining_rate: float = 1.3
    """The bonus for each further deposit in reach."""
    mining_on_site: float = 2.3
    """The bonus for mining where the worker can build without moving."""
    minerals: float = 1.1
    unresearched: float = 0.53
    elbow_room: float = 1.1
    """Deposits for each worker at which a cluster's appeal halves."""
    pioneering: float = 2.9
    thin_forest: float = 0.24
    """How much mining a nearly spent forest is held back."""
    building: float = 1.2
    snug: float = 0.66
    remote_site: float = 0.55
    doomed_site: float = 0.29
    fuelled_site: float = 0.8
    building_with_minerals: float = 0.19
    rescue: float = 1.0
    rescue_horizon: float = 8.9
    """Turns before dusk at which a rescue has half its value."""
    last_night: float = 3.2
    supply: float = 1.7
    supply_load: float = 0.39
    """How full a worker must be before it supplies a city for the long run."""
    big_city: float = 0.57
    young_city: float = 0.17
    """How much less a rescue matters on turn 0, when tiles are cheap, than at the end."""
    wood_supply: float = 0.23
    """How much a load of wood counts towards a city's long run."""
    shelter: float = 0.1


@dataclass
class Ledger:
    """What the workers planned so far have taken on."""

    booked: list[int] = ints(MAX_CELLS)
    miners: list[int] = ints(MAX_CLUSTERS)
    promised: list[int] = ints(MAX_TILES)
    """Fuel on its way to each city."""


class Outlook(NamedTuple):
    game: Game
    team: int
    census: Census
    ledger: Ledger
    weights: Weights


def fuel_mined(outlook: Outlook, cell: int) -> int:
    return fuel_yield(outlook.game, outlook.census, outlook.team, cell)


def mining_value(outlook: Outlook, cell: int) -> float:
    game, team, census, _, weights = outlook
    value = 0.0
    if census.deposits_near[WOOD][cell]:
        health = census.poorest_forest[cell] / FOREST_CAP
        ending = TURNS - game.turn <= CYCLE_TURNS
        spared = 1.0 if ending else health / (health + weights.thin_forest * game.turn / 100)
        value += spared * (1 + weights.mining_rate * census.deposits_near[WOOD][cell])
    for resource in (COAL, URANIUM):
        if census.deposits_near[resource][cell] and is_worth_reaching(game, team, resource):
            keen = weights.minerals if can_mine(game, team, resource) else weights.unresearched
            value += keen * (1 + weights.mining_rate * census.deposits_near[resource][cell])
    value *= (1 + weights.mining_on_site * is_vacant(game, cell)) / (1 + weights.mining_rate)
    return weights.mining * value * _appeal(outlook, cell)


def building_value(outlook: Outlook, unit: int, cell: int, steps: int) -> float:
    game, team, census, _, weights = outlook
    beside, mined = census.tiles_near[team][cell], fuel_mined(outlook, cell)
    upkeep = max(added_upkeep(census, team, cell), 0)
    spare_tonight = spare_to_end = -1
    for other in neighbours(cell):
        if game.owner[other] == team:
            spare_tonight = max(spare_tonight, -shortfall_tonight(game, game.city_at[other]))
            spare_to_end = max(spare_to_end, -shortfall_to_end(game, game.city_at[other]))
    value = weights.building * (1 + weights.snug * beside)
    value *= 1 + _appeal(outlook, cell) if mined else weights.remote_site
    if spare_to_end >= upkeep * dark_turns_left(game.turn):
        return value + weights.fuelled_site * (1 + beside)
    if 2 * game.cargo[WOOD][unit] < TILE_COST:
        value *= weights.building_with_minerals
    dusk = turns_to_night(game.turn) - 2 * steps < 4
    doomed = dusk and mined < TILE_UPKEEP and spare_tonight < upkeep * dark_turns_tonight(game.turn)
    return value * weights.doomed_site if doomed else value


def fuel_offered(outlook: Outlook, unit: int, cell: int) -> int:
    """What the worker brings to the city tile, and what it would mine from there tonight."""
    mined = 0 if outlook.ledger.booked[cell] else fuel_mined(outlook, cell)
    return cargo_fuel(outlook.game, unit) + mined * dark_turns_tonight(outlook.game.turn)


def fuelling_value(outlook: Outlook, unit: int, cell: int, steps: int) -> float:
    game, _, _, ledger, weights = outlook
    city, value = game.city_at[cell], 0.0
    size, upkeep = game.city_size[city], max(game.city_upkeep[city], 1)
    if steps > 1 + steps_in_time(game.turn, game.city_fuel[city] // upkeep):
        return 0.0
    need = shortfall_tonight(game, city) - ledger.promised[city]
    if need > 0:
        early = max(turns_to_night(game.turn) - 2 * steps, 0) / weights.rescue_horizon
        stakes = weights.rescue * (weights.last_night if TURNS - game.turn <= CYCLE_TURNS else 1.0)
        stakes /= 1 + weights.young_city * 4 * (1 - game.turn / TURNS) ** 2
        value += stakes * size * min(fuel_offered(outlook, unit, cell) / need, 1.0) / (1 + early**2)
    need = shortfall_to_end(game, city) - ledger.promised[city]
    if need > 0 and cargo_total(game, unit) > weights.supply_load * cargo_space(game, unit) * 3:
        tiles_kept = (
            size * min(cargo_fuel(game, unit), need) / (upkeep * dark_turns_left(game.turn))
        )
        if 2 * game.cargo[WOOD][unit] > TILE_COST:
            tiles_kept *= weights.wood_supply
        value += weights.supply * tiles_kept * size**weights.big_city
    return value


def _appeal(outlook: Outlook, cell: int) -> float:
    """How much the cell's cluster attracts a worker.

    Large clusters with few of our workers appeal most, and most of all those with none.
    """
    cluster = outlook.census.cluster[cell]
    size, miners = outlook.census.cluster_size[cluster], outlook.ledger.miners[cluster]
    appeal = size / (size + outlook.weights.elbow_room * (1 + miners))
    return appeal * (1 + outlook.weights.pioneering * size / (size + 4)) if miners == 0 else appeal
