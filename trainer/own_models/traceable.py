"""Traces a model on one map size, in a form that torch's exporter can write."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from luxkit.trainer.own_models.graphs import TRACED_OUTPUT
from luxkit.trainer.own_models.replacements import REPLACEMENTS
from luxkit.trainer.run.tracing import to_onnx

_LENGTHS = {Tensor.shape.__get__, Tensor.size, Tensor.numel}  # type: ignore[attr-defined]
_SELECTIONS = {"nonzero", "argwhere", "masked_select", "unique", "unique_consecutive"}


@torch.no_grad()
def trace(module: nn.Module, planes: np.ndarray) -> onnx.ModelProto:
    """The graph of what the module does to planes of that shape."""
    traceable: nn.Module = _Traceable(module)
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        with warnings.catch_warnings(action="ignore"):  # The exporter's own trace cannot enter one.
            traceable = torch.jit.trace(traceable, torch.from_numpy(planes), check_trace=False)
    return to_onnx(traceable, [planes], [("planes", [])], [(TRACED_OUTPUT, [])])


class _Traceable(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module, self.training = module, False

    def forward(self, planes: Tensor) -> Tensor:
        with _Simplifying():
            return self.module(planes)


class _Simplifying(TorchFunctionMode):
    """Swaps functions for their replacements, and gives lengths as the numbers that they are.

    Any such mode also keeps attention off its fused kernels, which cannot be exported.
    """

    lengths_vary = False
    """Whether the model has selected by value, after which lengths must be traced too."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        self.lengths_vary |= _selects(getattr(func, "__name__", ""), args, kwargs or {})
        result = REPLACEMENTS.get(func, func)(*args, **(kwargs or {}))
        if func not in _LENGTHS or self.lengths_vary:
            return result
        return torch.Size(map(int, result)) if isinstance(result, tuple) else int(result)


def _selects(name: str, args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
    """Whether a call's result has a length that depends on values."""
    if name == "__getitem__":
        indices = args[1] if isinstance(args[1], tuple) else args[1:]
        return any(isinstance(index, Tensor) and index.dtype == torch.bool for index in indices)
    return name in _SELECTIONS or (name == "where" and len(args) + len(kwargs) == 1)
