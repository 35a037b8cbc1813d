"""Runs an ONNX graph with numpy alone, for hosts without onnxruntime."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from .onnx_file import TENSOR_TYPES, Model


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


def _slice(x: np.ndarray, starts: Any, ends: Any, axes: Any, steps: Any = (1,) * 4) -> np.ndarray:
    index = [slice(None)] * x.ndim
    for place, axis in enumerate(axes):
        index[axis] = slice(starts[place], ends[place], steps[place])
    return x[tuple(index)]


OPERATORS: dict[str, Callable[..., np.ndarray]] = {
    "Abs": np.abs,
    "Add": np.add,
    "Cast": lambda x, to: x.astype(TENSOR_TYPES[to]),
    "Clip": lambda x, low=-math.inf, high=math.inf: np.clip(x, low, high),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Constant": lambda value: value,
    "Div": np.divide,
    "Elu": lambda x, alpha=1.0: np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0))),
    "Erf": _erf,
    "Exp": np.exp,
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "Gemm": _gemm,
    "Identity": lambda x: x,
    "LeakyRelu": lambda x, alpha=0.01: np.where(x > 0, x, alpha * x),
    "MatMul": np.matmul,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Pow": np.power,
    "ReduceMean": lambda x, axes, keepdims=1: x.mean(tuple(axes), keepdims=bool(keepdims)),
    "Reciprocal": np.reciprocal,
    "Relu": lambda x: np.maximum(x, 0),
    "Reshape": lambda x, shape: x.reshape(shape),
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "Slice": _slice,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Tanh": np.tanh,
    "Transpose": lambda x, perm: x.transpose(perm),
}


def unknown_operators(model: Model) -> list[str]:
    return sorted({node.operator for node in model.nodes} - set(OPERATORS))


def evaluate(model: Model, rows: np.ndarray) -> np.ndarray:
    values = {**model.weights, model.input: rows}
    for node in model.nodes:
        inputs = [values[name] for name in node.inputs if name]
        values[node.output] = OPERATORS[node.operator](*inputs, **node.attributes)
    return values[model.output]
