"""The threads that do a run's work."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from luxkit.arena.cores import core_count
from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.decider import Scorer
from luxkit.trainer.copying import copy_scores
from luxkit.trainer.demos.library import Library
from luxkit.trainer.learner import Learner
from luxkit.trainer.network import Advantage
from luxkit.trainer.progress import Progress
from luxkit.trainer.ranks import Ranks
from luxkit.trainer.schedule import Schedule
from luxkit.trainer.worker import Gradient, Worker

_FEWEST_GAMES_A_THREAD = 8
_CLONING_STEPS = 40
"""Gradient steps in one step of the budget: about as long as a chunk of Q-learning takes."""
_CHUNKS_A_RIVAL = 15


class Diverged(LuxkitError):
    pass


def _prepare_thread() -> None:
    """A cold softmax is full of denormal numbers, which are slow to compute with."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


class Crew(ExitStack):
    """Threads that each play and compute a gradient; the gradients' mean makes one update.

    The compiled kernels and torch both release the GIL, so the threads really run side by side.
    """

    def __init__(self, learner: Learner, ranks: Ranks) -> None:
        super().__init__()
        settings = learner.settings
        self._learner, self._ranks = learner, ranks
        cores = settings.threads or core_count() // ranks.on_this_machine
        self._threads = max(min(cores, settings.games // _FEWEST_GAMES_A_THREAD), 1)
        self.library = Library(Path(settings.demos), settings.teams) if settings.demos else None
        torch.set_num_threads(1)
        self.pool = self.enter_context(
            ThreadPoolExecutor(self._threads, initializer=_prepare_thread)
        )
        self._workers: list[Worker] = []
        sizes = np.resize(settings.sizes, settings.games)
        self._shares = [share.tolist() for share in np.array_split(sizes, self._threads)]

    def copy(self, teacher: Scorer, rate: float) -> Iterator[Progress]:
        """Teach the online advantage network the teacher's scores, before the budget starts."""
        learner, started = self._learner, time.perf_counter()
        pupil, settings = learner.online.advantage, learner.settings
        for done, loss in copy_scores(pupil, teacher, rate, settings, self.pool, self._shares):
            seconds_left = (time.perf_counter() - started) * (1 - done) / done
            yield Progress("copying", done, seconds_left, 0.0, loss, 0.0, {}, learner.counters)

    def hire(self) -> None:
        """A resumed run draws new maps, since its step count is part of each worker's seed."""
        settings, steps = self._learner.settings, self._learner.counters.steps
        for index, sizes in enumerate(self._shares):
            rng = np.random.default_rng([settings.seed, steps, self._ranks.index, index])
            self._workers.append(Worker(settings, sizes, self._threads, rng, self.library))

    def step(self, schedule: Schedule, done: float) -> Progress:
        """One chunk of play and learning or, while cloning, some imitation steps."""
        learner, counters, started = self._learner, self._learner.counters, time.perf_counter()
        phase, turns = schedule.phase(done), 0
        if phase == "cloning":
            gradients = self._clone(schedule.learning_rate(done))
        else:
            gradients = self._learn(schedule, done)
            turns = learner.settings.games * learner.settings.chunk_turns * self._ranks.count
        # Machines of different makes may not find the same axes for SOAP.
        self._ranks.copy_from_leader(learner.online.parameters())
        learner.finish_step()
        largest_q = max(gradient.largest_q for gradient in gradients)
        counters.turns += turns
        counters.largest_q = max(counters.largest_q, largest_q)
        spent: Counter[str] = sum((Counter(w.watch.seconds) for w in self._workers), Counter())
        return Progress(
            phase=phase,
            done=done,
            seconds_left=schedule.seconds_left(counters),
            turns_per_second=turns / (time.perf_counter() - started),
            loss=float(np.mean([gradient.loss for gradient in gradients])),
            largest_q=largest_q,
            time_shares={part: seconds / spent.total() for part, seconds in spent.items()},
            counters=counters,
        )

    def _clone(self, learning_rate: float) -> list[Gradient]:
        online, gradients = self._learner.online, list[Gradient]()
        for _ in range(_CLONING_STEPS):
            shares = self._each(Worker.cloning_gradient, online)
            gradients += self._descend(shares, learning_rate, online.advantage)
        return gradients

    def _learn(self, schedule: Schedule, done: float) -> list[Gradient]:
        learner, gradients = self._learner, list[Gradient]()
        online = learner.online
        league = learner.league or [online.advantage]
        turn = learner.counters.steps // _CHUNKS_A_RIVAL
        rival = league[np.random.default_rng(turn).integers(len(league))]
        self._play(rival)
        only = online.critic if schedule.phase(done) == "warming up" else None
        for index in range(learner.settings.minibatches):
            shares = self._each(Worker.q_gradient, online, index, schedule.demo_weight(done))
            gradients += self._descend(shares, schedule.learning_rate(done), only)
        return gradients

    def _play(self, rival: Advantage) -> None:
        """Half of the turns go to whichever thread is free, so that none waits for another."""
        learner, turns = self._learner, self._learner.settings.chunk_turns
        shared = iter(range(turns // 2 * self._threads))

        def play(worker: Worker) -> None:
            own = range(turns - turns // 2)
            worker.play(learner.online, learner.target, rival, chain(own, shared))

        self._each(play)

    def _each(self, job: Callable[..., Any], *args: Any) -> list[Any]:
        return list(self.pool.map(lambda worker: job(worker, *args), self._workers))

    def _descend(
        self, shares: list[Gradient], learning_rate: float, only: torch.nn.Module | None
    ) -> Iterable[Gradient]:
        flat = self._ranks.mean(torch.stack([share.flat for share in shares]).mean(dim=0))
        if not flat.isfinite().all():
            raise Diverged("training has diverged to NaN; start again with a lower learning rate")
        self._learner.descend(flat, learning_rate, only)
        return shares
