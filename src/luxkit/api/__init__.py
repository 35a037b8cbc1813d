"""The names that `import luxkit` gives. The command line calls the same functions."""

from luxkit.api.games import evaluate, match
from luxkit.api.learning import dataset, export, train
from luxkit.api.submitting import check, pack
from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay import Replay, find_replays, read_replay
from luxkit.bot.features.cells import PLANES, TILE_ACTIONS, UNIT_ACTIONS

__all__ = [
    "PLANES",
    "TILE_ACTIONS",
    "UNIT_ACTIONS",
    "LuxkitError",
    "Replay",
    "check",
    "dataset",
    "evaluate",
    "export",
    "find_replays",
    "match",
    "pack",
    "read_replay",
    "train",
]
