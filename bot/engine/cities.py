"""How cities are founded, grow, merge and go dark.

Two workers in a stack can both build on one cell in one turn. The official engine then lists that
cell twice, so tiles here are a list of their own and not just a property of cells.
"""

from __future__ import annotations

from ..game.constants import ADJACENCY_BONUS, MAX_ROAD, TILE_UPKEEP
from ..game.state import MAX_TILES, NOBODY, Game, is_city, neighbours


def build_tile(game: Game, team: int, cell: int) -> None:
    """Build a city tile.

    The first friendly neighbour's city takes the tile, and absorbs the other neighbours'.
    """
    if game.n_tiles == MAX_TILES:
        raise OverflowError("a game has more city tiles than the state can hold")
    city, friends = -1, 0
    for other in neighbours(cell):
        if game.owner[other] == team:
            friends += 1
            game.shared_edges[other] += 1
            if city < 0:
                city = game.city_at[other]
    if city < 0:
        city = _found_city(game, team)
    game.owner[cell], game.city_at[cell], game.shared_edges[cell] = team, city, friends
    game.road[cell], game.tile_cooldown[cell] = MAX_ROAD, 0.0
    game.tile_cell[game.n_tiles], game.tile_city[game.n_tiles] = cell, city
    game.n_tiles += 1
    for other in neighbours(cell):
        if game.owner[other] == team and game.city_at[other] != city:
            _merge(game, city, game.city_at[other])
    _tidy(game)


def burn_city_fuel(game: Game) -> None:
    """One night turn: a city that cannot pay its whole upkeep vanishes, roads and all."""
    any_dark = False
    for city in range(game.n_cities):
        game.city_fuel[city] -= game.city_upkeep[city]
        any_dark |= game.city_fuel[city] < 0
    if any_dark:
        for tile in range(game.n_tiles):
            if game.city_fuel[game.tile_city[tile]] < 0:
                game.owner[game.tile_cell[tile]] = NOBODY
                game.road[game.tile_cell[tile]] = 0.0
        _tidy(game)


def _found_city(game: Game, team: int) -> int:
    city = game.n_cities
    game.n_cities += 1
    game.last_city_id += 1
    game.city_id[city], game.city_team[city], game.city_fuel[city] = game.last_city_id, team, 0
    return city


def _merge(game: Game, city: int, other: int) -> None:
    """Hand `other`'s fuel and tiles to `city`. The tiles go to the end of the list, in order."""
    game.city_fuel[city] += game.city_fuel[other]
    tile = 0
    for _ in range(game.n_tiles):
        if game.tile_city[tile] == other:
            game.tile_city[tile] = game.city_at[game.tile_cell[tile]] = city
            for later in range(tile + 1, game.n_tiles):
                _swap_with_previous(game, later)
        else:
            tile += 1


def _swap_with_previous(game: Game, tile: int) -> None:
    game.tile_cell[tile - 1], game.tile_cell[tile] = game.tile_cell[tile], game.tile_cell[tile - 1]
    game.tile_city[tile - 1], game.tile_city[tile] = game.tile_city[tile], game.tile_city[tile - 1]


def _tidy(game: Game) -> None:
    """Restore the state's order and totals after tiles came, went or changed city."""
    _regroup_tiles(game)
    _total_up(game)
    for city in range(game.n_cities - 1, -1, -1):
        if game.city_size[city] == 0:
            _remove_city(game, city)


def _regroup_tiles(game: Game) -> None:
    """Drop tiles that have vanished, and sort the rest by city without disturbing their order."""
    kept = 0
    for tile in range(game.n_tiles):
        if is_city(game, game.tile_cell[tile]):
            game.tile_cell[kept], game.tile_city[kept] = game.tile_cell[tile], game.tile_city[tile]
            place = kept
            while place > 0 and game.tile_city[place - 1] > game.tile_city[place]:
                _swap_with_previous(game, place)
                place -= 1
            kept += 1
    game.n_tiles = kept


def _total_up(game: Game) -> None:
    game.tile_count[0] = game.tile_count[1] = 0
    for city in range(game.n_cities):
        game.city_size[city] = game.city_upkeep[city] = 0
    for tile in range(game.n_tiles):
        city, cell = game.tile_city[tile], game.tile_cell[tile]
        game.city_size[city] += 1
        game.city_upkeep[city] += TILE_UPKEEP - ADJACENCY_BONUS * game.shared_edges[cell]
        game.tile_count[game.city_team[city]] += 1


def _remove_city(game: Game, city: int) -> None:
    game.n_cities -= 1
    for later in range(city, game.n_cities):
        game.city_id[later] = game.city_id[later + 1]
        game.city_team[later] = game.city_team[later + 1]
        game.city_fuel[later] = game.city_fuel[later + 1]
        game.city_upkeep[later] = game.city_upkeep[later + 1]
        game.city_size[later] = game.city_size[later + 1]
    for tile in range(game.n_tiles):
        if game.tile_city[tile] > city:
            if game.city_at[game.tile_cell[tile]] == game.tile_city[tile]:
                game.city_at[game.tile_cell[tile]] -= 1
            game.tile_city[tile] -= 1
