"""The race for the clusters that we do not work yet. Every function here is a kernel.

Each actor has a new forest and a new mine: those that it is best placed to open for its team.
Distances are to a cluster's bounding box, and ignore what is in the way.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..game.census import MAX_CLUSTERS, NO_CLUSTER, Census
from ..game.constants import COAL, FUEL_VALUE, RESEARCH_NEEDED, TILE_COOLDOWN, URANIUM, WOOD
from ..game.record import floats, ints
from ..game.state import MAX_SIZE, Game, x_of, y_of
from .routes import FAR

FOREST, MINE = 0, 1
_HALF_APPEAL_STEPS = 8
_WALLED_OFF = 0.1


@dataclass
class Territory:
    """Fields are [cluster] or [team][cluster], and the last three are [FOREST or MINE]."""

    left: list[int] = ints(MAX_CLUSTERS)
    right: list[int] = ints(MAX_CLUSTERS)
    top: list[int] = ints(MAX_CLUSTERS)
    bottom: list[int] = ints(MAX_CLUSTERS)
    nearest: list[list[int]] = ints(2, MAX_CLUSTERS)
    """Steps for the team's nearest unit."""
    runner_up: list[list[int]] = ints(2, MAX_CLUSTERS)
    kind: list[int] = ints(MAX_CLUSTERS)
    worth: list[list[float]] = floats(2, MAX_CLUSTERS)
    """About 1 for a good cluster that the team can mine soon."""

    new_cluster: list[int] = ints(2)
    """The clusters that `pick_new_clusters` last picked."""
    appeal: list[float] = floats(2)
    stake: list[float] = floats(2)
    """The appeal of all the clusters of that kind together."""


def survey_territory(game: Game, census: Census, land: Territory) -> None:
    for cluster in range(census.n_clusters + 1):
        land.left[cluster] = land.top[cluster] = MAX_SIZE
        land.right[cluster] = land.bottom[cluster] = 0
        for team in range(2):
            land.nearest[team][cluster] = land.runner_up[team][cluster] = FAR
    for index in range(game.n_deposits):
        cell = game.deposit_cell[index]
        cluster, x, y = census.cluster[cell], x_of(cell), y_of(cell)
        land.left[cluster], land.right[cluster] = min(land.left[cluster], x), x
        land.top[cluster] = min(land.top[cluster], y)
        land.bottom[cluster] = max(land.bottom[cluster], y)
    for cluster in range(1, census.n_clusters + 1):
        _appraise(game, census, land, cluster)
    for unit in range(game.n_units):
        _enter_races(census, land, game.unit_team[unit], game.unit_cell[unit])


def steps_to_cluster(land: Territory, cluster: int, cell: int) -> int:
    return FAR if cluster == NO_CLUSTER else _steps(land, cluster, x_of(cell), y_of(cell))


def team_mate_steps(land: Territory, team: int, cluster: int, steps: int, mobile: bool) -> int:
    """Steps for the nearest of the team's units, other than an actor that is `steps` away."""
    nearest = land.nearest[team][cluster]
    return land.runner_up[team][cluster] if mobile and steps == nearest else nearest


def turns_to_research(game: Game, team: int, resource: int) -> float:
    """Return the turns until the team can mine the resource, if its tiles did nothing else."""
    lacking = max(RESEARCH_NEEDED[resource] - game.research[team], 0)
    return TILE_COOLDOWN * lacking / (game.tile_count[team] + 1)


def pick_new_clusters(census: Census, land: Territory, team: int, cell: int, mobile: bool) -> None:
    """Pick the forest and the mine that an actor on the cell is best placed to open.

    A cluster appeals if it is rich and near, and if team-mates and enemies are further off.
    """
    for kind in range(2):
        land.new_cluster[kind], land.appeal[kind], land.stake[kind] = NO_CLUSTER, 0.0, 0.0
    x, y = x_of(cell), y_of(cell)
    for cluster in range(1, census.n_clusters + 1):
        steps = _steps(land, cluster, x, y)
        mate = team_mate_steps(land, team, cluster, steps, mobile)
        if mate == 0:
            continue
        head_start = land.nearest[1 - team][cluster] - steps
        appeal = land.worth[team][cluster] / (1 + (steps / _HALF_APPEAL_STEPS) ** 2)
        appeal *= mate / (mate + 2) / (1 if steps < mate else 2 + steps - mate)
        appeal *= 0.6 + 0.4 * head_start / (abs(head_start) + 3)
        kind = land.kind[cluster]
        land.stake[kind] += appeal
        # The margin settles ties alike in 32 bits and in plain Python's 64.
        if appeal > 1.0001 * land.appeal[kind]:
            land.new_cluster[kind], land.appeal[kind] = cluster, appeal


def _steps(land: Territory, cluster: int, x: int, y: int) -> int:
    """Return the steps from (x, y) to the cells beside the cluster's bounding box."""
    left, right = land.left[cluster], land.right[cluster]
    top, bottom = land.top[cluster], land.bottom[cluster]
    across = left - x if x < left else x - right if x > right else 0
    down = top - y if y < top else y - bottom if y > bottom else 0
    return across + down - 1 if across + down else 0


def _appraise(game: Game, census: Census, land: Territory, cluster: int) -> None:
    """Work out what a cluster is worth to each team.

    Wood counts for more than its fuel, as it grows back and builds tiles.
    """
    wood = census.cluster_amount[WOOD][cluster]
    land.kind[cluster] = FOREST if wood else MINE
    for team in range(2):
        worth = wood / 2500
        for resource in (COAL, URANIUM):
            fuel = census.cluster_amount[resource][cluster] * FUEL_VALUE[resource]
            worth += fuel / 16000 / (1 + (turns_to_research(game, team, resource) / 30) ** 2)
        shut = census.cluster_gaps[cluster] + census.cluster_tiles[team][cluster] == 0
        land.worth[team][cluster] = _WALLED_OFF * worth if shut else worth


def _enter_races(census: Census, land: Territory, team: int, cell: int) -> None:
    nearest, runner_up, x, y = land.nearest[team], land.runner_up[team], x_of(cell), y_of(cell)
    for cluster in range(1, census.n_clusters + 1):
        steps = _steps(land, cluster, x, y)
        if steps < nearest[cluster]:
            nearest[cluster], runner_up[cluster] = steps, nearest[cluster]
        elif steps < runner_up[cluster]:
            runner_up[cluster] = steps
