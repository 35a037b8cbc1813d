"""The board network: a trunk that sees the board, under the rows and a critic."""

import copy
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from luxkit.arena.env.boards import draw_boards
from luxkit.arena.env.decisions import Observation
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.planes import Board
from luxkit.trainer.board.frames import (
    BoardFrame,
    BoardJudgement,
    Forecast,
    Sight,
    bonus_unit,
    look_at,
)
from luxkit.trainer.networks.arithmetic import pick_device, run_on_rows, sent, wants_bfloat16
from luxkit.trainer.networks.grid import Grid, image_grid, table_grid
from luxkit.trainer.networks.muon import Muon
from luxkit.trainer.networks.rows import perceptron
from luxkit.trainer.networks.trunk import Trunk, mix, new_weights
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings

TILES_A_LOGIT = 0.005
"""The network's own unit of advantage, in which its weights are of an ordinary size."""
_ROWS_IN_CACHE = 2048


class Estimate(NamedTuple):
    advantage: Tensor
    """[row], in city tiles."""
    owners: Tensor
    """[cell, team] logits of the team holding a tile there at the end."""
    bonus: Tensor
    """[game] the reward still to come beside the lead in tiles, in units of `bonus_unit`."""
    win: Tensor
    """[game] the logit of team 0 winning."""
    stake: Tensor
    """[game] the tiles of bonus that one more tile of lead would bring."""

    def forecast(self) -> Forecast:
        return Forecast(self.owners.sigmoid(), self.bonus, self.win.sigmoid())


class Critic(nn.Module):
    """Forecasts each cell. The lead that these add up to, times how sure it is, gives the win."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.owner = new_weights(1, 2, width, gain=0.1)
        self.owner_bias = nn.Parameter(torch.full((1,), -2.0))
        self.judge = new_weights(2 * width, 2, 2 * width, gain=1)
        self.judge_bias = nn.Parameter(torch.zeros(2 * width))
        self.verdict = new_weights(4, 2 * width, gain=0.01)

    def forward(self, cells: Tensor, whole: Tensor, grid: Grid) -> tuple[Tensor, ...]:
        """The fields of an `Estimate` after its first."""
        owners = mix(cells, self.owner, self.owner_bias)
        held = grid.total(owners.detach().sigmoid())
        first, second = functional.silu(mix(whole, self.judge, self.judge_bias)).chunk(2, dim=1)
        shared = functional.linear(first + second, self.verdict[:2])
        opposed = functional.linear(first - second, self.verdict[2:])
        sureness, prize = shared[:, 0].exp() * 3 / grid.cells[:, 0].sqrt(), 1 + shared[:, 1]
        win = sureness * (held[:, 0] - held[:, 1]) + opposed[:, 0]
        result = (win.detach() / 2).tanh()
        stake = bonus_unit(grid) * prize * (1 - result * result) / 2 * sureness
        return owners, prize * result + opposed[:, 1], win, stake


class BoardNetwork(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.width = settings.trunk_width
        self.trunk, self.critic = Trunk(self.width, settings.trunk_blocks), Critic(self.width)
        self.body = perceptron(len(FEATURE_NAMES) + 2 * self.width, settings.hidden, nn.SiLU)
        self.head = new_weights(1, settings.hidden[-1], gain=0.05)
        self.temperature, self.device = settings.temperature, pick_device(settings)
        self.in_bfloat16 = wants_bfloat16(settings, self.device)
        self.to(self.device)

    @property
    def advantage(self) -> Self:
        """The part that is exported, which here is all of it."""
        return self

    def optimiser(self) -> Muon:
        hidden = [*self.trunk.parameters(), *self.body.parameters(), self.critic.judge]
        return Muon(self.parameters(), [weight for weight in hidden if weight.dim() > 1])

    def forward(self, rows: Tensor, planes: Tensor, here: Tensor, there: Tensor) -> tuple:
        """As a policy file runs it: on a `Board`, whose games are of one size."""
        sight = Sight(rows, planes.flatten(0, 2), here, there, image_grid(planes))
        advantage, owners, bonus, win, _ = self.estimate(sight)
        return advantage, owners.reshape(*planes.shape[:3], 2), bonus, win

    def estimate(self, sight: Sight, in_parts: bool = False) -> Estimate:
        """The trunk is too narrow to gain from bfloat16 on a CPU, where it has its own kernel."""
        precision = torch.bfloat16 if self.in_bfloat16 and sight.rows.is_cuda else torch.float32
        cells, whole = self.trunk(sight.planes.to(precision), sight.grid)
        by_team, parts = cells.reshape(-1, self.width), [(sight.rows, sight.here, sight.there)]
        if in_parts:
            parts = list(zip(*(each.split(_ROWS_IN_CACHE) for each in parts[0]), strict=True))
        logits = torch.cat([self._logits(by_team, *part) for part in parts])
        judged = self.critic(cells.float(), whole.float(), sight.grid)
        return Estimate(logits.reshape(-1) * TILES_A_LOGIT, *judged)

    def _logits(self, by_team: Tensor, rows: Tensor, here: Tensor, there: Tensor) -> Tensor:
        cells = by_team.index_select(0, torch.stack([here, there], dim=1).flatten())
        cells = cells.reshape(-1, 2 * self.width)
        return functional.linear(run_on_rows(self._body, self.in_bfloat16, rows, cells), self.head)

    def _body(self, rows: Tensor, cells: Tensor) -> Tensor:
        """The first layer is taken in two parts, so that no gradient is worked out for the rows."""
        first, *others = self.body
        assert isinstance(first, nn.Linear)
        for_rows, for_cells = first.weight.split([len(FEATURE_NAMES), 2 * self.width], dim=1)
        hidden = torch.addmm(functional.linear(rows, for_rows, first.bias), cells, for_cells.T)
        for each in others:
            hidden = each(hidden)
        return hidden

    def table(self, frame: BoardFrame) -> Tensor:
        """[actor, action] advantages."""
        return frame.table(self.estimate(frame.sight).advantage)

    @timed("acting")
    @torch.no_grad()
    def judge(
        self, seen: Observation, shared: Callable[[Sight], Estimate] | None = None
    ) -> BoardJudgement:
        """The advantages, and the critic's forecasts for every game: one pass, maybe `shared`."""
        view, in_parts = look_at(seen, self.device), self.device.type == "cpu"
        estimate = shared(view.sight) if shared else self.estimate(view.sight, in_parts)
        advantages = estimate.advantage.cpu().numpy()
        return BoardJudgement(
            advantages, view, estimate.forecast(), estimate.stake, self.temperature
        )

    def score_observed(self, seen: Observation) -> np.ndarray:
        advantages = np.empty(len(seen.rows), np.float32)
        for group in draw_boards(seen):
            advantages[group.rows] = self.score_array(seen.rows[group.rows], group.board)
        return advantages

    @torch.no_grad()
    def score_array(self, rows: np.ndarray, board: Board | None) -> np.ndarray:
        assert board
        games, height, width, _ = board.planes.shape
        features, planes, here, there = sent(self.device, rows, *board[:3])
        grid = table_grid(((height, width),) * games, self.device)
        sight = Sight(features, planes.flatten(0, 2), here, there, grid)
        return self.estimate(sight).advantage.cpu().numpy()

    def in_float32(self) -> Self:
        """A copy that computes as a policy file does."""
        exact = copy.deepcopy(self).cpu().eval()
        exact.in_bfloat16, exact.device = False, torch.device("cpu")
        return exact
