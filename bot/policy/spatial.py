"""The ONNX operators that work on images: [batch, channel, y, x]."""

from __future__ import annotations

import functools
from typing import Any, Iterator, Sequence

import numpy as np

_NO_PADS = (0, 0, 0, 0)


def _windows(x: np.ndarray, kernel: Sequence[int], options: Any, fill: float) -> Iterator[Any]:
    """For each cell of the kernel, the [batch, y, x, channel] inputs that it meets."""
    pads, strides = options.get("pads", _NO_PADS), options.get("strides", (1, 1))
    dilations, spans, margins = options.get("dilations", (1, 1)), [], []
    for axis in range(2):
        before, after, stride = pads[axis], pads[axis + 2], strides[axis]
        reach = dilations[axis] * (kernel[axis] - 1)
        if options.get("auto_pad") == "SAME_UPPER":
            before, after = reach // 2, reach - reach // 2
        room = x.shape[2 + axis] + before + after - reach - 1
        spare = -room % stride if options.get("ceil_mode") else 0
        spans.append(room + spare + 1)
        margins.append((before, after + spare))
    x = np.pad(x.transpose(0, 2, 3, 1), [(0, 0), *margins, (0, 0)], constant_values=fill)
    for down, across in np.ndindex(*kernel):
        top, left = down * dilations[0], across * dilations[1]
        yield x[:, top : top + spans[0] : strides[0], left : left + spans[1] : strides[1]]


def conv(x: np.ndarray, weight: np.ndarray, bias: Any = 0, **options: Any) -> np.ndarray:
    """One matrix product for each cell of the kernel, and each group."""
    groups, inputs, total = options.get("group", 1), weight.shape[1], 0
    kernels = weight.reshape(groups, len(weight) // groups, inputs, -1).transpose(3, 0, 2, 1).copy()
    for window, kernel in zip(_windows(x, weight.shape[2:], options, 0), kernels):
        total = total + window.reshape(-1, groups, inputs).transpose(1, 0, 2) @ kernel
    outputs = np.transpose(total, (1, 0, 2)).reshape(*window.shape[:3], -1)
    return (outputs + bias).transpose(0, 3, 1, 2)


def conv_transpose(x: np.ndarray, weight: np.ndarray, bias: Any = 0, **options: Any) -> np.ndarray:
    """A convolution of the input, spread out by the strides, with the kernel turned round."""
    (down, across), groups = options["strides"], options["group"]
    height, width = (x.shape[2] - 1) * down + 1, (x.shape[3] - 1) * across + 1
    spread = np.zeros((*x.shape[:2], height, width), x.dtype)
    spread[:, :, ::down, ::across] = x
    turned = weight.reshape(groups, -1, *weight.shape[1:]).swapaxes(1, 2)[..., ::-1, ::-1]
    reach = np.tile((np.array(weight.shape[2:]) - 1) * options["dilations"], 2)
    pads = reach - options["pads"] + [0, 0, *options.get("output_padding", (0, 0))]
    spread = pad(spread, [0, 0, *pads[:2], 0, 0, *pads[2:]])
    turned = turned.reshape(-1, *turned.shape[2:])
    return conv(spread, turned, bias, group=groups, dilations=options["dilations"])


def max_pool(x: np.ndarray, **options: Any) -> np.ndarray:
    windows = _windows(x, options["kernel_shape"], options, -np.inf)
    return functools.reduce(np.maximum, windows).transpose(0, 3, 1, 2)


def average_pool(x: np.ndarray, **options: Any) -> np.ndarray:
    kernel, counted = options["kernel_shape"], options.get("count_include_pad", 0)
    counts = sum(_windows(np.ones_like(x[:1, :1]), kernel, options, counted))
    return np.transpose(sum(_windows(x, kernel, options, 0)) / counts, (0, 3, 1, 2))


def batch_norm(x: np.ndarray, *channels: np.ndarray, epsilon: float = 1e-5, **_: Any) -> np.ndarray:
    scale, bias, mean, variance = (part.reshape(-1, *[1] * (x.ndim - 2)) for part in channels)
    return (x - mean) * (scale / np.sqrt(variance + epsilon)) + bias


def instance_norm(x: np.ndarray, scale: Any, bias: Any, epsilon: float = 1e-5) -> np.ndarray:
    axes = tuple(range(1, x.ndim - 1))
    normed = (
        batch_norm(one[None], scale, bias, one.mean(axes), one.var(axes), epsilon=epsilon)
        for one in x
    )
    return np.concatenate(list(normed))


def pad(x: np.ndarray, pads: Any, value: Any = None, mode: Any = "constant") -> np.ndarray:
    """A negative pad cuts off."""
    margins = np.reshape(pads, (2, -1)).T
    cuts = np.maximum(-margins, 0)
    x = x[tuple(slice(first, size - last) for size, (first, last) in zip(x.shape, cuts))]
    filling = {} if value is None or mode != "constant" else {"constant_values": value}
    return np.pad(x, np.maximum(margins, 0), mode, **filling)


def resize(x: np.ndarray, _: Any, scales: Any = None, sizes: Any = None, **options: Any) -> Any:
    """Nearest or linear, with the coordinates that torch uses."""
    if options["mode"] not in ("nearest", "linear"):
        raise ValueError(f"Resize has no mode {options['mode']}")
    for axis in (2, 3):
        old = x.shape[axis]
        scale = float(scales[axis]) if sizes is None else sizes[axis] / old
        new = np.arange(int(old * scale) if sizes is None else sizes[axis])
        source = {
            "asymmetric": new / scale,
            "align_corners": new * (old - 1) / max(len(new) - 1, 1),
        }.get(options["coordinate_transformation_mode"], (new + 0.5) / scale - 0.5)
        source = np.clip(source + 1e-9, 0, old - 1)
        low = source.astype(np.int64)
        share = (source - low).astype(x.dtype).reshape(-1, *[1] * (3 - axis))
        below, above = np.take(x, low, axis), np.take(x, np.minimum(low + 1, old - 1), axis)
        x = below if options["mode"] == "nearest" else below + share * (above - below)
    return x
