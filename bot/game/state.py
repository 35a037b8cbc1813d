"""The state of one game, and small questions about it. Every function here is a kernel."""

from __future__ import annotations

from dataclasses import dataclass

from .constants import (
    CAPACITY,
    COAL,
    CYCLE_TURNS,
    DAY_TURNS,
    FUEL_VALUE,
    NIGHT_TURNS,
    NO_RESOURCE,
    RESEARCH_NEEDED,
    TURNS,
    URANIUM,
    WOOD,
)
from .record import floats, ints

MAX_SIZE = 32
STRIDE = MAX_SIZE + 2
MAX_CELLS = STRIDE**2
MAX_UNITS = 1024
MAX_TILES = 1024

NOBODY, OFF_MAP = 2, 3
"""Values of `Game.owner` beside the two teams."""


@dataclass
class Game:
    """Flat arrays, of which only the first `n_*` entries count.

    A cell is an index into the largest map with a border, so a neighbour is always a valid index.
    Units and cities are sorted by id, and "unit" or "city" means a position in those arrays, which
    lasts one turn. Tiles are grouped by city, in the order they joined it.
    """

    width: int = ints()
    height: int = ints()
    turn: int = ints()
    research: list[int] = ints(2)
    unit_count: list[int] = ints(2)
    tile_count: list[int] = ints(2)
    last_unit_id: int = ints()
    last_city_id: int = ints()

    resource: list[int] = ints(MAX_CELLS)
    amount: list[int] = ints(MAX_CELLS)
    road: list[float] = floats(MAX_CELLS)
    owner: list[int] = ints(MAX_CELLS)
    """The team with a city tile on the cell, NOBODY or OFF_MAP. The next three need a team here."""
    city_at: list[int] = ints(MAX_CELLS)
    tile_cooldown: list[float] = floats(MAX_CELLS)
    shared_edges: list[int] = ints(MAX_CELLS)

    n_deposits: int = ints()
    deposit_cell: list[int] = ints(MAX_SIZE**2)
    """The cells that hold a resource, by x and then y."""

    n_units: int = ints()
    unit_id: list[int] = ints(MAX_UNITS)
    unit_team: list[int] = ints(MAX_UNITS)
    unit_kind: list[int] = ints(MAX_UNITS)
    unit_cell: list[int] = ints(MAX_UNITS)
    unit_cooldown: list[float] = floats(MAX_UNITS)
    cargo: list[list[int]] = ints(3, MAX_UNITS)
    """[resource][unit]"""

    n_cities: int = ints()
    city_id: list[int] = ints(MAX_TILES)
    city_team: list[int] = ints(MAX_TILES)
    city_fuel: list[int] = ints(MAX_TILES)
    city_upkeep: list[int] = ints(MAX_TILES)
    city_size: list[int] = ints(MAX_TILES)

    n_tiles: int = ints()
    tile_cell: list[int] = ints(MAX_TILES)
    tile_city: list[int] = ints(MAX_TILES)


def clear(game: Game, width: int, height: int) -> None:
    """Make `game` an empty map at turn 0."""
    game.width, game.height = width, height
    game.turn = game.last_unit_id = game.last_city_id = 0
    game.n_deposits = game.n_units = game.n_cities = game.n_tiles = 0
    for team in range(2):
        game.research[team] = game.unit_count[team] = game.tile_count[team] = 0
    for cell in range(cell_count(game)):
        inside = 0 <= x_of(cell) < width and 0 <= y_of(cell) < height
        game.owner[cell] = NOBODY if inside else OFF_MAP
        game.resource[cell] = NO_RESOURCE
        game.amount[cell] = 0
        game.road[cell] = 0.0


def cell_count(game: Game) -> int:
    """One more than the last cell in use, the border included."""
    return STRIDE * (game.height + 2)


def cell_at(x: int, y: int) -> int:
    return (y + 1) * STRIDE + x + 1


def x_of(cell: int) -> int:
    return cell % STRIDE - 1


def y_of(cell: int) -> int:
    return cell // STRIDE - 1


def neighbours(cell: int) -> tuple[int, int, int, int]:
    """Return the cells to the north, east, south and west."""
    return cell - STRIDE, cell + 1, cell + STRIDE, cell - 1


def reach(cell: int) -> tuple[int, int, int, int, int]:
    """The cell in each direction, the centre last: where a unit can move, mine or transfer."""
    return cell - STRIDE, cell + 1, cell + STRIDE, cell - 1, cell


def corners(cell: int) -> tuple[int, int, int, int]:
    return cell - STRIDE - 1, cell - STRIDE + 1, cell + STRIDE - 1, cell + STRIDE + 1


def in_reach(cell: int, other: int) -> bool:
    return abs(cell - other) <= 1 or abs(cell - other) == STRIDE


def is_city(game: Game, cell: int) -> bool:
    return game.owner[cell] < NOBODY


def is_vacant(game: Game, cell: int) -> bool:
    """Whether a city tile could be built here."""
    return game.owner[cell] == NOBODY and game.resource[cell] == NO_RESOURCE


def can_enter(game: Game, team: int, cell: int) -> bool:
    return game.owner[cell] == NOBODY or game.owner[cell] == team


def can_mine(game: Game, team: int, resource: int) -> bool:
    return resource != NO_RESOURCE and game.research[team] >= RESEARCH_NEEDED[resource]


def cargo_total(game: Game, unit: int) -> int:
    return game.cargo[WOOD][unit] + game.cargo[COAL][unit] + game.cargo[URANIUM][unit]


def cargo_space(game: Game, unit: int) -> int:
    return CAPACITY[game.unit_kind[unit]] - cargo_total(game, unit)


def cargo_fuel(game: Game, unit: int) -> int:
    """What the unit's cargo is worth to a city."""
    return (
        game.cargo[WOOD][unit] * FUEL_VALUE[WOOD]
        + game.cargo[COAL][unit] * FUEL_VALUE[COAL]
        + game.cargo[URANIUM][unit] * FUEL_VALUE[URANIUM]
    )


def find_unit(game: Game, unit_id: int) -> int:
    """The unit with this id, or -1."""
    low, high = 0, int(game.n_units)
    while low < high:
        middle = (low + high) >> 1
        if game.unit_id[middle] < unit_id:
            low = middle + 1
        else:
            high = middle
    return low if low < game.n_units and game.unit_id[low] == unit_id else -1


def is_night(turn: int) -> bool:
    return turn % CYCLE_TURNS >= DAY_TURNS


def turns_to_night(turn: int) -> int:
    """Turns of daylight left, this one included; 0 at night."""
    return max(DAY_TURNS - turn % CYCLE_TURNS, 0)


def dark_turns_tonight(turn: int) -> int:
    """Turns still to pay for in this night, or by day in the coming one."""
    return min(CYCLE_TURNS - turn % CYCLE_TURNS, NIGHT_TURNS)


def dark_turns_left(turn: int) -> int:
    """Night turns still to pay for in the whole game."""
    later_nights = TURNS // CYCLE_TURNS - 1 - turn // CYCLE_TURNS
    return dark_turns_tonight(turn) + NIGHT_TURNS * later_nights


def is_over(game: Game) -> bool:
    return (
        game.turn >= TURNS
        or game.unit_count[0] + game.tile_count[0] == 0
        or game.unit_count[1] + game.tile_count[1] == 0
    )


def leader(game: Game) -> int:
    """The team with more city tiles, then more units; NOBODY in a tie."""
    lead = game.tile_count[0] - game.tile_count[1]
    if lead == 0:
        lead = game.unit_count[0] - game.unit_count[1]
    if lead == 0:
        return NOBODY
    return 0 if lead > 0 else 1
