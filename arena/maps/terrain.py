"""Lays out a map's resources, drawing random numbers in exactly the official order.

Half the map is sown, the deposits drift into clusters and spill over, and the half is mirrored.
"""

import math
from dataclasses import dataclass

import numpy as np

from luxkit.arena.maps.arc4 import Arc4, below, uniform
from luxkit.bot.game.constants import NO_RESOURCE, URANIUM
from luxkit.bot.game.record import floats, ints
from luxkit.bot.game.state import MAX_SIZE

# By resource:
_DENSITY = (0.21, 0.11, 0.055)
_DENSITY_SPREAD = (0.01, 0.02, 0.04)
_NEIGHBOURS_TO_SURVIVE = (2, 2, 1)
_NEIGHBOURS_TO_SPROUT = (5, 5, 7)
_MIN_AMOUNT = (300, 350, 300)
_AMOUNT_SPREAD = (100, 75, 50)
_MIN_TOTAL = (2000, 1500, 300)

_DRIFTS = 10
_RANGE = 5
_SPILL_CHANCE = 0.05
RING = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
"""The eight cells around one, as (dx, dy)."""

_PUSH = np.array(
    [
        [
            math.copysign((along / (abs(along) + abs(across) or 1)) ** 2, along)
            for across in range(-_RANGE, _RANGE + 1)
        ]
        for along in range(-_RANGE, _RANGE + 1)
    ]
)
"""The push along one axis from an unlike deposit, by offset; a like one pulls as hard."""


@dataclass
class Terrain:
    """Grids are [y][x]."""

    width: int = ints()
    height: int = ints()
    side_by_side: int = ints()
    """1 when the teams' halves are left and right, 0 when they are top and bottom."""
    half_width: float = floats()
    half_height: float = floats()
    resource: list[list[int]] = ints(MAX_SIZE, MAX_SIZE)
    amount: list[list[int]] = ints(MAX_SIZE, MAX_SIZE)
    sown: list[list[int]] = ints(MAX_SIZE, MAX_SIZE)
    n_lifted: int = ints()
    lifted: list[list[int]] = ints(4, MAX_SIZE**2)
    """The x, y, resource and amount of each deposit, while it is off the grid."""


def lay_out(land: Terrain, rng: Arc4, width: int, height: int) -> None:
    land.width, land.height = width, height
    land.side_by_side = 1 if uniform(rng) < 0.5 else 0
    land.half_width = width / 2 if land.side_by_side else width / 1
    land.half_height = height / 1 if land.side_by_side else height / 2
    while True:
        _lift(land)
        for resource in range(3):
            _sow(land, rng, resource)
        for _ in range(_DRIFTS):
            _drift(land)
        _spill(land, rng)
        _mirror(land)
        if _is_rich_enough(land):
            return


def opposite(land: Terrain, x: int, y: int) -> tuple[int, int]:
    """The same place in the other team's half."""
    if land.side_by_side:
        return land.width - 1 - x, y
    return x, land.height - 1 - y


def _half(land: Terrain) -> tuple[int, int]:
    """Columns and rows of team 0's half."""
    return math.ceil(land.half_width), math.ceil(land.half_height)


def _place(land: Terrain, rng: Arc4, x: int, y: int, resource: int) -> None:
    land.resource[y][x] = resource
    land.amount[y][x] = _MIN_AMOUNT[resource] + below(rng, _AMOUNT_SPREAD[resource])


def _sow(land: Terrain, rng: Arc4, resource: int) -> None:
    columns, rows = _half(land)
    spread = _DENSITY_SPREAD[resource]
    density = _DENSITY[resource] - spread / 2 + spread * uniform(rng)
    for y in range(rows):
        for x in range(columns):
            land.sown[y][x] = 1 if uniform(rng) < density else 0
    for _ in range(2):
        _thin(land, resource)
    for y in range(rows):
        for x in range(columns):
            if land.sown[y][x]:
                _place(land, rng, x, y, resource)


def _thin(land: Terrain, resource: int) -> None:
    """One sweep of a game of life, in place, that leaves the rim alone."""
    columns, rows = _half(land)
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            around = 0
            for dx, dy in RING:
                around += land.sown[y + dy][x + dx]
            needed = _NEIGHBOURS_TO_SURVIVE if land.sown[y][x] else _NEIGHBOURS_TO_SPROUT
            land.sown[y][x] = 1 if around >= needed[resource] else 0


def _lift(land: Terrain) -> None:
    """Empty the grid into a list, in reading order."""
    count = 0
    for y in range(land.height):
        for x in range(land.width):
            if land.resource[y][x] != NO_RESOURCE:
                land.lifted[0][count], land.lifted[1][count] = x, y
                land.lifted[2][count] = land.resource[y][x]
                land.lifted[3][count] = land.amount[y][x]
                land.resource[y][x] = NO_RESOURCE
                count += 1
    land.n_lifted = count


def _drift(land: Terrain) -> None:
    """Each deposit steps with the force on it. If that cell is taken it stays, even on another."""
    _lift(land)
    first = 0
    for index in range(land.n_lifted):
        x, y = land.lifted[0][index], land.lifted[1][index]
        while land.lifted[1][first] < y - _RANGE:
            first += 1
        force_x, force_y = _force(land, index, first)
        to_x = min(max(x + (force_x > 0) - (force_x < 0), 0), land.width - 1)
        to_y = min(max(y + (force_y > 0) - (force_y < 0), 0), land.height - 1)
        if land.resource[to_y][to_x] != NO_RESOURCE:
            to_x, to_y = x, y
        land.resource[to_y][to_x] = land.lifted[2][index]
        land.amount[to_y][to_x] = land.lifted[3][index]


def _force(land: Terrain, index: int, first: int) -> tuple[float, float]:
    """Return the force on a deposit, summed in reading order from `first`.

    The order matters, because rounding decides the sign of a balanced force.
    """
    force_x = force_y = 0.0
    for other in range(first, land.n_lifted):
        dx = land.lifted[0][index] - land.lifted[0][other]
        dy = land.lifted[1][index] - land.lifted[1][other]
        if dy <= -_RANGE:
            break
        if -_RANGE < dx <= _RANGE:
            sign = -1.0 if land.lifted[2][other] == land.lifted[2][index] else 1.0
            force_x += sign * _PUSH[dx + _RANGE, dy + _RANGE]
            force_y += sign * _PUSH[dy + _RANGE, dx + _RANGE]
    return force_x, force_y


def _spill(land: Terrain, rng: Arc4) -> None:
    columns, rows = _half(land)
    for y in range(rows):
        for x in range(columns):
            if land.resource[y][x] == NO_RESOURCE:
                continue
            for dx, dy in RING:
                # Official maps come from this test with rows and columns crossed.
                if 0 <= x + dx < rows and 0 <= y + dy < columns and uniform(rng) < _SPILL_CHANCE:
                    if land.resource[y][x] != URANIUM:
                        uniform(rng)  # An amount of uranium is drawn first, needed or not.
                    _place(land, rng, x + dx, y + dy, land.resource[y][x])


def _mirror(land: Terrain) -> None:
    columns, rows = _half(land)
    for y in range(rows):
        for x in range(columns):
            far_x, far_y = opposite(land, x, y)
            land.resource[far_y][far_x] = land.resource[y][x]
            land.amount[far_y][far_x] = land.amount[y][x]


def _is_rich_enough(land: Terrain) -> bool:
    for resource in range(3):
        total = 0
        for y in range(land.height):
            for x in range(land.width):
                if land.resource[y][x] == resource:
                    total += land.amount[y][x]
        if total < _MIN_TOTAL[resource]:
            return False
    return True
