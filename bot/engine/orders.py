"""Checks a turn's commands against the state at its start, and files the valid ones as orders."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..game.commands import (
    ANNOTATION,
    BUILD_CITY,
    BUILD_WORKER,
    MALFORMED,
    MOVE,
    RESEARCH,
    TEAM,
    TRANSFER,
    VERB,
)
from ..game.constants import CENTRE, TILE_COST
from ..game.record import ints
from ..game.state import (
    MAX_CELLS,
    MAX_UNITS,
    OFF_MAP,
    Game,
    can_enter,
    cargo_total,
    cell_at,
    find_unit,
    in_reach,
    is_vacant,
    reach,
)

VERDICTS = (
    "accepted",
    "malformed",
    "no such unit on this team",
    "no city tile of this team there",
    "still on cooldown",
    "already has a command this turn",
    "would leave the map",
    "would enter an enemy city",
    "cell holds a resource or a city",
    "cargo is under 100",
    "as many units as city tiles",
    "receiver is not another unit of this team within one cell",
    "collided",
)
"""What became of a command, in words, indexed by the codes below."""
(
    ACCEPTED,
    UNREADABLE,
    NOT_OWN_UNIT,
    NOT_OWN_TILE,
    COOLING_DOWN,
    SECOND_COMMAND,
    LEAVES_MAP,
    ENEMY_CITY,
    CELL_TAKEN,
    SHORT_OF_CARGO,
    UNIT_CAP,
    BAD_RECEIVER,
    COLLIDED,
) = range(len(VERDICTS))

NO_ORDER = -1


@dataclass
class Orders:
    """What each unit and tile will do this turn."""

    verb: list[int] = ints(MAX_UNITS)
    target: list[int] = ints(MAX_UNITS)
    """The cell of a move, or the receiving unit of a transfer."""
    row: list[int] = ints(MAX_UNITS)
    """Where the order came from in the turn's commands."""
    tile_verb: list[int] = ints(MAX_CELLS)
    new_units: list[int] = ints(2)


def file_orders(game: Game, commands: np.ndarray, orders: Orders, verdicts: np.ndarray) -> None:
    """Check each command, and make the first valid one for a unit or tile its order."""
    for unit in range(game.n_units):
        orders.verb[unit] = NO_ORDER
    for tile in range(game.n_tiles):
        orders.tile_verb[game.tile_cell[tile]] = NO_ORDER
    orders.new_units[0] = orders.new_units[1] = 0
    for row in range(len(commands)):
        team, verb = commands[row, TEAM], commands[row, VERB]
        args = commands[row, 2], commands[row, 3]
        if verb == MALFORMED:
            verdicts[row] = UNREADABLE
        elif verb == ANNOTATION:
            verdicts[row] = ACCEPTED
        elif BUILD_WORKER <= verb <= RESEARCH:
            verdicts[row] = _file_for_tile(game, orders, team, verb, args)
        else:
            verdicts[row] = _file_for_unit(game, orders, team, verb, args, row)


def _file_for_tile(game: Game, orders: Orders, team: int, verb: int, at: tuple[int, int]) -> int:
    x, y = at
    cell = cell_at(x, y)
    if not (0 <= x < game.width and 0 <= y < game.height) or game.owner[cell] != team:
        return NOT_OWN_TILE
    if game.tile_cooldown[cell] >= 1:
        return COOLING_DOWN
    if orders.tile_verb[cell] != NO_ORDER:
        return SECOND_COMMAND
    if verb != RESEARCH:
        if game.unit_count[team] + orders.new_units[team] >= game.tile_count[team]:
            return UNIT_CAP
        orders.new_units[team] += 1
    orders.tile_verb[cell] = verb
    return ACCEPTED


def _file_for_unit(
    game: Game, orders: Orders, team: int, verb: int, args: tuple[int, int], row: int
) -> int:
    unit = find_unit(game, args[0])
    if unit < 0 or game.unit_team[unit] != team:
        return NOT_OWN_UNIT
    if game.unit_cooldown[unit] >= 1:
        return COOLING_DOWN
    if orders.verb[unit] != NO_ORDER:
        return SECOND_COMMAND
    verdict = ACCEPTED
    if verb == MOVE:
        orders.target[unit] = reach(game.unit_cell[unit])[args[1]]
        if args[1] != CENTRE:
            verdict = _check_move(game, team, orders.target[unit])
    elif verb == TRANSFER:
        orders.target[unit] = find_unit(game, args[1])
        verdict = _check_transfer(game, unit, orders.target[unit])
    elif verb == BUILD_CITY:
        verdict = _check_building(game, unit)
    if verdict == ACCEPTED:
        orders.verb[unit], orders.row[unit] = verb, row
    return verdict


def _check_move(game: Game, team: int, cell: int) -> int:
    if can_enter(game, team, cell):
        return ACCEPTED
    return LEAVES_MAP if game.owner[cell] == OFF_MAP else ENEMY_CITY


def _check_transfer(game: Game, giver: int, receiver: int) -> int:
    if receiver < 0 or receiver == giver or game.unit_team[receiver] != game.unit_team[giver]:
        return BAD_RECEIVER
    return ACCEPTED if in_reach(game.unit_cell[giver], game.unit_cell[receiver]) else BAD_RECEIVER


def _check_building(game: Game, unit: int) -> int:
    if not is_vacant(game, game.unit_cell[unit]):
        return CELL_TAKEN
    return ACCEPTED if cargo_total(game, unit) >= TILE_COST else SHORT_OF_CARGO
