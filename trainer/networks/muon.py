"""Muon (Jordan et al., 2024) for hidden matrices, and Adam for all other weights."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM, _ADAM_BETA_1, _ADAM_BETA_2 = 0.95, 0.9, 0.99
_ADAM_SHARE = 0.1
"""Of the learning rate."""


class Muon(torch.optim.Optimizer):
    """Steps along the nearest orthogonal matrix to the momentum, so no direction is neglected."""

    def __init__(self, parameters: Iterable[Tensor], matrices: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})
        self._matrices = set(matrices)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,), by_shape = self.param_groups, defaultdict(list)
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if weight in self._matrices:
                by_shape[weight.shape].append(weight)
            else:
                weight.sub_(_adam(self.state[weight], weight.grad), alpha=group["lr"])
        for weights in by_shape.values():
            # Each of these list operations is one launch on a GPU.
            gradients = [each.grad for each in weights]
            momenta = [_moment(self.state[each], "exp_avg", each) for each in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            nesterov = torch.stack(gradients).lerp_(torch.stack(momenta), _MOMENTUM)
            changes = orthogonalised(nesterov.flatten(2)).view_as(nesterov).unbind()
            torch._foreach_sub_(weights, changes, alpha=group["lr"])


def _moment(state: dict[str, Tensor], name: str, like: Tensor) -> Tensor:
    if name not in state:
        state[name] = torch.zeros_like(like)
    return state[name]


def _adam(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    step = state.setdefault("step", torch.zeros(())).add_(1).item()
    mean, square = _moment(state, "exp_avg", gradient), _moment(state, "exp_avg_sq", gradient)
    mean.lerp_(gradient, 1 - _ADAM_BETA_1)
    square.lerp_(gradient.square(), 1 - _ADAM_BETA_2)
    scale = (square / (1 - _ADAM_BETA_2**step)).sqrt() + 1e-8
    return _ADAM_SHARE / (1 - _ADAM_BETA_1**step) * mean / scale


def orthogonalised(matrices: Tensor) -> Tensor:
    """[matrix, out, in] Five Newton-Schulz steps bring each singular value to about 0.7 to 1.2."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x
