"""From transitions and their targets to the loss of Q-learning."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from luxkit.trainer.devices import to_device
from luxkit.trainer.frames import Frame, take_rows
from luxkit.trainer.networks.arithmetic import huber
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.q_values import QValues, with_advantages
from luxkit.trainer.settings import Settings
from luxkit.trainer.stopwatch import timed
from luxkit.trainer.targets import Transitions

_NEGLIGIBLE = 0.01
"""Actions less likely than this are left out of the policy's mean, which saves most rows."""


class Minibatch(NamedTuple):
    frame: Frame
    centring: np.ndarray
    """[row] weights that turn an actor's scores into the centred advantage of its action."""
    targets: Tensor
    """[position, part]"""
    baseline: Tensor | None
    """V(s) as it was in play, if the actors' errors are to be taken against that."""
    weights: np.ndarray
    drawn: np.ndarray


class Loss(NamedTuple):
    loss: Tensor
    q: Tensor
    """[position] Q(s, a), in city tiles, without gradients."""
    td_error: Tensor
    """[position] y - Q(s, a), likewise."""


@timed("learning")
def td_loss(network: Network, batch: Minibatch, settings: Settings) -> Loss:
    """The mean of (Q(s, a) - y)^2 / 2, taken as one regression for V and one for each actor.

    Each of them is moved by the TD error while the others stand still. With one part, and every
    actor answering for all of it, their gradients add up to exactly that of the squared error.
    """
    frame, device = batch.frame, network.device
    output, targets = network.predict(frame), batch.targets
    centring, row_actors = to_device(device, batch.centring, frame.row_actors)
    positions, signs, weights = to_device(device, frame.actor_positions, frame.signs, batch.weights)

    advantages = torch.zeros_like(signs).index_add(0, row_actors, centring * output.scores)
    joint = torch.zeros_like(weights).index_add(0, positions, signs * advantages.detach())
    value_targets, values = with_advantages(targets, -joint), output.values.detach()
    value_loss = (weights * output.value_loss(value_targets, settings.huber)).sum()

    baseline = values if batch.baseline is None else batch.baseline
    credit = output.credit(value_targets - baseline)
    errors = advantages - (advantages.detach() + signs * credit.errors)
    advantage_loss = (weights[positions] * credit.weights * huber(errors, settings.huber)).sum()

    q = network.total(values) + joint
    return Loss((value_loss + advantage_loss) / len(frame), q, network.total(targets) - q)


def minibatches(
    sample: Transitions,
    targets: Tensor,
    online: Network,
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[Minibatch]:
    """The transitions in random order. Like the targets, the centring policy is fixed for them."""
    with timed("targets"):
        centring = _centring(sample.q_values(online, sample.frame, is_online=True))
    turns, games, _ = targets.shape
    frame, targets = sample.frame, targets.flatten(0, 1)
    for chosen in _shuffled(turns, games, settings.minibatches, rng):
        with timed("targets"):
            weights = centring[frame.actors_at(chosen)]
            part = frame.take(chosen, matters := weights != 0)
        is_frozen = sample.is_fresh and online.freezes_baseline
        baseline = part.values if is_frozen else None
        in_buffer = sample.weights[chosen], sample.drawn[chosen]
        yield Minibatch(part, weights[matters], take_rows(targets, chosen), baseline, *in_buffer)


def _shuffled(turns: int, games: int, batches: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Split the transitions' indices into that many minibatches, reusing some if too few.

    If the turns divide evenly, each batch has as many of every game, in one order. A game's turns
    are much alike, so that makes for steadier gradients, and all batches have the same map sizes.
    """
    order = np.arange(turns * games).reshape(turns, games)
    order = rng.permutation(order.ravel()) if turns % batches else rng.permuted(order, axis=0)
    parts = np.array_split(order.ravel(), min(batches, order.size))
    return [parts[index % len(parts)] for index in range(batches)]


def _centring(q: QValues) -> np.ndarray:
    """[actor, action] 1 for the action taken, less the policy's chance of each."""
    pi = q.policy * (q.policy >= _NEGLIGIBLE)
    return (q.played - pi / pi.sum(dim=1, keepdim=True)).cpu().numpy()
