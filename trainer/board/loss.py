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

_LARGEST_ERROR = 8
"""In units of the spread."""
_BONUS_WEIGHT, _WIN_WEIGHT, _LEAD_WEIGHT = 5.0, 2.0, 0.25


class Minibatch(NamedTuple):
    """One turn of all of a thread's games."""

    targets: Targets
    temperature: float


def minibatches(
    sample: Any, targets: Targets | None, online: Any, settings: Settings, rng: np.random.Generator
) -> list[Minibatch]:
    return [Minibatch(targets, settings.temperature)] if targets else []


@timed("learning")
def q_values(online: BoardNetwork, batch: Minibatch) -> Estimate:
    return online.estimate(batch.targets.frame.sight)


@timed("learning")
def td_loss(q: Estimate, batch: Minibatch, settings: Settings) -> Tensor:
    """For each actor, on average."""
    frame, wanted, _, spread = batch.targets
    lead_error = frame.sight.grid.total(q.forecast().lead() - wanted.lead())[:, 0]
    return (
        advantage_loss(q.advantage, batch.targets, batch.temperature)
        + forecast_loss(q, wanted)
        + _LEAD_WEIGHT * (lead_error / spread).square().sum()
    ) / max(frame.actors, 1)


def advantage_loss(advantages: Tensor, targets: Targets, temperature: float) -> Tensor:
    """(A - target)^2 / 2, less the part that A cannot change. A is centred as it was in play.

    A large map has many more actors, and would drown the small ones, so each counts for less.
    """
    frame, spread = targets.frame, targets.spread[targets.frame.game]
    pi = policy(frame.table(frame.scores), temperature)
    taken = torch.zeros_like(pi).scatter_(1, frame.action[:, None], 1.0)
    centred = ((taken - pi) * frame.table(advantages, missing=0.0)).sum(1)
    wanted = targets.advantages.clamp(-_LARGEST_ERROR * spread, _LARGEST_ERROR * spread)
    weight = 19 / frame.sight.grid.cells[frame.game, 0].sqrt() / spread / TILES_A_LOGIT
    return (weight * centred * (centred / 2 - wanted)).sum()


def forecast_loss(estimate: Estimate, wanted: Forecast) -> Tensor:
    surprise = functional.binary_cross_entropy_with_logits
    return (
        surprise(estimate.owners, wanted.owners, reduction="sum")
        + _WIN_WEIGHT * surprise(estimate.win, wanted.win, reduction="sum")
        + _BONUS_WEIGHT * (estimate.bonus - wanted.bonus).square().sum()
    )


@torch.no_grad()
def figures(q: Estimate, batch: Minibatch) -> Figures:
    """The drift is the policy's KL divergence from the one that played, for each actor."""
    frame, grid = batch.targets.frame, batch.targets.frame.sight.grid
    value = grid.total(q.forecast().lead())[:, 0] + bonus_unit(grid) * q.bonus
    then, now = (
        (frame.table(scores) / batch.temperature).log_softmax(1).flatten()[frame.slots]
        for scores in (frame.scores, q.advantage)
    )
    drift = (then.exp() * (then - now)).sum() / max(frame.actors, 1)
    return Figures(*torch.stack([value.abs().max(), drift]).tolist())
