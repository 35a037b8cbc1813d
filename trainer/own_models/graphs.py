"""Joins the graphs of several map sizes into one, which holds each weight once."""

import hashlib

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from luxkit.bot.features.cells import CHANNELS, PLANES

TRACED_OUTPUT = "traced_scores"
"""The name that each size's graph must give its output."""


def one_for_all_sizes(models: dict[int, ModelProto]) -> ModelProto:
    """A model from `planes` to `scores`, which runs the graph of the map's size."""
    weights: dict[str, TensorProto] = {}
    bodies = {size: _without_weights(model.graph, weights) for size, model in models.items()}
    graph = helper.make_graph(
        [helper.make_node("Shape", ["planes"], ["map_size"], start=3), *_choose(bodies, "scores")],
        "model",
        [helper.make_tensor_value_info("planes", TensorProto.FLOAT, [1, len(PLANES), "y", "x"])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, CHANNELS, "y", "x"])],
        list(weights.values()),
    )
    first = next(iter(models.values()))
    return helper.make_model(graph, opset_imports=first.opset_import, ir_version=first.ir_version)


def _without_weights(graph: GraphProto, weights: dict[str, TensorProto]) -> list[NodeProto]:
    """The graph's nodes, which now read its weights from `weights`, named by their content."""
    nodes = []
    for weight in graph.initializer:
        shared = TensorProto()
        shared.CopyFrom(weight)
        shared.name = ""
        shared.name = "weight_" + hashlib.sha256(shared.SerializeToString()).hexdigest()[:16]
        weights[shared.name] = shared
        nodes.append(helper.make_node("Identity", [shared.name], [weight.name]))
    return [*nodes, *graph.node]


def _choose(bodies: dict[int, list[NodeProto]], output: str) -> list[NodeProto]:
    """Nodes that run the first size's body if the map has that size, and otherwise choose again."""
    (size, body), *others = bodies.items()
    if all(other == body for _, other in others):
        return [*body, helper.make_node("Identity", [TRACED_OUTPUT], [output])]
    wanted = numpy_helper.from_array(np.array([size], np.int64))
    return [
        helper.make_node("Constant", [], [f"size_{size}"], value=wanted),
        helper.make_node("Equal", ["map_size", f"size_{size}"], [f"is_{size}"]),
        helper.make_node(
            "If",
            [f"is_{size}"],
            [output],
            then_branch=_branch({size: body}, f"scores_on_{size}"),
            else_branch=_branch(dict(others), f"scores_past_{size}"),
        ),
    ]


def _branch(bodies: dict[int, list[NodeProto]], output: str) -> GraphProto:
    scores = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
    return helper.make_graph(_choose(bodies, output), output, [], [scores])
