"""Reads the parts of an ONNX file that a policy uses, since a host may have no ONNX library.

The file is a protocol buffer. The numbers below are field numbers from `onnx.proto`.
"""

from __future__ import annotations

import struct
from collections import defaultdict
from typing import Any, Callable, Dict, List, NamedTuple

import numpy as np

TENSOR_TYPES = {1: "<f4", 2: "u1", 3: "i1", 5: "<i2", 6: "<i4", 7: "<i8", 9: "?", 11: "<f8"}

_Fields = Dict[int, List[Any]]


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    """Those of an `If` are its condition, and then the outer values that its branches read."""
    outputs: list[str]
    attributes: dict[str, Any]

    @property
    def branches(self) -> dict[str, Model]:
        return {name: item for name, item in self.attributes.items() if isinstance(item, Model)}


class Model(NamedTuple):
    metadata: dict[str, str]
    nodes: list[Node]
    weights: dict[str, np.ndarray]
    inputs: list[str]
    outputs: list[str]


def read_model(content: bytes) -> Model:
    """Raises ValueError, IndexError or KeyError when `content` is not a whole model."""
    model = _fields(content)
    metadata = {_text(pair, 1): _text(pair, 2) for pair in map(_fields, model[14])}
    return _graph(_fields(model[7][0]))._replace(metadata=metadata)


def _graph(graph: _Fields) -> Model:
    return Model(
        metadata={},
        nodes=[_node(node) for node in map(_fields, graph[1])],
        weights={_text(tensor, 8): _tensor(tensor) for tensor in map(_fields, graph[5])},
        inputs=[_text(value, 1) for value in map(_fields, graph[11])],
        outputs=[_text(value, 1) for value in map(_fields, graph[12])],
    )


def _varint(content: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (content[at] & 127) << shift
        at += 1
        if content[at - 1] < 128:
            return value - (value >> 63 << 64), at
    raise ValueError("a number does not end")


def _fields(content: bytes) -> _Fields:
    """A message's values by field number: integers, or bytes still to be decoded."""
    fields: _Fields = defaultdict(list)
    at = 0
    while at < len(content):
        key, at = _varint(content, at)
        if key & 7 == 0:
            number, at = _varint(content, at)
            fields[key >> 3].append(number)
            continue
        size, at = _varint(content, at) if key & 7 == 2 else ({1: 8, 5: 4}[key & 7], at)
        if not 0 <= size <= len(content) - at:
            raise ValueError("the file ends early")
        fields[key >> 3].append(content[at : at + size])
        at += size
    return fields


def _text(fields: _Fields, number: int) -> str:
    return b"".join(fields[number]).decode()


def _integers(packed: bytes) -> list[int]:
    values, at = [], 0
    while at < len(packed):
        value, at = _varint(packed, at)
        values.append(value)
    return values


def _tensor(fields: _Fields) -> np.ndarray:
    kind, packed = TENSOR_TYPES[fields[2][0]], b"".join(fields[5] + fields[7])
    if packed:
        return np.array(_integers(packed), kind).reshape(fields[1])
    return np.frombuffer(b"".join(fields[9] + fields[4] + fields[10]), kind).reshape(fields[1])


def _node(fields: _Fields) -> Node:
    attributes = {
        _text(item, 1): _ATTRIBUTE_READERS[item[20][0]](item) for item in map(_fields, fields[5])
    }
    inputs, outputs = ([name.decode() for name in fields[number]] for number in (1, 2))
    node = Node(_text(fields, 4), inputs, outputs, attributes)
    for branch in node.branches.values():
        inputs += _outer_names(branch)
    return node


def _outer_names(graph: Model) -> list[str]:
    """The values that a branch reads from the graph around it."""
    read = {name for node in graph.nodes for name in node.inputs if name}.union(graph.outputs)
    made = {name for node in graph.nodes for name in node.outputs}
    return sorted(read.difference(made, graph.weights, graph.inputs))


_ATTRIBUTE_READERS: dict[int, Callable[[_Fields], Any]] = {
    1: lambda fields: struct.unpack("<f", fields[2][0])[0],
    2: lambda fields: fields[3][0],
    3: lambda fields: _text(fields, 4),
    4: lambda fields: _tensor(_fields(fields[5][0])),
    5: lambda fields: _graph(_fields(fields[6][0])),
    6: lambda fields: np.frombuffer(b"".join(fields[7]), "<f4").tolist(),
    7: lambda fields: fields[8],
    8: lambda fields: [text.decode() for text in fields[9]],
}
"""By an attribute's type: float, integer, text, tensor, graph, and lists of the first three."""
