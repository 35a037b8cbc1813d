"""ONNX operators in numpy, as opset 13 and later define them.

Attributes come as keywords, so one that is not known here raises. An input that is left out comes
as None. Several outputs are returned as a list.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

import numpy as np

from . import indexing, recurrent, reductions, resize, spatial
from .activations import erf, log_softmax, relu, sigmoid
from .onnx_file import TENSOR_TYPES

_ZERO = np.zeros(1, np.float32)


def _gemm(
    a: np.ndarray,
    b: np.ndarray,
    c: np.ndarray | None = None,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> np.ndarray:
    product = alpha * (
        (a.swapaxes(-1, -2) if transA else a) @ (b.swapaxes(-1, -2) if transB else b)
    )
    return product if c is None else product + beta * c


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a / b. Whole numbers round towards zero."""
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _cast(x: np.ndarray, to: int) -> np.ndarray:
    if to not in TENSOR_TYPES:
        raise ValueError("it casts to half precision or another rare type, in place of float32")
    return x.astype(TENSOR_TYPES[to])


def _clip(
    x: np.ndarray, low: np.ndarray | None = None, high: np.ndarray | None = None
) -> np.ndarray:
    return x if low is None and high is None else np.clip(x, low, high)


def _elu(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def _hard_sigmoid(x: np.ndarray, alpha: float = 0.2, beta: float = 0.5) -> np.ndarray:
    return np.clip(alpha * x + beta, 0, 1)


def _is_infinite(x: np.ndarray, detect_negative: int = 1, detect_positive: int = 1) -> np.ndarray:
    return np.isinf(x) & np.where(x < 0, bool(detect_negative), bool(detect_positive))


def _eye_like(x: np.ndarray, dtype: int = 0, k: int = 0) -> np.ndarray:
    return np.eye(len(x), x.shape[1], k, TENSOR_TYPES[dtype] if dtype else x.dtype)


def _across(how: np.ufunc) -> Callable[..., np.ndarray]:
    """An operator that combines any number of inputs."""
    return lambda *inputs: functools.reduce(how, inputs)


OPERATORS: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Acos": np.arccos,
    "Add": np.add,
    "And": np.logical_and,
    "ArgMax": functools.partial(reductions.position, np.argmax),
    "ArgMin": functools.partial(reductions.position, np.argmin),
    "Asin": np.arcsin,
    "Atan": np.arctan,
    "AveragePool": spatial.average_pool,
    "BatchNormalization": spatial.batch_norm,
    "Cast": _cast,
    "Ceil": np.ceil,
    "Celu": lambda x, alpha=1.0: alpha * _elu(x / alpha),
    "Clip": _clip,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Constant": lambda value: value,
    "ConstantOfShape": lambda shape, value=_ZERO: np.full(shape, value.item(), value.dtype),
    "Conv": spatial.conv,
    "ConvTranspose": spatial.conv_transpose,
    "Cos": np.cos,
    "CumSum": reductions.cumulative_sum,
    "DepthToSpace": indexing.depth_to_space,
    "Div": _divide,
    "Einsum": lambda *inputs, equation: np.einsum(equation, *inputs, optimize=True),
    "Elu": _elu,
    "Equal": np.equal,
    "Erf": erf,
    "Exp": np.exp,
    "Expand": lambda x, shape: x * np.ones(shape, x.dtype),
    "EyeLike": _eye_like,
    "Flatten": indexing.flatten,
    "Floor": np.floor,
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "GatherElements": lambda x, indices, axis=0: x[indexing.along_axis(indices, axis)],
    "GatherND": indexing.gather_nd,
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean(tuple(range(2, x.ndim)), keepdims=True),
    "GlobalMaxPool": lambda x: x.max(tuple(range(2, x.ndim)), keepdims=True),
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "GRU": recurrent.gru,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda x: x * _hard_sigmoid(x, 1 / 6),
    "Identity": lambda x: x,
    "InstanceNormalization": spatial.instance_norm,
    "IsInf": _is_infinite,
    "IsNaN": np.isnan,
    "LeakyRelu": lambda x, alpha=0.01: np.where(x > 0, x, alpha * x),
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Log": np.log,
    "LogSoftmax": log_softmax,
    "LSTM": recurrent.lstm,
    "MatMul": np.matmul,
    "Max": _across(np.maximum),
    "MaxPool": spatial.max_pool,
    "Min": _across(np.minimum),
    "Mod": lambda a, b, fmod=0: np.fmod(a, b) if fmod else np.mod(a, b),
    "Mul": np.multiply,
    "Neg": np.negative,
    "NonZero": lambda x: np.array(np.nonzero(x), np.int64),
    "Not": np.logical_not,
    "OneHot": indexing.one_hot,
    "Or": np.logical_or,
    "Pad": indexing.pad,
    "Pow": lambda x, power: np.power(x, power).astype(x.dtype, copy=False),
    "PRelu": lambda x, slope: np.where(x > 0, x, slope * x),
    "Range": lambda start, stop, step: np.arange(start, stop, step).astype(start.dtype),
    "Reciprocal": np.reciprocal,
    "ReduceL1": functools.partial(reductions.reduce, reductions.l1_norm),
    "ReduceL2": functools.partial(reductions.reduce, reductions.l2_norm),
    "ReduceLogSumExp": functools.partial(reductions.reduce, reductions.log_sum_exp),
    "ReduceMax": functools.partial(reductions.reduce, reductions.largest),
    "ReduceMean": functools.partial(reductions.reduce, np.mean),
    "ReduceMin": functools.partial(reductions.reduce, reductions.smallest),
    "ReduceProd": functools.partial(reductions.reduce, np.prod),
    "ReduceSum": functools.partial(reductions.reduce, np.sum),
    "Relu": relu,
    "Reshape": indexing.reshape,
    "Resize": resize.resize,
    "RNN": recurrent.rnn,
    "Round": np.rint,
    "ScatterElements": indexing.scatter_elements,
    "ScatterND": indexing.scatter_nd,
    "Selu": lambda x, alpha=1.6732632, gamma=1.0507010: gamma * _elu(x, alpha),
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Sigmoid": sigmoid,
    "Sign": np.sign,
    "Sin": np.sin,
    "Size": lambda x: np.array(x.size, np.int64),
    "Slice": indexing.slice_axes,
    "Softmax": lambda x, axis=-1: np.exp(log_softmax(x, axis)),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Split": indexing.split,
    "Sqrt": np.sqrt,
    "Squeeze": lambda x, axes=None: np.squeeze(x, None if axes is None else tuple(axes)),
    "Sub": np.subtract,
    "Sum": _across(np.add),
    "Tan": np.tan,
    "Tanh": np.tanh,
    "Tile": np.tile,
    "TopK": reductions.top_k,
    "Transpose": lambda x, perm=None: x.transpose(perm),
    "Trilu": lambda x, k=0, upper=1: (np.triu if upper else np.tril)(x, int(k)),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(np.ravel(axes))),
    "Where": np.where,
    "Xor": np.logical_xor,
}
