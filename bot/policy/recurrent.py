"""ONNX's recurrent layers, which read a [step, batch, feature] sequence within one turn.

Each takes its weights with an axis for the direction in front, and gives every step's output, as
[step, direction, batch, hidden], and then its last states.
"""

from __future__ import annotations

from typing import Any, Callable, List, Sequence

import numpy as np

from .activations import relu, sigmoid

_Cell = Callable[..., List[np.ndarray]]
"""(the input's share of the gates, recurrent weight, its bias, *states) -> the next states"""


def rnn(
    *inputs: np.ndarray, activations: Sequence[str] = ("Tanh",), **layer: Any
) -> list[np.ndarray]:
    (name,) = set(activations)
    activation: Callable[[np.ndarray], np.ndarray] = (
        relu if name == "Relu" else {"Tanh": np.tanh}[name]
    )

    def cell(
        fed: np.ndarray, weight: np.ndarray, bias: np.ndarray, hidden: np.ndarray
    ) -> list[np.ndarray]:
        return [activation(fed + hidden @ weight.T + bias)]

    return _unroll(cell, 1, *inputs, **layer)


def gru(*inputs: np.ndarray, linear_before_reset: int = 0, **layer: Any) -> list[np.ndarray]:
    def cell(
        fed: np.ndarray, weight: np.ndarray, bias: np.ndarray, hidden: np.ndarray
    ) -> list[np.ndarray]:
        new, recalled = 2 * hidden.shape[1], hidden @ weight.T + bias
        update, reset = np.split(sigmoid(fed[:, :new] + recalled[:, :new]), 2, 1)
        if linear_before_reset:
            recalled = reset * recalled[:, new:]
        else:
            recalled = (reset * hidden) @ weight[new:].T + bias[new:]
        return [(1 - update) * np.tanh(fed[:, new:] + recalled) + update * hidden]

    return _unroll(cell, 1, *inputs, **layer)


def lstm(*inputs: np.ndarray, **layer: Any) -> list[np.ndarray]:
    def cell(
        fed: np.ndarray,
        weight: np.ndarray,
        bias: np.ndarray,
        hidden: np.ndarray,
        memory: np.ndarray,
    ) -> list[np.ndarray]:
        admit, emit, keep, new = np.split(fed + hidden @ weight.T + bias, 4, 1)
        memory = sigmoid(keep) * memory + sigmoid(admit) * np.tanh(new)
        return [sigmoid(emit) * np.tanh(memory), memory]

    return _unroll(cell, 2, *inputs, **layer)


def _unroll(
    cell: _Cell,
    state_count: int,
    x: np.ndarray,
    weight: np.ndarray,
    recurrent: np.ndarray,
    bias: np.ndarray | None = None,
    lengths: np.ndarray | None = None,
    *initial: np.ndarray | None,
    hidden_size: int,
    direction: str = "forward",
) -> list[np.ndarray]:
    if len(initial) > state_count or (lengths is not None and (lengths != len(x)).any()):
        raise ValueError(
            "a recurrent layer takes neither peepholes nor sequences of unequal length"
        )
    sides, gates, _ = weight.shape
    biases = np.zeros((sides, 2, gates), x.dtype) if bias is None else bias.reshape(sides, 2, gates)
    last = np.zeros((state_count, sides, x.shape[1], hidden_size), x.dtype)
    for at, state in enumerate(initial):
        last[at] = 0 if state is None else state
    outputs = np.empty((len(x), *last.shape[1:]), x.dtype)
    for side in range(sides):
        fed, states = x @ weight[side].T + biases[side, 0], list(last[:, side])
        for step in range(len(x))[:: -1 if side or direction == "reverse" else 1]:
            states = cell(fed[step], recurrent[side], biases[side, 1], *states)
            outputs[step, side] = states[0]
        last[:, side] = states
    return [outputs, *last]
