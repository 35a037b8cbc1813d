"""A batch of demonstrations, and the loss of imitating it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from luxkit.bot.game.actions import ACTIONS
from luxkit.trainer.devices import to_device
from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.settings import Settings


class ImitationBatch(NamedTuple):
    frame: Frame
    policy: np.ndarray
    """[actor, action] the demonstrator's chance of each."""
    values: Tensor | None
    """[position, part] targets for V, if it is to be learnt too."""

    @property
    def nbytes(self) -> int:
        of_values = 0 if self.values is None else self.values.nbytes
        return self.frame.nbytes + self.policy.nbytes + of_values


def one_hot(actions: np.ndarray) -> np.ndarray:
    """[actor] -> [actor, action] the policy that always takes those."""
    return np.eye(ACTIONS, dtype=np.float32)[actions]


def imitation_loss(network: Network, batch: ImitationBatch, temperature: float) -> Tensor:
    """The cross-entropy of the network's softmax policy, for each actor, and V's loss beside it."""
    frame, output = batch.frame, network.predict(batch.frame)
    logits = frame.table(output.scores) / (temperature or Settings.temperature)
    (wanted,) = to_device(network.device, batch.policy)
    loss = -(wanted * logits.log_softmax(1).nan_to_num(neginf=0.0)).sum() / max(len(wanted), 1)
    if batch.values is None:
        return loss
    return loss + network.cloning.value_weight * output.value_loss(batch.values, 0.0).mean()


@torch.no_grad()
def agreement(network: Network, batches: Sequence[ImitationBatch]) -> float | None:
    """The share of real choices in which the network's best action is the demonstrated one."""
    hits = []
    for frame, policy, _ in batches:
        best = frame.table(network.predict(frame).scores).argmax(1).cpu().numpy()
        hits += (best == policy.argmax(1))[frame.actors.was_open.sum(1) > 1].tolist()
    return sum(hits) / len(hits) if hits else None
