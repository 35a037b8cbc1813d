"""Fits weights to a network with more features, more planes or wider layers, changing no score."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.planes import PLANE_NAMES

StateDict = dict[str, Tensor]


class InputNames(NamedTuple):
    """The names of the inputs that some weights were trained on."""

    features: Sequence[str]
    planes: Sequence[str]
    """Empty for a network that reads none."""

    @property
    def are_fewer(self) -> bool:
        """Whether any has been added since."""
        return len(self.features) < len(FEATURE_NAMES) or 0 < len(self.planes) < len(PLANE_NAMES)


def with_new_inputs(weights: StateDict, network: torch.nn.Module, known: InputNames) -> StateDict:
    """`weights`, with zeros for the inputs that they were not trained on."""
    wanted = network.state_dict()
    return {n: add_columns(n, old, wanted.get(n, old), known) for n, old in weights.items()}


def add_columns(name: str, old: Tensor, wanted: Tensor, known: InputNames) -> Tensor:
    """Return one weight, with zeros for the new inputs.

    Only a layer that reads the inputs changes. Whatever else it reads comes after them.
    """
    in_trunk = name.startswith("trunk.")
    before, now = (known.planes, PLANE_NAMES) if in_trunk else (known.features, FEATURE_NAMES)
    if old.dim() < 2 or len(before) == len(now) or old.dim() != wanted.dim():
        return old
    columns = old.shape[1] + len(now) - len(before)
    is_first_layer = name.endswith("body.0.weight") and wanted.shape[1] >= columns
    if not (is_first_layer or (old.shape[1], wanted.shape[1]) == (len(before), len(now))):
        return old
    new = old.new_zeros(len(old), columns, *old.shape[2:])
    new[:, list(map(now.index, before))] = old[:, : len(before)]
    new[:, len(now) :] = old[:, len(before) :]
    return new


def with_new_units(weights: StateDict, network: torch.nn.Module) -> StateDict:
    """Return the weights, widened to the layers of `network`.

    New units keep the random inputs that they have in `network`, and no old unit hears them. As in
    Net2Net (Chen et al., 2016), the wider network starts out as the same function.
    """
    grown = {name: fresh.cpu().clone() for name, fresh in network.state_dict().items()}
    for name, old in weights.items():
        if name == "body.0.weight":
            old = _with_wider_cells(old, grown[name].shape[1])
        grown[name][tuple(map(slice, old.shape[:1]))] = 0
        grown[name][tuple(map(slice, old.shape))] = old
    return grown


def _with_wider_cells(old: Tensor, columns: int) -> Tensor:
    """Pad the first layer for a wider trunk.

    The board network's first layer reads a row, and then the trunk's channels at two cells.
    """
    rows, cells = old.tensor_split([len(FEATURE_NAMES)], dim=1)
    added = (columns - old.shape[1]) // 2
    wider = torch.nn.functional.pad(cells.unflatten(1, (2, -1)), (0, added))
    return torch.cat([rows, wider.flatten(1)], dim=1)
