"""Works out a run's folder and settings from what the user asked for. It needs no torch."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from luxkit.trainer.run.folder import RunFolder, network_of, next_free_folder
from luxkit.trainer.settings import PRESETS, Settings, changed
from luxkit.trainer.validation import SETTING_TYPES, typed, validate

Preset = Literal["lecture", "quick", "strong"]


def plan_run(
    out: Path | None, preset: str | None, asked: Mapping[str, Any]
) -> tuple[RunFolder, Settings]:
    """What is `asked` overrides the preset or, if none is named, a stored run's settings."""
    changes = typed(
        {name: _plain(value) for name, value in asked.items()}, SETTING_TYPES, "to train"
    )
    typed({"preset": preset or "quick"}, {"preset": Preset}, "to train")
    folder = RunFolder(out or next_free_folder(Path("runs")))
    stored = folder.stored_settings()
    base = stored if stored and not preset else PRESETS[preset or "quick"]
    if changes.get("init"):
        # A run that resumes has its network already, wherever that came from.
        base = changed(base, network_of(str(folder.path) if stored else changes["init"]))
    settings = changed(base, {"steps": 0} | changes if "minutes" in changes else changes)
    validate(settings)
    folder.check_fits(settings)
    return folder, settings


def _plain(value: Any) -> Any:
    """As it would be in a JSON file."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
