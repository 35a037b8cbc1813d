"""Training our networks, and exporting or teaching one's own. torch is imported only on a call."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from luxkit.arena.files import PathLike, expand_path
from luxkit.arena.warm_up import warm_up
from luxkit.trainer.imitation.library import Library
from luxkit.trainer.progress import EvaluationPoint, Progress
from luxkit.trainer.run.plan import plan_run
from luxkit.trainer.settings import Settings

if TYPE_CHECKING:
    from luxkit.trainer.imitation.dataset import Positions


@dataclass(frozen=True, repr=False)
class Run(os.PathLike[str]):
    """It stands for its folder, and so is a BOT."""

    path: Path
    settings: Settings
    seconds: float
    turns: int
    history: list[EvaluationPoint]
    """The learning curve, which pandas takes as it is."""
    finished: bool
    """False if it was interrupted, and your own signal handler let the program go on."""

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def is_unchanged(self) -> bool:
        """Whether its policy is still that of `init`, which no later weights have beaten."""
        return bool(self.settings.init) and not any(point.beats_best for point in self.history)

    def __repr__(self) -> str:
        parts = [f"{self.turns:,} turns in {self.seconds / 60:.1f} minutes"]
        parts += [f"its policy is still {self.settings.init}"] * self.is_unchanged
        parts += [point.describe(self.settings.opponent) for point in self.history[-1:]]
        return f"<run {self.path}{'' if self.finished else ', stopped'}: {'; '.join(parts)}>"


def train(
    out: PathLike | None = None,
    *,
    preset: str | None = None,
    report: Callable[[Progress], None] | None = None,
    say: Callable[[str], None] = lambda text: print(text, file=sys.stderr),
    **settings: Any,
) -> Run:
    """Train a DQN in the folder `out`.

    Any flag of `luxkit train` can be given by name. A folder that holds this run resumes it.
    `report` is called after each step; without it, each evaluation is a line for `say`. Ctrl-C and
    SIGTERM save the run, and then have their usual effect.
    """
    folder, planned = plan_run(expand_path(out) if out else None, preset, settings)
    from luxkit.trainer.run.train import train

    warm_up()
    if os.environ.get("RANK", "0") != "0":  # Under torchrun, the leader speaks for all.
        report, say = lambda _: None, lambda _: None
    say(f"{'Resuming' if folder.checkpoint.exists() else 'Training in'} {folder.path}")
    with _stop_on_signal() as stop:
        done = train(planned, folder.path, report or _announcer(planned, say), stop, say)
        run = Run(folder.path, planned, done.seconds, done.turns, done.history, not stop.is_set())
        if run.is_unchanged:
            say(
                f"{folder.policy} is still the policy of {planned.init}, as the trained weights "
                "have not beaten it yet: none of your training is in it."
            )
        if not run.finished:
            say(f"Stopped and saved. Resume with: luxkit train --out {run.path}")
    return run


def export(
    model: object, out: PathLike, *, temperature: float = 0.0, masked: bool | None = None
) -> Path:
    """Writes a torch module that scores planes or rows, or a Stable-Baselines3 model, as a BOT.

    At a `temperature` above 0 it samples the scores' softmax, and otherwise takes the best. If
    `masked`, it picks among the legal actions; if not, an illegal pick does nothing. By default a
    Stable-Baselines3 model plays as it was trained, and a module is masked.
    """
    from luxkit.trainer.own_models.export import export_model

    warm_up()
    for remark in export_model(model, path := expand_path(out), temperature, masked):
        print(f"{path.name} {remark}", file=sys.stderr)
    return path


def dataset(
    path: PathLike, *, size: int = 12, teams: Sequence[str] | str = (), held_out: bool = False
) -> "Positions":
    """The planes and actions of the named teams, or else of each winner, in games of one size.

    One game in 20 is left out of it, and `held_out` gives those instead.
    """
    from luxkit.trainer.imitation.dataset import Positions

    warm_up()
    library = Library(expand_path(path), [teams] if isinstance(teams, str) else teams)
    print(library.summary(), file=sys.stderr)
    return Positions(library, size, held_out)


def _announcer(settings: Settings, say: Callable[[str], None]) -> Callable[[Progress], None]:
    counts: list[int] = []

    def report(progress: Progress) -> None:
        history = progress.counters.history
        if counts and counts[0] < len(history):
            say(f"{progress.done:4.0%}  {history[-1].describe(settings.opponent)}")
        counts[:] = [len(history)]

    return report


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the step end and saves, and is then passed on. A second one leaves at
    once."""
    stop, heard = threading.Event(), list[int]()

    def handle(number: int, _: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        heard.append(number)
        stop.set()

    hears = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if hears else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    for first in heard:
        signal.raise_signal(first)
