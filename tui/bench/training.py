"""Training speed, end to end, on one core and on all."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import harmonic_mean

from luxkit.arena.cores import core_count
from luxkit.trainer.run.progress import Progress
from luxkit.trainer.settings import Settings, changed
from luxkit.tui.bench import Measurement
from luxkit.tui.output.text import counted

_ROWS = Settings(steps=45, sizes=(12,), evaluations=1, evaluation_maps=1)
_RUNS = {
    "training": (_ROWS, 20),
    "board training": (changed(_ROWS, {"network": "board", "steps": 60}), 30),
}
"""Settings, and how many steps to leave out: at first, the games have barely begun."""


def measure(folder: Path) -> Iterator[Measurement]:
    from luxkit.trainer.run.train import train

    for (name, (settings, settling)), cores in product(_RUNS.items(), sorted({1, core_count()})):
        steps: list[Progress] = []
        train(replace(settings, threads=cores), folder / f"{name}-{cores}", steps.append)
        speed = harmonic_mean(step.turns_per_second for step in steps[settling:])
        yield Measurement(f"{name} (12x12, {counted(cores, 'core')})", speed, "turns/s")
