"""From transitions and their targets to the loss of Q-learning."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from luxkit.trainer.networks.rows import Minibatch, QNetwork
from luxkit.trainer.q_values import QValues, Sample
from luxkit.trainer.run.progress import Figures
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings

_NEGLIGIBLE = 0.01
"""Actions less likely than this are left out of the policy's mean, which saves most rows."""


def td_loss(q: Tensor, batch: Minibatch, settings: Settings) -> Tensor:
    """The mean of (q - target)^2 / 2 or, past an error of `huber`, of its tangent."""
    delta = settings.huber or torch.inf
    errors = functional.huber_loss(q, batch.targets, reduction="none", delta=delta)
    return (batch.weights * errors).mean()


def figures(q: Tensor, batch: Minibatch) -> Figures:
    return Figures(largest_q=q.abs().max().item())


@timed("targets")
def minibatches(
    sample: Sample, targets: Tensor, online: QNetwork, settings: Settings, rng: np.random.Generator
) -> list[Minibatch]:
    """The transitions, dealt at random. Like the targets, the centring policy is fixed for them."""
    frame, targets = sample.frame, targets.flatten()
    credit = _credit(sample.q_values(online, frame, is_online=True))[frame.legal]
    position = (frame.seat // 2).repeat_interleave(frame.legal.sum(1))
    weights = torch.ones(len(targets)) if sample.weights is None else sample.weights
    drawn = torch.arange(len(targets)) if sample.drawn is None else sample.drawn
    batches = []
    for chosen in _deal(len(targets), settings.minibatches, rng):
        place = torch.full((sample.positions,), -1)
        place[chosen] = torch.arange(len(chosen))
        rows = ((place[position] >= 0) & (credit != 0)).nonzero()[:, 0]
        pieces = (place[frame.piece_seat // 2] >= 0).nonzero()[:, 0]
        seat = frame.piece_seat[pieces]
        parts = (
            *(targets[chosen], weights[chosen], drawn[chosen]),
            *(frame.rows.index_select(0, rows), place[position[rows]], credit[rows]),
            *(frame.piece_rows.index_select(0, pieces), 2 * place[seat // 2] + seat % 2),
            frame.piece_weight[pieces],
        )
        batches.append(Minibatch(*(part.to(online.device) for part in parts)))
    return batches


def _deal(count: int, hands: int, rng: np.random.Generator) -> list[Tensor]:
    """Always that many hands, since threads descend in step: too few cards are dealt again."""
    dealt = torch.from_numpy(rng.permutation(count)).tensor_split(min(hands, count))
    return [dealt[index % len(dealt)] for index in range(hands)]


def _credit(q: QValues) -> Tensor:
    """[actor, action] weights that turn raw advantages into the centred one of the action taken."""
    pi = q.policy * (q.policy >= _NEGLIGIBLE)
    return q.frame.sign[:, None] * (q.played - pi / pi.sum(dim=1, keepdim=True))
