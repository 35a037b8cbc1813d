"""Train a DQN for Lux AI Season 1, watch it, measure it and pack it. docs/api.md has the names."""

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium


class _CloneFinder:
    """Finds the five packages at the top of a clone, and nothing else that lies there.

    The links to them beside this file serve editors and mypy. Git on Windows checks those out as
    plain files, and an sdist has none, so imports do not rely on them.
    """

    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        parent, _dot, package = name.partition(".")
        if parent == __name__ and package in ("bot", "arena", "trainer", "submission", "tui"):
            return PathFinder.find_spec(name, [str(Path(__file__).parents[2])])
        return None


_bot = Path(__file__).with_name("bot")
if _bot.is_symlink() or not _bot.is_dir():
    sys.meta_path.insert(0, _CloneFinder())

if TYPE_CHECKING:
    from luxkit.api import *  # noqa: F403

__all__ = [
    *("match", "read_replay", "find_replays", "evaluate", "train", "pack", "check"),
    *("gauntlet", "debug", "tournament"),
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
