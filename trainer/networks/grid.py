"""How the cells of boards are joined, at three scales: single cells, 2x2 blocks and 4x4 blocks.

A trunk holds a row of channels for each cell, and moves them about only through a grid. No move
knows of a direction, so a trunk gives the same result under all eight symmetries of a board.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

SCALES = 3
CellFunction = Callable[[Tensor], Tensor]
"""It takes and gives [cell, channel], where the cells run over games, then y, then x."""


class ReceptiveField(NamedTuple):
    """The cells that a layer reads for each of its own, in parts that have their own weights."""

    parts: tuple[CellFunction, ...]
    sources: np.ndarray | None = None
    """The same as a table, for `fused_layer`."""


class Scale(NamedTuple):
    itself: ReceptiveField
    around: ReceptiveField
    """The cell itself, and the sum over its four neighbours."""
    coarser: ReceptiveField
    """The sum over each 2x2 block or, from the last scale, over each game."""
    finer: CellFunction
    """Back again: each cell gets the value of its block."""


class Grid(NamedTuple):
    scales: list[Scale]
    total: CellFunction
    """The sum over each game."""
    cells: Tensor
    """[game, 1] how many each has."""
    on_images: Callable[[CellFunction, Tensor], Tensor]
    """Applies a function on [game, y, x, channel] images to [cell, channel]."""


def image_grid(planes: Tensor) -> Grid:
    """Return a grid that can be exported, for [game, y, x, plane] boards of one size."""
    games, height, width, _ = planes.shape
    scales = [
        _image_scale(games, (height - 1) // 2**at + 1, (width - 1) // 2**at + 1, at == SCALES - 1)
        for at in range(SCALES)
    ]
    (total,) = _image_scale(games, height, width, True).coarser.parts

    def on_images(function: CellFunction, cells: Tensor) -> Tensor:
        return function(cells.reshape(games, height, width, cells.shape[1])).flatten(0, 2)

    areas = total(torch.ones_like(planes[..., 0], dtype=torch.float32))
    return Grid(scales, total, areas, on_images)


def _image_scale(games: int, height: int, width: int, is_last: bool) -> Scale:
    def framed(cells: Tensor) -> Tensor:
        return functional.pad(cells.reshape(games, height, width, -1), (0, 0, 1, 1, 1, 1))

    def around(cells: Tensor) -> Tensor:
        x = framed(cells)
        sides = x[:, :-2, 1:-1] + x[:, 2:, 1:-1] + x[:, 1:-1, :-2] + x[:, 1:-1, 2:]
        return sides.reshape(cells.shape)

    def coarser(cells: Tensor) -> Tensor:
        if is_last:
            return cells.reshape(games, height * width, -1).sum(1)
        x = framed(cells)
        x = x[:, 1:-1:2] + x[:, 2::2]
        return (x[:, :, 1:-1:2] + x[:, :, 2::2]).reshape(-1, cells.shape[1])

    def finer(blocks: Tensor) -> Tensor:
        if is_last:
            x = blocks[:, None].expand(-1, height * width, -1)
        else:
            x = blocks.reshape(games, (height + 1) // 2, 1, (width + 1) // 2, 1, -1)
            x = x.expand(-1, -1, 2, -1, 2, -1).reshape(games, -1, 2 * x.shape[3], blocks.shape[1])
            x = x[:, :height, :width]
        return x.reshape(-1, blocks.shape[1])

    return Scale(
        ReceptiveField((identity,)),
        ReceptiveField((identity, around)),
        ReceptiveField((coarser,)),
        finer,
    )


def identity(cells: Tensor) -> Tensor:
    return cells
