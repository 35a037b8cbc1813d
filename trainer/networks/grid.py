"""How the cells of boards are joined, at three scales: single cells, 2x2 blocks and 4x4 blocks.

A trunk holds a row of channels for each cell, and moves them about only through a grid. No move
knows of a direction, so a trunk gives the same result under all eight symmetries of a board.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

SCALES = 3
Move = Callable[[Tensor], Tensor]
"""It takes and gives [cell, channel], where the cells run over games, then y, then x."""


class Reach(NamedTuple):
    """The cells that a layer reads for each of its own, in parts that have their own weights."""

    parts: tuple[Move, ...]
    sources: np.ndarray | None = None
    """The same as a table, for `fused_layer`."""


class Scale(NamedTuple):
    itself: Reach
    around: Reach
    """The cell itself, and the sum over its four neighbours."""
    coarser: Reach
    """The sum over each 2x2 block or, from the last scale, over each game."""
    finer: Move
    """Back again: each cell gets the value of its block."""


class Grid(NamedTuple):
    scales: list[Scale]
    total: Move
    """The sum over each game."""
    cells: Tensor
    """[game, 1] how many each has."""
    shapes: Sequence[tuple[int, int]] = ()
    """Those that a `table_grid` was made for."""


def image_grid(planes: Tensor) -> Grid:
    """For [game, y, x, plane] boards of one size. It needs no tables, so it can be exported."""
    games, height, width, _ = planes.shape
    scales = [
        _image_scale(games, (height - 1) // 2**at + 1, (width - 1) // 2**at + 1, at == SCALES - 1)
        for at in range(SCALES)
    ]
    (total,) = _image_scale(games, height, width, True).coarser.parts
    return Grid(scales, total, total(torch.ones_like(planes[..., 0], dtype=torch.float32)))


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

    return Scale(Reach((_same,)), Reach((_same, around)), Reach((coarser,)), finer)


def _same(cells: Tensor) -> Tensor:
    return cells


@functools.lru_cache(maxsize=256)
def table_grid(shapes: Sequence[tuple[int, int]], device: torch.device) -> Grid:
    """For boards of these heights and widths, end to end, so that one pass serves all sizes."""
    scales = [
        _table_scale((np.array(shapes) - 1) // 2**at + 1, at == SCALES - 1, device)
        for at in range(SCALES)
    ]
    game = _places(np.array(shapes))[0]
    cells = torch.tensor(np.prod(shapes, axis=1, keepdims=True), dtype=torch.float32)
    return Grid(scales, _sums_over(game, device)[0], cells.to(device), shapes)


def _table_scale(shapes: np.ndarray, is_last: bool, device: torch.device) -> Scale:
    game, y, x = _places(shapes)
    (height, width), cell, halves = shapes[game].T, np.arange(len(game)), (shapes + 1) // 2
    on_map = np.stack([y > 0, x > 0, x < width - 1, y < height - 1], axis=1)
    beside = np.stack([cell - width, cell - 1, cell + 1, cell + width], axis=1)
    around = _Bags.of(on_map.nonzero()[0], beside[on_map], device)
    block = game if is_last else _firsts(halves)[game] + y // 2 * halves[game, 1] + x // 2
    coarser, finer = _sums_over(block, device)
    near = np.concatenate(
        [cell[:, None], np.full((len(cell), 3), -1), np.where(on_map, beside, -1)], 1
    )
    return Scale(
        Reach((_same,), cell.astype(np.int32).reshape(-1, 1, 1)),
        Reach((_same, lambda cells: _Sums.apply(cells, around, around)), _sources(near, 2)),
        Reach((coarser,), _sources(_members(block), 1)),
        finer,
    )


def _sources(cells: np.ndarray, parts: int) -> np.ndarray:
    return -np.sort(-cells.astype(np.int32).reshape(len(cells), parts, -1))


def _members(block: np.ndarray) -> np.ndarray:
    """[block, any] its cells, and then -1s."""
    counts = np.bincount(block)
    members = np.full((len(counts), counts.max()), -1)
    members[np.arange(counts.max()) < counts[:, None]] = np.argsort(block, kind="stable")
    return members


def _places(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[cell] its game, y and x."""
    game = np.repeat(np.arange(len(shapes)), shapes.prod(axis=1))
    y, x = np.divmod(np.arange(len(game)) - _firsts(shapes)[game], shapes[game, 1])
    return game, y, x


def _firsts(shapes: np.ndarray) -> np.ndarray:
    return shapes.prod(axis=1).cumsum() - shapes.prod(axis=1)


def _sums_over(block: np.ndarray, device: torch.device) -> tuple[Move, Move]:
    """From cells to the [cell] blocks that they are in, and back."""
    cell = np.arange(len(block))
    up, down = _Bags.of(block, cell, device), _Bags.of(cell, block, device)
    return lambda cells: _Sums.apply(cells, up, down), lambda blocks: _Sums.apply(blocks, down, up)


class _Bags(NamedTuple):
    """A matrix of ones and zeros: output row i adds up the `members` from `starts[i]` on."""

    members: Tensor
    starts: Tensor

    @classmethod
    def of(cls, outputs: np.ndarray, inputs: np.ndarray, device: torch.device) -> Self:
        counts = np.bincount(outputs)
        parts = inputs[np.argsort(outputs, kind="stable")], counts.cumsum() - counts
        return cls(*(torch.from_numpy(part.astype(np.int32)).to(device) for part in parts))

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
