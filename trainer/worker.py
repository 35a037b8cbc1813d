"""One core's share of the work: its own games, replay buffer and demonstrations."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from luxkit.trainer.demos.lessons import Lessons
from luxkit.trainer.demos.library import Library
from luxkit.trainer.experience import ReplayBuffer
from luxkit.trainer.learning import Minibatch, imitation_loss, minibatches, q_values, td_loss
from luxkit.trainer.network import Advantage, QNetwork
from luxkit.trainer.offline import RecordedPlay
from luxkit.trainer.selfplay import SelfPlay
from luxkit.trainer.settings import Settings
from luxkit.trainer.stopwatch import Stopwatch

_LESSON_BYTES = 600 * 2**20
_LESSONS_A_STEP = 3
_CLONING_REUSE, _REMINDER_REUSE = 6, 20


class Gradient(NamedTuple):
    flat: Tensor
    """For all the online network's parameters, end to end."""
    loss: float
    largest_q: float = 0.0


class Worker:
    def __init__(
        self,
        settings: Settings,
        sizes: Sequence[int],
        workers: int,
        rng: np.random.Generator,
        library: Library | None,
    ) -> None:
        self.settings, self.watch, self._rng = settings, Stopwatch(), rng
        self._source: SelfPlay | RecordedPlay
        self._lessons = None
        if library and settings.offline:
            self._source = RecordedPlay(settings, library, len(sizes), rng, self.watch)
        else:
            self._source = SelfPlay(settings, sizes, rng, self.watch, library)
            self._lessons = Lessons(library, rng, _LESSON_BYTES // workers) if library else None
        most_bytes = settings.replay_megabytes * 2**20 // workers
        self._buffer = ReplayBuffer(settings.replay_chunks, most_bytes)
        self._batches: list[Minibatch] = []

    def play(
        self, online: QNetwork, target: QNetwork, rival: Advantage, turns: Iterable[int]
    ) -> None:
        """Add a chunk to the buffer, and draw one to learn from."""
        ours = online.advantage.score_array
        theirs = ours if rival is online.advantage else rival.score_array
        rollout = self._source.collect(ours, theirs, turns)
        with self.watch("replay"):
            self._buffer.add(rollout)
        with self.watch("targets"):
            chunk = self._buffer.sample(self._rng)
            self._batches = minibatches(chunk, online, target, self.settings, self._rng)

    def q_gradient(self, online: QNetwork, index: int, demo_weight: float) -> Gradient:
        with self.watch("learning"):
            batch = self._batches[index % len(self._batches)]
            q, log_spread = q_values(online, batch)
            total = loss = td_loss(q, log_spread, batch, self.settings.huber)
        if self._lessons and demo_weight:
            with self.watch("demos"):
                lesson = self._lessons.draw(_LESSONS_A_STEP, _REMINDER_REUSE)
                total = loss + demo_weight * imitation_loss(
                    online, lesson, self.settings.temperature
                )
        with self.watch("learning"):
            return Gradient(flat_gradient(total, online), loss.item(), q.abs().max().item())

    def cloning_gradient(self, online: QNetwork) -> Gradient:
        assert self._lessons
        with self.watch("demos"):
            lesson = self._lessons.draw(_LESSONS_A_STEP, _CLONING_REUSE)
        with self.watch("learning"):
            loss = imitation_loss(online, lesson, self.settings.temperature)
            return Gradient(flat_gradient(loss, online), loss.item())


def flat_gradient(loss: Tensor, network: torch.nn.Module) -> Tensor:
    """Returned, not accumulated, so that threads share the network without racing."""
    parts = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    return torch.cat([part.flatten() for part in parts])
