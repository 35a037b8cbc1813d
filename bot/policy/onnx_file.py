"""Reads the parts of an ONNX file that a policy uses, since a host may have no ONNX library.

The file is a protocol buffer. The numbers below are field numbers from `onnx.proto`.
"""

from __future__ import annotations

import struct
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

TENSOR_TYPES = {1: "<f4", 6: "<i4", 7: "<i8", 9: "?", 11: "<f8"}


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Model(NamedTuple):
    metadata: dict[str, str]
    nodes: list[Node]
    weights: dict[str, np.ndarray]
    inputs: list[str]
    outputs: list[str]


def read_model(content: bytes) -> Model:
    """Raises ValueError, IndexError or KeyError when `content` is not a whole model."""
    model = _fields(content)
    graph = _fields(model[7][0])
    return Model(
        metadata={_text(pair, 1): _text(pair, 2) for pair in map(_fields, model[14])},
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


def _fields(content: bytes) -> dict[int, list[Any]]:
    """A message's values by field number: integers, or bytes still to be decoded."""
    fields: dict[int, list[Any]] = defaultdict(list)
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


def _text(fields: dict[int, list[Any]], number: int) -> str:
    return b"".join(fields[number]).decode()


def _tensor(fields: dict[int, list[Any]]) -> np.ndarray:
    content = b"".join(fields[9] or fields[4])
    return np.frombuffer(content, TENSOR_TYPES[fields[2][0]]).reshape(fields[1])


def _node(fields: dict[int, list[Any]]) -> Node:
    attributes = {_text(item, 1): _attribute(item) for item in map(_fields, fields[5])}
    inputs, outputs = ([name.decode() for name in fields[number]] for number in (1, 2))
    return Node(_text(fields, 4), inputs, outputs, attributes)


def _attribute(fields: dict[int, list[Any]]) -> Any:
    if fields[2]:
        return struct.unpack("<f", fields[2][0])[0]
    if fields[3]:
        return fields[3][0]
    if fields[4]:
        return _text(fields, 4)
    return _tensor(_fields(fields[5][0])) if fields[5] else fields[8]
