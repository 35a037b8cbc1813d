"""Train a DQN for Lux AI Season 1, watch it, measure it and pack it. docs/api.md has the names."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

# In a clone, the five packages lie at its top. The links to them beside this file serve editors and
# mypy; git on Windows checks them out as plain files, so imports do not rely on them.
_link = Path(__file__).with_name("bot")
if _link.is_symlink() or _link.is_file():
    __path__.insert(0, str(_link.parents[2]))

if TYPE_CHECKING:
    from luxkit.api import *  # noqa: F403

__all__ = [
    *("match", "read_replay", "find_replays", "evaluate", "train", "pack", "check"),
    *("export", "dataset", "PLANES", "UNIT_ACTIONS", "TILE_ACTIONS", "LuxkitError", "Replay"),
]

gymnasium.register(
    "Lux-v0",
    entry_point="luxkit.arena.env.gym:LuxGymEnv",
    vector_entry_point="luxkit.arena.env.gym:LuxVectorEnv",
)


def __getattr__(name: str) -> Any:
    """The API is imported when it is first used, so that a bot that needs none starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'luxkit' has no attribute {name!r}")
    return getattr(importlib.import_module("luxkit.api"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
