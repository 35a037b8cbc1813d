"""The pieces that city tiles cut the map into. Every function here is a kernel.

A worker leaves its cargo in any city that it enters. So a forest that is walled in gives fuel, and
never another tile. A forest is open as far as its region has room to build.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..game.census import MAX_CLUSTERS, NO_CLUSTER, Census
from ..game.constants import WOOD
from ..game.record import floats, ints
from ..game.state import MAX_CELLS, NOBODY, Game, cell_count, is_vacant, neighbours

_AMPLE_ROOM = 12


@dataclass
class Regions:
    """Fields are [cell], then [cluster], then [team]. Only regions with a forest are surveyed."""

    root: list[int] = ints(MAX_CELLS)
    """Where the search of the cell's region began, or 0."""
    order: list[int] = ints(MAX_CELLS)
    earliest: list[int] = ints(MAX_CELLS)
    """The lowest `order` that touches the cell, or any cell that the search reached through it."""
    room: list[int] = ints(MAX_CELLS)
    """Vacant cells that the search reached through the cell: for a root, all of its region's."""
    forests: list[int] = ints(MAX_CELLS)
    room_behind: list[int] = ints(MAX_CELLS)
    """In the pockets whose only way to the root is through the cell."""
    forests_behind: list[int] = ints(MAX_CELLS)
    open_behind: list[float] = floats(MAX_CELLS)
    path: list[int] = ints(MAX_CELLS)

    cluster_open: list[float] = floats(MAX_CLUSTERS)
    outlets: list[int] = ints(MAX_CLUSTERS)

    held_open: list[float] = floats(2)
    """Open forests, shared between the teams as their tiles and units at each cluster are."""
    held_shut: list[float] = floats(2)


def survey_regions(game: Game, census: Census, regions: Regions) -> None:
    for cell in range(cell_count(game)):
        regions.root[cell] = 0
    for cluster in range(census.n_clusters + 1):
        regions.cluster_open[cluster], regions.outlets[cluster] = 0.0, 0
    for team in range(2):
        regions.held_open[team] = regions.held_shut[team] = 0.0
    for index in range(game.n_deposits):
        cell = game.deposit_cell[index]
        if game.resource[cell] == WOOD:
            if not regions.root[cell]:
                _search(game, regions, cell)
            _count_forest(census, regions, cell)
    for cell in range(cell_count(game)):
        if census.cluster[cell] != NO_CLUSTER:
            regions.outlets[census.cluster[cell]] += is_outlet(game, census, cell)


def openness(regions: Regions, cell: int) -> float:
    """How much room to build the cell's region has, from 0 for none to 1."""
    return _openness(regions.room[regions.root[cell]]) if regions.root[cell] else 0.0


def forests_sealed(game: Game, regions: Regions, cell: int) -> float:
    """How many open forests a tile on this cell would cost."""
    root = regions.root[cell]
    if not root or not is_vacant(game, cell):
        return 0.0
    room, forests = regions.room[root], regions.forests[root]
    rest = (forests - regions.forests_behind[cell]) * _openness(
        room - regions.room_behind[cell] - 1
    )
    return forests * _openness(room) - regions.open_behind[cell] - rest


def is_outlet(game: Game, census: Census, cell: int) -> bool:
    """Whether the cell is a site beside a forest, that leads on to sites away from it."""
    leads_on = False
    if census.deposits_near[WOOD][cell] and is_vacant(game, cell):
        for other in neighbours(cell):
            leads_on = leads_on or (
                is_vacant(game, other) and not census.deposits_near[WOOD][other]
            )
    return leads_on


def _openness(room: int) -> float:
    return min(room, _AMPLE_ROOM) / _AMPLE_ROOM


def _search(game: Game, regions: Regions, root: int) -> None:
    """Search a region depth first, for the cells that alone join a pocket to it (Tarjan, 1972)."""
    depth, visited = 0, 1
    _visit(game, regions, root, root, visited)
    regions.path[0] = root
    while depth >= 0:
        cell, onward = regions.path[depth], 0
        for other in neighbours(cell):
            if regions.root[other]:
                regions.earliest[cell] = min(regions.earliest[cell], regions.order[other])
            elif game.owner[other] == NOBODY:
                onward = other
                break
        if onward:
            depth, visited = depth + 1, visited + 1
            _visit(game, regions, onward, root, visited)
            regions.path[depth] = onward
        else:
            depth -= 1
            if depth >= 0:
                _back_up(regions, cell, regions.path[depth])


def _visit(game: Game, regions: Regions, cell: int, root: int, order: int) -> None:
    regions.root[cell] = root
    regions.order[cell] = regions.earliest[cell] = order
    regions.room[cell], regions.forests[cell] = is_vacant(game, cell), game.resource[cell] == WOOD
    regions.room_behind[cell] = regions.forests_behind[cell] = 0
    regions.open_behind[cell] = 0.0


def _back_up(regions: Regions, cell: int, parent: int) -> None:
    room, forests = regions.room[cell], regions.forests[cell]
    regions.room[parent] += room
    regions.forests[parent] += forests
    if regions.earliest[cell] >= regions.order[parent]:
        regions.room_behind[parent] += room
        regions.forests_behind[parent] += forests
        regions.open_behind[parent] += forests * _openness(room)
    elif regions.earliest[cell] < regions.earliest[parent]:
        regions.earliest[parent] = regions.earliest[cell]


def _count_forest(census: Census, regions: Regions, cell: int) -> None:
    cluster, share_open = census.cluster[cell], openness(regions, cell)
    regions.cluster_open[cluster] += share_open
    first = census.cluster_tiles[0][cluster] + census.cluster_units[0][cluster]
    second = census.cluster_tiles[1][cluster] + census.cluster_units[1][cluster]
    for team in range(2):
        held = (second if team else first) / (first + second + 1)
        regions.held_open[team] += held * share_open
        regions.held_shut[team] += held * (1 - share_open)
