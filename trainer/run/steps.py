"""What happens between two steps: the clock, the league, evaluations and progress."""

import math
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean

import torch
from torch import Tensor

from luxkit.arena.errors import LuxkitError
from luxkit.trainer.learner import Learner
from luxkit.trainer.progress import Progress, StepMetrics
from luxkit.trainer.run.clock import training_clock
from luxkit.trainer.run.ranks import Ranks
from luxkit.trainer.run.recorder import Recorder
from luxkit.trainer.run.schedule import Schedule
from luxkit.trainer.slope import SlopeSums
from luxkit.trainer.training import Step


class Diverged(LuxkitError):
    pass


@dataclass
class Log:
    """What one thread saw in one step. Tensors stay on the device, unread, until the step ends."""

    seconds: dict[str, float]
    updates: list[Tensor] = field(default_factory=list)
    """The loss and the largest |Q| of each."""
    slope_sums: SlopeSums = field(default_factory=SlopeSums)
    tiles: float = math.nan


class Steps:
    """Only the leading rank has a `recorder`."""

    def __init__(
        self,
        learner: Learner,
        ranks: Ranks,
        recorder: Recorder | None,
        report: Callable[[Progress], None],
        stop: threading.Event,
    ) -> None:
        self.learner, self.ranks, self._recorder = learner, ranks, recorder
        self._report, self._stop, self._schedule = report, stop, Schedule(learner.settings)
        self._done = self._began = 0.0
        self.all_finite = torch.tensor(True, device=learner.online.device)
        """Whether every gradient so far was."""
        self._epoch = training_clock() - learner.counters.seconds

    def begin(self, cloning: bool) -> Step | None:
        """Return the next step, or None if the run is over or, with `cloning`, if cloning is."""
        spent = self._schedule.done(self.learner.counters)
        self._done, stopped = self.ranks.broadcast(spent, self._stop.is_set())
        self._began = training_clock()
        if self._done >= 1 or stopped or (cloning and self._step.phase != "cloning"):
            return None
        return self._step

    def end(self, logs: list[Log]) -> None:
        learner, counters = self.learner, self.learner.counters
        if not self.all_finite:
            raise Diverged(
                "training has diverged (a gradient is NaN or infinite); "
                "start again in a new --out, with a lower --learning-rate"
            )
        learner.finish_step(cloning=self._step.phase == "cloning")
        progress = self._count(logs)
        (after,) = self.ranks.broadcast(self._schedule.done(counters))
        counters.reached = max(counters.reached, min(after, 1.0))
        if self._schedule.is_milestone(self._done, after, counters.reached):
            learner.join_league()
            if self._recorder and self._recorder.can_afford_evaluation():
                self._recorder.evaluate()
        if self._recorder:
            counters.seconds = training_clock() - self._epoch
            self._recorder.note(progress)
            self._report(progress)

    @property
    def _step(self) -> Step:
        return self._schedule.step(self._done, self.learner.counters.reached)

    def _count(self, logs: list[Log]) -> Progress:
        settings, counters, now = self.learner.settings, self.learner.counters, training_clock()
        cloning = self._step.phase == "cloning"
        turns = (not cloning) * settings.games * settings.chunk_turns * self.ranks.count
        losses, sizes = torch.stack([each for log in logs for each in log.updates]).T.tolist()
        loss, largest_q = fmean(losses), max(sizes)
        counters.turns += turns
        counters.largest_q = max(counters.largest_q, largest_q)
        counters.seconds = now - self._epoch
        earlier = SlopeSums(*counters.slope_sums)
        counters.slope_sums = list(SlopeSums.total([earlier, *(log.slope_sums for log in logs)]))
        tiles, nan = fmean(log.tiles for log in logs), math.nan
        sample = StepMetrics(counters.seconds, counters.turns, nan, loss, largest_q, tiles)
        imitated = sample._replace(imitation_loss=loss, loss=nan, largest_q=nan)
        counters.add_to_curve(imitated if cloning else sample)
        spent: Counter[str] = sum((Counter(log.seconds) for log in logs), Counter())
        return Progress(
            phase=self._step.phase,
            done=self._done,
            seconds_left=self._schedule.seconds_left(counters),
            turns_per_second=turns / (now - self._began),
            loss=loss,
            largest_q=largest_q,
            time_shares={part: seconds / spent.total() for part, seconds in spent.items()},
            counters=counters,
            folder=str(self._recorder.folder.path) if self._recorder else "",
            opponent=settings.opponent,
        )
