"""Commands as rows of integers, which bots write and the engine reads.

A row is `team, verb, a, b, c, d`:

    MOVE                                  unit id, direction
    BUILD_CITY, PILLAGE                   unit id
    TRANSFER                              unit id, receiver's id, resource, amount
    BUILD_WORKER, BUILD_CART, RESEARCH    x, y
"""

from __future__ import annotations

from typing import Sequence

import numpy as np

from .constants import DIRECTION_NAMES, RESOURCE_NAMES
from .state import MAX_TILES, MAX_UNITS, Game, x_of, y_of

TEAM, VERB = 0, 1
COLUMNS = 6
MAX_COMMANDS = MAX_UNITS + MAX_TILES
"""The most that one turn can accept."""

MOVE, BUILD_CITY, PILLAGE, TRANSFER, BUILD_WORKER, BUILD_CART, RESEARCH = range(7)
ANNOTATION, MALFORMED = 7, 8
VERB_NAMES = ("m", "bcity", "p", "t", "bw", "bc", "r")


def new_commands(count: int = MAX_COMMANDS) -> np.ndarray:
    return np.zeros((count, COLUMNS), np.int32)


def order_unit(
    commands: np.ndarray, at: int, game: Game, unit: int, verb: int, args: tuple[int, int, int]
) -> int:
    """Write a unit's command, padded to three arguments, at row `at`. Returns the next row."""
    commands[at, TEAM], commands[at, VERB] = game.unit_team[unit], verb
    commands[at, 2] = game.unit_id[unit]
    commands[at, 3], commands[at, 4], commands[at, 5] = args
    return at + 1


def order_tile(commands: np.ndarray, at: int, game: Game, cell: int, verb: int) -> int:
    """Write a city tile's command at row `at`. Returns the next row."""
    commands[at, TEAM], commands[at, VERB] = game.owner[cell], verb
    commands[at, 2], commands[at, 3] = x_of(cell), y_of(cell)
    commands[at, 4] = commands[at, 5] = 0
    return at + 1


def format_command(row: Sequence[int]) -> str:
    """The protocol's text for a well-formed row."""
    _, verb, a, b, c, d = row
    if verb == MOVE:
        return f"m u_{a} {DIRECTION_NAMES[b]}"
    if verb == TRANSFER:
        return f"t u_{a} u_{b} {RESOURCE_NAMES[c]} {d}"
    if verb in (BUILD_CITY, PILLAGE):
        return f"{VERB_NAMES[verb]} u_{a}"
    return f"{VERB_NAMES[verb]} {a} {b}"


def format_commands(commands: np.ndarray) -> list[str]:
    return [format_command(row) for row in commands.tolist()]
