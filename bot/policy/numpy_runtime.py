"""Runs an ONNX graph with numpy alone, for hosts without onnxruntime."""

from __future__ import annotations

import numpy as np

from .onnx_file import Model, Node
from .operators import OPERATORS


def unknown_operators(model: Model) -> list[str]:
    unknown = {node.operator for node in model.nodes}.difference(OPERATORS, ["If"])
    for node in model.nodes:
        unknown.update(*map(unknown_operators, node.branches.values()))
    return sorted(unknown)


def folded(model: Model) -> Model:
    """The model with all that does not depend on the inputs worked out, as more weights."""
    values, nodes = dict(model.weights), []
    for node in model.nodes:
        if all(name in values for name in node.inputs if name):
            _apply(node, values)
            continue
        branches = {
            name: folded(branch._replace(weights={**values, **branch.weights}))
            for name, branch in node.branches.items()
        }
        nodes.append(node._replace(attributes={**node.attributes, **branches}))
    return model._replace(nodes=nodes, weights=values)


def evaluate(model: Model, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    """The model's outputs.

    Each value is dropped after its last use, since fresh memory costs more than arithmetic.
    """
    values = {**model.weights, **inputs}
    last_reader = {name: node for node in model.nodes for name in node.inputs}
    with np.errstate(all="ignore"):  # Infinities are at home in masks.
        for node in model.nodes:
            _apply(node, values)
            for name in node.inputs:
                if last_reader[name] is node and name not in model.outputs:
                    values.pop(name, None)
    return [values[name] for name in model.outputs]


def _apply(node: Node, values: dict[str, np.ndarray]) -> None:
    if node.operator == "If":
        branch = node.branches["then_branch" if values[node.inputs[0]] else "else_branch"]
        results = evaluate(branch, {name: values[name] for name in node.inputs})
    else:
        inputs = [values[name] if name else None for name in node.inputs]
        parts = {"num_outputs": len(node.outputs)} if node.operator == "Split" else {}
        result = OPERATORS[node.operator](*inputs, **{**parts, **node.attributes})
        results = result if isinstance(result, list) else [result]
    if any(node.outputs[len(results) :]):
        raise ValueError(f"{node.operator} gives only its first output")
    values.update(zip(node.outputs, results))
