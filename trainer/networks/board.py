"""The board network: a residual trunk that sees the board, under the rows and a critic.

Half of the trunk's channels belong to each team. Swapping the teams swaps the halves, so one pass
serves both sides.
"""

import copy
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from luxkit.arena.env.boards import SameSize, draw_boards
from luxkit.arena.env.decisions import Observation
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.planes import PLANE_NAMES, PLANE_SCALE, TEAM_PLANES, Board
from luxkit.trainer.board.frames import BoardFrame, BoardJudgement, Forecast
from luxkit.trainer.networks.arithmetic import pick_device, run_on_rows, wants_bfloat16
from luxkit.trainer.networks.muon import Muon
from luxkit.trainer.networks.rows import perceptron
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings

TILES_A_LOGIT = 0.005
"""The network's own unit of advantage, in which its weights are of an ordinary size."""


class Estimate(NamedTuple):
    advantage: Tensor
    """[row], in city tiles."""
    owners: Tensor
    """[game, y, x, team] logits of the team holding a tile there at the end."""
    bonus: Tensor
    """[game] the reward still to come beside the lead in tiles, in units of `bonus_unit`."""
    win: Tensor
    """[game] the logit of team 0 winning."""

    def forecast(self) -> Forecast:
        return Forecast(self.owners.sigmoid(), self.bonus, self.win.sigmoid())


def for_both_teams(weight: Tensor, half: int) -> Tensor:
    """[out, own + enemy + shared, ...] for one team -> [2 * out, team 0 + team 1 + shared, ...]"""
    swapped = weight[:, half : 2 * half], weight[:, :half], weight[:, 2 * half :]
    return torch.cat([weight, torch.cat(swapped, dim=1)])


def _weights(*shape: int, gain: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(*shape) * (gain / np.prod(shape[1:])) ** 0.5)


class Block(nn.Module):
    """Two convolutions. If it `pools`, the board's mean is mixed in between them."""

    def __init__(self, width: int, pools: bool) -> None:
        super().__init__()
        self.width = width
        self.first, self.second = (_weights(width, 2 * width, 3, 3, gain=2) for _ in range(2))
        self.pool = _weights(width, 2 * width, gain=0.3) if pools else None
        self.gate = nn.Parameter(torch.full((width, 1, 1, 1), 0.15))

    def forward(self, x: Tensor) -> Tensor:
        inner = functional.conv2d(x.relu(), for_both_teams(self.first, self.width), padding=1)
        if self.pool is not None:
            means = inner.mean((2, 3)).relu()
            pooled = functional.linear(means, for_both_teams(self.pool, self.width))
            inner = inner + pooled[:, :, None, None]
        second = for_both_teams(self.gate * self.second, self.width)
        return x + functional.conv2d(inner.relu_(), second, padding=1)


class BoardNetwork(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.width, blocks = settings.trunk_width, settings.trunk_blocks
        self.stem = _weights(self.width, len(PLANE_NAMES), 3, 3, gain=8)
        self.blocks = nn.Sequential(*(Block(self.width, at % 2 == 1) for at in range(blocks)))
        self.body = perceptron(len(FEATURE_NAMES) + 2 * self.width, settings.hidden, nn.SiLU)
        self.head = _weights(1, settings.hidden[-1], gain=0.05)
        self.owner = _weights(1, 2 * self.width, gain=0.1)
        self.owner_bias = nn.Parameter(torch.full((1,), -2.0))
        self.judge_weight = _weights(2 * self.width, 2 * self.width, gain=0.3)
        self.judge_bias = nn.Parameter(torch.zeros(2 * self.width))
        self.verdict = _weights(2, 2 * self.width, gain=0.01)
        self.temperature, self.device = settings.temperature, pick_device(settings)
        self.in_bfloat16 = wants_bfloat16(settings, self.device)
        self.to(self.device)

    @property
    def advantage(self) -> Self:
        """The part that is exported, which here is all of it."""
        return self

    def optimiser(self) -> Muon:
        in_blocks = (w for name, w in self.blocks.named_parameters() if "gate" not in name)
        in_body = (weight for weight in self.body.parameters() if weight.dim() == 2)
        return Muon(self.parameters(), [self.stem, *in_blocks, *in_body])

    def forward(self, rows: Tensor, planes: Tensor, here: Tensor, there: Tensor) -> Estimate:
        """The other arguments are those of a `Board`."""
        return self._heads(self._trunk(planes), rows, here, there)

    def _heads(self, cells: Tensor, rows: Tensor, here: Tensor, there: Tensor) -> Estimate:
        by_team = cells.reshape(-1, self.width)
        seen = [rows.to(cells.dtype), by_team.index_select(0, here), by_team.index_select(0, there)]
        hidden = run_on_rows(self.body, torch.cat(seen, dim=1), self.in_bfloat16)
        advantage = functional.linear(hidden, self.head).reshape(-1) * TILES_A_LOGIT
        return Estimate(advantage, *self._critic(cells.float()))

    def _trunk(self, planes: Tensor) -> Tensor:
        """[game, y, x, plane] -> [game, y, x, team * width]"""
        stem = for_both_teams(self.stem / PLANE_SCALE, len(TEAM_PLANES))
        x = planes.to(torch.bfloat16 if self.in_bfloat16 else torch.float32).permute(0, 3, 1, 2)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bfloat16):
            return self.blocks(functional.conv2d(x, stem, padding=1)).relu().permute(0, 2, 3, 1)

    def _critic(self, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        owners = functional.linear(cells, for_both_teams(self.owner, self.width)) + self.owner_bias
        judge, bias = for_both_teams(self.judge_weight, self.width), (self.judge_bias,) * 2
        by_team = functional.silu(functional.linear(cells.mean((1, 2)), judge, torch.cat(bias)))
        verdict = functional.linear(by_team, torch.cat([self.verdict, -self.verdict], dim=1))
        return owners, verdict[:, 0], verdict[:, 1]

    def estimate(self, rows: Tensor, board: Board, symmetry: int = 0) -> Estimate:
        """From and to the CPU. The trunk sees the board under one of its eight symmetries."""
        planes, here, there = (torch.from_numpy(part).to(self.device) for part in board[:3])
        cells = _turned(self._trunk(_turned(planes, symmetry)), symmetry, back=True)
        return Estimate(*(it.cpu() for it in self._heads(cells, rows.to(self.device), here, there)))

    def table(self, frame: BoardFrame) -> Tensor:
        """[actor, action] advantages."""
        return frame.decisions.table(self.estimate(frame.decisions.rows, frame.board).advantage)

    @timed("acting")
    def judge(self, seen: Observation) -> BoardJudgement:
        """The advantages, and the critic's forecasts for every game, in one pass."""
        groups = list(draw_boards(seen, every_game=True))
        advantages, estimates = self._estimates(seen, groups)
        forecasts = [estimate.forecast() for estimate in estimates]
        return BoardJudgement(advantages, groups, forecasts, self.temperature)

    def score_observed(self, seen: Observation) -> np.ndarray:
        return self._estimates(seen, list(draw_boards(seen)))[0]

    @torch.no_grad()
    def score_array(self, rows: np.ndarray, board: Board | None) -> np.ndarray:
        assert board
        return self.estimate(torch.from_numpy(rows), board).advantage.numpy()

    @torch.no_grad()
    def _estimates(
        self, seen: Observation, groups: list[SameSize]
    ) -> tuple[np.ndarray, list[Estimate]]:
        advantages, estimates = np.empty(len(seen.rows), np.float32), []
        for group in groups:
            estimates.append(self.estimate(torch.from_numpy(seen.rows[group.rows]), group.board))
            advantages[group.rows] = estimates[-1].advantage.numpy()
        return advantages, estimates

    def in_float32(self) -> Self:
        """A copy that computes as a policy file does."""
        exact = copy.deepcopy(self).cpu().eval()
        exact.in_bfloat16, exact.device = False, torch.device("cpu")
        return exact


def _turned(boards: Tensor, symmetry: int, back: bool = False) -> Tensor:
    """[game, y, x, ...] under a symmetry, whose bits flip y, flip x, and transpose."""
    flips = [axis for axis in (1, 2) if symmetry & axis]
    if symmetry & 4 and back:
        boards = boards.transpose(1, 2)
    boards = boards.flip(flips) if flips else boards
    return boards.transpose(1, 2).contiguous() if symmetry & 4 and not back else boards
