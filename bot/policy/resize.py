"""ONNX's Resize: nearest, linear and cubic interpolation, one axis at a time."""

from __future__ import annotations

from typing import Callable, Sequence

import numpy as np

_ROUNDING: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "floor": lambda source: np.floor(source + 1e-9),
    "ceil": lambda source: np.ceil(source - 1e-9),
    "round_prefer_floor": lambda source: np.ceil(source - 0.5 - 1e-9),
    "round_prefer_ceil": lambda source: np.floor(source + 0.5 + 1e-9),
}


def resize(
    x: np.ndarray,
    roi: np.ndarray | None = None,
    scales: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
    axes: Sequence[int] = (),
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
) -> np.ndarray:
    """x at the given `sizes`, or else its own times the `scales`."""
    for at, axis in enumerate(axes or range(x.ndim)):
        old = x.shape[axis]
        if sizes is not None:
            scale, new = sizes[at] / old, int(sizes[at])
        elif scales is not None:
            scale, new = float(scales[at]), int(np.float32(old) * scales[at])
        if scale == 1:
            continue
        source = _sources(old, new, scale, coordinate_transformation_mode)
        if mode == "nearest":
            x = np.take(x, _ROUNDING[nearest_mode](source).astype(np.int64), axis, mode="clip")
            continue
        taps = (
            np.floor(source).astype(np.int64)
            + np.c_[{"linear": [0, 1], "cubic": [-1, 0, 1, 2]}[mode]]
        )
        distance = np.abs(taps - source)
        weights = 1 - distance if mode == "linear" else _cubic(distance, cubic_coeff_a)
        if exclude_outside:
            weights = weights * ((taps >= 0) & (taps < old))
        x = _interpolate(x, axis, taps, weights / weights.sum(0))
    return x


def _sources(old: int, new: int, scale: float, mode: str) -> np.ndarray:
    """[new] where in the input each output lies."""
    places = np.arange(new)
    centred = (places + 0.5) / scale - 0.5
    return {
        "asymmetric": places / scale,
        "align_corners": places * (old - 1) / max(new - 1, 1),
        "half_pixel": centred,
        "half_pixel_symmetric": centred + (old - new / scale) / 2,
        "pytorch_half_pixel": centred if new > 1 else np.zeros(new),
    }[mode]


def _cubic(distance: np.ndarray, a: float) -> np.ndarray:
    """Keys' cubic convolution kernel, at distances of up to 2."""
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    return np.where(distance <= 1, near, a * (((distance - 5) * distance + 8) * distance - 4))


def _interpolate(x: np.ndarray, axis: int, taps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted sums along an axis, whose ends repeat. `taps` and `weights` are [tap, output]."""
    met = np.take(np.moveaxis(x, axis, -1), taps, -1, mode="clip")
    return np.moveaxis((met * weights.astype(x.dtype)).sum(-2), -1, axis)
