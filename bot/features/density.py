"""Blurred maps: how much of something lies around each cell. Every function here is a kernel.

A source adds `decay ** distance` to every cell. Each map is flat, `cell * LAYERS + layer`.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..game.census import Census, is_worth_reaching, shortfall_to_end
from ..game.constants import FOREST_CAP, WOOD
from ..game.record import floats
from ..game.state import MAX_CELLS, STRIDE, Game, cargo_fuel, cell_at

LAYERS = 8
# Both maps hold these; add the team to a layer that is one of a pair.
FORESTS, MINERALS, UNITS = 0, 1, 2
# The near map also holds:
TILES, CARRIED_FUEL = 4, 6
# The far map also holds:
FUEL_NEED, UNCLAIMED_DEPOSITS = 4, 6

_NEAR_DECAY, _FAR_DECAY = 0.55, 0.82
_ROW = STRIDE * LAYERS


@dataclass
class Density:
    near: list[float] = floats(MAX_CELLS * LAYERS)
    far: list[float] = floats(MAX_CELLS * LAYERS)


def measure_density(game: Game, census: Census, density: Density) -> None:
    near, far = density.near, density.far
    for y in range(game.height):
        for at in range(cell_at(0, y) * LAYERS, cell_at(game.width, y) * LAYERS):
            near[at] = far[at] = 0.0
    _add_deposits(game, census, density)
    for unit in range(game.n_units):
        at = game.unit_cell[unit] * LAYERS + game.unit_team[unit]
        near[at + UNITS] += 1.0
        far[at + UNITS] += 1.0
        near[at + CARRIED_FUEL] += cargo_fuel(game, unit) / 300
    for tile in range(game.n_tiles):
        city = game.tile_city[tile]
        at = game.tile_cell[tile] * LAYERS + game.city_team[city]
        near[at + TILES] += 1.0
        far[at + FUEL_NEED] += shortfall_to_end(game, city) > 0
    _blur(game, near, _NEAR_DECAY)
    _blur(game, far, _FAR_DECAY)


def _add_deposits(game: Game, census: Census, density: Density) -> None:
    for index in range(game.n_deposits):
        cell = game.deposit_cell[index]
        at, resource, richness = cell * LAYERS, game.resource[cell], game.amount[cell] / FOREST_CAP
        layer = FORESTS if resource == WOOD else MINERALS
        density.near[at + layer] = density.far[at + layer] = richness
        for team in range(2):
            if is_worth_reaching(game, team, resource):
                crowd = census.cluster_units[team][census.cluster[cell]]
                density.far[at + UNCLAIMED_DEPOSITS + team] = richness / (1 + crowd) ** 2


def _blur(game: Game, values: list[float], decay: float) -> None:
    """A running sum each way along rows, then along columns.

    The way back starts from the last entry as it is and scales the others by 1 - decay ** 2, which
    makes the result exactly symmetric, at the edges too.
    """
    keep, span = 1 - decay * decay, game.width * LAYERS
    for y in range(game.height):
        first = cell_at(0, y) * LAYERS
        for offset in range(span - LAYERS):
            values[first + offset + LAYERS] += decay * values[first + offset]
        for offset in range(span - LAYERS):
            at = first + span - LAYERS - 1 - offset
            values[at] = keep * values[at] + decay * values[at + LAYERS]
    for y in range(1, game.height):
        first = cell_at(0, y) * LAYERS
        for at in range(first, first + span):
            values[at] += decay * values[at - _ROW]
    for y in range(1, game.height):
        first = cell_at(0, game.height - 1 - y) * LAYERS
        for at in range(first, first + span):
            values[at] = keep * values[at] + decay * values[at + _ROW]
