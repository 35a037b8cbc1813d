"""SOAP (Vyas et al., 2024): Adam, run along the principal axes of each matrix's gradients.

Our features are strongly correlated. Plain Adam spends its steps on the few directions that they
share, and is slow to learn the small differences between one action's row and the next.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SCALE_MEMORY, _AXES_MEMORY = 0.9, 0.99, 0.99
_STEPS_AN_AXIS_UPDATE = 20
_FLOOR = 1e-3
"""Of the mean scale: directions with next to no gradient stay still, and do not drift."""


class Soap(torch.optim.Optimizer):
    """Every parameter is taken as a matrix with a row for each output."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})
        for parameter in self.param_groups[0]["params"]:
            matrix = _as_matrix(parameter.detach())
            state = {"step": matrix.new_zeros(())}
            state |= {name: torch.zeros_like(matrix) for name in ("momentum", "scale")}
            for side, size in zip(("left", "right"), matrix.shape, strict=True):
                state[f"{side}_spread"] = matrix.new_zeros(size, size)
                state[f"{side}_axes"] = torch.eye(size, device=matrix.device)
            self.state[parameter] = state

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for parameter in group["params"]:
            if parameter.grad is not None:
                direction = _direction(self.state[parameter], _as_matrix(parameter.grad))
                parameter.sub_(direction.view_as(parameter), alpha=group["lr"])


def _as_matrix(values: Tensor) -> Tensor:
    return values.reshape(len(values) if values.dim() > 1 else 1, -1)


def _direction(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    """The axes come from earlier gradients alone, so the first step only looks."""
    step = int(state["step"])
    state["step"] += 1
    direction = _adam_on_axes(state, gradient, step) if step else torch.zeros_like(gradient)
    state["left_spread"].lerp_(gradient @ gradient.T, 1 - _AXES_MEMORY)
    state["right_spread"].lerp_(gradient.T @ gradient, 1 - _AXES_MEMORY)
    if step % _STEPS_AN_AXIS_UPDATE == 0 or step < _STEPS_AN_AXIS_UPDATE:
        _update_axes(state)
    return direction


def _adam_on_axes(state: dict[str, Tensor], gradient: Tensor, step: int) -> Tensor:
    left, right = state["left_axes"], state["right_axes"]
    state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
    state["scale"].lerp_((left.T @ gradient @ right).square(), 1 - _SCALE_MEMORY)
    scale = (state["scale"] / (1 - _SCALE_MEMORY**step)).sqrt()
    turned = left.T @ state["momentum"] @ right / (scale + _FLOOR * scale.mean() + 1e-12)
    return left @ turned @ right.T


def _update_axes(state: dict[str, Tensor]) -> None:
    """Each new axis takes its scale from the old ones that it is made of."""
    overlaps = []
    for side in ("left", "right"):
        axes = torch.linalg.eigh(state[f"{side}_spread"].double()).eigenvectors.float()
        overlaps.append((axes.T @ state[f"{side}_axes"]).square())
        state[f"{side}_axes"].copy_(axes)
    state["scale"].copy_(overlaps[0] @ state["scale"] @ overlaps[1].T)
