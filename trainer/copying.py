"""Teaches an advantage network the scores of another, whatever its shape (distillation)."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from luxkit.bot.policy.decider import Scorer
from luxkit.trainer.experience import Frame
from luxkit.trainer.network import Advantage
from luxkit.trainer.selfplay import SelfPlay
from luxkit.trainer.settings import Settings
from luxkit.trainer.soap import Soap
from luxkit.trainer.stopwatch import Stopwatch
from luxkit.trainer.worker import flat_gradient

_FINAL_RATE_SHARE = 1 / 30
_TURNS_A_ROUND = 32
_STEPS_A_ROUND = 40
_DECISIONS_A_LESSON = 512
_LESSONS_A_ROUND = 16
_LESSONS_KEPT = 500
"""By each thread: about 450 MB."""
_ABANDON = 0.005
"""So that it sees the openings of many maps."""
_FINE_GAP = 0.01
"""In tiles. Smaller gaps between actions are copied to an absolute error, larger to a relative."""


class _Classroom:
    """One thread's games of the teacher against itself, and a pool of its decisions."""

    def __init__(
        self, teacher: Scorer, settings: Settings, sizes: Sequence[int], index: int
    ) -> None:
        self._teacher, self._rng = teacher, np.random.default_rng([settings.seed, index])
        settings = replace(settings, shortlist=0, abandon=_ABANDON, league_share=0)
        self._games = SelfPlay(settings, sizes, self._rng, Stopwatch())
        self._lessons: deque[Frame] = deque(maxlen=_LESSONS_KEPT)

    def play(self) -> None:
        """Keep some decisions of a chunk, with fewer from crowded positions than their share."""
        rollout = self._games.collect(self._teacher, self._teacher, range(_TURNS_A_ROUND))
        frame = Frame.join(rollout.frames, len(rollout.dones[0]))
        crowd = torch.bincount(frame.seat)[frame.seat].numpy()
        order = np.argsort(self._rng.standard_exponential(len(crowd)) * np.sqrt(crowd))
        kept = self._rng.permutation(order[: _LESSONS_A_ROUND * _DECISIONS_A_LESSON])
        self._lessons.extend(frame.split(torch.from_numpy(kept).split(_DECISIONS_A_LESSON)))

    def gradient(self, pupil: Advantage) -> tuple[Tensor, float]:
        loss = copying_loss(pupil, self._lessons[self._rng.integers(len(self._lessons))])
        return flat_gradient(loss, pupil), loss.item()


def copying_loss(pupil: Advantage, frame: Frame) -> Tensor:
    """Compares how far each action falls short of the teacher's best one."""
    best = frame.table(frame.scores).argmax(dim=1, keepdim=True)

    def gaps(scores: Tensor) -> Tensor:
        table = frame.table(scores)
        return ((table - table.gather(1, best))[frame.legal] / _FINE_GAP).asinh()

    return functional.huber_loss(gaps(pupil.in_parts(frame.rows).cpu()), gaps(frame.scores))


def copy_scores(
    pupil: Advantage,
    teacher: Scorer,
    rate: float,
    settings: Settings,
    pool: Executor,
    shares: Sequence[Sequence[int]],
) -> Iterator[tuple[float, float]]:
    """`shares` are each thread's map sizes. Yields the share that is done, and the loss."""
    rooms = [_Classroom(teacher, settings, sizes, index) for index, sizes in enumerate(shares)]
    parameters = list(pupil.parameters())
    optimiser = Soap(parameters)
    for done in np.linspace(0, 1, settings.copy_rounds + 1)[1:].tolist():
        list(pool.map(_Classroom.play, rooms))
        optimiser.param_groups[0]["lr"] = rate * np.interp(done, (0.4, 1), (1, _FINAL_RATE_SHARE))
        for _ in range(_STEPS_A_ROUND):
            flats, losses = zip(*pool.map(lambda room: room.gradient(pupil), rooms), strict=True)
            parts = torch.stack(flats).mean(dim=0).split([each.numel() for each in parameters])
            for parameter, part in zip(parameters, parts, strict=True):
                parameter.grad = part.view_as(parameter)
            optimiser.step()
        yield done, float(np.mean(losses))
