"""The ONNX operators that sum, rank or search along axes."""

from __future__ import annotations

from typing import Callable, Sequence

import numpy as np


def reduce(
    how: Callable[..., np.ndarray],
    x: np.ndarray,
    axes: Sequence[int] | None = None,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> np.ndarray:
    """Applies `how` over the axes. An empty list means all of them, or else none."""
    axis = () if axes is None else tuple(axes)
    if not axis and not noop_with_empty_axes:
        axis = tuple(range(x.ndim))
    return how(x, axis=axis, keepdims=bool(keepdims)).astype(x.dtype, copy=False)


def largest(x: np.ndarray, axis: tuple[int, ...], keepdims: bool) -> np.ndarray:
    return np.max(x, axis, keepdims=keepdims, initial=limits(x.dtype)[0])


def smallest(x: np.ndarray, axis: tuple[int, ...], keepdims: bool) -> np.ndarray:
    return np.min(x, axis, keepdims=keepdims, initial=limits(x.dtype)[1])


def limits(kind: np.dtype) -> tuple[float, float]:
    """The lowest and highest values of a type."""
    if kind.kind in "iu":
        return np.iinfo(kind).min, np.iinfo(kind).max
    return (False, True) if kind.kind == "b" else (-np.inf, np.inf)


def l1_norm(x: np.ndarray, axis: tuple[int, ...], keepdims: bool) -> np.ndarray:
    return np.sum(np.abs(x), axis, keepdims=keepdims)


def l2_norm(x: np.ndarray, axis: tuple[int, ...], keepdims: bool) -> np.ndarray:
    return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))


def log_sum_exp(x: np.ndarray, axis: tuple[int, ...], keepdims: bool) -> np.ndarray:
    peak = np.nan_to_num(largest(x, axis, True), posinf=0, neginf=0)
    total = peak + np.log(np.sum(np.exp(x - peak), axis, keepdims=True))
    return total if keepdims else np.squeeze(total, axis)


def position(
    find: Callable[..., np.ndarray],
    x: np.ndarray,
    axis: int = 0,
    keepdims: int = 1,
    select_last_index: int = 0,
) -> np.ndarray:
    """The index that `find`, which is argmax or argmin, gives along the axis."""
    found = x.shape[axis] - 1 - find(np.flip(x, axis), axis) if select_last_index else find(x, axis)
    return np.asarray(np.expand_dims(found, axis) if keepdims else found, np.int64)


def cumulative_sum(
    x: np.ndarray, axis: np.ndarray, exclusive: int = 0, reverse: int = 0
) -> np.ndarray:
    along, order = axis.item(), slice(None, None, -1 if reverse else 1)
    sums = np.cumsum(np.moveaxis(x, along, 0)[order], 0, x.dtype)
    if exclusive:
        sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
    return np.moveaxis(sums[order], 0, along)


def top_k(
    x: np.ndarray, count: np.ndarray, axis: int = -1, largest: int = 1, sorted: int = 1
) -> list[np.ndarray]:
    """The extreme values and their indices, always in order. Of equal ones, the first wins."""
    descending = -x if x.dtype.kind == "f" else ~x
    order = np.argsort(descending if largest else x, axis, kind="stable")
    indices = np.take(order, np.arange(count.item()), axis).astype(np.int64)
    return [np.take_along_axis(x, indices, axis), indices]
