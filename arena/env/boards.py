"""The bot's board planes, compiled, for many games at once."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from luxkit.arena.env.decisions import Observation
from luxkit.arena.jit.checked import check_features
from luxkit.arena.jit.kernel import Kernel
from luxkit.bot.features.planes import PLANE_NAMES, Board, draw_background, draw_cells, locate_rows
from luxkit.bot.game.actions import TILE
from luxkit.bot.game.record import member
from luxkit.bot.game.state import Game, x_of, y_of
from luxkit.bot.policy.choice import legal_mask

_PLANES = len(PLANE_NAMES)


class SameSize(NamedTuple):
    """The games of one size in an observation."""

    games: np.ndarray
    """Their indices."""
    actors: np.ndarray
    """[actor] whether it is in one of them."""
    rows: np.ndarray
    """[row] likewise."""
    board: Board


def draw_boards(seen: Observation, every_game: bool = False) -> Iterator[SameSize]:
    """The boards of the games in which somebody has a choice, or of `every_game`, by size."""
    games, game = seen.games, seen.seat // 2
    wanted = np.arange(len(games)) if every_game else np.unique(game)
    shapes = np.stack([games["height"][wanted], games["width"][wanted]], axis=1)
    cell = actor_cells(seen)
    for shape in np.unique(shapes, axis=0):
        some = wanted[(shapes == shape).all(axis=1)]
        actors = np.isin(game, some)
        seat = 2 * np.searchsorted(some, game[actors]) + seen.seat[actors] % 2
        is_tile, legal = seen.actor[actors] >= TILE, legal_mask(seen.legal[actors])
        board = locate_rows(draw_games(games, some), seat, cell[actors], is_tile, legal)
        yield SameSize(some, actors, np.repeat(actors, np.bitwise_count(seen.legal)), board)


def actor_cells(seen: Observation) -> np.ndarray:
    """[actor] the cell that each one stands on."""
    of_units = seen.games["unit_cell"][seen.seat // 2, seen.actor % TILE]
    return np.where(seen.actor >= TILE, seen.actor - TILE, of_units)


def draw_games(games: np.ndarray, which: np.ndarray) -> np.ndarray:
    """[game, y, x, plane] for the games at those indices, which are of one size."""
    height, width = int(games["height"][which[0]]), int(games["width"][which[0]])
    return draw_end_to_end(games, which).reshape(len(which), height, width, _PLANES)


def draw_end_to_end(games: np.ndarray, which: np.ndarray) -> np.ndarray:
    """[cell, plane] for games of any sizes. The cells run over games, then y, then x."""
    planes = np.empty(((games["height"] * games["width"])[which].sum(), _PLANES), np.int8)
    if len(which):  # A run that needs no planes never compiles their kernel.
        planes_kernel(games, which.astype(np.int64), planes)
    return planes


def tiles_held(games: np.ndarray, side: int) -> np.ndarray:
    """[game, y, x, team] 1 where the team has a city tile, on a square that every map fits in."""
    held = np.zeros((len(games), side, side, 2), np.int8)
    _mark_tiles(games, held)
    return held


@Kernel
def _mark_tiles(games: np.ndarray, held: np.ndarray) -> None:
    for index in range(len(games)):
        game = member(games, index)
        for tile in range(game.n_tiles):
            cell = game.tile_cell[tile]
            held[index, y_of(cell), x_of(cell), game.owner[cell]] = 1


@functools.partial(Kernel, before_compiling=check_features)
def planes_kernel(games: np.ndarray, which: np.ndarray, planes: np.ndarray) -> None:
    first = 0
    for index in which:
        game = member(games, index)
        cells = game.height * game.width
        draw_planes(game, planes[first : first + cells])
        first += cells


def draw_planes(game: Game, planes: np.ndarray) -> None:
    """A kernel that draws into [y * width + x, plane]."""
    pixel = planes[0]
    draw_background(game, pixel)
    for place in range(1, len(planes)):
        for plane in range(_PLANES):
            planes[place, plane] = pixel[plane]
    draw_cells(game, planes)
