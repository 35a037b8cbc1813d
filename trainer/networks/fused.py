"""The trunk's layer as one kernel for the CPU, in half the arithmetic and one pass over memory.

A layer that treats the teams alike needs only two small products: one on the sum of the teams'
channels, and one on their difference. Those are the two *halves*. Cells go through in tiles that
stay in the first cache. `unet.layer` says in plain torch what is computed.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.jit.kernel import Kernel
from luxkit.arena.jit.vectors import LANES, load, repeat, save, where_positive, zeros

_TILE = 32


def can_fuse(x: Tensor, weight: Tensor) -> bool:
    whole_vectors = len(weight) % LANES == weight.shape[-1] % LANES == 0
    return x.device.type == "cpu" and x.dtype == torch.float32 and whole_vectors


def fused_layer(
    x: Tensor, weight: Tensor, base: Tensor, sources: np.ndarray, gains: tuple[float, ...]
) -> Tensor:
    """Compute `unet.layer` in one kernel.

    `sources` is [cell, part, any] the rows of `x` that each part adds up, and then -1s.
    """
    return _Layer.apply(x, weight, base, sources, np.array(gains, np.float32))


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: Tensor, weight: Tensor, base: Tensor, *tables: np.ndarray
    ) -> Tensor:
        context.save_for_backward(x, weight)
        context.tables, context.has_bias = tables, base.dim() == 1
        y = x.new_empty(len(tables[0]), 2 * len(weight))
        inputs, weights, bases = _arrays(x, weight, base)
        _forward(inputs, weights, bases.reshape(-1, y.shape[1]), *tables, y.numpy())
        return y

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        (x, weight), (y_grad,) = context.saved_tensors, grads
        x_grad, weight_grad = x.new_zeros(x.shape), x.new_empty(weight.shape)
        outputs = x_grad.numpy(), weight_grad.numpy()
        _backward(*_arrays(x, weight, y_grad), *context.tables, *outputs)
        return x_grad, weight_grad, y_grad.sum(0) if context.has_bias else y_grad, None, None


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@Kernel
def _forward(
    x: np.ndarray,
    weight: np.ndarray,
    base: np.ndarray,
    sources: np.ndarray,
    gains: np.ndarray,
    y: np.ndarray,
) -> None:
    halves = np.empty((2, weight.shape[1] * weight.shape[3], len(weight)), np.float32)
    _halve(weight, gains, halves)
    inputs = np.zeros((2, _TILE, halves.shape[1]), np.float32)
    outputs = np.zeros((2, _TILE, halves.shape[2]), np.float32)
    for first in range(0, len(y), _TILE):
        _gather(x, sources[first : first + _TILE], inputs)
        for half in range(2):
            _multiply(inputs[half], halves[half], outputs[half], False)
        _to_teams(outputs, base, first, y)


@Kernel
def _backward(
    x: np.ndarray,
    weight: np.ndarray,
    y_grad: np.ndarray,
    sources: np.ndarray,
    gains: np.ndarray,
    x_grad: np.ndarray,
    weight_grad: np.ndarray,
) -> None:
    depth = weight.shape[1] * weight.shape[3]
    transposed = np.empty((2, len(weight), depth), np.float32)
    _halve(weight, gains, transposed.transpose(0, 2, 1))
    halves_grad = np.zeros((2, depth, len(weight)), np.float32)
    inputs = np.zeros((2, _TILE, depth), np.float32)
    grads = np.zeros((2, _TILE, len(weight)), np.float32)
    for first in range(0, len(y_grad), _TILE):
        _gather(x, sources[first : first + _TILE], inputs)
        _to_halves(y_grad[first : first + _TILE], grads)
        for half in range(2):
            _multiply(inputs[half].T, grads[half], halves_grad[half], True)
            _multiply(grads[half], transposed[half], inputs[half], False)
        _scatter(inputs, x, sources[first : first + _TILE], x_grad)
    _unhalve(halves_grad, gains, weight_grad)


def _halve(weight: np.ndarray, gains: np.ndarray, halves: np.ndarray) -> None:
    """[out, part, own or enemy, in] -> [half, part * in, out]"""
    outputs, parts, _, width = weight.shape
    for out, part, channel in np.ndindex(outputs, parts, width):
        own, enemy = weight[out, part, 0, channel], weight[out, part, 1, channel]
        halves[0, part * width + channel, out] = gains[part] * (own + enemy) / 2
        halves[1, part * width + channel, out] = gains[part] * (own - enemy) / 2


def _unhalve(grads: np.ndarray, gains: np.ndarray, weight_grad: np.ndarray) -> None:
    """The gradient of `_halve`."""
    outputs, parts, _, width = weight_grad.shape
    for out, part, channel in np.ndindex(outputs, parts, width):
        total, gap = grads[0, part * width + channel, out], grads[1, part * width + channel, out]
        weight_grad[out, part, 0, channel] = gains[part] * (total + gap) / 2
        weight_grad[out, part, 1, channel] = gains[part] * (total - gap) / 2


def _multiply(left: np.ndarray, right: np.ndarray, product: np.ndarray, adds: bool) -> None:
    """Multiply two matrices, four rows and one vector at a time, which stay in registers."""
    for column in range(0, right.shape[1], LANES):
        for row in range(0, len(left), 4):
            a = b = c = d = zeros()
            if adds:
                a, b = load(product, (row, column)), load(product, (row + 1, column))
                c, d = load(product, (row + 2, column)), load(product, (row + 3, column))
            for inner in range(len(right)):
                vector = load(right, (inner, column))
                a += repeat(left, (row, inner)) * vector
                b += repeat(left, (row + 1, inner)) * vector
                c += repeat(left, (row + 2, inner)) * vector
                d += repeat(left, (row + 3, inner)) * vector
            save(product, (row, column), a)
            save(product, (row + 1, column), b)
            save(product, (row + 2, column), c)
            save(product, (row + 3, column), d)


def _gather(x: np.ndarray, sources: np.ndarray, inputs: np.ndarray) -> None:
    """Each part's sum of ReLUs, as halves."""
    width = x.shape[1] // 2
    for channel in range(0, width, LANES):
        for part in range(sources.shape[1]):
            for cell in range(len(sources)):
                first = second = zeros()
                for at in range(sources.shape[2]):
                    source = sources[cell, part, at]
                    if source < 0:
                        break
                    one, two = load(x, (source, channel)), load(x, (source, width + channel))
                    first += where_positive(one, one)
                    second += where_positive(two, two)
                save(inputs, (0, cell, part * width + channel), first + second)
                save(inputs, (1, cell, part * width + channel), first - second)


def _scatter(grads: np.ndarray, x: np.ndarray, sources: np.ndarray, x_grad: np.ndarray) -> None:
    """The gradient of `_gather`."""
    width = x.shape[1] // 2
    for channel in range(0, width, LANES):
        for part in range(sources.shape[1]):
            for cell in range(len(sources)):
                total = load(grads, (0, cell, part * width + channel))
                gap = load(grads, (1, cell, part * width + channel))
                for at in range(sources.shape[2]):
                    source = sources[cell, part, at]
                    if source < 0:
                        break
                    one, two = (source, channel), (source, width + channel)
                    first = where_positive(load(x, one), total + gap)
                    second = where_positive(load(x, two), total - gap)
                    save(x_grad, one, load(x_grad, one) + first)
                    save(x_grad, two, load(x_grad, two) + second)


def _to_teams(halves: np.ndarray, base: np.ndarray, first: int, y: np.ndarray) -> None:
    """Turn halves into teams, in `y` from `first` on. A one-row `base` is added to all."""
    width = halves.shape[2]
    for channel in range(0, width, LANES):
        for cell in range(first, min(first + _TILE, len(y))):
            total = load(halves, (0, cell - first, channel))
            gap, under = load(halves, (1, cell - first, channel)), min(cell, len(base) - 1)
            save(y, (cell, channel), load(base, (under, channel)) + total + gap)
            save(y, (cell, width + channel), load(base, (under, width + channel)) + total - gap)


def _to_halves(teams: np.ndarray, halves: np.ndarray) -> None:
    """Turn a tile's teams into their sum and difference. The rest of a short tile is zeros."""
    width = halves.shape[2]
    for channel in range(0, width, LANES):
        for cell in range(_TILE):
            first = second = zeros()
            if cell < len(teams):
                first, second = load(teams, (cell, channel)), load(teams, (cell, width + channel))
            save(halves, (0, cell, channel), first + second)
            save(halves, (1, cell, channel), first - second)
