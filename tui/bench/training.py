"""Training speed, end to end, on one core and on all, and its share of the machine's peak."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import harmonic_mean

import torch
from torch.utils.flop_counter import FlopCounterMode

from luxkit.arena.cores import core_count
from luxkit.arena.text import counted
from luxkit.trainer.devices import pick_device, wants_bfloat16
from luxkit.trainer.networks.kinds import NETWORKS
from luxkit.trainer.networks.unet import UNet
from luxkit.trainer.presets import settings_for
from luxkit.trainer.progress import Progress
from luxkit.trainer.run.origin import settings_of_source
from luxkit.trainer.run.threads import thread_pool
from luxkit.trainer.run.train import train
from luxkit.trainer.settings import Settings
from luxkit.tui.bench import Measurement

_SIZE = 12
_SHARED = {"sizes": (_SIZE,), "evaluations": 1, "evaluation_maps": 1}
_RUNS: dict[str, tuple[dict[str, object], int]] = {
    "training": ({"steps": 45}, 20),
    "board training": ({"steps": 10, "init": "dqn"}, 3),
}
"""Settings, and how many steps to leave out: at first, the games have barely begun."""
_COUNTED_STEPS, _PASSES = 2, 4
"""A turn takes one pass to act, and as much as three to learn."""


def measure(folder: Path) -> Iterator[Measurement]:
    for name, (changes, settling) in _RUNS.items():
        settings = settings_for("quick", _SHARED | changes, settings_of_source(changes))
        speed, operations = _train(replace(settings, threads=1), settling, folder / f"{name}-1")
        for cores in sorted({1, core_count()}):
            if cores > 1:
                speed, _ = _train(replace(settings, threads=cores), settling, folder / name)
            about = f"{_SIZE}x{_SIZE}, {counted(cores, 'core')}"
            yield Measurement(f"{name} ({about})", speed, "turns/s")
            share = speed * operations / _peak(settings, cores)
            yield Measurement(f"{name}, of the matrix peak ({about})", 100 * share, "%")


def _train(settings: Settings, settling: int, folder: Path) -> tuple[float, float]:
    """Turns a second and, if it has one thread, the operations of a turn's matrix products."""
    steps: list[Progress] = []
    counter, counting = FlopCounterMode(display=False), settings.steps - _COUNTED_STEPS

    def report(progress: Progress) -> None:
        steps.append(progress)
        if settings.threads == 1 and len(steps) == counting:
            counter.__enter__()
        elif settings.threads == 1 and len(steps) == settings.steps:
            counter.__exit__(None, None, None)

    train(settings, folder, report)
    operations = counter.get_total_flops() / (
        _COUNTED_STEPS * settings.games * settings.chunk_turns
    )
    if NETWORKS[settings.network].reads_planes and pick_device(settings).type == "cpu":
        operations += _PASSES * _SIZE**2 * _fused_operations(settings)
    return harmonic_mean(step.turns_per_second for step in steps[settling:counting]), operations


def _fused_operations(settings: Settings) -> float:
    """Return the operations per cell of the kernel that torch cannot count."""
    levels = UNet(settings.trunk_width, settings.trunk_blocks).levels
    return sum(
        2 * weight.numel() / 4 ** (depth + (name in ("down", "up")))
        for depth, level in enumerate(levels)
        for name, weight in level.named_parameters()
    )


def _peak(settings: Settings, cores: int) -> float:
    """Operations a second in large products, on the device and in the precision that trains."""
    device = pick_device(settings)
    kind = torch.bfloat16 if wants_bfloat16(settings, device) else torch.float32
    side, threads = (512, cores) if device.type == "cpu" else (8192, 1)

    def best(_: int) -> float:
        square, times = torch.rand(side, side, dtype=kind, device=device), []
        for _ in range(100):
            started = time.perf_counter()
            (square @ square)[0, 0].item()
            times.append(time.perf_counter() - started)
        return 2 * side**3 / min(times)

    with thread_pool(threads) as pool:
        return sum(pool.map(best, range(threads)))
