"""The board network's own trunk: a small U-Net over a `Grid`.

Half of its channels belong to each team. Swapping the teams swaps the halves, so one pass serves
both sides. Widths count one team's channels.
"""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from luxkit.bot.features.planes import PLANE_NAMES, PLANE_SCALE, SHARED_PLANES, TEAM_PLANES
from luxkit.trainer.networks.fused import can_fuse, fused_layer
from luxkit.trainer.networks.grid import SCALES, Grid, ReceptiveField, Scale

_PLANE_GROUPS = [len(TEAM_PLANES), len(TEAM_PLANES), len(SHARED_PLANES)]
_SUM_OF_FOUR = 0.4
"""Brings such a sum back to about the size of one cell's values."""
_RESIDUAL_SCALE = 0.3
"""How much of a block's output is added."""


def new_weights(*shape: int, gain: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(*shape) * (gain / math.prod(shape[1:])) ** 0.5)


def for_both_teams(weight: Tensor) -> Tensor:
    """[out, ..., own or enemy, in] for one team -> [team * out, ..., team * in]"""
    return torch.cat([weight, weight.flip(-2)]).flatten(-2)


def mix(cells: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """A linear layer for both teams."""
    bias = None if bias is None else torch.cat([bias, bias])
    return functional.linear(cells, for_both_teams(weight), bias)


def layer(
    x: Tensor,
    weight: Tensor,
    reach: ReceptiveField,
    gains: tuple[float, ...],
    base: Tensor | None = None,
) -> Tensor:
    """A ReLU and a product, added to `base`. `weight` is [out, part, own or enemy, in]."""
    base = x.new_zeros(2 * len(weight)) if base is None else base
    if reach.sources is not None and can_fuse(x, weight):
        return fused_layer(x, weight, base, reach.sources, gains)
    active, matrices = x.relu(), for_both_teams(weight)
    for part, (move, gain) in enumerate(zip(reach.parts, gains, strict=True)):
        base = torch.addmm(base, move(active), gain * matrices[:, part].T)
    return base


def _per_block(sums: Tensor, grid: Grid) -> Tensor:
    """[game, channel] sums over the last scale, as means."""
    return sums * (4 ** (SCALES - 1) / grid.cells)


class ResidualBlock(nn.Module):
    """Two layers, of which the first reads each cell and the sum of its neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = new_weights(width, 2, 2, width, gain=2)
        self.bias = nn.Parameter(torch.zeros(width))
        self.second = new_weights(width, 1, 2, width, gain=2)

    def forward(self, x: Tensor, scale: Scale) -> Tensor:
        inner = layer(x, self.first, scale.around, (1, _SUM_OF_FOUR), self.bias.repeat(2))
        return layer(inner, self.second, scale.itself, (_RESIDUAL_SCALE,), x)


class ResidualBlocks(nn.ModuleList):
    def __init__(self, width: int, count: int) -> None:
        super().__init__(ResidualBlock(width) for _ in range(count))

    def forward(self, x: Tensor, scale: Scale) -> Tensor:
        for block in self:
            x = block(x, scale)
        return x


class Level(nn.Module):
    """Blocks at one scale, before and after a visit to the next, whose width is `beyond`."""

    def __init__(self, width: int, beyond: int, blocks: int) -> None:
        super().__init__()
        self.before, self.after = ResidualBlocks(width, blocks), ResidualBlocks(width, blocks)
        self.down = new_weights(beyond, 1, 2, width, gain=2)
        self.up = new_weights(width, 1, 2, beyond, gain=0.3)


class UNet(nn.Module):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.stem = new_weights(width, len(PLANE_NAMES), gain=8)
        self.levels = nn.ModuleList(
            Level(each, 2 * width, blocks) for each in (width, 2 * width, 2 * width)
        )

    def forward(self, planes: Tensor, grid: Grid) -> tuple[Tensor, Tensor]:
        """[cell, plane] -> [cell, team * width], and [game, team * 2 * width] for all of it."""
        own, enemy, shared = (self.stem / PLANE_SCALE).split(_PLANE_GROUPS, dim=1)
        stem = torch.cat([torch.cat([own, enemy, shared], 1), torch.cat([enemy, own, shared], 1)])
        x, skipped = functional.linear(planes, stem), []
        *outer, (core, last) = zip(cast(list[Level], self.levels), grid.scales, strict=True)
        for level, scale in outer:
            skipped.append(x := level.before(x, scale))
            x = layer(x, level.down, scale.coarser, (_SUM_OF_FOUR,))
        x = core.before(x, last)
        whole = _per_block(layer(x, core.down, last.coarser, (1,)), grid)
        x = core.after(x + last.finer(mix(whole.relu(), core.up[:, 0])), last)
        whole, inner = _per_block(last.coarser.parts[0](x.relu()), grid), last
        for level, scale in reversed(outer):
            upsampled = scale.finer(layer(x, level.up, inner.itself, (1,)))
            x, inner = level.after(skipped.pop() + upsampled, scale), scale
        return x.relu(), whole
