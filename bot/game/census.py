"""Counts what is on and around each cell, for both teams. Every function here is a kernel."""

from __future__ import annotations

from dataclasses import dataclass

from .constants import (
    ADJACENCY_BONUS,
    FOREST_CAP,
    FUEL_VALUE,
    MINING_RATE,
    NO_RESOURCE,
    RESEARCH_NEEDED,
    TILE_UPKEEP,
    WOOD,
)
from .record import ints
from .state import (
    MAX_CELLS,
    MAX_TILES,
    MAX_UNITS,
    Game,
    can_mine,
    cargo_fuel,
    cargo_space,
    cell_at,
    cell_count,
    corners,
    dark_turns_left,
    dark_turns_tonight,
    is_city,
    is_vacant,
    neighbours,
    reach,
)

MAX_CLUSTERS = 257
NO_CLUSTER = 0
"""A real index, whose totals are all zero."""


@dataclass
class Census:
    """Fields are [cell], [team][cell] or [resource][cell], and likewise for clusters."""

    units: list[list[int]] = ints(2, MAX_CELLS)
    ready: list[list[int]] = ints(2, MAX_CELLS)
    """Units that can act this turn."""
    roomiest: list[list[int]] = ints(2, MAX_CELLS)
    """The unit with the most cargo space, on cells that have units."""
    place_in_stack: list[int] = ints(MAX_UNITS)
    tiles_near: list[list[int]] = ints(2, MAX_CELLS)
    deposits_near: list[list[int]] = ints(3, MAX_CELLS)
    """Deposits that a worker here can reach."""
    poorest_forest: list[int] = ints(MAX_CELLS)
    richest_forest: list[int] = ints(MAX_CELLS)
    units_near: list[int] = ints(MAX_CELLS)
    """Units of either team that can reach the cell."""
    resource_left: list[int] = ints(3)

    city_income: list[int] = ints(MAX_TILES)
    """Fuel a turn that units mine from the city's tiles."""
    city_supply: list[int] = ints(MAX_TILES)
    """Fuel carried by the team's units that stand beside it."""

    city_forests: list[int] = ints(MAX_TILES)
    """Forests that touch it."""
    shortfall: list[int] = ints(2)
    """What a team's cities lack to last the game, and below, what its others have to spare."""
    surplus: list[int] = ints(2)
    carried: list[int] = ints(2)

    n_clusters: int = ints()
    cluster: list[int] = ints(MAX_CELLS)
    """The cluster of touching deposits that a worker here can reach."""
    cluster_size: list[int] = ints(MAX_CLUSTERS)
    cluster_amount: list[list[int]] = ints(3, MAX_CLUSTERS)
    cluster_units: list[list[int]] = ints(2, MAX_CLUSTERS)
    cluster_tiles: list[list[int]] = ints(2, MAX_CLUSTERS)
    cluster_gaps: list[int] = ints(MAX_CLUSTERS)
    """Vacant cells on its rim. A cluster with none is walled off."""
    pending: list[int] = ints(MAX_CELLS)


def take_census(game: Game, census: Census) -> None:
    for cell in range(cell_count(game)):
        census.units[0][cell] = census.units[1][cell] = 0
        census.ready[0][cell] = census.ready[1][cell] = 0
        census.tiles_near[0][cell] = census.tiles_near[1][cell] = 0
        census.deposits_near[0][cell] = census.deposits_near[1][cell] = 0
        census.deposits_near[2][cell] = census.cluster[cell] = census.units_near[cell] = 0
        census.poorest_forest[cell], census.richest_forest[cell] = FOREST_CAP, 0
    for tile in range(game.n_tiles):
        for cell in neighbours(game.tile_cell[tile]):
            census.tiles_near[game.owner[game.tile_cell[tile]]][cell] += 1
    _count_units(game, census)
    _count_deposits(game, census)
    _count_fuel_for_cities(game, census)
    _count_stores(game, census)
    _find_clusters(game, census)
    _survey_clusters(game, census)


def shortfall_tonight(game: Game, city: int) -> int:
    """Fuel the city lacks to see the next dawn; negative when it has some to spare."""
    return game.city_upkeep[city] * dark_turns_tonight(game.turn) - game.city_fuel[city]


def shortfall_to_end(game: Game, city: int) -> int:
    return game.city_upkeep[city] * dark_turns_left(game.turn) - game.city_fuel[city]


def added_upkeep(census: Census, team: int, cell: int) -> int:
    """What a tile built here would add to the team's upkeep; negative if it fills a hole."""
    return TILE_UPKEEP - 2 * ADJACENCY_BONUS * census.tiles_near[team][cell]


def is_worth_reaching(game: Game, team: int, resource: int) -> bool:
    """Whether the team can mine the resource, or is close enough to set out for it."""
    return 5 * game.research[team] >= 4 * RESEARCH_NEEDED[resource]


def usable_fuel(game: Game, census: Census, team: int, cluster: int) -> int:
    fuel = 0
    for resource in range(3):
        if is_worth_reaching(game, team, resource):
            fuel += census.cluster_amount[resource][cluster] * FUEL_VALUE[resource]
    return fuel


def pieces_mined(game: Game, census: Census, team: int, resource: int, cell: int) -> int:
    """Pieces a turn that a worker with room would mine here."""
    if not can_mine(game, team, resource):
        return 0
    return MINING_RATE[resource] * census.deposits_near[resource][cell]


def fuel_yield(game: Game, census: Census, team: int, cell: int) -> int:
    """Fuel a turn for a worker on the cell."""
    fuel = 0
    for resource in range(3):
        fuel += FUEL_VALUE[resource] * pieces_mined(game, census, team, resource, cell)
    return fuel


def _count_units(game: Game, census: Census) -> None:
    for unit in range(game.n_units):
        team, cell = game.unit_team[unit], game.unit_cell[unit]
        alone = census.units[team][cell] == 0
        if alone or cargo_space(game, unit) > cargo_space(game, census.roomiest[team][cell]):
            census.roomiest[team][cell] = unit
        census.place_in_stack[unit] = census.units[team][cell]
        census.units[team][cell] += 1
        census.ready[team][cell] += game.unit_cooldown[unit] < 1
        for other in reach(cell):
            census.units_near[other] += 1


def _count_deposits(game: Game, census: Census) -> None:
    census.resource_left[0] = census.resource_left[1] = census.resource_left[2] = 0
    for index in range(game.n_deposits):
        deposit = game.deposit_cell[index]
        resource, amount = game.resource[deposit], game.amount[deposit]
        census.resource_left[resource] += amount
        for cell in reach(deposit):
            census.deposits_near[resource][cell] += 1
            if resource == WOOD:
                census.poorest_forest[cell] = min(census.poorest_forest[cell], amount)
                census.richest_forest[cell] = max(census.richest_forest[cell], amount)


def _count_fuel_for_cities(game: Game, census: Census) -> None:
    for city in range(game.n_cities):
        census.city_income[city] = census.city_supply[city] = 0
    for unit in range(game.n_units):
        team, cell, counted = game.unit_team[unit], game.unit_cell[unit], -1
        if game.owner[cell] == team and census.place_in_stack[unit] == 0:
            census.city_income[game.city_at[cell]] += fuel_yield(game, census, team, cell)
        for other in neighbours(cell):
            if game.owner[other] == team and game.city_at[other] != counted:
                counted = game.city_at[other]
                census.city_supply[counted] += cargo_fuel(game, unit)


def _count_stores(game: Game, census: Census) -> None:
    for team in range(2):
        census.shortfall[team] = census.surplus[team] = census.carried[team] = 0
    for unit in range(game.n_units):
        census.carried[game.unit_team[unit]] += cargo_fuel(game, unit)
    for city in range(game.n_cities):
        census.city_forests[city] = 0
        census.shortfall[game.city_team[city]] += max(shortfall_to_end(game, city), 0)
        census.surplus[game.city_team[city]] -= min(shortfall_to_end(game, city), 0)
    for index in range(game.n_deposits):
        deposit, counted = game.deposit_cell[index], -1
        for cell in neighbours(deposit):
            wooded = game.resource[deposit] == WOOD
            if wooded and is_city(game, cell) and game.city_at[cell] != counted:
                counted = game.city_at[cell]
                census.city_forests[counted] += 1


def _find_clusters(game: Game, census: Census) -> None:
    cluster = NO_CLUSTER
    for index in range(game.n_deposits):
        if census.cluster[game.deposit_cell[index]] == NO_CLUSTER:
            cluster += 1
            census.cluster_size[cluster] = census.cluster_gaps[cluster] = 0
            for resource in range(3):
                census.cluster_amount[resource][cluster] = 0
            for team in range(2):
                census.cluster_units[team][cluster] = census.cluster_tiles[team][cluster] = 0
            _flood(game, census, game.deposit_cell[index], cluster)
    census.n_clusters = cluster


def _flood(game: Game, census: Census, start: int, cluster: int) -> None:
    """Label the deposits joined to `start` by sides or corners, and the cells beside them."""
    census.cluster[start], census.pending[0] = cluster, start
    waiting = 1
    while waiting:
        waiting -= 1
        deposit = census.pending[waiting]
        census.cluster_size[cluster] += 1
        census.cluster_amount[game.resource[deposit]][cluster] += game.amount[deposit]
        for cell in neighbours(deposit) + corners(deposit):
            if game.resource[cell] != NO_RESOURCE and census.cluster[cell] == NO_CLUSTER:
                census.cluster[cell], census.pending[waiting] = cluster, cell
                waiting += 1
        for cell in neighbours(deposit):
            census.cluster[cell] = cluster


def _survey_clusters(game: Game, census: Census) -> None:
    for y in range(game.height):
        for cell in range(cell_at(0, y), cell_at(game.width, y)):
            cluster = census.cluster[cell]
            if cluster != NO_CLUSTER:
                census.cluster_gaps[cluster] += is_vacant(game, cell)
                census.cluster_units[0][cluster] += census.units[0][cell]
                census.cluster_units[1][cluster] += census.units[1][cell]
                if is_city(game, cell):
                    census.cluster_tiles[game.owner[cell]][cluster] += 1
