"""The ONNX operators that pick or move values, and compute none."""

from __future__ import annotations

from typing import Sequence

import numpy as np

_COMBINE: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


def reshape(x: np.ndarray, shape: np.ndarray, allowzero: int = 0) -> np.ndarray:
    """x in another shape, in which 0 keeps an axis's length."""
    return x.reshape([size if size or allowzero else x.shape[at] for at, size in enumerate(shape)])


def flatten(x: np.ndarray, axis: int = 1) -> np.ndarray:
    return x.reshape(int(np.prod(x.shape[:axis])), int(np.prod(x.shape[axis:])))


def slice_axes(
    x: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    axes: np.ndarray | None = None,
    steps: np.ndarray | None = None,
) -> np.ndarray:
    index = [slice(None)] * x.ndim
    for at, axis in enumerate(range(len(starts)) if axes is None else axes.tolist()):
        start = max(int(starts[at]), -x.shape[axis])
        index[axis] = slice(start, ends[at], 1 if steps is None else steps[at])
    return x[tuple(index)]


def split(
    x: np.ndarray, sizes: np.ndarray | None = None, axis: int = 0, num_outputs: int = 1
) -> list[np.ndarray]:
    """Parts of those sizes, or else equal ones of which the last may be short."""
    if sizes is None:
        sizes = np.full(num_outputs, -(-x.shape[axis] // num_outputs))
    return np.split(x, np.cumsum(sizes)[:-1], axis)


def pad(
    x: np.ndarray,
    pads: np.ndarray | Sequence[int],
    value: np.ndarray | None = None,
    axes: np.ndarray | None = None,
    mode: str = "constant",
) -> np.ndarray:
    """x with margins: each axis's before, and then each one's after. A negative one cuts off."""
    margins = np.zeros((x.ndim, 2), np.int64)
    margins[slice(None) if axes is None else axes] = np.reshape(pads, (2, -1)).T
    filling = {} if value is None or mode != "constant" else {"constant_values": value}
    cuts = tuple(slice(max(-first, 0), last if last < 0 else None) for first, last in margins)
    if mode == "constant":  # A cut may reach into the other side's margin.
        return np.pad(x, np.maximum(margins, 0), **filling)[cuts]  # type: ignore[call-overload]
    return np.pad(x[cuts], np.maximum(margins, 0), mode)  # type: ignore[call-overload]


def depth_to_space(x: np.ndarray, blocksize: int, mode: str = "DCR") -> np.ndarray:
    batch, _, height, width = x.shape
    if mode == "DCR":
        blocks = np.moveaxis(x.reshape(batch, blocksize, blocksize, -1, height, width), 3, 1)
    else:
        blocks = x.reshape(batch, -1, blocksize, blocksize, height, width)
    return blocks.transpose(0, 1, 4, 2, 5, 3).reshape(
        batch, -1, height * blocksize, width * blocksize
    )


def one_hot(
    indices: np.ndarray, depth: np.ndarray, values: np.ndarray, axis: int = -1
) -> np.ndarray:
    classes, wanted = np.arange(int(depth.item())), np.asarray(indices, np.int64)[..., None]
    is_hot = (wanted == classes) | (wanted == classes - len(classes))
    return np.moveaxis(np.where(is_hot, values[1], values[0]), -1, axis)


def along_axis(indices: np.ndarray, axis: int) -> tuple[np.ndarray, ...]:
    """The index that follows `indices` on one axis, and each element's own place on the rest."""
    index: list[np.ndarray] = list(np.indices(indices.shape, sparse=True))
    index[axis] = indices
    return tuple(index)


def gather_nd(x: np.ndarray, indices: np.ndarray, batch_dims: int = 0) -> np.ndarray:
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    return x[(*batches, *np.moveaxis(indices, -1, 0))]


def scatter_elements(
    x: np.ndarray, indices: np.ndarray, updates: np.ndarray, axis: int = 0, reduction: str = "none"
) -> np.ndarray:
    return _scatter(x, along_axis(indices, axis), updates, reduction)


def scatter_nd(
    x: np.ndarray, indices: np.ndarray, updates: np.ndarray, reduction: str = "none"
) -> np.ndarray:
    return _scatter(x, tuple(np.moveaxis(indices, -1, 0)), updates, reduction)


def _scatter(
    x: np.ndarray, index: tuple[np.ndarray, ...], updates: np.ndarray, reduction: str
) -> np.ndarray:
    result = x.copy()
    if reduction == "none":
        result[index] = updates
    else:
        _COMBINE[reduction].at(result, index, updates)
    return result
