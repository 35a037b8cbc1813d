"""How far every cell is from each kind of goal, for one team. Every function here is a kernel.

All goals are relaxed together in sweeps over one flat array, `cell * GOALS + goal`, which compiles
to vector instructions. An entry is `steps * STEP + the goal's cell`, so a minimum finds both.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..game.census import (
    Census,
    is_worth_reaching,
    shortfall_to_end,
    shortfall_tonight,
    usable_fuel,
)
from ..game.constants import COAL, URANIUM, WOOD
from ..game.record import ints
from ..game.state import MAX_CELLS, NOBODY, STRIDE, Game, can_mine, cell_at, is_vacant, neighbours

GOALS = 16
(
    WOOD_SPOT,  # These four are cells to mine from that no unit is on.
    RICH_WOOD_SPOT,
    COAL_SPOT,
    URANIUM_SPOT,
    ANY_MINING,
    UNCLAIMED,  # A cluster with none of our units. Small ones count as further away.
    OWN_CITY,
    SAFE_CITY,  # Lasts the night.
    DYING_CITY,  # Does not.
    NEEDY_CITY,  # Does not last the game.
    BIG_NEEDY_CITY,  # Likewise, with small ones counted as further away.
    OWN_UNIT,
    ENEMY_UNIT,  # Along the enemy's paths: their cities are open, and ours are walls.
    RESOURCE_SITE,  # The three kinds of building site avoid our cities, which would take the cargo.
    SNUG_SITE,  # Touches two of our tiles.
    FUELLED_SITE,  # Touches a city that lasts the game.
) = range(GOALS)

FAR = 63
STEP = 2048
_RICH_FOREST = 400
_CITY_DETOUR = 6
_ROUNDS = 3
"""Enough for all but paths that wind like a maze, which come out too long."""
_NARROW = 0xFFFFFF
"""Changes no value, and tells the compiler that 32-bit vector lanes will do."""
_ROW = STRIDE * GOALS


@dataclass
class Routes:
    nearest: list[int] = ints(MAX_CELLS * GOALS)
    cost: list[int] = ints(MAX_CELLS * GOALS)


def steps_to(routes: Routes, goal: int, cell: int) -> int:
    """Return the steps from the cell to the nearest such goal, or FAR if none can be reached."""
    return routes.nearest[cell * GOALS + goal] // STEP


def goal_cell(routes: Routes, goal: int, cell: int) -> int:
    """Where the route from `cell` ends; cell 0, off the map, when there is none."""
    return routes.nearest[cell * GOALS + goal] % STEP


def find_routes(game: Game, census: Census, team: int, routes: Routes) -> None:
    for y in range(-1, game.height + 1):
        for at in range(cell_at(-1, y) * GOALS, cell_at(game.width + 1, y) * GOALS):
            routes.nearest[at], routes.cost[at] = FAR * STEP, STEP
    for y in range(game.height):
        for cell in range(cell_at(0, y), cell_at(game.width, y)):
            if census.cluster[cell] and game.owner[cell] != 1 - team:
                _mark_mining(game, census, team, routes, cell)
            if census.tiles_near[team][cell] and is_vacant(game, cell):
                _mark_sites(game, census, team, routes, cell)
    for tile in range(game.n_tiles):
        _mark_tile(game, team, routes, game.tile_cell[tile])
    for unit in range(game.n_units):
        ours = game.unit_team[unit] == team
        _mark(routes, OWN_UNIT if ours else ENEMY_UNIT, game.unit_cell[unit], 0)
    for _ in range(_ROUNDS):
        _sweep_down(game, routes)
        _sweep_up(game, routes)


def _mark(routes: Routes, goal: int, cell: int, handicap: int) -> None:
    routes.nearest[cell * GOALS + goal] = handicap * STEP + cell


def _mark_mining(game: Game, census: Census, team: int, routes: Routes, cell: int) -> None:
    cluster = census.cluster[cell]
    free = game.owner[cell] == NOBODY and census.units[0][cell] + census.units[1][cell] == 0
    for resource, goal in ((WOOD, WOOD_SPOT), (COAL, COAL_SPOT), (URANIUM, URANIUM_SPOT)):
        if census.deposits_near[resource][cell]:
            if free and is_worth_reaching(game, team, resource):
                _mark(routes, goal, cell, 0)
            if can_mine(game, team, resource):
                _mark(routes, ANY_MINING, cell, 0)
    if free and census.richest_forest[cell] >= _RICH_FOREST:
        _mark(routes, RICH_WOOD_SPOT, cell, 0)
    if census.cluster_units[team][cluster] == 0 and usable_fuel(game, census, team, cluster):
        _mark(routes, UNCLAIMED, cell, max(6 - census.cluster_size[cluster], 0))
    if is_vacant(game, cell):
        _mark(routes, RESOURCE_SITE, cell, 0)


def _mark_sites(game: Game, census: Census, team: int, routes: Routes, cell: int) -> None:
    if census.tiles_near[team][cell] >= 2:
        _mark(routes, SNUG_SITE, cell, 0)
    for other in neighbours(cell):
        if game.owner[other] == team and shortfall_to_end(game, game.city_at[other]) <= 0:
            _mark(routes, FUELLED_SITE, cell, 0)


def _mark_tile(game: Game, team: int, routes: Routes, cell: int) -> None:
    at, city = cell * GOALS, game.city_at[cell]
    if game.owner[cell] != team:
        for goal in range(GOALS):
            routes.cost[at + goal] = STEP if goal == ENEMY_UNIT else FAR * STEP
        return
    routes.cost[at + ENEMY_UNIT] = FAR * STEP
    for goal in range(RESOURCE_SITE, GOALS):
        routes.cost[at + goal] = _CITY_DETOUR * STEP
    _mark(routes, OWN_CITY, cell, 0)
    _mark(routes, DYING_CITY if shortfall_tonight(game, city) > 0 else SAFE_CITY, cell, 0)
    if shortfall_to_end(game, city) > 0:
        _mark(routes, NEEDY_CITY, cell, 0)
        _mark(routes, BIG_NEEDY_CITY, cell, 16 // (1 + game.city_size[city]))


def _sweep_down(game: Game, routes: Routes) -> None:
    """Improve each entry from the north and west. As plain Python, `min` would double the time."""
    nearest, cost = routes.nearest, routes.cost
    for y in range(game.height):
        first = cell_at(0, y) * GOALS
        for offset in range(game.width * GOALS):
            at = first + offset
            west, north, known = nearest[at - GOALS], nearest[at - _ROW], nearest[at]
            found = (west if west < north else north) + cost[at] & _NARROW
            nearest[at] = found if found < known else known


def _sweep_up(game: Game, routes: Routes) -> None:
    """Improve each entry from the south and east."""
    nearest, cost = routes.nearest, routes.cost
    for y in range(game.height):
        last = cell_at(game.width, game.height - 1 - y) * GOALS - 1
        for offset in range(game.width * GOALS):
            at = last - offset
            east, south, known = nearest[at + GOALS], nearest[at + _ROW], nearest[at]
            found = (east if east < south else south) + cost[at] & _NARROW
            nearest[at] = found if found < known else known
