"""`luxkit train`"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from luxkit.api import train
from luxkit.arena.text import one_line
from luxkit.trainer.presets import Preset
from luxkit.trainer.run.origin import settings_of_source
from luxkit.trainer.run.plan import defaults_for
from luxkit.trainer.settings import Changes, Settings
from luxkit.tui.flags import parse_flags
from luxkit.tui.output.text import clock_time, note
from luxkit.tui.output.training import TrainingDisplay

_HELP = {"-h", "--help"}


@dataclass(frozen=True)
class TrainFlags:
    """Train a DQN by self-play. The result is OUT/policy.onnx; give the same --out to resume."""

    out: Path | None = None
    """The run's folder; by default a new one under runs/."""
    preset: Preset | None = None
    """Defaults for the other flags. lecture is the textbook DQN, quick (the default) suits ten
    minutes on a laptop, and strong trains the board network for hours."""
    settings: Settings = field(default_factory=Settings)


def main(args: Sequence[str]) -> int:
    flags = parse_flags(TrainFlags, [arg for arg in args if arg not in _HELP])
    asked = _named(flags.settings, args)
    if not _HELP.isdisjoint(args):  # It shows the defaults that the other flags lead to, and exits.
        defaults = defaults_for(flags.preset or "quick", asked, settings_of_source(asked))
        parse_flags(TrainFlags, args, TrainFlags(preset=flags.preset, settings=defaults))
    with TrainingDisplay() as display:
        run = train(flags.out, preset=flags.preset, report=display.show, say=note, **asked)
    if os.environ.get("RANK", "0") != "0":
        return 0
    if not run.finished:
        return 130
    print(f"Trained for {clock_time(run.seconds)} on {run.turns:,} turns.")
    for point in run.history[-1:]:
        print(one_line(f"Last evaluation: {point.describe(run.settings.opponent)}."))
    policy = run.path / "policy.onnx"
    print(one_line(f"The best policy is {policy}."))
    print(one_line(f"To train it further, give --out {run.path} and a larger --minutes."))
    return 0


def _named(settings: Settings, args: Sequence[str]) -> Changes:
    """Return the settings that were typed, and not taken from the preset or the stored run."""
    flags = (arg.partition("=")[0] for arg in args if arg.startswith("--"))
    names = {flag[2:].replace("-", "_").removeprefix("no_") for flag in flags}
    return {name: value for name, value in vars(settings).items() if name in names}
