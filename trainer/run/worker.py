"""What one thread asks of its run. These calls are all that ties the threads together."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.errors import LuxkitError
from luxkit.trainer.parallel.one_pass import OnePass, is_worth_pooling
from luxkit.trainer.parallel.threads import Threads
from luxkit.trainer.run.progress import Figures
from luxkit.trainer.run.schedule import Step
from luxkit.trainer.run.steps import Log, Steps
from luxkit.trainer.run.stopwatch import seconds_spent, timed


class Diverged(LuxkitError):
    pass


class Worker:
    def __init__(self, steps: Steps, threads: Threads, index: int) -> None:
        self._steps, self._threads, self._index = steps, threads, index
        self._learner, self.threads = steps.learner, threads.count
        # A resumed run draws new maps, since its step count is part of the seed.
        seed = self._learner.settings.seed, self._learner.counters.steps, steps.ranks.index, index
        self.rng = np.random.default_rng(seed)
        self._log = Log([], [], {})
        self._pools = threads.count > 1 and is_worth_pooling(self._learner.online)
        self.games: np.ndarray | None = None
        """The thread's own, once it has any."""

    def steps_between_checkpoints(self, cloning: bool = False) -> Iterator[Step]:
        """Until the budget, or that of cloning, is spent. Evaluations too fall between steps."""
        while step := self._threads.meet(self._index, lambda _: self._steps.begin(cloning)):
            self._log = Log([], [], seconds_spent())
            yield step
            if self.games is not None:
                self._log = self._log._replace(tiles=float(self.games["tile_count"].mean()))
            self._threads.meet(self._index, self._steps.end, self._log)

    def share_of_turns(self, turns: int) -> Iterator[int]:
        """That many on average: a thread with lighter games plays more."""
        return self._threads.share(self._index, turns)

    def pooled(self, network: Any) -> Any:
        """The network itself or, on a GPU, one whose every pass serves all threads."""
        return OnePass(network, self._threads, self._index) if self._pools else network

    def log(self, loss: Tensor, figures: Figures | None = None) -> None:
        self._log.losses.append(loss.item())
        self._log.figures.append(figures or Figures())

    @timed("learning")
    def descend_together(self, loss: Tensor, step: Step) -> None:
        """One update of the online network, along the mean gradient of all threads and ranks."""
        online = self._learner.online

        def gradient_of(loss: Tensor) -> Tensor:
            parts = torch.autograd.grad(loss, list(online.parameters()), materialize_grads=True)
            return torch.cat([part.flatten() for part in parts])

        def descend(losses_or_gradients: list[Tensor]) -> None:
            mean = torch.stack(losses_or_gradients).mean(dim=0)
            gradient = self._steps.ranks.mean(gradient_of(mean) if self._pools else mean)
            # It is read a step late, so that a GPU learns while the cores play the next turn.
            if not self._steps.was_finite:
                raise Diverged("training has diverged; start again with a lower learning rate")
            self._steps.was_finite = gradient.norm().isfinite()
            gradient = gradient.where(self._steps.was_finite, 0.0)
            only = online.critic if step.phase == "warming up" else online
            self._learner.descend(gradient, step.learning_rate, only)

        self._threads.meet(self._index, descend, loss if self._pools else gradient_of(loss))

    def once_for_all_threads(self, job: Callable[[], None]) -> None:
        self._threads.meet(self._index, lambda _: job())
