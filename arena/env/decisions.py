"""The bot's features and choices, compiled, for many seats at once.

A seat is `2 * game + team`. Seats of one game should be listed together: they share some work.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from luxkit.arena.jit.checked import check_features
from luxkit.arena.jit.kernel import Kernel, scratch
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.observe import (
    MAX_TILE_ACTIONS,
    MAX_UNIT_ACTIONS,
    Options,
    list_options,
    write_rows,
)
from luxkit.bot.features.rows import Row
from luxkit.bot.features.view import SURVEYS, View, survey
from luxkit.bot.game.actions import ONLY_STAY, STAY, TILE, write_command
from luxkit.bot.game.commands import new_commands
from luxkit.bot.game.record import member
from luxkit.bot.policy.choice import (
    Claims,
    best_action,
    claim,
    legal_mask,
    precedence,
    start_claims,
    still_open,
)

_ROW = np.dtype([(name, "f4") for name in FEATURE_NAMES])


class Pieces(NamedTuple):
    """One row for each unit and city, cooling down or not: what a critic values."""

    seat: np.ndarray
    weight: np.ndarray
    """1 for a unit, and a city's tiles."""
    rows: np.ndarray


@dataclass
class LegalActions:
    """Every actor with a choice, by seat. `legal` has a bit for each action that it may take."""

    games: np.ndarray
    """The batch itself, so it holds these positions only until it is stepped."""
    seat: np.ndarray
    actor: np.ndarray
    legal: np.ndarray


@dataclass
class Observation(LegalActions):
    """The legal actions with their features: `rows` has one for each bit of `legal`, in order."""

    rows: np.ndarray
    pieces: Pieces

    def only(self, actors: np.ndarray) -> tuple["Observation", np.ndarray]:
        """The part for an [actor] mask, and the [row] mask that goes with it."""
        rows = np.repeat(actors, np.bitwise_count(self.legal))
        parts = self.seat[actors], self.actor[actors], self.legal[actors], self.rows[rows]
        return Observation(self.games, *parts, self.pieces), rows


QFunction = Callable[[Observation], np.ndarray]
"""Gives each row its advantage."""


class Moves(NamedTuple):
    """Arguments for `luxkit.arena.engine.step`."""

    commands: np.ndarray
    game_of: np.ndarray


def observe(
    games: np.ndarray,
    seats: np.ndarray,
    with_pieces: bool = False,
    recycle: Observation | None = None,
) -> Observation:
    """List the actors of those seats, with a row of features for each legal action.

    `recycle` is an observation that is no longer needed, whose memory may be used again.
    """
    units = int(games["unit_count"][seats // 2, seats % 2].sum())
    tiles = int(games["tile_count"][seats // 2, seats % 2].sum())
    seat, actor, legal, piece_seat, weight = np.empty((5, 2 * (units + tiles)), np.int32)
    piece_rows = units + tiles if with_pieces else 0
    memory = _row_memory(
        piece_rows + MAX_UNIT_ACTIONS * units + 2 * MAX_TILE_ACTIONS * tiles, recycle
    )
    pieces, rows = Pieces(piece_seat, weight, memory[:piece_rows]), memory[piece_rows:]
    working = *scratch(*SURVEYS), np.zeros(1, _ROW)
    options = Options(actor, legal, rows)
    actors, used, n_pieces = observe_kernel(
        games, seats.astype(np.int64), seat, options, pieces, *working
    )
    pieces = Pieces(*(column[:n_pieces] for column in pieces))
    return Observation(games, seat[:actors], actor[:actors], legal[:actors], rows[:used], pieces)


def choose(
    games: np.ndarray, seen: LegalActions, table: np.ndarray, noisy: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each actor's action, and an [actor, action] mask of those still open when its turn came.

    `table` is [actor, action] scores. They set the order of choosing, and `noisy` the choices.
    """
    order = np.lexsort((precedence(table), seen.seat))
    actions, was_open = np.empty_like(seen.legal), seen.legal.copy()
    scores = table if noisy is None else noisy
    _choose(games, seen.seat, seen.actor, order, scores, was_open, actions, *scratch(Claims))
    return actions, legal_mask(was_open)


def to_moves(games: np.ndarray, seat: np.ndarray, actor: np.ndarray, actions: np.ndarray) -> Moves:
    active = actions != STAY
    game_of = seat[active] // 2
    commands = new_commands(len(game_of))
    _write_commands(games, game_of, actor[active], actions[active], commands)
    return Moves(commands, game_of)


def join_moves(parts: list[Moves]) -> Moves:
    return Moves(*map(np.concatenate, zip(*parts, strict=True)))


def _row_memory(count: int, recycle: Observation | None) -> np.ndarray:
    old = recycle.rows.base if recycle else None
    if old is not None and len(old) >= count:
        return old
    return np.empty((count + count // 2, len(FEATURE_NAMES)), np.float32)


@functools.partial(Kernel, before_compiling=check_features)
def observe_kernel(
    games: np.ndarray,
    seats: np.ndarray,
    seat_of: np.ndarray,
    options: Options,
    pieces: Pieces,
    censuses: np.ndarray,
    route_maps: np.ndarray,
    densities: np.ndarray,
    lands: np.ndarray,
    region_maps: np.ndarray,
    rows: np.ndarray,
) -> tuple[int, int, int]:
    census, routes, density = member(censuses, 0), member(route_maps, 0), member(densities, 0)
    land, regions, row, surveyed = member(lands, 0), member(region_maps, 0), member(rows, 0), -1
    actors = used = n_pieces = 0
    for seat in seats:
        game, team = member(games, seat // 2), seat % 2
        view, first = View(game, team, census, routes, density, land, regions), actors
        survey(view, seat // 2 != surveyed)
        surveyed = seat // 2
        actors, used = list_options(view, row, options, actors, used)
        for index in range(first, actors):
            seat_of[index] = seat
        if len(pieces.rows):
            n_pieces = _list_pieces(view, row, seat, pieces, n_pieces)
    return actors, used, n_pieces


def _list_pieces(view: View, row: Row, seat: int, pieces: Pieces, at: int) -> int:
    """Append a row for each of the team's units and cities, and return the next free row.

    A unit is described as staying put, and a city as its oldest tile doing nothing.
    """
    game, tile = view.game, 0
    for index in range(game.n_units + game.n_cities):
        if index < game.n_units:
            team, actor, weight = game.unit_team[index], index, 1
        else:
            city = index - game.n_units
            team, weight = game.city_team[city], game.city_size[city]
            actor = TILE + game.tile_cell[tile]
            tile += weight
        if team == view.team:
            pieces.seat[at], pieces.weight[at] = seat, weight
            at = write_rows(view, row, actor, ONLY_STAY, pieces.rows, at)
    return at


@Kernel
def _choose(
    games: np.ndarray,
    seat: np.ndarray,
    actor: np.ndarray,
    order: np.ndarray,
    scores: np.ndarray,
    legal: np.ndarray,
    actions: np.ndarray,
    all_claims: np.ndarray,
) -> None:
    claims, current = member(all_claims, 0), -1
    for index in order:
        game = member(games, seat[index] // 2)
        if seat[index] != current:
            current = seat[index]
            start_claims(game, current % 2, claims)
        legal[index] = still_open(game, claims, actor[index], legal[index])
        actions[index] = best_action(scores, index, legal[index])
        claim(game, claims, actor[index], actions[index])


@Kernel
def _write_commands(
    games: np.ndarray,
    game_of: np.ndarray,
    actor: np.ndarray,
    actions: np.ndarray,
    commands: np.ndarray,
) -> None:
    for index in range(len(actor)):
        write_command(member(games, game_of[index]), actor[index], actions[index], commands, index)
