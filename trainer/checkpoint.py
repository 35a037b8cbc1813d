"""Saves and restores a learner. A checkpoint is tensors and numbers: loading one runs no code."""

import io
from pathlib import Path

import torch

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_atomically
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.policy.file import differing_features, probe_rows
from luxkit.trainer.export import feature_card
from luxkit.trainer.learner import Learner
from luxkit.trainer.migration import add_features

CHECKPOINT_FORMAT = 1


def save_checkpoint(learner: Learner, path: Path) -> None:
    file = io.BytesIO()
    torch.save({"format": CHECKPOINT_FORMAT, **feature_card(), **learner.state()}, file)
    write_atomically(path, file.getvalue())


def load_checkpoint(learner: Learner, path: Path, resume: bool) -> bool:
    """Take its networks and, to `resume`, its progress too. True if features were added since."""
    if not path.is_file():
        raise LuxkitError(f"{path} is missing; name a run folder that has a checkpoint")
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        version = state["format"]
    except Exception as error:  # torch.load names no narrower class.
        raise LuxkitError(f"{path} is damaged or not a checkpoint; start a new run") from error
    if version != CHECKPOINT_FORMAT:
        raise LuxkitError(f"{path} has format {version}; upgrade luxkit")
    differing = differing_features(state["features"], probe_rows(state["probes"]))
    if differing:
        raise LuxkitError(
            f"{path.parent} was trained on other features ({', '.join(differing[:3])}); it still "
            "plays, but train in a new --out or restore its bot/features/rows.py"
        )
    add_features(state, learner)
    try:
        (learner.resume if resume else learner.start_from)(state)
    except RuntimeError as error:
        raise LuxkitError(f"{path} holds a network of another shape; use the same one") from error
    return len(state["features"]) < len(FEATURE_NAMES)
