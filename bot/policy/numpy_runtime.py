"""Runs an ONNX graph with numpy alone, for hosts without onnxruntime."""

from __future__ import annotations

import numpy as np

from .onnx_file import Model, Node
from .operators import OPERATORS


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
    """Each value is dropped after its last use, since fresh memory costs more than arithmetic."""
    values = {**model.weights, **inputs}
    last_reader = {name: node for node in model.nodes for name in node.inputs}
    for node in model.nodes:
        _apply(node, values)
        for name in node.inputs:
            if last_reader[name] is node and name not in model.outputs:
                values.pop(name, None)
    return [values[name] for name in model.outputs]


def _apply(node: Node, values: dict[str, np.ndarray]) -> None:
    inputs = [values[name] if name else None for name in node.inputs]
    result = OPERATORS[node.operator](*inputs, **node.attributes)
    values.update(zip(node.outputs, result if isinstance(result, list) else [result]))
