"""The training loop."""

import functools
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import torch

from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.decider import Scorer
from luxkit.trainer.crew import Crew
from luxkit.trainer.keeper import Keeper
from luxkit.trainer.learner import Learner
from luxkit.trainer.progress import Counters, Progress
from luxkit.trainer.ranks import Ranks
from luxkit.trainer.schedule import Schedule
from luxkit.trainer.settings import Settings, validate


def train(
    settings: Settings,
    folder: Path,
    report: Callable[[Progress], None] = lambda _: None,
    stop: threading.Event | None = None,
) -> Counters:
    """Train until the budget is spent or `stop` is set. A folder that holds this run resumes it."""
    validate(settings)
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise LuxkitError("torch sees no CUDA device; leave out --device, or install a CUDA torch")
    with ExitStack() as stack:
        ranks = Ranks()
        stack.callback(ranks.close)
        learner = Learner(settings)
        crew = stack.enter_context(Crew(learner, ranks))
        keeper = None
        if ranks.is_leader:
            copy = functools.partial(_copy, crew, report, stop)
            keeper = stack.enter_context(Keeper(learner, folder, crew.library, crew.pool, copy))
        learner.follow_leader(ranks)
        crew.hire()
        schedule, counters = Schedule(settings), learner.counters
        clock = time.perf_counter() - counters.seconds
        while True:
            done, stopped = ranks.leaders(schedule.done(counters), bool(stop and stop.is_set()))
            if done >= 1 or stopped:
                break
            progress = crew.step(schedule, done)
            counters.seconds = time.perf_counter() - clock
            before, (after,) = done, ranks.leaders(schedule.done(counters))
            if schedule.is_milestone(before, after):
                learner.join_league()
                if keeper and keeper.can_afford_evaluation():
                    keeper.evaluate()
            if keeper:
                counters.seconds = time.perf_counter() - clock
                keeper.note(progress)
                report(progress)
        if keeper:
            keeper.finish(completed=not stopped)
    return counters


def _copy(
    crew: Crew,
    report: Callable[[Progress], None],
    stop: threading.Event | None,
    teacher: Scorer,
    rate: float,
) -> None:
    for progress in crew.copy(teacher, rate):
        if stop and stop.is_set():
            raise LuxkitError("stopped while copying --init; the same command starts again")
        report(progress)
