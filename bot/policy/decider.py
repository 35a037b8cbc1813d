"""The network's side of a turn as plain Python, as a submission runs it."""

from __future__ import annotations

from typing import Any, Callable, Optional

import numpy as np

from ..features.names import FEATURE_NAMES
from ..features.observe import MOST_TILE_ACTIONS, MOST_UNIT_ACTIONS, Options, list_options
from ..features.planes import PLANE_NAMES, Board, draw_planes, locate_rows
from ..features.rows import Row
from ..features.view import SURVEYS, View, survey
from ..game.actions import TILE, cell_of, write_command
from ..game.commands import new_commands
from ..game.state import Game
from .choice import Claims, best_action, claim, legal_mask, precedence, start_claims, still_open

Scorer = Callable[[np.ndarray, Optional[Board]], np.ndarray]
"""[row, feature], and the board for a network that sees it -> [row]"""


def board_of(game: Game, team: int, options: Options) -> Board:
    planes = np.empty((1, game.height, game.width, len(PLANE_NAMES)), np.int8)
    draw_planes(game, planes.reshape(-1, len(PLANE_NAMES)))
    cell = np.array([cell_of(game, actor) for actor in options.actor.tolist()], np.int64)
    seat, is_tile = np.full(len(cell), team), options.actor >= TILE
    return locate_rows(planes, seat, cell, is_tile, legal_mask(options.legal))


class Decider:
    """Holds the working memory, which is slow to make anew each turn."""

    def __init__(self) -> None:
        self.surveys: list[Any] = [kind() for kind in SURVEYS]
        self.row = Row(**dict.fromkeys(FEATURE_NAMES, 0.0))
        self._claims = Claims()

    def options(self, game: Game, team: int) -> Options:
        view = View(game, team, *self.surveys)
        survey(view, True)
        actor, legal = np.empty((2, game.n_units + game.n_tiles), np.int32)
        most = MOST_UNIT_ACTIONS * game.n_units + MOST_TILE_ACTIONS * game.n_tiles
        rows = np.empty((most, len(FEATURE_NAMES)), np.float32)
        count, used = list_options(view, self.row, Options(actor, legal, rows), 0, 0)
        return Options(actor[:count], legal[:count], rows[:used])

    def choose(
        self, game: Game, team: int, options: Options, table: np.ndarray
    ) -> tuple[list[int], list[int]]:
        """Each actor's action, and the bits that were still open to it when its turn came."""
        actors, was_open = options.actor.tolist(), options.legal.tolist()
        actions = [0] * len(actors)
        start_claims(game, team, self._claims)
        for index in np.argsort(precedence(table), kind="stable").tolist():
            was_open[index] = still_open(game, self._claims, actors[index], was_open[index])
            actions[index] = best_action(table, index, was_open[index])
            claim(game, self._claims, actors[index], actions[index])
        return actions, was_open

    def commands(self, game: Game, team: int, options: Options, table: np.ndarray) -> np.ndarray:
        commands, count = new_commands(len(table)), 0
        actions, _ = self.choose(game, team, options, table)
        for index, actor in enumerate(options.actor.tolist()):
            count = write_command(game, actor, actions[index], commands, count)
        return commands[:count]
