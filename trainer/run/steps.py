"""What happens between two steps: the clock, the league, evaluations and progress."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from luxkit.trainer.learner import Learner
from luxkit.trainer.parallel.ranks import Ranks
from luxkit.trainer.run.progress import Figures, Progress, Sample
from luxkit.trainer.run.recorder import Recorder
from luxkit.trainer.run.schedule import Schedule, Step

_NUDGE = 1 / 200
"""It takes 200 steps to double or halve the learning rate."""
_RATE_SCALES = 0.01, 10


class Log(NamedTuple):
    """What one thread saw in one step."""

    losses: list[float]
    figures: list[Figures]
    seconds: dict[str, float]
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
        self.was_finite = torch.tensor(True)
        """Of the last gradient."""
        self._epoch = time.perf_counter() - learner.counters.seconds

    def begin(self, cloning: bool) -> Step | None:
        """None if the run is over or, for those that are `cloning`, if that is."""
        spent = self._schedule.done(self.learner.counters)
        self._done, stopped = self.ranks.leaders(spent, self._stop.is_set())
        if self._done >= 1 or stopped:
            return None
        step, self._began = self._schedule.step(self._done), time.perf_counter()
        if cloning and step.phase != "cloning":
            return None
        return step._replace(learning_rate=step.learning_rate * self.learner.counters.rate_scale)

    def end(self, logs: list[Log]) -> None:
        learner, counters = self.learner, self.learner.counters
        learner.finish_step(cloning=self._schedule.step(self._done).phase == "cloning")
        self._hold_drift([each.drift for log in logs for each in log.figures])
        progress = self._count(logs)
        (after,) = self.ranks.leaders(self._schedule.done(counters))
        if self._schedule.is_milestone(self._done, after):
            learner.join_league()
            if self._recorder and self._recorder.can_afford_evaluation():
                self._recorder.evaluate()
        if self._recorder:
            counters.seconds = time.perf_counter() - self._epoch
            self._recorder.note(progress)
            self._report(progress)

    def _hold_drift(self, drifts: list[float]) -> None:
        """Nudge the learning rate, so that the policy changes as fast as the schedule wants."""
        counters, wanted = self.learner.counters, self._schedule.step(self._done).drift
        if wanted and drifts:
            drift = self.ranks.mean(torch.tensor(fmean(drifts))).item()
            nudge = np.clip(wanted / max(drift, 1e-9), 0.5, 2) ** _NUDGE
            counters.rate_scale = float(np.clip(counters.rate_scale * nudge, *_RATE_SCALES))

    def _count(self, logs: list[Log]) -> Progress:
        settings, counters, now = self.learner.settings, self.learner.counters, time.perf_counter()
        phase = self._schedule.step(self._done).phase
        turns = (phase != "cloning") * settings.games * settings.chunk_turns * self.ranks.count
        largest_q = max((each.largest_q for log in logs for each in log.figures), default=0.0)
        counters.turns += turns
        counters.largest_q = max(counters.largest_q, largest_q)
        counters.seconds = now - self._epoch
        loss = fmean([loss for log in logs for loss in log.losses] or [math.nan])
        cloning, measured = phase == "cloning", not math.isnan(loss)
        learnt = (loss, largest_q) if measured and not cloning else (math.nan, math.nan)
        tiles, imitated = fmean(log.tiles for log in logs), loss if cloning else math.nan
        counters.add_to_curve(Sample(counters.seconds, counters.turns, imitated, *learnt, tiles))
        spent: Counter[str] = sum((Counter(log.seconds) for log in logs), Counter())
        return Progress(
            phase=phase,
            done=self._done,
            seconds_left=self._schedule.seconds_left(counters),
            turns_per_second=turns / (now - self._began),
            loss=loss if measured else 0.0,
            largest_q=largest_q,
            time_shares={part: seconds / spent.total() for part, seconds in spent.items()},
            counters=counters,
            folder=str(self._recorder.folder.path) if self._recorder else "",
            opponent=settings.opponent,
        )
