"""The board network's loss: each advantage, and each cell's forecast, regressed on its target."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from luxkit.trainer.board.frames import Forecast, bonus_unit
from luxkit.trainer.board.targets import Targets
from luxkit.trainer.networks.board import TILES_A_LOGIT, BoardNetwork, Estimate
from luxkit.trainer.q_values import policy
from luxkit.trainer.run.progress import Figures
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings

_SIZE_WEIGHTS = {12: 1.5, 16: 1.2, 24: 0.8, 32: 0.6}
"""A large map has many more actors, and would drown the small ones."""
_LARGEST_ERROR = 8
"""In units of the spread."""
_BONUS_WEIGHT, _WIN_WEIGHT, _LEAD_WEIGHT = 5.0, 2.0, 0.25


class Minibatch(NamedTuple):
    """One turn of all of a thread's games."""

    by_size: list[Targets]
    temperature: float


def minibatches(
    sample: Any, targets: list[Targets], online: Any, settings: Settings, rng: np.random.Generator
) -> list[Minibatch]:
    return [Minibatch(targets, settings.temperature)] if targets else []


@timed("learning")
def q_values(online: BoardNetwork, batch: Minibatch) -> list[Estimate]:
    return [online.estimate(t.frame.decisions.rows, t.frame.board) for t in batch.by_size]


@timed("learning")
def td_loss(q: list[Estimate], batch: Minibatch, settings: Settings) -> Tensor:
    """For each actor, on average."""
    losses = []
    for estimate, targets in zip(q, batch.by_size, strict=True):
        lead_error = (estimate.forecast().lead() - targets.forecast.lead()).sum((1, 2))
        losses += [
            advantage_loss(estimate.advantage, targets, batch.temperature),
            forecast_loss(estimate, targets.forecast),
            _LEAD_WEIGHT * (lead_error / targets.spread).square().sum(),
        ]
    return torch.stack(losses).sum() / max(sum(t.frame.actors for t in batch.by_size), 1)


def advantage_loss(advantages: Tensor, targets: Targets, temperature: float) -> Tensor:
    """(A - target)^2 / 2, less the part that A cannot change. A is centred as it was in play."""
    decisions, limit = targets.frame.decisions, _LARGEST_ERROR * targets.spread
    pi = policy(decisions.table(decisions.scores), temperature)
    taken = torch.zeros_like(pi).scatter_(1, decisions.action[:, None], 1.0)
    centred = ((taken - pi) * decisions.table(advantages).nan_to_num(neginf=0.0)).sum(1)
    weight = _SIZE_WEIGHTS[targets.frame.board.planes.shape[1]] / targets.spread / TILES_A_LOGIT
    return weight * (centred * (centred / 2 - targets.advantages.clamp(-limit, limit))).sum()


def forecast_loss(estimate: Estimate, wanted: Forecast) -> Tensor:
    surprise = functional.binary_cross_entropy_with_logits
    return (
        surprise(estimate.owners, wanted.owners, reduction="sum")
        + _WIN_WEIGHT * surprise(estimate.win, wanted.win, reduction="sum")
        + _BONUS_WEIGHT * (estimate.bonus - wanted.bonus).square().sum()
    )


@torch.no_grad()
def figures(q: list[Estimate], batch: Minibatch) -> Figures:
    """The drift is the policy's KL divergence from the one that played, for each actor."""
    largest, drift = 0.0, 0.0
    for estimate, targets in zip(q, batch.by_size, strict=True):
        lead, decisions = estimate.forecast().lead(), targets.frame.decisions
        value = lead.sum((1, 2)) + bonus_unit(lead[0].numel()) * estimate.bonus
        then, now = (
            (decisions.table(scores) / batch.temperature).log_softmax(1)[decisions.legal]
            for scores in (decisions.scores, estimate.advantage)
        )
        largest = max(largest, value.abs().max().item())
        drift += (then.exp() * (then - now)).sum().item()
    return Figures(largest, drift / max(sum(t.frame.actors for t in batch.by_size), 1))
