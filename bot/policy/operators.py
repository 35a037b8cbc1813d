"""ONNX operators in numpy, as opset 13 defines them. An input that is left out comes as None."""

from __future__ import annotations

import functools
from typing import Any, Callable

import numpy as np

from . import spatial
from .onnx_file import TENSOR_TYPES


def _gemm(a: np.ndarray, b: np.ndarray, c: Any = 0, **options: Any) -> np.ndarray:
    product = (a.T if options.get("transA") else a) @ (b.T if options.get("transB") else b)
    return options.get("alpha", 1) * product + options.get("beta", 1) * c


def _erf(x: np.ndarray) -> np.ndarray:
    """Abramowitz and Stegun's formula 7.1.26, good to about 1e-7."""
    t = 1 / (1 + 0.3275911 * np.abs(x))
    series = 0.254829592 + t * (
        -0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))
    )
    return np.sign(x) * (1 - t * series * np.exp(-x * x))


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Whole numbers round towards zero."""
    return np.divide(a, b).astype(a.dtype, copy=False)


def _log_softmax(x: np.ndarray, axis: int = -1) -> np.ndarray:
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def _reduce(how: Callable[..., Any], x: np.ndarray, axes: Any = None, keepdims: int = 1) -> Any:
    return how(x, axis=None if axes is None else tuple(axes), keepdims=bool(keepdims))


def _reshape(x: np.ndarray, shape: Any) -> np.ndarray:
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)])


def _slice(x: np.ndarray, starts: Any, ends: Any, axes: Any, steps: Any = (1,) * 8) -> np.ndarray:
    index = [slice(None)] * x.ndim
    for place, axis in enumerate(axes):
        index[axis] = slice(starts[place], ends[place], steps[place])
    return x[tuple(index)]


OPERATORS: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Add": np.add,
    "AveragePool": spatial.average_pool,
    "BatchNormalization": spatial.batch_norm,
    "Cast": lambda x, to: x.astype(TENSOR_TYPES[to]),
    "Clip": lambda x, low=None, high=None: np.clip(x, low, high),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Constant": lambda value: value,
    "ConstantOfShape": lambda shape, value: np.full(shape, value[0]),
    "Conv": spatial.conv,
    "ConvTranspose": spatial.conv_transpose,
    "Div": _divide,
    "Elu": lambda x, alpha=1.0: np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0))),
    "Equal": np.equal,
    "Erf": _erf,
    "Exp": np.exp,
    "Expand": lambda x, shape: x * np.ones(shape, x.dtype),
    "Flatten": lambda x, axis=1: x.reshape(int(np.prod(x.shape[:axis])), -1),
    "Floor": np.floor,
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdims=True),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: np.clip(alpha * x + beta, 0, 1),
    "Identity": lambda x: x,
    "InstanceNormalization": spatial.instance_norm,
    "LeakyRelu": lambda x, alpha=0.01: np.where(x > 0, x, alpha * x),
    "LogSoftmax": _log_softmax,
    "MatMul": np.matmul,
    "MaxPool": spatial.max_pool,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Pad": spatial.pad,
    "Pow": np.power,
    "PRelu": lambda x, slope: np.where(x > 0, x, slope * x),
    "Reciprocal": np.reciprocal,
    "ReduceMax": functools.partial(_reduce, np.max),
    "ReduceMean": functools.partial(_reduce, np.mean),
    "ReduceSum": functools.partial(_reduce, np.sum),
    "Relu": lambda x: x.clip(0, np.inf),  # Four times as fast as `maximum` in numpy 1.19.
    "Reshape": _reshape,
    "Resize": spatial.resize,
    "Shape": lambda x: np.array(x.shape, np.int64),
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: np.exp(_log_softmax(x, axis)),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Split": lambda x, sizes, axis=0: np.split(x, np.cumsum(sizes)[:-1], axis),
    "Sqrt": np.sqrt,
    "Squeeze": lambda x, axes: np.squeeze(x, tuple(axes)),
    "Sub": np.subtract,
    "Tanh": np.tanh,
    "Tile": np.tile,
    "Transpose": lambda x, perm: x.transpose(perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "Where": np.where,
}
