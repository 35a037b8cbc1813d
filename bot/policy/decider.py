"""The network's side of a turn as plain Python, as a submission runs it."""

from __future__ import annotations

from typing import Any, Callable, Optional

import numpy as np

from ..engine.mining import Requests
from ..engine.orders import Orders
from ..engine.traffic import Traffic
from ..engine.turn import Scratch, play_turn
from ..features.names import FEATURE_NAMES
from ..features.observe import MAX_TILE_ACTIONS, MAX_UNIT_ACTIONS, Options, list_options
from ..features.planes import PLANE_NAMES, Board, draw_background, draw_cells, locate_rows
from ..features.rows import Row
from ..features.view import SURVEYS, View, survey
from ..game.actions import TILE, cell_of, write_command
from ..game.commands import new_commands
from ..game.record import copied
from ..game.state import Game
from .choice import Claims, best_action, claim, legal_mask, precedence, start_claims, still_open

RowScoring = Callable[[np.ndarray, Optional[Board]], np.ndarray]
"""[row, feature], and the board for a network that sees it -> [row]"""


def planes_of(game: Game) -> np.ndarray:
    """[1, y, x, plane]"""
    planes = np.empty((1, game.height, game.width, len(PLANE_NAMES)), np.int8)
    draw_background(game, planes[0, 0, 0])
    planes[:] = planes[0, 0, 0].copy()
    draw_cells(game, planes.reshape(-1, len(PLANE_NAMES)))
    return planes


def board_of(game: Game, team: int, options: Options) -> Board:
    cell = np.array([cell_of(game, actor) for actor in options.actor.tolist()], np.int64)
    seat, is_tile = np.full(len(cell), team), options.actor >= TILE
    return locate_rows(planes_of(game), seat, cell, is_tile, legal_mask(options.legal))


def commands_of(game: Game, options: Options, actions: np.ndarray) -> np.ndarray:
    commands, count = new_commands(len(actions)), 0
    for actor, action in zip(options.actor.tolist(), actions.tolist()):
        count = write_command(game, actor, action, commands, count)
    return commands[:count]


class Decider:
    """Holds the working memory, which is slow to make anew each turn."""

    def __init__(self) -> None:
        self.surveys: list[Any] = [kind() for kind in SURVEYS]
        self.row = Row(**dict.fromkeys(FEATURE_NAMES, 0.0))
        self._claims, self._scratch = Claims(), Scratch(Orders(), Traffic(), Requests())

    def options(self, game: Game, team: int) -> Options:
        view = View(game, team, *self.surveys)
        survey(view, True)
        actor, legal = np.empty((2, game.n_units + game.n_tiles), np.int32)
        most = MAX_UNIT_ACTIONS * game.n_units + MAX_TILE_ACTIONS * game.n_tiles
        rows = np.empty((most, len(FEATURE_NAMES)), np.float32)
        count, used = list_options(view, self.row, Options(actor, legal, rows), 0, 0)
        return Options(actor[:count], legal[:count], rows[:used])

    def choose(self, game: Game, team: int, options: Options, table: np.ndarray) -> list[int]:
        """Each actor's action."""
        actors, legal = options.actor.tolist(), options.legal.tolist()
        actions = [0] * len(actors)
        start_claims(game, team, self._claims)
        for index in np.argsort(precedence(table), kind="stable").tolist():
            is_open = still_open(game, self._claims, actors[index], legal[index])
            actions[index] = best_action(table, index, is_open)
            claim(game, self._claims, actors[index], actions[index])
        return actions

    def planes_after(self, game: Game, options: Options, plans: np.ndarray) -> np.ndarray:
        """[plan, y, x, plane] for [plan, actor] actions."""
        planes = []
        for plan in plans:
            trial, commands = copied(game), commands_of(game, options, plan)
            play_turn(trial, commands, np.empty(len(commands), np.int8), self._scratch)
            planes.append(planes_of(trial))
        return np.concatenate(planes)
