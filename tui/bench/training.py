"""Training speed, end to end, on one core and on all."""

from collections.abc import Iterator
from pathlib import Path
from statistics import harmonic_mean

from luxkit.arena.cores import core_count
from luxkit.trainer.run.progress import Progress
from luxkit.trainer.settings import Settings
from luxkit.tui.bench import Measurement
from luxkit.tui.output.text import counted

_STEPS, _SETTLING_STEPS = 45, 20
"""The first steps fill the buffer, with games that have barely begun."""


def measure(folder: Path) -> Iterator[Measurement]:
    from luxkit.trainer.run.train import train

    for cores in sorted({1, core_count()}):
        steps: list[Progress] = []
        settings = Settings(
            steps=_STEPS, sizes=(12,), threads=cores, evaluations=1, evaluation_maps=1
        )
        train(settings, folder / f"run-{cores}", steps.append)
        speed = harmonic_mean(step.turns_per_second for step in steps[_SETTLING_STEPS:])
        yield Measurement(f"training (12x12, {counted(cores, 'core')})", speed, "turns/s")
