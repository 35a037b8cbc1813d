"""Works out a run's folder and settings from what the user asked for. It needs no torch."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from luxkit.trainer.presets import Preset, refuse_unused, settings_for
from luxkit.trainer.run.folder import RunFolder, next_free_folder
from luxkit.trainer.run.origin import inherited_settings, settings_of_source
from luxkit.trainer.settings import Changes, Settings
from luxkit.trainer.validation import SETTING_TYPES, typed, validate

_KIND_OF_RUN = ("network", "init", "teacher", "demos", "offline")
"""The settings that the defaults of the others depend on."""


def plan_run(
    out: Path | None, preset: str | None, asked: Mapping[str, object]
) -> tuple[RunFolder, Settings]:
    """Return a run's folder and settings.

    What is `asked` overrides the preset or, if none is named, a stored run's settings.
    """
    changes = typed(
        {name: _plain(value) for name, value in asked.items()}, SETTING_TYPES, "to train"
    )
    typed({"preset": preset or "quick"}, {"preset": Preset}, "to train")
    folder = RunFolder(out or next_free_folder(Path("runs")))
    stored = folder.stored_settings()
    if stored and not preset:
        base = stored
    elif stored and changes.get("init"):  # It has its network already, wherever that came from.
        own = inherited_settings(str(folder.path)) | {"first_gamma": stored.first_gamma}
        base = defaults_for(preset or "quick", changes, own)
    else:
        base = defaults_for(preset or "quick", changes, settings_of_source(changes))
    settings = replace(base, **({"steps": 0} | changes if "minutes" in changes else changes))
    validate(settings)
    refuse_unused(settings, differing(stored or base, changes))
    folder.check_fits(settings)
    return folder, settings


def defaults_for(preset: str, changes: Changes, of_source: Changes) -> Settings:
    """The preset's settings for the kind of run that the changes ask for."""
    kind = {name: changes[name] for name in _KIND_OF_RUN if name in changes}
    return settings_for(preset, kind, of_source)


def differing(base: Settings, changes: Changes) -> list[str]:
    """The names of the changes that do change something."""
    return [name for name, value in changes.items() if value != getattr(base, name)]


def _plain(value: object) -> object:
    """Return the value as it would be in a JSON file."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
