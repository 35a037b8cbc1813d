"""Reads what stored runs measured as they trained."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from luxkit.trainer.figures import Row
from luxkit.trainer.progress import Counters, EvaluationPoint
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.settings import Settings

_MAX_POINTS = 500


class StoredRun(NamedTuple):
    folder: Path
    settings: Settings
    code: list[str]
    """The digest of each version of the code that trained it."""
    counters: Counters
    points: list[Row]
    """In order of time. Those of evaluations have other keys than those of steps."""


def find_runs(path: Path) -> list[Path]:
    """The run itself, or those in a folder of runs or of an ablation."""
    for depth in range(3):
        if found := sorted(path.glob("*/" * depth + "checkpoint.pt")):
            return [file.parent for file in found if RunFolder(file.parent).config.is_file()]
    return []


def read_run(path: Path) -> StoredRun:
    from luxkit.trainer.run.checkpoint import opened_checkpoint  # It needs torch.

    folder = RunFolder(path)
    settings = folder.stored_settings()
    assert settings
    with opened_checkpoint(folder.checkpoint, any_features=True) as state:
        counters = Counters.restored(state["counters"])
    steps = [sample._asdict() for sample in counters.samples()]
    points = [
        *(steps or _logged_steps(folder, settings, counters)),
        *(_evaluated(point, settings) for point in counters.history),
    ]
    code = [file.stem.rpartition("-")[2] for file in sorted(folder.sources.glob("step-*.zip"))]
    return StoredRun(path, settings, code, counters, sorted(points, key=lambda p: p["seconds"]))


def _evaluated(point: EvaluationPoint, settings: Settings) -> Row:
    """Return an evaluation as a row.

    The return is undiscounted: the final lead, plus or minus the bonus for winning.
    """
    bonus = settings.win_bonus * (2 * point.win_rate - 1)
    return {
        "seconds": point.seconds,
        "turns": point.turns,
        "return": None if point.lead is None else point.lead + bonus,
        "win_rate": point.win_rate,
        "final_tiles": point.tiles,
        "games": point.games,
        "slope": point.slope,
        "slope_margin": point.slope_margin,
    }


def _logged_steps(folder: RunFolder, settings: Settings, counters: Counters) -> Iterator[Row]:
    """Yield the steps in the TensorBoard log, for a checkpoint of format 1, which has no curve."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    if not folder.tensorboard.is_dir():
        return
    log = EventAccumulator(str(folder.tensorboard), {"scalars": _MAX_POINTS}).Reload()
    known = [(0, 0.0), *((point.turns, point.seconds) for point in counters.history)]
    turns, times = np.transpose([*known, (counters.turns, counters.seconds)])
    for tag, key in (("loss/td", "loss"), ("q/largest", "largest_q")):
        for event in log.Scalars(tag) if tag in log.Tags()["scalars"] else ():
            later = (counters.steps - event.step) * settings.games * settings.chunk_turns
            if 0 <= later < counters.turns:
                seconds = float(np.interp(counters.turns - later, turns, times))
                yield {"seconds": seconds, "turns": counters.turns - later, key: event.value}
