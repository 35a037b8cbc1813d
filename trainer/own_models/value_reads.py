"""Finds where a model takes a value out of its tensors into Python, which a trace would freeze.

Positions alone could miss a rare branch. So each such read is given a false answer, and the model
is refused if its scores change. An assertion or a logged number changes none.
"""

import os
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from luxkit.arena.errors import LuxkitError
from luxkit.trainer.own_models.agreement import are_close
from luxkit.trainer.own_models.scorer import NoScores, Scorer

_TESTS = {"__bool__", "is_nonzero", "equal", "allclose", "__contains__"}
_READS = {"item", "tolist", "numpy", "__array__", "__int__", "__float__", "__index__", *_TESTS}
_FROM_LATER_ARGUMENTS = {
    *("zeros_like", "ones_like", "full_like", "empty_like"),
    *("new_zeros", "new_ones", "new_full", "new_empty", "new_tensor"),
}
_FROM_FIRST_ARGUMENT = {"to", "type_as", "expand_as", "view_as", "reshape_as"}
_PERTURBATIONS: tuple[Callable[[Tensor], Tensor], ...] = (
    lambda value: value == 0,
    lambda value: value.double() + 1000,
    lambda value: value.double() - 1000,
)
_MAX_READS = 20


def check_reads_no_values(scorer: Scorer, planes: np.ndarray) -> None:
    """Refuses a model whose scores hang on a Python value that it took from the planes."""
    expected = scorer.scores(planes, unperturbed := _Reads(planes))
    first_at_each_place = {place: unperturbed.places.index(place) for place in unperturbed.places}
    for place, read in list(first_at_each_place.items())[:_MAX_READS]:
        if not all(
            are_close(scores, expected) for scores in _perturbed_scores(scorer, planes, read)
        ):
            raise LuxkitError(
                f"at {place} the model turns a tensor into a Python value, as `if`, `.item()` and "
                "`.numpy()` do, which the file would keep for ever as on one turn; "
                "use torch.where and tensor arithmetic"
            )


def _perturbed_scores(scorer: Scorer, planes: np.ndarray, read: int) -> Iterator[np.ndarray]:
    for perturb in _PERTURBATIONS:
        try:
            scores = scorer.scores(planes, _Reads(planes, {read: perturb}))
        except NoScores:
            continue
        yield scores


class _Reads(TorchFunctionMode):
    """Follows which tensors depend on the planes, and notes the place of each read of one.

    `perturbations` falsify some of the reads, by their number.
    """

    def __init__(
        self, planes: np.ndarray, perturbations: dict[int, Callable[[Tensor], Tensor]] | None = None
    ) -> None:
        super().__init__()
        self.places: list[str] = []
        self._perturbations, source = perturbations or {}, torch.from_numpy(planes)
        self._dependent = {_memory(source): source}
        """By the address of their memory, which views share, and which holding them reserves."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        sources = _tensors(_sources(name, [*args, *kwargs.values()]))
        if not any(_memory(tensor) in self._dependent for tensor in sources):
            return func(*args, **kwargs)
        if name in _READS:
            perturb = self._perturbations.get(len(self.places))
            self.places.append(_place())
            if perturb and name in _TESTS:
                return not func(*args, **kwargs)
            args = (perturb(args[0]).to(args[0].dtype), *args[1:]) if perturb else args
        result = func(*args, **kwargs)
        written = _tensors([args[0] if name == "__setitem__" else result])
        self._dependent |= {_memory(tensor): tensor for tensor in written if tensor.numel()}
        return result


def _sources(name: str, arguments: list[object]) -> list[object]:
    """The arguments whose values, and not only shapes or types, reach a function's result."""
    if name in _FROM_LATER_ARGUMENTS:
        return arguments[1:]
    return arguments[:1] if name in _FROM_FIRST_ARGUMENT else arguments


def _tensors(values: list[object] | tuple[object, ...]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _tensors(value)
        elif isinstance(value, Tensor) and value.layout == torch.strided:
            yield value


def _memory(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _place() -> str:
    """The file and line of the user's code that is running."""
    libraries = (
        __file__,
        *(str(Path(file).parent) + os.sep for file in (torch.__file__, np.__file__)),
    )
    stack = traceback.walk_stack(None)
    frame, line = next(at for at in stack if not at[0].f_code.co_filename.startswith(libraries))
    return f"{Path(frame.f_code.co_filename).name}:{line}"
