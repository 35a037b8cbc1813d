"""Muon (Jordan et al., 2024) for hidden matrices, and Adam for all other weights."""

from collections import defaultdict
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
        (group,), by_shape = self.param_groups, defaultdict(list)
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if weight in self._matrices:
                by_shape[weight.shape].append(weight)
            else:
                weight.sub_(_adam(self.state[weight], weight.grad), alpha=group["lr"])
        for weights in by_shape.values():
            ahead = torch.stack([_look_ahead(self.state[each], each.grad) for each in weights])
            for weight, change in zip(weights, orthogonalised(ahead.flatten(2)), strict=True):
                weight.sub_(change.view_as(weight), alpha=group["lr"])


def _look_ahead(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    momentum = state.setdefault("exp_avg", torch.zeros_like(gradient))
    return gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)


def _adam(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    step = state.setdefault("step", torch.zeros(())).add_(1).item()
    mean = state.setdefault("exp_avg", torch.zeros_like(gradient))
    square = state.setdefault("exp_avg_sq", torch.zeros_like(gradient))
    mean.lerp_(gradient, 1 - _ADAM_MOMENTUM)
    square.lerp_(gradient.square(), 1 - _ADAM_MEMORY)
    scale = (square / (1 - _ADAM_MEMORY**step)).sqrt() + 1e-8
    return _ADAM_SHARE / (1 - _ADAM_MOMENTUM**step) * mean / scale


def orthogonalised(matrices: Tensor) -> Tensor:
    """[matrix, out, in] Five Newton-Schulz steps bring each singular value to about 0.7 to 1.2."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x
