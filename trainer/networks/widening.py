"""Fits weights to a network with more features or wider layers, changing no score."""

from collections.abc import Sequence

import torch
from torch import Tensor

from luxkit.bot.features.names import FEATURE_NAMES

Weights = dict[str, Tensor]


def with_new_features(weights: Weights, network: torch.nn.Module, known: Sequence[str]) -> Weights:
    """`weights`, trained on the `known` features, with zeros for the others."""
    wanted = network.state_dict()
    return {name: add_columns(old, wanted.get(name, old), known) for name, old in weights.items()}


def add_columns(old: Tensor, wanted: Tensor, known: Sequence[str]) -> Tensor:
    """Only a matrix that reads the features changes."""
    widths = old.shape[1:], wanted.shape[1:]
    if len(known) == len(FEATURE_NAMES) or widths != ((len(known),), (len(FEATURE_NAMES),)):
        return old
    new = old.new_zeros(len(old), len(FEATURE_NAMES))
    new[:, [FEATURE_NAMES.index(name) for name in known]] = old
    return new


def with_new_units(weights: Weights, network: torch.nn.Module) -> Weights:
    """New units keep the random inputs that they have in `network`, and no old unit hears them."""
    grown = {name: fresh.cpu().clone() for name, fresh in network.state_dict().items()}
    for name, old in weights.items():
        grown[name][: len(old)] = 0
        grown[name][tuple(map(slice, old.shape))] = old
    return grown
