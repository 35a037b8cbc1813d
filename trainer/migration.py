"""Brings a checkpoint's contents up to today's features, changing no score."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.trainer.learner import Learner

Weights = dict[str, Tensor]


def add_features(state: dict[str, Any], learner: Learner) -> None:
    """Give the features that the checkpoint never saw a weight of zero."""
    known = list(state["features"])
    for name in ("online", "target", "average", "best"):
        state[name] = widen(state[name], getattr(learner, name), known)
    state["league"] = [widen(member, learner.average, known) for member in state["league"]]
    for number, parameter in enumerate(learner.online.parameters()):
        moments = state["optimiser"]["state"].get(number, {})
        if "momentum" not in moments:
            moments |= {name: _widened(old, parameter, known) for name, old in moments.items()}
        elif moments["momentum"].numel() != parameter.numel():
            # SOAP's axes mix all the features, so a wider matrix finds its own anew.
            moments |= learner.optimiser.state.get(parameter, {})


def widen(weights: Weights, network: torch.nn.Module, known: Sequence[str]) -> Weights:
    """`weights`, trained on the `known` features, as `network` takes them."""
    wanted = network.state_dict()
    return {name: _widened(old, wanted.get(name, old), known) for name, old in weights.items()}


def _widened(old: Tensor, wanted: Tensor, known: Sequence[str]) -> Tensor:
    widths = old.shape[1:], wanted.shape[1:]
    if len(known) == len(FEATURE_NAMES) or widths != ((len(known),), (len(FEATURE_NAMES),)):
        return old
    new = old.new_zeros(len(old), len(FEATURE_NAMES))
    new[:, [FEATURE_NAMES.index(name) for name in known]] = old
    return new
