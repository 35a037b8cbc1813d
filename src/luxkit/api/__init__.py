"""The names that `import luxkit` gives. The command line calls the same functions."""

from luxkit.api.debugging import debug
from luxkit.api.games import evaluate, gauntlet, match
from luxkit.api.learning import dataset, export, train
from luxkit.api.replays import find_replays, read_replay
from luxkit.api.submitting import check, pack
from luxkit.api.tournaments import tournament
from luxkit.arena.errors import LuxkitError
from luxkit.arena.review.viewable import ViewableReplay as Replay
from luxkit.bot.features.cells import PLANES, TILE_ACTIONS, UNIT_ACTIONS

__all__ = [
    "PLANES",
    "TILE_ACTIONS",
    "UNIT_ACTIONS",
    "LuxkitError",
    "Replay",
    "check",
    "dataset",
    "debug",
    "evaluate",
    "export",
    "find_replays",
    "gauntlet",
    "match",
    "pack",
    "read_replay",
    "tournament",
    "train",
]
