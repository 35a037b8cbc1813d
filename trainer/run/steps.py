"""What happens between two steps: the clock, the league, evaluations and progress."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from luxkit.trainer.learner import Learner
from luxkit.trainer.parallel.ranks import Ranks
from luxkit.trainer.run.progress import Progress
from luxkit.trainer.run.recorder import Recorder
from luxkit.trainer.run.schedule import Schedule, Step


class Log(NamedTuple):
    """What one thread saw in one step."""

    losses: list[float]
    largest_q: list[float]
    seconds: dict[str, float]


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
        self._epoch = time.perf_counter() - learner.counters.seconds

    def begin(self, cloning: bool) -> Step | None:
        """None if the run is over or, for those that are `cloning`, if that is."""
        spent = self._schedule.done(self.learner.counters)
        self._done, stopped = self.ranks.leaders(spent, self._stop.is_set())
        if self._done >= 1 or stopped:
            return None
        step, self._began = self._schedule.step(self._done), time.perf_counter()
        return None if cloning and step.phase != "cloning" else step

    def end(self, logs: list[Log]) -> None:
        learner, counters = self.learner, self.learner.counters
        learner.finish_step()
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

    def _count(self, logs: list[Log]) -> Progress:
        settings, counters, now = self.learner.settings, self.learner.counters, time.perf_counter()
        phase = self._schedule.step(self._done).phase
        turns = (phase != "cloning") * settings.games * settings.chunk_turns * self.ranks.count
        largest_q = max(q for log in logs for q in log.largest_q)
        counters.turns += turns
        counters.largest_q = max(counters.largest_q, largest_q)
        counters.seconds = now - self._epoch
        spent: Counter[str] = sum((Counter(log.seconds) for log in logs), Counter())
        return Progress(
            phase=phase,
            done=self._done,
            seconds_left=self._schedule.seconds_left(counters),
            turns_per_second=turns / (now - self._began),
            loss=fmean(loss for log in logs for loss in log.losses),
            largest_q=largest_q,
            time_shares={part: seconds / spent.total() for part, seconds in spent.items()},
            counters=counters,
        )
