"""The actions that the network chooses among. Every function here is a kernel.

An actor is a unit, by its index, or the city tile on cell c, as `TILE + c`.
"""

from __future__ import annotations

import numpy as np

from .census import Census
from .commands import (
    BUILD_CART,
    BUILD_CITY,
    BUILD_WORKER,
    MOVE,
    PILLAGE,
    RESEARCH,
    TRANSFER,
    order_tile,
    order_unit,
)
from .constants import COAL, RESEARCH_NEEDED, TILE_COST, URANIUM, WOOD, WORKER
from .state import (
    MAX_UNITS,
    Game,
    can_enter,
    cargo_space,
    cargo_total,
    is_city,
    is_vacant,
    neighbours,
)

ACTION_NAMES = (
    *("stay", "build city", "pillage", "research", "build worker", "build cart"),
    *("north", "give north", "east", "give east", "south", "give south", "west", "give west"),
)
ACTIONS = len(ACTION_NAMES)
STAY, BUILD, DO_PILLAGE, DO_RESEARCH, MAKE_WORKER, MAKE_CART, FIRST_MOVE = range(7)
"""From FIRST_MOVE on, each direction has a move and then a transfer."""

TILE = MAX_UNITS
ONLY_STAY = 1 << STAY


def is_move(action: int) -> bool:
    return action >= FIRST_MOVE and action % 2 == 0


def is_transfer(action: int) -> bool:
    return action >= FIRST_MOVE and action % 2 == 1


def builds_unit(action: int) -> bool:
    return MAKE_WORKER <= action <= MAKE_CART


def cell_of(game: Game, actor: int) -> int:
    return actor - TILE if actor >= TILE else game.unit_cell[actor]


def target_of(cell: int, action: int) -> int:
    """The cell that a move or transfer goes to; for other actions, the actor's own."""
    return cell if action < FIRST_MOVE else neighbours(cell)[(action - FIRST_MOVE) // 2]


def main_cargo(game: Game, unit: int) -> int:
    """The resource that a transfer hands over: the one the unit has most of."""
    most = WOOD
    for resource in (COAL, URANIUM):
        if game.cargo[resource][unit] >= game.cargo[most][unit]:
            most = resource
    return most


def transfer_amount(game: Game, giver: int, receiver: int) -> int:
    return min(game.cargo[main_cargo(game, giver)][giver], cargo_space(game, receiver))


def nth_actor(game: Game, census: Census, team: int, index: int) -> tuple[int, int]:
    """Return an actor, counting units and then tiles, and its legal actions if it is the team's."""
    if index < game.n_units:
        ours = game.unit_team[index] == team
        return index, _legal_for_unit(game, census, index) if ours else 0
    tile = index - game.n_units
    cell = game.tile_cell[tile]
    if game.owner[cell] != team:
        return TILE + cell, 0
    legal = _legal_for_tile(game, cell)
    if legal > ONLY_STAY:
        for earlier in range(tile):
            if game.tile_cell[earlier] == cell:  # Built twice in one turn; it still acts once.
                legal = 0
    return TILE + cell, legal


def _legal_for_unit(game: Game, census: Census, unit: int) -> int:
    """Return a bit for each legal action, less the moves that are sure to be blocked."""
    legal = 1 << STAY
    if game.unit_cooldown[unit] >= 1:
        return legal
    team, home, cargo = game.unit_team[unit], game.unit_cell[unit], cargo_total(game, unit)
    if game.unit_kind[unit] == WORKER:
        legal |= (cargo >= TILE_COST and is_vacant(game, home)) << BUILD
        legal |= (game.road[home] > 0 and not is_city(game, home)) << DO_PILLAGE
    for move in range(FIRST_MOVE, ACTIONS, 2):
        cell = target_of(home, move)
        if can_enter(game, team, cell) and (is_city(game, cell) or not _is_held(census, cell)):
            legal |= 1 << move
        if cargo and census.units[team][cell] and cargo_space(game, census.roomiest[team][cell]):
            legal |= 2 << move
    return legal


def _legal_for_tile(game: Game, cell: int) -> int:
    """Return a bit for each legal action, less research once there is nothing more to learn."""
    team, legal = game.owner[cell], 1 << STAY
    if game.tile_cooldown[cell] < 1:
        if game.research[team] < RESEARCH_NEEDED[URANIUM]:
            legal |= 1 << DO_RESEARCH
        if game.unit_count[team] < game.tile_count[team]:
            legal |= 1 << MAKE_WORKER | 1 << MAKE_CART
    return legal


def _is_held(census: Census, cell: int) -> bool:
    """Whether a unit here cannot leave this turn."""
    ready = census.ready[0][cell] + census.ready[1][cell]
    return census.units[0][cell] + census.units[1][cell] > ready


def write_command(game: Game, actor: int, action: int, commands: np.ndarray, at: int) -> int:
    """Write the action's command, if it has one, at row `at`. Returns the next row."""
    if action == STAY:
        return at
    if actor >= TILE:
        verb = (RESEARCH, BUILD_WORKER, BUILD_CART)[action - DO_RESEARCH]
        return order_tile(commands, at, game, actor - TILE, verb)
    verb, args = BUILD_CITY if action == BUILD else PILLAGE, (0, 0, 0)
    if is_move(action):
        verb, args = MOVE, ((action - FIRST_MOVE) // 2, 0, 0)
    elif is_transfer(action):
        receiver = _receiver(game, actor, target_of(game.unit_cell[actor], action))
        amount = transfer_amount(game, actor, receiver)
        verb, args = TRANSFER, (game.unit_id[receiver], main_cargo(game, actor), amount)
    return order_unit(commands, at, game, actor, verb, args)


def _receiver(game: Game, giver: int, cell: int) -> int:
    """The giver's team-mate on `cell` with the most room."""
    best = -1
    for unit in range(game.n_units):
        there = game.unit_cell[unit] == cell and game.unit_team[unit] == game.unit_team[giver]
        if there and (best < 0 or cargo_space(game, unit) > cargo_space(game, best)):
            best = unit
    return best
