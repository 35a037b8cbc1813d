"""Fits weights to a network with more features, more planes or wider layers, changing no score."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.planes import PLANE_NAMES

Weights = dict[str, Tensor]


class Inputs(NamedTuple):
    """The names of the inputs that some weights were trained on."""

    features: Sequence[str]
    planes: Sequence[str]
    """Empty for a network that reads none."""

    @property
    def are_fewer(self) -> bool:
        """Whether any has been added since."""
        return len(self.features) < len(FEATURE_NAMES) or 0 < len(self.planes) < len(PLANE_NAMES)


def with_new_inputs(weights: Weights, network: torch.nn.Module, known: Inputs) -> Weights:
    """`weights`, with zeros for the inputs that they were not trained on."""
    wanted = network.state_dict()
    return {n: add_columns(n, old, wanted.get(n, old), known) for n, old in weights.items()}


def add_columns(name: str, old: Tensor, wanted: Tensor, known: Inputs) -> Tensor:
    """Only a layer that reads the inputs changes. Whatever else it reads comes after them."""
    in_trunk = name.startswith("trunk.")
    before, now = (known.planes, PLANE_NAMES) if in_trunk else (known.features, FEATURE_NAMES)
    if old.dim() < 2 or len(before) == len(now) or old.dim() != wanted.dim():
        return old
    reads_inputs = name.endswith("body.0.weight") or old.shape[1] == len(before)
    if not reads_inputs or wanted.shape[1] - old.shape[1] != len(now) - len(before):
        return old
    new = old.new_zeros(len(old), wanted.shape[1], *old.shape[2:])
    new[:, list(map(now.index, before))] = old[:, : len(before)]
    new[:, len(now) :] = old[:, len(before) :]
    return new


def with_new_units(weights: Weights, network: torch.nn.Module) -> Weights:
    """New units keep the random inputs that they have in `network`, and no old unit hears them."""
    grown = {name: fresh.cpu().clone() for name, fresh in network.state_dict().items()}
    for name, old in weights.items():
        grown[name][tuple(map(slice, old.shape[:1]))] = 0
        grown[name][tuple(map(slice, old.shape))] = old
    return grown
