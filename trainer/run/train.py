"""Sets a run up, and hands it to `dqn` in each thread."""

import functools
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import torch

from luxkit.arena.cores import core_count
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot, find_bot
from luxkit.trainer.board.lessons import BoardLessons
from luxkit.trainer.demos.cloning import Lessons, clone
from luxkit.trainer.demos.library import Library
from luxkit.trainer.demos.offline import RecordedPlay
from luxkit.trainer.dqn import dqn
from luxkit.trainer.learner import Learner
from luxkit.trainer.networks.arithmetic import cuda_problem
from luxkit.trainer.parallel.ranks import Ranks
from luxkit.trainer.parallel.threads import Threads
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.progress import Counters, Progress
from luxkit.trainer.run.recorder import Recorder
from luxkit.trainer.run.steps import Steps
from luxkit.trainer.run.worker import Worker
from luxkit.trainer.selfplay import SelfPlay
from luxkit.trainer.settings import Settings
from luxkit.trainer.validation import validate

_FEWEST_GAMES_A_THREAD = 8


def train(
    settings: Settings,
    folder: Path,
    report: Callable[[Progress], None] = lambda _: None,
    stop: threading.Event | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Counters:
    """Train until the budget is spent or `stop` is set. A folder that holds this run resumes it.

    `say` is told what the run starts from.
    """
    validate(settings)
    if settings.device == "cuda" and cuda_problem():
        raise LuxkitError(
            f"{cuda_problem()}; leave out --device, or install a torch that can use it"
        )
    if settings.device == "auto" and torch.cuda.is_available() and cuda_problem():
        say(f"Training on the CPU, as {cuda_problem()}.")
    stop = stop or threading.Event()
    with Ranks() as ranks, ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        cores = settings.threads or core_count() // ranks.on_this_machine
        threads = Threads(max(min(cores, settings.games // _FEWEST_GAMES_A_THREAD), 1))
        opponent, *rivals = _find_bots(settings)
        library = _open_library(settings, say)
        learner, recorder = Learner(settings), None
        if ranks.is_leader:
            recorder = Recorder(learner, RunFolder(folder), opponent, library, threads.count, say)
            stack.enter_context(recorder)
        if ranks.count > 1:
            learner.restore(ranks.leaders_state(learner.state()))
        steps = Steps(learner, ranks, recorder, report, stop)
        threads.run(functools.partial(_work, steps, threads, library, rivals))
        if recorder:
            recorder.finish(completed=not stop.is_set())
    return learner.counters


def _find_bots(settings: Settings) -> list[Bot]:
    bots = [find_bot(name) for name in (settings.opponent, *settings.rivals)]
    for found in bots:
        found.check_plays(settings.sizes)
    return bots


def _open_library(settings: Settings, say: Callable[[str], None]) -> Library | None:
    if not settings.demos:
        return None
    library = Library(
        Path(settings.demos),
        settings.teams,
        lambda count: None if count % 500 else say(f"Read {count:,} recorded games so far..."),
    )
    say(library.summary())
    return library


def _work(
    steps: Steps, threads: Threads, library: Library | None, rivals: list[Bot], index: int
) -> None:
    learner, worker = steps.learner, Worker(steps, threads, index)
    settings, rng = learner.settings, worker.rng
    sizes = np.array_split(np.resize(settings.sizes, settings.games), threads.count)[index]
    if library and settings.offline:
        dqn(learner, RecordedPlay(library, len(sizes), rng), None, worker)
        return
    lessons: Lessons | BoardLessons | None = None
    if library and settings.network == "board":
        lessons = BoardLessons(library, settings, rng)
    elif library:
        lessons = Lessons(library, settings.temperature, threads.count, rng)
    if lessons:
        clone(learner, lessons, worker)
    with closing(SelfPlay(settings, sizes.tolist(), learner.earlier_self, rivals, rng)) as games:
        worker.games = games.env.games
        dqn(learner, games, lessons, worker)
