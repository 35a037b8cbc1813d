"""Imitating recorded decisions: alone at first, and then beside Q-learning."""

from collections import deque

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from luxkit.trainer.board.lessons import BoardLessons
from luxkit.trainer.demos.decisions import some_decisions
from luxkit.trainer.demos.library import Library
from luxkit.trainer.frames import Frame
from luxkit.trainer.learner import Learner
from luxkit.trainer.networks.rows import Advantage, QNetwork
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.run.worker import Worker
from luxkit.trainer.targets import blend

_POOL_BYTES = 600 * 2**20
_GAMES_A_LOAD = 24
_DECISIONS_A_LESSON = 256
_LESSONS_A_DRAW = 3
_CLONING_REUSE, _REMINDER_REUSE = 6, 20
"""How often a lesson is drawn, on average, before it is replaced."""
_UPDATES_A_STEP = {"rows": 40, "board": 4}
"""They take about as long as a step of Q-learning."""
_TEMPERATURE_FOR_HARD_MAX = 0.03


def imitation_loss(network: Advantage, frame: Frame, temperature: float) -> Tensor:
    """Cross-entropy of the softmax policy against the demonstrated actions."""
    return functional.cross_entropy(network.table(frame) / temperature, frame.action)


class Lessons:
    """One thread's rolling pool of demonstrated decisions, shuffled across games."""

    def __init__(
        self, library: Library, temperature: float, threads: int, rng: np.random.Generator
    ) -> None:
        self._library, self._rng, self._most_bytes = library, rng, _POOL_BYTES // threads
        self._temperature = temperature or _TEMPERATURE_FOR_HARD_MAX
        self._pool: deque[Frame] = deque()
        self._bytes = self._draws_left = 0

    def cloning_loss(self, network: QNetwork) -> Tensor:
        return self._loss(network, _CLONING_REUSE)

    def reminder_loss(self, network: QNetwork) -> Tensor:
        return self._loss(network, _REMINDER_REUSE)

    @timed("demos")
    def _loss(self, network: QNetwork, reuse: int) -> Tensor:
        while self._draws_left <= 0:
            self._draws_left += reuse * self._load()
        self._draws_left -= _LESSONS_A_DRAW
        picks = self._rng.integers(len(self._pool), size=_LESSONS_A_DRAW)
        frame = Frame.join([self._pool[pick] for pick in picks], [0] * len(picks))
        return imitation_loss(network.advantage, frame, self._temperature)

    def _load(self) -> int:
        games = (self._library.draw(self._rng) for _ in range(_GAMES_A_LOAD))
        frame = Frame.join([some_decisions(game, self._rng) for game in games], [0] * _GAMES_A_LOAD)
        order = torch.from_numpy(self._rng.permutation(len(frame.action)))
        lessons = frame.split(order.split(_DECISIONS_A_LESSON))
        self._pool.extend(lessons)
        self._bytes += sum(lesson.nbytes for lesson in lessons)
        while self._bytes > self._most_bytes and len(self._pool) > len(lessons):
            self._bytes -= self._pool.popleft().nbytes
        return len(lessons)


def clone(learner: Learner, lessons: Lessons | BoardLessons, worker: Worker) -> None:
    """Spends the share of the budget that is for cloning, if any of it is left."""
    for step in worker.steps_between_checkpoints(cloning=True):
        for _ in range(_UPDATES_A_STEP[learner.settings.network]):
            loss = lessons.cloning_loss(learner.online)
            worker.log(loss)
            worker.descend_together(loss, step)
        worker.once_for_all_threads(lambda: blend(learner.target, learner.online, 1.0))
