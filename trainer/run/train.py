"""Sets a run up, and hands it to `dqn` in each thread."""

import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from luxkit.arena.cores import core_count
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot, find_bot
from luxkit.trainer.devices import cuda_problem
from luxkit.trainer.dqn import dqn
from luxkit.trainer.imitation.batches import ImitationBatch
from luxkit.trainer.imitation.cloning import POOL_BYTES, Imitation, clone
from luxkit.trainer.imitation.library import Library
from luxkit.trainer.imitation.offline import RecordedPlay
from luxkit.trainer.imitation.recorded import recorded_batches
from luxkit.trainer.imitation.teacher import teacher_batches
from luxkit.trainer.learner import Learner
from luxkit.trainer.progress import Counters, Progress
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.ranks import Ranks
from luxkit.trainer.run.recorder import Recorder, RunInputs
from luxkit.trainer.run.steps import Steps
from luxkit.trainer.run.threads import Threads, thread_pool
from luxkit.trainer.run.worker import Worker
from luxkit.trainer.selfplay import SelfPlay
from luxkit.trainer.settings import Settings
from luxkit.trainer.validation import validate

_MIN_GAMES_PER_THREAD = 8


class Cores(NamedTuple):
    threads: Threads
    """Each runs `dqn`."""
    helpers: Executor | None
    """They share the games of a thread that drives a GPU."""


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
    stop = stop or threading.Event()
    with Ranks() as ranks, ExitStack() as stack:
        _check_device(settings, say)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        count = settings.threads or core_count() // ranks.on_this_machine
        count = max(min(count, settings.games // _MIN_GAMES_PER_THREAD), 1)
        inputs, learner, recorder = _find_inputs(settings, say), Learner(settings), None
        if ranks.is_leader:
            recorder = stack.enter_context(Recorder(learner, RunFolder(folder), inputs, count, say))
        if ranks.count > 1:
            learner.restore(ranks.broadcast_state(learner.state()))
        cores = share_cores(count, learner.online.device, stack)
        steps = Steps(learner, ranks, recorder, report, stop)
        cores.threads.run(functools.partial(work, steps, cores, inputs))
        if recorder:
            recorder.finish(completed=not stop.is_set())
    return learner.counters


def share_cores(count: int, device: torch.device, stack: ExitStack) -> Cores:
    """Divide the cores between learning and playing.

    On a CPU, each core plays and learns. On a GPU, a pass is hundreds of small launches however few
    its games, so one thread makes them all, and the cores share the play.
    """
    if device.type == "cpu" or count == 1:
        return Cores(Threads(count), None)
    return Cores(Threads(1), stack.enter_context(thread_pool(count)))


def work(steps: Steps, cores: Cores, inputs: RunInputs, index: int) -> None:
    """One thread's share of the run."""
    learner, run = steps.learner, Worker(steps, cores.threads, index)
    settings, rng, threads = learner.settings, run.rng, cores.threads.count
    sizes = np.array_split(np.resize(settings.sizes, settings.games), threads)[index].tolist()
    if inputs.library and settings.offline:
        dqn(learner, RecordedPlay(inputs.library, len(sizes), rng), None, run)
        return
    with ExitStack() as stack:
        batches: Iterator[list[ImitationBatch]] | None = None
        if inputs.teacher:
            taught = teacher_batches(inputs.teacher, learner.online, settings, rng)
            batches = stack.enter_context(closing(taught))
        elif inputs.library:
            batches = recorded_batches(inputs.library, learner.online, settings, rng)
        imitation = None
        if batches:
            imitation = Imitation(batches, settings.temperature, POOL_BYTES // threads, rng)
            clone(learner, imitation, run)
        games = SelfPlay(
            settings, sizes, learner.league_opponent, inputs.rivals, rng, cores.helpers
        )
        run.games = stack.enter_context(closing(games)).env.games
        dqn(learner, games, imitation, run)


def _check_device(settings: Settings, say: Callable[[str], None]) -> None:
    if settings.device == "cuda" and cuda_problem():
        raise LuxkitError(
            f"{cuda_problem()}; leave out --device, or install a torch that can use it"
        )
    if settings.device == "auto" and torch.cuda.is_available() and cuda_problem():
        say(f"Training on the CPU, as {cuda_problem()}.")


def _find_inputs(settings: Settings, say: Callable[[str], None]) -> RunInputs:
    def playable(name: str) -> Bot:
        found = find_bot(name)
        found.check_plays(settings.sizes)
        return found

    opponent, *rivals = map(playable, (settings.opponent, *settings.rivals))
    teacher = playable(settings.teacher) if settings.teacher else None
    return RunInputs(opponent, rivals, teacher, _open_library(settings, say))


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
