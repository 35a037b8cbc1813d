"""Writes a state as the protocol's lines."""

import numpy as np

from luxkit.arena.jit.kernel import Kernel
from luxkit.bot.game.constants import COAL, URANIUM, WOOD
from luxkit.bot.game.record import member
from luxkit.bot.game.state import Game, cell_at, x_of, y_of

_TEMPLATES = np.array(
    [
        list(line.ljust(32, b"\0"))
        for line in (
            b"r wood # # #\n",
            b"r coal # # #\n",
            b"r uranium # # #\n",
            b"rp # #\n",
            b"u # # u_# # # # # # #\n",
            b"c # c_# # #\n",
            b"ct # c_# # # #\n",
            b"ccd # # #\n",
            b"D_DONE",
        )
    ],
    np.uint8,
)
_RESEARCH, _UNIT, _CITY, _TILE, _ROAD, _DONE = range(3, 9)
_BLANK, _ZERO, _POINT, _MINUS = b"#0.-"
_MILLIONTHS = 10**6
_MAX_TEXT_LENGTH = 1 << 19


def format_state(games: np.ndarray, index: int = 0) -> str:
    """The lines from `rp 0 ...` to `D_DONE`, with no final newline."""
    text = np.empty(_MAX_TEXT_LENGTH, np.uint8)
    return text[: _write_state(games, int(index), text, np.empty(9))].tobytes().decode()


@Kernel
def _write_state(games: np.ndarray, index: int, text: np.ndarray, values: np.ndarray) -> int:
    game, at = member(games, index), 0
    for team in range(2):
        values[0], values[1] = team, game.research[team]
        at = _write_line(text, at, _RESEARCH, values)
    for deposit in range(game.n_deposits):
        cell = game.deposit_cell[deposit]
        values[0], values[1], values[2] = x_of(cell), y_of(cell), game.amount[cell]
        at = _write_line(text, at, game.resource[cell], values)
    at = _write_units(game, text, at, values)
    at = _write_cities(game, text, at, values)
    at = _write_roads(game, text, at, values)
    return _write_line(text, at, _DONE, values)


def _write_units(game: Game, text: np.ndarray, at: int, values: np.ndarray) -> int:
    for team in range(2):
        for unit in range(game.n_units):
            if game.unit_team[unit] == team:
                cell = game.unit_cell[unit]
                values[0], values[1], values[2] = game.unit_kind[unit], team, game.unit_id[unit]
                values[3], values[4] = x_of(cell), y_of(cell)
                values[5], values[6] = game.unit_cooldown[unit], game.cargo[WOOD][unit]
                values[7], values[8] = game.cargo[COAL][unit], game.cargo[URANIUM][unit]
                at = _write_line(text, at, _UNIT, values)
    return at


def _write_cities(game: Game, text: np.ndarray, at: int, values: np.ndarray) -> int:
    for city in range(game.n_cities):
        values[0], values[1] = game.city_team[city], game.city_id[city]
        values[2], values[3] = game.city_fuel[city], game.city_upkeep[city]
        at = _write_line(text, at, _CITY, values)
    for tile in range(game.n_tiles):
        city, cell = game.tile_city[tile], game.tile_cell[tile]
        values[0], values[1] = game.city_team[city], game.city_id[city]
        values[2], values[3] = x_of(cell), y_of(cell)
        values[4] = game.tile_cooldown[cell]
        at = _write_line(text, at, _TILE, values)
    return at


def _write_roads(game: Game, text: np.ndarray, at: int, values: np.ndarray) -> int:
    for y in range(game.height):
        for x in range(game.width):
            road = game.road[cell_at(x, y)]
            if road != 0:
                values[0], values[1], values[2] = x, y, road
                at = _write_line(text, at, _ROAD, values)
    return at


def _write_line(text: np.ndarray, at: int, template: int, values: np.ndarray) -> int:
    used = 0
    for column in range(_TEMPLATES.shape[1]):
        letter = _TEMPLATES[template, column]
        if letter == 0:
            break
        if letter == _BLANK:
            at = _write_number(text, at, values[used])
            used += 1
        else:
            text[at] = letter
            at += 1
    return at


def _write_number(text: np.ndarray, at: int, value: float) -> int:
    """Write a number to six decimals, without trailing zeros, and return the next position."""
    if value < 0:
        text[at] = _MINUS
        at += 1
    whole, fraction = divmod(int(abs(value) * _MILLIONTHS + 0.5), _MILLIONTHS)
    digits = 1
    while whole >= 10**digits:
        digits += 1
    for place in range(digits - 1, -1, -1):
        text[at + place] = _ZERO + whole % 10
        whole //= 10
    at += digits
    if fraction:
        text[at] = _POINT
        at += 1
    while fraction:
        digit, fraction = divmod(fraction * 10, _MILLIONTHS)
        text[at] = _ZERO + digit
        at += 1
    return at
