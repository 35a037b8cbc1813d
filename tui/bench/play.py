"""The packed bot's turn times, and the speed of matches and evaluations."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from luxkit.arena.cores import core_count
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.official import find_modules, play_officially
from luxkit.submission.pack import build_archive
from luxkit.submission.stage import Stage
from luxkit.submission.trial import Setting, run_trial
from luxkit.tui.bench import Measurement

_BOT_TURNS, _EVAL_MAPS = 360, 500


def measure_bot(folder: Path) -> Iterator[Measurement]:
    stage = _packed_bot(folder, "dqn")
    for setting, runtime in (
        (Setting("pipe", 32, 0), "onnxruntime"),
        (Setting("kaggle", 32, 1), "numpy"),
    ):
        trial = run_trial(stage, setting, _BOT_TURNS)
        first, *later = trial.turn_seconds
        yield Measurement(f"first answer ({runtime})", first, "s")
        yield Measurement(
            f"99th-percentile turn, 32x32 ({runtime})", 1000 * float(np.percentile(later, 99)), "ms"
        )
        yield Measurement(f"bot memory ({runtime})", trial.memory / 2**20, "MB")
    yield Measurement(
        "a whole match, from launch (12x12)",
        time_command(folder, "match dqn rules --size 12 --seed 1"),
        "s",
    )


def measure_eval(folder: Path) -> Iterator[Measurement]:
    seconds = time_command(folder, f"eval dqn-small dqn-small --size 12 --maps {_EVAL_MAPS}")
    official = None
    if find_modules():
        bots, games, started = (
            [_packed_bot(folder, "dqn-small").for_cli / "main.py"] * 2,
            2 * core_count(),
            time.perf_counter(),
        )
        with ThreadPoolExecutor(core_count()) as pool:
            list(pool.map(lambda seed: play_officially(bots, seed, 12), range(games)))
        official = 60 * games / (time.perf_counter() - started)
    name = f"eval dqn-small ({2 * _EVAL_MAPS} games, 12x12, {core_count()} cores)"
    yield Measurement(name, 60 * 2 * _EVAL_MAPS / seconds, "games/min", official)


def _packed_bot(folder: Path, name: str) -> Stage:
    archive = folder / "submission.zip"
    archive.write_bytes(build_archive(find_bot(name), archive.name))
    return Stage.of(archive, Path(tempfile.mkdtemp(dir=folder)), sys.executable)


def time_command(folder: Path, arguments: str) -> float:
    started = time.perf_counter()
    command = [sys.executable, "-m", "luxkit", *arguments.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started
