"""Fits weights to a network with more features or wider layers, changing no score."""

from collections.abc import Sequence

import torch
from torch import Tensor

from luxkit.bot.features.names import FEATURE_NAMES

Weights = dict[str, Tensor]


def with_new_features(weights: Weights, network: torch.nn.Module, known: Sequence[str]) -> Weights:
    """`weights`, trained on the `known` features, with zeros for the others."""
    wanted = network.state_dict()
    return {n: add_columns(n, old, wanted.get(n, old), known) for n, old in weights.items()}


def add_columns(name: str, old: Tensor, wanted: Tensor, known: Sequence[str]) -> Tensor:
    """Only a matrix that reads the features changes. Its other inputs, if any, come after them."""
    added = len(FEATURE_NAMES) - len(known)
    reads_features = name.endswith("body.0.weight") or old.shape[1:] == (len(known),)
    if not (added and reads_features) or old.shape[1:] != (wanted.shape[-1] - added,):
        return old
    new = old.new_zeros(len(old), wanted.shape[1])
    new[:, list(map(FEATURE_NAMES.index, known))] = old[:, : len(known)]
    new[:, len(FEATURE_NAMES) :] = old[:, len(known) :]
    return new


def with_new_units(weights: Weights, network: torch.nn.Module) -> Weights:
    """New units keep the random inputs that they have in `network`, and no old unit hears them."""
    grown = {name: fresh.cpu().clone() for name, fresh in network.state_dict().items()}
    for name, old in weights.items():
        grown[name][: len(old)] = 0
        grown[name][tuple(map(slice, old.shape))] = old
    return grown
