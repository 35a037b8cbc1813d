"""Positions as the board network learns from them: in groups of one map size."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.boards import SameSize
from luxkit.arena.env.decisions import Observation
from luxkit.bot.features.planes import Board
from luxkit.bot.game.state import STRIDE
from luxkit.bot.policy.choice import score_table
from luxkit.trainer.frames import Frame, kept_rows

_UNLIKELY = 5
"""Temperatures below the best action: under 1% as likely."""


def bonus_unit(cells: int) -> float:
    """In city tiles. It grows with the map, as the bonus for winning does."""
    return cells / 24


class Forecast(NamedTuple):
    """How games will end: what the critic says, or what it should have said."""

    owners: Tensor
    """[game, y, x, team] the chance that the team holds a tile there."""
    bonus: Tensor
    win: Tensor

    @classmethod
    def of_ended(cls, games: np.ndarray, verdict: np.ndarray, size: int) -> Self:
        """What is certain once they are over. No more reward is to come."""
        owner = games["owner"].reshape(-1, STRIDE, STRIDE)[:, 1 : size + 1, 1 : size + 1]
        owners = torch.from_numpy(owner[..., None] == np.arange(2)).float()
        return cls(owners, torch.zeros(len(games)), torch.tensor(verdict + 1).float() / 2)

    def lead(self) -> Tensor:
        """[game, y, x] each cell's share of team 0's final lead."""
        return self.owners[..., 0] - self.owners[..., 1]


class BoardFrame(NamedTuple):
    """Games of one size. The decisions' seats count within them."""

    games: np.ndarray
    """Their indices in the batch."""
    decisions: Frame
    board: Board
    forecast: Forecast
    actors: int
    """With those that were left out for having only one action worth considering."""

    @property
    def action(self) -> Tensor:
        return self.decisions.action

    def places(self) -> Tensor:
        """[actor] where each one stands, counting over games, then y, then x."""
        return torch.from_numpy(self.board.here)[self.decisions.first_rows] // 2


def board_frame(
    seen: Observation,
    group: SameSize,
    actions: np.ndarray,
    considered: np.ndarray,
    forecast: Forecast,
    scores: np.ndarray | None = None,
) -> BoardFrame:
    """Like `Frame.of`, for one group of an observation's games."""
    considered = considered & group.actors[:, None]
    seat = 2 * np.searchsorted(group.games, seen.seat // 2) + seen.seat % 2
    decisions = Frame.of(replace(seen, seat=seat), actions, considered, scores)
    kept, (planes, *by_row) = kept_rows(seen, considered)[group.rows], group.board
    board = Board(planes, *(column[kept] for column in by_row))
    return BoardFrame(group.games, decisions, board, forecast, int(group.actors.sum()))


class BoardJudgement(NamedTuple):
    """What the network made of an observation."""

    advantages: np.ndarray
    groups: list[SameSize]
    forecasts: list[Forecast]
    temperature: float

    def frame(
        self, seen: Observation, actions: np.ndarray, was_open: np.ndarray
    ) -> list[BoardFrame]:
        """It keeps the action taken and the likely ones, which spares most rows."""
        table = np.where(was_open, score_table(seen.legal, self.advantages), -np.inf)
        considered = table >= table.max(axis=1, keepdims=True) - _UNLIKELY * self.temperature
        considered[np.arange(len(actions)), actions] = True
        return [
            board_frame(seen, group, actions, considered, forecast, self.advantages)
            for group, forecast in zip(self.groups, self.forecasts, strict=True)
        ]
