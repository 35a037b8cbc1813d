"""Replay files: Kaggle episodes and CLI replays, however they are packed."""

import itertools
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import PathLike, check_replaceable, write_atomically
from luxkit.arena.replay.cli_format import write_cli
from luxkit.arena.replay.record import Replay
from luxkit.arena.replay.search import MAX_REPLAY_BYTES, find_replays

__all__ = [
    "MAX_REPLAY_BYTES",
    "Replay",
    "SeveralGames",
    "find_replays",
    "is_our_replay",
    "read_replay",
    "write_replay",
]


class SeveralGames(LuxkitError):
    pass


def read_replay(path: PathLike) -> Replay:
    """The one game at `path`. Raises LuxkitError, naming the file and what is wrong with it."""
    (name, game), *others = itertools.islice(find_replays(path), 2)
    if others:
        raise SeveralGames(f"{path} holds several games; name one, or use find_replays")
    if isinstance(game, LuxkitError):
        raise LuxkitError(f"{name}: {game}") from game
    return game


def write_replay(path: Path, replay: Replay) -> None:
    """Save a game of our referee's in the official CLI format."""
    check_replaceable(path, is_our_replay)
    write_atomically(path, write_cli(replay))


def is_our_replay(path: Path) -> bool:
    """Whether the file is laid out as `write_replay` leaves it, which no other tool's is."""
    content = path.read_bytes() if path.stat().st_size <= MAX_REPLAY_BYTES else b""
    return content.startswith(b'{"seed":') and b',"luxkit":{"format":' in content
