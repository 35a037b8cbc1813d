"""The board as planes, for a convolutional trunk. One drawing serves both teams.

A cell has team 0's planes, then team 1's, then the shared ones. Each is a byte: its value, from
about -1 to 1, times PLANE_SCALE. The functions that draw are kernels.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..game.actions import ACTIONS, target_of
from ..game.constants import CART, CYCLE_TURNS, NO_RESOURCE, TURNS, WOOD
from ..game.state import (
    NOBODY,
    STRIDE,
    Game,
    cargo_fuel,
    cargo_space,
    cargo_total,
    cell_at,
    dark_turns_left,
    dark_turns_tonight,
    is_night,
    turns_to_night,
    x_of,
    y_of,
)
from .view import squash

TEAM_PLANES = (
    *("tile", "tile_cooldown", "fuel_for_tonight", "fuel_for_game", "spare_tonight"),
    *("spare_to_end", "lasts_night", "lasts_game", "city_size", "upkeep"),
    *("unit", "stack", "ready", "cooldown", "cargo", "full", "fuel", "cart"),
    *("research", "coal_progress", "has_coal", "has_uranium", "spare_tiles", "tiles"),
)
SHARED_PLANES = (
    *("wood", "coal", "uranium", "wood_amount", "coal_amount", "uranium_amount", "road"),
    *("on_map", "turn", "phase", "night", "dark_tonight", "dusk", "last_cycle", "end_near", "size"),
)
PLANE_NAMES = (*(f"{name}_{team}" for team in "01" for name in TEAM_PLANES), *SHARED_PLANES)
PLANE_SCALE = 120

_PLANES, _EACH_TEAM, _SHARED = len(PLANE_NAMES), len(TEAM_PLANES), 2 * len(TEAM_PLANES)
_UNIT, _STACK, _RESEARCH = map(TEAM_PLANES.index, ("unit", "stack", "research"))
_AMOUNT, _ROAD, _CLOCK = map(PLANE_NAMES.index, ("wood_amount", "road", "on_map"))
_STEPS = np.array([target_of(0, action) for action in range(ACTIONS)])


class Board(NamedTuple):
    """Games of one size, and where on them each row of features lies."""

    planes: np.ndarray
    """[game, y, x, plane]"""
    here: np.ndarray
    """[row] the actor's cell, as `2 * place + team`. Places run over games, then y, then x."""
    there: np.ndarray
    """[row] likewise, the cell that the action leads to."""
    action: np.ndarray
    """[row] with ACTIONS added for a city tile's."""


def locate_rows(
    planes: np.ndarray, seat: np.ndarray, cell: np.ndarray, is_tile: np.ndarray, legal: np.ndarray
) -> Board:
    """Return the `Board` of those planes, with the cells of each row.

    The other arguments are by actor. `legal` is an [action] mask of each one's rows.
    """
    (_, height, width, _), (actor, action) = planes.shape, np.nonzero(legal)
    seat, cell = seat[actor].astype(np.int64), cell[actor]
    here, there = (
        2 * ((seat // 2 * height + cells // STRIDE - 1) * width + cells % STRIDE - 1) + seat % 2
        for cells in (cell, cell + _STEPS[action])
    )
    return Board(planes, here, there, action + ACTIONS * is_tile[actor])


def draw_background(game: Game, pixel: np.ndarray) -> None:
    """Write the [plane] values that every cell starts from."""
    for plane in range(_PLANES):
        pixel[plane] = 0
    _draw_clock(game, pixel)
    for team in range(2):
        _draw_team(game, team, pixel)


def draw_cells(game: Game, planes: np.ndarray) -> None:
    """Draw resources, roads, tiles and units over the background, into [y * width + x, plane]."""
    for y in range(game.height):
        for x in range(game.width):
            cell, pixel = cell_at(x, y), planes[y * game.width + x]
            if game.resource[cell] != NO_RESOURCE:
                pixel[_SHARED + game.resource[cell] - WOOD] = PLANE_SCALE
                pixel[_AMOUNT + game.resource[cell] - WOOD] = _byte(game.amount[cell] / 520)
            if game.owner[cell] == NOBODY:
                pixel[_ROAD] = _byte(game.road[cell] / 6)
            else:
                _draw_tile(game, cell, pixel)
    for unit in range(game.n_units):
        cell = game.unit_cell[unit]
        _draw_unit(game, unit, planes[y_of(cell) * game.width + x_of(cell)])


def _draw_clock(game: Game, pixel: np.ndarray) -> None:
    turn = game.turn
    values = (
        1.0,
        turn / TURNS,
        turn % CYCLE_TURNS / CYCLE_TURNS,
        1.0 * is_night(turn),
        dark_turns_tonight(turn) / 10,
        1 - min(turns_to_night(turn), 6) / 6,
        1.0 * (TURNS - turn <= CYCLE_TURNS),
        20 / (20 + TURNS - turn),
        game.width / 32,
    )
    _put(pixel, _CLOCK, values)


def _draw_team(game: Game, team: int, pixel: np.ndarray) -> None:
    research, tiles = game.research[team], game.tile_count[team]
    values = (
        min(research, 200) / 200,
        min(research, 50) / 50,
        1.0 * (research >= 50),
        1.0 * (research >= 200),
        squash(tiles - game.unit_count[team], 3),
        squash(tiles, 20),
    )
    _put(pixel, team * _EACH_TEAM + _RESEARCH, values)


def _draw_tile(game: Game, cell: int, pixel: np.ndarray) -> None:
    city = game.city_at[cell]
    fuel, upkeep, size = game.city_fuel[city], max(game.city_upkeep[city], 1), game.city_size[city]
    tonight, to_end = upkeep * dark_turns_tonight(game.turn), upkeep * dark_turns_left(game.turn)
    values = (
        1.0,
        game.tile_cooldown[cell] / 10,
        min(fuel / max(tonight, 1), 2.0) / 2,
        fuel / max(to_end, 1),
        squash(fuel - tonight, 150),
        squash(fuel - to_end, 800),
        1.0 * (fuel >= tonight),
        1.0 * (fuel >= to_end),
        squash(size, 4),
        upkeep / (23 * max(size, 1)),
    )
    _put(pixel, game.owner[cell] * _EACH_TEAM, values)


def _draw_unit(game: Game, unit: int, pixel: np.ndarray) -> None:
    """Draw a unit.

    In a stack, each plane keeps its largest value, and `stack` counts up to four more units.
    """
    first = game.unit_team[unit] * _EACH_TEAM
    values = (
        1.0,
        min(pixel[first + _STACK] / PLANE_SCALE + 0.25, 1.0) if pixel[first + _UNIT] else 0.0,
        1.0 * (game.unit_cooldown[unit] < 1),
        game.unit_cooldown[unit] / 4,
        cargo_total(game, unit) / 100,
        1.0 * (cargo_space(game, unit) == 0),
        squash(cargo_fuel(game, unit), 600),
        1.0 * (game.unit_kind[unit] == CART),
    )
    for index in range(len(values)):
        plane = first + _UNIT + index
        pixel[plane] = max(pixel[plane], _byte(values[index]))


def _put(pixel: np.ndarray, first: int, values: tuple[float, ...]) -> None:
    for index in range(len(values)):
        pixel[first + index] = _byte(values[index])


def _byte(value: float) -> int:
    return max(min(math.floor(value * PLANE_SCALE + 0.5), 127), -127)
