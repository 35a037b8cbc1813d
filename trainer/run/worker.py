"""The `Training` that each thread of a run is given.

Each thread runs `dqn` on its own games and replay buffer, and they share the networks. These calls
are all that ties the threads, and the ranks, together.
"""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from luxkit.trainer.networks.arithmetic import huber
from luxkit.trainer.replay import Chunk
from luxkit.trainer.run.steps import Log, Steps
from luxkit.trainer.run.threads import Threads
from luxkit.trainer.slope import SlopeSums
from luxkit.trainer.stopwatch import seconds_spent, timed
from luxkit.trainer.training import Step


class Worker:
    def __init__(self, steps: Steps, threads: Threads, index: int) -> None:
        self._steps, self._threads, self._index = steps, threads, index
        self._learner, settings = steps.learner, steps.learner.settings
        # A resumed run draws new maps, since its step count is part of the seed.
        seed = settings.seed, self._learner.counters.steps, steps.ranks.index, index
        self.rng = np.random.default_rng(seed)
        self.replay_bytes = settings.replay_megabytes * 2**20 // threads.count
        self._log = Log({})
        self.games: np.ndarray | None = None
        """The thread's own, once it has any."""

    def steps(self, cloning: bool = False) -> Iterator[Step]:
        """Yield each step. Checkpoints and evaluations fall between steps."""
        while step := self._threads.barrier(self._index, lambda _: self._steps.begin(cloning)):
            self._log = Log(seconds_spent())
            yield step
            if self.games is not None:
                self._log.tiles = float(self.games["tile_count"].mean())
            self._threads.barrier(self._index, self._steps.end, self._log)

    def turns(self, count: int) -> Iterator[int]:
        """Yield once for each turn to play.

        A thread with lighter games plays more turns than the others.
        """
        return self._threads.share(self._index, count)

    @timed("targets")
    def log_play(self, chunk: Chunk, step: Step) -> None:
        total, recorded, games = self._learner.online.total, chunk.recorded, chunk.done.shape[1]
        values, advantages = total(recorded.value), recorded.played_advantage
        sequences = values.view(-1, games), advantages.view(-1, games), total(chunk.reward)
        self._log.slope_sums = SlopeSums.of(*sequences, step.gamma * ~chunk.done)

    def log_update(self, q: Tensor, td_errors: Tensor) -> None:
        loss = huber(td_errors, self._learner.settings.huber).mean()
        self._log.updates.append(torch.stack([loss, q.abs().max()]))

    def log_imitation(self, loss: Tensor) -> None:
        self._log.updates.append(torch.stack([loss.detach(), torch.zeros_like(loss)]))

    @timed("learning")
    def optimiser_step(self, loss: Tensor, step: Step) -> None:
        """One update of the online network, along the mean gradient of all threads and ranks."""
        online, steps = self._learner.online, self._steps

        def apply(gradients: list[Tensor]) -> None:
            gradient = steps.ranks.mean(torch.stack(gradients).mean(dim=0))
            # Reading it here would make the processor wait for a GPU, so the step's end does.
            steps.all_finite = steps.all_finite & gradient.norm().isfinite()
            only = online.critic if step.phase == "warming up" else online
            self._learner.optimiser_step(
                gradient.where(steps.all_finite, 0.0), step.learning_rate, only
            )

        parts = torch.autograd.grad(loss, list(online.parameters()), materialize_grads=True)
        self._threads.barrier(self._index, apply, torch.cat([part.flatten() for part in parts]))

    def after_updates(self, job: Callable[[], None]) -> None:
        self._threads.barrier(self._index, lambda _: job())
