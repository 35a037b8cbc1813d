"""Packs the cells, cities, units and commands of every turn into small tables of integers.

A table has a row for a thing only on the turns when it changed, in order of thing and then turn.
Each column holds the differences between its rows, which compress to very little.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.review.history import UnitHistory, entries, unit_history
from luxkit.arena.review.recording import RecordedTurn
from luxkit.bot.engine.orders import VERDICTS
from luxkit.bot.game.commands import BUILD_WORKER, RESEARCH
from luxkit.bot.game.state import NOBODY, STRIDE, cell_at

Columns = dict[str, list[int]]
Cells = TypeVar("Cells", int, np.ndarray)

_QUARTERS = 4
"""Roads and cooldowns come in quarters."""
_VERDICT_CODES = {"": 0} | {reason: code for code, reason in enumerate(VERDICTS)}


def place_of(cell: Cells, width: int) -> Cells:
    return (cell // STRIDE - 1) * width + cell % STRIDE - 1


def game_tables(states: np.ndarray, turns: Sequence[RecordedTurn]) -> dict[str, Columns]:
    width, height, units = int(states[0].width), int(states[0].height), unit_history(states)
    cells = np.array([cell_at(x, y) for y in range(height) for x in range(width)])
    return {
        "cells": _cells(states, cells),
        "cities": _cities(states),
        "units": _units(units, width),
        "commands": _commands(states, turns, units),
    }


def _cells(states: np.ndarray, cells: np.ndarray) -> Columns:
    """Make the table of cells.

    A tile's cooldown is given as the turn on which it is ready, since that seldom changes.
    """
    at, is_city = np.arange(len(states))[:, None], states["owner"][:, cells] < NOBODY
    cooldown = states["tile_cooldown"][:, cells] * is_city
    return _changes(
        np.arange(len(cells)),
        resource=states["resource"][:, cells],
        amount=states["amount"][:, cells],
        road=_QUARTERS * states["road"][:, cells],
        city=states["city_id"][at, states["city_at"][:, cells] * is_city] * is_city,
        ready=(at + cooldown) * (cooldown > 0),
    )


def _cities(states: np.ndarray) -> Columns:
    """Make the table of cities. A city that does not stand has the size 0."""
    listed, fields = entries(states, "n_cities"), {}
    ids, city = np.unique(states["city_id"][listed], return_inverse=True)
    for name in ("team", "size", "fuel", "upkeep"):
        fields[name] = np.zeros((len(states), len(ids)), np.int32)
        fields[name][listed[0], city] = states[f"city_{name}"][listed]
    return _changes(ids, **fields)


def _units(units: UnitHistory, width: int) -> Columns:
    """Make the table of units. A unit that is not on the board has the place -1."""
    return _changes(
        units.id,
        team=np.broadcast_to(units.team, units.cell.shape),
        kind=np.broadcast_to(units.kind, units.cell.shape),
        place=np.where(units.alive, place_of(units.cell, width), -1),
        cooldown=_QUARTERS * units.cooldown,
        wood=units.cargo[..., 0],
        coal=units.cargo[..., 1],
        uranium=units.cargo[..., 2],
    )


def _commands(states: np.ndarray, turns: Sequence[RecordedTurn], units: UnitHistory) -> Columns:
    """Each unit's and tile's command that counted, and its first that was rejected.

    The id of a tile is `-1 - place`. `a`, `b` and `c` are the arguments after a unit's id.
    """
    rows = parse_commands(command for played in turns for command in played.commands)
    turn = np.repeat(np.arange(len(turns)), [len(played.commands) for played in turns])
    verdict = np.array([_VERDICT_CODES[r] for played in turns for r in played.reasons], int)
    team, verb, first, second, third, fourth = rows.T
    width, height, for_tile = states[0].width, states[0].height, verb >= BUILD_WORKER
    on_map = for_tile & (verb <= RESEARCH) & (first < width) & (second < height)
    cell = cell_at(first * on_map, second * on_map)
    is_own = on_map & (states["owner"][turn, cell] == team)
    for each in range(2):
        is_own |= ~for_tile & (team == each) & np.isin(first, units.id[units.team == each])
    actor, own = np.where(for_tile, -1 - place_of(cell, width), first), np.flatnonzero(is_own)
    keys = (actor.astype(np.int64) * len(states) + turn) * 2 + (verdict > 0)
    kept = own[np.unique(keys[own], return_index=True)[1]]
    columns = {"id": actor, "turn": turn, "verb": verb, "verdict": verdict}
    columns |= {"a": second * ~for_tile, "b": third, "c": fourth}
    return _differences({name: values[kept] for name, values in columns.items()})


def _changes(ids: np.ndarray, **fields: np.ndarray) -> Columns:
    """Make a table of [state, thing] fields."""
    changed = np.zeros(next(iter(fields.values())).shape, bool)
    changed[0] = True
    for values in fields.values():
        changed[1:] |= values[1:] != values[:-1]
    thing, turn = np.nonzero(changed.T)
    columns = {name: values[turn, thing] for name, values in fields.items()}
    return _differences({"id": ids[thing], "turn": turn, **columns})


def _differences(columns: dict[str, np.ndarray]) -> Columns:
    return {name: np.diff(each.astype(int), prepend=0).tolist() for name, each in columns.items()}
