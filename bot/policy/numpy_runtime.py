"""Runs an ONNX graph with numpy alone, for hosts without onnxruntime."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from .onnx_file import TENSOR_TYPES, Model, Node


def _gemm(a: np.ndarray, b: np.ndarray, c: Any = 0, **options: Any) -> np.ndarray:
    product = (a.T if options.get("transA") else a) @ (b.T if options.get("transB") else b)
    return options.get("alpha", 1) * product + options.get("beta", 1) * c


def _conv(x: np.ndarray, weight: np.ndarray, bias: Any = 0, **options: Any) -> np.ndarray:
    """One matrix product for each cell of the kernel."""
    if options["group"] != 1 or {*options["strides"], *options["dilations"]} != {1}:
        raise ValueError("Conv runs only without groups, strides and dilations")
    top, left, bottom, right = options["pads"]
    x = np.pad(x.transpose(0, 2, 3, 1), ((0, 0), (top, bottom), (left, right), (0, 0)))
    height, width = x.shape[1] - weight.shape[2] + 1, x.shape[2] - weight.shape[3] + 1
    kernel, total = weight.transpose(2, 3, 1, 0).copy(), bias
    for down, across in np.ndindex(weight.shape[2:]):
        window = x[:, down : down + height, across : across + width]
        total = total + window.reshape(-1, x.shape[3]) @ kernel[down, across]
    return total.reshape(len(x), height, width, -1).transpose(0, 3, 1, 2)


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
    "Conv": _conv,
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
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
}


def unknown_operators(model: Model) -> list[str]:
    return sorted({node.operator for node in model.nodes} - set(OPERATORS))


def folded(model: Model) -> Model:
    """With all that does not depend on the inputs worked out, as more weights."""
    values, nodes = dict(model.weights), []
    for node in model.nodes:
        if all(name in values for name in node.inputs if name):
            _apply(node, values)
        else:
            nodes.append(node)
    return model._replace(nodes=nodes, weights=values)


def evaluate(model: Model, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    values = {**model.weights, **inputs}
    for node in model.nodes:
        _apply(node, values)
    return [values[name] for name in model.outputs]


def _apply(node: Node, values: dict[str, np.ndarray]) -> None:
    inputs = [values[name] for name in node.inputs if name]
    values[node.output] = OPERATORS[node.operator](*inputs, **node.attributes)
