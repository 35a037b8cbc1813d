"""Convolutions, pools and norms as ONNX defines them, on [batch, channel, *space] arrays."""

from __future__ import annotations

import functools
from typing import Any, Iterator, Sequence

import numpy as np

from .indexing import pad
from .reductions import limits


class _Window:
    """How a kernel slides over an input of some lengths. The keywords are ONNX's attributes."""

    def __init__(
        self,
        lengths: Sequence[int],
        kernel_shape: Sequence[int],
        strides: Sequence[int] = (),
        dilations: Sequence[int] = (),
        pads: Sequence[int] = (),
        auto_pad: str = "NOTSET",
        ceil_mode: int = 0,
    ) -> None:
        ones, self.kernel = [1] * len(lengths), kernel_shape
        self.strides, self.dilations = np.array(strides or ones), np.array(dilations or ones)
        self.reach = self.dilations * (np.array(kernel_shape) - 1)
        self.margins = np.reshape(pads or [0] * 2 * len(lengths), (2, -1))
        """[before or after, axis]"""
        last = np.array(lengths) - 1
        if auto_pad.startswith("SAME"):
            self.margins = _shared_out(np.maximum(self.reach - last % self.strides, 0), auto_pad)
        room = last + self.margins.sum(0) - self.reach
        self.steps = room // self.strides
        if ceil_mode:  # One more step is taken, unless it would start beyond the input.
            self.steps = np.minimum(
                -(-room // self.strides), (last + self.margins[0]) // self.strides
            )
        self.overhang = np.maximum(self.steps * self.strides - room, 0)

    def inputs(self, x: np.ndarray, fill: float) -> Iterator[np.ndarray]:
        """For each cell of the kernel, the [batch, *space, channel] inputs that it meets."""
        margins = zip(self.margins[0], self.margins[1] + self.overhang)
        x = np.pad(np.moveaxis(x, 1, -1), [(0, 0), *margins, (0, 0)], constant_values=fill)
        spans = self.steps * self.strides + 1
        for cell in np.ndindex(*self.kernel):
            starts = self.dilations * cell
            yield x[(slice(None), *map(slice, starts, starts + spans, self.strides))]


def _shared_out(total: np.ndarray, auto_pad: str) -> np.ndarray:
    """[before or after, axis] halves of the padding. Only SAME_UPPER puts the odd cell after."""
    halves = np.array([total // 2, total - total // 2])
    return halves if auto_pad == "SAME_UPPER" else halves[::-1]


def conv(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray | None = None,
    group: int = 1,
    **sliding: Any,
) -> np.ndarray:
    """A convolution, as one matrix product for each cell of the kernel and each group."""
    window = _Window(x.shape[2:], **{**sliding, "kernel_shape": weight.shape[2:]})
    inputs, total = weight.shape[1], 0
    kernels = weight.reshape(group, len(weight) // group, inputs, -1).transpose(3, 0, 2, 1).copy()
    for met, kernel in zip(window.inputs(x, 0), kernels):
        total = total + met.reshape(-1, group, inputs).transpose(1, 0, 2) @ kernel
    outputs = np.transpose(total, (1, 0, 2)).reshape(*met.shape[:-1], len(weight))
    return np.moveaxis(outputs if bias is None else outputs + bias, -1, 1)


def conv_transpose(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray | None = None,
    group: int = 1,
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    **sliding: Any,
) -> np.ndarray:
    """A convolution of the input, spread out by the strides, with the kernel turned round."""
    window = _Window(x.shape[2:], **{**sliding, "kernel_shape": weight.shape[2:]})
    lengths, extra = (np.array(x.shape[2:]) - 1) * window.strides + 1, np.array(output_padding or 0)
    spread = np.zeros((*x.shape[:2], *lengths), x.dtype)
    spread[tuple(slice(None, None, stride) for stride in (1, 1, *window.strides))] = x
    cuts = window.margins
    if output_shape or auto_pad.startswith("SAME"):
        excess = lengths + window.reach + extra - (output_shape or window.strides * x.shape[2:])
        cuts = _shared_out(excess, auto_pad)
    spread = pad(spread, [0, 0, *(window.reach - cuts[0]), 0, 0, *(window.reach - cuts[1] + extra)])
    turned = np.flip(weight, tuple(range(2, x.ndim))).reshape(group, -1, *weight.shape[1:])
    turned = turned.swapaxes(1, 2).reshape(-1, len(weight) // group, *weight.shape[2:])
    return conv(spread, turned, bias, group, dilations=window.dilations.tolist())


def max_pool(x: np.ndarray, **sliding: Any) -> np.ndarray:
    met = _Window(x.shape[2:], **sliding).inputs(x, limits(x.dtype)[0])
    return np.moveaxis(functools.reduce(np.maximum, met), -1, 1)


def average_pool(x: np.ndarray, count_include_pad: int = 0, **sliding: Any) -> np.ndarray:
    window = _Window(x.shape[2:], **sliding)
    counts = functools.reduce(np.add, window.inputs(np.ones_like(x[:1, :1]), count_include_pad))
    return np.moveaxis(functools.reduce(np.add, window.inputs(x, 0)) / counts, -1, 1)


def batch_norm(
    x: np.ndarray,
    *channels: np.ndarray,
    epsilon: float = 1e-5,
    momentum: float = 0,
    training_mode: int = 0,
) -> np.ndarray:
    """Normalises by stored statistics. `channels` are the scale, bias, mean and variance."""
    if training_mode:
        raise ValueError("BatchNormalization cannot train")
    scale, bias, mean, variance = (part.reshape(-1, *[1] * (x.ndim - 2)) for part in channels)
    return (x - mean) * (scale / np.sqrt(variance + epsilon)) + bias


def instance_norm(
    x: np.ndarray, scale: np.ndarray, bias: np.ndarray, epsilon: float = 1e-5
) -> np.ndarray:
    axes = tuple(range(1, x.ndim - 1))
    normed = (
        batch_norm(one[None], scale, bias, one.mean(axes), one.var(axes), epsilon=epsilon)
        for one in x
    )
    return np.concatenate(list(normed))
