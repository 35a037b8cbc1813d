"""Positions as the board network learns from them. They stay on its device.

Games are put in order of size, and their cells end to end. A place is an index among those cells.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.boards import draw_boards
from luxkit.arena.env.decisions import Observation
from luxkit.bot.features.planes import PLANE_NAMES
from luxkit.bot.game.actions import ACTIONS
from luxkit.bot.game.state import STRIDE
from luxkit.bot.policy.choice import score_table
from luxkit.bot.policy.file import CELLS_A_BONUS
from luxkit.trainer.frames import kept_rows
from luxkit.trainer.networks.arithmetic import sent
from luxkit.trainer.networks.grid import Grid, table_grid

_UNLIKELY = 5
"""Temperatures below the best action: under 1% as likely."""


def bonus_unit(grid: Grid) -> Tensor:
    """[game] in city tiles. It grows with the map, as the bonus for winning does."""
    return grid.cells[:, 0] / CELLS_A_BONUS


class Sight(NamedTuple):
    """The network's input."""

    rows: Tensor
    planes: Tensor
    """[cell, plane]"""
    here: Tensor
    """[row] the actor's cell, as `2 * place + team`."""
    there: Tensor
    """[row] likewise, the cell that the action leads to."""
    grid: Grid


class Layout(NamedTuple):
    games: np.ndarray
    """Each game's index in the batch."""
    shapes: tuple[tuple[int, int], ...]


class View(NamedTuple):
    layout: Layout
    sight: Sight


def look_at(seen: Observation, device: torch.device) -> View:
    groups, first = list(draw_boards(seen, every_game=True)), 0
    places = np.empty((2, len(seen.rows)), np.int64)
    for _, _, its_rows, board in groups:
        places[:, its_rows] = board.here + 2 * first, board.there + 2 * first
        first += board.planes[..., 0].size
    planes = np.concatenate([group.board.planes.reshape(-1, len(PLANE_NAMES)) for group in groups])
    shapes = tuple(group.board.planes.shape[1:3] for group in groups for _ in group.games)
    rows, cells, (here, there) = sent(device, seen.rows, planes, places)
    sight = Sight(rows, cells, here, there, table_grid(shapes, device))
    return View(Layout(np.concatenate([group.games for group in groups]), shapes), sight)


class Forecast(NamedTuple):
    """How games will end: what the critic says, or what it should have said."""

    owners: Tensor
    """[cell, team] the chance that the team holds a tile there."""
    bonus: Tensor
    win: Tensor

    @classmethod
    def of_ended(cls, games: np.ndarray, verdict: np.ndarray, device: torch.device) -> Self:
        """What is certain once they are over. No more reward is to come."""
        owner = np.concatenate(
            [
                game["owner"].reshape(-1, STRIDE)[1 : game["height"] + 1, 1 : game["width"] + 1]
                for game in games
            ],
            axis=None,
        )
        parts = owner[:, None] == np.arange(2), np.zeros(len(games)), (verdict + 1) / 2
        return cls(*sent(device, *(part.astype(np.float32) for part in parts)))

    def lead(self) -> Tensor:
        """[cell, 1] each cell's share of team 0's final lead."""
        return self.owners[:, :1] - self.owners[:, 1:]


class BoardFrame(NamedTuple):
    """It has only the actors with more than one action worth considering, and only those rows."""

    layout: Layout
    sight: Sight
    slots: Tensor
    """[row] its index in the flattened [actor, action] table."""
    scores: Tensor
    """[row] the advantages that it was played by, if it was."""
    first_rows: Tensor
    """[actor]"""
    action: Tensor
    """[actor]"""
    game: Tensor
    """[actor] by the layout's order."""
    actors: int
    """With those that were left out."""

    def table(self, scores: Tensor, missing: float = -torch.inf) -> Tensor:
        """[row] -> [actor, action]"""
        table = scores.new_full((len(self.action) * ACTIONS,), missing)
        return table.scatter(0, self.slots, scores).view(-1, ACTIONS)


def board_frame(
    seen: Observation,
    view: View,
    actions: np.ndarray,
    considered: np.ndarray,
    scores: np.ndarray | None = None,
) -> BoardFrame:
    """`considered` is an [actor, action] mask."""
    (layout, sight), counts = view, np.count_nonzero(considered, axis=1)
    has_choice, kept = counts > 1, np.flatnonzero(kept_rows(seen, considered))
    counts, device = counts[has_choice], sight.rows.device
    by_row = np.stack([kept, np.flatnonzero(considered[has_choice])])
    game = np.argsort(layout.games)[seen.seat[has_choice] // 2]
    by_actor = np.stack([counts.cumsum() - counts, actions[has_choice], game])
    played = np.zeros(0, np.float32) if scores is None else scores[kept]
    (rows, slots), played_by, (first_rows, action, games) = sent(device, by_row, played, by_actor)
    sight = sight._replace(
        rows=sight.rows.index_select(0, rows), here=sight.here[rows], there=sight.there[rows]
    )
    return BoardFrame(layout, sight, slots, played_by, first_rows, action, games, len(seen.seat))


class Played(NamedTuple):
    """A turn of every game, and what the critic thought before it."""

    frame: BoardFrame
    forecast: Forecast
    stake: Tensor


class BoardJudgement(NamedTuple):
    """What the network made of an observation."""

    advantages: np.ndarray
    view: View
    forecast: Forecast
    stake: Tensor
    temperature: float

    def frame(self, seen: Observation, actions: np.ndarray, was_open: np.ndarray) -> Played:
        """It keeps the action taken and the likely ones, which spares most rows."""
        table = np.where(was_open, score_table(seen.legal, self.advantages), -np.inf)
        considered = table >= table.max(axis=1, keepdims=True) - _UNLIKELY * self.temperature
        considered[np.arange(len(actions)), actions] = True
        frame = board_frame(seen, self.view, actions, considered, self.advantages)
        return Played(frame, self.forecast, self.stake)
