"""Muon (Jordan et al., 2024) for hidden matrices, and Adam for all other weights."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _ADAM_MOMENTUM, _ADAM_MEMORY = 0.95, 0.9, 0.99
_ADAM_SHARE = 0.1
"""Of the learning rate."""


class Muon(torch.optim.Optimizer):
    """Steps along the nearest orthogonal matrix to the momentum, so no direction is neglected."""

    def __init__(self, parameters: Iterable[Tensor], matrices: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})
        self._matrices = set(matrices)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is not None:
                rule = _muon if weight in self._matrices else _adam
                weight.sub_(rule(self.state[weight], weight.grad), alpha=group["lr"])


def _muon(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    momentum = state.setdefault("exp_avg", torch.zeros_like(gradient))
    ahead = gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
    return orthogonalised(ahead.flatten(1)).reshape(gradient.shape)


def _adam(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    step = state.setdefault("step", torch.zeros(())).add_(1).item()
    mean = state.setdefault("exp_avg", torch.zeros_like(gradient))
    square = state.setdefault("exp_avg_sq", torch.zeros_like(gradient))
    mean.lerp_(gradient, 1 - _ADAM_MOMENTUM)
    square.lerp_(gradient.square(), 1 - _ADAM_MEMORY)
    scale = (square / (1 - _ADAM_MEMORY**step)).sqrt() + 1e-8
    return _ADAM_SHARE / (1 - _ADAM_MOMENTUM**step) * mean / scale


def orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring each singular value to about 0.7 to 1.2."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
