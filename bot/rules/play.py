"""The rule bot. Every function here is a kernel.

Each worker in turn searches outward for its best job, books it, and takes one step towards it
through cells that will be free. Tiles build workers while they may, and otherwise research.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..features.view import dark_turns_affordable, steps_in_time
from ..game.census import NO_CLUSTER, Census, shortfall_tonight, take_census
from ..game.commands import BUILD_CITY, BUILD_WORKER, MOVE, RESEARCH, order_tile, order_unit
from ..game.constants import CENTRE, RESEARCH_NEEDED, TILE_COST, URANIUM, WORKER
from ..game.record import ints
from ..game.state import (
    MAX_CELLS,
    Game,
    can_enter,
    cargo_total,
    cell_count,
    dark_turns_tonight,
    is_city,
    is_night,
    is_vacant,
    neighbours,
    reach,
    turns_to_night,
)
from .jobs import (
    Ledger,
    Outlook,
    Weights,
    building_value,
    fuel_mined,
    fuel_offered,
    fuelling_value,
    mining_value,
)

WEIGHTS = Weights()
_CELLS_PER_TURN = 12000
"""All of a turn's searches share this many cells, which bounds its time."""
_ENEMY_HORIZON = 4
"""Enemy units nearer than this are walked around; those further off will have moved."""
_PRECIOUS_CARGO = 50
"""With this much, a worker does not walk through cities, which would take it."""


@dataclass
class Search:
    occupied: list[int] = ints(MAX_CELLS)
    """Units that will be on each cell next turn, as far as is known."""
    seen_by: list[int] = ints(MAX_CELLS)
    steps: list[int] = ints(MAX_CELLS)
    first_step: list[int] = ints(MAX_CELLS)
    queue: list[int] = ints(MAX_CELLS)


def play_by_rules(
    game: Game, team: int, census: Census, ledger: Ledger, search: Search, commands: np.ndarray
) -> int:
    """Write the team's commands from row 0, and return how many there are."""
    take_census(game, census)
    outlook = Outlook(game, team, census, ledger, WEIGHTS)
    _start_turn(outlook, search)
    count = _order_tiles(outlook, search, commands)
    for travelling in (True, False):  # Those already on their way keep their destinations.
        for unit in range(game.n_units):
            ours = game.unit_team[unit] == team and game.unit_kind[unit] == WORKER
            if ours and (census.cluster[game.unit_cell[unit]] == NO_CLUSTER) == travelling:
                count = _order_worker(outlook, search, unit, commands, count)
    return count


def _start_turn(outlook: Outlook, search: Search) -> None:
    game, team, census, ledger, _ = outlook
    for cell in range(cell_count(game)):
        cluster = census.cluster[cell]
        ledger.booked[cell], ledger.miners[cluster] = 0, census.cluster_units[team][cluster]
        search.occupied[cell] = census.units[0][cell] + census.units[1][cell]
        search.seen_by[cell] = -1
    for city in range(game.n_cities):
        ledger.promised[city] = 0


def _order_tiles(outlook: Outlook, search: Search, commands: np.ndarray) -> int:
    """Order each ready tile to build a worker or to research.

    Tiles beside a resource get the first chance to build, since a worker can start there.
    """
    game, team = outlook.game, outlook.team
    count, room = 0, game.tile_count[team] - game.unit_count[team]
    for productive in (True, False):
        for tile in range(game.n_tiles):
            cell = game.tile_cell[tile]
            ready = game.owner[cell] == team and game.tile_cooldown[cell] < 1
            if (
                ready
                and search.seen_by[cell] == -1
                and (fuel_mined(outlook, cell) > 0) == productive
            ):
                search.seen_by[cell] = -2
                if room > 0:
                    count, room = order_tile(commands, count, game, cell, BUILD_WORKER), room - 1
                elif game.research[team] < RESEARCH_NEEDED[URANIUM]:
                    count = order_tile(commands, count, game, cell, RESEARCH)
    return count


def _order_worker(
    outlook: Outlook, search: Search, unit: int, commands: np.ndarray, count: int
) -> int:
    """Book a worker's best job, and order its next step.

    Workers on cooldown book a job too, so that nobody takes it from them.
    """
    game, census, ledger = outlook.game, outlook.census, outlook.ledger
    home = game.unit_cell[unit]
    ledger.miners[census.cluster[home]] -= 1
    goal = _best_job(outlook, search, unit)
    ledger.miners[census.cluster[goal]] += 1
    if game.owner[goal] == outlook.team:
        ledger.promised[game.city_at[goal]] += fuel_offered(outlook, unit, goal)
    ledger.booked[goal] = 1
    if game.unit_cooldown[unit] >= 1:
        return count
    if goal != home:
        direction = search.first_step[goal]
        search.occupied[home] -= 1
        search.occupied[reach(home)[direction]] += 1
        return order_unit(commands, count, game, unit, MOVE, (direction, 0, 0))
    if _can_build(game, unit, home) and search.occupied[home] == 1:
        return order_unit(commands, count, game, unit, BUILD_CITY, (0, 0, 0))
    return count


def _best_job(outlook: Outlook, search: Search, unit: int) -> int:
    """The cell with most value for the walk, among those the worker can reach alive."""
    game, home = outlook.game, outlook.game.unit_cell[unit]
    furthest = 1 + steps_in_time(game.turn, dark_turns_affordable(game, unit))
    search.seen_by[home], search.steps[home], search.first_step[home] = unit, 0, CENTRE
    search.queue[0], queued = home, 1
    goal, best = home, 0.0
    for index in range(min(_CELLS_PER_TURN // game.unit_count[outlook.team], MAX_CELLS)):
        if index == queued:
            break
        cell = search.queue[index]
        steps = search.steps[cell]
        worth = _value(outlook, unit, cell, steps) / (steps + outlook.weights.patience)
        if worth > best:
            goal, best = cell, worth
        dead_end = steps and is_city(game, cell) and cargo_total(game, unit) >= _PRECIOUS_CARGO
        if steps + 1 <= furthest and not dead_end:
            queued = _spread(outlook, search, unit, cell, queued)
    return goal


def _spread(outlook: Outlook, search: Search, unit: int, cell: int, queued: int) -> int:
    """Queue the cell's unseen neighbours. Returns the queue's new length."""
    game, steps = outlook.game, search.steps[cell]
    for direction, other in enumerate(neighbours(cell)):
        if search.seen_by[other] == unit or not can_enter(game, outlook.team, other):
            continue
        if steps < _ENEMY_HORIZON and outlook.census.units[1 - outlook.team][other]:
            continue
        if (
            steps == 0
            and game.unit_cooldown[unit] < 1
            and not _is_safe(outlook, search, unit, other)
        ):
            continue
        search.seen_by[other], search.steps[other] = unit, steps + 1
        search.first_step[other] = search.first_step[cell] if steps else direction
        search.queue[queued] = other
        queued += 1
    return queued


def _is_safe(outlook: Outlook, search: Search, unit: int, cell: int) -> bool:
    """Whether a step there neither collides nor starves the worker before it can step again."""
    game = outlook.game
    if is_city(game, cell):
        return True
    if (game.turn + game.unit_id[unit]) % 3 == 0:  # Giving way now and then ends stand-offs.
        for other in neighbours(cell):
            if outlook.census.ready[1 - outlook.team][other]:
                return False
    dark_turns = min(dark_turns_tonight(game.turn), 4) if is_night(game.turn) else 0
    fed = dark_turns_affordable(game, unit) >= dark_turns or fuel_mined(outlook, cell) > 0
    return fed and search.occupied[cell] == 0


def _value(outlook: Outlook, unit: int, cell: int, steps: int) -> float:
    game, census = outlook.game, outlook.census
    exposed = turns_to_night(game.turn) <= 2 * steps + 2
    exposed &= dark_turns_affordable(game, unit) < dark_turns_tonight(game.turn)
    if game.owner[cell] == outlook.team:
        shelters = exposed and shortfall_tonight(game, game.city_at[cell]) <= 0
        return fuelling_value(outlook, unit, cell, steps) + shelters * outlook.weights.shelter
    if outlook.ledger.booked[cell] or census.units[1 - outlook.team][cell]:
        return 0.0
    if _can_build(game, unit, cell):
        return building_value(outlook, unit, cell, steps)
    if census.cluster[cell] == NO_CLUSTER or cargo_total(game, unit) >= TILE_COST:
        return 0.0
    if (steps and census.units[outlook.team][cell]) or (exposed and not fuel_mined(outlook, cell)):
        return 0.0
    return mining_value(outlook, cell)


def _can_build(game: Game, unit: int, cell: int) -> bool:
    return cargo_total(game, unit) >= TILE_COST and is_vacant(game, cell)
