"""A user's module as a plain function from planes to scores, whatever state it was left in."""

import copy
import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from luxkit.arena.errors import LuxkitError
from luxkit.bot.features.cells import CHANNELS
from luxkit.trainer.run.tracing import first_line

_UNCOMPILED = "_torchdynamo_orig_callable"
"""Where a function from `torch.compile` keeps the one that it was given."""


class NoScores(Exception):
    """The model gives no scores for some planes. The message completes "the model ..."."""


class Scorer(nn.Module):
    """Gives that output of a module which is shaped like scores."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        if any(map(nn.parameter.is_lazy, [*module.parameters(), *module.buffers()])):
            raise LuxkitError("the model has lazy layers with no weights yet; run it once first")
        is_distributed = isinstance(module, nn.parallel.DistributedDataParallel)
        self.module = module.get_submodule("module") if is_distributed else module

    def fits(self, output: Tensor, planes: Tensor) -> bool:
        """Whether an output has the shape of the scores for that input."""
        return output.shape == (1, CHANNELS, *planes.shape[2:])

    def forward(self, planes: Tensor) -> Tensor:
        output = self.module(planes.clone())  # The module may change its input in place.
        tensors = list({id(tensor): tensor for tensor in _tensors_in(output)}.values())
        fitting = [each for each in tensors if self.fits(each, planes)]
        if len(fitting) > 1:
            raise LuxkitError(
                f"the model gives {len(fitting)} outputs shaped like scores; "
                "wrap it in a module whose forward returns the one to play"
            )
        if not fitting:
            shapes = " and ".join(str(list(tensor.shape)) for tensor in tensors[:4])
            raise NoScores(f"gives {shapes or type(output).__name__}")
        return fitting[0].float()

    def scores(self, planes: np.ndarray, mode: TorchFunctionMode | None = None) -> np.ndarray:
        """[1, plane, y, x] -> [1, channel, y, x]. The module runs under `mode`, if given."""
        try:
            with torch.no_grad(), mode or nullcontext():
                scores = self(torch.from_numpy(planes))
            return scores.detach().numpy().copy()
        except (NoScores, LuxkitError):
            raise
        except Exception as error:  # It is the user's code, and may raise anything.
            raise NoScores(f"fails ({first_line(error)})") from error


def _tensors_in(output: object) -> Iterator[Tensor]:
    if isinstance(output, Tensor):
        yield output
    elif dataclasses.is_dataclass(output):
        yield from _tensors_in(vars(output))
    elif isinstance(output, Mapping | list | tuple):
        for part in output.values() if isinstance(output, Mapping) else output:
            yield from _tensors_in(part)


@contextmanager
def evaluating(root: nn.Module) -> Iterator[None]:
    """Holds a module in evaluation mode, uncompiled and in float32 on the CPU, and puts it back.

    A copy would not do: many modules cannot be copied, or have functions bound to the original.
    """
    with ExitStack() as undo:
        undo.enter_context(torch.random.fork_rng(devices=[]))
        for module in (modules := _modules_in(root)):
            _swap_attributes(module, undo)
        for module in modules:
            module.eval()
        yield


def _modules_in(root: nn.Module) -> list[nn.Module]:
    """Its submodules, with any that it keeps in a plain list or dict."""
    found = list(root.modules())
    for module in found:
        for held in vars(module).values():
            items = held.values() if isinstance(held, dict) else held
            for item in items if isinstance(held, dict | list | tuple) else ():
                if isinstance(item, nn.Module) and item not in found:
                    found += [each for each in item.modules() if each not in found]
    return found


def _swap_attributes(module: nn.Module, undo: ExitStack) -> None:
    """Gives one module plain copies of its attributes, until `undo` closes."""
    attributes = vars(module)
    undo.callback(attributes.update, dict(attributes))
    undo.callback(attributes.clear)
    for parameter in module.parameters(recurse=False):
        undo.callback(setattr, parameter, "requires_grad", parameter.requires_grad)
        undo.callback(setattr, parameter, "data", parameter.data)
        parameter.requires_grad, parameter.data = False, _plain(parameter.data)
    attributes.update({name: _detached_copy(held) for name, held in attributes.items()})
    for name, method in inspect.getmembers_static(type(module), inspect.isfunction):
        if hasattr(method, _UNCOMPILED):
            attributes.setdefault(name, getattr(method, _UNCOMPILED).__get__(module))
    if isinstance(module, nn.DataParallel):
        module.device_ids = []


def _detached_copy(held: object) -> object:
    """An attribute that the module may change, or trace, with no effect on the original."""
    if isinstance(held, Tensor) and not isinstance(held, nn.Parameter):
        return _plain(held.detach().clone())
    if isinstance(held, torch.device):
        return torch.device("cpu")
    if isinstance(held, dict):
        copied = copy.copy(held)
        copied.update({key: _detached_copy(item) for key, item in held.items()})
        return copied
    if type(held) is list:
        return [_detached_copy(item) for item in held]
    return getattr(held, _UNCOMPILED, held) if inspect.isfunction(held) else held


def _plain(tensor: Tensor) -> Tensor:
    return tensor.to("cpu", torch.float32 if tensor.is_floating_point() else tensor.dtype)
