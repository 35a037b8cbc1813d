"""The board network's V, which has a part for each team on each cell.

A cell's reward is +1 when the team gains a tile there, and -1 when it loses it. The discounted sum
of those is the chance of holding the cell at a random later turn, less whether it is held now. So
the critic predicts a chance, which teaches the trunk far more than one number would, and a unit
can be credited with what changes near it.

The parts are: all other reward; the verdict, which is no part of V; and [y, x, team] on a square
that the map fits in. All are from team 0's side, so team 1's are negated.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from luxkit.bot.policy.critic import CELLS_PER_BONUS, Forecast
from luxkit.trainer.devices import to_device
from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.grid import Grid
from luxkit.trainer.networks.table_grid import Shapes
from luxkit.trainer.networks.unet import mix, new_weights

OTHER, VERDICT, FIRST_CELL = 0, 1, 2
_REACH, _FAR_SHARE = 8, 0.25
"""A unit answers for all that changes within about this many cells, and this share of the rest."""
_MAX_BONUS_SLOPE = 3.0


class CriticOutput(NamedTuple):
    owners: Tensor
    """[cell, team] logits of the team holding a tile there."""
    bonus: Tensor
    """[game] the reward to come beside the lead in tiles, in units of `bonus_unit`."""
    win: Tensor
    """[game] the logit of team 0 winning."""
    bonus_slope: Tensor
    """[game] the tiles of bonus that one more tile of lead would bring."""


class BoardCritic(nn.Module):
    """Predicts each cell. The lead that these add up to, on a learnt scale, is the win's logit."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.owner = new_weights(1, 2, width, gain=0.1)
        self.owner_bias = nn.Parameter(torch.full((1,), -2.0))
        self.judge = new_weights(2 * width, 2, 2 * width, gain=1)
        self.judge_bias = nn.Parameter(torch.zeros(2 * width))
        self.verdict = new_weights(4, 2 * width, gain=0.01)

    def forward(self, cells: Tensor, whole: Tensor, grid: Grid) -> CriticOutput:
        owners = mix(cells, self.owner, self.owner_bias)
        held = grid.total(owners.detach().sigmoid())
        first, second = functional.silu(mix(whole, self.judge, self.judge_bias)).chunk(2, dim=1)
        shared = functional.linear(first + second, self.verdict[:2])
        opposed = functional.linear(first - second, self.verdict[2:])
        logit_scale, bonus_scale = (
            shared[:, 0].exp() * 3 / grid.cells[:, 0].sqrt(),
            1 + shared[:, 1],
        )
        win = logit_scale * (held[:, 0] - held[:, 1]) + opposed[:, 0]
        result = (win.detach() / 2).tanh()
        slope = bonus_unit(grid) * bonus_scale * (1 - result * result) / 2 * logit_scale
        return CriticOutput(owners, bonus_scale * result + opposed[:, 1], win, slope)


def bonus_unit(grid: Grid) -> Tensor:
    """[game] the city tiles that 1 of the critic's `bonus` stands for."""
    return grid.cells[:, 0] / CELLS_PER_BONUS


def part_weights(side: int) -> np.ndarray:
    return (np.arange(FIRST_CELL + 2 * side**2) != VERDICT).astype(np.float32)


def forecast_parts(forecast: Forecast, held: np.ndarray, device: torch.device) -> Tensor:
    """Return a forecast as [game, part] values. `held` is `tiles_held` now, at least as wide."""
    scalars = np.stack([forecast.bonus, 2 * forecast.win - 1], axis=1, dtype=np.float32)
    others, now, later = to_device(device, scalars, held, forecast.owners)
    gained, known = -now.float(), later.shape[1]
    gained[:, :known, :known] += later
    gained[..., 1] *= -1
    return torch.cat([others, gained.flatten(1)], dim=1)


@functools.lru_cache(maxsize=16)
def cell_slots(shapes: Shapes, side: int, device: torch.device) -> Tensor:
    """[cell] the index of each cell of those maps in a flat [game, side, side]."""
    rows, columns = np.arange(side) < np.array(shapes).T[..., None]
    return to_device(device, np.flatnonzero(rows[:, :, None] & columns[:, None]))[0]


def local_credit(errors: Tensor, frame: Frame, bonus_slope: Tensor) -> Tensor:
    """Return [actor] TD errors: mostly the nearby ones for a unit, and all of them for a tile.

    Tiles gained far away count twice: in the lead, and through the bonus that they bring.
    """
    side, actors = math.isqrt((errors.shape[1] - FIRST_CELL) // 2), frame.actors
    field = errors[:, FIRST_CELL:].reshape(-1, side, side, 2).sum(3)
    places = (frame.actor_positions * side + actors.y) * side + actors.x
    is_unit = (~actors.is_tile).astype(np.float32)
    position, place, unit = to_device(errors.device, frame.actor_positions, places, is_unit)
    weights, lead = _distance_weights(side, errors.device), field.sum((1, 2))
    far = lead[position] - (weights @ field @ weights).flatten()[place]
    far = far * (1 + bonus_slope.clamp(0, _MAX_BONUS_SLOPE))[position]
    return (lead + errors[:, OTHER])[position] - unit * (1 - _FAR_SHARE) * far


@functools.cache
def _distance_weights(side: int, device: torch.device) -> Tensor:
    line = torch.arange(side)
    return torch.exp(-(((line[:, None] - line) / _REACH) ** 4)).to(device)
