"""`luxkit train`"""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from luxkit.arena.jit.warm_up import warm_up
from luxkit.trainer.run.folder import RunFolder, network_of, next_free_folder
from luxkit.trainer.settings import PRESETS, Settings, changed
from luxkit.trainer.validation import validate
from luxkit.tui.flags import parse_flags
from luxkit.tui.output.text import clock_time, note, one_line
from luxkit.tui.output.training import TrainingDisplay, describe_evaluation


@dataclass(frozen=True)
class Train:
    """Train a DQN by self-play. It leaves OUT/policy.onnx; name the same OUT to resume."""

    out: Path | None = None
    """The run's folder; by default a new one under runs/."""
    preset: Literal["lecture", "quick", "strong"] = "quick"
    """Defaults for the other flags: the lectures' DQN, minutes on a laptop, or hours."""
    settings: Settings = field(default_factory=Settings)


def main(args: Sequence[str]) -> int:
    folder, settings = _resolve(args)
    from luxkit.trainer.run.train import train

    warm_up()
    if os.environ.get("RANK", "0") != "0":
        train(settings, folder.path)
        return 0
    note(f"{'Resuming' if folder.checkpoint.exists() else 'Training in'} {folder.path}")
    with TrainingDisplay(str(folder.path), settings.opponent) as display, _stop_on_signal() as stop:
        counters = train(settings, folder.path, display.show, stop, note)
    if stop.is_set():
        note(f"Stopped and saved. Resume with: luxkit train --out {folder.path}")
        return 130
    print(f"Trained for {clock_time(counters.seconds)} on {counters.turns:,} turns.")
    for point in counters.history[-1:]:
        print(f"Last evaluation: {describe_evaluation(point, settings.opponent)}.")
    print(one_line(f"The best policy is {folder.policy}. A larger --minutes trains it further."))
    return 0


def _resolve(args: Sequence[str]) -> tuple[RunFolder, Settings]:
    """Flags override the stored settings of a run that resumes, or else the preset's."""
    first = parse_flags(Train, args)
    folder = RunFolder(first.out or next_free_folder(Path("runs")))
    stored = folder.stored_settings()
    named = {arg.partition("=")[0] for arg in args}
    base = stored if stored and "--preset" not in named else PRESETS[first.preset]
    if init := first.settings.init:
        # A run that resumes has its network already, wherever that came from.
        base = changed(base, network_of(str(folder.path) if stored else init))
    if "--network" in named:
        base = changed(base, {"network": first.settings.network})
    settings = parse_flags(Train, args, Train(settings=base)).settings
    if "--minutes" in named and "--steps" not in named:
        settings = replace(settings, steps=0)
    validate(settings)
    folder.check_fits(settings)
    return folder, settings


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the step end and saves. A second one leaves at once."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
