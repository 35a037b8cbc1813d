"""Reads the lines that a referee sends each turn."""

from __future__ import annotations

from typing import Iterable

from .constants import RESOURCE_NAMES
from .state import Game, cell_at, clear, neighbours

END_OF_STATE = "D_DONE"
END_OF_COMMANDS = "D_FINISH"


def parse_state(lines: Iterable[str], width: int, height: int, turn: int) -> Game:
    """The state that `lines` describe. Other lines, such as the greeting, are skipped."""
    game = Game()
    clear(game, width, height)
    game.turn = turn
    found: dict[str, list[list[str]]] = {kind: [] for kind in ("rp", "r", "u", "c", "ct", "ccd")}
    for words in map(str.split, lines):
        if words and words[0] in found:
            found[words[0]].append(words[1:])
    for team, points in found["rp"]:
        game.research[_flag(team)] = int(points)
    for x, y, road in found["ccd"]:
        game.road[_cell(game, x, y)] = float(road)
    _read_deposits(game, found["r"])
    _read_units(game, found["u"])
    _read_cities(game, found["c"], found["ct"])
    return game


def _cell(game: Game, x: str, y: str) -> int:
    if not (0 <= int(x) < game.width and 0 <= int(y) < game.height):
        raise ValueError(f"({x}, {y}) is off the map")
    return cell_at(int(x), int(y))


def _flag(word: str) -> int:
    """A team, or a kind of unit."""
    return ("0", "1").index(word)


def _number(name: str) -> int:
    """7 for `u_7` or `c_7`."""
    return int(name[2:])


def _read_deposits(game: Game, rows: list[list[str]]) -> None:
    game.n_deposits = len(rows)
    for index, (name, x, y, amount) in enumerate(rows):
        cell = game.deposit_cell[index] = _cell(game, x, y)
        game.resource[cell] = RESOURCE_NAMES.index(name)
        game.amount[cell] = int(float(amount))


def _read_units(game: Game, rows: list[list[str]]) -> None:
    game.n_units = len(rows)
    by_age = sorted(rows, key=lambda row: _number(row[2]))
    for unit, (kind, team, name, x, y, cooldown, *cargo) in enumerate(by_age):
        game.unit_id[unit] = game.last_unit_id = _number(name)
        game.unit_kind[unit], game.unit_team[unit] = _flag(kind), _flag(team)
        game.unit_cell[unit] = _cell(game, x, y)
        game.unit_cooldown[unit] = float(cooldown)
        game.unit_count[_flag(team)] += 1
        for resource, amount in enumerate(cargo):
            game.cargo[resource][unit] = int(float(amount))


def _read_cities(game: Game, cities: list[list[str]], tiles: list[list[str]]) -> None:
    game.n_cities, game.n_tiles = len(cities), len(tiles)
    city_named = {}
    for city, (team, name, fuel, upkeep) in enumerate(cities):
        city_named[name] = city
        game.city_id[city] = game.last_city_id = _number(name)
        game.city_team[city] = _flag(team)
        game.city_fuel[city], game.city_upkeep[city] = int(float(fuel)), int(float(upkeep))
    for tile, (team, name, x, y, cooldown) in enumerate(tiles):
        cell = game.tile_cell[tile] = _cell(game, x, y)
        city = game.tile_city[tile] = game.city_at[cell] = city_named[name]
        game.owner[cell] = _flag(team)
        game.tile_cooldown[cell] = float(cooldown)
        game.city_size[city] += 1
        game.tile_count[_flag(team)] += 1
    for cell in game.tile_cell[: game.n_tiles]:
        owner = game.owner[cell]
        game.shared_edges[cell] = sum(game.owner[other] == owner for other in neighbours(cell))
