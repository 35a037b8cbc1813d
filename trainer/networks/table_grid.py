"""A `Grid` for boards of any sizes, end to end, so that one pass in training serves them all."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from luxkit.bot.game.state import MAX_SIZE
from luxkit.trainer.devices import to_device
from luxkit.trainer.networks.grid import SCALES, CellFunction, Grid, ReceptiveField, Scale, identity

Shapes = tuple[tuple[int, int], ...]
"""Each board's height and width."""


class _Tables(NamedTuple):
    """The cells of one scale. A row of indices ends in -1s where it has fewer than others."""

    neighbours: np.ndarray
    """[cell, 4]"""
    block: np.ndarray
    """[cell, 1] the 2x2 block that it is in or, on the last scale, its game."""
    members: np.ndarray
    """[block, any] its cells."""


@functools.lru_cache(maxsize=16)
def table_grid(shapes: Shapes, device: torch.device) -> Grid:
    scales = [_scale(_joined(shapes, depth), device) for depth in range(SCALES)]
    areas = np.prod(shapes, axis=1)
    game = np.repeat(np.arange(len(shapes)), areas)
    by_game = _Bags(*to_device(device, np.arange(len(game)), areas.cumsum() - areas))
    by_cell = _Bags(*to_device(device, game, np.arange(len(game))))

    def on_images(function: CellFunction, cells: Tensor) -> Tensor:
        kinds = np.array([sorted(set(shapes)).index(shape) for shape in shapes])[game]
        order = np.argsort(kinds, kind="stable")
        by_size, back = to_device(device, order, np.argsort(order))
        groups = zip(sorted(set(shapes)), by_size.split(np.bincount(kinds).tolist()), strict=True)
        images = (cells[some].view(-1, *shape, cells.shape[1]) for shape, some in groups)
        return torch.cat([function(image).flatten(0, 2) for image in images])[back]

    (cells,) = to_device(device, areas[:, None].astype(np.float32))
    return Grid(scales, lambda x: _Sums.apply(x, by_game, by_cell), cells, on_images)


def _scale(tables: _Tables, device: torch.device) -> Scale:
    cell = np.arange(len(tables.block), dtype=np.int32)
    near = np.full((len(cell), 2, 4), -1, np.int32)
    near[:, 0, 0], near[:, 1] = cell, tables.neighbours
    up, down = _Bags.of(tables.members, device), _Bags.of(tables.block, device)
    beside = functools.cache(lambda: _Bags.of(tables.neighbours, device))
    return Scale(
        ReceptiveField((identity,), cell.reshape(-1, 1, 1)),
        ReceptiveField((identity, lambda cells: _Sums.apply(cells, beside(), beside())), near),
        ReceptiveField(
            (lambda cells: _Sums.apply(cells, up, down),), tables.members[:, None].copy()
        ),
        lambda blocks: _Sums.apply(blocks, down, up),
    )


def _joined(shapes: Shapes, depth: int) -> _Tables:
    neighbours, block, members = zip(*(_board(shape, depth) for shape in shapes), strict=True)
    cells, blocks = (np.array([len(each) for each in tables]) for tables in (block, members))
    return _Tables(_stacked(neighbours, cells), _stacked(block, blocks), _stacked(members, cells))


def _stacked(tables: tuple[np.ndarray, ...], counts: np.ndarray) -> np.ndarray:
    """One table of all, in which each board's indices follow on from the `counts` before it."""
    joined = np.concatenate(tables)
    offsets = np.repeat((counts.cumsum() - counts).astype(np.int32), list(map(len, tables)))
    return joined + offsets[:, None] * (joined >= 0)


@functools.cache
def _board(shape: tuple[int, int], depth: int) -> _Tables:
    height, width = ((side - 1) // 2**depth + 1 for side in shape)
    cell = np.arange(height * width)
    y, x = np.divmod(cell, width)
    on_map = np.stack([y > 0, x > 0, x < width - 1, y < height - 1], axis=1)
    beside = np.stack([cell - width, cell - 1, cell + 1, cell + width], axis=1)
    is_last = depth == SCALES - 1
    block = np.zeros_like(cell) if is_last else y // 2 * ((width + 1) // 2) + x // 2
    counts, most = np.bincount(block), (MAX_SIZE >> depth) ** 2 if is_last else 4
    members = np.full((len(counts), most), -1)
    members[np.arange(most) < counts[:, None]] = np.argsort(block, kind="stable")
    tables = -np.sort(-np.where(on_map, beside, -1)), block[:, None], members
    return _Tables(*(table.astype(np.int32) for table in tables))


class _Bags(NamedTuple):
    """A matrix of ones and zeros: output row i adds up the `members` from `starts[i]` on."""

    members: Tensor
    starts: Tensor

    @classmethod
    def of(cls, table: np.ndarray, device: torch.device) -> Self:
        counts = np.count_nonzero(table >= 0, axis=1).astype(np.int32)
        return cls(*to_device(device, table[table >= 0], counts.cumsum(dtype=np.int32) - counts))

    def add_up(self, rows: Tensor) -> Tensor:
        rows = rows.detach().contiguous()
        return functional.embedding_bag(self.members, rows, self.starts, mode="sum")


class _Sums(torch.autograd.Function):
    """The gradient is one more such sum, which is much faster than torch's own."""

    @staticmethod
    def forward(context: Any, rows: Tensor, bags: _Bags, transposed: _Bags) -> Tensor:
        context.transposed = transposed
        return bags.add_up(rows)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed.add_up(*gradients), None, None
