"""Behavioural cloning: alone at first, and then beside Q-learning."""

import itertools
from collections import deque
from collections.abc import Iterator

import numpy as np
from torch import Tensor

from luxkit.trainer.imitation.batches import ImitationBatch, imitation_loss
from luxkit.trainer.learner import Learner
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.stopwatch import timed
from luxkit.trainer.targets import soft_update
from luxkit.trainer.training import Training

POOL_BYTES = 600 * 2**20
_AUXILIARY_REUSE = 3
"""Beside Q-learning, a batch is drawn this many times as often as in cloning."""


class Imitation:
    """Draws batches from a rolling pool, which mixes those of many games and times."""

    def __init__(
        self,
        source: Iterator[list[ImitationBatch]],
        temperature: float,
        max_bytes: int,
        rng: np.random.Generator,
    ) -> None:
        self._source, self._temperature, self._max_bytes = source, temperature, max_bytes
        self._rng, self._pool, self._updates = rng, deque[ImitationBatch](), itertools.count()
        self._bytes = self._draws_left = 0

    @timed("imitation")
    def cloning_loss(self, network: Network) -> Tensor:
        return imitation_loss(network, self._draw(network.cloning.reuse), self._temperature)

    @timed("imitation")
    def auxiliary_loss(self, network: Network) -> Tensor | float:
        """Return the imitation loss that is added to the TD loss.

        V is left alone, as it now predicts the learner's own games. A pass has a fixed cost, so a
        network may take one only now and then, at a larger weight.
        """
        period = network.cloning.auxiliary_period
        if next(self._updates) % period:
            return 0.0
        batch = self._draw(_AUXILIARY_REUSE * network.cloning.reuse)._replace(values=None)
        return period * imitation_loss(network, batch, self._temperature)

    def _draw(self, reuse: int) -> ImitationBatch:
        while self._draws_left <= 0:
            batches = next(self._source)
            self._pool.extend(batches)
            self._draws_left += reuse * len(batches)
            self._bytes += sum(batch.nbytes for batch in batches)
            while self._bytes > self._max_bytes and len(self._pool) > len(batches):
                self._bytes -= self._pool.popleft().nbytes
        self._draws_left -= 1
        return self._pool[self._rng.integers(len(self._pool))]


def clone(learner: Learner, imitation: Imitation, run: Training) -> None:
    """Spends the share of the budget that is for cloning, if any of it is left."""
    online = learner.online
    for step in run.steps(cloning=True):
        for _ in range(online.cloning.updates_per_step):
            loss = imitation.cloning_loss(online)
            run.log_imitation(loss)
            run.optimiser_step(loss, step)
        run.after_updates(lambda: soft_update(learner.target, online, 1.0))
